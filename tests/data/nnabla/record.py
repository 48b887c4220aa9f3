"""Records update.npz from nnabla-rl's own DQN. README.md has the command."""

from pathlib import Path
from types import SimpleNamespace

import gym
import numpy as np
from nnabla_rl.algorithms import DQN, DQNConfig
from nnabla_rl.environments.environment_info import EnvironmentInfo
from nnabla_rl.utils.reproductions import set_global_seed
from recorded_batch import ACTIONS, NEXT_STATES, ONLINE, REWARDS, STATES, TARGET, TERMINALS

UPDATES = 3


class Screen(gym.Env):
    observation_space, action_space = gym.spaces.Box(0, 1, STATES.shape[1:]), gym.spaces.Discrete(6)


def neutral_views(network):
    """nnabla keeps a dense layer as (inputs, outputs)."""
    return [tensor.d.T if tensor.ndim == 2 else tensor.d for tensor in network.get_parameters().values()]


set_global_seed(1)
agent = DQN(EnvironmentInfo.from_env(Screen()), DQNConfig(gpu_id=-1))
agent._q_function_trainer = agent._setup_q_function_training(None)
agent._iteration_num = 1  # at 0, every update would end with a target copy
deviations = [tensor.std() for tensor in neutral_views(agent._q)]
for network, weights in ((agent._q, ONLINE), (agent._target_q, TARGET)):
    for view, values in zip(neutral_views(network), weights, strict=True):
        view[...] = values

columns = STATES / 255, ACTIONS[:, None], REWARDS, 1.0 - TERMINALS, NEXT_STATES / 255
batch = [(*transition, {}) for transition in zip(*columns, strict=True)]
replay = SimpleNamespace(
    sample=lambda size, num_steps: (batch, {"weights": np.ones((size, 1))}),
    update_priorities=lambda errors: None,
)
biases = []
for _ in range(UPDATES):
    agent._dqn_training(replay)
    biases.append(np.concatenate(neutral_views(agent._q)[1::2]))
np.savez(Path(__file__).with_name("update.npz"), first_deviations=deviations, biases=biases)
