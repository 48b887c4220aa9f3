"""Where the time goes inside the training loop."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from itertools import cycle, islice
from typing import Any
from unittest.mock import patch

from nature_dqn.agent.actor import Actor
from nature_dqn.agent.learner import Learner
from nature_dqn.agent.replay.batch import PackedBatch
from nature_dqn.agent.replay.memory import ReplayMemory
from nature_dqn.agent.replay.prioritized import PrioritizedSampler
from nature_dqn.agent.replay.replay import Replay
from nature_dqn.agent.replay.slots import End
from nature_dqn.environments.atari.game import Game
from nature_dqn.loading import open_model, shipped_agent
from nature_dqn.runs.training import Training
from nature_dqn.settings import resolve
from nature_dqn_backends.filter.net import Net
from nature_dqn_backends.filter.parameters import NoisyParameters
from nature_dqn_backends.filter.solver import Solver

from .memory import random_play

Parts = dict[str, list[tuple[type, str]]]  # the methods that make up each


def training_of(game: str, **settings: Any) -> Training:
    trained = shipped_agent(game) if settings.get("preset", "nature") == "nature" else None
    model = open_model(trained, {}, {}) if trained else None
    return Training(resolve(game=game, backend="filter", epsilon_start=0.1, **settings), model)


def _seconds_in(parts: Parts, training: Training, steps: int) -> dict[str, float]:
    """A part's time leaves out that of the parts within it."""
    spent: dict[str, float] = Counter()  # type: ignore[assignment]

    def timed(part: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            before, started = sum(spent.values()), time.perf_counter()
            result = method(*arguments)
            spent[part] += time.perf_counter() - started - (sum(spent.values()) - before)
            return result

        return call

    while training.agent.learner.updates < 50:
        training.step()
    with ExitStack() as patches:
        for part, methods in (parts | {"the rest": [(Training, "step")]}).items():
            for owner, name in methods:
                patches.enter_context(patch.object(owner, name, timed(part, getattr(owner, name))))
        for _ in range(steps):
            training.step()
    return {part: spent[part] for part in (*parts, "the rest")}


def time_in_each(training: Training, steps: int) -> dict[str, float]:
    """Return milliseconds an update."""
    parts: Parts = {
        "forward and back": [(Net, "forward_backward")],
        "target": [(Learner, "find_output")],
        "weight gradient and optimizer": [(Solver, "wait"), (Solver, "clipping_scale")],
        "noise": [(NoisyParameters, "used"), (Learner, "resample_noise")],
        "acting": [(Actor, "choose")],
        "game": [(Game, "step"), (Game, "restart")],
        "replay": [(ReplayMemory, "add"), (Replay, "sample"), (PackedBatch, "unpack")],
    }
    updates = steps / training.settings.update_every
    return {part: 1_000 * total / updates for part, total in _seconds_in(parts, training, steps).items()}


def prioritized_share(game: str, steps: int) -> float:
    """Return the percentage of training time that goes into the priorities, with a full replay."""
    training = training_of(game, prioritized=True, learn_start=0)
    for observation in islice(cycle(islice(random_play(game), 5_000)), training.settings.replay_size):
        training.agent.replay.memory.add(observation, 0, 0, End.NO)
    methods: list[tuple[type, str]] = [(PrioritizedSampler, "__call__"), (PrioritizedSampler, "learned")]
    seconds = _seconds_in({"priorities": methods}, training, steps)
    return 100 * seconds["priorities"] / sum(seconds.values())
