"""Looks into a model that the user wrote: its layers, its variables, and its outputs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import keras

from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Head, Parameter

from .framework import Function, Tensor

_ACTIVATION_LAYERS = (
    keras.layers.Activation,
    keras.layers.ELU,
    keras.layers.LeakyReLU,
    keras.layers.PReLU,
    keras.layers.ReLU,
)


def named_layers(model: keras.Model) -> dict[str, keras.Layer]:
    """Return the layers at any depth, each after its own parts, and the model last."""
    named: dict[str, keras.Layer] = {}
    seen = set()

    def visit(layer: keras.Layer) -> None:
        if id(layer) not in seen:
            seen.add(id(layer))
            for part in _parts(layer):
                visit(part)
            named[_unused(layer.name, named)] = layer

    visit(model)
    return named


def named_variables(model: keras.Model) -> dict[Parameter, keras.Variable]:
    """Return all the variables, each under the innermost layer that holds it."""
    trainable = {id(variable) for variable in model.trainable_variables}
    named: dict[Parameter, keras.Variable] = {}
    seen = set()
    for name, layer in named_layers(model).items():
        roles: list[str] = []
        for variable in layer.variables:
            if id(variable) in seen:
                continue
            seen.add(id(variable))
            is_trainable = id(variable) in trainable
            is_first_weight = is_trainable and "weight" not in roles and variable.name not in ("bias", "beta")
            role = "weight" if is_first_weight else _unused(variable.name, [*roles, "weight"])
            roles.append(role)
            named[Parameter(name, role, tuple(variable.shape), is_trainable)] = variable
    return named


def finalize(model: keras.Model) -> None:
    """Call this after variables are assigned. A Normalization layer computes with copies of its own."""
    for layer in named_layers(model).values():
        if isinstance(layer, keras.layers.Normalization):
            layer.finalize_state()


def q_output(model: keras.Model, outputs: Any, head: Head, count: int) -> Tensor:
    """Return the model's only output, or the one named q, if it has the shape that the head needs."""
    if isinstance(outputs, list | tuple):
        names = getattr(model, "output_names", None) or range(len(outputs))
        outputs = dict(zip(names, outputs, strict=True))
    if isinstance(outputs, Mapping):
        if len(outputs) != 1 and "q" not in outputs:
            raise InputError(f"of a model's several outputs, one must be named q. This has {list(outputs)}.")
        outputs = outputs["q"] if "q" in outputs else next(iter(outputs.values()))

    expected = (head.actions,) if head.atoms == 1 else (head.actions, head.atoms)
    shape = tuple(getattr(outputs, "shape", ()))
    if shape[1:] != expected or shape[0] not in (count, None):
        meaning = "(N, actions)" if head.atoms == 1 else "(N, actions, atoms)"
        raise InputError(
            f"the model's output must have shape {meaning}, which for {count} states is "
            f"{(count, *expected)}, not {shape}"
        )
    return outputs


@contextmanager
def recording(layers: Mapping[str, keras.Layer]) -> Iterator[dict[str, Any]]:
    """Yield a dictionary that gets each layer's first output, in the order of the calls.

    Keras has no hook for this, and a subclassed model has no graph to read.
    """
    outputs: dict[str, Any] = {}

    def recorded(name: str, call: Function) -> Function:
        def call_and_record(*args: Any, **kwargs: Any) -> Any:
            output = call(*args, **kwargs)
            outputs.setdefault(name, output)
            return output

        return call_and_record

    for name, layer in layers.items():
        vars(layer)["call"] = recorded(name, layer.call)
    try:
        yield outputs
    finally:
        for layer in layers.values():
            del vars(layer)["call"]


def hidden_layers(model: keras.Model, inputs: Tensor, head: Head) -> tuple[str, ...]:
    """Name the innermost layers that have weights or are activations, but for those that form the outputs."""
    layers = {
        name: layer
        for name, layer in named_layers(model).items()
        if not _parts(layer) and (layer.weights or isinstance(layer, _ACTIVATION_LAYERS))
    }
    with recording(layers) as tops:
        outputs = keras.tree.flatten(model(inputs, training=False))

    def is_hidden(top: Any) -> bool:
        shape = list(getattr(top, "shape", ()))
        is_for_each_state = len(shape) > 1 and shape[0] == inputs.shape[0]
        return is_for_each_state and not any(top is output for output in outputs)

    def is_of_head(name: str) -> bool:
        is_linear = getattr(layers[name], "activation", None) is keras.activations.linear
        return is_linear and tops[name].shape[-1] in (head.actions, head.atoms, head.actions * head.atoms)

    names = [name for name, top in tops.items() if is_hidden(top)]
    while names and is_of_head(names[-1]):
        names.pop()
    return tuple(names)


def _parts(layer: keras.Layer) -> list[keras.Layer]:
    """Only models have a public list of their layers."""
    return list(layer._flatten_layers(include_self=False, recursive=False))


def _unused(name: str, taken: Iterable[str]) -> str:
    taken = set(taken)
    candidate = name
    number = 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
