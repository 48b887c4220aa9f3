"""Files saved by the real libraries give the Q-values that those libraries computed."""

import shutil

import numpy as np
import pytest
from formats.samples import FILES, LEGACY, STATES, TORCH7, assert_gives, needed_hints

import nature_dqn as dqn

pytestmark = pytest.mark.usefixtures("in_process")


@pytest.mark.parametrize("name", FILES)
def test_each_file_under_another_name(name, tmp_path):
    assert_gives(shutil.copyfile(LEGACY / name, tmp_path / "weights"), name, **needed_hints(name))


@pytest.mark.parametrize("name", [name for name in FILES if FILES[name]["companion"]])
def test_each_file_with_its_architecture(name):
    assert_gives(LEGACY / name, name, architecture=LEGACY / FILES[name]["companion"])


@pytest.mark.parametrize("name", ["narrow", "full_conv1"])
@pytest.mark.parametrize("entry", ["model", "best_model", None])
def test_torch7(name, entry):
    recorded = np.load(TORCH7 / "t7_expected.npz")
    assert_gives(
        TORCH7 / f"{name}.t7", recorded[f"q_{name}_{entry or 'model'}"], recorded["input"], entry=entry
    )


@pytest.mark.parametrize(
    "name",
    [
        "keras1.2_theano_th_same_model.h5",
        "keras2.2_two_stream_dueling_model.h5",
        "kerasrl_dueling_max_model.h5",
    ],
)
def test_on_the_keras_backend(name):
    network = dqn.load_network(LEGACY / name, backend="keras", **needed_hints(name))
    np.testing.assert_allclose(network.q_values(STATES), FILES[name]["expected_q"], rtol=0, atol=1e-4)


@pytest.mark.parametrize(("name", "hint"), [(name, hint) for name in FILES for hint in needed_hints(name)])
def test_what_has_no_safe_convention_is_asked_for(name, hint):
    with pytest.raises(ValueError, match=f"Pass {hint}="):
        dqn.load_network(LEGACY / name, **needed_hints(name) | {hint: None})


def test_conventions_are_reported(caplog):
    dqn.load_network(LEGACY / "keras0.2_theano_weights.h5")
    for convention in ("flip true", "input scale 1/255", "strides 4,2,1", "padding 0,0,0", "oldest-first"):
        assert convention in caplog.text


def test_hints_about_the_pixels():
    name = "chainer1_nature.h5"
    assert_gives(LEGACY / name, name, STATES[:, ::-1], frame_order="newest-first")
    assert_gives(LEGACY / name, name, STATES / 255 / 255, input_scale=1)


@pytest.mark.parametrize(
    ("hints", "cause"),
    [
        ({"flatten": "chw"}, "the file says that flatten is hwc"),
        ({"strides": [2, 2, 1]}, "the file says that strides"),
        ({"strides": "4,2"}, "3 convolutions"),
        ({"padding": "same"}, "the file says that padding"),
        ({"input_size": 80}, "the file says that input_size"),
        ({"dueling": "avg"}, "the file says that dueling is none"),
        ({"entry": "model"}, "does not apply"),
        ({"flaten": "chw"}, "Did you mean flatten"),
        ({"flatten": "whc"}, "must be chw or hwc"),
        ({"input_scale": "1/0"}, "must be like 1/255"),
        ({"architecture": LEGACY / "caffe_nature.prototxt"}, "not the JSON"),
        ({"architecture": LEGACY / "keras0.3_theano_2013net_weights.json"}, "do not fit"),
    ],
)
def test_wrong_hints_are_refused(hints, cause):
    with pytest.raises(dqn.InputError, match=cause):
        dqn.load_network(LEGACY / "keras2.2_channels_last_model.h5", **hints)
