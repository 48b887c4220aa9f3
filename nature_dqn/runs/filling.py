"""`replay_from`: fills a new run's replay, from another run's or from demonstrations."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from nature_dqn.agent.history import History
from nature_dqn.agent.replay.memory import Slot
from nature_dqn.agent.replay.slots import End
from nature_dqn.environments.atari.names import explicit
from nature_dqn.errors import InputError, say
from nature_dqn.parts import Part
from nature_dqn.settings import GameSettings, Settings
from nature_dqn.settings.declaration import DEMONSTRATIONS, unmet_need
from nature_dqn.settings.resolve import DECLARED

from .demonstrations import slots_of_episodes
from .stored_replay import stored_memory
from .training import Training

# They change how an episode goes, and not what a stored observation, action or reward means.
_FREE_TO_DIFFER = {"env", "env_kwargs", "frame_cap", "random_starts", "sticky_actions", "fire_on_reset"}
_FREE_TO_DIFFER |= {"history", "history_start", "mode", "difficulty", "life_terminal", "action_mask"}


def fill_replay(training: Training) -> str:
    """Return a fingerprint of the transitions."""
    settings = training.settings
    source = settings.replay_from
    if isinstance(source, Part):
        slots, has_had_rule = slots_of_episodes(source.function, training.game), False
    elif source == DEMONSTRATIONS:
        raise InputError("replay_from was demonstrations: pass them from Python, as replay_from=...")
    else:
        slots, has_had_rule = _slots_of_run(source, training)
    replay = training.agent.replay
    history = History(settings.history, settings.history_start)
    checksum = hashlib.sha256()

    # The 2015 program never drew the first `history` slots, so blank ones take those places.
    blank = np.zeros(settings.observation_shape, settings.observation_type)
    for _ in range(settings.history):
        replay.memory.add(blank, 0, 0, End.TERMINAL)

    transitions = 0
    waiting: Slot | None = None  # a reward rule needs the next state too
    for slot in slots:
        state = history.frames
        next_state = history.push(slot.observation)
        if waiting:
            reward = replay.rewards.clamped(waiting.reward)
            if has_had_rule:
                reward = waiting.reward
            elif waiting.end == End.NO:
                reward = replay.rewards.to_learn_from(
                    waiting.reward, state=state, action=waiting.action, next_state=next_state, step=0
                )
            replay.memory.add(*waiting._replace(reward=reward))
            transitions += int(waiting.end == End.NO)
        if slot.end:
            history.clear()
        checksum.update(slot.observation.tobytes() + repr(slot[1:4]).encode())
        waiting = slot
    if not waiting or not transitions:
        raise InputError(f"replay_from {source} holds no transition")
    # Another run may have stopped within an episode.
    replay.memory.add(waiting.observation, 0, 0, waiting.end or End.TIME_LIMIT, waiting.mask)
    if replay.memory.frames.count > settings.capacity:
        say(f"Of {transitions:,} transitions, only the latest fit in replay_size {settings.capacity:,}.")
    return checksum.hexdigest()[:8]


def _slots_of_run(path: str, training: Training) -> tuple[Iterator[Slot], bool]:
    """Return the slots, and whether their rewards have been through this run's reward rule already."""
    theirs, memory = stored_memory(path)
    ours = training.settings
    _require_same_meaning(path, theirs, ours)
    if theirs.min_reward > ours.min_reward or theirs.max_reward < ours.max_reward:
        raise InputError(
            f"replay_from {path} stored its rewards clamped to {theirs.min_reward:g}..{theirs.max_reward:g}: "
            "give the same --min-reward and --max-reward"
        )
    same_rewards = (theirs.reward_rule, theirs.min_reward, theirs.max_reward) == (
        ours.reward_rule,
        ours.min_reward,
        ours.max_reward,
    )
    if theirs.reward_rule and not same_rewards:
        raise InputError(
            f"replay_from {path} stored the rewards of reward_rule {theirs.reward_rule}, so this run needs "
            "the same rule and clamps"
        )
    return _with_our_actions(memory.slots(), path, len(training.game.actions)), bool(theirs.reward_rule)


def _require_same_meaning(path: str, theirs: Settings, ours: Settings) -> None:
    def described(settings: Settings) -> dict[str, object]:
        game = GameSettings(**settings.part(GameSettings))
        if game.env and game.action_repeat == 1:  # one frame has no others to be pooled with
            game = replace(game, pool="none")
        return asdict(game if game.env else explicit(game))

    wanted = described(ours)
    for name, value in described(theirs).items():
        has_effect = not unmet_need(DECLARED[name], ours) or not unmet_need(DECLARED[name], theirs)
        if name not in _FREE_TO_DIFFER and has_effect and value != wanted[name]:
            raise InputError(f"replay_from {path} has {name} {value!r}, but this run has {wanted[name]!r}")
    if theirs.task != ours.task:
        say(f"replay_from {path} was played in {theirs.task}, and this run plays {ours.task}.")


def _with_our_actions(slots: Iterator[Slot], path: str, actions: int) -> Iterator[Slot]:
    for slot in slots:
        if slot.action >= actions or (slot.mask is not None and len(slot.mask) != actions):
            raise InputError(f"replay_from {path} has other actions than this run's {actions}")
        yield slot
