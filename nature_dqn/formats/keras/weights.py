"""The three ways in which Keras has laid out weights in HDF5."""

import re
from collections.abc import Iterator, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.structure.chaining import natural
from nature_dqn.formats.structure.stored import Finding, Normalization, Stage, unsupported
from nature_dqn.storage.hdf5 import Contents

NAMELESS = "nameless"  # a layer without weights, in a file that stores only its place


class StoredLayer(NamedTuple):
    """A Keras layer's name, and its arrays in Keras's order."""

    name: str
    arrays: list[Array]
    part_of: str = ""  # the model inside the model that it was taken from

    @property
    def is_normalization(self) -> bool:
        return len(self.arrays) == 4 and {array.shape for array in self.arrays} == {(self.arrays[0].size,)}

    def normalization(self, epsilon: float, scales: bool = True, centres: bool = True) -> Normalization:
        if len(self.arrays) != 2 + scales + centres or len({array.shape for array in self.arrays}) != 1:
            raise InputError(f"the weights of {self.name!r} do not fit a batch normalization")
        *learned, mean, variance = self.arrays  # Keras 1 calls the variance running_std
        return Normalization.of(
            mean, variance, epsilon, learned[0] if scales else 1, learned[-1] if centres else 0
        )

    def stage(self, oihw: bool = False) -> Stage:
        if len(self.arrays) > 2 or self.arrays[0].ndim not in (2, 4):
            shapes = ", ".join(str(array.shape) for array in self.arrays[:4])
            raise unsupported(self.name, f"neither a convolution nor a dense layer (its arrays: {shapes})")
        kernel, *bias = self.arrays
        if kernel.ndim == 2:
            return Stage.of(self.name, kernel.T, *bias)
        return Stage.of(self.name, kernel if oihw else kernel.transpose(3, 2, 0, 1), *bias)


class KerasWeights(NamedTuple):
    """All that a Keras file holds besides its architecture."""

    version: str
    layers: list[StoredLayer]  # with those that have no weights
    theano: Finding
    by_class: bool = False  # the layers are in no order, under paths such as layers/dense_1

    @property
    def major(self) -> int:
        return int(self.version[0])


def keras_weights(contents: Contents) -> KerasWeights | None:
    """Return None unless Keras wrote the file."""
    groups = contents.groups
    if "nb_layers" in groups[""] or "nb_params" in groups.get("graph", {}):
        return _numbered(contents)
    for root in ("model_weights", ""):
        if {"layer_names", "layer_names0"} & groups.get(root, {}).keys():
            return _named(contents, root)
    return _by_class(contents) if any(path.endswith("/vars") for path in groups) else None


def _numbered(contents: Contents) -> KerasWeights:
    groups, arrays = contents
    names = ["graph"] if "graph" in groups else (f"layer_{n}" for n in range(groups[""]["nb_layers"]))
    layers = [
        layer
        for name in names
        for layer in _split(name, [arrays[f"{name}/param_{n}"] for n in range(groups[name]["nb_params"])])
    ]
    return KerasWeights(
        "0", layers, Finding(True, "assumed", "Keras 0 names no backend, and began on Theano")
    )


def _named(contents: Contents, root: str) -> KerasWeights:
    layers: list[StoredLayer] = []
    variables = []
    for name in _listed(contents.groups[root], "layer_names"):
        path = f"{root}/{name}".lstrip("/")
        names = _listed(contents.groups[path], "weight_names")
        layers += _split(name, [contents.arrays[f"{path}/{variable}"] for variable in names])
        variables += names
    attributes = contents.groups[""] | contents.groups[root]
    if backend := attributes.get("backend") or attributes.get("keras_backend"):
        theano = Finding(backend == "theano", "read", f"the backend was {backend!r}")
    elif any(re.search(r":\d+$", variable) for variable in variables):
        theano = Finding(False, "inferred", "weight names end in :0, as under TensorFlow")
    else:
        theano = Finding(True, "inferred", "weight names do not end in :0, as under Theano")
    return KerasWeights(_version(attributes.get("keras_version", "1")), layers, theano)


def _version(stored: str) -> str:
    if not re.fullmatch(r"[0-3][\w.+-]{0,30}", stored):
        raise InputError(f"it comes from Keras {stored!r}, and only versions 0 to 3 are known")
    return stored


def _listed(attributes: dict[str, Any], key: str) -> list[str]:
    """Keras cuts a long list into attributes with a number each."""
    parts = [key] if key in attributes else takewhile(attributes.__contains__, (f"{key}{n}" for n in count()))
    return [name for part in parts for name in attributes[part]]


def _by_class(contents: Contents) -> KerasWeights:
    layers = []
    for path in sorted(contents.groups, key=lambda path: natural(path.removesuffix("/vars"))):
        if path.endswith("/vars") and not re.match(r"_?(optimizer|metrics|compile_|loss_tracker)", path):
            stored = takewhile(contents.arrays.__contains__, (f"{path}/{n}" for n in count()))
            layers.append(StoredLayer(path.removesuffix("/vars"), [contents.arrays[name] for name in stored]))
    return KerasWeights("3", layers, Finding(False, "inferred", "this format never flips"), by_class=True)


def _split(name: str, arrays: Sequence[Array]) -> Iterator[StoredLayer]:
    """A model inside a model is one list of kernels and biases."""
    dimensions = [array.ndim for array in arrays]
    if len(arrays) > 2 and dimensions[1::2] == [1] * len(dimensions[::2]) and 1 not in dimensions[::2]:
        for start in range(0, len(arrays), 2):
            yield StoredLayer(f"{name}/{start // 2}", list(arrays[start : start + 2]), name)
    else:
        yield StoredLayer(name, list(arrays))
