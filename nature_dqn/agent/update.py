"""One update: sampler → transform → target rule → loss and optimizer → errors back to the sampler."""

from typing import NamedTuple

from nature_dqn.arrays import Floats, Ints
from nature_dqn.parts.plugged import Plugged

from .learner import Inputs, Learner
from .replay.batch import PackedBatch
from .replay.replay import Replay
from .transforms import transformed


class Update(NamedTuple):
    number: int  # counted from 1
    loss: float
    indices: Ints  # of the batch's transitions
    errors: Floats  # of each


class Updater:
    def __init__(self, learner: Learner, replay: Replay, transform: Plugged) -> None:
        self.learner = learner
        self.replay = replay
        self.transform = transform

    def update(self, step: int, elapsed: int) -> Update:
        """`elapsed` counts the steps since `learn_start`."""
        drawn = self.replay.sample(step, elapsed)
        inputs = self.inputs_for(drawn, step)
        losses = self.learner.update(inputs, elapsed)
        self.replay.report_errors(drawn.ids, losses.errors)
        return Update(self.learner.updates, losses.total, drawn.ids, losses.errors)

    def inputs_for(self, drawn: PackedBatch, step: int) -> Inputs:
        """Return the states, and the targets that the network's outputs for them should move to."""
        batch = drawn.unpack().rescaled(self.replay.reward_scale)
        batch = transformed(batch, self.transform, step)
        return self.learner.inputs(batch, drawn.legal_actions())
