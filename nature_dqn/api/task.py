"""Looks at a new run's task, and returns the defaults that it brings."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from nature_dqn.errors import InputError
from nature_dqn.parts import function_of, names_code
from nature_dqn.settings.resolve import EarlierChoices, EarlierDefaults, Layer, choices_in, layered
from nature_dqn.settings.tasks import MEASURES, RAM, TaskDefaults, task_defaults

if TYPE_CHECKING:
    from nature_dqn.environments.gymnasium.opening import Env

_ONLY_FOR_SCREENS = "colour", "grey", "crop", "resize"


def describe_task(layers: list[Layer], say: Callable[[str], None]) -> tuple[TaskDefaults, Layer]:
    """Return the task's defaults, and the values that it fixes."""
    given = layered(*layers)
    if given.get("env"):
        observations = _observations_of_env(layers, say)
    elif given.get("observation") == "vector":
        observations = RAM
    elif given.get("observation") in ("frames", "grid"):
        raise InputError("an Atari game's observation is a screen, or its RAM as a vector")
    else:
        observations = {"observation": "screen"}
    fixed = {name: observations[name] for name in MEASURES if name in observations}
    new_choices = choices_in([layer for layer in layers if not isinstance(layer, EarlierChoices)])
    for name, value in fixed.items():
        if new_choices.get(name, value) != value:
            kind = observations["observation"]
            raise InputError(f"{name} has no effect with {kind}s, which keep their size: it is {value}")
    return task_defaults(bool(given.get("env")), observations), fixed


def _observations_of_env(layers: list[Layer], say: Callable[[str], None]) -> Layer:
    from nature_dqn.environments.gymnasium.actions import Actions
    from nature_dqn.environments.gymnasium.observations import ObservationSpec
    from nature_dqn.environments.gymnasium.opening import borrowed

    given = layered(*layers)
    name = given["env"]
    with borrowed(name, given.get("env_kwargs", "")) as env:
        if not any(layer for layer in layers if isinstance(layer, EarlierDefaults)):  # a stored run may go on
            _check_not_atari(env, name, say)
        Actions(env, name, given.get("action_set", "full"))
        kind = given.get("observation", "")
        axis = given.get("channel_axis", "")
        spec = ObservationSpec(env, name, kind, axis)
        if not kind and spec.can_be("screen") and _asks_for_a_screen(choices_in(layers), spec.shape):
            spec = ObservationSpec(env, name, "screen", axis)
    return spec.as_settings()


def _asks_for_a_screen(choices: Layer, shape: tuple[int, int, int]) -> bool:
    """A small image is kept as it is, unless the user says how it is to be made grey or resized."""
    _, rows, columns = shape
    is_resized = choices.get("height", rows) != rows or choices.get("width", columns) != columns
    return is_resized or any(name in choices for name in _ONLY_FOR_SCREENS)


def _check_not_atari(env: "Env", name: str, say: Callable[[str], None]) -> None:
    """Gymnasium's Atari would train without the conventions that a preset's name promises."""
    if not type(env.unwrapped).__module__.startswith("ale_py"):
        return
    game = env.unwrapped.spec.kwargs.get("game", "NAME") if env.unwrapped.spec else "NAME"
    lacks = "no reward clamping, no-op starts or lost lives, and its skipped frames would not be counted"
    if names_code(name) and not isinstance(function_of("env", name), str):
        say(f"As an env, Atari has {lacks}. --game {game} has those, and dqn.make_env takes your wrappers.")
        return
    raise InputError(
        f"{name} is an Atari game: use --game {game}, with --sticky-actions 0.25 for v5's rules, or with "
        f"--observation vector for its RAM. As an env it would have {lacks}."
    )
