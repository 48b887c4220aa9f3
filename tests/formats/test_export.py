"""Real Keras, Caffe and ONNX Runtime load what `convert` writes, and give our Q-values."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import DATA

import nature_dqn as dqn
from nature_dqn.agent.backend import quickest_backend
from nature_dqn.agent.network import Network
from nature_dqn.cli.main import main
from nature_dqn.formats.caffe.solver import caffe_settings
from nature_dqn.formats.caffe.writer import write_caffe
from nature_dqn.formats.keras.writer import write_keras
from nature_dqn.loading import open_model
from nature_dqn.network.architecture import Activation, Architecture, Convolution, Dense, Head, LayerNorm
from nature_dqn.network.model import Model
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model
from nature_dqn.settings import SolverSettings, resolve

CAFFE = shutil.which("caffe")
CAFFE_PYTHON = os.environ.get("CAFFE_PYTHON") or (
    CAFFE and shutil.which("python", path=Path(CAFFE).resolve().parent)
)
SMALL = {"height": 36, "width": 40, "history": 2}
TRAINABLE = {
    "nature": {},
    "nips-dueling": {"network": "nips", "dueling": True},
    "linear-dueling": {"network": "linear", "dueling": True},
    "mario": {"network": "mario", "filler_std": 0.05, "height": 15, "width": 13},
    "simple-noisy": {"network": "simple", "noisy": True},
    "c51": {"network": "nips", "distributional": True, "v_min": -3},
    "leaky": {"network": "4x8/4leaky0.01,8leaky0.2", "dueling": True},
    "pooled": {"network": "4x5max2tanh,3x3samemax2elu,8sigmoid"},
    "quantiles": {"network": "nips", "quantiles": 5},
    "vectors": {"network": "8,8", "height": 1, "width": 4, "history": 1},
    "rainbow": {"preset": "rainbow", "network": "nips", "v_min": -3},
}
LEGACY = {
    "keras1.2_theano_th_same_model.h5": {},
    "keras2.2_same_model.h5": {},
    "kerasrl_dueling_max_model.h5": {"dueling": "max"},
    "kerasrl_dueling_avg_weights.h5f": {"dueling": "naive"},
}
IN_CAFFE = """
import sys, caffe, numpy as np
for name in sys.argv[1:]:
    solver = caffe.get_solver(name + "_solver.prototxt")
    net = solver.net
    net.copy_from(name + ".caffemodel.h5")
    frames = np.load(name + "_frames.npy")
    mask = np.ones(net.blobs["filter_input"].data.shape, np.float32)
    target = 3 * mask
    for blob, array in (("frames", frames), ("target_input", target), ("filter_input", mask)):
        net.blobs[blob].data[...] = array
    for layer, layer_name in zip(net.layers, net._layer_names):
        if layer.type != "MemoryData":  # pycaffe can feed only one of those
            net.forward(start=layer_name, end=layer_name)
    loss = float(net.blobs["loss"].data)
    np.savez(name + "_result.npz", q_values=net.blobs["q_values"].data, loss=loss)
"""


@pytest.fixture(scope="module")
def cases():
    """For each name a model, some states, and its Q-values for them."""
    models = {
        name: fresh_model(resolve(**SMALL | settings), 3, TorchRandom(1))
        for name, settings in TRAINABLE.items()
    }
    models = {name: replace(m, weights=[2 * weight for weight in m.weights]) for name, m in models.items()}
    for name, hints in LEGACY.items():
        models[name] = open_model(DATA / "legacy" / name, {}, hints, needs_game=False)
    rng, result = np.random.default_rng(0), {}
    for name, model in models.items():
        states = rng.integers(256, size=(32, *model.architecture.input_shape), dtype=np.uint8)
        if name in LEGACY:  # their weights are scaled for screens, and noise drives their sums far too high
            states = np.tile(np.load(DATA / "legacy" / "states.npz")["states"], (4, 1, 1, 1))
        if model.architecture.takes_vectors:
            states = rng.normal(size=(32, 4))
        exact = SolverSettings(backend=quickest_backend(model.architecture), float64=True)
        result[name] = model, states, Network(model.without_noise(), exact).q_values(states)
    return result


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", [*TRAINABLE, *LEGACY])
def test_plain_keras(cases, name, tmp_path):
    import keras

    model, states, expected = cases[name]
    write_keras(tmp_path / "net.keras", model)
    loaded = keras.saving.load_model(tmp_path / "net.keras")
    assert all(type(layer).__module__.startswith("keras.") for layer in loaded.layers)
    assert_close(loaded(states), expected)


@pytest.mark.parametrize("name", [*TRAINABLE, *LEGACY])
def test_onnx_runtime(cases, name, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    from nature_dqn.formats.onnx.writer import write_onnx

    model, states, expected = cases[name]
    write_onnx(tmp_path / "net.onnx", model, {})
    states = states.astype(np.float32) if model.architecture.takes_vectors else states
    (q_values,) = runtime.InferenceSession(tmp_path / "net.onnx").run(["q_values"], {"states": states})
    assert_close(q_values, expected)


@pytest.mark.parametrize("kind", ["layer norm", "image norm", "channel slopes", "output slopes"])
def test_onnx_of_normalizations_and_prelus(kind, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    from nature_dqn.formats.onnx.writer import write_onnx

    rng = np.random.default_rng(0)
    if kind.endswith("norm"):
        first = second = {"norm": LayerNorm(0.01, whole_image=kind == "image norm")}
    else:
        counts = 3 if kind == "channel slopes" else 3 * 3 * 4, 6
        first, second = ({"activation": Activation("relu", slopes=tuple(rng.random(n)))} for n in counts)
    chain = Convolution(3, (4, 4), (2, 2), **first), Dense(6, **second)
    architecture = Architecture((2, 8, 10), chain, Head(3, dueling="avg", value_inputs=3))
    model = Model(architecture, [rng.normal(0, 0.4, it.shape).astype("f4") for it in architecture.parameters])
    states = rng.integers(256, size=(5, 2, 8, 10), dtype=np.uint8)
    expected = Network.for_play(model, threads=1).q_values(states)
    write_onnx(tmp_path / "net.onnx", model, {})
    assert_close(runtime.InferenceSession(tmp_path / "net.onnx").run(None, {"states": states})[0], expected)
    if kind == "channel slopes":
        write_caffe_pair(tmp_path / "net.caffemodel.h5", model)
        assert_close(dqn.load_network(tmp_path / "net.caffemodel.h5", threads=1).q_values(states), expected)
    else:
        with pytest.raises(dqn.InputError, match="write .onnx or .keras"):
            write_caffe_pair(tmp_path / "net.caffemodel.h5", model)


def test_onnx_names_the_buttons_and_the_preprocessing(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    assert main(["convert", "pong", str(tmp_path / "pong.onnx")]) == 0
    stored = runtime.InferenceSession(tmp_path / "pong.onnx").get_modelmeta().custom_metadata_map
    assert json.loads(stored["buttons"]) == ["NOOP", "RIGHT", "LEFT"]
    assert json.loads(stored["preprocessing"]) == dqn.load_network("pong").game_settings


@pytest.mark.skipif(not CAFFE_PYTHON, reason="needs `caffe` on the PATH, or CAFFE_PYTHON")
def test_real_caffe(cases, tmp_path):
    rmsprop = resolve(
        preset="caffe", optimizer="caffe-rmsprop", learning_rate_policy="step", bias_rate_factor=2
    )
    for name, (model, states, _) in cases.items():
        write_caffe(
            tmp_path / f"{name}.caffemodel.h5", model, caffe_settings(rmsprop if name == "mario" else None)
        )
        frames = states[:, None, None] if model.architecture.takes_vectors else states / 255
        np.save(tmp_path / f"{name}_frames.npy", frames.astype(np.float32))
    caffe = subprocess.run(
        [CAFFE_PYTHON, "-c", IN_CAFFE, *cases], cwd=tmp_path, capture_output=True, text=True
    )
    assert caffe.returncode == 0, caffe.stderr[-2000:]
    for name, (_, _, expected) in cases.items():
        result = np.load(tmp_path / f"{name}_result.npz")
        assert_close(result["q_values"], expected)
        assert result["loss"] == pytest.approx(np.sum((expected - 3) ** 2) / (2 * len(expected)), rel=1e-5)


def write_caffe_pair(path, model):
    write_caffe(path, model, caffe_settings(None))


@pytest.mark.parametrize(
    ("write", "file"), [(write_keras, "net.keras"), (write_caffe_pair, "net.caffemodel.h5")]
)
@pytest.mark.parametrize(
    "name",
    [
        "nature",
        "nips-dueling",
        "simple-noisy",
        "kerasrl_dueling_max_model.h5",
        "c51",
        "leaky",
        "pooled",
        "vectors",
    ],
)
def test_we_read_it_back(cases, name, write, file, tmp_path):
    model, states, expected = cases[name]
    write(tmp_path / file, model)
    if name == "c51" and write is write_caffe_pair:
        with pytest.raises(dqn.InputError, match="is a reshape to"):
            dqn.load_network(tmp_path / file)
    else:
        assert_close(dqn.load_network(tmp_path / file, threads=1).q_values(states), expected)
