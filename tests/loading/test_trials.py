import numpy as np
import pytest
from formats.samples import LEGACY, PUBLIC, edited, needs_public, written

from nature_dqn.errors import InputError
from nature_dqn.loading import open_model, trials

pytestmark = pytest.mark.usefixtures("in_process")
BARE = LEGACY / "keras2.2_channels_last_weights.h5"


def findings(path, game="breakout", **hints):
    found = open_model(path, {"game": game}, hints).provenance["findings"]
    return {name: (finding["value"], finding["status"]) for name, finding in found.items()}


@pytest.fixture
def script(monkeypatch):
    """Have trials earn what `points(candidate)` says, give or take one."""

    def use(points, blind=0):
        monkeypatch.setattr(
            trials.Trials, "play", lambda _, candidate, number: points(candidate) + number % 2
        )
        monkeypatch.setattr(trials.Trials, "play_blind", lambda _, candidate, count: [blind] * count)

    return use


def test_a_clear_winner_is_taken_and_named(script, capsys):
    script(lambda candidate: 9 * (candidate == ("chw", 1, "newest-first")))
    found = findings(BARE)
    assert [found[name] for name in ("flatten", "input_scale", "frame_order")] == [
        ("chw", "played"),
        (1, "played"),
        ("newest-first", "played"),
    ]
    assert "Flatten chw wins" in capsys.readouterr().err


def test_a_narrow_lead_does_not_unseat_a_convention(script):
    script(lambda candidate: 9 * (candidate[0] == "chw") + (candidate[1] == 1))
    found = findings(BARE)
    assert (found["flatten"], found["input_scale"]) == (("chw", "played"), (1 / 255, "assumed"))


@pytest.mark.parametrize(
    ("points", "blind"), [(lambda _: 9, 0), (lambda candidate: 9 * ("chw" in candidate), 9)]
)
def test_an_open_flatten_order_needs_a_winner_that_uses_the_screen(script, points, blind):
    script(points, blind)
    with pytest.raises(InputError, match="--flatten chw or --flatten hwc"):
        findings(BARE)


def test_sizes_that_fit_alike_are_played_or_listed(script, tmp_path):
    def shrink(file):  # 8x8 windows: 80x80 unpadded, or 64x64 with `same`
        layers = [name.decode() for name in file.attrs["layer_names"]]
        first = next(file[name] for name in layers if name.startswith("dense"))
        kernel = first.attrs["weight_names"][0]
        weights = first.pop(kernel)[...]
        first[kernel] = weights[: len(weights) // 81 * 64]

    path = edited(
        "keras2.2_2013net_model.h5",
        tmp_path,
        lambda file: (file.attrs.pop("model_config"), shrink(file["model_weights"])),
    )
    with pytest.raises(InputError, match=r"--input-size 80x80 .*padding 0,0\n.*64x64 .*same,same"):
        open_model(path, {}, {"flatten": "hwc"}, needs_game=False)
    script(lambda candidate: 9 * ("64x64" in candidate[-1]))
    model = open_model(path, {"game": "breakout"}, {"flatten": "hwc"})
    assert (model.architecture.input_shape, model.game_settings["height"]) == ((4, 64, 64), 64)


def test_a_lone_unusual_geometry_must_use_the_screen(script, tmp_path):
    rng = np.random.default_rng(0)
    arrays = {"conv/W": rng.normal(size=(1, 4, 8, 8)), "out/W": rng.normal(size=(4, 51 * 39))}
    path = written(tmp_path / "net", arrays)
    script(lambda _: 9, blind=9)
    with pytest.raises(InputError, match="--input-size 210x160"):
        findings(path)
    script(lambda _: 9)
    assert findings(path)["input_size"][0] == (210, 160)


def test_random_weights_keep_the_conventions(monkeypatch):
    monkeypatch.setattr(trials, "MOST_TRIALS", 3)
    found = findings(LEGACY / "kerasrl_dueling_max_model.h5", "space_invaders", frame_order="oldest-first")
    assert (found["input_scale"], found["dueling"]) == ((1 / 255, "assumed"), ("max", "assumed"))


@needs_public
def test_a_trained_network_with_its_frames_reversed(tmp_path):
    def reverse(file):
        file["0/0/W"][...] = np.flip(file["0/0/W"][...], 1)

    path = edited(PUBLIC / "muupan_breakout_a3c.h5", tmp_path, reverse)
    assert findings(path, input_scale=1 / 255)["frame_order"] == ("newest-first", "played")
