"""The batch and the two networks from which the recorded updates start."""

import numpy as np
from support import DATA

RECORDED = dict(np.load(DATA / "torch7" / "update.npz"))
STATES, NEXT_STATES = RECORDED["frames"][:, :4], RECORDED["frames"][:, 1:]
ACTIONS, REWARDS, TERMINALS = RECORDED["actions"], RECORDED["rewards"], RECORDED["terminals"]
SHAPES = [(32, 4, 8, 8), (64, 32, 4, 4), (64, 64, 3, 3), (512, 3136), (6, 512)]


def recipe(seed):
    rng = np.random.RandomState(seed)
    bounds = [float(RECORDED["gain"]) / np.sqrt(np.prod(shape[1:])) for shape in SHAPES]
    return [
        rng.uniform(-bound, bound, size).astype(np.float32)
        for shape, bound in zip(SHAPES, bounds, strict=True)
        for size in (shape, shape[:1])
    ]


ONLINE, TARGET = recipe(RECORDED["online_seed"]), recipe(RECORDED["target_seed"])
