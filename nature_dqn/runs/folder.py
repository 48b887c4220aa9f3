"""The run folder: choosing one that holds nothing of value yet."""

import re
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from nature_dqn.errors import InputError
from nature_dqn.parts.part import bare_name
from nature_dqn.settings import Settings
from nature_dqn.settings.record import Record, to_toml
from nature_dqn.storage.atomic import replacing
from nature_dqn.storage.names import (
    BEST,
    CUSTOM,
    EPISODES,
    EVALUATIONS,
    LAYERS,
    PROGRESS,
    SETTINGS,
    STATE,
    VERSIONS,
    WEIGHTS,
)


def folder_name(task: str, preset: str, seed: int, *details: str) -> str:
    """Return TASK-PRESET-DETAILS-seedN, in characters that every file system takes."""
    name = "-".join([bare_name(task).strip("<>"), preset, *filter(None, details), f"seed{seed}"])
    return re.sub(r"[^\w=.,+-]", "_", name)


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def __str__(self) -> str:
        return str(self.path)

    @classmethod
    def unused(cls, settings: Settings) -> "RunFolder":
        """Make runs/GAME-PRESET-seedN, with a further number if that is taken."""
        name = folder_name(settings.env or settings.game, settings.preset, settings.seed, settings.name[:50])
        for attempt in count(1):
            folder = cls(Path("runs", name if attempt == 1 else f"{name}-{attempt}"))
            try:
                folder.path.mkdir(parents=True)
            except FileExistsError:
                continue
            return folder
        raise AssertionError

    @property
    def can_resume(self) -> bool:
        return (self / STATE).exists()

    def refuse_if_taken(self) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self} is a file, not a folder")
        if self.can_resume:
            raise InputError(f"{self} already holds a run: choose another --out, or `resume` it")
        for name in (SETTINGS, WEIGHTS, BEST, PROGRESS, EPISODES, EVALUATIONS, LAYERS, CUSTOM, VERSIONS):
            if (self / name).exists():
                raise InputError(f"{self} already holds a run's {name}: choose another --out")

    def write_settings(self, settings: Settings, record: Record) -> None:
        with replacing(self / SETTINGS) as partial:
            partial.write_text(to_toml(settings, record), "utf-8")
