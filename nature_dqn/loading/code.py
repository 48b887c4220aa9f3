"""The user's code that a stored network names, and when it may be imported."""

from dataclasses import replace
from pathlib import Path

from nature_dqn.errors import InputError, printable
from nature_dqn.network.model import Model
from nature_dqn.parts import names_code
from nature_dqn.parts.importing import remembered
from nature_dqn.parts.trust import Origin
from nature_dqn.settings.config import read_stored
from nature_dqn.settings.importing import parts_of
from nature_dqn.storage.names import SETTINGS


def origin_of_run(folder: Path) -> Origin | None:
    if not (folder / SETTINGS).is_file():
        return None
    _, record = read_stored(folder / SETTINGS)
    return Origin(folder, record.signatures if record else ())


def with_env_imported(model: Model, name: str, path: Path | None, trust: bool) -> Model:
    """A run's folder may import its environment. A weights file may use one that this process has already."""
    text = model.game_settings.get("env", "")
    if not names_code(text):
        return model
    origin = origin_of_run(path) if path else None
    if origin and not text.startswith("<"):
        origin.require_trust([("env", text)], trust)
    env = remembered(text)
    if not env:
        if not (origin or trust or text.startswith("<")):
            raise InputError(
                f"{name} plays {printable(text)}. A weights file never imports code unasked: if you trust "
                "it, pass that as --env, or add --trust."
            )
        env = parts_of({"env": text}, None, trust)["env"]
    return replace(model, game_settings=model.game_settings | {"env": env})
