"""What a run shows while it trains."""

from collections.abc import Callable

from nature_dqn.agent.backend import quickest_backend
from nature_dqn.console.numbers import score_text
from nature_dqn.console.progress import Progress
from nature_dqn.console.silence import discard
from nature_dqn.errors import say
from nature_dqn.parts import names_code
from nature_dqn.published.original import deepmind_curve, logged_curve
from nature_dqn.settings.changes import is_2015_agent

from .events import Evaluation, Row, Tick
from .introduction import introduction, what_the_network_sees
from .training import Training


class Display(Progress):
    """The progress bar and the messages. If their terminal or pipe closes, it calls `on_closed`."""

    def __init__(self, training: Training, quiet: bool, on_closed: Callable[[], None]) -> None:
        super().__init__(training.settings.steps, start=training.agent.steps)
        self._training = training
        self._quiet = quiet
        self._on_closed = on_closed
        self._evaluation_step = 0
        self.opening = "warm-up", training.settings.learn_start
        if not quiet:
            platform = training.agent.learner.backend.platform()
            lines = introduction(training.settings, training.agent.steps, platform, _needs_keras(training))
            self.tell("\n".join([what_the_network_sees(training.game), *lines]))

    def show(self, event: Row | Tick) -> None:
        if self._quiet:
            return
        if isinstance(event, Tick):
            self._evaluation_step = event.evaluation_step
            self.is_paused = event.evaluation_step > 0
            self._output(self.update, self._training.agent.steps, self._status)
        elif isinstance(event, Evaluation):
            settings = self._training.settings
            original = _original_at(settings.game, event.step) if is_2015_agent(settings) else ""
            self.tell(f"Evaluation at step {event.step:,}: {_outcome(event)}{original}")

    def tell(self, line: str) -> None:
        self._output(say, line)

    def _output(self, write: Callable[..., None], *arguments: object) -> None:
        try:
            write(*arguments)
        except OSError:
            discard(2)
            self._on_closed()

    def _status(self) -> str:
        training = self._training
        statistics = training.statistics
        if self._evaluation_step:
            return f"evaluating {self._evaluation_step:,}/{training.settings.eval_steps:,}"
        figures = [f"ε {training.agent.schedule.epsilon(training.agent.steps):.2f}"]
        if statistics.recent_score is not None:
            figures.append(f"score {score_text(statistics.recent_score)}")
        if statistics.recent_loss is not None:
            figures.append(f"loss {statistics.recent_loss:.3g}")
        if statistics.recent_q is not None:
            figures.append(f"Q {statistics.recent_q:.3f}")
        return "  ".join(figures)


def _needs_keras(training: Training) -> str:
    if quickest_backend(training.agent.learner.architecture) == "keras":
        return "network"
    return "loss" if names_code(training.settings.loss) else ""


def _outcome(event: Evaluation) -> str:
    text = "no game finished"
    if event.score is not None:
        score = f"{event.score:.2f}" if abs(event.score) >= 1 or not event.score else score_text(event.score)
        text = f"score {score} in {event.games} games"
    if event.v is not None:
        text += f", V {event.v:.3f}, TD error {event.td_error:.4f}"
    return text


def _original_at(game: str, step: int) -> str:
    """Say what the 2015 program had at this step, if that is known."""
    forms = {"score": "score {:.2f}", "v": "V {:.3f}"}
    curves = {column: logged_curve(game, column) for column in forms}
    if logged := [forms[column].format(curve[step]) for column, curve in curves.items() if step in curve]:
        return f" (the 2015 program: {', '.join(logged)})"
    if (mean := deepmind_curve(game).get(step)) is not None:
        return f" (DeepMind's run: {mean:.1f}, as the mean of its last ten)"
    return ""
