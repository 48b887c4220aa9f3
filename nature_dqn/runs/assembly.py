"""The one place where settings become an agent. The built-in behaviours are parts, as a user's are."""

from nature_dqn.agent.actor import Actor
from nature_dqn.agent.agent import Agent
from nature_dqn.agent.history import History
from nature_dqn.agent.learner import Learner
from nature_dqn.agent.own_loss import OwnLossLearner
from nature_dqn.agent.policies import POLICY, epsilon_greedy
from nature_dqn.agent.prefetching import PrefetchingAgent
from nature_dqn.agent.replay.memory import ReplayMemory
from nature_dqn.agent.replay.plain_frames import frame_store
from nature_dqn.agent.replay.prioritized import PrioritizedSampler
from nature_dqn.agent.replay.replay import Replay
from nature_dqn.agent.replay.rewards import REWARD_RULE, Rewards, as_clamped
from nature_dqn.agent.replay.sampling import SAMPLER, UniformSampler, latest_transitions
from nature_dqn.agent.schedules import Schedule
from nature_dqn.agent.transforms import TRANSFORM, unchanged
from nature_dqn.agent.update import Updater
from nature_dqn.machine.jobs import SMALLEST_NETWORK
from nature_dqn.network.architecture import Head
from nature_dqn.network.catalogue import build_architecture, plain_head
from nature_dqn.network.initializers import initial_weights
from nature_dqn.network.model import Model
from nature_dqn.parts import Function, Part, names_code
from nature_dqn.parts.plugged import Kind, Plugged, function_taking
from nature_dqn.randomness import TorchRandom
from nature_dqn.settings import Settings


def fresh_model(settings: Settings, actions: int, rng: TorchRandom) -> Model:
    if names_code(settings.network):
        return own_model(settings, plain_head(settings, actions))
    architecture = build_architecture(settings, actions)
    return Model(architecture, initial_weights(architecture, settings, rng))


def own_model(settings: Settings, head: Head) -> Model:
    """Return the model that the user's function makes, with the initial weights that the seed gives."""
    function = function_taking("network", settings.network, "input_shape", "actions")
    assert isinstance(settings.network, Part)

    from nature_dqn_backends.keras import model_from_function  # it imports Keras, which takes seconds

    grids = settings.observation == "grid"
    model: Model = model_from_function(
        function,
        settings.network,
        settings.input_shape,
        head,
        vectors=settings.height == 1 and not grids,
        grids=grids,
        seed=settings.seed,
        threads=settings.threads,
    )
    return model.with_part(settings.network)


def make_learner(model: Model, settings: Settings, seed: int) -> Learner:
    if names_code(settings.loss):
        return OwnLossLearner(model, settings, seed)
    return Learner(model, settings, seed)


def make_agent(learner: Learner, settings: Settings, rng: TorchRandom, prefetch: bool | None = None) -> Agent:
    """Left out, `prefetch` is on where it pays."""
    history = History(settings.history, settings.history_start)
    policy = _part(POLICY, epsilon_greedy, settings, rng)
    actor = Actor(learner.q_values, learner.architecture.head.actions, history, rng, policy)
    updater = Updater(learner, make_replay(settings, rng), _part(TRANSFORM, unchanged, settings, rng))
    if prefetch is None:
        prefetch = settings.thread_count > 1 and learner.architecture.size >= SMALLEST_NETWORK
    return (PrefetchingAgent if prefetch else Agent)(actor, updater, _schedule(settings))


def make_memory(settings: Settings) -> ReplayMemory:
    frames = frame_store(settings.capacity, settings.observation_shape, settings.observation_type)
    return ReplayMemory(frames, settings.history, settings.history_start, settings.n_step, settings.discount)


def make_replay(settings: Settings, rng: TorchRandom) -> Replay:
    memory = make_memory(settings)
    reward_rule = _part(REWARD_RULE, as_clamped, settings, rng)
    rewards = Rewards(settings.min_reward, settings.max_reward, settings.rescale_rewards, reward_rule)
    uniform = UniformSampler(memory, rng, settings.draw_size)
    built_in: Function = uniform
    if settings.prioritized:
        built_in = PrioritizedSampler(
            memory, rng, settings.priority_alpha, settings.beta_start, settings.beta_end, settings.beta_steps
        )
    elif not settings.replay:
        built_in = latest_transitions
    sampler = _part(SAMPLER, built_in, settings, rng)
    return Replay(memory, rewards, sampler, uniform, settings.batch_size, settings.validation_size)


def _part(kind: Kind, built_in: Function, settings: Settings, rng: TorchRandom) -> Plugged:
    own = getattr(settings, kind.setting)
    return kind.plug_in(own, settings.seed) if own else kind.built_in(built_in, rng)


def _schedule(settings: Settings) -> Schedule:
    return Schedule(
        learn_start=settings.learn_start,
        update_every=settings.update_every,
        update_repeats=settings.update_repeats,
        target_every=settings.target_every,
        copies_after_each_update=settings.target_tau < 1 and settings.target_every == settings.update_every,
        epsilon_start=settings.epsilon_start,
        epsilon_end=settings.epsilon_end,
        epsilon_steps=settings.epsilon_steps,
    )
