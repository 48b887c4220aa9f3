"""`train` and `resume`: what the commands of those names do."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nature_dqn.agent.backend import find_backend
from nature_dqn.api.start import plan_start
from nature_dqn.errors import InputError, say
from nature_dqn.parts import Function, Part, load_part
from nature_dqn.runs.folder import RunFolder
from nature_dqn.settings import Settings
from nature_dqn.settings.resolve import DECLARED, Configs, checked_values, read_config, user_layers
from nature_dqn.storage.locking import locked
from nature_dqn.storage.names import SETTINGS, STATE
from nature_dqn.storage.paths import StrPath, user_path

if TYPE_CHECKING:
    from nature_dqn.runs.run import Run

# These settings say how long, where and how visibly a run goes on, not what it computes.
CHANGEABLE = ("steps", "backend", "threads", "save_every", "log_every", "layers_every", "eval_every")


class Trained(NamedTuple):
    """How a run stands. It serves as the path of its folder."""

    folder: Path
    steps: int
    updates: int
    recent_score: float | None  # over the last ten training games
    best_score: float | None  # of the evaluations

    def __fspath__(self) -> str:
        return str(self.folder)


def train(
    out: StrPath | None = None,
    config: Configs = None,
    hints: dict[str, Any] | None = None,
    quiet: bool = False,
    callbacks: Sequence[Function] = (),
    **settings: Any,
) -> Trained:
    """Train in a new run folder: `out`, or else one in runs/.

    `config` is a TOML file of settings, or a list of them. `hints` are for a legacy `init` file. Each of
    `callbacks` is called with an `Event` for every report, game and evaluation.

    The other keywords are settings. `env` and `target_rule` may be functions, and `init` a loaded network.
    """
    if out is not None:
        RunFolder(user_path(out)).refuse_if_taken()
    network = settings["init"].model() if hasattr(settings.get("init"), "model") else None
    if network:
        settings["init"] = f"<network {network.checksum()[:12]}>"
    start = plan_start(user_layers(config, settings), hints or {}, say, network=network)

    from nature_dqn.runs.footprint import check_fits
    from nature_dqn.runs.run import Run
    from nature_dqn.runs.training import Training

    check_fits(start.settings)
    training, functions = Training(*start), _checked_callbacks(callbacks)
    folder = RunFolder.unused(start.settings) if out is None else RunFolder(user_path(out))
    with locked(folder.path):
        folder.refuse_if_taken()
        if not quiet:
            say(f"Training {start.settings.task}, preset {start.settings.preset}, in {folder}")
        run = Run(folder, training, functions)
        run.begin()
        return _finish(run, quiet)


def resume(
    run: StrPath, quiet: bool = False, callbacks: Sequence[Function] | None = None, **changes: Any
) -> Trained:
    """Continue a run from its checkpoint. `steps` is the new total.

    The run's own functions are imported again. Pass those that cannot be: `env`, `target_rule`, `callbacks`.
    """
    folder, changes = RunFolder(user_path(run)), checked_values(changes)
    _refuse_fixed({name for name in changes if not isinstance(changes[name], Part)}, "a run cannot change")
    if not folder.can_resume:
        raise InputError(f"{folder} is not a run that can be resumed: it has no {STATE}")

    from nature_dqn.runs.checkpoint import Checkpoint
    from nature_dqn.runs.footprint import check_fits
    from nature_dqn.runs.run import Run
    from nature_dqn.runs.training import Training

    with locked(folder.path):
        checkpoint = Checkpoint(folder)
        state = checkpoint.read_state()
        done = state["training"]["agent"]["steps"]
        settings = _resumed_settings(folder, Settings(**state["settings"]), changes)
        if settings.steps < done:
            raise InputError(
                f"steps is the new total, and the run has already done {done:,}, not {settings.steps:,}"
            )
        check_fits(settings)
        if callbacks is None:
            callbacks = [load_part("callbacks", name) for name in state["callbacks"]]
        resumed = Run(
            folder, Training(settings, checkpoint.read_network()), _checked_callbacks(callbacks), checkpoint
        )
        resumed.restore(state)
        del state  # it holds copies of the networks
        if not quiet:
            more = "" if done < settings.steps else " Give a larger --steps to train on."
            say(f"Resuming {folder} at step {done:,} of {settings.steps:,}.{more}")
        return _finish(resumed, quiet)


def _resumed_settings(folder: RunFolder, saved: Settings, changes: dict[str, Any]) -> Settings:
    in_file = read_config(folder / SETTINGS) if (folder / SETTINGS).exists() else {}
    edits = {name: value for name, value in in_file.items() if value != asdict(saved)[name]}
    _refuse_fixed(set(edits), f"{folder / SETTINGS} was edited, but a run cannot change")
    for name, part in changes.items():
        if isinstance(part, Part):  # the function may have moved to another module
            recorded = getattr(saved, name)
            if part.strip("<>").partition(":")[2] != recorded.strip("<>").partition(":")[2]:
                raise InputError(f"the run's {name} is {recorded or 'the usual one'}, not {part}")
            changes[name] = part.renamed(recorded)
    settings = replace(saved, **edits | changes)
    find_backend(settings.backend)
    return settings


def _refuse_fixed(names: set[str], complaint: str) -> None:
    if fixed := sorted(names - set(CHANGEABLE)):
        raise InputError(
            f"{complaint} {', '.join(fixed)}. To train its network otherwise, use `train --init`."
        )


def _checked_callbacks(callbacks: Sequence[Function]) -> list[Part]:
    if callable(callbacks) or not all(map(callable, callbacks)):
        raise InputError("callbacks must be a list of functions")
    return list(map(Part, callbacks))


def _finish(run: "Run", quiet: bool) -> Trained:
    from nature_dqn.loading import open_model, weights_path

    run.go(quiet)
    if not quiet:
        network = weights_path(run.folder.path)
        step = open_model(network, {}, {}, needs_game=False).provenance.get("step", 0)
        say(f"Done. The network is {network}, from step {step:,}.")
    agent, statistics = run.training.agent, run.training.statistics
    return Trained(
        run.folder.path, agent.steps, agent.learner.updates, statistics.recent_score, run.best_score
    )


train.__doc__ = f"{train.__doc__}\n" + "\n".join(
    textwrap.fill(
        f"{name}={field.default!r}: {field.metadata['help']}",
        100,
        initial_indent=" " * 4,
        subsequent_indent=" " * 8,
    )
    for name, field in DECLARED.items()
)
