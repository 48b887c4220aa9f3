"""The defaults that come with a kind of task. They lie between the preset and the user's choices."""

import math
from typing import NamedTuple

from .groups import RAM_BYTES
from .resolve import Layer

# Atari's conventions are not applied to a Gymnasium environment, unless they are asked for.
GYMNASIUM_GAME: Layer = {
    "game": "",
    "action_set": "full",
    "action_repeat": 1,
    "action_mask": True,
    "random_starts": 0,
    "life_terminal": False,
    "pool": "none",
}
GYMNASIUM_RUN: Layer = {
    "protocol": "greedy",
    "min_reward": -math.inf,
    "max_reward": math.inf,
    "rescale_rewards": False,
}
RAM: Layer = {"observation": "vector", "height": 1, "width": RAM_BYTES}
# What an environment's observations fix, unless they are screens, which are resized.
MEASURES = "channels", "height", "width"


class TaskDefaults(NamedTuple):
    under_preset: Layer
    over_preset: Layer


def task_defaults(is_gymnasium: bool, observations: Layer) -> TaskDefaults:
    """`observations` has the setting `observation`, and what is known of their shape."""
    kind = observations["observation"]
    under: Layer = {}
    over = dict(observations)
    if is_gymnasium:
        over |= GYMNASIUM_GAME | GYMNASIUM_RUN
    if kind != "screen":
        over["history"] = 1
    if kind == "vector":
        under["network"] = "64,64"
    if kind == "grid":  # no preset's network was made for one
        over["network"] = _grid_network(max(observations["height"], observations["width"]))
    return TaskDefaults(under, over)


def _grid_network(longest_side: int) -> str:
    """The padding lets any shape fit. Strides keep the dense layer small."""
    if longest_side <= 16:
        return "16x3same,128"
    if longest_side <= 64:
        return "16x3/2same,32x3/2same,128"
    return "16x8/4same,32x4/2same,256"
