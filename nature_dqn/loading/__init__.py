"""Opening a network from any file, and fitting it to a game."""

from .opening import open_model
from .sources import Source, run_steps, shipped_agent, source_name, weights_path

__all__ = [
    "Source",
    "open_model",
    "run_steps",
    "shipped_agent",
    "source_name",
    "weights_path",
]
