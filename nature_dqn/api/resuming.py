"""`resume`: what the command of that name does."""

from contextlib import closing
from dataclasses import asdict, replace
from typing import Any, Unpack

from nature_dqn.agent.backend import find_backend
from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.errors import InputError, say
from nature_dqn.parts import Part, names_code
from nature_dqn.parts.memory import as_handed_in
from nature_dqn.parts.part import bare_name
from nature_dqn.runs.folder import RunFolder
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import CHANGEABLE
from nature_dqn.settings.config import read_values
from nature_dqn.settings.groups import KERAS_PARTS
from nature_dqn.settings.importing import parts_of
from nature_dqn.settings.record import Record, objects_of, signatures_of
from nature_dqn.settings.resolve import PART_SETTINGS, Layer, checked_values
from nature_dqn.storage.locking import locked
from nature_dqn.storage.names import SETTINGS, STATE
from nature_dqn.storage.paths import StrPath, user_path

from .keywords import ResumeKeywords
from .trained import Trained
from .training import finish


def resume(
    run: StrPath, quiet: bool = False, *, trust: bool = False, **changes: Unpack[ResumeKeywords]
) -> Trained:
    """Continue a run from its checkpoint. `steps` is the new total.

    The run's parts are imported again, and built from their plain arguments. Pass those that cannot be, such
    as a lambda. Someone else's run imports nothing without `trust`.
    """
    folder = RunFolder(user_path(run))
    given = checked_values({name: value for name, value in changes.items() if value is not None})
    _refuse_fixed(given.keys() - set(PART_SETTINGS), "a run cannot change")
    if not folder.can_resume:
        raise InputError(f"{folder} is not a run that can be resumed: it has no {STATE}")

    from nature_dqn.runs.checkpoint import Checkpoint
    from nature_dqn.runs.footprint import check_fits
    from nature_dqn.runs.run import Run
    from nature_dqn.runs.training import Training

    with locked(folder.path), keeping_open():
        checkpoint = Checkpoint(folder)
        state = checkpoint.read_state()
        done = state["training"]["agent"]["steps"]
        saved = Settings(**state["settings"])
        model = checkpoint.read_network()
        needs_builder = model.missing_code is not None
        settings, record = _resumed(
            folder, saved, Record.from_stored(state["record"]), given, trust, needs_builder
        )
        if isinstance(settings.network, Part):
            model = model.with_part(settings.network)
        if settings.steps < done:
            raise InputError(
                f"steps is the new total, and the run has already done {done:,}, not {settings.steps:,}"
            )
        check_fits(settings)
        with closing(Training(settings, model)) as training:
            resumed = Run(training, record)
            resumed.restore(checkpoint, state)
            del state, model  # they hold copies of the networks
            if not quiet:
                more = "" if done < settings.steps else " Give a larger --steps to train on."
                say(f"Resuming {folder} at step {done:,} of {settings.steps:,}.{more}")
            return finish(resumed, quiet)


def _resumed(
    folder: RunFolder, saved: Settings, record: Record, given: Layer, trust: bool, needs_builder: bool
) -> tuple[Settings, Record]:
    values = asdict(saved)
    in_file = read_values(folder / SETTINGS) if (folder / SETTINGS).exists() else {}
    edits = {name: value for name, value in in_file.items() if value != values[name] and name not in given}
    _refuse_fixed(set(edits), f"{folder / SETTINGS} was edited, but a run cannot change")
    for name in given.keys() & set(PART_SETTINGS):
        given[name] = _as_in_run(given[name], values[name])
        _require_same_part(name, values[name], given[name])
    not_given = {name: value for name, value in values.items() if name not in given}
    if not needs_builder:  # the checkpoint describes the network, so its function is not even imported
        not_given.pop("network", None)
        _tell_if_other_network(given.get("network"), record)
        given = {name: value for name, value in given.items() if name != "network"}
    parts = parts_of(not_given, record.origin(folder.path), trust) | parts_of(given, None, trust)
    settings = replace(saved, **edits | given | parts)
    find_backend(settings.backend)

    changed = [name for name in edits | given if getattr(settings, name) != values[name]]
    chosen = dict.fromkeys([*record.chosen, *changed])
    derived = [name for name in record.derived if name not in chosen]
    signatures = dict.fromkeys([*record.signatures, *signatures_of(settings)])
    # An object that is as the run left it keeps the description of how it began.
    described = {each.split()[0]: each for each in (*objects_of(settings), *record.objects)}
    objects = tuple(described.values())
    return settings, Record(tuple(chosen), tuple(derived), record.fingerprints, tuple(signatures), objects)


def _as_in_run(given: Any, recorded: str | tuple[str, ...]) -> Any:
    """The run's own object is still the run's part, though the run has changed its attributes."""
    if isinstance(given, tuple):
        return tuple(_as_in_run(each, recorded) for each in given)
    earlier = as_handed_in(given) if isinstance(given, Part) else given
    return earlier if earlier in ([recorded] if isinstance(recorded, str) else recorded) else given


def _tell_if_other_network(given: str | None, record: Record) -> None:
    if isinstance(given, Part) and given.fingerprint not in record.fingerprints.get("network", ()):
        say(f"network {given} has changed, but the run goes on with the model that it has stored.")


def _require_same_part(setting: str, recorded: str, given: str) -> None:
    """A part may have moved to another module, or been edited. Any callbacks may join or leave."""
    if setting == "callbacks" or recorded == given:
        return
    if setting in KERAS_PARTS and not names_code(recorded):
        _refuse_fixed({setting}, "a run cannot change")
    are_both_code = names_code(recorded) and names_code(given)
    if not are_both_code or (bare_name(recorded) != bare_name(given) and not _is_unnamed(recorded)):
        raise InputError(f"the run's {setting} is {recorded or 'the usual one'}, not {given}")


def _is_unnamed(text: str) -> bool:
    return bare_name(text) == "<lambda>"


def _refuse_fixed(names: set[str], complaint: str) -> None:
    if fixed := sorted(names - set(CHANGEABLE)):
        raise InputError(
            f"{complaint} {', '.join(fixed)}. To train its network otherwise, use `train --init`."
        )
