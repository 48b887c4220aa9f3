"""The recorded files, and ways to make others like them."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import DATA, ROOT

import nature_dqn as dqn

LEGACY, TORCH7 = DATA / "legacy", DATA / "torch7"
FILES = json.loads((LEGACY / "manifest.json").read_text())["files"]
STATES = np.load(LEGACY / "states.npz")["states"]
MORE = LEGACY / "more"
EXPECTED = json.loads((MORE / "expected.json").read_text())
VECTORS = np.random.RandomState(0).randn(4, 4).astype("f4")
PUBLIC = Path(os.environ.get("NATURE_DQN_PUBLIC_WEIGHTS", ROOT.parent / "shared" / "public-weights"))
needs_public = pytest.mark.skipif(
    not PUBLIC.exists(), reason="the public weights are not part of the project"
)
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the extra `torch`")


def needed_hints(name):
    """Return the hint that has no safe convention, if this file needs it."""
    truth, hints = FILES[name]["truth"], {}
    if FILES[name]["from_file_alone"]["flatten_order"].startswith("unknown"):
        hints["flatten"] = truth["flatten_order"].lower()
    return hints


def assert_gives(path, expected, states=STATES, **hints):
    expected = FILES[expected]["expected_q"] if isinstance(expected, str) else expected
    q_values = dqn.load_network(path, threads=1, **hints).q_values(states)
    np.testing.assert_allclose(q_values, expected, rtol=0, atol=1e-4)


def edited(name, folder, edit):
    """Return a copy of an HDF5 sample that `edit(file)` has changed."""
    path = shutil.copyfile(LEGACY / name, folder / "edited")
    with h5py.File(path, "r+") as file:
        edit(file)
    return path


def with_layers(name, folder, edit):
    """Return a copy of a whole Keras model whose list of layers `edit` has changed."""

    def edit_config(file):
        model = json.loads(file.attrs["model_config"])
        edit(model["config"]["layers"] if isinstance(model["config"], dict) else model["config"])
        file.attrs["model_config"] = json.dumps(model)

    return edited(name, folder, edit_config)


def written(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return path


def convolve(images, weight, bias, stride, pad=0):
    """A plain float64 convolution with ReLU, to check the readers against."""
    padded = np.pad(images, [(0, 0), (0, 0), (pad, pad), (pad, pad)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, weight.shape[2:], (2, 3))
    sums = np.einsum("nchwij,ocij->nohw", windows[:, :, ::stride, ::stride], weight, optimize=True)
    return np.maximum(sums + bias[:, None, None], 0)
