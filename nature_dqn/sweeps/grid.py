"""From flags and a TOML grid to the list of runs."""

import math
from collections.abc import Sequence
from itertools import combinations, permutations, product
from pathlib import Path
from typing import Any, NamedTuple

from nature_dqn.api.start import plan_start
from nature_dqn.environments.atari.names import NATURE_GAMES, game_name
from nature_dqn.errors import InputError
from nature_dqn.published import rows_of
from nature_dqn.runs.folder import folder_name
from nature_dqn.settings import Settings
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.settings.resolve import checked_values, read_config

MOST_RUNS = 10_000
GAME_SETS = {
    "all": NATURE_GAMES,
    "atari57": [row["game"] for row in rows_of("atari57_scores.csv")],
    "atari100k": [row["game"] for row in rows_of("atari57_scores.csv") if row["in_atari100k"] == "1"],
}
_PLURALS = {"games": "game", "envs": "env", "seeds": "seed", "presets": "preset"}


class Planned(NamedTuple):
    folder: Path
    settings: Settings
    hints: dict[str, Any]  # for a legacy `init` file
    final_episodes: int  # 0: the protocol's
    typed: frozenset[str] = frozenset()  # the settings that the user gave

    @property
    def episodes(self) -> int:
        return self.final_episodes or PROTOCOLS[self.settings.protocol].episodes


def plan_runs(
    out: Path, grids: Sequence[Path], flags: dict[str, Any], hints: dict[str, Any], final_episodes: int
) -> list[Planned]:
    """A list is an axis of the grid. A later file or a flag replaces an earlier file's value or axis."""
    layers = [*(read_config(grid, _checked) for grid in grids), _checked(flags)]
    for earlier, later in combinations(layers, 2):
        for task, other in permutations(("game", "env")):  # two ways to say what is played
            if later.get(task) and isinstance(earlier.get(other), list):
                del earlier[other]
    values = {name: value for layer in layers for name, value in layer.items()}
    axes = {name: value for name, value in values.items() if isinstance(value, list)}
    if (count := math.prod(map(len, axes.values()))) > MOST_RUNS:
        raise InputError(f"the grid has {count:,} runs, and a sweep takes at most {MOST_RUNS:,}")
    runs: dict[str, Planned] = {}
    for combination in product(*axes.values()):
        point = dict(zip(axes, combination, strict=True))
        chosen = [
            {
                name: point.get(name, values[name]) if isinstance(value, list) else value
                for name, value in layer.items()
            }
            for layer in layers
        ]
        settings = plan_start(chosen, hints, lambda note: None).settings
        name = _name(settings, point)
        if name in runs:
            raise InputError(f"two runs of the grid would share the folder {name}")
        runs[name] = Planned(out.absolute() / name, settings, hints, final_episodes, frozenset(values))
    return list(runs.values())


def _checked(values: dict[str, Any]) -> dict[str, Any]:
    result = {}
    for key, value in values.items():
        name = _PLURALS.get(key, key.replace("-", "_"))
        if name in result:
            raise InputError(f"{name} is set twice")
        if key in _PLURALS and isinstance(value, str):
            value = [word.strip() for word in value.split(",") if word.strip()]
        is_one_value = (
            name in ("action_set", "network") and isinstance(value, list) and set(map(type, value)) == {int}
        )
        if isinstance(value, list) and not is_one_value:
            result[name] = _axis(name, value)
        else:
            result |= checked_values({name: value})
    return result


def _axis(name: str, listed: list[Any]) -> list[Any]:
    values = [checked_values({name: value})[name] for value in listed]
    if not values:
        raise InputError(f"the list for {name} is empty")
    if name == "game":
        values = [game for word in values for game in GAME_SETS.get(word.lower()) or [game_name(word)]]
    return list(dict.fromkeys(values))


def _name(settings: Settings, point: dict[str, Any]) -> str:
    """It does not depend on the other runs, so a sweep can be given more games, seeds or values later."""
    varied = [f"{name}={point[name]}" for name in sorted(point.keys() - {"game", "env", "seed", "preset"})]
    return folder_name(settings, *varied)
