"""The checked backend trains on a real game. The other networks are fed its batches."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np

from nature_dqn.agent.backend import Losses
from nature_dqn.agent.learner import Inputs, Learner
from nature_dqn.agent.replay.batch import Batch, LegalActions
from nature_dqn.arrays import Floats
from nature_dqn.errors import InputError, RunError
from nature_dqn.network.architecture import Convolution
from nature_dqn.network.model import Model
from nature_dqn.randomness import stream
from nature_dqn.runs.training import Training

from .lockstep import Lockstep, Outcome
from .plan import Sides
from .result import Comparison


class Leader(Learner):
    """Trains as a real run does, with prefetching, and has each of its updates checked.

    The reference, and a twin whose initial weights differ by rounding, run freely on the same batches.
    """

    def __init__(self, model: Model, sides: Sides, updates: int) -> None:
        settings = sides.checked.settings
        seed = settings.seed
        super().__init__(model, settings, seed)
        reference = _repadded(model, sides.against.get("padding")), sides.reference, seed
        self._lockstep = Lockstep(Learner(*reference), Learner(model, settings, seed), updates)
        self._reference = Learner(*reference)
        self._twin = Learner(_rounded_otherwise(model, settings.float64, seed), settings, seed)
        self._wanted = updates
        changes = "".join(f", {name}={value}" for name, value in sides.against.items() if name != "backend")
        names = settings.backend, sides.reference.backend + changes
        self.comparison = Comparison(names, settings.float64 and sides.reference.float64)

    def inputs(
        self, batch: Batch, legal: LegalActions | None = None, known: dict[str, Floats] | None = None
    ) -> Inputs:
        """An update takes the inputs that were found last, early or not."""
        self._batch = batch
        self._legal = legal
        return super().inputs(batch, legal, known)

    def update(self, inputs: Inputs, elapsed: int) -> Losses:
        if self.updates >= self._wanted:  # the last step may hold several
            return super().update(inputs, elapsed)
        comparison = self.comparison
        reference = self._reference
        batch = self._batch
        its_batch = _rediscounted(batch, self.settings.discount, reference.settings.discount)
        ours, theirs = (learner.q_values(batch.states).argmax(axis=1) for learner in (self, reference))
        comparison.actions += len(ours)
        comparison.different_actions += int((ours != theirs).sum())

        start = self.state()
        losses = super().update(inputs, elapsed)
        if not comparison.mismatch:
            trained = Outcome(inputs.target, losses.total, self.state())
            comparison.add(*self._lockstep.check(start, trained, its_batch, batch, elapsed, self._legal))
            comparison.retried = self._lockstep.nudged

        for learner, own_batch in ((reference, its_batch), (self._twin, batch)):
            learner.update(learner.inputs(own_batch, self._legal), elapsed)
        drifts = [_largest_gap(self.get_weights(), other.get_weights()) for other in (reference, self._twin)]
        if not np.isfinite(drifts).all():
            raise RunError("the weights are no longer finite: the network has diverged")
        comparison.drift.append(drifts[0])
        comparison.rounding_drift.append(drifts[1])
        return losses

    def copy_to_target(self) -> None:
        for learner in (self, self._reference, self._twin):
            Learner.copy_to_target(learner)

    def resample_noise(self) -> None:
        for learner in (self, self._reference, self._twin):
            Learner.resample_noise(learner)


def compare(sides: Sides, updates: int, progress: Callable[[int], None] = lambda done: None) -> Comparison:
    settings, _, loaded = sides.checked
    training = Training(settings, loaded, lambda model, *_: Leader(model, sides, updates), prefetch=True)
    leader = training.agent.learner
    assert isinstance(leader, Leader)
    try:
        with closing(training), np.errstate(all="ignore"):
            while leader.updates < updates:
                training.step()
                progress(min(leader.updates, updates))
    except RunError:
        if not leader.comparison.mismatch:  # after one, a side may well diverge
            raise
    return leader.comparison


def _rediscounted(batch: Batch, ours: float, theirs: float) -> Batch:
    return batch if ours == theirs else batch._replace(discounts=np.where(batch.discounts > 0, theirs, 0))


def _largest_gap(first: list[Floats], second: list[Floats]) -> float:
    return float(np.max([np.abs(ours - theirs).max() for ours, theirs in zip(first, second, strict=True)]))


def _rounded_otherwise(model: Model, float64: bool, seed: int) -> Model:
    """Move each weight by one unit in its last place."""
    rng = stream(seed, "rounding")
    dtype = np.float64 if float64 else np.float32
    weights = [weight.astype(dtype) for weight in model.weights]
    return replace(
        model, weights=[w + np.spacing(w) * rng.choice([-1, 1], w.shape) * (w != 0) for w in weights]
    )


def _repadded(model: Model, padding: int | None) -> Model:
    if padding is None:
        return model
    first, *others = model.architecture.layers or (None,)
    if not isinstance(first, Convolution):
        raise InputError("--against padding needs a network with a convolution")
    layers = (replace(first, padding=((padding, padding),) * 2), *others)
    return replace(model, architecture=replace(model.architecture, layers=layers))
