"""Data sets as batches of labelled states, streamed so that they need not fit in memory."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nature_dqn.arrays import Bytes, Floats, Ints
from nature_dqn.console.commands import command
from nature_dqn.environments.atari.names import ACTION_MEANINGS
from nature_dqn.errors import InputError
from nature_dqn.settings import GameSettings

from .dataset import check_alike, chunk_paths, read_chunk


class Entry(NamedTuple):
    """What is kept in memory of a chunk."""

    path: Path
    game_seed: int
    label_counts: Ints  # how often UCT chose each action
    value_size: float  # the mean square of its values

    @property
    def steps(self) -> int:
        return int(self.label_counts.sum())


class Examples(NamedTuple):
    states: Bytes
    uct_actions: Ints
    values: Floats


def survey(folders: Sequence[Path]) -> tuple[GameSettings, list[Entry]]:
    """Check every chunk, and return the games' settings with an entry for each."""
    paths = []
    for folder in {folder.resolve(): folder for folder in folders}.values():
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        found = chunk_paths(folder)
        if not found:
            raise InputError(f"{folder} holds no data set: record one with {command('uct', '--out', folder)}")
        paths += found
    settings = read_chunk(paths[0]).settings
    entries = []
    for path in paths:
        chunk = read_chunk(path)
        check_alike(settings, chunk, path)
        counts = np.bincount(chunk.uct_actions, minlength=len(chunk.action_meanings))
        entries.append(Entry(path, chunk.game_seed, counts, float(np.nanmean(np.square(chunk.values)))))
    return settings, entries


def hold_out(entries: list[Entry], share: float, rng: np.random.Generator) -> tuple[list[Entry], list[Entry]]:
    """Split into whole episodes for training and for testing. One that two sets hold goes to one side."""
    seeds = sorted({entry.game_seed for entry in entries})
    wanted = max(1, round(share * len(seeds))) if share else 0
    count = min(wanted, len(seeds) - 1)  # one is always left to train on
    held_seeds = set(rng.permutation(seeds)[:count].tolist())
    training = [entry for entry in entries if entry.game_seed not in held_seeds]
    held_out = [entry for entry in entries if entry.game_seed in held_seeds]
    return training, held_out


def mirror_map(actions: list[int]) -> Ints:
    """Return for each action's index that of its left-right mirror image."""
    meanings = [ACTION_MEANINGS[number] for number in actions]
    images = [m.replace("LEFT", "RIGHT") if "LEFT" in m else m.replace("RIGHT", "LEFT") for m in meanings]
    if missing := sorted(set(images) - set(meanings)):
        raise InputError(f"mirror needs the action {missing[0]}, which the data set's action set lacks")
    return np.array([meanings.index(image) for image in images])


def batches(
    entries: Sequence[Entry],
    size: int,
    buffer_steps: int,
    rng: np.random.Generator,
    mirror: Ints | None = None,
) -> Iterator[Examples]:
    """Yield every step once, shuffled; given a `mirror_map`, its mirror image too."""
    group: list[Path] = []
    steps = 0
    for index in rng.permutation(len(entries)):
        if group and steps + entries[index].steps > buffer_steps:
            yield from _shuffled(group, size, rng, mirror)
            group = []
            steps = 0
        group.append(entries[index].path)
        steps += entries[index].steps
    yield from _shuffled(group, size, rng, mirror)


def _shuffled(
    paths: list[Path], size: int, rng: np.random.Generator, mirror: Ints | None
) -> Iterator[Examples]:
    examples = []  # the states are views, so each frame is held once
    for chunk in map(read_chunk, paths):
        frames = np.concatenate([chunk.earlier_frames, chunk.frames])
        history = len(chunk.earlier_frames) + 1
        for step, (action, values) in enumerate(zip(chunk.uct_actions, chunk.values, strict=True)):
            state = frames[step : step + history]
            examples.append((state, action, values))
            if mirror is not None:
                examples.append((state[..., ::-1], mirror[action], values[mirror]))
    order = rng.permutation(len(examples))
    for start in range(0, len(order), size):
        chosen = [examples[index] for index in order[start : start + size]]
        states, actions, values = zip(*chosen, strict=True)
        yield Examples(np.array(states), np.array(actions), np.array(values))
