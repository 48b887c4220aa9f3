"""The `nature-dqn` command. Each module named below has `configure(parser)` and `run(args)`."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module, metadata
from typing import NoReturn

from nature_dqn.console.silence import discard
from nature_dqn.environments.gymnasium.opening import keeping_open
from nature_dqn.errors import InputError, RunError, printable, suggestion

COMMANDS = {
    "train": "Train an agent.",
    "classic": "Train from the 2015 program's command line.",
    "resume": "Continue a run from its checkpoint.",
    "eval": "Score a network, by default under the paper's protocol.",
    "explain": "Draw what a network expects, how it sorts states and what it looks at.",
    "compare": "Check a backend against Keras, or against the 2015 program's log.",
    "inspect": "Show what a weights file holds, and what it leaves open.",
    "convert": "Write a network in our format, Keras's, Caffe's or ONNX.",
    "report": "Draw figures and tables from runs and sweeps.",
    "sweep": "Train and evaluate many games and seeds.",
    "uct": "Play by tree search, and record its choices.",
    "imitate": "Teach a network from recorded searches.",
    "roms": "List, verify and import game ROMs.",
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    _write_any_text()
    try:
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        discard(1)
        discard(2)
        return 141
    except (InputError, RunError, OSError) as error:
        print(*map(printable, f"nature-dqn: {error}".split("\n")), sep="\n", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt as stop:
        return getattr(stop, "exit_status", 130)


def _write_any_text() -> None:
    """Windows gives pipes and files its old code page, which has no ε. Redirected settings must be UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def parser_of(name: str) -> Parser:
    """Only this command's module is imported, and it imports the heavy parts inside `run`."""
    command = import_module(f"{__package__}.{name}")
    parser = Parser(
        prog=f"nature-dqn {name}",
        description=COMMANDS[name],
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.configure(parser)
    parser.set_defaults(run_command=command.run)
    for leaf in _without_subcommands(parser):
        leaf.add_argument("--json", action="store_true", help="Print the result as JSON.")
    return parser


def _dispatch(words: list[str]) -> int:
    name = _overview().parse_args(words[:1] or ["--help"]).command
    parser = parser_of(name)
    args, unknown = parser.parse_known_args(words[1:])
    if unknown:
        hint = suggestion(unknown[0].partition("=")[0], parser._option_string_actions)
        raise InputError(f"{name} does not take {' '.join(unknown)}.{hint}")
    with keeping_open():  # a command opens each environment once, however many of its stages need it
        return args.run_command(args) or 0


def _without_subcommands(parser: argparse.ArgumentParser) -> list[argparse.ArgumentParser]:
    """Return the parser itself or, if it has subcommands as `roms` does, theirs."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            return list(action.choices.values())
    return [parser]


def _overview() -> Parser:
    listing = "\n".join(f"  {name:9} {summary}" for name, summary in COMMANDS.items())
    parser = Parser(
        prog="nature-dqn",
        description="The 2015 Nature DQN: faithful, and fast on a CPU.",
        epilog=f"commands:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each takes --help")
    parser.add_argument("--version", action="version", version=metadata.version("nature-dqn"))
    return parser
