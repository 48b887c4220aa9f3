"""The training loop. It yields events, and knows nothing of files or screens."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import asdict, replace
from statistics import fmean

from nature_dqn.agent.learner import Learner
from nature_dqn.agent.prefetching import fastest_learner
from nature_dqn.arrays import Floats, StateDict
from nature_dqn.environments.atari.game import Game
from nature_dqn.environments.factory import make_environment
from nature_dqn.environments.protocol import FinishedGame, Step
from nature_dqn.evaluation.endless import periodic_rules
from nature_dqn.evaluation.parallel import play_games
from nature_dqn.evaluation.player import Player
from nature_dqn.network.model import Model
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model, make_agent
from nature_dqn.settings import Settings

from . import layer_log
from .events import Episode, Evaluation, Layers, Report, Row, Tick
from .stats import Statistics


class Training:
    """An agent in an environment. Without a `model`, it draws its first weights."""

    def __init__(
        self,
        settings: Settings,
        model: Model | None = None,
        make_learner: Callable[[Model, Settings, int], Learner] = fastest_learner,
    ) -> None:
        self.settings, self._rng = settings, TorchRandom(settings.seed)
        self.game = make_environment(
            settings, settings.seed, model.architecture.head.actions if model else None
        )
        if isinstance(self.game, Game):
            self.game.noop_rng = self._rng
        model = model or fresh_model(settings, len(self.game.actions), self._rng)
        origin = {"producer": "nature-dqn"} | {
            name: getattr(settings, name) for name in ("preset", "protocol", "seed")
        }
        model = replace(model, game_settings=asdict(self.game.settings), provenance=origin)
        self.agent = make_agent(make_learner(model, settings, settings.seed), settings, self._rng)
        self.statistics = Statistics()
        self.is_stopping = False
        self._latest = Step(self.game.observation, 0, False)
        self._evaluated_at = 0
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def events(self) -> Generator[Row | Tick, None, None]:
        """Train up to `settings.steps`. An evaluation that was cut short is first done again."""
        settings, agent, layers_every = self.settings, self.agent, self.settings.layers_every
        if self._evaluation_is_due():
            yield from self._evaluate()
        while agent.steps < settings.steps and not self.is_stopping:
            # The 2015 program printed the gradient of the latest update, so the last before a row counts.
            is_last = layers_every and -(agent.steps + 1) % layers_every < settings.update_every
            agent.learner.on_gradient = self._measure_gradient if is_last else None
            yield from self.step()
            if layers_every and agent.steps % layers_every == 0:
                yield self._layers()
            if agent.steps % settings.log_every == 0:
                yield self._report()
            if self._evaluation_is_due():
                yield Tick(checkpoint_due=True)  # so that no best network is ever ahead of the checkpoint
                yield from () if self.is_stopping else self._evaluate()
            else:
                yield Tick(checkpoint_due=agent.steps % settings.save_every == 0)

    def step(self) -> list[Episode]:
        """Let the agent make one step, and return the games that ended in it."""
        choice = self.agent.step(*self._latest)
        if self._latest.terminal:
            self._latest = self.game.restart()
        else:
            self._latest = self.game.step(choice.action)
            self.statistics.count_move(choice.max_q)
        for loss in self.agent.losses:
            self.statistics.count_loss(loss)
        return [self._episode(finished.score) for finished in self.game.take_finished()]

    def _episode(self, score: float) -> Episode:
        length, mean_max_q = self.statistics.end_game(score)
        return Episode(self.statistics.episodes, self.agent.steps, length, score, mean_max_q, self.seconds)

    def _report(self) -> Report:
        agent, statistics = self.agent, self.statistics
        return Report(
            step=agent.steps,
            frames=agent.steps * self.settings.action_repeat,
            updates=agent.learner.updates,
            seconds=self.seconds,
            epsilon=agent.schedule.epsilon(agent.steps),
            loss=statistics.take_mean_loss(),
            episodes=statistics.episodes,
            recent_score=statistics.recent_score,
        )

    def _measure_gradient(self, gradients: list[Floats]) -> None:
        learner = self.agent.learner
        self.statistics.gradient_sizes = layer_log.sizes("gradient", learner.architecture, gradients)
        self.statistics.gradient_update = learner.updates + 1

    def _layers(self) -> Layers:
        learner, statistics = self.agent.learner, self.statistics
        figures: layer_log.Figures = dict.fromkeys(layer_log.columns(learner.architecture))
        figures |= layer_log.sizes("weight", learner.architecture, learner.get_weights())
        if statistics.gradient_update == learner.updates:
            figures |= statistics.gradient_sizes
        if validation := self.agent.replay.validation_set():
            figures |= layer_log.responses(learner, validation.states)
        return Layers(self.agent.steps, figures)

    def _evaluation_is_due(self) -> bool:
        every, steps = self.settings.eval_every, self.agent.steps
        return every > 0 and steps % every == 0 and steps > max(self.settings.learn_start, self._evaluated_at)

    def _evaluate(self) -> Iterator[Evaluation | Tick]:
        """Only the weights, the seed and the step decide the result."""
        settings, agent, scores = self.settings, self.agent, []
        network, seed = agent.learner.without_noise(), (settings.seed, agent.steps)
        player = Player(
            network, periodic_rules(self.game.settings, settings.eval_steps), settings.eval_epsilon, seed
        )
        for news in play_games(player, most_steps=settings.eval_steps):
            if isinstance(news, FinishedGame):
                scores.append(news.score)
            else:
                yield Tick(evaluation_step=news)
        self._evaluated_at, validation = agent.steps, agent.replay.validation_set()
        values = agent.learner.validate(validation) if validation else (None, None)
        score = fmean(scores) if scores else None
        yield Evaluation(agent.steps, agent.steps * settings.action_repeat, len(scores), score, *values)
        yield Tick(checkpoint_due=True)

    def model(self) -> Model:
        """Return the network as it is now, describing itself."""
        model = self.agent.learner.model()
        return replace(model, provenance=model.provenance | {"step": self.agent.steps})

    def state(self) -> StateDict:
        return {
            "agent": self.agent.state(),
            "rng": self._rng.state(),
            "game": self.game.state(),
            "latest": self._latest._asdict(),
            "statistics": asdict(self.statistics),
            "evaluated_at": self._evaluated_at,
            "seconds": self.seconds,
        }

    def restore(self, state: StateDict) -> bool:
        """Return whether the game goes on where it was."""
        self.agent.restore(state["agent"])
        self._rng.restore(state["rng"])
        self._latest, self.statistics = Step(**state["latest"]), Statistics(**state["statistics"])
        self._evaluated_at = state["evaluated_at"]
        self._started = time.monotonic() - state["seconds"]
        if self.game.restore(state["game"]) or self._latest.terminal:
            return True
        self._latest = self._latest._replace(terminal=True, truncated=True)
        self.statistics.start_game()
        return False
