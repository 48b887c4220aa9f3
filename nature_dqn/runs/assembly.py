"""The one place where settings become an agent."""

from typing import Any

import numpy as np

from nature_dqn.agent.actor import Actor
from nature_dqn.agent.agent import Agent
from nature_dqn.agent.history import History
from nature_dqn.agent.learner import Learner
from nature_dqn.agent.replay.frames import FrameStore
from nature_dqn.agent.replay.memory import ReplayMemory
from nature_dqn.agent.replay.prioritized import PrioritizedSampler
from nature_dqn.agent.replay.replay import Replay, Rewards
from nature_dqn.agent.replay.sampling import LatestSampler, UniformSampler
from nature_dqn.agent.schedules import Schedule
from nature_dqn.errors import InputError
from nature_dqn.network.catalogue import build_architecture
from nature_dqn.network.initializers import initial_weights
from nature_dqn.network.model import Model
from nature_dqn.randomness import TorchRandom
from nature_dqn.settings import LearnerSettings, Settings, resolve
from nature_dqn.settings.groups import NetworkSettings

_LEARNER_KEYWORDS = {"config", "preset", "seed", "history", "height", "width"}
_LEARNER_KEYWORDS |= {*NetworkSettings.names(), *LearnerSettings.names()}


def fresh_model(settings: Settings, actions: int, rng: TorchRandom) -> Model:
    architecture = build_architecture(settings, actions)
    return Model(architecture, initial_weights(architecture, settings, rng))


def make_memory(settings: Settings) -> ReplayMemory:
    frames = FrameStore(
        settings.capacity, (settings.height, settings.width), "float32" if settings.vectors else "uint8"
    )
    return ReplayMemory(frames, settings.history, settings.history_start, settings.n_step, settings.discount)


def make_sampler(memory: ReplayMemory, settings: Settings, rng: TorchRandom) -> UniformSampler:
    shared = memory, rng, settings.batch_size, settings.draw_size
    if settings.prioritized:
        return PrioritizedSampler(*shared, settings.priority_alpha, settings.beta_start, settings.beta_steps)
    return UniformSampler(*shared) if settings.replay else LatestSampler(*shared)


def make_agent(learner: Learner, settings: Settings, rng: TorchRandom) -> Agent:
    history = History(settings.history, settings.history_start)
    actor = Actor(learner.q_values, learner.architecture.head.actions, history, rng)
    memory = make_memory(settings)
    rewards = Rewards(settings.min_reward, settings.max_reward, settings.rescale_rewards)
    replay = Replay(memory, make_sampler(memory, settings, rng), rewards, settings.validation_size)
    schedule = Schedule(**{name: getattr(settings, name) for name in Schedule.__annotations__})
    return Agent(actor, replay, learner, schedule)


def create_learner(actions: int, **settings: Any) -> Learner:
    """Return a learner with fresh weights, for a training loop of your own.

    The keywords are the settings of the network, the backend and the update. A `preset` gives those too.
    """
    if isinstance(actions, bool) or not isinstance(actions, int | np.integer) or actions < 1:
        raise InputError(f"actions must be the number of actions, not {actions!r}")
    resolved = resolve(**settings)
    if unused := sorted(settings.keys() - _LEARNER_KEYWORDS):
        raise InputError(
            f"{', '.join(unused)}: only `train` uses this. A learner makes one-step updates from the "
            "batches that it is given, and copies its target network when you call copy_to_target()."
        )
    return Learner(fresh_model(resolved, int(actions), TorchRandom(resolved.seed)), resolved, resolved.seed)
