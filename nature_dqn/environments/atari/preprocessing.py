"""From RGB frames to an observation: crop, pool, take the luminance, shrink.

The default is Torch7's float32 arithmetic bit for bit, so the order of the operations matters.
"""

from collections.abc import Sequence

import numpy as np

from nature_dqn.arrays import Array, Bytes, Floats
from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings

from .taps import axis_taps, resample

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
    if taps := axis_taps(settings.resize, grey.shape, settings.height, settings.width):
        if settings.resize == "torch":
            return np.ascontiguousarray(resample(grey, *taps) * _WHITE, np.uint8)
        return np.ascontiguousarray(np.rint(resample(grey_levels(grey), *taps)), np.uint8)
    grey_bytes = grey_levels(grey).astype(np.uint8)
    size = settings.width, settings.height
    if settings.resize == "pillow":  # its bilinear filter widens as it shrinks; OpenCV's reads four pixels
        from PIL import Image

        return np.array(Image.fromarray(grey_bytes).resize(size, Image.Resampling.BILINEAR))
    import cv2

    methods = {"area": cv2.INTER_AREA, "bilinear": cv2.INTER_LINEAR, "nearest": cv2.INTER_NEAREST}
    return np.asarray(cv2.resize(grey_bytes, size, interpolation=methods[settings.resize]), np.uint8)


def grey_levels(grey: Floats) -> Floats:
    """Torch7 resized numbers from 0 to 1. The other libraries resize whole numbers from 0 to 255."""
    levels: Floats = np.rint(grey * _WHITE)
    return levels


def is_portable(settings: GameSettings) -> bool:
    """Whether observations are known to be the same on any machine, as no image library makes them."""
    is_usual_area = (
        settings.resize == "area" and (settings.height, settings.width) == (84, 84) and not settings.crop
    )
    return settings.grey != "opencv" and (settings.resize == "torch" or is_usual_area)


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
