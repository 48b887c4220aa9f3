"""Caffe and Chainer files without an architecture, whose names say nothing of the order."""

import numpy as np
import pytest
from formats.samples import STATES, assert_gives, convolve, written

import nature_dqn as dqn

pytestmark = pytest.mark.usefixtures("in_process")


def layers(**shapes):
    rng = np.random.default_rng(0)
    return {
        name: (rng.normal(0, np.prod(shape[1:]) ** -0.5, shape), rng.normal(0, 0.1, shape[0]))
        for name, shape in shapes.items()
    }


def save(path, net, pattern="{name}/{role}"):
    parts = [(name, index, array) for name, arrays in net.items() for index, array in enumerate(arrays)]
    return written(
        path, {pattern.format(name=name, index=n, role="Wb"[n]): array for name, n, array in parts}
    )


def dense(inputs, layer):
    return inputs.reshape(len(inputs), -1) @ layer[0].T + layer[1]


@pytest.mark.parametrize("pattern", ["{name}/{role}", "data/{name}/{index}"])
def test_equal_widths_under_misleading_names(tmp_path, pattern):
    net = layers(e=(4, 4, 8, 8), d=(4, 4, 4, 4), c=(4, 4, 3, 3), b=(9, 196), ab=(9, 9), a=(3, 9))
    x = STATES / 255
    for name, stride in (("e", 4), ("d", 2), ("c", 1)):
        x = convolve(x, *net[name], stride)
    expected = dense(dense(dense(x, net["b"]).clip(0), net["ab"]).clip(0), net["a"])
    assert_gives(save(tmp_path / "net", net, pattern), expected)


def test_paddings_that_fit_alike_are_listed(tmp_path):
    net = layers(c1=(2, 3, 8, 8), c2=(3, 2, 4, 4), out=(4, 300))
    x = convolve(convolve(STATES[:, :3] / 255, *net["c1"], 4), *net["c2"], 2, pad=1)
    with pytest.raises(ValueError, match=r"--conv-padding 0,1\n.*--conv-padding 1,1\n"):
        dqn.load_network(save(tmp_path / "net", net))
    assert_gives(tmp_path / "net", dense(x, net["out"]), STATES[:, :3], input_size=84, padding="0,1")


@pytest.mark.parametrize(
    ("kernels", "windows", "listed"),
    [
        ((8, 4, 4, 3), 1, "--input-size 84x84 --strides 4,2,2,1 "),
        ((8, 4, 3), 4 * 4, "--input-size 64x64 --strides 4,2,1 "),
        ((5, 5), 3 * 3, "--input-size 84x84 --strides 5,5 "),
        ((4, 4), 9 * 9, "--input-size 42x42 --strides 2,2 "),  # 84x84 fits too, with the usual strides
    ],
)
def test_a_geometry_that_merely_fits_is_not_taken(tmp_path, kernels, windows, listed):
    net = layers(
        **{f"c{depth}": (4, 4, side, side) for depth, side in enumerate(kernels)}, out=(3, 4 * windows)
    )
    with pytest.raises(ValueError, match=listed):
        dqn.load_network(save(tmp_path / "net", net))


def test_at_a_known_size_the_only_strides_that_fit_are_taken(tmp_path):
    net = layers(conv=(2, 4, 3, 3), out=(3, 2 * 8 * 8))
    states = STATES[:, :, 30:40, 30:40]
    expected = dense(convolve(states / 255, *net["conv"], 1), net["out"])
    assert_gives(save(tmp_path / "net", net), expected, states, input_size=10)


def test_an_activation_for_each_layer(tmp_path):
    net = layers(conv=(1, 4, 8, 8), l1=(7, 400), l2=(5, 7), out=(3, 5))
    hidden = dense(np.tanh(dense(convolve(STATES / 255, *net["conv"], 4), net["l1"])), net["l2"])
    path = save(tmp_path / "net", net)
    assert_gives(path, dense(hidden, net["out"]), activation="relu,tanh,linear")
    with pytest.raises(ValueError, match="3 hidden layers, but activation has 2"):
        dqn.load_network(path, activation=["relu", "tanh"])


def test_other_sizes_and_strides_need_hints(tmp_path):
    net, states = layers(c1=(2, 4, 8, 8), out=(4, 2 * 17 * 12)), STATES[:, :, :42, :32]
    with pytest.raises(ValueError, match="input_size=.*strides="):
        dqn.load_network(save(tmp_path / "net", net))
    expected = dense(convolve(states / 255, *net["c1"], 2, pad=0)[:, :, :17, :12], net["out"])
    assert_gives(tmp_path / "net", expected, states[:, :, :40, :30], input_size="40x30", strides=[2])


def test_two_streams_are_told_apart_by_name(tmp_path):
    net = layers(conv=(1, 4, 8, 8), fc_a=(5, 400), fc_v=(5, 400), first=(1, 5), second=(3, 5))
    x = convolve(STATES / 255, *net["conv"], 4)
    value, advantage = (
        dense(dense(x, net[a]).clip(0), net[b]) for a, b in [("fc_v", "first"), ("fc_a", "second")]
    )
    assert_gives(save(tmp_path / "net", net), value + advantage - advantage.mean(axis=1, keepdims=True))
    assert_gives(tmp_path / "net", value + advantage, dueling="naive")
    net["other"] = net.pop("fc_v")
    with pytest.raises(ValueError, match="nothing says whether"):
        dqn.load_network(save(tmp_path / "net", net), dueling="naive")


@pytest.mark.parametrize(
    ("value", "other", "kind"),
    [
        ("V", "A", "dueling"),
        ("fc_v", "fc_a", "dueling"),
        ("stateValue", "actionAdvantages", "dueling"),
        ("critic_linear", "actor_linear", "policy"),
        ("v", "pi", "policy"),
        ("value_head", "action_head", "unknown"),
        ("l1", "l2", "unknown"),
    ],
)
@pytest.mark.parametrize("pattern", ["{name}/{role}", "policy_net/{name}/{role}"])
def test_two_heads_on_one_layer_are_told_by_their_names(tmp_path, value, other, kind, pattern):
    net = layers(conv=(1, 4, 8, 8), **{value: (1, 400), other: (3, 400)})
    features = convolve(STATES / 255, *net["conv"], 4)
    logits = dense(features, net[other])
    q_values = dense(features, net[value]) + logits - logits.mean(axis=1, keepdims=True)
    path = save(tmp_path / "net", net, pattern)
    if kind == "unknown":
        with pytest.raises(ValueError, match="--dueling-kind avg.*--dueling-kind none"):
            dqn.load_network(path)
    else:
        assert_gives(path, q_values if kind == "dueling" else logits)
    assert_gives(path, q_values, dueling="avg")
    assert_gives(path, logits, dueling="none")


def test_more_outputs_than_buttons_are_not_taken_for_actions(tmp_path):
    net = layers(conv=(1, 4, 8, 8), out=(3 * 200, 400))
    outputs = dense(convolve(STATES / 255, *net["conv"], 4), net["out"])
    with pytest.raises(ValueError, match="--distribution quantiles:200"):
        dqn.load_network(path := save(tmp_path / "net", net))
    assert_gives(path, outputs.reshape(-1, 3, 200).mean(axis=2), distribution="quantiles:200")
    assert_gives(path, outputs, distribution="none")
    with pytest.raises(ValueError, match="600 outputs do not fit"):
        dqn.load_network(path, distribution="51:-10:10")
    with pytest.raises(ValueError, match="--distribution ATOMS:LOWEST:HIGHEST"):
        dqn.load_network(save(path, layers(conv=(1, 4, 8, 8), out=(3 * 21, 400))))


def test_no_layer_is_left_out(tmp_path):
    net = layers(conv=(1, 4, 8, 8), out=(3, 400), stray=(7, 11))
    with pytest.raises(dqn.InputError, match="do not make one network.*stray"):
        dqn.load_network(save(tmp_path / "net", net))
    with pytest.raises(dqn.InputError, match="'bn' is neither a convolution"):
        dqn.load_network(written(tmp_path / "net", {"out/W": net["out"][0], "bn/gamma": np.ones(3)}))
