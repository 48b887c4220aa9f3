"""What `eval` does with foreign networks, and what it says of them."""

import json

import numpy as np
import pytest
from formats.samples import MORE, PUBLIC, needs_public, written

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.environments.atari.preprocessing import observe
from nature_dqn.settings import GameSettings

pytestmark = pytest.mark.usefixtures("in_process")
BRIEFLY = "--episodes 1 --max-frames 200 --threads 1"


def said(capsys, line, status=0):
    assert main(line.split()) == status
    return "".join(capsys.readouterr())


@pytest.fixture
def always_left(tmp_path):
    """A network of the RAM, with three outputs."""
    return written(tmp_path / "net", {"l1/W": np.zeros((3, 128)), "l1/b": np.array([0.0, 0, 1])})


def test_buttons_are_named_and_so_is_a_constant_choice(always_left, capsys, tmp_path):
    game = "--game breakout --action-set fire,RIGHT,LEFT --input-scale 1"
    text = said(capsys, f"eval {always_left} {game} {BRIEFLY}")
    assert "picked LEFT in every state" in text and "does not use" not in text
    others = [
        said(capsys, f"{line} {game}")
        for line in (f"inspect {always_left}", f"convert {always_left} {tmp_path}/a.h5")
    ]
    assert all("0 FIRE, 1 RIGHT, 2 LEFT (action set 1,3,4)" in each for each in (text, *others))


def test_gyms_indices_get_a_message(always_left, capsys):
    text = said(capsys, f"eval {always_left} --game breakout --action-set 1,2,3 --input-scale 1 {BRIEFLY}")
    assert "breakout does not use UP" in text and "pass --action-set FIRE,RIGHT,LEFT" in text
    assert "--action-set FIRE,RIGHT,LEFT" in said(capsys, f"eval {always_left} --game breakout", 2)


def test_a_network_of_the_ram_sees_the_ram():
    game = dqn.Game("breakout", height=1, width=128)
    assert np.array_equal(game.step(1).observation, game.emulator.ale.getRAM()[None])


def test_a_window_of_vectors_is_found_from_the_env(tmp_path, capsys):
    """It pushes the way that the pole turns, by the newer of two observations."""
    path = written(tmp_path / "net", {"l1/W": np.outer([-1.0, 1], [0, 0, 0, 0, 0, 0, 1, 1])})
    assert main(f"eval {path} --env CartPole-v1 --episodes 2 --json".split()) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["game_settings"]["history"], result["only_action"]) == (2, None) and result["mean"] > 150
    assert "pass its environment as --env" in said(capsys, f"eval {path} --game pong", 2)


def test_keras_is_chosen_for_pooling_unless_a_backend_is_named(tmp_path, capsys):
    path = MORE / "keras1_pooled_model.h5"
    network = dqn.load_network(path)
    network.save(tmp_path / "ours.h5")
    assert network.settings.backend == "keras"
    assert dqn.load_network(tmp_path / "ours.h5").architecture == network.architecture
    assert "max pooling 3x3, stride 2" in said(capsys, f"inspect {path}")
    with pytest.raises(dqn.InputError, match="filter backend cannot do the activation tanh"):
        dqn.load_network(path, backend="filter")


def test_a_crop():
    frame = np.random.default_rng(0).integers(256, size=(210, 160, 1), dtype=np.uint8)
    settings = GameSettings(crop="35:195", resize="nearest", height=80, width=80)
    assert np.array_equal(observe([frame], settings), frame[35:195:2, ::2, 0])
    game = dqn.Game("pong", crop="34:194,8:160")
    cropped = [frame[34:194, 8:] for frame in game.pool.frames()]
    assert np.array_equal(game.observation, observe(cropped, GameSettings()))
    for crop, cause in (("194:34", "TOP:BOTTOM"), ("top", "TOP:BOTTOM"), ("34:211", "beyond the screen")):
        with pytest.raises(dqn.InputError, match=cause):
            dqn.Game("pong", crop=crop)


@needs_public
@pytest.mark.slow
def test_the_caffe_dqn_plays_gopher():
    result = dqn.evaluate(PUBLIC / "deephack_gopher.caffemodel", game="gopher", episodes=1, max_frames=3000)
    assert result.mean > 0 and result.only_action is None  # under 1/255 it scores 0
