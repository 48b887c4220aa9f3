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

from .chaining import as_dueling
from .geometry import Geometry, fit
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
    geometries: dict[str, Geometry]  # those that fit; if several do, the finding `geometry` says which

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
        geometries = fit(network, hints)
        flags, first = next(iter(geometries.items()))
        is_vector = first.input_shape[1] == 1 and not first.convolutions
        findings = CONVENTIONS | {
            "input_scale": _input_scale(network.input_scale, first.input_shape, is_vector)
        }
        findings |= _with_head(network, hints.dueling).findings | first.findings
        if len(geometries) > 1:
            findings["geometry"] = Finding(flags, "unknown", f"{len(geometries)} readings fit its shapes")
        for name in ("flatten", "flip", "input_scale", "frame_order"):
            if (given := getattr(hints, name)) is not None:
                if name == "flatten" and findings[name].status == "read" and findings[name].value != given:
                    raise contradiction(name, findings[name].value)
                findings[name] = Finding(given, "given")
        # A question that cannot arise is not asked.
        idle = {"flip": not first.convolutions, "frame_order": first.input_shape[0] == 1}
        idle["flatten"] = is_vector and findings["flatten"].status != "read"
        for name in filter(idle.get, idle):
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
        (*hidden, last), stream, fork = self.network.chain, self.network.value_stream, self.network.fork
        for output in (last, *stream[-1:]):
            if output.activation != LINEAR:
                raise unsupported(output.name, f"an output layer with an activation ({output.activation})")
        if last.units == 1:
            raise InputError(
                "it has one output, so it is a critic (a value network) or gives a single probability. "
                "Playing needs an output for each action."
            )
        if (support := self.network.support) is not None:
            if stream or last.units % len(support) or not np.allclose(np.diff(support, 2), 0, atol=1e-4):
                raise unsupported(last.name, "a distributional head that is dueling, or has uneven atoms")
            return (
                hidden,
                [last],
                Head(last.units // len(support), len(support), (float(support[0]), float(support[-1]))),
            )
        if self.findings["head"].value != "dueling":
            return hidden, [last], Head(last.units, policy=self.findings["head"].value == "policy")
        kind = self.findings["dueling"].value
        if not stream:
            value = replace(last, weight=last.weight[:1], bias=last.bias[:1])
            advantage = replace(last, weight=last.weight[1:], bias=last.bias[1:])
            return hidden, [value, advantage], Head(advantage.units, dueling=kind)
        merged = _side_by_side(stream[:-1], hidden[fork:])
        head = Head(last.units, dueling=kind, value_inputs=stream[-1].inputs if merged else 0)
        return hidden[:fork] + merged, [stream[-1], last], head

    def _folded(self, stage: Stage, depth: int, architecture: Architecture) -> tuple[Floats, Floats]:
        """Return a stage's weights and biases in our layout."""
        shapes, convolutions = architecture.shapes, self.geometry.convolutions
        weight, bias = stage.weight.astype(np.float64), stage.bias.astype(np.float64)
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
            weight = weight * (
                (1 if architecture.takes_vectors else 255) * self.findings["input_scale"].value
            )
            if self.findings["frame_order"].value == "newest-first":
                weight = weight[:, ::-1]
        return weight.reshape(stage.weight.shape), bias


def _input_scale(own: float, shape: Shape, is_vector: bool) -> Finding:
    """`own` is the factor of the file's own scaling layers."""
    if abs(own) < _BYTE_SCALE:
        return Finding(own, "read", "a layer scales the input")
    if not is_vector:
        return Finding(
            own / 255,
            "assumed",
            "the caller divided the pixels by 255" + ", then a layer scales them" * (own != 1),
        )
    if shape[2] % RAM_BYTES:
        return Finding(own, "inferred", "vectors are fed as they are")
    return Finding(own, "assumed", "if it reads an Atari's RAM, the caller may have divided that by 255")


def _check_link(stage: Stage, following: Stage) -> None:
    if stage.is_convolution == following.is_convolution and stage.units != following.inputs:
        raise InputError(
            f"layer {stage.name!r} has {stage.units} outputs, but {following.name!r} reads {following.inputs}"
        )


def _with_head(network: StoredNetwork, dueling: str | None) -> StoredNetwork:
    """Apply the `dueling` hint. It can overrule a guess at the head, but not what the file shows."""
    network = replace(network, findings=dict(network.findings))
    head, stated = network.findings["head"], network.findings.get("dueling", Finding("none", "read"))
    if dueling is None or (stated.status, stated.value) == ("read", dueling):
        return network
    if head.status != "assumed" and (stated.status == "read" or dueling == "none"):
        raise contradiction("dueling", stated.value if stated.status == "read" else "in use")
    if dueling == "none":
        del network.findings["dueling"]
        return network.found(head=Finding("policy" if network.value_stream else "q-values", "given"))
    head = head if head.value == "dueling" else Finding("dueling", "given")
    return as_dueling(network, head).found(dueling=Finding(dueling, "given"))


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
