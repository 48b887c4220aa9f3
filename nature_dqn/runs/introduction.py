"""What a run says as it starts, so that a healthy one is not taken for broken."""

import os
import shutil
from collections.abc import Iterator

from nature_dqn.settings import Settings
from nature_dqn.settings.changes import is_2015_agent

PLATEAU_STEPS = 1_500_000  # of the 2015 program on Breakout and Pong


def introduction(settings: Settings, steps_done: int, platform: dict[str, str]) -> Iterator[str]:
    device, threads = platform.get("device", "cpu"), settings.thread_count
    where = f"the CPU, with {threads} thread{'s' * (threads > 1)}" if device == "cpu" else device
    yield f"The {settings.backend} backend is running on {where}."
    if settings.backend == "keras" and device == "cpu":
        if _has_visible_gpu():
            yield f"There is an NVIDIA driver, but {platform['framework']} loaded no GPU: see docs/sweeps.md."
        yield "On a CPU, --backend filter is the same agent, several times faster."
    if settings.init and not steps_done and settings.epsilon_start > max(settings.epsilon_end, 0.2):
        yield (
            f"The loaded weights are in place, but ε is {settings.epsilon_start:g} until step "
            f"{settings.learn_start:,} and falls slowly, so play will be mostly random for a while. "
            f"To go on from trained weights, add --epsilon-start {settings.epsilon_end:g}."
        )
    if settings.steps <= settings.learn_start:
        yield f"It will end before learning starts, at step {settings.learn_start:,} (--learn-start)."
    elif is_2015_agent(settings) and steps_done < PLATEAU_STEPS:
        yield (
            f"Expect the score to stay near that of random play for about {PLATEAU_STEPS:,} steps, as the "
            "2015 program's did. Q starts to move much sooner."
        )


def _has_visible_gpu() -> bool:
    return bool(shutil.which("nvidia-smi")) and os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1")
