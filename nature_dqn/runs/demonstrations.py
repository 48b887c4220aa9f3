"""Reads episodes that the user recorded, with observations and actions as the environment has them.

An episode is either of:

- a list of steps, each (observation, action, reward, next_observation, terminated), and optionally truncated;
- a dictionary or an object, as Minari's, with `observations` (one more than the rest), `actions`, `rewards`,
  `terminations` and optionally `action_masks` (one for each observation).

An episode that does not end in a termination counts as truncated.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from nature_dqn.agent.replay.memory import Slot
from nature_dqn.agent.replay.slots import End
from nature_dqn.arrays import Array, Bools
from nature_dqn.environments.gymnasium.environment import GymnasiumEnvironment
from nature_dqn.environments.protocol import Environment
from nature_dqn.errors import InputError

_FORMS = (
    "An episode is a list of (observation, action, reward, next_observation, terminated), or a dictionary of "
    "observations, actions, rewards and terminations."
)


class _Episode(NamedTuple):
    observations: list[Array]  # ours; one more than the rest
    actions: list[Any]
    rewards: list[Any]
    terminations: list[Any]
    masks: list[Any] | None = None


def slots_of_episodes(episodes: Iterable[Any], game: Environment) -> Iterator[Slot]:
    for number, given in enumerate(episodes):
        try:
            is_by_name = isinstance(given, Mapping) or hasattr(given, "observations")
            slots = _slots(_from_names(given, game) if is_by_name else _from_steps(given, game), game)
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(f"episode {number} of replay_from cannot be read: {error}. {_FORMS}") from error
        yield from slots


def _from_steps(given: Iterable[Any], game: Environment) -> _Episode:
    steps = [tuple(step) for step in given]
    if not steps or any(len(step) not in (5, 6) for step in steps):
        raise ValueError("its steps must have 5 values, or 6 with truncated")
    observations = _ours([steps[0][0], *(step[3] for step in steps)], game)
    starts = _ours([step[0] for step in steps], game)
    for place, start in enumerate(starts):
        if not np.array_equal(start, observations[place]):
            raise ValueError(f"step {place} does not start where the one before it ended")
    _, actions, rewards, _, terminations = (
        list(column) for column in zip(*(s[:5] for s in steps), strict=True)
    )
    return _Episode(observations, actions, rewards, terminations)


def _from_names(given: Any, game: Environment) -> _Episode:
    def column(*names: str) -> Any:
        found = (given.get(n) if isinstance(given, Mapping) else getattr(given, n, None) for n in names)
        return next((values for values in found if values is not None), None)

    columns = {
        "observations": column("observations", "states"),
        "actions": column("actions"),
        "rewards": column("rewards"),
        "terminations": column("terminations", "terminals", "terminated"),
    }
    if missing := [name for name, values in columns.items() if values is None]:
        raise ValueError(f"it has no {missing[0]}")
    actions = list(columns["actions"])
    terminations = columns["terminations"]
    if np.ndim(terminations) == 0:  # one flag says how the episode ended
        terminations = [False] * (len(actions) - 1) + [terminations]
    masks = column("action_masks")
    return _Episode(
        _ours(_one_by_one(columns["observations"]), game),
        actions,
        list(columns["rewards"]),
        list(terminations),
        None if masks is None else list(masks),
    )


def _one_by_one(observations: Any) -> list[Any]:
    """Minari keeps a `Dict` observation as a dictionary of arrays over time."""
    if not isinstance(observations, Mapping):
        return list(observations)
    entries = map(_one_by_one, observations.values())
    return [dict(zip(observations, values, strict=True)) for values in zip(*entries, strict=True)]


def _ours(observations: list[Any], game: Environment) -> list[Array]:
    settings = game.settings
    if isinstance(game, GymnasiumEnvironment):
        pool: deque[Array] = deque(maxlen=1 if settings.pool == "none" else settings.pool_frames)
        ours = []
        for observation in observations:
            pool.append(game.spec.read(observation))
            ours.append(game.spec.observe(pool, settings))
        return ours
    # An Atari game's are the states of `make_env`, whose newest frame is the observation, or that frame
    # alone.
    states = [np.asarray(observation) for observation in observations]
    for state in states:
        is_ours = state.shape in (settings.input_shape, settings.observation_shape)
        if not is_ours or state.dtype != settings.observation_type:
            raise ValueError(
                f"it has an observation of {state.dtype} {state.shape}, and make_env gives "
                f"{settings.observation_type} {settings.input_shape}"
            )
    return [state.reshape(-1, *settings.observation_shape)[-1] for state in states]


def _slots(episode: _Episode, game: Environment) -> list[Slot]:
    observations, actions, rewards, terminations, given_masks = episode
    given_masks = given_masks or [None] * len(observations)
    if not len(actions) == len(rewards) == len(terminations) == len(observations) - 1 == len(given_masks) - 1:
        raise ValueError(
            f"it has {len(observations)} observations, {len(actions)} actions, {len(rewards)} rewards and "
            f"{len(terminations)} terminations, and needs one more observation than the others"
        )
    if any(terminations[:-1]):
        raise ValueError("it goes on after a termination")
    if not all(math.isfinite(reward) for reward in rewards):
        raise ValueError("it has a reward that is not finite")
    masks = [_legal(mask, game) for mask in given_masks]
    slots = [
        Slot(observation, _index(action, game), float(reward), End.NO, mask)
        for observation, action, reward, mask in zip(observations, actions, rewards, masks, strict=False)
    ]
    end = End.TERMINAL if terminations[-1] else End.TIME_LIMIT
    return [*slots, Slot(observations[-1], 0, 0.0, end, masks[-1])]


def _index(action: Any, game: Environment) -> int:
    try:
        if isinstance(game, GymnasiumEnvironment):
            return game.action_table.index_of(action)
        return range(len(game.actions)).index(action)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{action!r:.40} is none of this run's actions") from error


def _legal(mask: Any, game: Environment) -> Bools | None:
    if mask is None or not isinstance(game, GymnasiumEnvironment):
        return None
    legal = game.action_table.legal(mask)
    return legal if legal.any() else None
