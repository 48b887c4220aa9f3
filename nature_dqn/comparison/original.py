"""Trains as the 2015 program did, and sets each layer's figures beside those in its log."""

import csv
import math
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nature_dqn import published
from nature_dqn.api.start import plan_start
from nature_dqn.api.training import train
from nature_dqn.environments.atari.names import game_name
from nature_dqn.errors import InputError, say
from nature_dqn.published.original import LOGGED_LAYERS
from nature_dqn.settings.resolve import Layer, layered
from nature_dqn.storage.names import LAYERS

from .repetition import QUANTITIES, Pair, Repetition

LOG = Path(published.__file__).with_name("original_2015_layers.csv")
# By default a run goes as far as rounding has been seen to let it. Step 70,000 shows the target's period.
STEPS, USUAL_STEPS = {"breakout": 70_000, "pong": 70_000}, 60_000

Log = dict[int, dict[str, float]]  # the columns at each step


def repeat_original(layers: list[Layer], log_file: Path | None = None) -> Repetition:
    """Train with these changes to the 2015 settings, and compare at each logged step."""
    settings = plan_start(layers, {}, say, {"backend": "filter", "eval_every": 0}).settings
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
        train(out, **asdict(replace(settings, steps=logged[-1], layers_every=math.gcd(*logged))))
        ours = {int(row["step"]): row for row in _rows(Path(out, LAYERS))}
    pairs = [
        Pair(step, quantity, layer, float(ours[step][f"{quantity}_{layer}"] or 0), original)
        for step in logged
        for quantity in QUANTITIES
        for layer, logged_name in LOGGED_LAYERS.items()
        if (original := log[step][f"{quantity}_{logged_name}"])  # there is no gradient before learning starts
    ]
    return Repetition(game, settings.backend, pairs)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines(), skipinitialspace=True))


def _read_log(path: Path, game: str) -> Log:
    columns = [f"{quantity}_{layer}" for quantity in QUANTITIES for layer in LOGGED_LAYERS.values()]
    try:
        rows = [row for row in _rows(path) if row["game"]]
        log = {
            int(float(row["step"])): {column: float(row[column]) for column in columns}
            for row in rows
            if game_name(row["game"]) == game
        }
    except KeyError as error:
        raise InputError(f"{path} has no column {error}; its separator must be a comma") from error
    except (OSError, ValueError, TypeError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    if not log:
        games = ", ".join(sorted({row["game"] for row in rows})) or "no game"
        raise InputError(f"there is no log of {game}, only of {games}")
    return log
