"""Vectors that were standardized outside the network: the mean and variance go into its first layer."""

import io
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.limits import Archive
from nature_dqn.formats.pickled import arguments_of, first_array
from nature_dqn.storage.limits import MIB, read_bounded

from .stored import Finding, Normalization, StoredNetwork

EPSILON = 1e-8  # as in Stable-Baselines3's VecNormalize and Gymnasium's NormalizeObservation
LARGEST_FILE = 4 * MIB


def standardized(network: StoredNetwork, hints: Hints) -> StoredNetwork:
    """Apply the statistics that the hint names, or else those that the reader found."""
    if hints.input_statistics:
        network.found(input_statistics=Finding(str(hints.input_statistics), "given"))
    finding = network.findings.get("input_statistics")
    if not finding or finding.value == "none":
        return network
    first = network.chain[0]
    if first.is_convolution or (network.value_stream and not network.fork):
        raise InputError("it does not begin with one dense layer, so standardized inputs are not supported")
    scale, shift = read_statistics(Path(finding.value))
    if len(scale) != first.inputs:
        raise InputError(
            f"it reads {first.inputs} values, but {finding.value} has statistics of {len(scale)}"
        )
    first = replace(first, weight=first.weight * scale, bias=first.bias + first.weight @ shift)
    return replace(network, chain=(first, *network.chain[1:]))


def read_statistics(path: Path) -> Normalization:
    """Read an .npz of `mean` and `var`, or the file of `VecNormalize.save`, which is not unpickled."""
    content = read_bounded(path, LARGEST_FILE)
    names = "mean", "var"
    with suppress(ValueError, KeyError, BadZipFile):
        if content.startswith(b"PK"):
            archive = Archive(content, path)
            mean, variance = (np.load(io.BytesIO(archive.read(f"{name}.npy"))) for name in names)
        else:
            arguments = arguments_of(content)
            arguments = arguments[arguments.index("obs_rms") :]
            mean, variance = (first_array(arguments[arguments.index(name) :], "f8") for name in names)
        if mean is not None and variance is not None and mean.shape == variance.shape:
            return Normalization.of(mean.ravel(), variance.ravel(), EPSILON)
    raise InputError(f"{path} is neither the .pkl of a VecNormalize nor an .npz of `mean` and `var`")
