"""Our weights file. It describes itself: the layers, and the game they were trained to play."""

import json
import os
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from nature_dqn.arrays import StateDict
from nature_dqn.errors import InputError, RunError
from nature_dqn.storage.tree import read_tree, write_tree

from .architecture import Activation, Architecture, Convolution, Dense, Head, LayerNorm, MaxPooling, Parameter
from .model import Model
from .own import OwnArchitecture

KIND = "weights"
VERSION = 3
_LAYERS = {"Convolution": Convolution, "Dense": Dense}
_FOREIGN_ENDINGS = (".keras", ".caffemodel", ".caffemodel.h5", ".t7", ".npz", ".pt", ".pth")


def require_our_ending(path: str | os.PathLike[str]) -> None:
    """Refuse a name that promises another framework's format, as that framework could not open the file."""
    if os.fspath(path).lower().endswith(_FOREIGN_ENDINGS):
        raise InputError(
            f"{path} is named like another framework's file, but would be in our format. End it in .h5 "
            "alone. `nature-dqn convert` then writes it for Keras or Caffe."
        )


def save_model(path: str | os.PathLike[str], model: Model) -> None:
    if name := first_not_finite(model):
        raise RunError(f"{name} is not finite, so {path} was not written")
    tree = {
        "architecture": _stored(model.architecture),
        "weights": model.named_weights,
        "game_settings": model.game_settings,
        "provenance": model.provenance,
    }
    write_tree(path, KIND, VERSION, tree)


def read_model(path: str | os.PathLike[str]) -> Model:
    tree = read_tree(path, KIND, VERSION, migrations={2: _from_version_2})
    try:
        architecture = _architecture(tree["architecture"])
        weights = [tree["weights"][parameter.name] for parameter in architecture.parameters]
        model = Model(architecture, weights, tree["game_settings"], tree["provenance"])
    except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"{path} does not describe a network: {error!r}") from error
    if name := first_not_finite(model):
        raise InputError(f"{path}: {name} is not finite")
    return model


def first_not_finite(model: Model) -> str | None:
    return next((name for name, weight in model.named_weights.items() if not np.isfinite(weight).all()), None)


def _stored(architecture: Architecture) -> StateDict:
    if isinstance(architecture, OwnArchitecture):
        stored = asdict(replace(architecture, function=None))
        del stored["function"]
        return stored
    layers = [{"type": type(layer).__name__} | asdict(layer) for layer in architecture.layers]
    return asdict(architecture) | {"layers": layers}


def _own_architecture(stored: StateDict) -> OwnArchitecture:
    config = stored["config"]
    if config is not None and not isinstance(json.loads(config), dict):
        raise ValueError("its config is no model's")
    return OwnArchitecture(
        stored["input_shape"],
        (),
        Head(**stored["head"]),
        takes_grids=stored["takes_grids"],
        builder=str(stored["builder"]),
        config=config,
        variables=tuple(Parameter(*variable) for variable in stored["variables"]),
        hidden_layers=stored["hidden_layers"],
        vectors=stored["vectors"],
        fingerprint=str(stored.get("fingerprint", "")),
    )


def _architecture(stored: StateDict) -> Architecture:
    if "builder" in stored:
        return _own_architecture(_with_tuples(stored))
    layers = tuple(_layer(**_with_tuples(layer)) for layer in stored["layers"])
    head = Head(**_with_tuples(stored["head"]))
    input_shape = _with_tuples(stored["input_shape"])
    return Architecture(input_shape, layers, head, stored["noisy"], stored["takes_grids"])


def _layer(
    type: str,
    activation: tuple[Any, ...],
    pooling: StateDict | None = None,
    norm: StateDict | None = None,
    **fields: Any,
) -> Convolution | Dense:
    if pooling:
        fields["pooling"] = MaxPooling(**pooling)
    if norm:
        fields["norm"] = LayerNorm(**norm)
    layer: Convolution | Dense = _LAYERS[type](activation=Activation(*activation), **fields)
    return layer


def _from_version_2(tree: StateDict) -> StateDict:
    """Versions 1 and 2 spread a layer's activation over `relu`, `smooth` and `leak`, and know no grids."""
    tree["architecture"]["takes_grids"] = False
    for layer in tree["architecture"]["layers"]:
        name = layer.pop("smooth", "") or "linear"
        if layer.pop("relu"):
            name = "relu"
        layer["activation"] = [name, layer.pop("leak", 0.0)]
    return tree


def _with_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_tuples(item) for key, item in value.items()}
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
