"""The presets that have dqn_zoo's values, against updates recorded from rlax and optax."""

import numpy as np
import pytest
from recorded_batch import ACTIONS, NEXT_STATES, REWARDS, STATES, TERMINALS
from support import DATA

import nature_dqn as dqn
from nature_dqn.agent.replay.batch import Batch
from nature_dqn.settings import resolve

PRESETS = "prioritized", "c51", "qr-dqn", "rainbow"
RECORDED = {preset: dict(np.load(DATA / "rlax" / f"{preset}.npz")) for preset in PRESETS}
LIMIT = 1e-3  # on the relative error of any parameter's change, in single precision


def importance_weights(preset):
    """dqn_zoo clips weight × error, and we clip the error. These weights make our gradient equal to its."""
    weights = RECORDED[preset]["importance"].astype(float)
    if preset != "prioritized":
        return weights
    errors = RECORDED[preset]["errors"]
    return np.minimum(weights * errors, 1) / np.minimum(errors, 1)


def noise_at(recorded, net, update, layers):
    def factors(layer, side):
        return recorded[f"{net} noise/{layer}.{side}"][update].astype(np.float32)

    return {layer: (factors(layer, "inputs"), factors(layer, "outputs")) for layer in layers}


def replayed(preset, backend="filter", weights=None, **settings):
    """Make the ten updates. Return the worst relative error of a parameter's change, and the errors."""
    recorded = RECORDED[preset]
    if preset == "rainbow":  # the preset has the paper's 1.5e-4
        settings = {"adam_epsilon": 0.005 / 32} | settings
    learner = dqn.create_learner(6, preset=preset, backend=backend, network="4x8/4,4x4/2,2x3,8", **settings)
    names = [parameter.name for parameter in learner.architecture.parameters]
    start = [recorded[f"online/{name}"].astype(np.float32) for name in names]
    learner.set_weights(start, [recorded[f"target/{name}"].astype(np.float32) for name in names])
    discounts = learner.settings.discount ** resolve(preset=preset).n_step * ~TERMINALS

    errors = []
    for update, importance in enumerate(importance_weights(preset) if weights is None else weights):
        if layers := learner.architecture.noisy_layers:
            for net in ("online", "target"):
                learner.backend.set_noise(noise_at(recorded, net, update, layers), net)
        batch = Batch(STATES, ACTIONS, REWARDS, discounts, NEXT_STATES, importance)
        errors.append(learner.update(learner.inputs(batch), 1).errors)

    mismatches = []
    for name, before, after in zip(names, start, learner.get_weights(), strict=True):
        change = recorded[f"change/{name}"]
        mismatches.append(np.linalg.norm(after - before - change) / np.linalg.norm(change))
    return max(mismatches), np.array(errors)


@pytest.mark.parametrize("preset", PRESETS)
def test_ten_updates_match(preset, any_backend):
    mismatch, errors = replayed(preset, any_backend)
    assert mismatch < LIMIT
    np.testing.assert_allclose(errors, RECORDED[preset]["errors"], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("prioritized", {"double": False}),
        ("prioritized", {"loss": "squared"}),
        ("prioritized", {"loss_reduction": "mean"}),
        ("prioritized", {"rms_epsilon": 0.01}),
        ("prioritized", {"centered": False}),
        ("prioritized", {"weights": RECORDED["prioritized"]["importance"].astype(float)}),
        ("c51", {"double": True}),
        ("c51", {"loss_reduction": "sum"}),
        ("c51", {"v_max": 9}),
        ("c51", {"adam_epsilon": 1.5e-4}),
        ("qr-dqn", {"double": True}),
        ("qr-dqn", {"loss_reduction": "sum"}),
        ("qr-dqn", {"clip_delta": 0.5}),
        ("qr-dqn", {"max_grad_norm": 0}),
        ("rainbow", {"double": False}),
        ("rainbow", {"loss_reduction": "sum"}),
        ("rainbow", {"discount": 0.99 ** (1 / 3)}),
        ("rainbow", {"conv_gradient_factor": 0.5**0.5}),
        ("rainbow", {"weights": np.ones((10, 32))}),
    ],
    ids=lambda value: value if isinstance(value, str) else min(value),
)
def test_wrong_settings_fail(preset, settings):
    mismatch, _ = replayed(preset, **settings)
    assert mismatch > 10 * LIMIT
