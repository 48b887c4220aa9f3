"""A net's weights and biases, in one flat array."""

import math
from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np

from nature_dqn.arrays import Floats
from nature_dqn.network.architecture import Architecture, Noise, Parameter

from .blob import aligned_zeros
from .layout import Layout
from .pointwise import add_noise


class Parameters:
    """Knows where each parameter lies in the flat array, and converts to and from the neutral layout."""

    def __init__(self, architecture: Architecture, layouts: dict[str, Layout], dtype: np.dtype[Any]) -> None:
        self._specs = architecture.parameters
        self._layouts = layouts
        self.starts: dict[str, int] = {}
        self.size = 0
        for spec in self._specs:
            self.starts[spec.name] = self.size
            self.size += math.prod(self._shape(spec))
        self.learned = aligned_zeros((self.size,), dtype)
        self.noise = np.zeros(0, dtype)
        self.noise_starts = dict[str, int]()

    def _shape(self, spec: Parameter) -> tuple[int, ...]:
        layout = self._layouts[spec.layer]
        return (layout.blocks, layout.width) if len(spec.shape) == 1 else layout.shape

    def _views(self, flat: Floats) -> dict[str, Floats]:
        shapes = {spec.name: self._shape(spec) for spec in self._specs}
        return {
            name: flat[self.starts[name] :][: math.prod(shape)].reshape(shape)
            for name, shape in shapes.items()
        }

    def neutral(self, flat: Floats) -> list[Floats]:
        """Convert an array that is laid out like the parameters."""
        views = self._views(flat)
        return [self._layouts[spec.layer].neutral(views[spec.name], spec.shape) for spec in self._specs]

    def fill(self, flat: Floats, neutral: Sequence[Floats]) -> None:
        for spec, view, values in zip(self._specs, self._views(flat).values(), neutral, strict=True):
            view[...] = self._layouts[spec.layer].tiled(values)
        self.changed()

    def set_noise(self, noise: Noise) -> None:
        """Only `NoisyParameters` have a use for it."""

    def changed(self) -> None:
        """Take note that the learned values are no longer the same."""

    def used(self) -> Floats:
        """Return the values that the layers use."""
        return self.learned


class NoisyParameters(Parameters):
    """The layers use the learned means plus the learned sigmas times the noise."""

    def __init__(self, architecture: Architecture, layouts: dict[str, Layout], dtype: np.dtype[Any]) -> None:
        super().__init__(architecture, layouts, dtype)
        self._used = aligned_zeros((self.size,), dtype)
        self._lock = Lock()
        self._is_stale = True
        self._learned_views = self._views(self.learned)
        self._used_views = self._views(self._used)
        self._plain = [
            spec.name
            for spec in self._specs
            if spec.layer not in architecture.noisy_layers or spec.role in ("scale", "shift")
        ]
        sizes: dict[str, int] = {}
        for name in architecture.noisy_layers:
            taps, blocks, channels, width = layouts[name].shape
            self.noise_starts[name] = sum(sizes.values())
            sizes[name] = blocks * width + taps * channels
        self.noise = np.zeros(sum(sizes.values()), dtype)

    def _factors(self, layer: str) -> tuple[Floats, Floats]:
        """Return a layer's noise: (taps, channels) for its inputs, and (blocks, width) for its outputs."""
        taps, blocks, channels, width = self._layouts[layer].shape
        own = self.noise[self.noise_starts[layer] :]
        inputs = own[blocks * width :][: taps * channels]
        outputs = own[: blocks * width]
        return inputs.reshape(taps, -1), outputs.reshape(blocks, -1)

    def set_noise(self, noise: Noise) -> None:
        """The noise goes into a new array, as a step of the solver may still be reading the old one."""
        factors = []
        for layer in self.noise_starts:
            inputs, outputs = noise[layer]
            layout = self._layouts[layer]
            factors += [layout.by_output(outputs), layout.by_input(inputs[None])]
        with self._lock:
            self.noise = np.concatenate(factors, axis=None, dtype=self.noise.dtype)
            self._is_stale = True

    def changed(self) -> None:
        with self._lock:
            self._is_stale = True

    def used(self) -> Floats:
        with self._lock:  # two passes may start at once
            if self._is_stale:
                learned = self._learned_views
                used = self._used_views
                for name in self._plain:
                    used[name][...] = learned[name]
                for layer in self.noise_starts:
                    weight = f"{layer}.weight"
                    bias = f"{layer}.bias"
                    inputs, outputs = self._factors(layer)
                    add_noise(used[weight], learned[weight], learned[f"{weight}_sigma"], inputs, outputs)
                    used[bias][...] = learned[bias] + learned[f"{bias}_sigma"] * outputs
                self._is_stale = False
        return self._used
