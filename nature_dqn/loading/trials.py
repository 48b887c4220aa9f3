"""Settling what a legacy file leaves open by playing each possible reading of it for a short while."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import cycle, product
from statistics import fmean, variance
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nature_dqn.agent.network import Network
from nature_dqn.arrays import Array, Floats
from nature_dqn.environments.atari.game import Game
from nature_dqn.environments.protocol import Environment
from nature_dqn.evaluation.player import Player
from nature_dqn.formats.report import shown
from nature_dqn.formats.structure.reading import Reading
from nature_dqn.formats.structure.stored import Finding
from nature_dqn.network.architecture import Architecture
from nature_dqn.settings import GameSettings

from .matching import matched_settings

STEPS = 400  # of one trial
FEWEST_TRIALS = 3
MOST_TRIALS = 6
SEED = (0,)
EPSILON = 0.05
MOST_GEOMETRIES = 4  # the likeliest; more would take minutes to play
CLEAR_MARGIN = 4  # standard errors

Candidate = tuple[Any, ...]  # a value for each open question


def settled_by_play(
    reading: Reading, given: dict[str, Any], backend: str, say: Callable[[str], None]
) -> Reading:
    """Take what wins clearly, and keep the conventions for the rest. What has none may stay unknown."""
    questions = open_questions(reading)
    if not questions:
        return reading
    candidates = list(product(*questions.values()))
    say(f"Playing {len(candidates)} readings briefly, to settle: {', '.join(questions).replace('_', ' ')}.")

    def read_as(candidate: Candidate) -> Reading:
        answers = zip(questions, candidate, strict=True)
        return reading.with_findings({name: Finding(value, "played") for name, value in answers})

    results: dict[Candidate, list[float]] = {candidate: [] for candidate in candidates}
    with closing(Trials(read_as, given, backend)) as trials:
        left = race(results, trials.play)
        blind = trials.play_blind(left[0], len(results[left[0]]))
    if not clearly_above(results[left[0]], blind):
        say("None played clearly better than it does without seeing the screen, so play settles nothing.")
        return reading
    chosen = min(left, key=candidates.index)  # the most conventional
    settled = {}
    for index, name in enumerate(questions):
        rivals = [fmean(results[other]) for other in candidates if other[index] != chosen[index]]
        if all(other[index] == chosen[index] for other in left):
            best_rival = max(rivals, default=fmean(blind))
            reason = f"{fmean(results[chosen]):.1f} points a trial against at most {best_rival:.1f}"
            settled[name] = Finding(chosen[index], "played", reason)
            say(f"{name.replace('_', ' ').capitalize()} {shown(name, chosen[index])} wins: {reason}.")
        elif name in reading.unknown:
            say(f"Play does not settle the {name.replace('_', ' ')}: several readings play alike.")
        elif chosen[index] != reading.findings[name].value:
            settled[name] = Finding(chosen[index], "played", "among the best; no clear winner")
    return reading.with_findings(settled)


def open_questions(reading: Reading) -> dict[str, tuple[Any, ...]]:
    """Return the answers to each question that play could settle, the likeliest first."""
    answers = {
        "flatten": ("hwc", "chw"),
        "input_scale": reading.scales,
        "frame_order": ("oldest-first", "newest-first"),
        "colour": (False, True),
        "geometry": tuple(reading.geometries)[:MOST_GEOMETRIES],
    }
    questions = {}
    for name, values in answers.items():
        finding = reading.findings.get(name)
        if finding and finding.status in ("assumed", "weighed", "unknown"):
            questions[name] = (finding.value, *(value for value in values if value != finding.value))
    return questions


def race(results: dict[Candidate, list[float]], trial: Callable[[Candidate, int], float]) -> list[Candidate]:
    """Fill in `results`. Return the candidates that the leader does not clearly beat, the leader first."""
    left = list(results)
    for number in range(MOST_TRIALS):
        for candidate in left:
            results[candidate].append(trial(candidate, number))
        left.sort(key=lambda candidate: -fmean(results[candidate]))
        if number + 1 >= FEWEST_TRIALS:
            left = [
                candidate for candidate in left if not clearly_above(results[left[0]], results[candidate])
            ]
    return left


def clearly_above(better: Sequence[float], worse: Sequence[float]) -> bool:
    # Points are counts, so a few equal results do not mean that there is no spread.
    error = math.sqrt(sum(max(variance(points), 1) / len(points) for points in (better, worse)))
    return fmean(better) - fmean(worse) > CLEAR_MARGIN * error


class Trials:
    """Short spells of play. Each earns a point for a reward, and loses one for a penalty or a life."""

    def __init__(self, read_as: Callable[[Candidate], Reading], given: dict[str, Any], backend: str) -> None:
        self._read_as = read_as
        self._given = given
        self._backend = backend
        self._players: dict[tuple[Architecture, bool], Player] = {}
        self._actions: dict[Candidate, list[int]] = {}

    def play(self, candidate: Candidate, number: int) -> float:
        points, actions = _trial(self._player(candidate), number)
        self._actions.setdefault(candidate, []).extend(actions)
        return points

    def play_blind(self, candidate: Candidate, count: int) -> list[float]:
        """Replay a candidate's actions out of step with the screen: what its habits alone would earn."""
        seeing = self._player(candidate)
        actions = np.roll(self._actions[candidate], STEPS // 2).tolist()
        with closing(Player(_BlindNetwork(seeing.network, actions), seeing.settings, 0, SEED)) as blind:
            return [_trial(blind, number)[0] for number in range(count)]

    def close(self) -> None:
        for player in self._players.values():
            player.close()

    def _player(self, candidate: Candidate) -> Player:
        reading = self._read_as(candidate)
        model = reading.model()
        key = model.architecture, reading.is_colour
        if key not in self._players:
            settings = GameSettings(**matched_settings(model, self._given))
            network = Network.for_play(model, self._backend)
            self._players[key] = Player(network, settings, EPSILON, SEED)
        player = self._players[key]
        player.network.set_weights(model.weights)
        return player


class _BlindNetwork(Network):
    """Prefers a given sequence of actions, whatever it is shown."""

    def __init__(self, seeing: Network, actions: list[int]) -> None:
        super().__init__(seeing.model(), seeing.settings)
        self._actions = cycle(actions)

    def q_values(self, states: ArrayLike) -> Floats:
        values = np.zeros((1, self.architecture.head.actions))
        values[0, next(self._actions)] = 1
        return values


def _trial(player: Player, number: int) -> tuple[float, list[int]]:
    """Play STEPS steps, over as many episodes as that takes. Return the points and the actions."""
    game = player.game
    assert isinstance(game, Game)
    points = 0.0
    actions: list[int] = []
    scores: list[float] = []  # of one episode, before each step
    lives: list[int] = []

    def note() -> None:
        scores.append(game.score)
        lives.append(game.emulator.ale.lives())

    def watch(_game: Environment, _state: Array, action: int) -> None:
        actions.append(action)
        note()

    for episode in range(number * STEPS, (number + 1) * STEPS):
        for _ in player.play(episode, STEPS - len(actions), watch):
            pass
        note()
        points += np.sign(np.diff(scores)).sum() - np.count_nonzero(np.diff(lives) < 0)
        scores.clear()
        lives.clear()
        if len(actions) == STEPS:
            break
    return float(points), actions
