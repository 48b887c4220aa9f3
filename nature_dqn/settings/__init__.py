"""The frozen settings, their presets, a run's record of them, and the 2015 command line."""

from .config import resolve
from .groups import GameSettings, LearnerSettings, Settings, SolverSettings

__all__ = ["GameSettings", "LearnerSettings", "Settings", "SolverSettings", "resolve"]
