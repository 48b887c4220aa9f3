import base64
import io
import json
import re
from dataclasses import asdict, replace

import gymnasium
import numpy as np
import pytest
from PIL import Image

import nature_dqn as dqn
from nature_dqn.api.start import plan_start
from nature_dqn.cli.main import main
from nature_dqn.environments.factory import make_environment
from nature_dqn.explanation.embedding import embed
from nature_dqn.explanation.moments import peaks
from nature_dqn.explanation.recording import Recording
from nature_dqn.explanation.saliency import SPOTS, picture_saliency, vector_saliency
from nature_dqn.network.weights_file import save_model
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import fresh_model
from nature_dqn.settings import GameSettings

CARTPOLE = {"env": "CartPole-v1", "network": "8"}


class Corridor(gymnasium.Env):
    """It takes no render_mode, and draws nothing."""

    observation_space, action_space = gymnasium.spaces.Box(0, 9, (1,)), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.place = 0
        return np.float32([0]), {}

    def step(self, action):
        self.place += 1
        return np.float32([self.place]), 1, self.place == 9, False, {}


gymnasium.register("ExplainedCorridor-v0", Corridor)


def saved(path, policy=False, **settings):
    settings = plan_start([settings], {}, print).settings
    game = make_environment(settings)
    model = fresh_model(settings, len(game.actions), TorchRandom(1))
    architecture = replace(model.architecture, head=replace(model.architecture.head, policy=policy))
    save_model(path, replace(model, architecture=architecture, game_settings=asdict(game.settings)))
    return path


def recorded(path, steps):
    network = dqn.load_network(path, threads=1)
    recording = Recording(network, GameSettings(**network.game_settings), 0.5, 1)
    recording.play(steps, lambda done: None)
    return recording


def explained(weights, out, *words):
    assert main(["explain", str(weights), "--out", str(out), "--threads", "1", "--steps", "40", *words]) == 0
    page = (out / "index.html").read_text()
    assert {path.stem for path in out.glob("*.pdf")} == {"value", "actions", "tsne", "saliency"}
    return page, json.loads(re.search("const dots = (.*);", page)[1])


def test_peaks_are_local_maxima_that_lie_apart():
    curve = np.zeros(100)
    curve[[10, 12, 50, 90]] = 5, 6, 4, 1
    assert peaks(curve, 2) == [12, 50] and peaks(curve, 3) == [12, 50, 90] and peaks(np.ones(1), 3) == [0]


def test_saliency_finds_the_pixel_that_a_network_reads():
    state = np.random.default_rng(0).integers(100, size=(4, 84, 56), dtype=np.uint8)
    state[1, 22, 41] = 255
    heat = picture_saliency(lambda states: states[:, 1, 22, 41, None].astype(float), state)
    assert np.unravel_index(heat.argmax(), heat.shape) == (22 * SPOTS // 84, 41 * SPOTS // 56)
    assert heat[-1, 0] == 0


def test_saliency_of_a_vector():
    changes = vector_saliency(
        lambda states: states[:, 0, 0] @ [[2], [0], [-1]], np.float32([[[3, 3, 3]]]), np.ones(3)
    )
    assert changes.tolist() == [4, 0, 2]


@pytest.mark.parametrize("start", ["zeros", "copies"])
def test_a_moments_state_is_the_one_that_was_played(tmp_path, start):
    recording = recorded(saved(tmp_path / "w.h5", **CARTPOLE, history=3, history_start=start), 60)
    assert len(recording.moments) == 60 > len(recording.first_game) == recording.first_result.score
    for index, moment in enumerate(recording.moments):
        assert np.array_equal(recording.values(recording.state(index)[None])[0], moment.values)


def test_a_network_that_tells_no_states_apart_has_no_embedding(tmp_path):
    recording = recorded(saved(tmp_path / "w.h5", **CARTPOLE), 20)
    recording.network.set_weights([0 * weight for weight in recording.network.get_weights()])
    assert embed(recording) is None


@pytest.mark.slow
def test_the_shipped_agent_by_name_and_again(tmp_path):
    explained("pong", tmp_path, "--steps", "30")
    page, dots = explained("pong", tmp_path)
    assert "pong.h5 plays pong" in page and "http:" not in page and "https:" not in page
    screens = [Image.open(io.BytesIO(base64.b64decode(dot["screen"].partition(",")[2]))) for dot in dots]
    assert {screen.size for screen in screens} == {(160, 210)} and len({s.tobytes() for s in screens}) > 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "said", "has_screens"),
    [
        ({"game": "seaquest", "network": "linear", "policy": True}, "is a policy and has no values", True),
        (
            CARTPOLE | {"distributional": True, "v_min": 0, "v_max": 100, "dueling": True, "noisy": True},
            "hidden layer, ip1",
            True,
        ),
        ({"env": "ExplainedCorridor-v0", "network": "linear", "quantiles": 3}, "no hidden layer", False),
    ],
)
def test_other_networks(tmp_path, settings, said, has_screens):
    page, dots = explained(saved(tmp_path / "<b>.h5", **settings), tmp_path / "out")
    assert said in page and "<b>" not in page and {bool(dot["screen"]) for dot in dots} == {has_screens}


@pytest.mark.parametrize("name", ["index.html", "saliency.png"])
def test_the_users_file_is_kept(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(["explain", "pong", "--out", str(tmp_path)]) == 2 and name in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
