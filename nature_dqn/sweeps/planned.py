"""One run of a sweep, as it is sent to a worker."""

import io
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from nature_dqn.errors import InputError
from nature_dqn.parts import Part
from nature_dqn.settings import Settings
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.settings.record import Record
from nature_dqn.settings.resolve import Layer


class Planned(NamedTuple):
    folder: Path
    settings: Settings
    record: Record
    # The user's choices with the parts themselves. So a worker imports nothing that a run's folder names, and
    # each run gets parts of its own.
    packed_layers: bytes
    hints: dict[str, Any]  # for a legacy `init` file
    final_episodes: int  # 0: the protocol's

    @property
    def episodes(self) -> int:
        return self.final_episodes or PROTOCOLS[self.settings.protocol].episodes


class _PartPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """It also takes what was defined in the user's script or notebook, which a worker does not run."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Part):
            return Part.as_recorded, (value.function, str(value), value.fingerprint, value.is_from_text)
        return super().reducer_override(value)


def packed(layers: list[Layer], env: str) -> bytes:
    """An ID that the user's script registered goes along too."""
    registered = None
    if env:
        import gymnasium

        registered = gymnasium.registry.get(env)
    content = io.BytesIO()
    try:
        _PartPickler(content).dump((layers, registered))
    except (pickle.PicklingError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"a sweep copies its parts to each run, and one cannot be copied: {error}"
        ) from error
    return content.getvalue()


def unpacked(content: bytes) -> list[Layer]:
    layers, registered = pickle.loads(content)  # these bytes come from the sweep itself, never from a file
    if registered:
        import gymnasium

        gymnasium.registry.setdefault(registered.id, registered)
    return list(layers)
