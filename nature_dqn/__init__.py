"""The 2015 Nature DQN."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `--help` does not wait for NumPy, Numba or the emulator.
_HOMES = {
    "Batch": "agent.replay.batch",
    "Event": "runs.callbacks",
    "Game": "environments.atari.game",
    "InputError": "errors",
    "create_learner": "runs.assembly",
    "evaluate": "api.evaluating",
    "load_network": "loading",
    "load_replay": "runs.stored_replay",
    "make_env": "api.make_env",
    "preprocess": "environments.atari.preprocessing",
    "resume": "api.training",
    "train": "api.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
