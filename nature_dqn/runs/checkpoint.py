"""Checkpoints. Replacing state.h5 commits one: all that it names is on disk before, and stays until after.

network.h5      the layers and initial weights; written once
replay/N.h5     a sealed chunk of frames; written once
state.h5        everything else, and each chunk's checksum
"""

from contextlib import suppress
from pathlib import Path

from nature_dqn.agent.replay.frames import Chunk
from nature_dqn.arrays import StateDict
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import read_model, save_model
from nature_dqn.storage.names import STATE
from nature_dqn.storage.tree import read_tree, write_tree

from .folder import RunFolder
from .migration import from_version_1, from_version_2

_KIND = "checkpoint"
VERSION = 3
_CHUNK_KIND = "replay chunk"
_CHUNK_VERSION = 1


class Checkpoint:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self._state = folder / STATE
        self._network = self._state.with_name("network.h5")
        self._replay = self._state.with_name("replay")
        self._checksums: dict[str, str] = {}  # of the chunks in the committed checkpoint

    def begin(self, model: Model) -> None:
        self._replay.mkdir(parents=True, exist_ok=True)
        save_model(self._network, model)

    def save(self, state: StateDict, chunks: dict[int, Chunk]) -> None:
        self._replay.mkdir(exist_ok=True)  # copying tools drop empty folders
        checksums = {
            str(number): self._checksums.get(str(number))
            or write_tree(self._chunk_path(number), _CHUNK_KIND, _CHUNK_VERSION, chunk._asdict())
            for number, chunk in chunks.items()
        }
        write_tree(self._state, _KIND, VERSION, state | {"chunks": checksums})
        self._checksums = checksums
        for path in set(self._replay.glob("[0-9]*.h5")) - set(map(self._chunk_path, chunks)):
            # On Windows, a backup may have it open. The next save tries again.
            with suppress(PermissionError):
                path.unlink()

    def read_state(self) -> StateDict:
        state = read_tree(self._state, _KIND, VERSION, migrations={1: from_version_1, 2: from_version_2})
        self._checksums = state["chunks"]
        return state

    def read_network(self) -> Model:
        return read_model(self._network)

    def read_chunks(self) -> dict[int, Chunk]:
        """Return the chunks that the state just read names."""
        return {
            int(number): Chunk(
                **read_tree(self._chunk_path(int(number)), _CHUNK_KIND, _CHUNK_VERSION, checksum)
            )
            for number, checksum in self._checksums.items()
        }

    def _chunk_path(self, number: int) -> Path:
        return self._replay / f"{number:06}.h5"
