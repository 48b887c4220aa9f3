"""`nature-dqn eval WEIGHTS_OR_RUN`."""

import argparse
import json
import sys
from statistics import stdev

from nature_dqn.console.numbers import score_text
from nature_dqn.evaluation.options import NOT_FOR_EVALUATION, EvalOptions
from nature_dqn.evaluation.protocol import Protocol
from nature_dqn.evaluation.result import Evaluation
from nature_dqn.published.scores import NATURE_SCORES, baseline_of
from nature_dqn.settings import GameSettings
from nature_dqn.storage.paths import user_path

from .flags import add_flags, add_trust_flag, given
from .hints import add_hint_flags, given_hints


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "A game setting that you leave out comes from the weights file, if that has it."
    parser.add_argument(
        "weights",
        type=user_path,
        metavar="WEIGHTS_OR_RUN",
        help="Our weights, a legacy file or a run folder.",
    )
    add_trust_flag(parser)
    add_flags(parser, Protocol)
    add_flags(parser, EvalOptions)
    add_flags(parser, GameSettings, without=NOT_FOR_EVALUATION)
    add_hint_flags(parser)


def run(args: argparse.Namespace) -> None:
    from nature_dqn.api.evaluating import Evaluator
    from nature_dqn.console.progress import Progress

    options = given(args, Protocol) | given(args, EvalOptions) | given(args, GameSettings) | given_hints(args)
    evaluator = Evaluator(args.weights, options, args.trust)
    done = 0
    with Progress(evaluator.protocol.episodes, unit="games") as progress:

        def show(steps: int) -> None:
            progress.update(done, f"step {steps:,}")

        for result in evaluator.results(show):
            done += 1
            progress.update(done)
            print(_last_game(result), file=sys.stderr if args.json else sys.stdout, flush=True)
    print(json.dumps(result.as_json()) if args.json else _summary(result))


def _last_game(result: Evaluation) -> str:
    game = result.games[-1]
    return (
        f"game {len(result.games):3}  score {game.score:6.8g}  running mean "
        f"{score_text(result.running_means[-1]):>8}  {game.frames:6} "
        f"frames{'  (capped)' if game.capped else ''}"
    )


def _summary(result: Evaluation) -> str:
    from nature_dqn.loading.matching import outputs_text

    settings = result.game_settings
    scores = result.scores
    protocol = result.protocol
    spread = f" (deviation {score_text(stdev(scores))})" if len(scores) > 1 else ""
    network = "" if result.step is None else f"; the network of step {result.step:,}"
    capped = f"{result.capped} of {len(scores)} games capped"
    lines = [f"outputs: {outputs_text(result.action_set, list(result.buttons))}"]
    lines += [f"{settings.task}: mean {score_text(result.mean)}{spread}; {capped}{network}"]
    if result.only_action:
        lines += [
            f"The network picked {result.only_action} in every state, so this score is that of one "
            "held button. It may be untrained or misread: see `nature-dqn inspect`."
        ]
    if baseline := baseline_of(settings.game, protocol.protocol):
        title = protocol.published.title
        label = f"NOT {title}: {', '.join(result.departures)}" if result.departures else f"by {title}"
        label += f"; {capped}" if result.capped else ""
        lines += [f"human-normalised: {result.normalised:.1f}% ({label})"]
        paper = NATURE_SCORES[settings.game] if protocol.protocol == "2015" else None
        dqn = (
            f"the paper's DQN: {paper.dqn:g}, or {paper.dqn_normalized_pct:.1f}%"
            if paper
            else "the scores it is normalised by"
        )
        lines += [f"{dqn} (random {baseline.random:g}, human {baseline.human:g})"]
    return "\n".join(lines)
