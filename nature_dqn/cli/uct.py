"""`nature-dqn uct`."""

import argparse
import json
import sys
from contextlib import closing
from dataclasses import asdict
from statistics import fmean
from typing import TYPE_CHECKING

from nature_dqn.errors import say
from nature_dqn.planning.settings import PlaySettings, SearchSettings
from nature_dqn.settings import GameSettings
from nature_dqn.settings.resolve import checked_values, refuse_ineffective

from .flags import add_flags, given
from .hints import add_hint_flags, given_hints

if TYPE_CHECKING:
    from nature_dqn.planning.collect import Standing
    from nature_dqn.planning.plan import Plan


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Under --life-terminal a lost life ends a simulation; the real game goes on."
    add_flags(parser, SearchSettings)
    add_flags(parser, PlaySettings)
    add_flags(parser, GameSettings, without=["frame_cap", "env"])
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> None:
    search = SearchSettings.of(given(args, SearchSettings))
    play = PlaySettings.of(given(args, PlaySettings))
    game_settings = checked_values(given(args, GameSettings))
    hints = given_hints(args)
    from nature_dqn.planning.plan import make_plan

    plan = make_plan(game_settings, search, play, hints, say)
    refuse_ineffective([game_settings], plan.game)
    games = _play_with_progress(plan, args.json)
    scores = [game.score for game in games]
    frames = sum(game.frames for game in games)
    seconds = max(game.now for game in games) - min(game.started for game in games)
    if not args.json:
        print(f"{plan.game.game}: mean {fmean(scores):.1f}; {frames:,} frames emulated in {seconds:.1f} s")
        return
    result = {
        "game": plan.game.game,
        "scores": scores,
        "mean": fmean(scores),
        "steps": [game.steps for game in games],
        "capped": len([game for game in games if game.cut_off]),
        "frames": frames,
        "seconds": seconds,
        "settings": asdict(plan.search) | asdict(plan.play) | asdict(plan.game),
    }
    print(json.dumps(result))


def _play_with_progress(plan: "Plan", as_json: bool) -> list["Standing"]:
    from nature_dqn.console.progress import Progress
    from nature_dqn.planning.collect import collect

    play = plan.play
    finished: list[Standing] = []
    steps = 0
    with closing(collect(plan)) as standings:
        for games_left in range(play.episodes, 0, -1):
            most_steps = sum(game.steps for game in finished) + games_left * play.max_steps
            with Progress(most_steps, start=steps) as progress:
                while not (game := next(standings)).is_final:
                    steps += 1
                    progress.update(steps, f"game {game.game_number}  score {game.score}")
            finished.append(game)
            line = f"game {game.game_number:3}  score {game.score:6}  {game.steps:6} steps"
            if game.cut_off:
                line += "  (capped)"
            print(line, file=sys.stderr if as_json else sys.stdout, flush=True)
    return sorted(finished)
