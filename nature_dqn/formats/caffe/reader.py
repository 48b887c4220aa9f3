"""Caffe's two weights files: HDF5, which has no architecture, and the binary one, which has."""

import math
import re
from itertools import count, takewhile
from typing import Any

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import DecodeError

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.limits import read_text
from nature_dqn.formats.structure.chaining import chained, natural
from nature_dqn.formats.structure.stored import Finding, Stage, StoredNetwork, unsupported
from nature_dqn.storage.hdf5 import Contents

from .graph import layers_of, read_graph
from .schema import Net

PROTOTXT = "prototxt"  # the attribute in which `convert` keeps a copy; Caffe ignores it


def read_hdf5(contents: Contents, hints: Hints) -> StoredNetwork | None:
    if not any(re.fullmatch("data/.+/0", path) for path in contents.arrays):
        return None
    hints.refuse("entry", "Caffe files")
    weights = {}
    for group in sorted(contents.groups, key=natural):
        paths = list(takewhile(contents.arrays.__contains__, (f"{group}/{index}" for index in count())))
        if group.startswith("data/") and paths:
            weights[group.removeprefix("data/")] = [contents.arrays[path] for path in paths]
    text = read_text(hints.architecture) if hints.architecture else contents.groups[""].get(PROTOTXT)
    if text is not None:
        network = read_graph(_described(text), weights)
    else:
        for name, blobs in weights.items():
            if len(blobs) > 2:
                raise unsupported(name, f"a layer with {len(blobs)} arrays of weights")
        network = chained([Stage.of(name, *blobs) for name, blobs in weights.items()], hints, ordered=False)
    if PROTOTXT in contents.groups[""] and network.input_shape and network.input_shape[1] > 1:
        network.found(input_scale=Finding(1 / 255, "read", "`convert` wrote it"))
    network.producer = f"Caffe HDF5, {'weights only' if text is None else 'with its prototxt'}"
    return network


def read_binary(content: bytes, hints: Hints) -> StoredNetwork | None:
    # A net begins with its name, an old layer, an input or a layer. So may text, which has no control bytes.
    if not re.match(rb"[\x0a\x12\x1a]|\xa2\x06", content) or not re.search(
        rb"[\0-\x08\x0e-\x1f]", content[:4096]
    ):
        return None
    hints.refuse("entry", "Caffe files")
    try:
        net = Net.FromString(content)
    except DecodeError as error:
        raise InputError("it begins like a binary Caffe model, but is truncated or damaged") from error
    weights = {layer.name: [_array(blob) for blob in layer.blobs] for layer in layers_of(net) if layer.blobs}
    if not weights:
        raise InputError("it begins like a binary Caffe model, but holds no weights")
    network = read_graph(_described(read_text(hints.architecture)) if hints.architecture else net, weights)
    network.producer = "Caffe binary model, with its prototxt" if hints.architecture else "Caffe binary model"
    return network


def _described(prototxt: str) -> Any:
    try:
        net = text_format.Parse(prototxt, Net(), allow_unknown_field=True)
    except text_format.ParseError as error:
        raise InputError(f"the architecture is not a Caffe prototxt: {str(error)[:200]!r}") from error
    if not layers_of(net):
        raise InputError("the prototxt has no layers: give the net's, not the solver's")
    return net


def _array(blob: Any) -> Array:
    shape = tuple(blob.shape.dim) or (blob.num, blob.channels, blob.height, blob.width)
    values = np.frombuffer(b"".join(blob.double_data or blob.data), "<f8" if blob.double_data else "<f4")
    if values.size != math.prod(shape):
        raise InputError(f"it is damaged: an array of shape {shape} has {values.size} values")
    return values.reshape(shape)
