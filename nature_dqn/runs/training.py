"""The training loop. It yields events, and knows nothing of files or screens."""

import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import asdict, replace
from statistics import fmean

from nature_dqn.agent.learner import Learner
from nature_dqn.agent.replay.slots import End
from nature_dqn.arrays import Bools, Floats, StateDict
from nature_dqn.environments.atari.game import Game
from nature_dqn.environments.factory import make_environment
from nature_dqn.environments.protocol import FinishedGame, Step
from nature_dqn.evaluation.periodic import play_periodic
from nature_dqn.network.model import Model
from nature_dqn.randomness import TorchRandom
from nature_dqn.settings import Settings

from . import layer_log
from .assembly import fresh_model, make_agent, make_learner
from .events import Episode, Evaluation, LayerFigures, Report, Row, Tick, Updated
from .stats import Statistics


class Training:
    """An agent in an environment. Without a `model`, it draws its initial weights. The caller closes it."""

    def __init__(
        self,
        settings: Settings,
        model: Model | None = None,
        make_learner: Callable[[Model, Settings, int], Learner] = make_learner,
        prefetch: bool | None = None,
    ) -> None:
        self.settings = settings
        self.statistics = Statistics()
        self.is_stopping = False
        self.reports_updates = False  # most runs have no use for an event for each update
        self._rng = TorchRandom(settings.seed)
        self._evaluated_at = 0
        self._started = time.monotonic()
        # What the agent's next step takes in. None while the outcome of its last action is not known.
        self._latest: Step | None = None
        self._mask: Bools | None = None

        outputs = model.architecture.head.actions if model else None
        self.game = make_environment(settings, settings.seed, outputs)
        try:
            model = self._described(model or fresh_model(settings, len(self.game.actions), self._rng))
            self.agent = make_agent(
                make_learner(model, settings, settings.seed), settings, self._rng, prefetch
            )
            self._start_playing()
        except BaseException:
            self.close()
            raise

    def _described(self, model: Model) -> Model:
        settings = self.settings
        origin = {
            "producer": "nature-dqn",
            "preset": settings.preset,
            "protocol": settings.protocol,
            "seed": settings.seed,
        }
        return replace(model, game_settings=asdict(self.game.settings), provenance=origin)

    def _start_playing(self) -> None:
        if isinstance(self.game, Game):  # as in 2015, it is playing already, and shares the agent's stream
            self.game.noop_rng = self._rng
            self._latest = Step(self.game.observation, 0, False)
            return
        if 0 < self.settings.eval_every <= self.settings.steps:
            # Whether there can be a second one must be known before an episode is under way.
            make_environment(self.game.settings).close()
        self._next_episode()

    def close(self) -> None:
        self.game.close()

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def events(self) -> Generator[Row | Tick, None, None]:
        """Train up to `settings.steps`. An evaluation that was cut short is first done again."""
        settings = self.settings
        agent = self.agent
        if self._evaluation_is_due():
            yield from self._evaluate()
        while agent.steps < settings.steps and not self.is_stopping:
            agent.learner.on_gradient = self._measure_gradient if self._layer_row_is_near() else None
            yield from self.step()
            if settings.layers_every and agent.steps % settings.layers_every == 0:
                yield self._layers()
            if agent.steps % settings.log_every == 0:
                yield self._report()
            if self._evaluation_is_due():
                yield Tick(checkpoint_due=True)  # so that no best network is ever ahead of the checkpoint
                if not self.is_stopping:
                    yield from self._evaluate()
            else:
                yield Tick(checkpoint_due=agent.steps % settings.save_every == 0)

    def step(self) -> list[Row]:
        """Make one step. Return its updates, if they are reported, and the episodes that ended."""
        if self.game.needs_reset:
            self._next_episode()
        latest = self._latest
        assert latest
        choice = self.agent.step(*latest, self._mask)
        rows: list[Row] = []
        for update in self.agent.latest_updates:
            self.statistics.count_loss(update.loss)
            if self.reports_updates:
                rows.append(Updated(self.agent.steps, *update))
        self._latest = None  # it stays so if the environment fails
        if latest.terminal:
            self._latest = self.game.restart()
        else:
            self._latest = self.game.step(choice.action)
            self.statistics.count_move(choice.max_q)
        self._mask = self.game.mask
        return rows + [self._episode(finished.score) for finished in self.game.take_finished()]

    def _next_episode(self) -> None:
        """Close the last episode in the replay, and start another. This takes no step."""
        if latest := self._latest:
            end = End.TERMINAL if latest.terminated else End.TIME_LIMIT
            self.agent.end_episode(latest.observation, latest.reward, end, self._mask)
        else:
            self.agent.abandon_episode()
        self.statistics.start_game()
        self._latest = None  # it stays so if the environment fails
        self._latest = self.game.restart()
        self._mask = self.game.mask

    def _episode(self, score: float) -> Episode:
        length, mean_max_q = self.statistics.end_game(score)
        return Episode(self.statistics.episodes, self.agent.steps, length, score, mean_max_q, self.seconds)

    def _report(self) -> Report:
        steps = self.agent.steps
        return Report(
            step=steps,
            frames=steps * self.settings.action_repeat,
            updates=self.agent.learner.updates,
            seconds=self.seconds,
            epsilon=self.agent.schedule.epsilon(steps),
            loss=self.statistics.take_mean_loss(),
            episodes=self.statistics.episodes,
            recent_score=self.statistics.recent_score,
        )

    def _layer_row_is_near(self) -> bool:
        """Whether an update in the coming step would be the last before a row of layers.csv.

        The 2015 program printed the gradient of the latest update. With a row every 5,000 steps and an update
        every 4, this is true when 4,996 to 4,999 steps are done.
        """
        every = self.settings.layers_every
        if not every:
            return False
        steps_to_the_row = every - self.agent.steps % every
        return steps_to_the_row <= self.settings.update_every

    def _measure_gradient(self, gradients: list[Floats]) -> None:
        learner = self.agent.learner
        self.statistics.gradient_sizes = layer_log.sizes("gradient", learner.architecture, gradients)
        self.statistics.gradient_update = learner.updates + 1

    def _layers(self) -> LayerFigures:
        learner = self.agent.learner
        figures: layer_log.Figures = dict.fromkeys(layer_log.columns(learner.architecture))
        figures |= layer_log.sizes("weight", learner.architecture, learner.get_weights())
        if self.statistics.gradient_update == learner.updates:
            figures |= self.statistics.gradient_sizes
        if validation := self.agent.replay.validation_set():
            figures |= layer_log.responses(learner, validation.states)
        return LayerFigures(self.agent.steps, figures)

    def _evaluation_is_due(self) -> bool:
        """An environment that exists only once is evaluated when the episode under way is over."""
        every = self.settings.eval_every
        if not every:
            return False
        steps = self.agent.steps
        due_at = steps - steps % every
        if due_at <= self.settings.learn_start or due_at <= self._evaluated_at:
            return False
        if self.game.is_shared:
            return self.game.needs_reset or steps == self.settings.steps
        return steps == due_at

    def _evaluate(self) -> Iterator[Evaluation | Tick]:
        """Only the weights, the seed and the step decide the result."""
        settings = self.settings
        learner = self.agent.learner
        steps = self.agent.steps
        scores = []
        seed = settings.seed, steps
        for news in play_periodic(
            learner.without_noise(), self.game.settings, settings.eval_steps, settings.eval_epsilon, seed
        ):
            if isinstance(news, FinishedGame):
                scores.append(news.score)
            else:
                yield Tick(evaluation_step=news)
        self._evaluated_at = steps
        v = td_error = None
        if drawn := self.agent.replay.validation:
            batch = drawn.unpack().rescaled(self.agent.replay.reward_scale)
            v, td_error = learner.validate(batch, drawn.legal_actions())
        score = fmean(scores) if scores else None
        yield Evaluation(steps, steps * settings.action_repeat, len(scores), score, v, td_error)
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
            "latest": self._latest._asdict() if self._latest else None,
            "mask": self._mask,
            "statistics": asdict(self.statistics),
            "evaluated_at": self._evaluated_at,
            "seconds": self.seconds,
        }

    def restore(self, state: StateDict) -> bool:
        """Return whether the environment goes on where it stopped."""
        self.agent.restore(state["agent"])
        self._rng.restore(state["rng"])
        self._latest = Step(**state["latest"]) if state["latest"] else None
        self._mask = state["mask"]
        self.statistics = Statistics(**state["statistics"])
        self._evaluated_at = state["evaluated_at"]
        self._started = time.monotonic() - state["seconds"]
        return self.game.restore(state["game"])
