"""From RGB frames to an observation: crop, pool, take the luminance, shrink.

The default is Torch7's float32 arithmetic bit for bit, so the order of the operations matters.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Array, Bytes, Floats, Ints
from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings

_NATURE = GameSettings()
_WHITE = np.float32(255)


def preprocess(previous_rgb: Bytes, current_rgb: Bytes) -> Bytes:
    """Return the 2015 agent's 84x84 observation of two consecutive frames."""
    previous = np.asarray(previous_rgb)
    current = np.asarray(current_rgb)
    for frame in (previous, current):
        if (
            frame.dtype != np.uint8
            or frame.shape[2:] != (3,)
            or frame.shape != current.shape
            or not frame.size
        ):
            raise InputError(
                f"frames must be uint8, of one shape (height, width, 3), not {frame.dtype} {frame.shape}"
            )
    return observe([previous, current], _NATURE)


def observe(frames: Sequence[Bytes], settings: GameSettings) -> Bytes:
    """Return the observation of the pooled `frames`: (rows, columns), or in colour (3, rows, columns)."""
    kept = [cropped(frame, settings) for frame in frames]
    if not settings.colour:
        return resized(luminance(kept, settings), settings)
    channels = ([frame[..., channel, None] for frame in kept] for channel in range(3))
    return np.stack([resized(luminance(channel, settings), settings) for channel in channels])


def cropped(screen: Array, settings: GameSettings) -> Array:
    if any(span.stop > side for span, side in zip(settings.kept, screen.shape, strict=False)):
        raise InputError(f"crop {settings.crop} reaches beyond the screen, which is {screen.shape[:2]}")
    return screen[settings.kept]


def resized(grey: Floats, settings: GameSettings) -> Bytes:
    if settings.resize == "torch":
        narrow = _resample(grey.T, torch_taps(grey.shape[1], settings.width)).T
        small = _resample(narrow, torch_taps(grey.shape[0], settings.height))
        return np.ascontiguousarray(small * _WHITE, np.uint8)
    grey_bytes = np.rint(grey * _WHITE).astype(np.uint8)
    size = settings.width, settings.height
    if settings.resize == "pillow":  # its bilinear filter widens as it shrinks; OpenCV's reads four pixels
        from PIL import Image

        return np.array(Image.fromarray(grey_bytes).resize(size, Image.Resampling.BILINEAR))
    import cv2

    methods = {"area": cv2.INTER_AREA, "bilinear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST}
    return np.asarray(cv2.resize(grey_bytes, size, interpolation=methods[settings.resize]), np.uint8)


def luminance(frames: Sequence[Bytes], settings: GameSettings) -> Floats:
    """Return the pooled frames' brightness, from 0 to 1."""

    def pooled(images: Sequence[Array]) -> Floats:
        if settings.pool == "mean":
            return np.asarray(np.mean([image / _WHITE for image in images], axis=0))
        return np.asarray(np.maximum.reduce(images) / _WHITE)

    if frames[0].shape[-1] == 1:  # already grey
        return pooled(frames)[..., 0]
    if settings.grey == "ale":  # the emulator gives grey screens, so those are what is pooled
        greys = [_weighted(frame, 0.2989, 0.587, 0.114) for frame in frames]
        return pooled([np.floor(grey + 0.5).astype(np.uint8) for grey in greys])
    rgb = pooled(frames)
    if settings.grey == "opencv":
        import cv2

        return np.asarray(cv2.cvtColor(np.rint(rgb * _WHITE).astype(np.uint8), cv2.COLOR_RGB2GRAY) / _WHITE)
    if settings.grey == "skimage":
        return _weighted(rgb, 0.2125, 0.7154, 0.0721)
    return _weighted(rgb, 0.299, 0.587, 0.114)


def _weighted(rgb: Array, red: float, green: float, blue: float) -> Floats:
    """A matrix product would round differently from one processor to the next."""
    return np.asarray(red * rgb[..., 0] + green * rgb[..., 1] + blue * rgb[..., 2])


class Taps(NamedTuple):
    """Output d is the sum over k of weights[d, k] × input[sources[d, k]], divided by totals[d]."""

    sources: Ints
    weights: Floats
    totals: Floats


@cache
def torch_taps(length: int, size: int) -> Taps:
    """Describe Torch's "bilinear" scaling, which when it shrinks is a box average."""
    outputs = _boxes(length, size) if size <= length else _interpolations(length, size)
    most = max(map(len, outputs))
    padded = [taps + [(taps[-1][0], np.float32(0))] * (most - len(taps)) for taps in outputs]
    sources = np.array([[source for source, _ in taps] for taps in padded], np.uint32)
    weights = np.array([[weight for _, weight in taps] for taps in padded], np.float32)
    return Taps(sources, weights, weights.cumsum(axis=1)[:, -1].copy())


def _boxes(length: int, size: int) -> list[list[tuple[int, np.float32]]]:
    fractions, wholes = np.modf(np.arange(size + 1, dtype=np.float32) * (np.float32(length) / size))
    boxes = []
    for d in range(size):
        first, last = int(wholes[d]), int(wholes[d + 1])
        inside = [(source, np.float32(1)) for source in range(first + 1, last)]
        end = [(last, fractions[d + 1])] if last < length else []
        boxes.append([(first, 1 - fractions[d]), *inside, *end])
    return boxes


def _interpolations(length: int, size: int) -> list[list[tuple[int, np.float32]]]:
    fractions, wholes = np.modf(np.linspace(0, length - 1, size, dtype=np.float32))
    return [
        [(int(whole), 1 - fraction), (min(int(whole) + 1, length - 1), fraction)]
        for whole, fraction in zip(wholes, fractions, strict=True)
    ]


def _resample(rows: Floats, taps: Taps) -> Floats:
    total = np.zeros((len(taps.totals), rows.shape[1]), np.float32)
    for sources, weights in zip(taps.sources.T, taps.weights.T, strict=True):
        total += weights[:, None] * rows[sources]
    return total / taps.totals[:, None]
