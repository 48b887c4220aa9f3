"""Judging a network's pixel scale by its outputs on real screens, without playing.

A caller either divided the bytes by 255 or did not. In the trained networks that we know, the true scale
gives outputs of 0.2 to 36, which vary by 0.1 to 2 between the screens of a game. Inputs that are 255 times
too large give a spread of 28 or more. A network of bytes that is fed 1/255 gives outputs below 0.15.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nature_dqn.agent.network import Network
from nature_dqn.arrays import Array
from nature_dqn.environments.atari.game import Game
from nature_dqn.formats.report import shown
from nature_dqn.formats.structure.reading import Reading
from nature_dqn.formats.structure.stored import Finding
from nature_dqn.randomness import stream

GAMES = "breakout", "pong", "seaquest", "ms_pacman"  # whose screens stand in when the game is not known
STATES = 16  # of each game
STEPS_APART = 10
SIZES = 0.15, 100.0  # the usual range of `Outputs.size`
SPREADS = 0.02, 10.0  # and of `Outputs.spread`
# How much more the actions may disagree under bytes than under 1/255, for a network of bytes. Two such files
# give 0.7 and 1.0. Four networks of 1/255 that had just begun to learn gave 1.6 to 4.9.
MOST_DISAGREEMENT = 1.3
TRAINED_SPIKE = 1.4  # see `_spike`: random weights give 1 or less, and the least trained file that we know 2
MOST_UNITS = 512  # of a layer, that `_spike` looks at


class Outputs(NamedTuple):
    """How a network responds to screens."""

    size: float  # the mean magnitude of a state's largest output
    spread: float  # the mean deviation of an output between the states of one game
    disagreement: float  # the mean deviation of a state's outputs from each other, over `size`

    @property
    def are_too_large(self) -> bool:
        return not (self.size <= SIZES[1] and self.spread <= SPREADS[1])

    @property
    def are_too_small(self) -> bool:
        return self.size < SIZES[0] and self.spread < SPREADS[0]

    def __str__(self) -> str:
        return f"outputs of {self.size:.2g} that vary by {self.spread:.2g}"


def weighed(reading: Reading, game: str | None) -> Reading:
    """Settle an assumed scale by the outputs, or else mark it as unknown."""
    assumed = reading.findings["input_scale"]
    is_vector = reading.input_shape[1] == 1
    # A vector is known to be bytes only if it is played as a game's RAM.
    if assumed.status != "assumed" or (is_vector and not game):
        return reading
    if not is_trained(reading):
        return reading  # initial weights have no scale of their own, so the convention holds
    games = (game,) if game else GAMES
    states = [_states(name, reading.input_shape) for name in games]
    small, large = sorted(reading.scales, key=abs)
    of_small = _outputs(reading, small, states)
    of_large = _outputs(reading, large, states)
    reason = f"{shown('input_scale', small)} gives {of_small}, and {shown('input_scale', large)} {of_large}"
    if of_large.are_too_large and not of_small.are_too_small:
        finding = Finding(small, "weighed", reason)
    elif of_small.are_too_small and _are_of_bytes(of_large, of_small):
        finding = Finding(large, "weighed", reason)
    else:
        finding = Finding(assumed.value, "unknown", reason)
    return reading.with_findings({"input_scale": finding})


def is_trained(reading: Reading) -> bool:
    return any(_spike(kernel) >= TRAINED_SPIKE for kernel in reading.kernels)


def _are_of_bytes(of_large: Outputs, of_small: Outputs) -> bool:
    """A network of 1/255 that has hardly been trained gives small outputs too.

    But the first thing that it learns is that all actions are worth about the same, at its own scale.
    """
    is_usual = not (of_large.are_too_large or of_large.are_too_small)
    return is_usual and of_large.disagreement <= MOST_DISAGREEMENT * of_small.disagreement


def _outputs(reading: Reading, scale: float, states_by_game: list[Array]) -> Outputs:
    model = reading.with_findings({"input_scale": Finding(scale, "weighed")}).model()
    network = Network.for_play(model, threads=1)
    # The support bounds C51's Q-values at any scale, so its logits are judged.
    outputs = np.array([network.backend.outputs(states) for states in states_by_game], np.float64)
    outputs = outputs.reshape(len(states_by_game), STATES, -1)
    size = float(np.abs(outputs).max(axis=2).mean())
    spread = float(outputs.std(axis=1).mean())
    return Outputs(size, spread, float(outputs.std(axis=2).mean()) / size if size else 0.0)


def _spike(weight: Array) -> float:
    """Return the largest singular value of a layer, over the one that independent random weights have.

    Training raises it early, because it moves many units in the same direction.
    """
    rows = weight.reshape(len(weight), -1)[:MOST_UNITS].astype(np.float64)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)
    units, inputs = rows.shape
    largest = np.sqrt(np.linalg.eigvalsh(rows @ rows.T)[-1])
    return float(largest / (1 + np.sqrt(units / inputs)))


@lru_cache(maxsize=len(GAMES))
def _states(name: str, shape: tuple[int, int, int]) -> Array:
    """Return states of random play. Each channel is a grey frame, which will do for colours too."""
    channels, height, width = shape
    game = Game(name, height=height, width=width)
    rng = stream(0, "pixel scale")
    frames = []
    for _ in range(STATES * STEPS_APART + channels):
        step = game.step(int(rng.integers(len(game.actions))))
        frames.append(game.restart().observation if step.terminal else step.observation)
    game.close()
    starts = range(STEPS_APART, STATES * STEPS_APART + 1, STEPS_APART)
    return np.array([frames[start : start + channels] for start in starts])
