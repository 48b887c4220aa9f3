"""Whose code may be imported: the user's own, and what the user has said to trust.

Each user has a secret key in a folder of their own. A run's record holds a signature of each part's name
under that key, so the user's runs are known wherever they are moved, and nobody else can write one. `--trust`
leaves a mark in the same folder.
"""

import hashlib
import hmac
import os
import re
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platformdirs import user_state_path

from nature_dqn.errors import InputError, printable, say_once

_KEY_OF_THIS_PROCESS = secrets.token_bytes(32)  # for a user whose folder cannot be written to


class Origin(NamedTuple):
    """A run's folder or file, in which code is named."""

    path: Path
    signatures: tuple[str, ...] = ()
    objects: tuple[str, ...] = ()  # as in the run's record

    def require_trust(self, named: Iterable[tuple[str, str]], trust: bool) -> None:
        """Refuse these (setting, text) pairs, unless the user wrote them or trusts them."""
        unknown = [(setting, text) for setting, text in named if not self._is_trusted(setting, text)]
        if unknown and not trust:
            listing = ", ".join(f"{setting} {printable(text)}" for setting, text in unknown)
            raise InputError(
                f"{self.path} is not known to be your own, and names code to import and run: {listing}. "
                "If you trust it, add --trust (trust=True) once. Or pass those parts yourself."
            )
        for _, text in unknown:
            with suppress(OSError):  # then it is trusted for this once
                self._mark(text).parent.mkdir(parents=True, exist_ok=True)
                self._mark(text).touch()

    def _is_trusted(self, setting: str, text: str) -> bool:
        if self.signatures and signature(setting, text) in self.signatures:
            return True
        with suppress(OSError):
            return self._mark(text).exists()
        return False

    def _mark(self, text: str) -> Path:
        trusted = repr((str(self.path.resolve()), sorted(self.signatures), str(text)))
        return _folder() / "trusted" / hashlib.sha256(trusted.encode()).hexdigest()


def signature(setting: str, text: str) -> str:
    """An argument that is a number names no code and no file, so it may be edited."""
    signed = re.sub(r"(?<==)-?\d[\d.]*(e[-+]?\d+)?(?=[,)])", "0", text)
    return hmac.new(_key(), f"{setting} {signed}".encode(errors="replace"), "sha256").hexdigest()[:32]


def _folder() -> Path:
    return Path(os.environ.get("NATURE_DQN_STATE_DIR") or user_state_path("nature-dqn", appauthor=False))


def _key() -> bytes:
    from filelock import FileLock

    from nature_dqn.storage.atomic import replacing

    path = _folder() / "key"
    try:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(path.with_suffix(".lock")):  # several runs may start at once
                if not path.exists():
                    with replacing(path) as partial:
                        partial.touch(mode=0o600)
                        partial.write_bytes(secrets.token_bytes(32))
        return path.read_bytes()
    except (OSError, RuntimeError):
        say_once(f"{path} cannot be written, so a later command on a run with your parts will need --trust.")
        return _KEY_OF_THIS_PROCESS
