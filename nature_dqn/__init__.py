"""The 2015 Nature DQN."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .agent.learner import Learner
    from .agent.network import Network
    from .agent.replay.batch import Batch
    from .api.evaluating import evaluate
    from .api.learners import create_learner
    from .api.make_env import make_env
    from .api.networks import load_network
    from .api.reporting import report
    from .api.resuming import resume
    from .api.sweeping import sweep
    from .api.trained import Trained, load_run
    from .api.training import train
    from .environments.atari.game import Game
    from .environments.atari.preprocessing import preprocess
    from .errors import InputError, RunError
    from .evaluation.result import Evaluation
    from .runs.callbacks import Event
    from .runs.stored_replay import load_replay

__all__ = [
    "Batch",
    "Evaluation",
    "Event",
    "Game",
    "InputError",
    "Learner",
    "Network",
    "RunError",
    "Trained",
    "create_learner",
    "evaluate",
    "load_network",
    "load_replay",
    "load_run",
    "make_env",
    "preprocess",
    "report",
    "resume",
    "sweep",
    "train",
]

# At run time they are imported on first use, so that `--help` does not wait for NumPy, Numba or the emulator.
_HOMES = {
    "Batch": "agent.replay.batch",
    "Evaluation": "evaluation.result",
    "Event": "runs.callbacks",
    "Game": "environments.atari.game",
    "InputError": "errors",
    "Learner": "agent.learner",
    "Network": "agent.network",
    "RunError": "errors",
    "Trained": "api.trained",
    "create_learner": "api.learners",
    "evaluate": "api.evaluating",
    "load_network": "api.networks",
    "load_replay": "runs.stored_replay",
    "load_run": "api.trained",
    "make_env": "api.make_env",
    "preprocess": "environments.atari.preprocessing",
    "report": "api.reporting",
    "resume": "api.resuming",
    "sweep": "api.sweeping",
    "train": "api.training",
}

if not TYPE_CHECKING:  # a type checker would take any misspelled name for one of these

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
