"""Chainer's HDF5 and .npz files: a `W` and a `b` for each link, in no order."""

import io
from collections.abc import Mapping

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.limits import Archive
from nature_dqn.formats.structure.named import Framework, read_named
from nature_dqn.formats.structure.stored import Finding, StoredNetwork
from nature_dqn.storage.hdf5 import Contents

CHAINER = Framework("Chainer", epsilon=2e-5, layer_epsilon=1e-6)


def read_hdf5(contents: Contents, hints: Hints) -> StoredNetwork | None:
    return _read(contents.arrays, hints)


def read_archive(archive: Archive, hints: Hints) -> StoredNetwork | None:
    if not any(name.endswith("/W.npy") for name in archive.names):
        return None
    # A trainer's snapshot also holds the optimizer's state, and objects, which are never unpickled.
    names = [
        name
        for name in archive.names
        if not name.startswith(("extensions/", "updater/optimizer", "updater/iterator"))
    ]
    arrays = {
        name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        for name in names
    }
    return _read(arrays, hints)


def _read(arrays: Mapping[str, Array], hints: Hints) -> StoredNetwork | None:
    if not any(path.endswith("/W") for path in arrays):
        return None
    two_heads = None
    if {path.partition("/")[0] for path in arrays} == {"0", "1", "2"} and "0/0/W" in arrays:
        two_heads = Finding("policy", "assumed", "a list of a trunk and two heads, as in Chainer's A3C")
    return read_named(arrays, CHAINER, hints, two_heads)
