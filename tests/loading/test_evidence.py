"""The pixel scale is judged by a network's outputs on real screens."""

from dataclasses import replace

import numpy as np
import pytest
from formats.samples import PUBLIC, STATES, assert_gives, needs_public, written

import nature_dqn as dqn
from nature_dqn.formats.caffe.solver import caffe_settings
from nature_dqn.formats.caffe.writer import write_caffe
from nature_dqn.loading import open_model, shipped_agent
from nature_dqn.loading.inspection import inspected
from nature_dqn.network.weights_file import read_model

pytestmark = pytest.mark.usefixtures("in_process")


def scale_of(path, game=None, **hints):
    finding = inspected(path, hints, {"game": game} if game else {})["findings"]["input_scale"]
    return finding["value"], finding["status"]


def as_chainer(path, game, first_factor=1.0, bias_factor=1.0):
    """Write a shipped agent in a format that does not store the scale."""
    weights = read_model(shipped_agent(game)).weights
    arrays = {f"l{index}/W": weight for index, weight in enumerate(weights[::2])}
    arrays |= {f"l{index}/b": bias * bias_factor for index, bias in enumerate(weights[1::2])}
    arrays["l0/W"] = arrays["l0/W"] * first_factor
    return written(path, arrays)


@pytest.mark.parametrize("game", ["pong", "breakout"])
@pytest.mark.parametrize("is_game_known", [False, True])
def test_a_trained_network_shows_that_it_divides(tmp_path, game, is_game_known):
    path = as_chainer(tmp_path / "net", game)
    assert scale_of(path, game if is_game_known else None) == (1 / 255, "weighed")


def test_a_network_of_bytes_shows_it(tmp_path):
    """Beside sums of bytes, biases count for next to nothing."""
    assert scale_of(as_chainer(tmp_path / "net", "breakout", 1 / 255, 0)) == (1, "weighed")


def test_a_network_that_has_just_begun_to_learn_is_not_taken_for_one_of_bytes(tmp_path):
    """Its biases make the actions agree under 1/255, where its outputs are as small as one of bytes gives."""
    rng = np.random.default_rng(0)
    learnt = np.outer(rng.normal(size=8), np.ones(256)).reshape(8, 4, 8, 8)
    arrays = {"conv/W": learnt / 1000, "out/W": rng.normal(0, 0.003, (4, 3200)), "out/b": np.full(4, 0.1)}
    assert scale_of(written(tmp_path / "net", arrays)) == (None, "unknown")


def test_where_both_scales_give_usual_outputs_it_asks(tmp_path):
    path = as_chainer(tmp_path / "net", "breakout", 1 / 255)
    with pytest.raises(dqn.InputError, match="--input-scale 1/255 or --input-scale 1"):
        dqn.load_network(path)


@pytest.mark.slow
def test_play_settles_what_the_outputs_do_not(tmp_path):
    path = as_chainer(tmp_path / "net", "breakout", 1 / 255)
    finding = open_model(path, {"game": "breakout"}, {"padding": "1,0,0"}).provenance["findings"][
        "input_scale"
    ]
    assert (finding["value"], finding["status"]) == (1, "played")


def test_initial_weights_keep_the_convention(tmp_path):
    rng = np.random.default_rng(0)
    arrays = {"conv/W": rng.normal(0, 0.01, (8, 4, 8, 8)), "out/W": rng.normal(0, 0.01, (4, 3200))}
    assert scale_of(written(tmp_path / "net", arrays)) == (1 / 255, "assumed")


@pytest.mark.parametrize(("factor", "scale"), [(1, 1 / 255), (1 / 255, 1)])
def test_the_ram_is_judged_too(tmp_path, factor, scale):
    rng = np.random.default_rng(0)
    learnt = np.outer(rng.normal(size=32), rng.normal(size=128))
    arrays = {"l1/W": factor * learnt / 10, "l2/W": rng.normal(size=(4, 32))}
    assert scale_of(written(tmp_path / "net", arrays), "breakout") == (scale, "weighed")


@pytest.mark.parametrize("with_prototxt", [False, True])
def test_our_caffe_export_states_its_scale(tmp_path, with_prototxt):
    model = read_model(shipped_agent("pong"))
    model = replace(model, weights=[weight / 4 for weight in model.weights])  # it looks like one of bytes
    write_caffe(tmp_path / "net.caffemodel.h5", model, caffe_settings(None))
    hints = {"architecture": tmp_path / "net.prototxt"} if with_prototxt else {}
    assert scale_of(tmp_path / "net.caffemodel.h5", **hints) == (1 / 255, "read")
    assert_gives(tmp_path / "net.caffemodel.h5", dqn.load_network(model).q_values(STATES), **hints)


@needs_public
@pytest.mark.parametrize(
    ("name", "game", "scale"),
    [
        ("deephack_gopher.caffemodel", "gopher", 1),
        ("deephack_seaquest.caffemodel", "seaquest", 1),
        ("grzego_breakout_q_18h.h5", "breakout", 1 / 255),
        ("grzego_breakout_a3c.h5", "breakout", 1 / 255),
        ("muupan_breakout_a3c.h5", "breakout", 1 / 255),
        ("kerasrl_ms_pacman.h5f", "ms_pacman", 1 / 255),
    ],
)
def test_public_files_with_and_without_their_game(name, game, scale):
    assert scale_of(PUBLIC / name) == scale_of(PUBLIC / name, game) == (scale, "weighed")
