"""Target rules: what the network's output for the action taken should become.

A rule is a function of a `Batch` and of the further arguments that it names:

    q, next_q                 the online network's outputs, for the states and the next states
    target_q, next_target_q   the target network's
    mask, next_mask           (N, actions), true where an action is legal

Outputs are (N, actions), or (N, actions, atoms) for a distribution. They are -inf at illegal actions, unless
the rule names a mask and so sees to those itself. A rule returns (N,) or (N, atoms) targets for the actions
taken, or else a whole (filter, target) pair.
"""

from collections.abc import Callable

import numpy as np

from nature_dqn.arrays import Bools, Floats
from nature_dqn.network.architecture import Head
from nature_dqn.network.heads import expected_values, softmax, support_of

from .replay.batch import Batch

Rule = Callable[..., Floats]


def q_learning(batch: Batch, next_target_q: Floats) -> Floats:
    """Return r + γ max Q̂(s′, ·). `batch.discounts` is γ, or 0 where s′ is terminal."""
    targets: Floats = batch.returns + batch.discounts * next_target_q.max(axis=1)
    return targets


def double_q_learning(batch: Batch, next_q: Floats, next_target_q: Floats) -> Floats:
    """Return r + γ Q̂(s′, argmax Q(s′, ·)) (van Hasselt et al. 2016)."""
    return batch.returns + batch.discounts * _at_best(next_target_q, next_q)


def distributional(head: Head, double: bool) -> Rule:
    """Return the rule for quantiles (Dabney et al. 2018), or for fixed atoms (Bellemare et al. 2017)."""

    def double_rule(batch: Batch, next_q: Floats, next_target_q: Floats, next_mask: Bools) -> Floats:
        next_values = np.where(next_mask, expected_values(head, next_q), -np.inf)
        best = _at_best(next_target_q, next_values)
        returns = batch.returns[:, None]
        discounts = batch.discounts[:, None]
        if head.quantiles:
            return returns + discounts * best
        return project(returns + discounts * support_of(head), softmax(best), support_of(head))

    def plain_rule(batch: Batch, next_target_q: Floats, next_mask: Bools) -> Floats:
        return double_rule(batch, next_target_q, next_target_q, next_mask)

    return double_rule if double else plain_rule


def standard_rule(head: Head, double: bool) -> Rule:
    if head.atoms > 1:
        return distributional(head, double)
    return double_q_learning if double else q_learning


def project(values: Floats, probabilities: Floats, support: Floats) -> Floats:
    """Share the probability of each of the (N, atoms) `values` between its two neighbours in `support`."""
    count, atoms = values.shape
    places = np.clip((values - support[0]) / (support[1] - support[0]), 0, atoms - 1)
    lower = np.minimum(places.astype(np.int64), atoms - 2)
    upper_shares = probabilities * (places - lower)
    bins = (lower + atoms * np.arange(count)[:, None]).ravel()
    projected = np.bincount(bins, (probabilities - upper_shares).ravel(), count * atoms)
    projected += np.bincount(bins + 1, upper_shares.ravel(), count * atoms)
    return np.asarray(projected, np.float64).reshape(count, atoms)


def _at_best(outputs: Floats, q_values: Floats) -> Floats:
    chosen: Floats = outputs[np.arange(len(outputs)), q_values.argmax(axis=1)]
    return chosen
