"""What a run says as it starts, so that a healthy one is not taken for broken."""

import math
import os
from collections.abc import Iterator

from nature_dqn.environments.protocol import Environment
from nature_dqn.errors import printable
from nature_dqn.machine.resources import has_visible_gpu
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import is_2015_agent

PLATEAU_STEPS = 1_500_000  # of the 2015 program on Breakout and Pong
WAY_TO_A_GPU = "To train on a GPU, add --backend keras."


def what_the_network_sees(game: Environment) -> str:
    settings = game.settings
    size = f"{settings.height}x{settings.width}"
    channels = f"{settings.channels} channel" + ("" if settings.channels == 1 else "s")
    if settings.env and settings.channels > 1:
        channels += f" (the {settings.channel_axis} axis)"
    one = {
        "vector": f"a vector of {settings.width:,} numbers",
        "grid": f"a {size} grid with {channels}, its values as they are",
        "frames": f"{size} bytes with {channels}, divided by 255",
        "screen": f"the screen in {'colour' if settings.colour else 'grey'}, resized to {size}",
    }[settings.observation]
    facts = [f"The network sees {one}"]
    if settings.pool != "none" and not settings.vectors:
        facts.append(f"the {settings.pool} of {settings.pool_frames} frames")
    facts.append(f"a history of {settings.history}")
    if game.left_out:
        facts.append(f"text is left out: {printable(', '.join(game.left_out))}")
    masked = "" if game.mask is None else ', masked by info["action_mask"]'
    return f"{'; '.join(facts)}. It has {len(game.actions):,} actions{masked}."


def introduction(
    settings: Settings, steps_done: int, platform: dict[str, str], needs_keras: str = ""
) -> Iterator[str]:
    """`needs_keras` is what the filter backend could not run: the network, the loss, or nothing."""
    device = platform.get("device", "cpu")
    threads = "1 thread" if settings.thread_count == 1 else f"{settings.thread_count} threads"
    where = f"the CPU, with {threads}" if device == "cpu" else device
    reason = f" The {needs_keras} needs Keras." if needs_keras and settings.backend == "keras" else ""
    yield f"The {settings.backend} backend is running on {where}.{reason}"
    if settings.backend == "filter" and has_visible_gpu():
        yield f"There is an NVIDIA driver, which this backend does not use. {WAY_TO_A_GPU}"
    elif settings.backend == "filter" and os.environ.get("KERAS_BACKEND"):
        yield "KERAS_BACKEND has no effect without --backend keras."
    if settings.backend == "keras" and device == "cpu":
        if has_visible_gpu():
            yield f"There is an NVIDIA driver, but {platform['framework']} loaded no GPU: see docs/sweeps.md."
        if not needs_keras:
            yield "On a CPU, --backend filter is the same agent, several times faster."
    if settings.env and settings.max_reward == math.inf and settings.preset != "control":
        yield "Outside Atari, a preset's clamping of rewards, no-op starts and repeated actions are off."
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
