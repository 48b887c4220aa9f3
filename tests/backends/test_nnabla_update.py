"""How nnabla-rl, whose curves we compare with, differs from 2015: against a recording from it."""

import numpy as np
import pytest
from recorded_batch import ACTIONS, NEXT_STATES, ONLINE, REWARDS, STATES, TARGET, TERMINALS
from support import DATA

import nature_dqn as dqn

RECORDED = dict(np.load(DATA / "nnabla" / "update.npz"))
DOUBLED_GRADIENT = {"clip_delta": 0.5, "rms_epsilon": 0.0025}


def errors_of_updates(backend, **settings):
    learner = dqn.create_learner(actions=6, backend=backend, padding=0, **settings)
    learner.set_weights(ONLINE, TARGET)
    start = np.concatenate(ONLINE[1::2])
    for recorded in RECORDED["biases"]:
        learner.learn(STATES, ACTIONS, REWARDS, NEXT_STATES, TERMINALS)
        biases = np.concatenate(learner.get_weights()[1::2])
        yield np.linalg.norm(biases - recorded) / np.linalg.norm(recorded - start)


def test_its_update_is_ours_with_a_doubled_gradient(backend):
    assert max(errors_of_updates(backend, **DOUBLED_GRADIENT)) < 1e-3


@pytest.mark.parametrize("settings", [{}, {"clip_delta": 0.5}, {"rms_epsilon": 0.0025}], ids=str)
def test_the_2015_update_and_either_flag_alone_differ(settings):
    assert min(errors_of_updates("filter", **settings)) > 1e-2


def test_its_first_weights_are_hes():
    def deviations(**settings):
        weights = dqn.create_learner(actions=6, backend="filter", **settings).get_weights()
        return np.array([tensor.std() for tensor in weights])

    assert RECORDED["first_deviations"] == pytest.approx(deviations(filler="he"), rel=0.05)
    assert RECORDED["first_deviations"][::2] / deviations()[::2] == pytest.approx(np.sqrt(6), rel=0.05)
