"""What a network looks at: how far its outputs move when one part of the state is taken away.

This asks only for outputs, so it works for every network and backend.
"""

import cv2
import numpy as np

from nature_dqn.agent.actor import QValues
from nature_dqn.arrays import Array, Floats

SPOTS = 28  # along each side of a frame
SPOT_WIDTH, BLUR_WIDTH = 0.04, 0.04  # as Gaussians' deviations, in shares of that side


def picture_saliency(values: QValues, state: Array) -> Floats:
    """Blur one round spot at a time, in all frames. Return the (SPOTS, SPOTS) changes of the outputs."""
    _, height, width = state.shape
    frames = state.astype(np.float32)
    blurred = np.stack(
        [
            cv2.GaussianBlur(frame, (0, 0), sigmaX=BLUR_WIDTH * width, sigmaY=BLUR_WIDTH * height)
            for frame in frames
        ]
    )
    rows = []
    for row in _bells(height):
        masks = row[:, None] * _bells(width)[:, None, None, :]
        rows.append(_changes(values, state, np.rint(frames + masks * (blurred - frames)).astype(np.uint8)))
    return np.array(rows)


def vector_saliency(values: QValues, state: Array, usual: Floats) -> Floats:
    """Put one feature at a time at its `usual` value, and return the changes of the outputs."""
    features = np.arange(state.shape[-1])
    altered = (np.where(features == feature, usual, state).astype(state.dtype) for feature in features)
    return np.concatenate([_changes(values, state, one[None]) for one in altered])


def grid_saliency(values: QValues, state: Array, usual: Floats) -> Floats:
    """Put one cell at a time at its `usual` values, in all channels. Return the changes of the outputs.

    The cells of a large grid go in blocks.
    """
    _, height, width = state.shape
    rows = []
    for row_block in np.array_split(np.arange(height), min(height, SPOTS)):
        altered = []
        for column_block in np.array_split(np.arange(width), min(width, SPOTS)):
            is_inside = np.zeros((height, width), bool)
            is_inside[np.ix_(row_block, column_block)] = True
            altered.append(np.where(is_inside, usual, state).astype(state.dtype))
        rows.append(_changes(values, state, np.array(altered)))
    return np.array(rows)


def _bells(side: int) -> Floats:
    """Return (SPOTS, side) Gaussians of height 1, evenly spaced."""
    centres, pixels = ((np.arange(count) + 0.5) / count for count in (SPOTS, side))
    return np.asarray(np.exp(-0.5 * ((pixels - centres[:, None]) / SPOT_WIDTH) ** 2))


def _changes(values: QValues, state: Array, altered: Array) -> Floats:
    return np.asarray(np.linalg.norm(values(altered) - values(state[None]), axis=1))
