"""Keras 0 to 3: weights alone or with an architecture, a whole model in HDF5, or a `.keras` archive."""

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.limits import LARGEST_TEXT, LARGEST_WEIGHTS, Archive, read_text
from nature_dqn.formats.structure.chain_reading import ChainReading
from nature_dqn.formats.structure.reading import Reading
from nature_dqn.formats.structure.stored import NoChainError, StoredNetwork
from nature_dqn.storage.hdf5 import Contents
from nature_dqn.storage.isolation import parse_isolated

from .bare import read_bare
from .description import parse_description, stored_description
from .graph import own_scale, read_graph
from .weights import KerasWeights, keras_weights

ARCHIVED_WEIGHTS = "model.weights.h5"


def read_hdf5(contents: Contents, hints: Hints) -> StoredNetwork | Reading | None:
    if not (weights := keras_weights(contents)):
        return None
    hints.refuse("entry", "Keras files")
    return read_keras(weights, contents.groups[""].get("model_config"), hints)


def read_archive(archive: Archive, hints: Hints) -> StoredNetwork | Reading | None:
    if not {"config.json", ARCHIVED_WEIGHTS} <= set(archive.names):
        return None
    hints.refuse("entry", "Keras files")
    stored_json = archive.read("config.json", LARGEST_TEXT).decode()
    weights = keras_weights(parse_isolated(archive.read(ARCHIVED_WEIGHTS), LARGEST_WEIGHTS))
    if weights is None:
        raise InputError(f"its {ARCHIVED_WEIGHTS} holds no Keras weights")
    return read_keras(weights, stored_json, hints)


def read_keras(weights: KerasWeights, stored_json: str | None, hints: Hints) -> StoredNetwork | Reading:
    """Return a chain of our layers if it is one, and else the model as it is."""
    text = read_text(hints.architecture) if hints.architecture else stored_json
    backend = " on Theano" if weights.theano.value else ""
    producer = f"Keras {weights.version}{backend}"
    if text is None:
        return _with_conventions(read_bare(weights, hints), weights, f"{producer}, weights only", hints)
    producer += ", weights and architecture" if hints.architecture else ", whole model"
    description = parse_description(text)
    try:
        network = _with_conventions(read_graph(description, weights, hints), weights, producer, hints)
        ChainReading.of(network, hints).model()  # some layers show only here that they make no chain
    except NoChainError as no_chain:
        from .whole import read_whole

        try:
            config = stored_description(text)
            return read_whole(config, weights, own_scale(description, weights, hints), producer, hints)
        except InputError as error:
            raise InputError(f"{no_chain}. Nor can Keras play it as it is: {error}") from error
    return network


def _with_conventions(
    network: StoredNetwork, weights: KerasWeights, producer: str, hints: Hints
) -> StoredNetwork:
    theano = weights.theano.value if hints.flip is None else hints.flip
    network.same = "theano" if theano else "tensorflow"
    network.producer = producer
    return network.found(flip=weights.theano)
