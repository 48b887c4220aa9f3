"""Files that the installed PyTorch and Stable-Baselines3 save give those libraries' outputs."""

import argparse

import numpy as np
import pytest
from formats.samples import STATES, VECTORS, assert_gives

import nature_dqn as dqn
from nature_dqn.cli.main import main

torch = pytest.importorskip("torch")
nn = torch.nn
pytestmark = pytest.mark.usefixtures("in_process")
SCREENS = torch.from_numpy(STATES / 255).float()


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def outputs(module, inputs):
    with torch.no_grad():
        return module.eval()(torch.as_tensor(inputs)).numpy()


def small_network():
    return nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2))


class Noisy(nn.Module):
    def __init__(self, inputs, units, names):
        super().__init__()
        self.means = names[:2]
        for name, shape in zip(names, [(units, inputs), (units,)] * 3, strict=False):
            self.register_buffer(name, torch.randn(shape) * 2 / inputs**0.5)

    def forward(self, inputs):
        return nn.functional.linear(inputs, *(getattr(self, name) for name in self.means))


class Rainbow(nn.Module):
    def __init__(self, names):
        super().__init__()
        self.convs = nn.Sequential(nn.Conv2d(4, 2, 8, 4), nn.ReLU(), nn.Conv2d(2, 3, 4, 2), nn.ReLU())
        self.fc_h_v = Noisy(243, 8, names)
        self.fc_h_a = Noisy(243, 8, names)
        self.fc_z_v = Noisy(8, 51, names)
        self.fc_z_a = Noisy(8, 4 * 51, names)

    def forward(self, screens):
        features = self.convs(screens).flatten(1)
        value = self.fc_z_v(self.fc_h_v(features).relu()).view(-1, 1, 51)
        advantage = self.fc_z_a(self.fc_h_a(features).relu()).view(-1, 4, 51)
        logits = value + advantage - advantage.mean(1, keepdim=True)
        return logits.softmax(2) @ torch.linspace(-10, 10, 51)


@pytest.mark.parametrize(
    "names",
    [
        "weight_mu bias_mu weight_sigma bias_sigma weight_epsilon bias_epsilon",
        "weight bias sigma_weight sigma_bias epsilon_weight epsilon_bias",
        "mu_W mu_bias sigma_W sigma_bias eps_p eps_q",
        "u_w u_b s_w s_b",
    ],
)
def test_rainbow_with_its_noisy_layers(tmp_path, names):
    network = Rainbow(names.split())
    torch.save(network.state_dict(), tmp_path / "rainbow.pth")
    assert_gives(tmp_path / "rainbow.pth", outputs(network, SCREENS))


def disturbed(network):
    """Move slopes, scales and shifts away from their initial values."""
    with torch.no_grad():
        for parameter in network.parameters():
            if parameter.ndim in (1, 3):
                parameter += torch.randn_like(parameter) / 10
    return network


@pytest.mark.parametrize("suffix", [".pt", ".safetensors"])
def test_prelu_and_layer_normalization_in_a_sequence(tmp_path, suffix):
    from safetensors.torch import save_file

    trunk = [nn.Conv2d(4, 3, 8, 4), nn.LayerNorm([3, 20, 20]), nn.PReLU(3), nn.Conv2d(3, 3, 4, 2), nn.PReLU()]
    hidden = [nn.Linear(243, 6), nn.LayerNorm(6), nn.ReLU(), nn.Linear(6, 6), nn.PReLU(6), nn.LayerNorm(6)]
    network = disturbed(nn.Sequential(*trunk, nn.Flatten(), *hidden, nn.Linear(6, 4)))
    path = tmp_path / f"model{suffix}"
    (torch.save if suffix == ".pt" else save_file)(network.state_dict(), path)
    assert_gives(path, outputs(network, SCREENS))


@pytest.mark.parametrize(
    ("defined", "applied"),
    [
        ("fc1 prelu1 fc2 prelu2 out", "fc1 prelu1 fc2 prelu2 out"),
        ("fc1 fc2 out prelu1 prelu2", "fc1 prelu1 fc2 prelu2 out"),
        ("fc1 prelu fc2 out", "fc1 prelu fc2 prelu out"),
        ("fc1 fc2 out ln1 ln2 relu", "fc1 ln1 relu fc2 ln2 relu out"),
    ],
)
def test_prelu_and_layer_normalization_by_name(tmp_path, defined, applied):
    modules = {"fc1": nn.Linear(4, 5), "fc2": nn.Linear(5, 5), "out": nn.Linear(5, 2), "relu": nn.ReLU()}
    modules |= {name: nn.PReLU() for name in ("prelu", "prelu1", "prelu2")}
    modules |= {name: nn.LayerNorm(5) for name in ("ln1", "ln2")}
    network = disturbed(nn.ModuleDict({name: modules[name] for name in defined.split()}))
    torch.save(network.state_dict(), tmp_path / "model.pt")
    expected = outputs(nn.Sequential(*(modules[name] for name in applied.split())), VECTORS)
    assert_gives(tmp_path / "model.pt", expected, VECTORS)


def test_normalized_dueling_streams(tmp_path):
    def stream(units):
        return nn.Sequential(nn.Linear(6, 5), nn.LayerNorm(5), nn.PReLU(), nn.Linear(5, units))

    trunk = nn.Sequential(nn.Linear(4, 6), nn.ReLU())
    network = disturbed(nn.ModuleDict({"trunk": trunk, "value": stream(1), "advantage": stream(3)}))
    torch.save(network.state_dict(), tmp_path / "model.pt")
    value, advantage = (
        outputs(nn.Sequential(trunk, network[name]), VECTORS) for name in ("value", "advantage")
    )
    assert_gives(tmp_path / "model.pt", value + advantage - advantage.mean(1, keepdims=True), VECTORS)


@pytest.mark.parametrize("norm", [nn.GroupNorm(2, 4), nn.InstanceNorm2d(4, affine=True), nn.RMSNorm(20)])
def test_other_normalizations_are_not_taken_for_these(tmp_path, norm):
    network = nn.Sequential(nn.Conv2d(4, 4, 8, 4), norm, nn.Flatten(), nn.Linear(1600, 2))
    torch.save(network.state_dict(), tmp_path / "model.pt")
    with pytest.raises(dqn.InputError, match="layer '1' is"):
        dqn.load_network(tmp_path / "model.pt")


def test_a_noisy_layer_made_of_two_layers(tmp_path):
    network = small_network()
    stored = {name.replace(".", ".mu."): tensor for name, tensor in network.state_dict().items()}
    stored |= {name.replace("mu", "sigma"): tensor + 1 for name, tensor in stored.items()}
    torch.save(stored, tmp_path / "noisy.pt")
    assert_gives(tmp_path / "noisy.pt", outputs(network, VECTORS), VECTORS)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_safetensors(tmp_path, dtype):
    from safetensors.torch import save_file

    trunk = [nn.Conv2d(4, 3, 8, 4), nn.BatchNorm2d(3), nn.ReLU(), nn.Conv2d(3, 3, 4, 2), nn.ReLU()]
    hidden = [nn.Linear(243, 5), nn.ReLU(), nn.Linear(5, 5), nn.ReLU(), nn.Linear(5, 5), nn.ReLU()]
    network = nn.Sequential(*trunk, nn.Flatten(), *hidden, nn.Linear(5, 4))
    network(SCREENS)  # this moves the normalization's statistics
    path = tmp_path / "model.safetensors"
    save_file(network.to(getattr(torch, dtype)).state_dict(), path, {"format": "pt"})
    assert_gives(path, outputs(network.float(), SCREENS))
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(dqn.InputError, match="truncated or damaged safetensors"):
        dqn.load_network(path)


@pytest.mark.parametrize("is_zip", [True, False])
def test_a_checkpoint_that_also_holds_numpy_values(tmp_path, is_zip):
    network = small_network()
    checkpoint = {
        "best": np.float64(21),
        "policy_net": network.state_dict(),
        "steps": np.int64(5),
        "scores": [np.float32(1), np.arange(3.0)],
        "losses": torch.ones(7),
        "args": argparse.Namespace(rate=0.1),
    }
    torch.save(checkpoint, tmp_path / "checkpoint.pt", _use_new_zipfile_serialization=is_zip)
    assert_gives(tmp_path / "checkpoint.pt", outputs(network, VECTORS), VECTORS)
    assert not dqn.load_network(tmp_path / "checkpoint.pt").architecture.head.policy


@pytest.mark.parametrize("mean", [np.ones(4), torch.ones(4)])
def test_statistics_of_the_inputs_are_not_passed_over(tmp_path, mean):
    torch.save({"model": small_network().state_dict(), "obs_mean": mean}, tmp_path / "checkpoint.pt")
    with pytest.raises(dqn.InputError, match="'obs_mean'.*--input-statistics"):
        dqn.load_network(tmp_path / "checkpoint.pt")


def test_c51_on_vectors_needs_its_support_except_to_play(tmp_path):
    network = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2 * 51))
    torch.save(network.state_dict(), path := tmp_path / "c51.pt")
    with pytest.raises(dqn.InputError, match="--distribution 51:LOWEST:HIGHEST"):
        dqn.load_network(path)
    probabilities = torch.from_numpy(outputs(network, VECTORS)).view(-1, 2, 51).softmax(2).numpy()
    assert_gives(path, probabilities @ np.linspace(0, 20, 51), VECTORS, distribution="51:0:20")
    assert main(f"eval {path} --env CartPole-v1 --episodes 1 --threads 1".split()) == 0


@pytest.mark.parametrize(
    ("dtype", "highest", "normalizes"),
    [
        (np.uint8, 255, True),
        (np.uint8, 255, False),
        (np.float32, 255, False),
        (np.float32, 1, False),
        (np.uint8, 10, False),
        (bool, 1, False),
    ],
)
def test_stable_baselines_scales_only_what_it_normalizes(tmp_path, dtype, highest, normalizes):
    import gymnasium

    baselines = pytest.importorskip("stable_baselines3")
    env = gymnasium.Env()
    env.observation_space = gymnasium.spaces.Box(0, highest, (4, 36, 40), dtype)
    env.action_space = gymnasium.spaces.Discrete(3)
    options = {"normalize_images": normalizes}
    agent = baselines.DQN("CnnPolicy", env, buffer_size=1, seed=0, policy_kwargs=options)
    agent.save(tmp_path / "dqn.zip")
    states = STATES[:, :, 20:56, 20:60]
    observations = (states * (highest / 255)).astype(dtype)
    is_grid = highest != 255 and dtype != np.float32
    assert_gives(
        tmp_path / "dqn.zip", outputs(agent.q_net, observations), observations if is_grid else states
    )


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0"])
def test_stable_baselines_under_vec_normalize_asks_for_the_statistics(tmp_path, name):
    baselines = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    def trained(env):
        agent = baselines.DQN("MlpPolicy", env, buffer_size=100, learning_starts=100, seed=0).learn(100)
        agent.save(tmp_path / "dqn.zip")
        return agent

    env = make_vec_env(name)
    env.seed(0)
    env.reset()
    vectors = np.array([env.step([step % 2])[0][0] for step in range(4)])
    assert_gives(tmp_path / "dqn.zip", outputs(trained(env).q_net, vectors), vectors)
    env = VecNormalize(env)
    expected = outputs(trained(env).q_net, env.normalize_obs(vectors))
    with pytest.raises(dqn.InputError, match="VecNormalize.*--input-statistics"):
        dqn.load_network(tmp_path / "dqn.zip")
    np.savez(tmp_path / "statistics.npz", mean=env.obs_rms.mean, var=env.obs_rms.var)
    assert_gives(tmp_path / "dqn.zip", expected, vectors, input_statistics=tmp_path / "statistics.npz")
    env.save(tmp_path / "any name.pkl")
    assert_gives(tmp_path / "dqn.zip", expected, vectors)
    plain = trained(env.venv)  # the statistics beside it are another agent's
    assert_gives(tmp_path / "dqn.zip", outputs(plain.q_net, vectors), vectors)
