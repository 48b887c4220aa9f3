"""One update on two backends, from equal state."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nature_dqn.agent.backend import ShowsActivations
from nature_dqn.agent.learner import Learner
from nature_dqn.agent.replay.batch import Batch, LegalActions
from nature_dqn.arrays import Floats, StateDict
from nature_dqn.randomness import stream

from . import near_ties
from .verdict import Difference

# Relative errors. A correct pair is typically a hundred times closer.
TOLERANCES = {
    "q_values": 1e-4,
    "target": 1e-4,
    "loss": 1e-3,
    "gradient": 1e-3,
    "optimizer": 2e-3,
    "weights": 2e-3,
}
FLOAT64_TOLERANCE = 1e-8
NEGLIGIBLE = 1e-14  # a norm; the filter backend sets averages far below it to zero
# Where a ReLU's input or the gap between two actions is within rounding of zero, correct backends can
# disagree by much. That is an accident of one exact state, and goes if the weights are nudged.
NUDGE = 1e-3
RETRIES = 8  # a nudged state can be a near-tie too
# Some bugs also go when nudged. So only this share of the updates may need it without a visible near-tie.
UNEXPLAINED_SHARE = 0.1
RACE = "{} differs between two updates from the same state: a race, or a stale value found ahead"


class Outcome(NamedTuple):
    """What one update gave. Q-values and gradients are known only where it was made for the check."""

    target: Floats
    loss: float
    state: StateDict  # after the update
    q_values: Floats = np.zeros(0)
    gradients: Sequence[Floats] = ()

    def first_change(self, other: "Outcome") -> str | None:
        """Name the first of this outcome's quantities that is not bit-identical to the other's."""
        for name, own, others in (
            ("target", [self.target], [other.target]),
            ("loss", [self.loss], [other.loss]),
            ("gradient", self.gradients, other.gradients),
            ("weights", self.state["online"], other.state["online"]),
        ):
            if not all(map(np.array_equal, own, others)):
                return name
        return None


def relative_error(first: Floats, second: Floats, origin: Floats | None = None) -> float:
    """With an `origin`, measure against the step from there, and forgive the rounding of its last bit."""
    gaps = np.abs(first - second)
    if origin is not None:
        gaps = np.maximum(gaps - np.spacing(np.abs(first)), 0)
        first = first - origin
    return float(np.linalg.norm(gaps) / (np.linalg.norm(first) + NEGLIGIBLE))


class Lockstep:
    """Two plain learners, which make each of the leader's updates again from the state that it had."""

    def __init__(self, reference: Learner, follower: Learner, updates: int) -> None:
        self._reference = reference
        self._follower = follower
        self._is_float64 = reference.settings.float64 and follower.settings.float64
        self._rng = stream(0, "nudge")
        self.nudged = 0  # updates that agreed only then
        self._unexplained = 0
        self._most_unexplained = max(1, int(UNEXPLAINED_SHARE * updates))

    def check(
        self,
        start: StateDict,
        trained: Outcome,
        reference_batch: Batch,
        batch: Batch,
        elapsed: int,
        legal: LegalActions | None = None,
    ) -> tuple[list[Difference], str | None]:
        """Return the differences in the order of computation, and any fault that they do not show."""

        def attempt(start: StateDict) -> tuple[list[Difference], Outcome]:
            expected = _outcome(self._reference, start, reference_batch, legal, elapsed)
            found = _outcome(self._follower, start, batch, legal, elapsed)
            return list(self._differences(start, expected, found)), found

        differences, found = attempt(start)
        if name := trained.first_change(found):
            return differences, RACE.format(name)
        failures = [difference for difference in differences if not difference.passes]
        if not failures:
            return differences, None
        _, found_again = attempt(start)
        if name := found_again.first_change(found):
            return differences, RACE.format(name)
        for _ in range(RETRIES):
            nudged = start | {net: [self._nudged(w) for w in start[net]] for net in ("online", "target")}
            second_look, _ = attempt(nudged)
            if all(difference.passes for difference in second_look):
                break
        else:
            return differences, None
        self.nudged += 1
        if not self._shows_near_tie(start, batch, failures[0]):
            self._unexplained += 1
        if self._unexplained > self._most_unexplained:
            return differences, f"{self._unexplained} updates agreed only when nudged, and show no near-tie"
        return second_look, None

    def _shows_near_tie(self, start: StateDict, batch: Batch, first_failure: Difference) -> bool:
        sides = []
        for learner in (self._reference, self._follower):
            if not isinstance(learner.backend, ShowsActivations):
                return False
            _restore(learner, start)
            sides.append(learner.activations(batch.states))
        failed_layer = first_failure.layer.partition(".")[0]  # conv1, of conv1.weight
        return near_ties.explains(failed_layer, self._follower.architecture.layer_names, *sides)

    def _nudged(self, weights: Floats) -> Floats:
        return (weights * (1 + NUDGE * self._rng.standard_normal(weights.shape))).astype(weights.dtype)

    def _differences(self, start: StateDict, expected: Outcome, found: Outcome) -> Iterator[Difference]:
        def difference(quantity: str, layer: str, error: float) -> Difference:
            tolerance = FLOAT64_TOLERANCE if self._is_float64 else TOLERANCES[quantity.split()[0]]
            return Difference(quantity, layer, error if np.isfinite(error) else np.inf, tolerance)

        for name in ("q_values", "target", "loss"):
            yield difference(name, "", relative_error(getattr(expected, name), getattr(found, name)))
        names = [parameter.name for parameter in self._follower.architecture.parameters]
        layers = list(enumerate(names))[::-1]  # in the order of the backward pass
        for place, layer in layers:
            error = relative_error(expected.gradients[place], found.gradients[place])
            yield difference("gradient", layer, error)
        expected_averages = expected.state["averages"]
        found_averages = found.state["averages"]
        for name in sorted({*expected_averages, *found_averages}):
            for place, layer in layers:
                if name in expected_averages and name in found_averages:
                    error = relative_error(expected_averages[name][place], found_averages[name][place])
                else:
                    error = np.inf
                yield difference(f"optimizer {name}", layer, error)
        for place, layer in layers:
            weights = (state["online"][place] for state in (expected.state, found.state, start))
            yield difference("weights", layer, relative_error(*weights))


def _restore(learner: Learner, start: StateDict) -> None:
    # Another optimizer's averages start at zero.
    averages = defaultdict(lambda: [np.zeros_like(weight) for weight in start["online"]], start["averages"])
    learner.restore(start | {"averages": averages})


def _outcome(
    learner: Learner, start: StateDict, batch: Batch, legal: LegalActions | None, elapsed: int
) -> Outcome:
    _restore(learner, start)
    q_values = learner.q_values(batch.states)
    inputs = learner.inputs(batch, legal)
    gradients = learner.backend.gradients(*inputs)
    losses = learner.update(inputs, elapsed)
    return Outcome(inputs.target, losses.total, learner.state(), q_values, gradients)
