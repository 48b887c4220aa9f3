"""Teaching a network from recorded searches (Guo et al. 2014)."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nature_dqn.agent.backend import create_backend, find_backend, quickest_backend
from nature_dqn.arrays import Floats
from nature_dqn.environments.atari.names import action_numbers
from nature_dqn.errors import RunError
from nature_dqn.network.catalogue import build_architecture
from nature_dqn.network.initializers import initial_weights
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import require_our_ending, save_model
from nature_dqn.randomness import TorchRandom, stream
from nature_dqn.settings import Settings, SolverSettings
from nature_dqn.storage.atomic import make_folder, require_free

from .examples import Entry, Examples, batches, hold_out, mirror_map, survey
from .settings import ImitationSettings


class Epoch(NamedTuple):
    epoch: int
    loss: float  # for each training state
    accuracy: float | None  # share of the held-out states in which the network's best action is UCT's


def _typical_value(entries: list[Entry]) -> float:
    """Return the root mean square of the searches' values, or 1 if all are 0."""
    squares = [entry.value_size for entry in entries]
    mean_square = np.average(squares, weights=[entry.steps for entry in entries])
    return math.sqrt(mean_square) or 1.0


class Imitation:
    def __init__(self, folders: Sequence[Path], settings: ImitationSettings) -> None:
        """Check the input and split the episodes."""
        if settings.backend:
            find_backend(settings.backend)
        require_free(Path(settings.out), "out")
        require_our_ending(settings.out)
        self._settings = settings
        self._classifies = settings.method == "classification"
        self._game_settings, entries = survey(folders)
        self.training, self.held_out = hold_out(entries, settings.holdout, stream(settings.seed, "holdout"))
        actions = action_numbers(self._game_settings.game, self._game_settings.action_set)
        self._mirror = mirror_map(actions) if settings.mirror else None
        self.states_per_epoch = sum(entry.steps for entry in self.training)
        if settings.mirror:
            self.states_per_epoch *= 2
        # Values are learnt in this unit, so that one learning rate suits every game's scores.
        self._unit = 1.0 if self._classifies else _typical_value(self.training)

        network = Settings(
            network=settings.network, filler="he", seed=settings.seed, **asdict(self._game_settings)
        )
        architecture = build_architecture(network, len(actions))
        self._architecture = replace(architecture, head=replace(architecture.head, policy=self._classifies))
        solver = SolverSettings(
            backend=settings.backend or quickest_backend(self._architecture),
            threads=settings.threads,
            loss="cross-entropy" if self._classifies else "squared",
            loss_reduction="mean",
            optimizer="adam",
        )
        self._backend = create_backend(self._architecture, solver)
        self._backend.set_weights(initial_weights(self._architecture, network, TorchRandom(settings.seed)))

    @property
    def baseline(self) -> float | None:
        """The accuracy of always guessing the action that UCT chose most in the training episodes."""
        if not self.held_out:
            return None
        training_counts = np.sum([entry.label_counts for entry in self.training], axis=0)
        held_out_counts = np.sum([entry.label_counts for entry in self.held_out], axis=0)
        return float(held_out_counts[training_counts.argmax()] / held_out_counts.sum())

    def epochs(self, on_batch: Callable[[int], None] = lambda states_done: None) -> Iterator[Epoch]:
        """Train, and write the weights after each epoch."""
        settings = self._settings
        done = 0
        make_folder(Path(settings.out).parent)
        for epoch in range(1, settings.epochs + 1):
            rng = stream(settings.seed, "epoch", epoch)
            loss = 0.0
            for batch in batches(
                self.training, settings.batch_size, settings.buffer_steps, rng, self._mirror
            ):
                count = len(batch.states)
                filter, target = self._filter_and_target(batch)
                losses = self._backend.update(
                    batch.states, filter, target, np.ones(count), settings.learning_rate
                )
                if not math.isfinite(losses.total):
                    raise RunError(f"the loss is no longer finite in epoch {epoch}: lower --learning-rate")
                loss += losses.total * count / self.states_per_epoch
                done += count
                on_batch(done)
            result = Epoch(epoch, loss, self._accuracy(rng))
            save_model(settings.out, self._model(result))
            yield result

    def _filter_and_target(self, batch: Examples) -> tuple[Floats, Floats]:
        if self._classifies:
            chosen = np.eye(self._architecture.head.actions)[batch.uct_actions]
            return np.ones_like(chosen), chosen[..., None]
        is_tried = ~np.isnan(batch.values)
        return is_tried.astype(np.float64), np.where(is_tried, batch.values / self._unit, 0)[..., None]

    def _accuracy(self, rng: np.random.Generator) -> float | None:
        if not self.held_out:
            return None
        right = 0
        for batch in batches(self.held_out, self._settings.batch_size, self._settings.buffer_steps, rng):
            best_actions = self._backend.outputs(batch.states)[..., 0].argmax(axis=1)
            right += int(np.count_nonzero(best_actions == batch.uct_actions))
        return right / sum(entry.steps for entry in self.held_out)

    def _model(self, epoch: Epoch) -> Model:
        *trunk, head_weight, head_bias = self._backend.get_weights()
        weights = [*trunk, head_weight * self._unit, head_bias * self._unit]
        provenance = {"producer": "nature-dqn imitate", "method": self._settings.method} | epoch._asdict()
        return Model(self._architecture, weights, asdict(self._game_settings), provenance)
