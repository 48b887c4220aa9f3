"""The frozen settings, their presets and the 2015 command line."""

from .groups import GameSettings, Settings, SolverSettings
from .resolve import resolve, to_toml

__all__ = ["GameSettings", "Settings", "SolverSettings", "resolve", "to_toml"]
