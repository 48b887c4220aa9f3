"""The settings of a comparison's two sides."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from nature_dqn.agent.backend import find_backend
from nature_dqn.api.start import Start, plan_start
from nature_dqn.errors import InputError
from nature_dqn.parts import names_code
from nature_dqn.settings import LearnerSettings, Settings
from nature_dqn.settings.groups import KERAS_PARTS
from nature_dqn.settings.importing import parts_of
from nature_dqn.settings.resolve import EarlierDefaults, Layer, checked_values, layered, refuse_ineffective

# Unless the user sets them: a short warm-up, and target copies within a short run.
DEFAULTS = {"learn_start": 1_000, "target_every": 100}
# Both sides get the same weights and batches, so only what is done with those can differ.
ONE_SIDED = [name for name in (*LearnerSettings.names(), "padding") if name != "update_every"]


class Sides(NamedTuple):
    checked: Start
    reference: Settings
    against: Layer


def plan_sides(
    layers: list[Layer],
    against: Sequence[str],
    hints: dict[str, Any],
    say: Callable[[str], None],
    trust: bool = False,
) -> Sides:
    changes = changes_in(against)
    for name in KERAS_PARTS:
        if any(names_code(values.get(name, "")) for values in (layered(*layers), changes)):
            raise InputError(f"only the Keras backend runs your own {name}, so there is nothing to compare")
    backend = layered(*layers).get("backend", "keras")
    start = plan_start(
        [*layers, {"backend": "filter" if backend == "keras" else backend}], hints, say, DEFAULTS, trust=trust
    )
    if shared := [name for name in changes if name not in ONE_SIDED]:
        raise InputError(
            f"--against cannot change {', '.join(shared)}: both sides get the same weights and batches. "
            f"It can change {', '.join(ONE_SIDED)}."
        )
    if "discount" in changes and start.settings.n_step > 1:
        raise InputError("--against discount needs n_step 1: the batches hold sums of discounted rewards")
    changes |= parts_of(changes, None, trust)
    reference = Settings(
        **layered(EarlierDefaults(asdict(start.settings), None), {"backend": "keras"}, changes)
    )
    refuse_ineffective([{name: changes[name] for name in changes if name != "padding"}], reference)
    find_backend(reference.backend)
    return Sides(start, reference, changes)


def changes_in(against: Sequence[str]) -> Layer:
    changes: Layer = {}
    for pair in against:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--against takes KEY=VALUE, such as learning_rate=0.001, not {pair!r}")
        changes |= checked_values({key: value.strip("\"'")})
    return changes
