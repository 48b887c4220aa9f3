import numpy as np
import pytest

from nature_dqn.errors import InputError
from nature_dqn.network.architecture import Activation, Architecture, Dense, Head
from nature_dqn.network.catalogue import build_architecture, network_settings
from nature_dqn.network.initializers import initial_weights
from nature_dqn.network.model import Model
from nature_dqn.randomness import TorchRandom
from nature_dqn.settings import Settings, resolve


def test_normalized_layers_are_spelled_as_they_were_given():
    text = "8x8/4ln,4x3max2lnelu,16lnlinear,8ln"
    architecture = build_architecture(resolve(network=text, dueling=True), 3)
    assert all(layer.norm for layer in architecture.layers)
    assert network_settings(architecture, resolve(dueling=True))["network"] == text


@pytest.mark.parametrize("filler", ["own", "he", "xavier"])
def test_normalization_starts_as_the_identity_and_leaves_the_other_initial_weights(filler):
    def initial(network):
        settings = resolve(network=network, filler=filler, noisy=True)
        architecture = build_architecture(settings, 3)
        return Model(architecture, initial_weights(architecture, settings, TorchRandom(1))).named_weights

    added = {"conv1.scale": [1] * 2, "conv1.shift": [0] * 2, "ip1.scale": [1] * 4, "ip1.shift": [0] * 4}
    np.testing.assert_equal(initial("2x8/4ln,4ln"), initial("2x8/4,4") | added)


def test_slopes_must_fit_their_layer():
    with pytest.raises(InputError, match="ip1 has 2 slopes, but 3 channels"):
        Architecture((1, 1, 4), (Dense(3, Activation("relu", slopes=(0.1, 0.2))),), Head(2))


@pytest.mark.parametrize("observation", ["grid", "vector"])
def test_a_grid_of_one_row_is_no_vector(observation):
    settings = Settings(env="Mine-v0", observation=observation, height=1, width=5, network="8")
    architecture = build_architecture(settings, 3)
    assert architecture.takes_grids == (observation == "grid")
    assert architecture.takes_vectors == (observation == "vector")
