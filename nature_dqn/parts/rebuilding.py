"""Whether an object's text builds the same object again.

Its text is read from its attributes, which its constructor or its user may have changed. Only building it
again can show that, and a constructor may open a file, so we wait until a resume has to build it anyway.
"""

from nature_dqn.errors import InputError

from .fingerprint import fingerprint
from .literals import is_plain
from .part import Part


def description(part: Part) -> str:
    """Return checksums of an object's text, its class and its plain attributes."""
    attributes = getattr(part.function, "__dict__", {})
    plain = {name: value for name, value in sorted(attributes.items()) if is_plain(value)}
    return f"{fingerprint(str(part))} {fingerprint(type(part.function))} {fingerprint(repr(plain))}"


def require_as_described(setting: str, part: Part, descriptions: tuple[str, ...]) -> None:
    """Refuse a part that was built from its text, and is not the object that the run was handed."""
    now = description(part)
    text, code, _ = now.split()
    recorded = [each for each in descriptions if each.startswith(text)]
    if not recorded or now in recorded:
        return
    has_same_code = any(each.startswith(f"{text} {code}") for each in recorded)
    keeps_arguments = str(Part(part.function)).partition("(")[2] == part.partition("(")[2]
    if has_same_code or not keeps_arguments:
        raise InputError(
            f"{setting} {part} cannot be built again from those arguments, as its attributes come out "
            f"otherwise: pass it as {setting}=..."
        )
