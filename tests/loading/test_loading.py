"""`open_model`, and the commands `inspect` and `convert`."""

import json
import shutil

import pytest
from formats.samples import LEGACY, TORCH7, assert_gives, with_layers

from nature_dqn.cli.main import main
from nature_dqn.errors import InputError
from nature_dqn.loading import open_model
from nature_dqn.network.weights_file import read_model
from nature_dqn.settings import GameSettings

pytestmark = pytest.mark.usefixtures("in_process")
SETTLED = {"input_scale": "1/255", "frame_order": "oldest-first"}  # so nothing is played
THREE, FOUR, SIX = TORCH7 / "narrow.t7", LEGACY / "chainer1_nature.h5", LEGACY / "chainer7_2013net.h5"


def command(*words):
    return main([str(word) for word in words])


@pytest.fixture
def ours(tmp_path):
    flags = "--game", "Pong-v0", "--grey", "ale", "--input-scale", "1/255", "--frame-order", "oldest-first"
    assert command("convert", THREE, tmp_path / "weights.h5", *flags) == 0
    return tmp_path / "weights.h5"


@pytest.mark.parametrize(
    ("path", "game", "actions"),
    [
        (SIX, "breakout", "0,1,3,4,11,12"),
        (FOUR, "breakout", "0,1,3,4"),
        (THREE, "pong", "0,3,4"),
        (SIX, "pong", "0,1,3,4,11,12"),
    ],
)
def test_outputs_are_matched_to_an_action_set(path, game, actions):
    settings = open_model(path, {"game": game}, SETTLED).game_settings
    assert GameSettings(**settings) == GameSettings(game=game, action_set=actions)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "pass --game"),
        ({"game": "pong"}, r"4 outputs, but the action sets of pong have 3 \(2015\), 6 \(ale\)"),
        ({"game": "breakout", "action_set": "full"}, "4 outputs, but action set full of breakout has 18"),
        ({"game": "breakout", "history": 3}, "history is 3, but the network was made for 4"),
    ],
)
def test_a_game_that_does_not_fit_is_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        open_model(FOUR, given, SETTLED)


def test_our_file_knows_its_game_and_the_user_has_the_last_word(ours):
    settings = open_model(ours, {"pool": "none"}, {}).game_settings
    assert GameSettings(**settings) == GameSettings(game="pong", action_set="0,3,4", grey="ale", pool="none")
    assert open_model(ours, {"game": "freeway"}, {}).game_settings["action_set"] == "0,2,5"


def test_a_run_folder_gives_its_best_network_and_says_so(ours):
    notes = []
    open_model(ours.parent, {}, {}, say=notes.append)
    best = shutil.copyfile(ours, ours.with_name("best.h5"))
    open_model(ours.parent, {}, {}, say=notes.append)
    assert notes == [f"Using {file}, from step 0." for file in (ours, best)]


def test_a_converted_file_needs_no_hints(tmp_path, capsys):
    name, out = "keras2.2_channels_first_weights.h5", tmp_path / "new" / "net.h5"
    assert command("convert", LEGACY / name, out) == 2
    assert "--flatten chw" in capsys.readouterr().err
    assert command("convert", LEGACY / name, out, "--flatten", "chw", "--json") == 0
    assert json.loads(capsys.readouterr().out)["files"] == [str(out)]
    assert_gives(out, name)
    assert read_model(out).provenance["findings"]["flatten"]["status"] == "given"


def test_convert_overwrites_only_when_told(ours, capsys):
    ours.with_name("net.prototxt").write_text("mine")
    assert command("convert", ours, ours.with_name("net.caffemodel.h5")) == 2
    assert "net.prototxt exists" in capsys.readouterr().err
    assert ours.with_name("net.prototxt").read_text() == "mine"
    assert command("convert", ours, ours.with_name("net.caffemodel.h5"), "--force") == 0
    assert command("convert", ours, ours.with_name("net.tflite")) == 2


def test_inspect_shows_what_is_unknown(capsys):
    assert command("inspect", LEGACY / "keras2.2_same_weights.h5", "--json") == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["producer"], facts["unknown"]) == ("Keras 2.2.4, weights only", ["flatten"])
    assert [layer["output"] for layer in facts["layers"]] == [
        [4, 21, 21],
        [6, 11, 11],
        [8, 11, 11],
        [16],
        [4],
    ]
    assert command("inspect", LEGACY / "keras2.2_same_weights.h5") == 0
    text = capsys.readouterr().out
    assert "2,1+2,1" in text and "--flatten chw or --flatten hwc" in text


def test_inspect_shows_our_file(ours, capsys):
    assert command("inspect", ours) == 0
    text = capsys.readouterr().out
    assert all(part in text for part in ("nature-dqn, format 3", "Torch7", "0,3,4", "padding 1, ReLU"))


def test_inspect_gives_an_older_files_own_version(capsys):
    assert command("inspect", LEGACY.parent / "formats/weights_v1.h5") == 0
    assert "nature-dqn, format 1" in capsys.readouterr().out


def test_a_name_in_a_file_cannot_steer_the_terminal(tmp_path, capsys):
    layer = {"class_name": "Odd\x1b[2J", "config": {"name": "odd\x1b[2J"}}
    assert (
        command("inspect", with_layers("keras2.2_2013net_model.h5", tmp_path, lambda it: it.append(layer)))
        == 2
    )
    assert "\x1b" not in capsys.readouterr().err


def test_an_architecture_in_another_encoding_is_named(tmp_path):
    saved = tmp_path / "net.prototxt"
    saved.write_text((LEGACY / "caffe_nature_h5.prototxt").read_text(), "utf-16")
    with pytest.raises(InputError, match="net.prototxt is not UTF-8"):
        open_model(LEGACY / "caffe_nature.caffemodel.h5", {}, {"architecture": saved}, needs_game=False)


@pytest.mark.parametrize("name", ["seaquest", "pong-v2", "pong.bin", "ALE/Pong-v5"])
def test_only_a_shipped_agents_plain_name_stands_for_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"does not exist, and is not the name of a shipped agent \(.*pong"):
        open_model(name, {}, {})
