"""Whether a resumed run is bit-identical to one that never stopped, and if not, why."""

import platform
from dataclasses import asdict, replace
from importlib.metadata import version

import llvmlite.binding

from nature_dqn.arrays import StateDict
from nature_dqn.environments.atari import preprocessing
from nature_dqn.errors import InputError
from nature_dqn.network.catalogue import FROM_INIT
from nature_dqn.network.own import OwnArchitecture
from nature_dqn.parts import Part
from nature_dqn.settings import Settings
from nature_dqn.settings.record import named_code
from nature_dqn.settings.resolve import PART_SETTINGS

from .training import Training

# A release that computes a stored run otherwise says so through its checkpoint's migration.
_OUR_VERSION = "nature-dqn"
_MACHINE = ("system", "machine", "processor")


class Stretches:
    """The stretches of a run, each with all that its bits depend on. versions.json shows them."""

    def __init__(self, training: Training) -> None:
        self._settings = training.settings
        architecture = training.agent.learner.architecture
        if isinstance(architecture, OwnArchitecture) and architecture.config is not None:
            # The checkpoint holds this model whole, so nothing depends on its function any more.
            self._settings = replace(self._settings, network=FROM_INIT)
        self._now = _platform(training)
        self.all: list[StateDict] = [{"from_step": 0, "platform": self._now | self._fingerprints()}]
        self.other_parts: list[str] = []  # the settings whose parts are not those of the last stretch

    def _fingerprints(self) -> dict[str, str]:
        return {f"{setting} fingerprint": text for setting, text in _unsaved(self._settings).items()}

    def state(self) -> StateDict:
        return {"platforms": self.all, "parts_when_saved": _unsaved(self._settings)}

    def require_same_rom(self, state: StateDict) -> None:
        then = state["platforms"][-1]["platform"].get("rom_md5")
        if then != self._now.get("rom_md5"):
            raise InputError(f"the run played a ROM with MD5 {then}, but this one has {self._now['rom_md5']}")

    def restore(self, state: StateDict, step: int) -> list[str]:
        """Return what keeps the run from being bit-identical."""
        then = state["platforms"][-1]["platform"]
        harmless = (_OUR_VERSION, *_MACHINE) if _is_portable(self._settings) else (_OUR_VERSION,)
        changes = [
            f"{key} {then[key]} → {value}"
            for key, value in self._now.items()
            if then.get(key, value) != value and key not in harmless
        ]
        changes += self._changed_parts(then, state["parts_when_saved"])
        self.all = state["platforms"]
        if changes or not self._now.items() <= then.items():
            self.all.append({"from_step": step, "platform": self._now | self._fingerprints()})
        return changes

    def _changed_parts(self, then: dict[str, str], when_saved: dict[str, str] | None) -> list[str]:
        if when_saved is None:  # version 0.2 had fingerprints of another kind
            return []
        now = _unsaved(self._settings)
        changes = []
        for setting in PART_SETTINGS:
            if now.get(setting) == when_saved.get(setting):
                continue
            if setting in now and now[setting] == then.get(f"{setting} fingerprint"):
                changes.append(
                    f"{setting} starts afresh, as it keeps values but has no state() and restore()"
                )
                continue
            self.other_parts.append(setting)
            changes.append(f"{setting} source {when_saved.get(setting, 'none')} → {now.get(setting, 'none')}")
        return changes


def _is_portable(settings: Settings) -> bool:
    """Whether the run is bit-identical on any machine. Nothing is known of other people's arithmetic."""
    if settings.backend != "filter" or settings.env or any(named_code(asdict(settings))):
        return False
    return preprocessing.is_portable(settings)


def _platform(training: Training) -> dict[str, str]:
    return {
        _OUR_VERSION: version("nature-dqn"),
        "numpy": version("numpy"),
        "random stream": "2015's",
        "order of steps": "0.3's",
        "exp, log and noise": "0.3's",
        **training.game.platform(),
        "system": platform.system(),
        "machine": platform.machine(),
        "processor": llvmlite.binding.get_host_cpu_name(),
        "backend": training.settings.backend,
        **training.agent.learner.backend.platform(),
    }


def _unsaved(settings: Settings) -> dict[str, str]:
    """Return, for each setting with parts, the fingerprint of what a checkpoint does not hold of them."""
    found: dict[str, list[str]] = {}
    for setting, part in named_code(asdict(settings)):
        if isinstance(part, Part):
            # An environment is never saved, and changes all the time.
            checksum = part.fingerprint if setting == "env" else part.unsaved_fingerprint()
            found.setdefault(setting, []).append(checksum)
    return {setting: " ".join(checksums) for setting, checksums in found.items()}
