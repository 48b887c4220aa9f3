"""Keras 0 to 3: weights alone or with an architecture, a whole model in HDF5, or a `.keras` archive."""

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.limits import LARGEST_TEXT, LARGEST_WEIGHTS, Archive, read_text
from nature_dqn.formats.structure.stored import StoredNetwork
from nature_dqn.storage.hdf5 import Contents
from nature_dqn.storage.isolation import parse_isolated

from .bare import read_bare
from .description import parse_description
from .graph import read_graph
from .weights import KerasWeights, keras_weights

ARCHIVED_WEIGHTS = "model.weights.h5"


def read_hdf5(contents: Contents, hints: Hints) -> StoredNetwork | None:
    if not (weights := keras_weights(contents)):
        return None
    hints.refuse("entry", "Keras files")
    return read_keras(weights, contents.groups[""].get("model_config"), hints)


def read_archive(archive: Archive, hints: Hints) -> StoredNetwork | None:
    if not {"config.json", ARCHIVED_WEIGHTS} <= set(archive.names):
        return None
    hints.refuse("entry", "Keras files")
    stored_json = archive.read("config.json", LARGEST_TEXT).decode()
    weights = keras_weights(parse_isolated(archive.read(ARCHIVED_WEIGHTS), LARGEST_WEIGHTS))
    if weights is None:
        raise InputError(f"its {ARCHIVED_WEIGHTS} holds no Keras weights")
    return read_keras(weights, stored_json, hints)


def read_keras(weights: KerasWeights, stored_json: str | None, hints: Hints) -> StoredNetwork:
    text = read_text(hints.architecture) if hints.architecture else stored_json
    if text is None:
        network, form = read_bare(weights, hints), "weights only"
    else:
        network = read_graph(parse_description(text), weights, hints)
        form = "weights and architecture" if hints.architecture else "whole model"
    theano = weights.theano.value if hints.flip is None else hints.flip
    network.same = "theano" if theano else "tensorflow"
    backend = " on Theano" if weights.theano.value else ""
    network.producer = f"Keras {weights.version}{backend}, {form}"
    return network.found(flip=weights.theano)
