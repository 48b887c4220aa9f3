"""A run: the training loop, with its events turned into logs, networks and checkpoints."""

import platform
import shlex
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version

import llvmlite.binding

from nature_dqn.arrays import StateDict
from nature_dqn.errors import InputError, RunError, say
from nature_dqn.network.weights_file import first_not_finite, save_model
from nature_dqn.parts import Part, fingerprint, is_function_name, load_part
from nature_dqn.storage.atomic import write_json
from nature_dqn.storage.names import BEST, KEPT_WEIGHTS, VERSIONS, WEIGHTS

from . import layer_log
from .callbacks import KINDS, Event
from .checkpoint import Checkpoint
from .display import Display
from .events import Evaluation, Row, Tick
from .folder import RunFolder
from .logs import Logs
from .signals import BROKEN_PIPE, Stopped, noted_signals
from .training import Training


class Run:
    """A training and its folder."""

    def __init__(
        self,
        folder: RunFolder,
        training: Training,
        callbacks: list[Part],
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.folder, self.training, self.settings = folder, training, training.settings
        self._callbacks, self._checkpoint = callbacks, checkpoint or Checkpoint(folder)
        self.best_score: float | None = None
        self._log_rows: dict[str, int] = {}
        self._platforms = [{"from_step": 0, "platform": self._platform()}]

    def _platform(self) -> dict[str, str]:
        """All that must stay the same for a resumed run to be bit for bit the same."""
        own = {name: getattr(self.settings, name) for name in ("env", "target_rule")}
        return {
            **{package: version(package) for package in ("nature-dqn", "numpy")},
            "random stream": "2015's",
            **self.training.game.platform(),
            "machine": platform.machine(),
            "processor": llvmlite.binding.get_host_cpu_name(),
            "backend": self.settings.backend,
            **self.training.agent.learner.backend.platform(),
            **{
                f"{name} source": fingerprint(load_part(name, text))
                for name, text in own.items()
                if is_function_name(text)
            },
            "callbacks": ", ".join(f"{part} {fingerprint(part.function)}" for part in self._callbacks)
            or "none",
        }

    def begin(self) -> None:
        self._checkpoint.begin(self.training.model())
        self.save()

    def restore(self, state: StateDict) -> None:
        then, now = state["platforms"][-1]["platform"], self._platform()
        if then.get("rom_md5") != now.get("rom_md5"):
            raise InputError(
                f"the run played a ROM with MD5 {then['rom_md5']}, but this one has {now['rom_md5']}"
            )
        self.training.agent.replay.memory.frames.sealed = self._checkpoint.read_chunks()
        if not self.training.restore(state["training"]):
            say(
                f"{self.settings.task} cannot save its state, so a new episode starts. The whole "
                "replay is kept."
            )
        self.best_score = state["best_score"] if (self.folder / BEST).exists() else None
        self._log_rows, self._platforms = state["log_rows"], state["platforms"]
        if changes := [
            f"{key} {then[key]} → {now[key]}" for key in now if then.get(key, now[key]) != now[key]
        ]:
            say(f"Continuing from the same state, but no longer bit-exact: {', '.join(changes)}.")
            self._platforms.append({"from_step": self.training.agent.steps, "platform": now})

    def save(self) -> None:
        model = self.training.model()
        if name := first_not_finite(model):
            raise RunError(f"{name} is no longer finite: the network has diverged")
        state = {
            "settings": asdict(self.settings),
            "callbacks": self._callbacks,
            "platforms": self._platforms,
            "best_score": self.best_score,
            "log_rows": self._log_rows,
            "training": self.training.state(),
        }
        self._checkpoint.save(state, self.training.agent.replay.memory.frames.sealed)
        if steps := self.training.agent.steps:
            save_model(self.folder / WEIGHTS, model)
            if period := self.settings.save_versions:
                save_model(self.folder / KEPT_WEIGHTS.format(steps // period), model)

    def go(self, quiet: bool) -> None:
        """Train to the last step, or until a signal comes."""
        agent = self.training.agent
        with noted_signals() as signals:
            layers = layer_log.columns(agent.learner.architecture)
            logs = Logs(self.folder, agent.steps, self._log_rows, layers, bool(self._callbacks))
            self.folder.write_settings(self.settings)
            write_json(self.folder / VERSIONS, self._platforms)
            with Display(self.training, quiet, on_closed=lambda: signals.append(BROKEN_PIPE)) as display:
                try:
                    failure = self._follow(logs, display, signals)
                except (RunError, OSError) as error:
                    raise RunError(
                        f"stopped at step {agent.steps:,}: {error}. "
                        f"The last complete checkpoint in {self.folder} is unchanged."
                    ) from error
                if signals or failure:
                    command = shlex.join(["nature-dqn", "resume", str(self.folder.path.absolute())])
                    display.tell(f"Stopped and saved at step {agent.steps:,}. To go on: {command}")
        if signals or failure:
            raise failure or Stopped(signals[0])

    def _follow(self, logs: Logs, display: Display, signals: list[int]) -> Exception | None:
        """Return the error that a callback raised, if one did."""
        is_saved, unseen, failure = False, list[Row](), None
        with closing(self.training.events()) as events:
            for event in events:
                display.show(event)
                if not isinstance(event, Tick):
                    logs.append(event)
                    unseen.append(event)
                    if isinstance(event, Evaluation):
                        self._keep_if_best(event.score)
                    continue
                # Callbacks wait for the end of the step, where a checkpoint can follow their error.
                if unseen:
                    failure, unseen = self._call_back(unseen, logs), []
                if is_saved := event.checkpoint_due:
                    self._save_with(logs)
                if signals or failure:
                    break
        if not is_saved:
            self._save_with(logs)
        return failure

    def _call_back(self, rows: list[Row], logs: Logs) -> Exception | None:
        try:
            for row in rows:
                for callback in self._callbacks if type(row) in KINDS else ():
                    callback.function(Event(row, self.training, logs.append))
        except Exception as error:
            return error
        return None

    def _save_with(self, logs: Logs) -> None:
        self._log_rows = logs.synced_rows()
        self.save()

    def _keep_if_best(self, score: float | None) -> None:
        if score is not None and (self.best_score is None or score > self.best_score):
            save_model(self.folder / BEST, self.training.model())
            self.best_score = score
