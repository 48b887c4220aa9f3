"""A run's record: what was chosen, and what its parts are. settings.toml holds it below the values."""

import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import tomli_w

from nature_dqn.errors import InputError
from nature_dqn.parts import Part, names_code
from nature_dqn.parts.rebuilding import description
from nature_dqn.parts.trust import Origin, signature

from .groups import Settings
from .resolve import DECLARED, PART_SETTINGS, Layer

KEY = "record"
UNKNOWN = "unknown"  # in place of a fingerprint. It equals no other, not even another unknown one.
_EXPLANATION = """
# The record tells an edit from a default. Edit the values above, and leave these lines as they are.
"""


@dataclass(frozen=True)
class Record:
    chosen: tuple[str, ...] = ()  # the settings that the user gave
    derived: tuple[str, ...] = ()  # those whose values followed from those
    # For each setting that holds parts, their fingerprint. A resume with other parts adds one.
    fingerprints: dict[str, list[str]] = field(default_factory=dict)
    signatures: tuple[str, ...] = ()  # of the parts' names, by the user who handed them in
    objects: tuple[str, ...] = ()  # a description of each object that was handed in, to check its rebuilding

    def origin(self, path: Path) -> Origin:
        return Origin(path, self.signatures, self.objects)

    @classmethod
    def from_stored(cls, stored: Any) -> Self:
        try:
            fingerprints = stored.get("fingerprints", {})
            return cls(
                chosen=tuple(map(str, stored["chosen"])),
                derived=tuple(map(str, stored["derived"])),
                fingerprints={name: list(map(str, history)) for name, history in fingerprints.items()},
                signatures=tuple(map(str, stored.get("signatures", ()))),
                objects=tuple(map(str, stored.get("objects", ()))),
            )
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(f"its {KEY} is damaged ({error!r})") from error


def named_code(values: Layer) -> Iterator[tuple[str, str]]:
    """Yield the setting and the text of each part among these values."""
    for setting in PART_SETTINGS:
        value = values.get(setting, "")
        for text in [value] if isinstance(value, str) else value:
            if names_code(text) or (text and setting in _ALWAYS_CODE):
                yield setting, text


_ALWAYS_CODE = [setting for setting in PART_SETTINGS if DECLARED[setting].metadata["kind"] == "part"]


def fingerprints_of(settings: Settings) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for setting, part in named_code(asdict(settings)):
        if isinstance(part, Part):
            found.setdefault(setting, []).append(part.fingerprint)
    return {setting: " ".join(checksums) for setting, checksums in found.items()}


def signatures_of(settings: Settings) -> tuple[str, ...]:
    """A name that was not imported has not been trusted, so it is not signed."""
    imported = [(setting, text) for setting, text in named_code(asdict(settings)) if isinstance(text, Part)]
    return tuple(signature(setting, text) for setting, text in imported if not text.startswith("<"))


def objects_of(settings: Settings) -> tuple[str, ...]:
    """Describe the objects whose text was read from their attributes."""
    parts = [part for _, part in named_code(asdict(settings)) if isinstance(part, Part)]
    return tuple(
        description(part)
        for part in parts
        if not (part.is_from_text or part.startswith("<") or hasattr(part.function, "__qualname__"))
        and not isinstance(part.function, str | partial)
    )


def checksum(name: str, value: object) -> str:
    """Tells whether a value is still the one that was written."""
    return f"{zlib.crc32(repr((name, value)).encode(errors='replace')):08x}"


def to_toml(settings: Settings, record: Record) -> str:
    """The record has dotted keys, and no table, so that a line added at the end is a setting too."""
    values = asdict(settings)
    entries: Layer = {"chosen": record.chosen, "derived": record.derived}
    entries |= {f"fingerprints.{setting}": history for setting, history in record.fingerprints.items()}
    if record.signatures:
        entries["signatures"] = record.signatures
    if record.objects:
        entries["objects"] = record.objects
    entries["checksums"] = " ".join(checksum(name, value) for name, value in values.items())
    lines = [
        f"{KEY}.{name} ={tomli_w.dumps({'_': value}).partition('=')[2]}" for name, value in entries.items()
    ]
    return tomli_w.dumps(values) + _EXPLANATION + "".join(lines)
