import numpy as np
import pytest

from nature_dqn.comparison.near_ties import explains

LAYERS = ["conv1", "conv2", "ip1", "q_values"]


def activations(in_conv2):
    return {"conv1": np.array([0, 1.0]), "conv2": np.array([in_conv2, 1.0]), "ip1": np.array([0, 1.0])}


@pytest.mark.parametrize(
    ("layer", "explained"),
    [("conv1", True), ("conv2", True), ("ip1", False), ("q_values", False), ("", False)],
)
def test_a_tie_explains_only_its_own_and_earlier_layers(layer, explained):
    assert explains(layer, LAYERS, activations(0), activations(1e-8)) == explained


@pytest.mark.parametrize(("first", "second"), [(0, 0), (1e-8, 2e-8), (0, 1e-3)])
def test_agreement_and_a_gap_beyond_rounding_are_no_ties(first, second):
    assert not explains("conv1", LAYERS, activations(first), activations(second))
