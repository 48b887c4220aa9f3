"""`train`: what the command of that name does."""

import textwrap
from contextlib import closing
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any, Unpack

from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.errors import say
from nature_dqn.parts import Part, names_code
from nature_dqn.parts.memory import note_use
from nature_dqn.runs.folder import RunFolder
from nature_dqn.settings.config import Configs, user_layers
from nature_dqn.settings.groups import KERAS_PARTS
from nature_dqn.settings.record import named_code
from nature_dqn.settings.resolve import DECLARED
from nature_dqn.storage.locking import locked
from nature_dqn.storage.paths import StrPath, user_path

from .initial_network import in_own_model
from .keywords import TrainKeywords
from .start import Start, plan_start
from .trained import Trained

if TYPE_CHECKING:
    from nature_dqn.runs.run import Run


def train(
    out: StrPath | None = None,
    config: Configs = None,
    hints: dict[str, Any] | None = None,
    quiet: bool = False,
    *,
    trust: bool = False,
    **settings: Unpack[TrainKeywords],
) -> Trained:
    """Train in a new run folder: `out`, or else one in runs/.

    `config` is a TOML file of settings, or a list of them. `hints` are for a legacy `init` file. `trust` lets
    someone else's run, as `config` or `init`, import the code that it names.

    The other keywords are settings. Those that name a part take the function or the object itself. `env` also
    takes an environment, `init` a loaded network, and `replay_from` a list of episodes.
    """
    if out is not None:
        RunFolder(user_path(out)).refuse_if_taken()
    choices: dict[str, Any] = dict(settings)
    network = choices["init"].model() if hasattr(choices.get("init"), "model") else None
    if network:
        choices["init"] = f"<network {network.checksum()[:12]}>"
    with keeping_open():  # the environment that planning looks at is the one that trains
        start = plan_start(user_layers(config, choices), hints or {}, say, network=network, trust=trust)
        return train_as_planned(start, out, quiet)


def train_as_planned(start: Start, out: StrPath | None, quiet: bool = False) -> Trained:
    from nature_dqn.runs.footprint import check_fits
    from nature_dqn.runs.run import Run
    from nature_dqn.runs.training import Training

    settings, record, loaded = start
    with keeping_open():
        check_fits(settings)
        if loaded and names_code(settings.network):
            loaded = in_own_model(loaded, settings)
        with closing(Training(settings, loaded)) as training:
            if settings.replay_from:
                from nature_dqn.runs.filling import fill_replay

                fingerprints = record.fingerprints | {"replay_from": [fill_replay(training)]}
                record = replace(record, fingerprints=fingerprints)
            run = Run(training, record)
            folder = RunFolder.unused(settings) if out is None else RunFolder(user_path(out))
            with locked(folder.path):
                folder.refuse_if_taken()
                if not quiet:
                    say(f"Training {settings.task}, preset {settings.preset}, in {folder}")
                run.begin(folder)
                return finish(run, quiet)


def finish(run: "Run", quiet: bool) -> Trained:
    from nature_dqn.loading import weights_path
    from nature_dqn.network.weights_file import read_model

    try:
        run.go(quiet)
    finally:
        for setting, part in named_code(asdict(run.settings)):
            if isinstance(part, Part) and setting not in ("env", *KERAS_PARTS):
                note_use(part)
    if not quiet:
        network = weights_path(run.folder.path)
        step = read_model(network).provenance.get("step", 0)
        say(f"Done. The network is {network}, from step {step:,}.")
    agent = run.training.agent
    recent_score = run.training.statistics.recent_score
    return Trained(run.folder.path, agent.steps, agent.learner.updates, recent_score, run.best_score)


train.__doc__ = f"{train.__doc__}\n" + "\n".join(
    textwrap.fill(
        f"{name}={field.default!r}: {field.metadata['help']}",
        100,
        initial_indent=" " * 4,
        subsequent_indent=" " * 8,
    )
    for name, field in DECLARED.items()
)
