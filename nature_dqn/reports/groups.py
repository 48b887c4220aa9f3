"""Sorts runs into groups that differ only in game and seed, each named by the least that tells it apart."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from nature_dqn.api.start import own_changes
from nature_dqn.errors import InputError
from nature_dqn.runs.record import Record
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import NO_PART_OF_THE_AGENT, changed_settings
from nature_dqn.settings.resolve import DECLARED


class Group(NamedTuple):
    label: str
    traits: dict[str, Any]  # what its runs share: the preset, the backend, the protocol and all changes
    games: dict[str, list[Record]]

    @property
    def runs(self) -> list[Record]:
        return [run for runs in self.games.values() for run in runs]

    @property
    def protocol(self) -> str:
        return self.runs[0].settings.protocol

    @property
    def changes(self) -> dict[str, Any]:
        return changes_of(self.runs[0].settings)


def changes_of(settings: Settings) -> dict[str, Any]:
    """Return how a run's agent departs from its preset."""
    return own_changes(settings, NO_PART_OF_THE_AGENT)


def grouped(records: list[Record], tell: Callable[[str], None]) -> list[Group]:
    """Runs of different lengths share a group, unless that would count a seed twice."""
    groups = []
    for group in _grouped(_without_copies(records, tell), by_length=False):
        seeds = {(run.settings.task, run.settings.seed) for run in group.runs}
        groups += [group] if len(seeds) == len(group.runs) else _grouped(group.runs, by_length=True)
    return [group._replace(label=_label(group, groups)) for group in groups]


def relabelled(groups: list[Group], names: Mapping[str, str]) -> list[Group]:
    labels = [group.label for group in groups]
    for unknown in names.keys() - set(labels):
        raise InputError(f"no group is called {unknown!r}. They are {', '.join(map(repr, labels))}.")
    groups = [group._replace(label=names.get(group.label, group.label)) for group in groups]
    if len({group.label for group in groups}) < len(groups):
        raise InputError("two groups would have one label, and runs with different settings are never pooled")
    return groups


def _traits(settings: Settings, by_length: bool) -> dict[str, Any]:
    traits = {name: getattr(settings, name) for name in ("preset", "protocol", "backend")}
    changed = changed_settings(settings, settings.preset, ["steps"])
    traits |= {name: changed[name] for name in NO_PART_OF_THE_AGENT if name in changed} | changes_of(settings)
    return traits | ({"steps": settings.steps} if by_length else {})


def _without_copies(records: list[Record], tell: Callable[[str], None]) -> list[Record]:
    """One seed gives one result. Of the runs that share it and all settings, keep the most advanced."""
    alike = defaultdict(list)
    for run in records:
        traits = _traits(run.settings, by_length=True)
        alike[run.settings.task, run.settings.seed, *traits.items()].append(run)
    kept = []
    for runs in alike.values():
        first, *copies = sorted(runs, key=lambda run: (-run.steps, -len(run.finals)))
        kept.append(first)
        for copy in copies:
            tell(f"{copy.folder} is not used: it has the settings and the seed of {first.folder}")
    return kept


def _grouped(records: list[Record], by_length: bool) -> list[Group]:
    groups: dict[tuple[Any, ...], dict[str, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for run in records:
        groups[tuple(_traits(run.settings, by_length).items())][run.settings.task].append(run)
    return [Group("", dict(traits), dict(sorted(games.items()))) for traits, games in groups.items()]


def _label(group: Group, groups: list[Group]) -> str:
    preset, changes = group.traits["preset"], group.changes
    telling = _telling_settings([other.traits for other in groups if other.traits["preset"] == preset])
    named = {
        name: value
        for name, value in group.traits.items()
        if name in telling or (name == "protocol" and name in changes)
    }
    # Changes that tell no groups apart go unnamed, but the preset's bare name would hide them.
    base = f"modified {preset}" if changes.keys() - named.keys() else preset
    return ", ".join([base, *(f"{name}={value}" for name, value in named.items())])


def _telling_settings(traits: list[dict[str, Any]]) -> list[str]:
    """Return few settings that tell all groups apart, each time adding the one that tells the most."""

    def told_apart(names: list[str]) -> int:
        return len({tuple(each.get(name) for name in names) for each in traits})

    telling: list[str] = []
    while told_apart(telling) < len(traits):
        telling.append(max(DECLARED, key=lambda name: told_apart([*telling, name])))
    return telling
