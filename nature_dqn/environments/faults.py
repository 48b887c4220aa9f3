"""Tells an environment's faults from our own. After one of those, the agent's state is still whole."""

import traceback
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

T = TypeVar("T")


def in_environment(call: Callable[..., T], *arguments: Any) -> T:
    """Make a call that runs the user's environment. This function's frame marks it in a stack."""
    return call(*arguments)


def came_from_environment(error: BaseException) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_code is in_environment.__code__ for frame, _ in frames)


def is_in_environment(innermost: FrameType | None) -> bool:
    frames = traceback.walk_stack(innermost) if innermost else ()
    return any(frame.f_code is in_environment.__code__ for frame, _ in frames)
