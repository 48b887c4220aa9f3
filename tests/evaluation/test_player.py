import numpy as np
import pytest

import nature_dqn as dqn
from nature_dqn.environments.protocol import FinishedGame
from nature_dqn.evaluation import parallel
from nature_dqn.evaluation.player import Player
from nature_dqn.evaluation.protocol import Protocol
from nature_dqn.published.scores import NATURE_SCORES, baseline_of
from nature_dqn.settings import GameSettings


def always(action, actions=4):
    network = dqn.create_learner(actions, backend="filter", network="linear", threads=1)
    network.set_weights([np.zeros((actions, 4 * 84 * 84)), np.eye(actions)[action]])
    return network


def games(network, settings, epsilon=0, seed=(1,), **limits):
    news = parallel.play_games(Player(network, settings, epsilon, seed), **limits)
    return [game for game in news if isinstance(game, FinishedGame)]


def test_the_defaults_are_the_papers():
    assert (
        Protocol()
        == Protocol.named(2015)
        == Protocol(episodes=30, epsilon=0.05, max_frames=18_000, random_starts=30)
    )
    assert Protocol(seed=5).departures(GameSettings(grey="ale")) == []
    assert Protocol(epsilon=0, sticky_actions=0.25).departures(GameSettings(mode=4)) == [
        "epsilon 0.0",
        "sticky_actions 0.25",
        "mode 4",
    ]


def test_each_protocol_has_its_own_human_scores():
    assert [baseline_of("pong", name).human for name in ("2015", "30-minute")] == [9.3, 14.6]
    assert baseline_of("berzerk", "2015") is None and baseline_of("pong", "greedy") is None


@pytest.mark.parametrize("max_frames", [1, 10, 301])
def test_a_policy_that_never_fires_ends_at_the_cap(max_frames):
    assert games(always(0), GameSettings(frame_cap=max_frames), episodes=3) == [(0, max_frames, True)] * 3


def test_games_are_whole_and_start_with_noops_and_an_empty_history():
    starts, lives = [], set()

    def watch(game, state, action):
        lives.add(game.emulator.ale.lives())
        if not state[:-1].any():
            starts.append(game.frames)

    played = games(always(1), GameSettings(), episodes=6, watch=watch)
    assert lives == {1, 2, 3, 4, 5} and not any(game.capped for game in played)
    assert len(starts) == 6 and len(set(starts)) > 1 and 1 <= min(starts) <= max(starts) <= 30


def test_scores_are_not_clamped():
    (game,) = games(always(1, 9), GameSettings(game="ms_pacman", frame_cap=500), episodes=1)
    assert game.score >= 30 and game.score % 10 == 0


def test_a_periodic_evaluation_is_a_function_of_seed_and_step():
    first, again, *others = (
        games(always(1), GameSettings(), 0.5, seed, most_steps=400)
        for seed in ((1, 10), (1, 10), (2, 10), (1, 20))
    )
    assert first == again and first not in others
    assert 0 < sum(game.frames for game in first) <= 400 * 4 + 31 * len(first)


def test_the_published_percentages_follow_from_the_scores():
    assert len(NATURE_SCORES) == 49
    for scores in NATURE_SCORES.values():
        assert scores.normalised(scores.dqn) == pytest.approx(scores.dqn_normalized_pct, abs=1.05)
