"""The description of a Keras model that the user wrote. Holding or reading one does not import Keras."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cloudpickle

from nature_dqn.errors import InputError, printable

from .architecture import KERAS_MODEL, Architecture, Parameter, Shape

# (input_shape, actions) -> keras.Model. The shape is (height, width, channels), or (features,) for vectors.
Builder = Callable[[Shape, int], Any]


@dataclass(frozen=True, kw_only=True)
class OwnArchitecture(Architecture):
    """Has no `layers`. Its parameters are all of the model's variables, in Keras's layout.

    They include those that are not trainable, such as batch statistics and seeds. The first trainable one of
    each layer has the role `weight`, and the others have their Keras names.
    """

    builder: str  # the module:function that made the model, or empty if it came from another program's file
    config: str | None  # Keras's JSON, if the model needs no code but Keras's
    variables: tuple[Parameter, ...]
    hidden_layers: tuple[str, ...]  # those whose outputs `activations` gives, in the order of their calls
    vectors: bool
    fingerprint: str = field(default="", compare=False)  # of the builder's code
    function: Builder | None = field(default=None, compare=False, repr=False)  # is never saved

    def __post_init__(self) -> None:
        """There are no layers to check. The model is checked when it is built."""

    @property
    def features(self) -> set[str]:
        return {KERAS_MODEL}

    @property
    def takes_vectors(self) -> bool:
        return self.vectors

    @cached_property
    def layer_names(self) -> list[str]:
        return list(self.hidden_layers)

    @cached_property
    def weight_shapes(self) -> dict[str, Shape]:
        return {
            parameter.layer: parameter.shape for parameter in self.variables if parameter.role == "weight"
        }

    @cached_property
    def parameters(self) -> list[Parameter]:
        return list(self.variables)

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle cannot carry a lambda, or a function of the main script, to another process."""
        try:
            return vars(self) | {"function": cloudpickle.dumps(self.function)}
        except Exception as error:  # the function may hold any object, and that may raise any error
            raise InputError(
                f"the network {printable(self.builder)} cannot be sent to another process: {error}"
            ) from error

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, function=cloudpickle.loads(state["function"]))
