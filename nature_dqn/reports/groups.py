"""Sorts runs into groups, each of one method: its runs differ only in task, seed and length.

Two runs are seeds of one method only if their records say so.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from nature_dqn.errors import InputError
from nature_dqn.parts.part import short_name
from nature_dqn.runs.logged_run import LoggedRun
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import NO_PART_OF_THE_AGENT, changed_settings
from nature_dqn.settings.record import UNKNOWN
from nature_dqn.settings.resolve import DECLARED, PART_SETTINGS

Traits = dict[str, Any]


class Group(NamedTuple):
    label: str
    traits: Traits  # what its runs share: the preset, the protocol, the backend, and then all changes
    games: dict[str, list[LoggedRun]]  # by the task's label

    @property
    def runs(self) -> list[LoggedRun]:
        return [run for runs in self.games.values() for run in runs]

    @property
    def protocol(self) -> str:
        return self.runs[0].settings.protocol

    @property
    def changes(self) -> Traits:
        return changes_of(self.runs[0].settings)


def changes_of(settings: Settings) -> Traits:
    """Return how a run's agent departs from its preset."""
    return changed_settings(settings, settings.preset, NO_PART_OF_THE_AGENT)


def grouped(runs: list[LoggedRun], tell: Callable[[str], None]) -> list[Group]:
    """Runs of different lengths share a group, unless that would count a seed twice."""
    tasks = _task_labels(runs)
    groups = []
    for group in _grouped(_without_copies(runs, tasks, tell), tasks, by_length=False):
        seeds = {(tasks[run], run.settings.seed) for run in group.runs}
        groups += [group] if len(seeds) == len(group.runs) else _grouped(group.runs, tasks, by_length=True)
    labels = [_label(group, groups) for group in groups]
    taken = Counter[str]()
    for place, label in enumerate(
        labels
    ):  # a name may equal a preset's, and two modules' parts may be namesakes
        taken[label] += 1
        if taken[label] > 1:
            labels[place] = f"{label} ({taken[label]})"
    return [group._replace(label=label) for group, label in zip(groups, labels, strict=True)]


def relabelled(groups: list[Group], names: Mapping[str, str]) -> list[Group]:
    labels = [group.label for group in groups]
    for unknown in names.keys() - set(labels):
        raise InputError(f"no group is called {unknown!r}. They are {', '.join(map(repr, labels))}.")
    groups = [group._replace(label=names.get(group.label, group.label)) for group in groups]
    if len({group.label for group in groups}) < len(groups):
        raise InputError("two groups would have one label, and runs with different settings are never pooled")
    return groups


def shown(name: str, value: Any) -> str:
    """Return a trait as text. A part goes without its module."""
    if name not in PART_SETTINGS:
        return f"{name}={value}"
    parts = [value] if isinstance(value, str) else value
    return f"{name}={' + '.join(map(short_name, parts))}"


def _fingerprint(run: LoggedRun, setting: str) -> str:
    history = run.record.fingerprints.get(setting, [])
    if UNKNOWN in history:
        return f"{UNKNOWN}, in {run.folder}"
    return " then ".join(history)


def _task_labels(runs: list[LoggedRun]) -> dict[LoggedRun, str]:
    """Environments of one name are told apart if their code differs, or what the network saw of them."""

    def details(run: LoggedRun) -> tuple[str, ...]:
        settings = run.settings
        if not settings.env:
            return ()
        return (
            _fingerprint(run, "env"),
            settings.observation,
            f"channels {settings.channel_axis}",
            settings.env,
        )

    namesakes = defaultdict(list)
    for run in runs:
        settings = run.settings
        namesakes[short_name(settings.env) + settings.task.removeprefix(settings.env)].append(run)
    labels = {}
    for name, alike in namesakes.items():
        columns = list(zip(*map(details, alike), strict=True))
        telling = [column for column in columns[:-1] if len(set(column)) > 1]
        telling = telling or [column for column in columns[-1:] if len(set(column)) > 1]
        for place, run in enumerate(alike):
            suffix = ", ".join(column[place] for column in telling)
            labels[run] = f"{name} [{suffix}]" if suffix else name
    return labels


def _traits(run: LoggedRun, by_length: bool) -> Traits:
    settings = run.settings
    traits = {name: getattr(settings, name) for name in ("preset", "protocol", "backend")}
    changed = changed_settings(settings, settings.preset, ["steps"])
    traits |= {name: changed[name] for name in NO_PART_OF_THE_AGENT if name in changed}
    traits |= changes_of(settings)
    for setting in sorted(run.record.fingerprints.keys() - {"env"}):
        traits[f"{setting} fingerprint"] = _fingerprint(run, setting)
    if settings.name:
        traits["name"] = settings.name
    if by_length:
        traits["steps"] = settings.steps
    return traits


def _without_copies(
    runs: list[LoggedRun], tasks: dict[LoggedRun, str], tell: Callable[[str], None]
) -> list[LoggedRun]:
    """One seed gives one result. Of the runs that share it and all else, keep the most advanced."""
    alike = defaultdict(list)
    for run in runs:
        alike[tasks[run], run.settings.seed, *_traits(run, by_length=True).items()].append(run)
    kept = []
    for equal in alike.values():
        first, *copies = sorted(equal, key=lambda run: (-run.steps, -len(run.finals)))
        kept.append(first)
        for copy in copies:
            tell(f"{copy.folder} is not used: it has the settings and the seed of {first.folder}")
    return kept


def _grouped(runs: list[LoggedRun], tasks: dict[LoggedRun, str], by_length: bool) -> list[Group]:
    groups: dict[tuple[Any, ...], dict[str, list[LoggedRun]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        groups[tuple(_traits(run, by_length).items())][tasks[run]].append(run)
    return [Group("", dict(traits), dict(sorted(games.items()))) for traits, games in groups.items()]


def _base(group: Group) -> str:
    return str(group.traits.get("name") or group.traits["preset"])


def _label(group: Group, groups: list[Group]) -> str:
    """The run's name or else its preset, and the few settings that tell it from its namesakes."""
    is_named = "name" in group.traits
    namesakes = [
        other for other in groups if _base(other) == _base(group) and ("name" in other.traits) == is_named
    ]
    telling = _telling_traits([other.traits for other in namesakes])
    if not is_named and "protocol" in group.changes:
        telling.append("protocol")
    words = [shown(name, value) for name, value in group.traits.items() if name in telling]
    # Changes that tell no groups apart go unnamed, but the preset's bare name would hide them.
    hides_changes = not is_named and group.changes.keys() - set(telling)
    return ", ".join([f"modified {_base(group)}" if hides_changes else _base(group), *words])


def _telling_traits(all_traits: list[Traits]) -> list[str]:
    """Return few traits that tell all groups apart, each time adding the one that tells the most."""

    def told_apart(names: list[str]) -> int:
        return len({tuple(shown(name, traits.get(name, "")) for name in names) for traits in all_traits})

    # Settings come before fingerprints, which say less to a reader.
    settings = list(DECLARED)
    fingerprints = sorted({name for traits in all_traits for name in traits} - set(settings))
    telling: list[str] = []
    for candidates in (settings, fingerprints):
        while candidates and told_apart(telling) < told_apart([*telling, *candidates]):
            telling.append(max(candidates, key=lambda name: told_apart([*telling, name])))
    return telling
