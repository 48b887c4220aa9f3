import numpy as np
import pytest
from support import DATA

from nature_dqn.errors import InputError, RunError
from nature_dqn.network.architecture import Activation, Architecture, Convolution, Dense, Head, LayerNorm
from nature_dqn.network.model import Model
from nature_dqn.network.weights_file import read_model, save_model
from nature_dqn.storage.tree import read_tree, write_tree


def small_model():
    layers = Convolution(2, (3, 2), (2, 1), ((1, 0), (0, 2))), Dense(4)
    architecture = Architecture((2, 5, 4), layers, Head(3, 2, (-1.0, 1.0), "avg", 2), noisy=True)
    weights = [
        np.arange(np.prod(p.shape), dtype=np.float32).reshape(p.shape) / 8 + index
        for index, p in enumerate(architecture.parameters)
    ]
    return Model(architecture, weights, {"game": "pong", "action_set": "0,3,4"}, {"step": 7})


def assert_is_the_small_model(model):
    assert model.architecture == small_model().architecture
    assert (model.game_settings, model.provenance) == (small_model().game_settings, {"step": 7})
    np.testing.assert_equal(model.weights, small_model().weights)


def test_a_model_comes_back_as_it_was(tmp_path):
    save_model(tmp_path / "w.h5", small_model())
    assert_is_the_small_model(read_model(tmp_path / "w.h5"))


def test_format_version_1_still_opens():
    assert_is_the_small_model(read_model(DATA / "formats" / "weights_v1.h5"))


def test_weights_that_are_not_finite_never_replace_good_ones(tmp_path):
    save_model(tmp_path / "w.h5", model := small_model())
    model.weights[1][0] = np.nan
    with pytest.raises(RunError, match="conv1.bias is not finite"):
        save_model(tmp_path / "w.h5", model)
    assert_is_the_small_model(read_model(tmp_path / "w.h5"))


@pytest.mark.parametrize(("bias", "cause"), [([np.inf, 0], "not finite"), ([0.0], "must have shape")])
def test_wrong_weights_under_a_valid_checksum_are_refused(tmp_path, bias, cause):
    tree = read_tree(DATA / "formats" / "weights_v1.h5", "weights", 1)
    tree["weights"]["conv1.bias"] = np.array(bias)
    write_tree(tmp_path / "w.h5", "weights", 1, tree)
    with pytest.raises(InputError, match=cause):
        read_model(tmp_path / "w.h5")


def test_normalization_slopes_and_grids_come_back(tmp_path):
    prelu = Activation("relu", slopes=(0.25, -0.5))
    layers = (
        Convolution(2, (1, 1), (1, 1), activation=prelu, norm=LayerNorm(1e-3, whole_image=True)),
        Dense(4, norm=LayerNorm()),
    )
    architecture = Architecture((2, 1, 4), layers, Head(3), takes_grids=True)
    weights = [np.ones(parameter.shape, np.float32) for parameter in architecture.parameters]
    save_model(tmp_path / "w.h5", Model(architecture, weights))
    model = read_model(tmp_path / "w.h5")
    assert model.architecture == architecture
    assert model.named_weights["conv1.scale"].shape == (2, 1, 4)
