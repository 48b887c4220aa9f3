"""Each backend against the plain dense form, and against finite differences."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from support import slow_but

from nature_dqn.agent.backend import create_backend
from nature_dqn.errors import InputError
from nature_dqn.network.architecture import (
    LINEAR,
    Activation,
    Architecture,
    Convolution,
    Dense,
    Head,
    LayerNorm,
    MaxPooling,
    same_padding,
)
from nature_dqn.network.initializers import factorised_noise
from nature_dqn.network.model import Model
from nature_dqn.settings import SolverSettings
from nature_dqn_backends.filter.patches import distinct_pairs, distinct_windows
from nature_dqn_backends.filter.sweep import order_of

TRUNK = Convolution(5, (4, 4), (2, 2), ((1, 1), (1, 1))), Convolution(70, (3, 2), (2, 1), ((0, 1), (2, 0)))
NORMALIZED = tuple(replace(layer, norm=LayerNorm()) for layer in TRUNK)
NETWORKS = {
    "linear": ((), Head(3), "squared"),
    "no relu": ((Convolution(3, (3, 5), (2, 3), activation=LINEAR), Dense(7, LINEAR)), Head(3), "euclidean"),
    "padded": ((*TRUNK, Dense(67)), Head(3), "huber"),
    "head on a convolution": (TRUNK, Head(3, dueling="naive"), "huber"),
    "two streams": ((*TRUNK, Dense(80)), Head(3, dueling="avg", value_inputs=33), "huber"),
    "dueling max": ((Dense(9),), Head(3, dueling="max"), "huber"),
    "leaky": (
        (
            *(replace(layer, activation=Activation("relu", 0.01)) for layer in TRUNK),
            Dense(67, Activation("relu", 0.3)),
        ),
        Head(3),
        "huber",
    ),
    "policy": ((Dense(9),), Head(3, policy=True), "cross-entropy"),
    "noisy atoms": ((TRUNK[0], Dense(12)), Head(3, 5, (-1, 1), "avg", 6), "cross-entropy"),
    "normalized": ((*NORMALIZED, Dense(67, Activation("relu", 0.3), LayerNorm(0.1))), Head(3), "huber"),
    "noisy normalized streams": (
        (NORMALIZED[0], Dense(80, norm=LayerNorm())),
        Head(3, dueling="avg", value_inputs=33),
        "huber",
    ),
}
POOLED = replace(
    TRUNK[0], activation=Activation("elu", 0.5), pooling=MaxPooling((3, 2), (2, 2), ((1, 1), (0, 1)))
)


def prelu(count):
    return Activation("relu", slopes=tuple(np.linspace(-0.5, 1.5, count).tolist()))


KERAS_ONLY = {
    "pooled": ((POOLED, Dense(9, Activation("tanh")), Dense(5, Activation("sigmoid"))), Head(3), "huber"),
    "normalized image": ((replace(POOLED, norm=LayerNorm(0.01, whole_image=True)),), Head(3), "huber"),
    "prelu": (
        (
            replace(POOLED, activation=prelu(5 * 6 * 8)),
            Convolution(4, (2, 2), (1, 1), activation=prelu(4), norm=LayerNorm()),
            Dense(9, prelu(9), LayerNorm()),
        ),
        Head(3, dueling="avg", value_inputs=4),
        "huber",
    ),
}


def activated(sums, layer):
    name, leak, slopes = layer.activation
    if slopes:
        shape = sums.shape[1:] if len(slopes) == sums[0].size else (-1, 1, 1)
        return np.where(sums > 0, sums, np.reshape(slopes, shape) * sums)
    if name == "elu":
        return np.where(sums > 0, sums, leak * np.expm1(sums))
    if name in ("tanh", "sigmoid"):
        return np.tanh(sums) if name == "tanh" else 1 / (1 + np.exp(-sums))
    return np.maximum(sums, leak * sums) if name == "relu" else sums


def normalized(sums, norm, scale, shift, second_stream):
    def standardized(part):
        axes = (1, 2, 3) if norm.whole_image else 1
        return (part - part.mean(axes, keepdims=True)) / np.sqrt(part.var(axes, keepdims=True) + norm.epsilon)

    streams = np.split(sums, [second_stream], axis=1) if second_stream else [sums]
    if scale.ndim < sums.ndim - 1:
        scale, shift = scale[:, None, None], shift[:, None, None]
    return np.concatenate([standardized(stream) for stream in streams], axis=1) * scale + shift


def dense_outputs(architecture, weights, noise, states):
    named = {
        parameter.name: weight for parameter, weight in zip(architecture.parameters, weights, strict=True)
    }

    def inner_product(name, bottom):
        weight, bias = named[f"{name}.weight"], named[f"{name}.bias"]
        if name in noise:
            inputs, outputs = noise[name]
            weight = weight + named[f"{name}.weight_sigma"] * np.outer(np.float64(outputs), inputs)
            bias = bias + named[f"{name}.bias_sigma"] * outputs
        return bottom.reshape(len(bottom), -1) @ weight.T + bias

    head = architecture.head
    top = states / 255 if states.dtype == np.uint8 else states
    for name, layer in zip(architecture.layer_names, architecture.layers, strict=True):
        if isinstance(layer, Dense):
            top = inner_product(name, top)
        else:
            windows = sliding_window_view(np.pad(top, ((0, 0), (0, 0), *layer.padding)), layer.kernel, (2, 3))
            windows = windows[:, :, :: layer.stride[0], :: layer.stride[1]]
            top = np.einsum("ncyxij,ocij->noyx", windows, named[f"{name}.weight"])
            top += named[f"{name}.bias"][:, None, None]
        if layer.norm:
            second_stream = head.value_inputs if layer is architecture.layers[-1] else 0
            top = normalized(top, layer.norm, named[f"{name}.scale"], named[f"{name}.shift"], second_stream)
        top = activated(top, layer)
        if pool := getattr(layer, "pooling", None):
            padded = np.pad(top, ((0, 0), (0, 0), *pool.padding), constant_values=-np.inf)
            top = sliding_window_view(padded, pool.kernel, (2, 3))[
                :, :, :: pool.stride[0], :: pool.stride[1]
            ].max((4, 5))
    top, shape = top.reshape(len(top), -1), (len(top), head.actions, head.atoms)
    if not head.dueling:
        return inner_product("q_values", top).reshape(shape)
    value = inner_product("value", top[:, : head.value_inputs or None])[:, None]
    advantages = inner_product("advantage", top[:, head.value_inputs :]).reshape(shape)
    baselines = {"avg": advantages.mean(1)[:, None], "max": advantages.max(1)[:, None], "naive": 0}
    return value + advantages - baselines[head.dueling]


def dense_loss(outputs, filter, target, weights, loss):
    filtered = filter[:, :, None] * outputs
    if loss == "cross-entropy":
        axis = 2 if outputs.shape[2] > 1 else 1
        each = -target * (filtered - np.log(np.exp(filtered).sum(axis, keepdims=True)))
    else:
        size = np.abs(filtered - target)
        each = np.where((size < 1) | (loss != "huber"), size**2 / 2, size - 0.5)
    return each.sum(axis=(1, 2)) @ weights / (len(weights) if loss == "euclidean" else 1)


class Problem:
    def __init__(self, name, backend, float64):
        layers, head, self.loss = (NETWORKS | KERAS_ONLY)[name]
        self.architecture = architecture = Architecture((2, 13, 16), layers, head, noisy="noisy" in name)
        self.rng = rng = np.random.default_rng(0)
        self.weights = [
            rng.normal(0, np.prod(p.shape[1:]) ** -0.5 / 2, p.shape) for p in architecture.parameters
        ]
        self.noise = factorised_noise(architecture, rng)
        # Like screens: a shared background with black parts and a few sprites, and one state twice.
        self.states = np.tile(rng.choice(np.uint8([0, 0, 90]), (2, 13, 1)), (7, 1, 1, 16))
        sprites = rng.random(self.states.shape) < 0.02
        self.states[sprites] = rng.integers(256, size=sprites.sum())
        self.states[6] = self.states[1]
        filter = np.ones((7, 3)) if head.policy else np.eye(3)[rng.integers(3, size=7)]
        self.inputs = (
            filter,
            filter[:, :, None] * rng.uniform(0, 3, (7, 3, head.atoms)),
            rng.uniform(0.2, 1, 7),
        )
        self.net = create_backend(
            architecture, SolverSettings(backend=backend, loss=self.loss, float64=float64)
        )
        self.net.set_weights(self.weights)
        self.net.set_noise(self.noise)

    def outputs(self, weights):
        return dense_outputs(self.architecture, weights, self.noise, self.states)

    def loss_with(self, place, change):
        weights = [weight + change if at == place else weight for at, weight in enumerate(self.weights)]
        return dense_loss(self.outputs(weights), *self.inputs, self.loss)


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("precision", slow_but(["single", "double"], "single"))
def test_outputs_and_gradients(name, precision, backend):
    problem = Problem(name, backend, float64=precision == "double")
    tolerance = {"single": 1e-5, "double": 1e-12}[precision]
    assert np.abs(problem.net.outputs(problem.states) - problem.outputs(problem.weights)).max() < tolerance
    for place, gradient in enumerate(problem.net.gradients(problem.states, *problem.inputs)):
        for _ in range(3):
            direction = problem.rng.normal(size=gradient.shape)
            rise = problem.loss_with(place, 1e-7 * direction) - problem.loss_with(place, -1e-7 * direction)
            assert (gradient * direction).sum() == pytest.approx(rise / 2e-7, rel=1e-4, abs=2e-5)
    total = problem.net.update(problem.states, *problem.inputs, 0.1).total
    assert total == pytest.approx(problem.loss_with(0, 0), rel=tolerance)


@pytest.mark.parametrize("precision", slow_but(["single", "double"], "single"))
@pytest.mark.parametrize("name", KERAS_ONLY)
def test_the_layers_that_only_keras_has(name, precision):
    test_outputs_and_gradients(name, precision, "keras")
    with pytest.raises(InputError, match="the filter backend cannot do"):
        Problem(name, "filter", float64=False)


@pytest.mark.parametrize(
    ("shape", "kernel", "stride"),
    [((1, 1, 1), 3, 1), ((3, 1, 7), 2, 2), ((70, 5, 1), 3, 2), ((7, 10, 10), 3, 1), ((17, 2, 3), 4, 4)],
)
def test_grids_of_floats_with_same_padding(shape, kernel, stride, backend):
    rng = np.random.default_rng(0)
    padding = tuple(same_padding(side, kernel, stride) for side in shape[1:])
    first = Convolution(6, (kernel, kernel), (stride, stride), padding, norm=LayerNorm())
    second = Convolution(4, (3, 3), (1, 1), ((1, 1), (1, 1)))
    states = rng.choice(np.float32([0, 0, 1, -2.5]), (5, *shape))
    inputs = np.ones((5, 2)), np.zeros((5, 2, 1)), np.ones(5)
    for layers in (first, second), (Dense(4),):
        architecture = Architecture(shape, layers, Head(2), takes_grids=True)
        assert not architecture.takes_vectors
        weights = [rng.normal(0, np.prod(p.shape[1:]) ** -0.5, p.shape) for p in architecture.parameters]
        net = create_backend(architecture, SolverSettings(backend=backend))
        net.set_weights(weights)
        expected = dense_outputs(architecture, weights, {}, states)
        assert net.outputs(states) == pytest.approx(expected, abs=1e-5)
        assert net.outputs(states[:1]) == pytest.approx(expected[:1], abs=1e-5)

        step = 1e-7 * rng.normal(size=weights[0].shape)
        moved = dense_outputs(architecture, [weights[0] + step, *weights[1:]], {}, states)
        rise = dense_loss(moved, *inputs, "huber") - dense_loss(expected, *inputs, "huber")
        assert (net.gradients(states, *inputs)[0] * step).sum() == pytest.approx(rise, rel=1e-3)


@pytest.mark.parametrize("name", ["normalized", "noisy normalized streams", "normalized image", "prelu"])
@pytest.mark.parametrize("grids", [False, True])
def test_the_keras_file_of_normalized_layers_and_slopes(name, grids, tmp_path):
    import keras

    from nature_dqn.formats.keras.writer import write_keras

    problem = Problem(name, "keras", float64=False)
    model = Model(replace(problem.architecture, takes_grids=grids), problem.weights).without_noise()
    write_keras(tmp_path / "net.keras", model)
    states = problem.states / 255 if grids else problem.states
    expected = dense_outputs(model.architecture, model.weights, {}, problem.states)[..., 0]
    assert np.array(keras.saving.load_model(tmp_path / "net.keras")(states)) == pytest.approx(
        expected, abs=1e-5
    )


def test_a_backend_gets_only_the_features_that_it_lists(monkeypatch):
    class Plain:
        def __init__(self, architecture, settings):
            self.activations = [(layer.relu, layer.leak, layer.smooth) for layer in architecture.layers]

    monkeypatch.setattr(
        "nature_dqn.agent.backend.find_backend", lambda name: SimpleNamespace(load=lambda: Plain)
    )
    backend = create_backend(Architecture((2, 13, 16), (POOLED, Dense(3)), Head(3)), SolverSettings())
    assert backend.activations == [(False, 0.5, "elu"), (True, 0, "")]
    with pytest.raises(InputError, match="cannot do layer normalization"):
        create_backend(Architecture((2, 13, 16), NORMALIZED, Head(3)), SolverSettings())


@pytest.mark.parametrize(
    ("machine", "features", "gpus", "doubles"),
    [
        ("x86_64", [], [], True),
        ("x86_64", ["+avx512f"], [], False),
        ("aarch64", [], [], False),
        ("x86_64", [], ["one"], False),
    ],
)
def test_where_tensorflow_doubles_a_single_state(machine, features, gpus, doubles, monkeypatch):
    from nature_dqn_backends.keras import on_tensorflow

    monkeypatch.setenv("TF_ENABLE_ONEDNN_OPTS", "1")
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(on_tensorflow, "TARGET_FEATURES", features)
    monkeypatch.setattr(on_tensorflow.tf.config, "get_visible_devices", lambda kind: gpus)
    monkeypatch.setattr(on_tensorflow.tf.config.experimental, "enable_op_determinism", lambda: None)
    assert on_tensorflow.Framework(SolverSettings()).doubles_single_state == doubles
    problem = Problem("padded", "keras", float64=False)
    expected = problem.outputs(problem.weights)[:1]
    assert problem.net.outputs(problem.states[:1]) == pytest.approx(expected, abs=1e-5)


def test_a_normalizations_shift_counts_as_a_bias_and_its_scale_as_a_weight(backend):
    problem = Problem("noisy normalized streams", backend, float64=False)
    settings = SolverSettings(backend=backend, optimizer="sgd", bias_rate_factor=3, max_grad_norm=0.5)
    net = create_backend(problem.architecture, settings)
    net.set_weights(problem.weights)
    net.set_noise(problem.noise)
    gradients = net.gradients(problem.states, *problem.inputs)
    rate = 0.5 / np.sqrt(sum(np.square(gradient).sum() for gradient in gradients))
    assert rate < 1
    net.update(problem.states, *problem.inputs, 1.0)
    arrays = zip(problem.architecture.parameters, problem.weights, gradients, net.get_weights(), strict=True)
    for parameter, before, gradient, after in arrays:
        factor = 3 if parameter.role in ("bias", "bias_sigma", "shift") else 1
        assert after == pytest.approx(before - factor * rate * gradient, abs=1e-6)


@pytest.mark.parametrize("optimizer", ["rmsprop", "caffe-rmsprop", "sgd", "adam"])
def test_each_rule_with_clipping_and_decay(optimizer, backend):
    """A linear net whose error is clipped to 1 has its input as its gradient."""
    settings = SolverSettings(backend=backend, optimizer=optimizer, max_grad_norm=2, weight_decay=0.1)
    settings = replace(settings, adam_epsilon=0.01, momentum=0.5 * (optimizer == "sgd"))
    net = create_backend(Architecture((1, 1, 3), (), Head(1)), settings)
    weights, mean, square, velocity = np.array([1.0, -2.0, 0.5, 0.25]), 0, 0, 0
    net.set_weights([weights[None, :3], weights[3:]])
    for step, inputs in enumerate(np.array([[0.1, -0.2, 0.3], [4, 2, -2], [-0.5, 0, 1]]), 1):
        net.update(inputs[None, None, None], np.ones((1, 1)), np.full((1, 1, 1), -100), np.ones(1), 0.01)
        gradient = np.append(inputs, 1)
        gradient = gradient * min(1, 2 / np.linalg.norm(gradient)) + 0.1 * weights
        first, second = (0.9, 0.999) if optimizer == "adam" else (0.95, 0.95)
        mean, square = first * mean + (1 - first) * gradient, second * square + (1 - second) * gradient**2
        velocity = 0.5 * velocity + gradient
        steps = {
            "rmsprop": gradient / np.sqrt(np.abs(square - mean**2) + 0.01),
            "caffe-rmsprop": gradient / (np.sqrt(square) + 0.01),
            "sgd": velocity,
            "adam": mean / (1 - first**step) / (np.sqrt(square / (1 - second**step)) + 0.01),
        }
        weights = weights - 0.01 * steps[optimizer]
        assert np.append(*net.get_weights()) == pytest.approx(weights, abs=1e-6)


def test_the_target_network_stands_still_until_it_is_copied(backend):
    problem = Problem("padded", backend, float64=False)
    net = problem.net
    for _ in range(2):
        before = net.outputs(problem.states)
        net.copy_to_target()
        net.update(problem.states, *problem.inputs, 0.01)
        assert np.array_equal(net.outputs(problem.states, "target"), before)
        assert not np.allclose(net.outputs(problem.states), before)


def test_a_states_outputs_do_not_depend_on_the_rest_of_a_large_batch():
    problem = Problem("padded", "filter", float64=False)
    states = problem.rng.choice(np.uint8([0, 0, 90, 200]), (150, 2, 13, 16))
    alone = [problem.net.outputs(state[None])[0] for state in states]
    assert np.array_equal(problem.net.outputs(states), alone)


def test_an_anticipated_gradient_is_dropped_when_the_weights_change(backend):
    problem = Problem("padded", backend, float64=False)
    problem.net.anticipate(problem.states, *problem.inputs)
    problem.net.set_weights([problem.weights[0] + 1, *problem.weights[1:]])
    total = problem.net.update(problem.states, *problem.inputs, 0.01).total
    assert total == pytest.approx(problem.loss_with(0, 1), rel=1e-5)


@given(st.integers(0, 2**32), st.tuples(*[st.integers(1, 3)] * 4), st.integers(1, 4))
def test_distinct_windows_and_pairs_rebuild_all_windows(seed, geometry, colours):
    (height, width, down, across), rng = geometry, np.random.default_rng(seed)
    pictures = np.tile(rng.integers(colours, size=(2, 6, 7), dtype=np.int32), (3, 1, 1, 1))
    pictures[rng.random(pictures.shape) < 0.05] = 0
    windows = sliding_window_view(pictures, (height, width), (2, 3))[:, :, ::down, ::across]
    numbers, distinct = distinct_windows(pictures, height, width, down, across)
    assert np.array_equal(distinct[numbers], windows.transpose(0, 2, 3, 1, 4, 5).reshape(*numbers.shape, -1))
    assert len(np.unique(distinct, axis=0)) == len(distinct)
    rows, starts, uses = distinct_pairs(distinct, colours)
    assert np.array_equal(rows[starts[:-1, None] + uses], distinct.T)
    assert len(rows) == sum(len(set(column)) for column in distinct.T)


def test_the_filter_backend_imports_no_framework():
    program = (
        "import sys, numpy, nature_dqn\n"
        "nature_dqn.create_learner(3, backend='filter').q_values(numpy.zeros((1, 4, 84, 84), 'uint8'))\n"
        "sys.exit(any(name in sys.modules for name in ('tensorflow', 'keras', 'jax')))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.slow
def test_these_tests_pass_on_jax():
    chosen = "keras and (torch7 or layers and not double or narrow_lrmult) and not these_tests"
    chosen += " or test_own or test_example"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        Path(__file__).parent,
        "-k",
        chosen,
    ]
    result = subprocess.run(
        command, env=os.environ | {"KERAS_BACKEND": "jax"}, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout


@given(st.integers(1, 90), st.integers(1, 9))
def test_each_thread_tries_every_task_once(tasks, threads):
    for thread in range(threads + 1):
        assert sorted(order_of(tasks, thread, threads)) == list(range(tasks))
