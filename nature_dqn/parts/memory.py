"""The parts that this process was handed, so that their runs can be played and resumed with no import."""

from .fingerprint import fingerprint
from .part import Part

# A notebook may give one name to several classes in turn, so these go by their text and their fingerprint.
_handed_in: dict[tuple[str, str], Part] = {}
# Using an object changes it. These go by the fingerprint that each had when we had last used it.
_as_left: dict[str, Part] = {}


def remember(part: Part) -> None:
    _handed_in.pop((str(part), part.fingerprint), None)  # the latest comes last
    _handed_in[str(part), part.fingerprint] = part


def remembered(text: str, checksum: str = "") -> Part | None:
    """Return the part with this text and fingerprint, or without a fingerprint the latest with this text."""
    if isinstance(text, Part):
        return text
    for (known_text, known_checksum), part in reversed(_handed_in.items()):
        if known_text == text and checksum in ("", known_checksum):
            return part
    return None


def note_use(part: Part) -> None:
    """Call this after using a part. Until someone else changes it, it counts as what was handed in."""
    if not isinstance(part.function, str):
        _as_left[fingerprint(part.function)] = part


def as_handed_in(part: Part) -> Part:
    """Return the part under its earlier text and fingerprint, if only our use of it has changed it."""
    earlier = _as_left.get(part.fingerprint)
    return Part.as_recorded(part.function, str(earlier), earlier.fingerprint) if earlier else part


def is_unchanged(part: Part) -> bool:
    """Whether the values that a part reads, such as a loop's variable, are still those of its run."""
    if isinstance(part.function, str):  # a registered ID
        return True
    now = fingerprint(part.function)
    return now == part.fingerprint or (now in _as_left and _as_left[now].fingerprint == part.fingerprint)
