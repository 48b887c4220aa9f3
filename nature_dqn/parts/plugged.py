"""A part at work: it is called with the arguments that it names, and its state goes into checkpoints."""

import inspect
from functools import partial
from typing import Any, NamedTuple

from nature_dqn.arrays import StateDict
from nature_dqn.errors import InputError, suggestion
from nature_dqn.randomness import Random, stream

from .part import Function, function_of, method_of, saves_state
from .states import decoded, encoded


class Kind(NamedTuple):
    """A place where a part plugs in."""

    setting: str
    offered: tuple[str, ...]  # the arguments that a part may name, besides `rng`
    first: str = ""  # what it always gets as its first argument, under any name

    def asked_by(self, function: Function) -> list[str]:
        """Return the arguments that `function` names. Refuse one that needs anything else."""
        offered = (*self.offered, "rng")
        usage = f"{self.first}, and then " if self.first else ""
        usage = f"{self.setting} takes {usage}any of {', '.join(offered)} by name"
        if inspect.isclass(function):
            raise InputError(f"{self.setting} is the class {function.__name__}: pass an object of it")
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # compiled code, such as a deque's `append`, may not say what it takes
            return []
        if self.first:
            if not parameters or parameters[0].kind is inspect.Parameter.KEYWORD_ONLY:
                raise InputError(usage)
            del parameters[0]
        bound = function.keywords if isinstance(function, partial) else {}
        asked = []
        for parameter in parameters:
            if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) or parameter.name in bound:
                continue
            if parameter.name in offered and parameter.kind is not parameter.POSITIONAL_ONLY:
                asked.append(parameter.name)
            elif parameter.default is parameter.empty:
                raise InputError(f"{usage}, not {parameter.name}.{suggestion(parameter.name, offered)}")
        has_either = method_of(function, "state") or method_of(function, "restore")
        # A callback is often a method of a larger object, whose `state` may be about something else.
        if has_either and not saves_state(function) and self.setting != "callbacks":
            raise InputError(f"{self.setting} must have both state() and restore(state), or neither")
        return asked

    def built_in(self, function: Function, rng: Random | None = None) -> "Plugged":
        """Plug in one of our own parts. It shares the run's random stream, as in 2015."""
        return Plugged(self, function, rng)

    def plug_in(self, part: str, seed: int, number: int = 0) -> "Plugged":
        """Plug in a user's part, with a random stream of its own."""
        return OwnPlugged(self, part, stream(seed, self.setting, number))


def function_taking(setting: str, part: str, *arguments: str) -> Function:
    """Return a part that always gets these arguments, in this order. Refuse one that cannot take them."""
    function: Function = function_of(setting, part)
    try:
        inspect.signature(function).bind(*arguments)
    except TypeError as error:
        raise InputError(f"{setting} {part} must take ({', '.join(arguments)}): {error}") from error
    return function


class Plugged:
    def __init__(self, kind: Kind, function: Function, rng: Random | None) -> None:
        self.function = function
        self.name = kind.setting  # for messages
        asked = kind.asked_by(function)
        self.asked = [name for name in asked if name != "rng"]
        self._call = partial(function, rng=rng) if "rng" in asked else function
        # A part that draws or keeps something must be called once for each use, and in order.
        self.is_pure = "rng" not in asked and not saves_state(function)

    def __call__(self, *first: Any, **offered: Any) -> Any:
        return self._call(*first, **{name: offered[name] for name in self.asked})

    def state(self) -> StateDict:
        own_state = method_of(self.function, "state")
        return {"own": own_state()} if own_state and saves_state(self.function) else {}

    def restore(self, state: StateDict) -> None:
        restore = method_of(self.function, "restore")
        if restore and "own" in state:
            restore(state["own"])


class OwnPlugged(Plugged):
    """A user's part. Its state may hold any of Python's containers."""

    def __init__(self, kind: Kind, part: str, rng: Any) -> None:
        super().__init__(kind, function_of(kind.setting, part), rng)
        self.name = f"{kind.setting} {part}"
        self._bits = rng.bit_generator

    def state(self) -> StateDict:
        own = super().state()
        try:
            return {"rng": self._bits.state} | {key: encoded(value) for key, value in own.items()}
        except TypeError as error:
            raise InputError(
                f"the state() of {self.name} cannot be saved: {error}. It may hold numbers, text, bytes and "
                "arrays, in lists, tuples, sets and dictionaries."
            ) from error

    def restore(self, state: StateDict) -> None:
        if "rng" in state:  # a part that joins a run later has no stream in its checkpoint
            self._bits.state = state["rng"]
        super().restore({"own": decoded(state["own"])} if "own" in state else {})
