"""Files that are only arrays by name, such as a state dict: from the names to a network."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, spelled

from .chaining import chained, natural
from .stored import (
    UNNAMED,
    Finding,
    LayerNormalization,
    Normalization,
    Stage,
    StoredNetwork,
    prelu,
    unsupported,
)

# Each framework's names for a layer's arrays. A batch normalization's gamma and beta are its weight and bias.
_ROLES = {
    "weight": ("W", "weight", "kernel", "gamma"),
    "bias": ("b", "bias", "beta"),
    "mean": ("running_mean", "moving_mean", "avg_mean"),
    "variance": ("running_var", "moving_variance", "avg_var"),
}
_ROLE_OF = {name: role for role, names in _ROLES.items() for name in names}
# A noisy layer plays with its mean weights. These words mark them, and its other arrays.
_MEAN_WORDS = {"mu", "u", "mean"}
_NOISE_WORDS = {"sigma", "sig", "s", "std", "rho", "epsilon", "eps", "noise"}
LARGEST_USUAL_SLOPE = 0.5
ArraysByLayer = dict[str, dict[str, Array]]  # by name, then by role


class Framework(NamedTuple):
    """How a framework stores its layers."""

    name: str
    epsilon: float  # its default for batch normalization
    layer_epsilon: float  # and for layer normalization
    ordered: bool = False  # the file lists the layers as they were defined
    outputs_last: bool = False  # kernels are (h, w, in, out) and (in, out)


def read_named(
    arrays: Mapping[str, Array], framework: Framework, hints: Hints, two_heads: Finding | None = None
) -> StoredNetwork:
    """Read arrays with paths such as conv1/W.

    Single numbers and integers are counters, and are passed over. `two_heads` is as for `chained`.
    """
    hints.refuse("architecture", f"{framework.name} files")
    means = _without_noise(arrays)
    is_noisy = means.keys() != arrays.keys()
    arrays = means
    is_nested = all(path.count("/") > 1 for path in arrays if arrays[path].ndim > 1)
    layers: ArraysByLayer = defaultdict(dict)
    for path in arrays if framework.ordered else sorted(arrays, key=natural):
        is_record = "/" not in path and arrays[path].ndim == 1  # such as a checkpoint's list of losses
        if arrays[path].ndim and arrays[path].dtype.kind == "f" and not (is_record and is_nested):
            name, _, parameter = path.rpartition("/")
            layers[name or parameter][_ROLE_OF.get(parameter, parameter)] = arrays[path]
    layers, findings = _one_network(layers, hints.entry)
    if is_noisy:
        findings["noise"] = Finding("left out", "inferred", "noisy layers play with their mean weights")
    stages = {name: _stage(name, roles, framework) for name, roles in layers.items() if _is_weighted(roles)}
    prelus = [name for name, roles in layers.items() if _is_prelu(name, roles)]
    for name in [name for name in layers if name not in stages and name not in prelus]:
        step = _normalization(name, layers[name], framework)
        owner = _normalized_layer(name, len(step.scale), list(layers), stages, framework)
        if isinstance(step, LayerNormalization) and stages[owner].is_convolution and step.scale.ndim == 1:
            raise unsupported(
                name, "a group, instance or layer normalization, and the file does not say which"
            )
        place = hints.batch_norm or _place(name, owner)
        stages[owner] = replace(
            stages[owner], steps=(step, UNNAMED) if place == "before" else (UNNAMED, step)
        )
        is_layer_norm = isinstance(step, LayerNormalization)
        epsilon = framework.layer_epsilon if is_layer_norm else framework.epsilon
        reason = f"the activation, with epsilon {epsilon:g}"
        finding = Finding(place, "given" if hints.batch_norm else "assumed", reason)
        findings["layer_norm" if is_layer_norm else "batch_norm"] = finding
    for owner, name in _prelu_owners(prelus, layers, list(stages), framework).items():
        activation = prelu(layers[name]["weight"])
        steps = stages[owner].steps or (UNNAMED,)
        stages[owner] = replace(
            stages[owner], steps=tuple(activation if it is UNNAMED else it for it in steps)
        )
    network = chained(list(stages.values()), hints, framework.ordered, two_heads)
    network.producer = f"{framework.name}, weights only"
    return network.found(**findings)


def _without_noise(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Leave out arrays such as fc/weight_sigma, and rename those such as fc/mu_W or fc/mu/W to fc/weight."""
    weighted = {path.rpartition("/")[0] for path, array in arrays.items() if array.ndim > 1}
    means: dict[str, Array] = {}
    for path, array in arrays.items():
        layer, _, parameter = path.rpartition("/")
        parent, _, own_name = layer.rpartition("/")
        words = set(re.findall("[a-z]+", parameter.lower()))
        if {f"{parent}/{half}/{parameter}" for half in ("mu", "sigma")} <= arrays.keys():  # as in ChainerRL
            layer = parent
            words.add(own_name)
        if words & _NOISE_WORDS and (layer in weighted or "sigma" in words):
            continue
        if words & _MEAN_WORDS and words & {"w", "weight", "weights", "kernel"}:
            means[f"{layer}/weight"] = array
        elif words & _MEAN_WORDS and words & {"b", "bias"}:
            means[f"{layer}/bias"] = array
        else:
            means.setdefault(path, array)  # a subclass of a plain layer may keep its unused weights
    return means


def _one_network(layers: ArraysByLayer, entry: str | None) -> tuple[ArraysByLayer, dict[str, Finding]]:
    """Leave out a target network. Of several others, the user must choose."""
    if entry:
        if chosen := {name: roles for name, roles in layers.items() if f"/{entry}/" in f"/{name}/"}:
            return chosen, {"entry": Finding(entry, "given")}
        raise InputError(f"it has no network under {entry!r}: its layers are {str(list(layers))[:300]}")
    online = {
        name: roles for name, roles in layers.items() if not re.search("target|tgt", name.lower())
    } or layers
    for depth in (1, 2, 3):
        scopes = defaultdict[str, list[object]](list)
        for name, roles in online.items():
            scopes["/".join(name.split("/")[:depth])].append([array.shape for array in roles.values()])
        first, *others = list(scopes.values()) or [[]]
        if len(first) > 1 and others and all(other == first for other in others):
            raise InputError(f"it holds {len(scopes)} networks: pass {spelled('entry', *list(scopes)[:4])}")
    left_out = Finding("online", "inferred", "the layers named target are left out")
    return online, {"entry": left_out} if len(online) < len(layers) else {}


def _is_weighted(roles: dict[str, Array]) -> bool:
    return roles.keys() <= {"weight", "bias"} and "weight" in roles and roles["weight"].ndim in (2, 4)


def _is_prelu(name: str, roles: dict[str, Array]) -> bool:
    """A normalization without a shift is one array too. But scales start at 1, and slopes at 0.25 or less."""
    if roles.keys() != {"weight"} or roles["weight"].ndim != 1:
        return False
    own_name = name.rpartition("/")[2].lower()
    if own_name.isdecimal():
        return roles["weight"].size == 1 or float(np.median(np.abs(roles["weight"]))) < LARGEST_USUAL_SLOPE
    return bool(re.search("relu|act", own_name)) or roles["weight"].size == 1


def _normalization(
    name: str, roles: dict[str, Array], framework: Framework
) -> Normalization | LayerNormalization:
    if {"mean", "variance"} <= roles.keys():
        return Normalization.of(
            roles["mean"], roles["variance"], framework.epsilon, roles.get("weight", 1), roles.get("bias", 0)
        )
    shapes = {array.shape for array in roles.values()}
    is_other_kind = re.search(r"group|instance|batch|(?<![a-z])(gn|bn)", name.rpartition("/")[2].lower())
    if roles.keys() == {"weight", "bias"} and len(shapes) == 1 and not is_other_kind:
        return LayerNormalization(roles["weight"], roles["bias"], framework.layer_epsilon)
    listing = ", ".join(f"{role!r} {array.shape}" for role, array in list(roles.items())[:4])
    raise unsupported(
        name, f"neither a convolution, a dense layer nor a known normalization (it has {listing})"
    )


def _prelu_owners(
    prelus: list[str], layers: ArraysByLayer, weighted: list[str], framework: Framework
) -> dict[str, str]:
    """Return the PReLU of each layer that has one."""
    if not prelus:
        return {}
    names = list(layers)
    is_numbered = all(name.rpartition("/")[2].isdecimal() for name in prelus)
    if framework.ordered or is_numbered:
        hidden = weighted[:-1]
        # Each is listed after its layer, or else all are listed apart, in the order of their layers.
        previous = [
            max((it for it in weighted if names.index(it) < names.index(name)), key=names.index, default="")
            for name in prelus
        ]
        is_shared = len(prelus) == 1 and not re.search(r"\d$", prelus[0])
        if is_shared and all(layers[it]["weight"].shape[0] > 1 for it in weighted):
            return dict.fromkeys(hidden, prelus[0])
        if len(set(previous)) == len(prelus) and set(previous) <= set(hidden) and not is_shared:
            return dict(zip(previous, prelus, strict=True))
        if len(prelus) == len(hidden):
            return dict(zip(hidden, prelus, strict=True))
    raise InputError(f"nothing says which layer the PReLU {prelus[0]!r} follows")


def _stage(name: str, roles: dict[str, Array], framework: Framework) -> Stage:
    weight = roles["weight"]
    if framework.outputs_last:
        weight = weight.transpose(3, 2, 0, 1) if weight.ndim == 4 else weight.T
    return Stage.of(name, weight, roles.get("bias"))


def _normalized_layer(
    name: str, width: int, names: list[str], stages: dict[str, Stage], framework: Framework
) -> str:
    """Return the layer that a normalization follows: the only one that fits, or else the nearest."""
    fitting = [other for other, stage in stages.items() if stage.units == width and not stage.steps]
    is_in_order = framework.ordered or name.rpartition("/")[2].isdecimal()
    earlier = [other for other in names[: names.index(name)] if other in stages]
    previous = [other for other in earlier[-1:] if is_in_order and other in fitting]
    namesakes = [other for other in fitting if re.findall(r"\d+", other) == re.findall(r"\d+", name)]
    if name.rpartition("/")[2].isdecimal():  # its number is its place in a sequence
        namesakes = []
    for candidates in (fitting, namesakes, previous):
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(f"nothing says which layer the normalization {name!r} follows")


def _place(name: str, owner: str) -> str:
    """In a numbered sequence of layers, a gap before the normalization is the activation."""
    numbers = [path.rpartition("/")[2] for path in (owner, name)]
    return "after" if all(map(str.isdecimal, numbers)) and int(numbers[1]) - int(numbers[0]) > 1 else "before"
