"""The programs to beat. `python peers.py PEER GAME WARM_UP STEPS` prints steps/s while learning.

Both learn as `train` does: the Nature network, batch 32, an update every 4 steps, and ε = 0.1.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import ale_py
import numpy as np

SETTLING = 200  # steps of learning that are not timed, for compilation


def lean_jax_loop(game: str, warm_up: int, steps: int) -> float:
    """The least that a JAX DQN must do: raw frames, no logs, no terminals, the cheapest resize."""
    import cv2
    import jax
    from jax import numpy as jnp

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    ale, rng = ale_py.ALEInterface(), np.random.default_rng(0)
    ale.setFloat("repeat_action_probability", 0)
    ale.loadROM(str(ale_py.roms.get_rom_path(game)))
    buttons = ale.getMinimalActionSet()

    def layer(*shape: int) -> list[Any]:
        bound = np.prod(shape[:-1]) ** -0.5
        return [jnp.asarray(rng.uniform(-bound, bound, size), "float32") for size in (shape, shape[-1:])]

    def network() -> list[list[Any]]:
        convolutions = [layer(8, 8, 4, 32), layer(4, 4, 32, 64), layer(3, 3, 64, 64)]
        return [*convolutions, layer(3136, 512), layer(512, len(buttons))]

    @jax.jit
    def q_values(net: Any, states: Any) -> Any:
        top = jnp.moveaxis(states, 1, -1) / 255
        for (kernel, bias), stride in zip(net, (4, 2, 1), strict=False):
            sums = jax.lax.conv_general_dilated(
                top, kernel, (stride, stride), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
            )
            top = jax.nn.relu(sums + bias)
        (hidden, hidden_bias), (last, last_bias) = net[3:]
        return jax.nn.relu(top.reshape(len(top), -1) @ hidden + hidden_bias) @ last + last_bias

    @partial(jax.jit, donate_argnums=(0, 1, 2))
    def update(net: Any, means: Any, squares: Any, target: Any, *batch: Any) -> Any:
        states, actions, rewards, next_states = batch
        goals = rewards + 0.99 * q_values(target, next_states).max(axis=1)

        def loss(net: Any) -> Any:
            taken = jnp.take_along_axis(q_values(net, states), actions[:, None], 1)[:, 0]
            return (jax.lax.stop_gradient(jnp.clip(taken - goals, -1, 1)) * taken).sum()

        slopes = jax.grad(loss)(net)
        means = jax.tree.map(lambda mean, slope: 0.95 * mean + 0.05 * slope, means, slopes)
        squares = jax.tree.map(lambda square, slope: 0.95 * square + 0.05 * slope**2, squares, slopes)
        rule = jax.tree.map(lambda g, m, s: 2.5e-4 * g / jnp.sqrt(s - m**2 + 0.01), slopes, means, squares)
        return jax.tree.map(jnp.subtract, net, rule), means, squares

    online, target = network(), network()
    means, squares = (jax.tree.map(jnp.zeros_like, online) for _ in range(2))
    end = warm_up + SETTLING + steps
    frames = np.zeros((end + 1, 84, 84), np.uint8)
    actions, rewards = np.zeros(end, np.int32), np.zeros(end, np.float32)
    for now in range(3, end):
        if now == end - steps:
            started = time.perf_counter()
        is_greedy = now >= warm_up and rng.random() >= 0.1
        state = frames[None, now - 3 : now + 1]
        actions[now] = (
            np.asarray(q_values(online, state)).argmax() if is_greedy else rng.integers(len(buttons))
        )
        if now > warm_up and now % 4 == 0:
            ids = rng.integers(3, now, 32)
            stacks = ids[:, None] + np.arange(-3, 1)
            batch = frames[stacks], actions[ids], rewards[ids], frames[stacks + 1]
            online, means, squares = update(online, means, squares, target, *batch)
        screens, reward = [], 0
        for frame in range(4):
            reward += ale.act(buttons[actions[now]])
            if frame >= 2:
                screens.append(ale.getScreenGrayscale())
        rewards[now] = max(-1, min(reward, 1))
        frames[now + 1] = cv2.resize(np.maximum(*screens), (84, 84), interpolation=cv2.INTER_AREA)
        if ale.game_over():
            ale.reset_game()
    online[0][0].block_until_ready()
    return steps / (time.perf_counter() - started)


def stable_baselines3(game: str, warm_up: int, steps: int) -> float:
    # Its logger would load TensorFlow, which crashes beside PyTorch.
    sys.modules["tensorflow"] = None  # type: ignore[assignment]
    import gymnasium
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common import env_util, vec_env

    from nature_dqn.settings import SolverSettings

    torch.set_num_threads(SolverSettings().thread_count)
    gymnasium.register_envs(ale_py)
    name = "".join(map(str.capitalize, game.split("_")))
    screens = vec_env.VecFrameStack(env_util.make_atari_env(f"{name}NoFrameskip-v4", seed=0), 4)
    schedule: dict[str, Any] = {"learning_starts": warm_up, "train_freq": 4, "target_update_interval": 10_000}
    exploration: dict[str, Any] = {"exploration_initial_eps": 0.1, "exploration_final_eps": 0.1}
    agent = DQN(
        "CnnPolicy", screens, buffer_size=20_000, batch_size=32, device="cpu", **schedule, **exploration
    )
    return _timed(agent, warm_up, steps)


def small_network(library: str, task: str, warm_up: int, steps: int) -> float:
    """Stable-Baselines3, or its JAX twin SBX, with the control preset's settings.

    Each has only the plain target, which costs less.
    """
    sys.modules["tensorflow"] = None  # type: ignore[assignment]
    import torch

    from nature_dqn.settings import resolve

    torch.set_num_threads(1)  # its fastest, for a network this small
    ours = resolve(preset="control")
    schedule: dict[str, Any] = {
        "learning_starts": warm_up,
        "train_freq": ours.update_every,
        "n_steps": ours.n_step,
    }
    schedule |= {"target_update_interval": ours.target_every, "batch_size": ours.batch_size}
    schedule |= {
        "exploration_initial_eps": 0.1,
        "exploration_final_eps": 0.1,
        "learning_rate": ours.learning_rate,
    }
    layers = {"net_arch": list(map(int, ours.network.split(",")))}
    agent = import_module(library).DQN(
        "MlpPolicy", task, buffer_size=ours.replay_size, policy_kwargs=layers, device="cpu", **schedule
    )
    return _timed(agent, warm_up, steps)


def _timed(agent: Any, warm_up: int, steps: int) -> float:
    agent.learn(warm_up + SETTLING)
    started = time.perf_counter()
    agent.learn(steps, reset_num_timesteps=False)
    return steps / (time.perf_counter() - started)


PEERS: dict[str, Callable[[str, int, int], float]] = {
    "jax": lean_jax_loop,
    "sb3": stable_baselines3,
    "sb3-control": partial(small_network, "stable_baselines3"),
    "sbx-control": partial(small_network, "sbx"),
}

if __name__ == "__main__":
    print(PEERS[sys.argv[1]](sys.argv[2], int(sys.argv[3]), int(sys.argv[4])))
