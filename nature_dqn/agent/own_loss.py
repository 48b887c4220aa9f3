"""The learner for a loss that the user wrote. That loss finds its own targets, inside the backend."""

from typing import Any

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.errors import InputError
from nature_dqn.network.model import Model
from nature_dqn.parts.plugged import function_taking
from nature_dqn.settings import Settings

from .backend import LearnsOwnLoss, LossBatch, Losses
from .learner import Learner
from .replay.batch import Batch, LegalActions


class OwnLossLearner(Learner):
    """Its inputs are the batch itself, so there are no targets and no gradient to prefetch."""

    def __init__(self, model: Model, settings: Settings, seed: int = 0) -> None:
        self._loss = function_taking("loss", settings.loss, "model", "target_model", "batch")
        super().__init__(model, settings, seed)
        if not isinstance(self.backend, LearnsOwnLoss):
            raise InputError(
                f"the {settings.backend} backend cannot run your own loss, {settings.loss}: "
                "use --backend keras"
            )
        self._own_backend = self.backend
        self.wanted_outputs = []
        # This changes nothing, and refuses a loss of the wrong shape before any training.
        self._gradients(self.inputs(self._blank_batch(settings)))

    def _blank_batch(self, settings: Settings) -> Batch:
        """It has the size and type of a run's batches, so the loss is compiled only once."""
        count = settings.batch_size
        dtype = "float32" if self.architecture.takes_vectors else settings.observation_type
        states = np.zeros((count, *self.architecture.input_shape), dtype)
        return Batch(states, np.zeros(count, int), np.zeros(count), np.zeros(count), states, np.ones(count))

    def inputs(self, batch: Batch, legal: LegalActions | None = None, known: object = None) -> Any:
        legal = legal or LegalActions.every(len(batch.actions), self.architecture.head.actions)
        return LossBatch(**batch._asdict(), masks=legal.mask, next_masks=legal.next_mask)

    def anticipate(self, inputs: object) -> None:
        """The loss reads the target network too, which may be copied before the update."""

    def update(self, inputs: Any, elapsed: int) -> Losses:
        if not self.settings.target_network:  # the loss's target model is then the online one as it stands
            self.versions["target"] += 1
            self.backend.copy_to_target()
        return super().update(inputs, elapsed)

    def _gradients(self, inputs: LossBatch) -> list[Floats]:
        return self._own_backend.own_gradients(self._loss, inputs)

    def _step(self, inputs: LossBatch, learning_rate: float) -> Losses:
        return self._own_backend.own_update(self._loss, inputs, learning_rate)
