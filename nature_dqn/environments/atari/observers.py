"""`preprocessing.observe` for two screens of palette indices, without going through RGB."""

import numpy as np

from nature_dqn.arrays import Array, Bytes, Floats, Ints
from nature_dqn.machine.compiling import kernel
from nature_dqn.settings import GameSettings

from .preprocessing import cropped, grey_levels, luminance, resized
from .taps import Taps, axis_taps

WORD = 8  # pixels that are compared at once


class Observer:
    """Looks each pixel's grey up in a table, and resizes the whole screen."""

    def __init__(self, screens: Bytes, settings: GameSettings) -> None:
        """`screens` is (slots, rows, columns); its owner keeps writing to it."""
        self._screens = screens
        self._settings = settings
        self._pair_grey = np.zeros((256, 256), np.float32)  # by a pixel's colour on each screen

    def set_colours(self, indices: Ints, colours: Bytes) -> None:
        pair = np.broadcast_arrays(colours[:, None], colours[None, :])
        self._pair_grey[np.ix_(indices, indices)] = luminance(pair, self._settings)

    def observe(self, older_slot: int, newer_slot: int) -> Bytes:
        grey = _grey_screen(self._screens[older_slot], self._screens[newer_slot], self._pair_grey)
        return resized(cropped(grey, self._settings), self._settings)


class IncrementalObserver(Observer):
    """Resizes by taps, and redoes only the pixels that changed. It cannot crop."""

    def __init__(self, screens: Bytes, settings: GameSettings, across: Taps, down: Taps) -> None:
        super().__init__(screens, settings)
        _, rows, columns = screens.shape
        self._is_stale = True
        self._observation = np.zeros((settings.height, settings.width), np.uint8)
        self._is_torch = settings.resize == "torch"
        # For each word of a row, the first output column that reads it and the one after the last.
        starts = np.arange(0, columns, WORD)
        first = np.searchsorted(across.sources[:, -1], starts)
        beyond = np.searchsorted(across.sources[:, 0], starts + WORD)
        readers = np.stack([first, beyond], axis=1)
        seen = np.zeros((2, rows, columns // WORD), np.uint64)  # the two screens at the last call
        narrow = np.zeros((rows, settings.width), np.float32)  # the grey screen, resized in width only
        self._arrays = (
            screens,
            seen,
            self._pair_grey,
            narrow,
            self._observation,
            readers,
            *across,
            *down,
        )

    def set_colours(self, indices: Ints, colours: Bytes) -> None:
        super().set_colours(indices, colours)
        if not self._is_torch:
            pairs = np.ix_(indices, indices)
            self._pair_grey[pairs] = grey_levels(self._pair_grey[pairs])
        self._is_stale = True

    def observe(self, older_slot: int, newer_slot: int) -> Bytes:
        _update(older_slot, newer_slot, self._is_stale, self._is_torch, *self._arrays)
        self._is_stale = False
        return self._observation.copy()


def observer_for(screens: Bytes, settings: GameSettings) -> Observer | None:
    """Return None where a table of greys cannot give the observation."""
    if len(screens) > 2 or settings.colour or settings.vectors:
        return None
    taps = axis_taps(settings.resize, screens.shape[1:], settings.height, settings.width)
    if taps and not settings.crop:
        return IncrementalObserver(screens, settings, *taps)
    return Observer(screens, settings)


@kernel
def _grey_screen(older: Bytes, newer: Bytes, pair_grey: Floats) -> Floats:
    rows, columns = newer.shape
    grey = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            grey[row, column] = pair_grey[older[row, column], newer[row, column]]
    return grey


@kernel
def _update(
    older_slot: int,
    newer_slot: int,
    redo_all: bool,
    is_torch: bool,
    screens: Bytes,
    seen: Array,
    pair_grey: Floats,
    narrow: Floats,
    observation: Bytes,
    readers: Ints,
    column_sources: Ints,
    column_weights: Floats,
    column_totals: Floats,
    row_sources: Ints,
    row_weights: Floats,
    row_totals: Floats,
) -> None:
    older, newer = screens[older_slot], screens[newer_slot]
    older_words, newer_words = older.view(np.uint64), newer.view(np.uint64)
    rows, words = newer_words.shape
    height, width = observation.shape

    # Resize in width, where a word of either screen has changed.
    changed = np.zeros(rows, np.bool_)
    for row in range(rows):
        difference = np.uint64(redo_all)
        for word in range(words):  # a loop without branches is vectorised
            difference |= older_words[row, word] ^ seen[0, row, word]
            difference |= newer_words[row, word] ^ seen[1, row, word]
        if difference == 0:
            continue
        changed[row] = True
        done = 0  # the output columns before this one are up to date
        for word in range(words):
            older_word = older_words[row, word]
            newer_word = newer_words[row, word]
            changed_bits = (older_word ^ seen[0, row, word]) | (newer_word ^ seen[1, row, word])
            if changed_bits == 0 and not redo_all:
                continue
            seen[0, row, word] = older_word
            seen[1, row, word] = newer_word
            # Unsigned indices spare Numba its check for negative ones.
            for column in range(np.uint64(max(done, readers[word, 0])), np.uint64(readers[word, 1])):
                total = np.float32(0)
                for tap in range(column_sources.shape[1]):
                    source = column_sources[column, tap]
                    total += column_weights[column, tap] * pair_grey[older[row, source], newer[row, source]]
                narrow[row, column] = total / column_totals[column]
            done = readers[word, 1]

    # Resize in height, where a row that is read has changed.
    totals = np.empty(width, np.float32)
    for row in range(height):
        touched = False
        for tap in range(row_sources.shape[1]):
            touched |= changed[row_sources[row, tap]]
        if not touched:
            continue
        totals[:] = 0
        for tap in range(row_sources.shape[1]):
            source = row_sources[row, tap]
            weight = row_weights[row, tap]
            for column in range(width):
                totals[column] += weight * narrow[source, column]
        divisor = row_totals[row]
        for column in range(width):
            grey = totals[column] / divisor
            observation[row, column] = np.int32(grey * np.float32(255) if is_torch else np.rint(grey))


@kernel
def shows_unknown_colour(screen: Bytes, checked: Bytes, is_known: Array) -> bool:
    """Look at the pixels of `screen` that differ from `checked`, whose colours are all known."""
    words = screen.view(np.uint64)
    checked_words = checked.view(np.uint64)
    for row in range(len(words)):
        difference = np.uint64(0)
        for word in range(words.shape[1]):
            difference |= words[row, word] ^ checked_words[row, word]
        if difference == 0:
            continue
        for word in range(words.shape[1]):
            if words[row, word] != checked_words[row, word]:
                for pixel in range(WORD):
                    if not is_known[screen[row, word * WORD + pixel]]:
                        return True
    return False
