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


def test_the_least_padding_that_fits(tmp_path):
    net = layers(c1=(2, 3, 8, 8), c2=(3, 2, 4, 4), out=(4, 300))
    x = convolve(convolve(STATES[:, :3] / 255, *net["c1"], 4), *net["c2"], 2, pad=1)
    assert_gives(save(tmp_path / "net", net), dense(x, net["out"]), STATES[:, :3])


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
    with pytest.raises(ValueError, match="dueling="):
        dqn.load_network(save(tmp_path / "net", net))
    assert_gives(tmp_path / "net", value + advantage, dueling="naive")
    net["other"] = net.pop("fc_v")
    with pytest.raises(ValueError, match="nothing says whether"):
        dqn.load_network(save(tmp_path / "net", net), dueling="naive")


def test_two_heads_on_one_layer_are_a_policy_unless_told(tmp_path):
    net = layers(conv=(1, 4, 8, 8), l1=(1, 400), l2=(3, 400))
    x, path = convolve(STATES / 255, *net["conv"], 4), save(tmp_path / "net", net)
    logits = dense(x, net["l2"])
    assert dqn.load_network(path).architecture.head.policy
    assert_gives(path, logits)
    assert_gives(path, dense(x, net["l1"]) + logits - logits.max(axis=1, keepdims=True), dueling="max")


def test_no_layer_is_left_out(tmp_path):
    net = layers(conv=(1, 4, 8, 8), out=(3, 400), stray=(7, 11))
    with pytest.raises(dqn.InputError, match="do not make one network.*stray"):
        dqn.load_network(save(tmp_path / "net", net))
    with pytest.raises(dqn.InputError, match="'bn' is neither a convolution"):
        dqn.load_network(written(tmp_path / "net", {"out/W": net["out"][0], "bn/gamma": np.ones(3)}))
