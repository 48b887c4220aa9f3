"""`evaluate`: what the `eval` command does."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from nature_dqn.agent.backend import find_backend
from nature_dqn.arrays import Array
from nature_dqn.environments.atari.names import FRAMES_PER_SECOND
from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.environments.protocol import Environment, FinishedGame
from nature_dqn.errors import InputError, suggestion
from nature_dqn.evaluation.options import NOT_FOR_EVALUATION, EvalOptions
from nature_dqn.evaluation.protocol import Protocol
from nature_dqn.evaluation.result import Evaluation
from nature_dqn.formats.hints import Hints
from nature_dqn.loading import Source, open_model, run_steps, source_name
from nature_dqn.settings import GameSettings
from nature_dqn.settings.declaration import require
from nature_dqn.settings.resolve import checked_values, refuse_ineffective
from nature_dqn.storage.atomic import make_folder

from .keywords import EvaluateKeywords


def evaluate(
    weights_or_run: Source, *, trust: bool = False, **options: Unpack[EvaluateKeywords]
) -> Evaluation:
    """Play a weights file, a run or a loaded network. The keywords are the flags of `nature-dqn eval`.

    The protocol is the one that the network was trained for, which is the paper's unless it says otherwise.
    Someone else's run imports its environment, or its model's own layers, only with `trust`.
    """
    with keeping_open():
        *_, result = Evaluator(weights_or_run, dict(options), trust).results()
    return result


class Evaluator:
    """One evaluation. Making it checks the input and opens the network."""

    def __init__(self, source: Source, options: dict[str, Any], trust: bool = False) -> None:
        protocol, own, game_settings, hints = _by_group(options)
        self.options = EvalOptions(**own)
        game_settings = checked_values(game_settings)
        if self.options.backend:
            find_backend(self.options.backend)
        self.model = model = open_model(
            source, game_settings, hints, self.options.backend, trust=trust, network=self.options.network
        )
        settings = GameSettings(**model.game_settings)
        refuse_ineffective([{name: value for name, value in game_settings.items() if value != ""}], settings)
        self.options.check_outputs(bool(settings.env))
        usual = "greedy" if settings.env else model.provenance.get("protocol", "2015")
        self.protocol = Protocol.named(**{"protocol": usual} | protocol)
        require(
            not (settings.env and (self.protocol.random_starts or self.protocol.sticky_actions)),
            "no-ops and sticky actions are for Atari games: an env is scored by protocol greedy",
        )
        network = source_name(source), model.provenance.get("step"), model.checksum(), run_steps(source)
        self.blank_result = Evaluation(
            *network, self.protocol.applied_to(settings), self.protocol, self.options.window
        )

    def results(self, on_step: Callable[[int], None] | None = None) -> Iterator[Evaluation]:
        """Yield the evaluation so far after each game, and save the last if that was asked for."""
        from nature_dqn.agent.network import Network
        from nature_dqn.evaluation.parallel import play_games
        from nature_dqn.evaluation.player import Player, Watcher

        options = self.options
        protocol = self.protocol
        result = self.blank_result
        network = Network.for_play(self.model, options.backend, options.threads)
        render_mode = "human" if options.render else "rgb_array" if options.video else None
        player = Player(network, result.game_settings, protocol.epsilon, (protocol.seed,), render_mode)
        result = replace(result, buttons=tuple(player.game.action_names))
        watchers: list[Watcher] = [RealTime()] if options.render and not player.settings.env else []

        def watch(game: Environment, state: Array, action: int) -> None:
            for watcher in watchers:
                watcher(game, state, action)

        with ExitStack() as stack:
            stack.callback(player.close)
            if options.video:
                from nature_dqn.evaluation.video import Video

                watchers.append(stack.enter_context(Video(Path(options.video), network, player.settings)))
            for news in play_games(player, protocol.episodes, watch=watch if render_mode else None):
                if isinstance(news, FinishedGame):
                    result = replace(result, games=(*result.games, news), best_actions=player.best_actions)
                    yield result
                elif on_step:
                    on_step(news)
            if options.out:
                make_folder(Path(options.out))
                result.save(Path(options.out))


class RealTime:
    """Holds play back to the console's speed. The emulator's window does not."""

    def __init__(self) -> None:
        self._frame = 0
        self._due = 0.0

    def __call__(self, game: Environment, state: Array, action: int) -> None:
        now = time.monotonic()
        self._due = max(now, self._due + (game.frames - self._frame) / FRAMES_PER_SECOND)
        self._frame = game.frames
        time.sleep(self._due - now)


def _by_group(options: dict[str, Any]) -> list[dict[str, Any]]:
    game_names = [name for name in GameSettings.names() if name not in NOT_FOR_EVALUATION]
    groups = Protocol.names(), EvalOptions.names(), game_names, Hints.names()
    known = [name for group in groups for name in group]
    for name in options:
        if name not in known:
            raise InputError(f"{name} is not an option of an evaluation.{suggestion(name, known)}")
    return [
        {name: value for name, value in options.items() if name in group and value is not None}
        for group in groups
    ]
