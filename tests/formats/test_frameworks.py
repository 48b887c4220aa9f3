"""The samples in data/legacy/more give the outputs of the libraries that saved them."""

import json
import os
import shutil

import numpy as np
import pytest
from formats.samples import EXPECTED, MORE, PUBLIC, STATES, VECTORS, assert_gives, needs_public, needs_torch

import nature_dqn as dqn
from nature_dqn.loading import open_model

AT_84, AT_80 = STATES[:4], STATES[:4, :, :80, :80]
SAMPLES = [
    ("keras1_norm_before.h5", AT_84, {}),
    ("keras1_norm_after.h5", AT_84, {}),
    ("keras1_norm_before.h5", AT_84, {"architecture": MORE / "keras1_norm_before.json"}),
    ("keras1_norm_after.h5", AT_84, {"architecture": MORE / "keras1_norm_after.yaml"}),
    ("keras1_pooled_model.h5", AT_84, {}),
    ("chainer.npz", AT_84, {}),
    ("tf1_scoped", AT_84, {}),
    ("tf1_same", AT_80, {}),
    ("tf1_one_file.ckpt", AT_80, {"pooling": "2,0,0", "input_size": 80}),
    ("kerasrl2_atari.h5f", AT_84, {}),
    ("kerasrl2_atari_dueling.h5f", AT_84, {}),
    ("kerasrl2_cartpole.h5f", VECTORS, {}),
    ("kerasrl2_cartpole_dueling.h5f", VECTORS, {}),
    pytest.param("dqn.cleanrl_model", AT_84, {}, marks=needs_torch),
    pytest.param("c51.cleanrl_model", AT_84, {}, marks=needs_torch),
    pytest.param("torch_old.pth", AT_80, {}, marks=needs_torch),
    pytest.param("sb3_cartpole.zip", VECTORS, {}, marks=needs_torch),
]


@pytest.mark.parametrize(("name", "states", "hints"), SAMPLES)
def test_each_sample(in_process, name, states, hints):
    assert_gives(MORE / name, EXPECTED[name], states, **hints)


@pytest.mark.parametrize("ending", [".index", ".data-00000-of-00001", ".meta", "folder"])
def test_a_checkpoint_by_any_of_its_files(in_process, tmp_path, ending):
    for file in MORE.glob("tf1_scoped.*"):
        shutil.copy(file, tmp_path / f"model[1]-500{file.suffix}")
    path = tmp_path if ending == "folder" else tmp_path / f"model[1]-500{ending}"
    assert_gives(path, EXPECTED["tf1_scoped"], AT_84)


def test_a_checkpoint_named_after_a_game_comes_before_the_shipped_agent(in_process, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file in MORE.glob("tf1_scoped.*"):
        shutil.copy(file, f"pong{file.suffix}")
    assert_gives("pong", EXPECTED["tf1_scoped"], AT_84)


@pytest.mark.parametrize(
    ("ending", "cause"), [(".index", ".data file"), (".data-00000-of-00001", "index is missing")]
)
def test_half_a_checkpoint(tmp_path, ending, cause):
    with pytest.raises(dqn.InputError, match=cause):
        dqn.load_network(shutil.copy(MORE / f"tf1_scoped{ending}", tmp_path))


def test_what_a_checkpoint_leaves_open_is_asked_for(in_process):
    with pytest.raises(dqn.InputError, match="--max-pooling"):
        dqn.load_network(MORE / "tf1_one_file.ckpt")


@pytest.mark.parametrize("roles", [("weights", "biases"), ("kernel", "bias")])
def test_a_checkpoint_laid_out_as_dopamines_c51(in_process, tmp_path, roles):
    import tensorflow as tf

    shapes = {"Conv": (8, 8, 4, 2), "Conv_1": (4, 4, 2, 3), "Conv_2": (3, 3, 3, 3)}
    shapes |= {"fully_connected": (363, 5), "fully_connected_1": (5, 6 * 51)}
    rng = np.random.default_rng(0)
    top = AT_84.transpose(0, 2, 3, 1).astype("f4") / 255
    variables = {}
    for (name, shape), stride in zip(shapes.items(), (4, 2, 1, None, None), strict=True):
        weight = rng.normal(0, 2 * np.prod(shape[:-1]) ** -0.5, shape).astype("f4")
        bias = rng.normal(0, 0.1, shape[-1]).astype("f4")
        for role, array in zip(roles, (weight, bias), strict=True):
            variables[f"Online/{name}/{role}"] = array
            variables[f"Online/{name}/{role}/Adam"] = variables[f"Target/{name}/{role}"] = 0 * array
        sums = tf.nn.conv2d(top, weight, stride, "SAME") if stride else tf.reshape(top, (4, -1)) @ weight
        top = tf.nn.relu(logits := sums + bias)
    path = str(tmp_path / "tf_ckpt-199")
    tf.compat.v1.train.Saver({name: tf.Variable(array) for name, array in variables.items()}).save(None, path)
    probabilities = tf.nn.softmax(tf.reshape(logits, (4, 6, 51))).numpy()
    assert_gives(path, probabilities @ np.linspace(-10, 10, 51), AT_84)
    assert_gives(path, probabilities @ np.linspace(0, 20, 51), AT_84, distribution="51:0:20")


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["kerasrl2_cartpole.h5f", pytest.param("sb3_cartpole.zip", marks=needs_torch)]
)
def test_in_a_child_process(name):
    assert_gives(MORE / name, EXPECTED[name], VECTORS)


@needs_torch
def test_pytorch_runs_nothing_and_allocates_within_the_limit(in_process, tmp_path):
    import torch

    class Program:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"fc.weight": Program()}, tmp_path / "program.pt")
    torch.save({"fc.weight": torch.zeros(1).expand(1 << 20, 1 << 20)}, tmp_path / "huge.pt")
    for path, cause in (
        (tmp_path / "program.pt", "pickled posix.mkdir"),
        (tmp_path / "huge.pt", "limit of 512 MiB"),
        (MORE / "torch_module.pt", "pickled torch.nn.*state_dict"),
    ):
        with pytest.raises(dqn.InputError, match=cause):
            dqn.load_network(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.slow
def test_stable_baselines_on_atari(in_process, tmp_path):
    baselines = pytest.importorskip("stable_baselines3")
    import ale_py  # noqa: F401  It registers the games.
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    env = VecFrameStack(make_atari_env("PongNoFrameskip-v4"), 4)
    agent = baselines.DQN("CnnPolicy", env, buffer_size=1, seed=0, policy_kwargs={"net_arch": [16]})
    agent.save(tmp_path / "dqn.zip")
    expected = agent.q_net(agent.policy.obs_to_tensor(STATES)[0]).detach().numpy()
    assert_gives(tmp_path / "dqn.zip", expected)
    settings = open_model(tmp_path / "dqn.zip", {"game": "pong"}, {}).game_settings
    assert [settings[name] for name in ("action_set", "grey", "resize")] == [
        "0,1,3,4,11,12",
        "opencv",
        "area",
    ]
    baselines.A2C("MlpPolicy", "CartPole-v1").save(tmp_path / "a2c.zip")
    with pytest.raises(dqn.InputError, match="without a Q-network"):
        dqn.load_network(tmp_path / "a2c.zip")


def test_qr_dqn_gives_the_mean_of_its_quantiles(in_process, tmp_path):
    agent = pytest.importorskip("sb3_contrib").QRDQN("MlpPolicy", "CartPole-v1", buffer_size=1, seed=0)
    agent.save(tmp_path / "qr.zip")
    quantiles = agent.quantile_net(agent.policy.obs_to_tensor(VECTORS)[0])
    assert_gives(tmp_path / "qr.zip", quantiles.mean(1).detach().numpy(), VECTORS)


@needs_public
@pytest.mark.parametrize(
    ("name", "hints"),
    [
        ("deephack_gopher.caffemodel", {}),
        ("deephack_seaquest.caffemodel", {}),
        ("rlcode_cartpole.h5", {}),
        ("kerasrl_cartpole.h5f", {}),
        ("kerasrl_ms_pacman.h5f", {"input_size": 84, "strides": "4,2,2,1"}),
        pytest.param("dueling_lunar_lander.pth", {}, marks=needs_torch),
        ("rlcode_breakout_a3c.h5", {"flatten": "hwc", "frame_order": "newest-first"}),
    ],
)
def test_public_files(in_process, name, hints):
    rng = np.random.default_rng(0)
    if "cartpole" in name or "lander" in name:
        states = rng.standard_normal((4, 4 if "cartpole" in name else 8))
    else:
        states = rng.integers(0, 256, (4, 4, 84, 84), np.uint8)
    assert_gives(PUBLIC / name, json.loads((PUBLIC / "expected.json").read_text())[name], states, **hints)
