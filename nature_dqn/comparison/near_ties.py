"""Evidence that two correct backends disagree because of rounding.

Where a ReLU's input is within rounding of zero, one backend may pass a gradient through it while the other
does not. That changes the gradient of its own layer and of the layers before it, and of no later one.
"""

from collections.abc import Sequence

import numpy as np

from nature_dqn.arrays import Floats

ROUNDING = 1e-5  # as a share of a layer's largest activation


def explains(
    failed_layer: str, layers: Sequence[str], first: dict[str, Floats], second: dict[str, Floats]
) -> bool:
    """Whether two backends' activations show a near-tie in the failed layer or in a later one."""
    if failed_layer not in layers:
        return False
    candidates = layers[layers.index(failed_layer) :]
    return any(_is_tied(first[name], second[name]) for name in candidates if name in first and name in second)


def _is_tied(first: Floats, second: Floats) -> bool:
    """Whether some units are active on one side only, and all of those by no more than rounding."""
    if first.shape != second.shape:
        return False
    disputed = (first > 0) != (second > 0)
    gaps = np.abs(first - second)[disputed]
    return gaps.size > 0 and bool(gaps.max() <= ROUNDING * np.abs(first).max())
