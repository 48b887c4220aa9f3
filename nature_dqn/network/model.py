"""A network with its weights, and what is known of how to play it."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

from nature_dqn.arrays import Floats
from nature_dqn.parts import Part

from .architecture import Architecture
from .own import Builder, OwnArchitecture


@dataclass(frozen=True)
class Model:
    architecture: Architecture
    weights: list[Floats]  # for an input of bytes / 255, oldest frame first
    # Those of `GameSettings` that are known, with `action_set` as a list of numbers: "0,3,4".
    game_settings: dict[str, Any] = field(default_factory=dict)
    # Where it came from, as JSON values: producer, preset, step, ...
    provenance: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.architecture.check_shapes([weight.shape for weight in self.weights])

    @property
    def named_weights(self) -> dict[str, Floats]:
        """The weights by their parameters' names, such as conv1.bias."""
        pairs = zip(self.architecture.parameters, self.weights, strict=True)
        return {parameter.name: weight for parameter, weight in pairs}

    @property
    def missing_code(self) -> str | None:
        """The module:function that builds this network, if `with_code` must supply it before it can run."""
        own = self.architecture
        if isinstance(own, OwnArchitecture) and own.config is None and own.function is None:
            return own.builder
        return None

    def with_code(self, function: Builder) -> "Model":
        """Return the model with the function that builds it. The caller decides whether that is trusted."""
        own = self.architecture
        if isinstance(own, OwnArchitecture) and own.config is None:
            return replace(self, architecture=replace(own, function=function))
        return self

    def with_part(self, part: Part) -> "Model":
        """Like `with_code`. The model now names this part, so no name is passed on that was never trusted."""
        own = self.architecture
        assert isinstance(own, OwnArchitecture)
        named = replace(own, builder=str(part), fingerprint=part.fingerprint)
        return replace(self, architecture=named).with_code(part.function)

    def checksum(self) -> str:
        """Return the SHA-256 of the weights, which says what network a result is of."""
        return hashlib.sha256(b"".join(weight.astype("<f4").tobytes() for weight in self.weights)).hexdigest()

    def without_noise(self) -> "Model":
        """Return the network of the mean weights."""
        if not self.architecture.noisy:
            return self
        pairs = zip(self.architecture.parameters, self.weights, strict=True)
        means = [weight for parameter, weight in pairs if not parameter.role.endswith("_sigma")]
        return replace(self, architecture=replace(self.architecture, noisy=False), weights=means)
