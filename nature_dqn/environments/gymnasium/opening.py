"""Opening and closing environments, some of which can exist only once.

A device or a simulator may refuse a second opening, or the user's function may give the same object again.
Whoever asks for a second one then shares the first.
"""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from nature_dqn.errors import InputError
from nature_dqn.parts import Part, function_of, names_code
from nature_dqn.parts.fingerprint import is_library, reachable_from
from nature_dqn.parts.literals import read_keywords
from nature_dqn.parts.memory import note_use

if TYPE_CHECKING:
    import gymnasium

    Env = gymnasium.Env[Any, Any]


@dataclass(eq=False)
class Opened:
    """An open environment, and who is using it."""

    env: "Env"
    name: str
    source: Any  # the ID, the function or the object that the user gave
    keywords: str
    render_mode: str | None
    to_close: list["Env"] = field(default_factory=list)  # not an object that the user made and still holds
    borrowers: int = 0
    is_shared: bool = False
    player: object = None  # who started the episode that is under way


_opened: list[Opened] = []
_is_keeping = ContextVar("is_keeping", default=False)


@contextmanager
def keeping_open() -> Iterator[None]:
    """Within this, an environment that is given back waits for the next borrower. At the end it is closed."""
    was_keeping = _is_keeping.get()
    token = _is_keeping.set(True)
    try:
        yield
    finally:
        _is_keeping.reset(token)
        if not was_keeping:
            _close([opened for opened in _opened if not opened.borrowers])


def borrow(name: str, keywords: str = "", render_mode: str | None = None) -> Opened:
    source = function_of("env", name) if names_code(name) else name
    alike = [opened for opened in _opened if _is_same(opened.source, source) and opened.keywords == keywords]
    idle = [opened for opened in alike if not opened.borrowers and opened.render_mode == render_mode]
    shared = [opened for opened in alike if opened.is_shared]
    opened = next(iter(idle or shared), None) or _open(name, source, keywords, render_mode, alike)
    opened.borrowers += 1
    return opened


def give_back(opened: Opened) -> None:
    opened.borrowers -= 1
    if not opened.borrowers and not _is_keeping.get():
        _close([opened])


@contextmanager
def borrowed(name: str, keywords: str = "") -> Iterator["Env"]:
    opened = borrow(name, keywords)
    try:
        yield opened.env
    finally:
        give_back(opened)


def _is_same(first: object, second: object) -> bool:
    return first == second if isinstance(first, str) else first is second


def _close(idle: list[Opened]) -> None:
    with ExitStack() as stack:  # one that fails to close does not keep the others open
        for opened in idle:
            _opened.remove(opened)
            if isinstance(opened.name, Part):
                stack.callback(note_use, opened.name)
            for env in opened.to_close:
                stack.callback(env.close)


def _open(name: str, source: Any, keywords: str, render_mode: str | None, alike: list[Opened]) -> Opened:
    held_by_user = _held_by(source)
    try:
        env = _make(name, source, read_keywords(keywords), render_mode)
    except Exception:
        if not alike or render_mode != alike[0].render_mode:
            raise
        alike[0].is_shared = True  # the first opening went well, so it cannot be opened twice
        return alike[0]
    for other in _opened:
        if other.env.unwrapped is env.unwrapped:
            other.is_shared = True
            other.to_close.clear()
            return other
        if other in alike and _simulators(other.env) & _simulators(env):
            other.is_shared = True
            other.to_close.append(env)
            return other
    opened = Opened(env, name, source, keywords, render_mode)
    if id(env.unwrapped) not in held_by_user:
        opened.to_close.append(env)
    _opened.append(opened)
    return opened


def _held_by(source: Any) -> set[int]:
    """Return the identities of the environments that exist before `source` is called, as far as it shows."""
    import gymnasium

    return {id(value.unwrapped) for value in reachable_from(source) if isinstance(value, gymnasium.Env)}


def _simulators(env: "Env") -> set[int]:
    """Return the identities of those of an environment's attributes that can act, and are not mere data."""
    return {id(value) for value in vars(env.unwrapped).values() if _can_act(value)}


def _can_act(value: object) -> bool:
    kind = type(value)
    members = {} if is_library(kind.__module__) else dict(inspect.getmembers(kind, inspect.isfunction))
    has_own_method = any(not name.startswith("_") for name in members)
    return has_own_method or any(inspect.getattr_static(value, name, None) for name in ("step", "reset"))


def _make(name: str, source: Any, keywords: dict[str, Any], render_mode: str | None) -> "Env":
    import gymnasium

    if render_mode and _takes_render_mode(source):
        keywords = keywords | {"render_mode": render_mode}
    try:
        if isinstance(source, str):
            import ale_py  # importing it registers the Atari games

            ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
            env = gymnasium.make(source, **{"disable_env_checker": True} | keywords)  # we check every step
        elif callable(source) and not isinstance(source, gymnasium.Env):
            env = source(**keywords)
        elif keywords:
            raise InputError("env_kwargs has no effect with an environment that is already made")
        else:
            env = source
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"cannot make env {name}: {error}") from error
    except (TypeError, KeyError) as error:
        is_wrong_call = error.__traceback__ is not None and error.__traceback__.tb_next is None
        if is_wrong_call and not keywords:
            raise InputError(f"cannot make env {name}: {error}. Give it in env_kwargs.") from error
        if not keywords:
            raise
        raise InputError(f"cannot make env {name} with {keywords}: {error!r}") from error
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"env {name} must make a gymnasium.Env, not a {type(env).__module__}.{type(env).__name__}. "
            "The package shimmy wraps those of old Gym."
        )
    for space in ("observation_space", "action_space"):
        if getattr(env, space, None) is None:
            raise InputError(f"env {name} has no {space}")
    return env


def _takes_render_mode(source: Any) -> bool:
    if isinstance(source, str):
        return True
    return callable(source) and "render_mode" in inspect.signature(source).parameters
