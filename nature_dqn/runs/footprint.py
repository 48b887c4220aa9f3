"""Whether a run's replay will fit in memory, found out before it starts."""

import math
from contextlib import closing
from functools import cache

import numpy as np

from nature_dqn.agent.replay.frames import FrameStore
from nature_dqn.agent.replay.slots import SLOT
from nature_dqn.environments.factory import make_environment
from nature_dqn.errors import InputError
from nature_dqn.evaluation.parallel import helpers_bytes
from nature_dqn.machine.resources import available_bytes
from nature_dqn.randomness import stream
from nature_dqn.settings import GameSettings, Settings

SAMPLE_STEPS = 200
GROWTH = 1.5  # good play reaches busier screens than the first seconds of random play
SMALL_REPLAY = 10_000_000  # bytes before compression; not worth measuring
PRIORITY_BYTES = 16
WORKING_BYTES = {"filter": 500_000_000}  # the process without its replay
OTHER_WORKING_BYTES = 1_500_000_000


def _raw_bytes(settings: Settings) -> int:
    return math.prod(settings.observation_shape) * np.dtype(settings.observation_type).itemsize


def bytes_per_transition(settings: Settings) -> float:
    """Measuring takes steps in the environment, which may be a device, so it is done only when it matters."""
    raw = _raw_bytes(settings)
    uncompressed = raw * min(settings.capacity, settings.steps)
    if uncompressed < (available_bytes() / 2 if settings.env else SMALL_REPLAY):
        return raw
    frame = _compressed_frame_bytes(GameSettings(**settings.part(GameSettings)))
    priority = PRIORITY_BYTES if settings.prioritized else 0
    return min(GROWTH * frame, raw) + 3 * SLOT.itemsize + priority


@cache
def _compressed_frame_bytes(settings: GameSettings) -> float:
    rng = stream(0, "footprint")
    frames = FrameStore(SAMPLE_STEPS, settings.observation_shape, settings.observation_type)
    with closing(make_environment(settings)) as game:
        step = game.restart()
        for _ in range(SAMPLE_STEPS):
            legal = np.arange(len(game.actions)) if game.mask is None else np.flatnonzero(game.mask)
            step = game.restart() if step.terminal else game.step(int(rng.choice(legal)))
            frames.add(step.observation)
    return frames.nbytes / SAMPLE_STEPS


def needed_bytes(settings: Settings) -> int:
    """Estimate the most memory that a run will take."""
    replay = bytes_per_transition(settings) * min(settings.capacity, settings.steps)
    helpers = 0 if settings.env else helpers_bytes(settings.backend, settings.thread_count)
    return int(replay) + WORKING_BYTES.get(settings.backend, OTHER_WORKING_BYTES) + helpers


def check_fits(settings: Settings) -> None:
    each = bytes_per_transition(settings)
    available = available_bytes()
    working = WORKING_BYTES.get(settings.backend, OTHER_WORKING_BYTES)
    fitting = max(1_000, int((available - working) / each))
    # The slots' small table is reserved whole, even by a run too short to fill it.
    if min(settings.capacity, settings.steps) > fitting or settings.capacity * SLOT.itemsize > available:
        raise InputError(
            f"replay_size {settings.replay_size:,} will not fit: with {settings.task}'s frames the run needs "
            f"about {(working + each * settings.replay_size) / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:.1f} GB is free. "
            f"--replay-size {int(round(0.9 * fitting, 2 - len(str(fitting))))} would fit."
        )
