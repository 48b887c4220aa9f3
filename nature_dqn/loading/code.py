"""The user's code that a stored network names, and when it may be imported."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nature_dqn.errors import InputError, printable, say_once
from nature_dqn.network.model import Model
from nature_dqn.network.own import OwnArchitecture
from nature_dqn.parts import Part, names_code
from nature_dqn.parts.memory import is_unchanged, remembered
from nature_dqn.parts.part import short_name
from nature_dqn.parts.trust import Origin
from nature_dqn.settings.config import read_stored
from nature_dqn.settings.importing import parts_of
from nature_dqn.storage.names import SETTINGS


def origin_of_run(folder: Path) -> Origin | None:
    if not (folder / SETTINGS).is_file():
        return None
    _, record = read_stored(folder / SETTINGS)
    return record.origin(folder) if record else Origin(folder)


def with_env_imported(model: Model, name: str, path: Path | None, trust: bool) -> Model:
    """A run's folder may import its environment. A weights file may use one that this process has already."""
    text = model.game_settings.get("env", "")
    if not names_code(text) or isinstance(text, Part):
        return model
    origin = origin_of_run(path) if path else None
    if origin and not text.startswith("<"):
        origin.require_trust([("env", text)], trust)
    recorded = _env_fingerprint(path, text) if path else ""
    env = remembered(text, recorded)
    if not env or not is_unchanged(env):
        if not (origin or trust or text.startswith("<") or remembered(text)):
            raise InputError(
                f"{name} plays {printable(text)}. A weights file never imports code unasked: if you trust "
                "it, pass that as --env, or add --trust."
            )
        env = parts_of({"env": text}, None, trust)["env"]
        if recorded and env.fingerprint != recorded:
            say_once(f"The code of env {env}, or a value that it reads, has changed since {name} trained.")
    return replace(model, game_settings=model.game_settings | {"env": env})


def _env_fingerprint(path: Path, env: str) -> str:
    """Return that of the run which this folder or file belongs to, or nothing."""
    with suppress(InputError):
        settings, record = read_stored((path if path.is_dir() else path.parent) / SETTINGS)
        if record and settings.env == env:
            return record.fingerprints.get("env", [""])[-1]
    return ""


def with_network_imported(
    model: Model, name: str, given: str, trust: bool, say: Callable[[str], None]
) -> Model:
    """Give a model with the user's own layers its function.

    That is the one `given`, or the one that made it in this process, or else the one that its file names.
    """
    own = model.architecture
    if given and not names_code(given):
        raise InputError(f"network must be a function, or its module:function, not {given!r}")
    if not isinstance(own, OwnArchitecture):
        if given:
            raise InputError(f"network is {given}, but {name} has built-in layers")
        return model
    if own.config is not None or (own.function and not given):
        return model
    if given:
        part = parts_of({"network": given}, None, trust)["network"]
    elif not (part := remembered(own.builder, own.fingerprint)):
        text, origin = _builder_and_origin(own.builder, Path(name))
        if not names_code(text):
            raise InputError(f"{name} does not say which function builds its model: pass it as network=...")
        part = parts_of({"network": text}, origin, trust)["network"]
    if part.fingerprint != own.fingerprint:
        say(f"The code of network {part} is not the same as when {name} was saved.")
    return model.with_part(part)


def _builder_and_origin(builder: str, file: Path) -> tuple[str, Origin]:
    """A file in a run's folder is trusted with that run, which also knows if the function has moved."""
    with suppress(InputError):  # another program may have a file of that name
        if origin := origin_of_run(file.parent):
            recorded = read_stored(file.parent / SETTINGS)[0].network
            is_namesake = names_code(recorded) and short_name(recorded) == short_name(builder)
            return recorded if is_namesake else builder, origin
    return builder, Origin(file)
