"""From a stored network and hints to a model.

Flip, flatten order, scale and frame order go into the weights.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints, contradiction
from nature_dqn.network.architecture import NO_PADDING, Architecture, Dense, Head, Shape
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import first_not_finite
from nature_dqn.settings.groups import RAM_BYTES

from .geometry import Geometry, fit
from .outputs import distribution_of, output_findings
from .stored import LINEAR, Finding, Stage, StoredNetwork, unsupported

CONVENTIONS = {
    "flatten": Finding("chw", "inferred", "the framework has no other"),
    "flip": Finding(False, "inferred", "the framework never flips"),
    "frame_order": Finding("oldest-first", "assumed", "no format stores it"),
}
# A model that shrinks its input more than this expects bytes. Otherwise its caller scaled them.
_BYTE_SCALE = 0.1


@dataclass(frozen=True)
class Reading:
    """One way to read a file: its stored network, and an answer to each open question."""

    network: StoredNetwork
    findings: dict[str, Finding]
    geometries: dict[str, Geometry]  # those that fit; if in doubt, the finding `geometry` says which

    @classmethod
    def of(cls, network: StoredNetwork, hints: Hints) -> "Reading":
        for stage, following in pairwise(network.chain):
            _check_link(stage, following)
        if network.chain[-1].is_convolution:
            raise InputError("it ends in a convolution, not in a dense layer with an output for each action")
        if hints.activation and "activations" not in network.findings:
            raise contradiction(
                "activation", ", ".join({str(stage.activation) for stage in network.chain[:-1]})
            )
        if hints.pooling and "activations" not in network.findings:
            raise contradiction("pooling", "as its architecture has it")
        geometries, is_certain = fit(network, hints)
        flags, first = next(iter(geometries.items()))
        findings = CONVENTIONS | {"input_scale": _input_scale(network.input_scale, first)}
        findings |= output_findings(network, hints) | first.findings
        if not is_certain:
            findings["geometry"] = Finding(flags, "unknown", "its shapes fit no usual design, or several")
        for name in ("flatten", "flip", "input_scale", "frame_order"):
            if (given := getattr(hints, name)) is not None:
                if name == "flatten" and findings[name].status == "read" and findings[name].value != given:
                    raise contradiction(name, findings[name].value)
                findings[name] = Finding(given, "given")
        for name in _without_effect(first, findings):
            findings[name] = Finding(CONVENTIONS[name].value, "inferred", "it makes no difference here")
        return cls(network, findings, geometries)

    def with_findings(self, findings: dict[str, Finding]) -> "Reading":
        reading = replace(self, findings=self.findings | findings)
        return replace(reading, findings=reading.findings | reading.geometry.findings)

    @property
    def geometry(self) -> Geometry:
        chosen = self.findings.get("geometry")
        return self.geometries[chosen.value] if chosen else next(iter(self.geometries.values()))

    @property
    def scales(self) -> tuple[float, float]:
        """The input scale of a caller who divided the bytes by 255, and of one who did not."""
        return self.network.input_scale / 255, self.network.input_scale

    @property
    def unknown(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == "unknown"]

    def model(self) -> Model:
        hidden, heads, head = self._layers()
        input_shape, convolutions, _ = self.geometry
        dense = [Dense(stage.units, activation=stage.activation) for stage in hidden[len(convolutions) :]]
        architecture = Architecture(input_shape, (*convolutions, *dense), head)
        weights = []
        for index, stage in enumerate((*hidden, *heads)):
            with np.errstate(all="ignore"):  # the result is checked
                folded = self._folded(stage, min(index, len(hidden)), architecture)
                weights += [np.ascontiguousarray(array, np.float32) for array in folded]
        provenance = {
            "producer": self.network.producer,
            "findings": {name: finding._asdict() for name, finding in self.findings.items()},
        }
        model = Model(architecture, weights, self.network.game_settings, provenance)
        if name := first_not_finite(model):
            raise InputError(f"{name} is not finite")
        return model

    def _layers(self) -> tuple[list[Stage], list[Stage], Head]:
        """Return the hidden stages, the head's, and the head."""
        *hidden, last = self.network.chain
        stream = self.network.value_stream
        fork = self.network.fork
        for output in (last, *stream[-1:]):
            if output.activation != LINEAR:
                raise unsupported(output.name, f"an output layer with an activation ({output.activation})")
        if last.units == 1:
            raise InputError(
                "it has one output, so it is a critic (a value network) or gives a single probability. "
                "Playing needs an output for each action."
            )
        kind = self.findings["head"].value
        if kind == "dueling" and not stream:  # keras-rl's: V is the first output
            value = replace(last, weight=last.weight[:1], bias=last.bias[:1])
            last = replace(last, weight=last.weight[1:], bias=last.bias[1:])
            stream = (value,)
            fork = len(hidden)
        distribution = distribution_of(self.findings, last.units, stream[-1].units if stream else None)
        head = Head(
            last.units // distribution.atoms,
            distribution.atoms,
            distribution.support or (0.0, 0.0),
            policy=kind == "policy",
            quantiles=distribution.is_quantiles,
        )
        if kind != "dueling":
            return hidden, [last], head
        merged = _side_by_side(stream[:-1], hidden[fork:])
        value_inputs = stream[-1].inputs if merged else 0
        head = replace(head, dueling=self.findings["dueling"].value, value_inputs=value_inputs)
        return hidden[:fork] + merged, [stream[-1], last], head

    def _folded(self, stage: Stage, depth: int, architecture: Architecture) -> tuple[Floats, Floats]:
        """Return a stage's weights and biases in our layout."""
        shapes = architecture.shapes
        convolutions = self.geometry.convolutions
        weight = stage.weight.astype(np.float64)
        bias = stage.bias.astype(np.float64)
        if stage.is_convolution and self.findings["flip"].value:
            weight = weight[:, :, ::-1, ::-1]
        if depth == len(convolutions):
            if stage.inputs != math.prod(shapes[depth]):
                raise InputError(f"layer {stage.name!r} does not fit the layer before it")
            order = self.findings["flatten"].value
            stored = weight.reshape(stage.units, *(shapes[depth]["chw".index(axis)] for axis in order))
            weight = np.einsum(f"o{order}->ochw", stored)
        if depth == 0:
            if self.network.input_shift:
                if stage.is_convolution and convolutions[0].padding != NO_PADDING:
                    raise unsupported(stage.name, "a padded convolution of pixels with an offset")
                bias = bias + self.network.input_shift * weight.sum(axis=(1, 2, 3))
            # Our networks divide pixels by 255 themselves, and take vectors as they are.
            own_divisor = 1 if architecture.takes_vectors else 255
            weight = weight * (own_divisor * self.findings["input_scale"].value)
            if self.findings["frame_order"].value == "newest-first":
                weight = weight[:, ::-1]
        return weight.reshape(stage.weight.shape), bias


def _without_effect(geometry: Geometry, findings: dict[str, Finding]) -> list[str]:
    """Return the questions whose answers all give the same outputs, and which are therefore not asked."""
    shape: Shape = geometry.input_shape
    for layer in geometry.convolutions:
        shape = layer.output_shape(shape)
    channels, height, width = shape
    is_alike = {
        "flip": all(layer.kernel == (1, 1) for layer in geometry.convolutions),
        "frame_order": geometry.input_shape[0] == 1,
        # A window of vectors has no channels to put last, unless its architecture permutes it.
        "flatten": channels == 1
        or height == width == 1
        or (geometry.is_vector and findings["flatten"].status != "read"),
    }
    return [name for name in is_alike if is_alike[name]]


def _input_scale(own: float, geometry: Geometry) -> Finding:
    """`own` is the factor of the file's own scaling layers."""
    if abs(own) < _BYTE_SCALE:
        return Finding(own, "read", "a layer scales the input")
    if not geometry.is_vector:
        then = "" if own == 1 else ", then a layer scales them"
        return Finding(own / 255, "assumed", f"the caller divided the pixels by 255{then}")
    if geometry.input_shape[2] % RAM_BYTES:
        return Finding(own, "inferred", "vectors are fed as they are")
    return Finding(own, "assumed", "if it reads an Atari's RAM, the caller may have divided that by 255")


def _check_link(stage: Stage, following: Stage) -> None:
    if stage.is_convolution == following.is_convolution and stage.units != following.inputs:
        raise InputError(
            f"layer {stage.name!r} has {stage.units} outputs, but {following.name!r} reads {following.inputs}"
        )


def _side_by_side(value: Sequence[Stage], advantage: Sequence[Stage]) -> list[Stage]:
    """Make one layer of the two streams' hidden layers at each depth."""
    if [stage.activation for stage in value] != [stage.activation for stage in advantage] or any(
        stage.is_convolution for stage in (*value, *advantage)
    ):
        raise InputError("its two streams have convolutions or different depths, which is not supported")
    merged: list[Stage] = []
    for left, right in zip(value, advantage, strict=True):
        # The first layers read the same features, and later ones each read their own half.
        before, after = (left.inputs, right.inputs) if merged else (0, 0)
        halves = np.pad(left.weight, ((0, 0), (0, after))), np.pad(right.weight, ((0, 0), (before, 0)))
        merged.append(replace(left, weight=np.vstack(halves), bias=np.hstack([left.bias, right.bias])))
    return merged
