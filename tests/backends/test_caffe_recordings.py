"""Masked-Q nets against recordings from Caffe 1.0."""

import json

import numpy as np
import pytest
from support import DATA

from nature_dqn.agent.backend import create_backend
from nature_dqn.agent.schedules import learning_rate
from nature_dqn.network.architecture import LINEAR, Architecture, Convolution, Dense, Head
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model
from nature_dqn.settings import Settings, resolve
from nature_dqn.settings.resolve import layered

CASES = json.loads((DATA / "caffe" / "manifest.json").read_text())["cases"]
SOLVERS = [(name, solver) for name, case in CASES.items() for solver in case.get("solvers", ())]


def architecture_of(case):
    units = {name: shape[0] for name, shape in case["layers"].items()}
    layers = (Dense(units["ip1"], LINEAR),)
    if case["net"] == "mario":
        layers = (
            Convolution(units["conv1"], (8, 8), (1, 1)),
            Convolution(units["conv2"], (4, 4), (2, 2)),
            Dense(units["ip1"]),
        )
    return Architecture((case["channels"], case["height"], case["width"]), layers, Head(case["actions"]))


class Recording:
    def __init__(self, name, backend, **settings):
        case = CASES[name]
        self.arrays = dict(np.load(DATA / "caffe" / case["arrays"]))
        self.architecture = architecture_of(case)
        factors = {
            "bias_rate_factor": case["lr_mult"]["bias"],
            "bias_decay_factor": case["decay_mult"]["bias"],
        }
        chosen = {"backend": backend, "loss": "euclidean", "update_every": 1} | factors | settings
        self.settings = Settings(**layered(chosen))
        self.net = create_backend(self.architecture, self.settings)
        self.net.set_weights(self.parameters("init"))

    def parameters(self, prefix):
        return [self.arrays[f"{prefix}.{parameter.name}"] for parameter in self.architecture.parameters]

    def inputs(self, batch, target=None):
        frames, filter, recorded = (self.arrays[name][batch] for name in ("frames", "filter", "target"))
        return frames, filter, (recorded if target is None else target)[..., None], np.ones(len(frames))


def assert_close(found, recorded, tolerance=1e-5):
    found = np.reshape(found, np.shape(recorded))
    assert np.abs(found - recorded).max() <= tolerance * np.abs(recorded).max()


@pytest.mark.parametrize("name", CASES)
def test_forward_and_backward(name, backend):
    recording = Recording(name, backend)
    net, arrays = recording.net, recording.arrays
    assert_close(net.outputs(arrays["frames"][0]), arrays["q_values"])
    for prefix, target in (("", None), ("dense_target.", arrays["dense_target.target"])):
        inputs = recording.inputs(0, target)
        for found, recorded in zip(net.gradients(*inputs), recording.parameters("grad"), strict=True):
            assert_close(found, recorded)
        assert_close(net.update(*inputs, 0.0).total, arrays[f"{prefix}loss"])


@pytest.mark.parametrize("name", CASES)
def test_the_filter_backends_blobs(name):
    recording = Recording(name, "filter")
    net, arrays = recording.net.net(), recording.arrays
    blobs = net.forward_backward(*recording.inputs(0))
    for blob in ("q_values", "filtered_q_values"):
        assert_close(blobs[blob].data, arrays[blob])
        assert_close(blobs[blob].diff, arrays[f"blob_grad.{blob}"])
    for layer in recording.architecture.layer_names:
        assert_close(net.tower.activation(blobs, layer), arrays[f"activation.{layer}"])


@pytest.mark.parametrize(("name", "solver_name"), SOLVERS)
def test_five_solver_steps(name, solver_name, backend):
    solver = CASES[name]["solvers"][solver_name]
    ours = {
        "base_lr": "learning_rate",
        "lr_policy": "learning_rate_policy",
        "gamma": "learning_rate_gamma",
        "stepsize": "learning_rate_steps",
        "delta": "rms_epsilon",
    }
    settings = {ours.get(key, key): value for key, value in solver.items() if key != "type"}
    optimizer = {"SGD": "sgd", "RMSProp": "caffe-rmsprop"}[solver["type"]]
    recording = Recording(name, backend, optimizer=optimizer, **settings)
    for step in range(1, 6):
        losses = recording.net.update(*recording.inputs(step - 1), learning_rate(recording.settings, step))
        # As the size of the residual: the square of a small one magnifies a Q-value's last bit.
        residuals = np.sqrt(2 * np.array([losses.total, recording.arrays[f"{solver_name}.losses"][step - 1]]))
        assert residuals[0] == pytest.approx(residuals[1], abs=1e-6)
        if step in (1, 5):
            recorded = recording.parameters(f"{solver_name}.step{step}")
            for found, expected in zip(recording.net.get_weights(), recorded, strict=True):
                assert np.abs(found - expected).max() < 1e-6


@pytest.mark.parametrize("name", ["mario_original_fillers", "simple_original_fillers"])
def test_the_named_networks_and_their_fillers(name):
    case, recording = CASES[name], Recording(name, "filter")
    sizes = {"history": case["channels"], "height": case["height"], "width": case["width"]}
    model = fresh_model(resolve(network=case["net"], filler_std=1, **sizes), case["actions"], TorchRandom(1))
    assert model.architecture == recording.architecture
    for ours, caffes in zip(model.weights, recording.parameters("init"), strict=True):
        assert ours.std() == pytest.approx(caffes.std(), rel=0.15)
    assert np.abs(model.weights[-2]).max() == pytest.approx(
        np.abs(recording.parameters("init")[-2]).max(), rel=0.1
    )
