"""The reference pages, from the declarations and docstrings that they describe."""

import argparse
import inspect
import typing
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import Field, fields
from typing import Any

import nature_dqn
from nature_dqn.cli.main import COMMANDS, parser_of
from nature_dqn.formats.hints import Hints
from nature_dqn.runs import events, layer_log
from nature_dqn.settings import Settings
from nature_dqn.settings.declaration import flag_name, flag_of
from nature_dqn.settings.groups import GROUPS
from nature_dqn.storage import names

NOTICE = "<!-- tools/docs writes this page from the source. Do not edit it. -->"
LOGS = {
    names.EPISODES: events.Episode,
    names.PROGRESS: events.Report,
    names.EVALUATIONS: events.Evaluation,
    names.CUSTOM: events.Custom,
}

# The members that users may rely on. The classes' others are for the package itself.
MEMBERS = {
    "Evaluation": "scores mean normalised capped departures save",
    "Event": "validation_states log stop",
    "Game": "step restart new_game close",
    "Learner": "learn copy_to_target get_target_weights reset_optimizer",
    "Network": "q_values activations get_weights set_weights save",
    "Trained": "settings episodes evaluations progress layers custom",
}


def _page(title: str, paragraphs: Iterable[str]) -> str:
    return "\n\n".join([f"# {title}", NOTICE, *paragraphs]) + "\n"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _codes(words: Iterable[object]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def settings_page() -> str:
    paragraphs = [
        "Each setting is a keyword of `dqn.train`, a key in a TOML file, and a flag: `learn_start` is "
        "`--learn-start`. The defaults are the 2015 agent's, and a [preset](../variants.md#presets) or an "
        "`env` changes some. [Runs](../runs.md#settings) says how they combine."
    ]
    for group in GROUPS:
        rows = [(f"`{each.name}`", _default(each), _meaning(each)) for each in fields(group)]
        paragraphs += [f"## {_docstring(group).rstrip('.')}", _table(("Setting", "Default", "Meaning"), rows)]
    return _page("Settings", paragraphs)


def _default(declared: Field[Any]) -> str:
    value = declared.default
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, int):
        return f"{value:,}"
    return f"`{value}`" if value not in ("", ()) else ""


def _meaning(declared: Field[Any]) -> str:
    choices = declared.metadata["choices"]
    text: str = declared.metadata["help"]
    return f"{text} One of {_codes(choices)}." if choices else text


def commands_page() -> str:
    paragraphs = ["`nature-dqn COMMAND --help` prints the same. Each also takes `--json`, to print JSON."]
    for name, summary in COMMANDS.items():
        paragraphs += [f"## {name}", summary, *_arguments(parser_of(name))]
    hints = [(f"`{flag_of(flag_name(each))}`", f"`{each.name}`", _hint(each)) for each in fields(Hints)]
    paragraphs += [
        "## Hints",
        "These say what [another framework's file](../legacy-weights.md#conventions-and-hints) leaves open.",
        _table(("Flag", "In Python", "Meaning"), hints),
    ]
    return _page("Commands", paragraphs)


def _hint(declared: Field[Any]) -> str:
    example = declared.metadata["example"]
    return f"{_meaning(declared)} For example `{example}`." if example else _meaning(declared)


def _arguments(parser: argparse.ArgumentParser) -> Iterator[str]:
    """The flags that are settings are only named, as they have a page of their own."""
    settings = {flag_of(each.name): each.metadata["help"] for group in GROUPS for each in fields(group)}
    hints = [flag_of(flag_name(each)) for each in fields(Hints)]
    takes_hints = all(flag in parser._option_string_actions for flag in hints)
    described_elsewhere = ["-h", "--json", *(hints if takes_hints else [])]
    rows = []
    taken = []
    subcommands: dict[str, argparse.ArgumentParser] = {}
    for action in parser._actions:
        name = action.option_strings[0] if action.option_strings else action.dest.upper()
        text = (action.help or "") % vars(action)
        if isinstance(action, argparse._SubParsersAction):
            subcommands = action.choices
        elif name in settings and text.startswith(settings[name]):
            taken.append(name)
        elif name not in described_elsewhere:
            value = f" {action.metavar}" if action.option_strings and action.metavar else ""
            rows.append((f"`{name}{value}`", text))
    if rows:
        yield _table(("Argument", "Meaning"), rows)
    if len(taken) > len(settings) / 2:
        but = [flag for flag in settings if flag not in parser._option_string_actions]
        yield "It takes every [setting](settings.md)" + (f" but {_codes(but)}." if but else ".")
    elif taken:
        yield f"It takes the [settings](settings.md) {_codes(taken)}."
    if takes_hints:
        yield "It takes the [hints](#hints)."
    for subparser in subcommands.values():
        yield f"### {subparser.prog.removeprefix('nature-dqn ')}"
        yield from _arguments(subparser)


def logs_page() -> str:
    paragraphs = [
        "These are the CSV files in a [run's folder](../runs.md#the-run-folder). From Python they are "
        "`run.episodes`, `run.progress` and so on. An empty cell means that there was nothing to measure."
    ]
    for file, row in LOGS.items():
        columns = typing.get_type_hints(row, include_extras=True)
        rows = [(f"`{name}`", hint.__metadata__[0]) for name, hint in columns.items()]
        paragraphs += [f"## {file}", inspect.getdoc(row) or "", _table(("Column", "Meaning"), rows)]
    meanings = {"step": typing.get_args(events.Steps)[1], **layer_log.MEANINGS}
    rows = [(f"`{name}`", meaning) for name, meaning in meanings.items()]
    about = inspect.getdoc(events.LayerFigures) or ""
    return _page(
        "Logged figures", [*paragraphs, f"## {names.LAYERS}", about, _table(("Column", "Meaning"), rows)]
    )


def python_page() -> str:
    paragraphs = ["After `import nature_dqn as dqn`. [From Python](../library.md) shows them in use."]
    for name in sorted(nature_dqn.__all__, key=lambda name: name[0].isupper()):
        thing = getattr(nature_dqn, name)
        paragraphs += [
            f"## dqn.{name}",
            *(_of_class(thing) if inspect.isclass(thing) else _of_function(thing)),
        ]
    return _page("Python API", paragraphs)


def _of_function(function: Any) -> Iterator[str]:
    yield f"```python\n{function.__name__}({_parameters(function)})\n```"
    yield _docstring(function)


def _docstring(thing: Any) -> str:
    """That of `train` ends with every setting, for `help`."""
    if not thing.__doc__:
        raise ValueError(f"{thing} is public, and needs a docstring")
    text = inspect.cleandoc(thing.__doc__)
    first_setting = fields(Settings)[0].name
    return text.partition(f"\n\n{first_setting}=")[0].strip()


def _parameters(function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name not in ("self", "cls")]
    return str(inspect.Signature(bare))[1:-1]


def _of_class(kind: type) -> Iterator[str]:
    yield _docstring(kind)
    if names := getattr(kind, "_fields", ()):
        yield f"It is a named tuple of {_codes(names)}."
    for name in MEMBERS.get(kind.__name__, "").split():
        member = getattr(kind, name)
        call = "" if isinstance(member, property) else f"({_parameters(member)})"
        yield f"**`{name}{call}`**"
        yield _docstring(member)
