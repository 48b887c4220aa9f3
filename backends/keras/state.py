"""Calls a model without changing it. A gradient may be found early, twice or in vain."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import keras

from nature_dqn.errors import InputError

from .framework import Tensor, Variables

Changes = dict[int, Tensor]  # the new values of variables, by their places in a list


@contextmanager
def without_side_effects(
    variables: Variables, replacements: Iterable[tuple[keras.Variable, Tensor]] = ()
) -> Iterator[Changes]:
    """Hold back all that is assigned to the variables. Afterwards it is in the dictionary that is yielded."""
    values = [(variable, variable.value) for variable in variables]
    changes: Changes = {}
    scope = keras.StatelessScope([*values, *replacements], collect_losses=True, initialize_variables=False)
    with scope:
        before = dict(scope.state_mapping)
        yield changes
    if scope.state_mapping.keys() - before.keys():
        raise InputError(
            "the model or the loss draws random numbers without a seed, or changes a variable that the model "
            "does not hold. Make a keras.random.SeedGenerator an attribute of a layer, and pass it as seed=."
        )
    for place, variable in enumerate(variables):
        value = scope.get_current_value(variable)
        if value is not before[id(variable)]:
            changes[place] = value
