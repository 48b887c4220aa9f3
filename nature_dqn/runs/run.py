"""A run: the training loop, with its events turned into logs, networks and checkpoints."""

from contextlib import closing
from dataclasses import asdict, replace

from nature_dqn.arrays import StateDict
from nature_dqn.console.commands import command
from nature_dqn.environments.faults import came_from_environment, is_in_environment
from nature_dqn.errors import RunError, say
from nature_dqn.network.weights_file import first_not_finite, save_model
from nature_dqn.settings.record import Record, fingerprints_of
from nature_dqn.storage.atomic import write_json
from nature_dqn.storage.names import BEST, KEPT_WEIGHTS, VERSIONS, WEIGHTS

from . import layer_log
from .callbacks import Callbacks
from .checkpoint import Checkpoint
from .display import Display
from .events import Evaluation, Row, Tick, Updated
from .exactness import Stretches
from .folder import RunFolder
from .logs import Logs
from .signals import BROKEN_PIPE, Stopped, noted_signals
from .training import Training


class Run:
    """A training and its folder. Call `begin` or `restore`, and then `go`."""

    folder: RunFolder

    def __init__(self, training: Training, record: Record) -> None:
        self.training = training
        self.settings = training.settings
        self.best_score: float | None = None
        self._record = record
        self._callbacks = Callbacks(training)
        self._stretches = Stretches(training)
        self._log_rows: dict[str, int] = {}

    def begin(self, folder: RunFolder) -> None:
        self.folder = folder
        self._checkpoint = Checkpoint(folder)
        self._checkpoint.begin(self.training.model())
        self.save()

    def restore(self, checkpoint: Checkpoint, state: StateDict) -> None:
        self.folder = checkpoint.folder
        self._checkpoint = checkpoint
        self._stretches.require_same_rom(state)
        self.training.agent.replay.memory.frames.sealed = checkpoint.read_chunks()
        if not self.training.restore(state["training"]):
            say(
                f"{self.settings.task} cannot save its state, so a new episode starts. The whole replay is "
                "kept."
            )
        self._callbacks.restore(state["callbacks"])
        self.best_score = state["best_score"] if (self.folder / BEST).exists() else None
        self._log_rows = state["log_rows"]
        if changes := self._stretches.restore(state, self.training.agent.steps):
            say(f"Continuing from the same state, but no longer bit-exact: {', '.join(changes)}.")
        self._record_other_parts()

    def _record_other_parts(self) -> None:
        """A run whose parts changed on the way is another method than one that had either all along."""
        fingerprints = dict(self._record.fingerprints)
        now = fingerprints_of(self.settings)
        for setting in self._stretches.other_parts:
            fingerprints[setting] = [*fingerprints.get(setting, ["none"]), now.get(setting, "none")]
        self._record = replace(self._record, fingerprints=fingerprints)

    def save(self) -> None:
        model = self.training.model()
        if name := first_not_finite(model):
            raise RunError(f"{name} is no longer finite: the network has diverged")
        state = {
            "settings": asdict(self.settings),
            "record": asdict(self._record),
            "callbacks": self._callbacks.state(),
            "best_score": self.best_score,
            "log_rows": self._log_rows,
            "training": self.training.state(),
            **self._stretches.state(),
        }
        self._checkpoint.save(state, self.training.agent.replay.memory.frames.sealed)
        if steps := self.training.agent.steps:
            save_model(self.folder / WEIGHTS, model)
            if period := self.settings.save_versions:
                save_model(self.folder / KEPT_WEIGHTS.format(steps // period), model)

    def go(self, quiet: bool) -> None:
        """Train to the last step, or until a signal comes."""
        agent = self.training.agent
        with noted_signals(can_interrupt=is_in_environment) as signals:
            layers = layer_log.columns(agent.learner.architecture)
            logs = Logs(self.folder, agent.steps, self._log_rows, layers, bool(self.settings.callbacks))
            self.folder.write_settings(self.settings, self._record)
            write_json(self.folder / VERSIONS, self._stretches.all)
            with Display(self.training, quiet, on_closed=lambda: signals.append(BROKEN_PIPE)) as display:
                try:
                    failure = self._follow(logs, display, signals)
                except (RunError, OSError) as error:
                    raise RunError(
                        f"stopped at step {agent.steps:,}: {error}. "
                        f"The last complete checkpoint in {self.folder} is unchanged."
                    ) from error
                if signals or failure:
                    resume = command("resume", self.folder.path.absolute())
                    display.tell(f"Stopped and saved at step {agent.steps:,}. To go on: {resume}")
        if signals or failure:
            raise failure or Stopped(signals[0])

    def _follow(self, logs: Logs, display: Display, signals: list[int]) -> BaseException | None:
        """Return the error that the environment or a callback raised, if one did. It is safe to save then."""
        is_saved = False
        unseen: list[Row] = []
        failure: BaseException | None = None
        try:
            with closing(self.training.events()) as events:
                for event in events:
                    display.show(event)
                    if not isinstance(event, Tick):
                        self._log(event, logs)
                        unseen.append(event)
                        continue
                    # Callbacks wait for the end of the step, where a checkpoint can follow their error.
                    if unseen:
                        failure = self._call_back(unseen, logs)
                        unseen = []
                    is_saved = event.checkpoint_due
                    if is_saved:
                        self._save_with(logs)
                    if signals or failure:
                        break
        except BaseException as error:
            if not came_from_environment(error):
                raise
            failure = error
            is_saved = False
        if not is_saved:
            self._save_with(logs)
        return failure

    def _log(self, row: Row, logs: Logs) -> None:
        if not isinstance(row, Updated):
            logs.append(row)
        if not isinstance(row, Evaluation) or row.score is None:
            return
        if self.best_score is None or row.score > self.best_score:
            save_model(self.folder / BEST, self.training.model())
            self.best_score = row.score

    def _call_back(self, rows: list[Row], logs: Logs) -> Exception | None:
        try:
            self._callbacks.show(rows, logs.append)
        except Exception as error:
            return error
        return None

    def _save_with(self, logs: Logs) -> None:
        self._log_rows = logs.synced_rows()
        self.save()
