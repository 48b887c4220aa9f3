"""Trains as the 2015 program did, and sets each layer's figures beside those in its log."""

import itertools
import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nature_dqn import published
from nature_dqn.api.start import plan_start
from nature_dqn.api.training import train_as_planned
from nature_dqn.environments.atari.names import game_name
from nature_dqn.errors import InputError, say
from nature_dqn.published.original import LOGGED_LAYERS
from nature_dqn.settings.resolve import Layer, layered
from nature_dqn.storage.csv_files import CsvError, CsvRow, read_rows
from nature_dqn.storage.names import LAYERS

from .repetition import QUANTITIES, Pair, Repetition

LOG = Path(published.__file__).with_name("original_2015_layers.csv")
# By default a run goes as far as rounding has been seen to let it. Step 70,000 shows the target's period.
STEPS = {"breakout": 70_000, "pong": 70_000}
USUAL_STEPS = 60_000

Log = dict[int, dict[str, float]]  # the columns at each step


def repeat_original(layers: list[Layer], log_file: Path | None = None, trust: bool = False) -> Repetition:
    """Train with these changes to the 2015 settings, and compare at each logged step."""
    start = plan_start(layers, {}, say, {"eval_every": 0}, trust=trust)
    settings = start.settings
    game = settings.task
    log = _read_log(log_file or LOG, game)
    steps = layered(*layers).get("steps", STEPS.get(game, USUAL_STEPS))
    logged = [step for step in sorted(log) if step <= steps]
    if not any(log[step]["gradient_mean_conv1"] for step in logged):
        first = min((step for step in log if log[step]["gradient_mean_conv1"]), default=0)
        raise InputError(f"the log of {game} shows no update before step {first:,}: give --steps {first}")
    if settings.network != "nature" or settings.dueling:
        raise InputError("the log is of the nature network, without a dueling head")
    with TemporaryDirectory() as out:
        to_the_log = replace(settings, steps=logged[-1], layers_every=math.gcd(*logged))
        train_as_planned(start._replace(settings=to_the_log), out)
        ours = {_step_of(row): row.cells for row in read_rows(Path(out, LAYERS))}
    pairs = []
    for step, quantity, layer in itertools.product(logged, QUANTITIES, LOGGED_LAYERS):
        original = log[step][f"{quantity}_{LOGGED_LAYERS[layer]}"]
        if original:  # there is no gradient before learning starts
            own = float(ours[step][f"{quantity}_{layer}"] or 0)
            pairs.append(Pair(step, quantity, layer, own, original))
    return Repetition(game, settings.backend, pairs)


def _read_log(path: Path, game: str) -> Log:
    columns = [f"{quantity}_{layer}" for quantity in QUANTITIES for layer in LOGGED_LAYERS.values()]
    log: Log = {}
    games = set()
    for row in read_rows(path, required=["game", "step", *columns]):
        name = row.cells["game"]
        if not name:
            continue
        games.add(name)
        if game_name(name) == game:
            log[_step_of(row)] = {column: row.number(column) for column in columns}
    if not log:
        raise InputError(f"there is no log of {game}, only of {', '.join(sorted(games)) or 'no game'}")
    return log


def _step_of(row: CsvRow) -> int:
    """A spreadsheet may have written 50000 as 5E+04."""
    step = row.number("step")
    if not math.isfinite(step):
        raise CsvError(row.path, f"line {row.line} has {step} as step")
    return int(step)
