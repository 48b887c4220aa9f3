"""What a head's outputs mean: Q-values, quantiles of the return, or logits over fixed returns."""

from functools import cache

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.machine import portable

from .architecture import Head


def expected_values(head: Head, outputs: Floats) -> Floats:
    """Return the (N, actions) Q-values of (N, actions, atoms) outputs."""
    if head.atoms == 1:
        return outputs[..., 0]
    if head.quantiles:
        return np.asarray(outputs.mean(axis=-1))
    return np.asarray((softmax(outputs) * support_of(head).astype(outputs.dtype)).sum(axis=-1))


@cache
def support_of(head: Head) -> Floats:
    return np.linspace(*head.support, head.atoms)


def softmax(logits: Floats) -> Floats:
    powers = portable.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = powers / powers.sum(axis=-1, keepdims=True)
    return probabilities
