"""Whether a run's replay will fit in memory, found out before it starts."""

from functools import cache

from nature_dqn.agent.replay.frames import FrameStore
from nature_dqn.agent.replay.memory import SLOT
from nature_dqn.environments.factory import make_environment
from nature_dqn.errors import InputError
from nature_dqn.machine.resources import available_bytes
from nature_dqn.randomness import stream
from nature_dqn.settings import GameSettings, Settings

SAMPLE_STEPS = 200
GROWTH = 1.5  # good play reaches busier screens than the first seconds of random play
SMALL_REPLAY = 10_000_000  # bytes before compression; not worth measuring
WORKING_BYTES = {"filter": 500_000_000}  # the process without its replay
OTHER_WORKING_BYTES = 1_500_000_000


def bytes_per_transition(settings: Settings) -> float:
    raw = settings.height * settings.width * (4 if settings.vectors else 1)
    if raw * min(settings.capacity, settings.steps) < SMALL_REPLAY or settings.vectors:
        return raw
    frame = _compressed_frame_bytes(GameSettings(**settings.part(GameSettings)))
    return GROWTH * frame + 3 * SLOT.itemsize + 16 * settings.prioritized


@cache
def _compressed_frame_bytes(settings: GameSettings) -> float:
    game, rng = make_environment(settings), stream(0, "footprint")
    frames = FrameStore(SAMPLE_STEPS, (settings.height, settings.width))
    step = game.restart()
    for _ in range(SAMPLE_STEPS):
        step = game.restart() if step.terminal else game.step(int(rng.integers(len(game.actions))))
        frames.add(step.observation)
    return frames.nbytes / SAMPLE_STEPS


def needed_bytes(settings: Settings) -> int:
    """Estimate the most memory that a run will take."""
    replay = bytes_per_transition(settings) * min(settings.capacity, settings.steps)
    return int(replay) + WORKING_BYTES.get(settings.backend, OTHER_WORKING_BYTES)


def check_fits(settings: Settings) -> None:
    each, available = bytes_per_transition(settings), available_bytes()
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
