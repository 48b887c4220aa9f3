"""A run that a sweep finds begun. It keeps the defaults of its day, and must have the sweep's choices."""

from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from nature_dqn.errors import InputError, say_once
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import CHANGEABLE
from nature_dqn.settings.record import Record, named_code
from nature_dqn.settings.resolve import EarlierChoices, EarlierDefaults, Layer
from nature_dqn.storage.names import SETTINGS


class Begun(NamedTuple):
    run: LoggedRun

    @property
    def layers(self) -> list[Layer]:
        """They go under the sweep's. Nothing in them names code."""
        values = asdict(self.run.settings)
        record = self.run.record
        left_out = {*record.chosen, *record.derived, *CHANGEABLE, *(name for name, _ in named_code(values))}
        defaults = {name: value for name, value in values.items() if name not in left_out}
        defaults["backend"] = values["backend"]
        # Version 0.2 took the usual support without asking.
        support: Layer = {name: values[name] for name in ("v_min", "v_max") if name in record.chosen}
        return [EarlierChoices({} if self.run.has_record else support, None), EarlierDefaults(defaults, None)]

    def require_same(self, settings: Settings, record: Record) -> None:
        wanted = asdict(settings)
        for name, value in asdict(self.run.settings).items():
            is_fixed = name not in CHANGEABLE or (name == "steps" and self.run.steps > settings.steps)
            if is_fixed and value != wanted[name]:
                raise InputError(
                    f"{self.run.folder} was run with {name} = {value}, not {wanted[name]}: choose another "
                    "--out"
                )
        for setting, (fingerprint,) in record.fingerprints.items() if self.run.has_record else ():
            if self.run.record.fingerprints.get(setting, [fingerprint])[-1] != fingerprint:
                say_once(
                    f"The {setting} has changed since some runs began. Finished ones stay as they are, and a "
                    "report does not count them as seeds of the new one."
                )


def was_begun_on_keras(out: Path) -> bool:
    """Whether the sweep has runs from a version that took Keras when no backend was named."""
    runs = (begun.run for path in out.glob(f"*/{SETTINGS}") if (begun := begun_run(path.parent)))
    return any(
        run.settings.backend == "keras" and "backend" not in (*run.record.chosen, *run.record.derived)
        for run in runs
    )


def begun_run(folder: Path) -> Begun | None:
    try:
        return Begun(LoggedRun(folder)) if (folder / SETTINGS).is_file() else None
    except InputError:  # it will fail by itself
        return None
