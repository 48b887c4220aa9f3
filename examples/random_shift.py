"""DrQ's augmentation (Kostrikov et al. 2020), as a transform: each state moves by a few pixels at random.

python examples/random_shift.py [STEPS]
"""

import sys

import numpy as np

import nature_dqn as dqn


def shifted(states: np.ndarray, rng: np.random.Generator, most: int) -> np.ndarray:
    """Repeat the edge pixels, and cut out a window of the old size. A state's frames move together."""
    count, _, height, width = states.shape
    padded = np.pad(states, ((0, 0), (0, 0), (most, most), (most, most)), mode="edge")
    corners = rng.integers(2 * most + 1, size=(count, 2))
    windows = [padded[n, :, top : top + height, left : left + width] for n, (top, left) in enumerate(corners)]
    return np.stack(windows)


def random_shift(batch: dqn.Batch, rng: np.random.Generator, most: int = 4) -> dqn.Batch:
    states = shifted(batch.states, rng, most)
    next_states = shifted(batch.next_states, rng, most)
    return batch._replace(states=states, next_states=next_states)


if __name__ == "__main__":
    steps = sys.argv[1] if sys.argv[1:] else "100k"
    run = dqn.train(
        game="pong", preset="der", backend="filter", name="DrQ", transform=random_shift, steps=steps
    )
    print("Mean score", dqn.evaluate(run, episodes=2, max_frames=4_000).mean)
