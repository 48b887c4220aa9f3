"""A run's replay memory, as an offline data set."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nature_dqn.agent.replay.memory import ReplayMemory
from nature_dqn.arrays import Array, Bools, Floats, Ints
from nature_dqn.errors import InputError
from nature_dqn.randomness import stream
from nature_dqn.runs.assembly import make_memory
from nature_dqn.settings import Settings
from nature_dqn.settings.resolve import checked_values
from nature_dqn.storage.names import STATE
from nature_dqn.storage.paths import StrPath, user_path

from .checkpoint import Checkpoint
from .folder import RunFolder


class Transitions(NamedTuple):
    """One-step transitions, in the order of `Learner.learn`'s arguments."""

    states: Array
    actions: Ints
    rewards: Floats  # as they were learned from: clamped, and through any reward rule
    next_states: Array
    terminals: Bools  # false at a time limit


class MaskedTransitions(NamedTuple):
    """Those of an environment with illegal actions. They too are in the order of `learn`'s arguments."""

    states: Array
    actions: Ints
    rewards: Floats
    next_states: Array
    terminals: Bools
    weights: Floats  # all 1
    next_masks: Bools
    masks: Bools


class StoredReplay:
    """Iterate over it for batches. Frames stay compressed until their batch comes."""

    def __init__(self, memory: ReplayMemory, batch_size: int, seed: int | None) -> None:
        ids = np.arange(memory.ids.start, memory.ids.stop)
        self._memory = memory
        self._ids = ids[memory.starts_transition(ids)]
        self._batch_size = batch_size
        self._rng = None if seed is None else stream(seed, "stored replay")
        self.transitions = len(self._ids)

    def __len__(self) -> int:
        """Return the number of batches."""
        return math.ceil(self.transitions / self._batch_size)

    def __repr__(self) -> str:
        return f"<Replay: {self.transitions:,} transitions, in batches of {self._batch_size}>"

    def __iter__(self) -> Iterator[Transitions | MaskedTransitions]:
        ids = self._rng.permutation(self._ids) if self._rng else self._ids
        for start in range(0, len(ids), self._batch_size):
            packed = self._memory.transitions(ids[start : start + self._batch_size])
            batch = packed.unpack()
            terminals = batch.discounts == 0
            transitions = Transitions(
                batch.states, batch.actions, batch.returns, batch.next_states, terminals
            )
            if legal := packed.legal_actions():
                yield MaskedTransitions(*transitions, batch.weights, legal.next_mask, legal.mask)
            else:
                yield transitions


def load_replay(run: StrPath, batch_size: int = 32, shuffle: bool = False, seed: int = 1) -> StoredReplay:
    """Return the transitions in a checkpoint: oldest first, or with `shuffle` in a new order each pass."""
    given = checked_values({"batch_size": batch_size, "seed": seed})
    _, memory = stored_memory(run)
    return StoredReplay(memory, given["batch_size"], given["seed"] if shuffle else None)


def stored_memory(run: StrPath) -> tuple[Settings, ReplayMemory]:
    """Return a run's settings, and its memory of one-step transitions. No code is imported."""
    folder = RunFolder(user_path(run))
    if not folder.can_resume:
        raise InputError(f"{folder} has no replay: there is no {STATE}")
    checkpoint = Checkpoint(folder)
    state = checkpoint.read_state()
    settings = Settings(**state["settings"])
    memory = make_memory(replace(settings, n_step=1, discount=1))
    memory.frames.sealed = checkpoint.read_chunks()
    memory.restore(state["training"]["agent"]["replay"]["memory"])
    return settings, memory
