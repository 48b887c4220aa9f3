"""One real episode, in which UCT labels every state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nature_dqn.agent.actor import Actor
from nature_dqn.agent.history import History
from nature_dqn.arrays import Bytes
from nature_dqn.environments.atari.game import Game
from nature_dqn.network.model import Model
from nature_dqn.randomness import stream
from nature_dqn.settings import GameSettings

from .plan import Plan
from .simulators import NetworkSimulator, RandomSimulator
from .uct import Node, search


class Move(NamedTuple):
    observation: Bytes  # before the move
    rgb: Bytes | None  # the last screen before the move
    uct_action: int
    action: int  # the one that was played
    visits: list[int]
    values: list[float]
    reward: float
    game_over: bool
    cut_off: bool


class Episode:
    def __init__(self, plan: Plan, number: int) -> None:
        """The plan and `number` alone decide the episode."""
        self._plan = plan
        self.seed = int(stream(plan.play.seed, "uct game", number).integers(2**62))
        self.game = Game(plan.game, self.seed)
        self._search_rng = stream(self.seed, "search")
        self._move_rng = stream(self.seed, "moves")
        self._behaviour = self._actor(plan.behaviour_model, self._move_rng) if plan.behaviour_model else None
        self._simulator: RandomSimulator
        if plan.rollout_model:
            policy = self._actor(plan.rollout_model, self._search_rng)
            self._simulator = NetworkSimulator(
                self.game, self._search_rng, policy, plan.search.rollout_epsilon
            )
        else:
            self._simulator = RandomSimulator(self.game, self._search_rng)

    @property
    def frames(self) -> int:
        """The frames emulated so far, in the search and in the real game."""
        return self._simulator.frames + self.game.emulator.frames

    def moves(self) -> Iterator[Move]:
        game = self.game
        plan = self._plan
        step = game.restart()
        root = Node(len(game.actions))
        for steps_left in reversed(range(plan.play.max_steps)):
            if step.terminal:
                return
            observation = step.observation
            rgb = game.emulator.ale.getScreenRGB() if plan.play.rgb else None
            self._simulator.follow()
            uct_action = search(root, self._simulator, plan.search, self._search_rng)
            action = self._behave(observation, uct_action)
            step = game.step(action, training=False)
            over = step.terminal and not step.truncated
            cut_off = not over and (step.truncated or steps_left == 0)
            yield Move(
                observation, rgb, uct_action, action, root.visits, root.values, step.reward, over, cut_off
            )
            kept = root.children.get(action) if plan.search.keep_tree else None
            root = kept or Node(len(game.actions))

    def close(self) -> None:
        self.game.close()
        self._simulator.close()

    def _behave(self, observation: Bytes, uct_action: int) -> int:
        play = self._plan.play
        rng = self._move_rng
        if self._behaviour:
            self._behaviour.observe(observation)
            return self._behaviour.choose(play.epsilon).action
        if play.behaviour == "random" or rng.random() < play.epsilon:
            return int(rng.integers(len(self.game.actions)))
        return uct_action

    def _actor(self, model: Model, rng: np.random.Generator) -> Actor:
        from nature_dqn.agent.network import Network

        network = Network.for_play(model, self._plan.play.backend, threads=1)
        own = GameSettings(**model.game_settings)
        return Actor(network.q_values, len(self.game.actions), History(own.history, own.history_start), rng)
