"""A network playing whole games.

Each game depends only on the network, the seed and the game's number. So it does not matter which process
plays it, and the scores are the same at any thread count.
"""

from collections.abc import Callable, Generator, Iterator
from typing import Any, NamedTuple

import numpy as np

from nature_dqn.agent.actor import Actor
from nature_dqn.agent.history import History
from nature_dqn.agent.network import Network
from nature_dqn.arrays import Array, Floats
from nature_dqn.environments.factory import make_environment
from nature_dqn.environments.protocol import Environment, FinishedGame
from nature_dqn.network.model import Model
from nature_dqn.randomness import stream
from nature_dqn.settings import GameSettings, SolverSettings

Watcher = Callable[[Environment, Array, int], None]  # sees the game, the state and the chosen action's index


class Played(NamedTuple):
    """How one game went."""

    steps: int
    game: FinishedGame | None  # None if the steps that were allowed ran out first
    best_actions: frozenset[int] = frozenset()  # those that had the largest Q-value in some state


class Player:
    """Plays ε-greedily. `seed` is a run's seed, and any numbers that tell its evaluations apart."""

    def __init__(
        self,
        network: Network,
        settings: GameSettings,
        epsilon: float,
        seed: tuple[int, ...],
        render_mode: str | None = None,
    ) -> None:
        self.network = network
        self.settings = settings
        self._epsilon = epsilon
        self._seed = seed
        self.game = make_environment(settings, 0, network.architecture.head.actions, render_mode)
        self.best_actions = frozenset[int]()  # of all the games that `play_games` has counted

    def play(self, number: int, most_steps: float, watch: Watcher | None = None) -> Iterator[Played | None]:
        """Yield None after each step of one game, and then how it ended."""
        game = self.game
        rng = stream(self._seed[0], "evaluation", *self._seed[1:], number)
        history = History(self.settings.history, self.settings.history_start)
        best = set[int]()

        def q_values(states: Array) -> Floats:
            values = self.network.q_values(states)
            legal_values = values if game.mask is None else np.where(game.mask, values, -np.inf)
            best.add(int(legal_values.argmax()))
            return values

        actor = Actor(q_values, len(game.actions), history, rng)
        step = game.new_game(int(rng.integers(2**62)))
        steps = 0
        while not (finished := game.take_finished()) and steps < most_steps:
            actor.observe(step.observation)
            action = actor.choose(self._epsilon, game.mask).action
            if watch:
                watch(game, history.frames, action)
            step = game.step(action, training=False)
            steps += 1
            yield None
        # A cap can end a game in its no-ops, which still counts as a step.
        yield Played(max(steps, 1), finished[0] if finished else None, frozenset(best))

    def close(self) -> None:
        self.game.close()

    def __call__(self, job: tuple[int, float]) -> Generator[Played, None, None]:
        """Play one game as a worker process."""
        yield from filter(None, self.play(*job))

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process builds its own network and emulator."""
        solver = SolverSettings(**self.network.settings.part(SolverSettings))
        return _rebuilt, (self.network.model(), solver, self.settings, self._epsilon, self._seed)


def _rebuilt(model: Model, solver: SolverSettings, *arguments: Any) -> Player:
    return Player(Network(model, solver), *arguments)
