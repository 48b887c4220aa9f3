"""The presets against their authors' configurations, and against the settings that version 0.1 wrote."""

import shutil
import tomllib
from dataclasses import asdict

import pytest
from support import DATA

from nature_dqn.network.catalogue import build_architecture
from nature_dqn.settings import resolve
from nature_dqn.settings.presets import PRESETS
from nature_dqn.sweeps.grid import plan_runs

RELEASED = sorted((DATA / "formats" / "presets_v1").glob("*.toml"))


@pytest.mark.parametrize(
    ("preset", "rate", "epsilon", "target_frames", "start", "norm"),
    [
        ("prioritized", 0.00025 / 4, 0.01 / 32**2 / 4**2, 120_000, 50_000, 0),
        ("c51", 0.00025, 0.01 / 32, 40_000, 50_000, 10),
        ("qr-dqn", 0.00005, 0.01 / 32, 40_000, 50_000, 10),
        ("rainbow", 0.00025 / 4, 1.5e-4, 32_000, 20_000, 10),
        ("der", 0.0001, 1.5e-4, 8_000, 1_600, 10),
        ("dopamine", 0.00025, 1e-5, 32_000, 20_000, 0),
        ("dopamine-adam", 6.25e-5, 0.00015, 32_000, 20_000, 0),
        ("dopamine-c51", 0.00025, 0.0003125, 32_000, 20_000, 0),
        ("dopamine-rainbow", 0.0000625, 0.00015, 32_000, 20_000, 0),
        ("dopamine-qr", 0.00005, 0.0003125, 32_000, 20_000, 0),
    ],
)
def test_values_in_their_authors_units(preset, rate, epsilon, target_frames, start, norm):
    """All of these authors average the loss, and RMSProp's epsilon scales with the gradient's square."""
    ours = resolve(preset=preset)
    scale = 1 if ours.averages_loss else ours.batch_size
    if ours.loss == "squared":  # ours is half of the squared error
        scale /= 2
    own_epsilon = ours.adam_epsilon / scale if ours.optimizer == "adam" else ours.rms_epsilon / scale**2
    assert (ours.learning_rate, own_epsilon, ours.max_grad_norm) == pytest.approx((rate, epsilon, norm))
    assert (4 * ours.target_every, ours.learn_start, ours.frame_cap) == (target_frames, start, 108_000)


@pytest.mark.parametrize(("preset", "features"), [("der", (64, 3, 3)), ("dopamine", (64, 11, 11))])
def test_what_the_convolutions_give(preset, features):
    assert build_architecture(resolve(preset=preset), 4).shapes[-2] == features


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_released_settings_mean_what_they_meant(file):
    stored, now = asdict(resolve(file)), asdict(resolve(preset=file.stem, backend="keras"))
    assert tomllib.loads(file.read_text()).items() <= stored.items()
    assert (stored["protocol"], stored["conv_gradient_factor"]) == ("2015", 1)
    assert {name: stored[name] for name in stored if stored[name] != now[name]} == PRESETS[file.stem].former
    assert resolve(file, preset="der") == resolve(preset="der")


@pytest.mark.parametrize("file", RELEASED, ids=lambda file: file.stem)
def test_a_released_sweep_goes_on_as_it_began(file, tmp_path):
    folder = tmp_path / f"{resolve(file).game}-{file.stem}-seed1"
    folder.mkdir()
    shutil.copy(file, folder / "settings.toml")
    begun, fresh = plan_runs(tmp_path, [], {"preset": file.stem, "seeds": "1,2"}, {}, 0)
    assert (begun.settings, begun.episodes) == (resolve(file), 30)
    assert fresh.settings.protocol == "30-minute"
