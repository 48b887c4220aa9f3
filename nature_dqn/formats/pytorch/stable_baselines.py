"""Stable-Baselines3's zip: a state dict, and JSON that describes the agent.

The JSON also holds pickles, each beside a readable copy. No pickle is loaded.
"""

import json
import re
from dataclasses import replace
from typing import Any

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, contradiction
from nature_dqn.formats.limits import Archive
from nature_dqn.formats.structure.stored import Finding, StoredNetwork
from nature_dqn.network.architecture import NO_PADDING, Activation
from nature_dqn.storage.limits import MIB

from .reader import ATARI_WRAPPERS, read_state_dict, tensors_of
from .vec_normalize import bounds, input_statistics

LARGEST_DESCRIPTION = 64 * MIB  # it holds the last observations too
_ACTIVATIONS = {"ReLU": "relu", "LeakyReLU": "leaky0.01", "ELU": "elu", "Tanh": "tanh", "Sigmoid": "sigmoid"}
_NATURE_STRIDES = {(8, 8): (4, 4), (4, 4): (2, 2), (3, 3): (1, 1)}  # by kernel


def read_archive(archive: Archive, hints: Hints) -> StoredNetwork | None:
    if {"data", "parameters"} <= set(archive.names):
        raise InputError("it is from the first Stable Baselines, on TensorFlow, which is not supported")
    if not {"data", "policy.pth"} <= set(archive.names):
        return None
    agent = json.loads(archive.read("data", LARGEST_DESCRIPTION))
    options = agent.get("policy_kwargs", {})
    space = agent["observation_space"]
    if "Box" not in space[":type:"]:
        raise InputError(f"its observations are a {space[':type:'][:100]!r}, and only a Box is supported")
    tensors = tensors_of(archive.read("policy.pth"))
    online = {path: tensors[path] for path in tensors if path.startswith(("q_net/", "quantile_net/"))}
    if not online:
        module = str(agent["policy_class"].get("__module__"))[:100]
        raise InputError(
            f"it is a Stable-Baselines3 agent without a Q-network ({module!r}): only DQN is supported"
        )
    if hints.activation:
        raise contradiction("activation", _activation(options))
    network = read_state_dict(online, replace(hints, activation=(_activation(options),)))
    network.producer = "Stable-Baselines3"
    network.found(head=Finding("q-values", "read"), distribution=Finding("none", "read"))
    if "quantile_net/" in next(iter(online)):
        _average_quantiles(network, int(agent["action_space"]["n"]))
    shape = space.get("_shape") or space["shape"]
    if len(shape) == 3 and network.chain[0].is_convolution:
        network.input_shape = shape[0], shape[1], shape[2]
        if _is_grid(space, shape):
            network.game_settings = {"observation": "grid", "channels": shape[0]}
    if scale := _input_scale(space, shape, options.get("normalize_images", True)):
        network.found(input_scale=scale)
    if statistics := input_statistics(agent, archive.path.parent):
        network.found(input_statistics=statistics)
    if "NatureCNN" not in str(options.get("features_extractor_class", "NatureCNN")):
        return network  # the user's own layers, of which the conventions must hold
    network.found(activations=Finding(str(_activation(options)), "read"))
    if network.chain[0].is_convolution:
        _read_nature_cnn(network)
    return network


def _input_scale(space: dict[str, Any], shape: list[int], normalizes_images: bool) -> Finding | None:
    """It divides only images of bytes by 255. Return None for floats that a wrapper may have scaled."""
    if len(shape) != 3:
        return Finding(1, "read", "it takes vectors as they are")
    highest = max(bounds(space, "high"), default=1)  # a Box of flags has no numbers
    if space["dtype"] == "uint8" and highest == 255 and normalizes_images:
        return Finding(1 / 255, "read", "it normalizes images")
    if highest == 255:
        return Finding(1, "read", "it takes images of 0..255 as they are")
    if highest == 1 or _is_grid(space, shape):
        return Finding(1 / 255, "inferred", "it takes its floats as they are, as our networks do")
    return None


def _is_grid(space: dict[str, Any], shape: list[int]) -> bool:
    """Flags and codes are no pixels."""
    return len(shape) == 3 and "float" not in space["dtype"] and 255 not in bounds(space, "high")


def _activation(options: dict[str, Any]) -> Activation:
    name = re.findall(r"\w+", str(options.get("activation_fn", "ReLU")))[-1]
    if name not in _ACTIVATIONS:
        raise InputError(f"its activation is {name[:100]!r}, which is not supported")
    return Activation.parse(_ACTIVATIONS[name])


def _read_nature_cnn(network: StoredNetwork) -> None:
    """NatureCNN is three convolutions and a dense layer, with ReLUs whatever the activation after it."""
    *convolutions, dense = (replace(stage, activation=Activation("relu")) for stage in network.chain[:4])
    convolutions = [replace(it, stride=_NATURE_STRIDES[it.kernel], padding=NO_PADDING) for it in convolutions]
    network.chain = (*convolutions, dense, *network.chain[4:])
    network.game_settings = network.game_settings or ATARI_WRAPPERS
    network.found(frame_order=Finding("oldest-first", "inferred", "VecFrameStack has no other"))


def _average_quantiles(network: StoredNetwork, actions: int) -> None:
    """QR-DQN's outputs are (quantiles, actions). Their mean folds into the last layer."""
    last = network.chain[-1]
    weight = last.weight.reshape(-1, actions, last.inputs).mean(0)
    bias = last.bias.reshape(-1, actions).mean(0)
    network.chain = (*network.chain[:-1], replace(last, weight=weight, bias=bias))
