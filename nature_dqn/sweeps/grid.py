"""From flags and a TOML grid to the list of runs."""

import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations, product
from pathlib import Path
from typing import Any

from nature_dqn.api.start import plan_start
from nature_dqn.environments.atari.names import game_name
from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.errors import InputError
from nature_dqn.parts import Part
from nature_dqn.parts.part import arguments_text
from nature_dqn.runs.folder import folder_name
from nature_dqn.settings.config import Config, RunConfig, layers_of, read_config
from nature_dqn.settings.importing import with_parts_imported
from nature_dqn.settings.released import former_backend
from nature_dqn.settings.resolve import DEFAULTS, EarlierDefaults, FromRun, Layer, layered, preset_of

from .axes import VARIANTS, checked_grid
from .begun import begun_run, was_begun_on_keras
from .planned import Planned, packed

MOST_RUNS = 10_000
LONGEST_DETAILS = 120  # characters of a folder's name


def plan_runs(
    out: Path | None,
    grids: Sequence[Path],
    flags: dict[str, Any],
    hints: dict[str, Any],
    final_episodes: int,
    trust: bool = False,
    wants_gpu: bool = False,
) -> list[Planned]:
    """A later file or a flag replaces an earlier file's value or axis. A variant's settings come last."""
    configs = [*(read_config(grid, checked_grid) for grid in grids), checked_grid(flags)]
    variants: dict[str, Layer] = {"": {}}
    for config in configs:
        if VARIANTS in _typed(config):
            variants = _variants_of(config)
    with_variants = {name: [*configs, settings] for name, settings in variants.items()}
    count = sum(math.prod(map(len, _axes(each).values())) for each in with_variants.values())
    if count > MOST_RUNS:
        raise InputError(f"the grid has {count:,} runs, and a sweep takes at most {MOST_RUNS:,}")

    # A report would not count runs on different backends as seeds of one group.
    stays_on_keras = out is not None and was_begun_on_keras(out)
    runs: dict[str, Planned] = {}
    with keeping_open():  # each environment is opened once, to look at it
        for variant, each in with_variants.items():
            for point, layers in _points(each):
                layers = with_parts_imported(layers, trust)
                name = _name(layers, variant, point)
                if name in runs:
                    raise InputError(f"two runs of the grid would share the folder {name}")
                folder = (out or Path()).absolute() / name
                begun = begun_run(folder) if out else None
                if begun:
                    layers = [*begun.layers, *layers]
                elif wants_gpu or (stays_on_keras and former_backend(preset_of(layers)) == "keras"):
                    layers = [EarlierDefaults({"backend": "keras"}, None), *layers]
                settings, record, _ = plan_start(layers, hints, lambda note: None, trust=trust)
                if begun:
                    begun.require_same(settings, record)
                runs[name] = Planned(
                    folder, settings, record, packed(layers, settings.env), hints, final_episodes
                )
    return list(runs.values())


def _typed(config: Config) -> Layer:
    """Return the values that may be axes."""
    return config.edits if isinstance(config, RunConfig) else config


def _variants_of(config: Config) -> dict[str, Layer]:
    """Take the variants out of a config. The code that a run's file names needs trust there too."""
    variants = {}
    for name, settings in _typed(config).pop(VARIANTS).items():
        layer = settings | {"name": name} if name else settings
        variants[name] = FromRun(layer, config.origin) if isinstance(config, RunConfig | FromRun) else layer
    return variants


def _axes(configs: list[Config]) -> dict[str, list[Any]]:
    layers = [
        config.unedited | config.edits if isinstance(config, RunConfig) else dict(config)
        for config in configs
    ]
    for earlier, later in combinations(layers, 2):
        for task, other in permutations(("game", "env")):  # two ways to say what is played
            if later.get(task) and isinstance(earlier.get(other), list):
                del earlier[other]
    values = {name: value for layer in layers for name, value in layer.items()}
    return {name: value for name, value in values.items() if isinstance(value, list)}


def _points(configs: list[Config]) -> Iterator[tuple[Layer, list[Layer]]]:
    """Yield each point of the grid, and the layers with its values in place of the axes."""
    axes = _axes(configs)
    for combination in product(*axes.values()):
        point = dict(zip(axes, combination, strict=True))
        yield point, layers_of([_at(point, config) for config in configs])


def _at(point: Layer, config: Config) -> Config:
    values = {}
    for name, value in _typed(config).items():
        if not isinstance(value, list):
            values[name] = value
        elif name in point:  # otherwise a later layer has replaced this axis
            values[name] = point[name]
    if isinstance(config, RunConfig):
        return config._replace(edits=values)
    return FromRun(values, config.origin) if isinstance(config, FromRun) else values


def _name(layers: list[Layer], variant: str, point: Layer) -> str:
    """It does not depend on the other runs, so a sweep can be given more games, seeds or values later."""
    values = DEFAULTS | layered(*layers)
    env = values["env"]
    details = [_told_apart(env) if isinstance(env, Part) else "", variant]
    for name in sorted(point.keys() - {"game", "env", "seed", "preset"}):
        value = "+".join(point[name]) if name == "callbacks" else point[name]
        details.append(f"{name}={value}")
    text = "-".join(filter(None, details))
    if len(text) > LONGEST_DETAILS:
        text = f"{text[:LONGEST_DETAILS]}-{zlib.crc32(text.encode()):08x}"
    return folder_name(env or game_name(values["game"]), values["preset"], values["seed"], text)


def _told_apart(env: Part) -> str:
    """One function can make several environments."""
    if env.startswith("<"):
        return env.fingerprint
    return arguments_text(env.function).strip("()").replace("'", "") if env.endswith(")") else ""
