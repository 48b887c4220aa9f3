"""The networks that come with the package are found by their games' names, and can play."""

import pytest

import nature_dqn as dqn


# Random play scores about 2 on Breakout and -21 on Pong.
@pytest.mark.parametrize(("game", "least"), [("breakout", 50), ("pong", 5)])
def test_it_plays_far_better_than_chance(game, least, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = dqn.evaluate(game, episodes=2, threads=1)
    assert result.game_settings.game == game
    assert result.mean >= least
