import csv

import pytest
from support import SMALL

import nature_dqn as dqn
from nature_dqn.evaluation.periodic import periodic_rules
from nature_dqn.settings import GameSettings


@pytest.mark.parametrize(
    ("settings", "cap"),
    [({"game": "superman"}, 108_000), ({"game": "superman", "frame_cap": 900}, 900), ({"game": "enduro"}, 0)],
)
def test_only_the_papers_games_stay_uncapped(settings, cap):
    assert periodic_rules(GameSettings(**settings), 125_000).frame_cap == cap


def test_a_game_that_does_not_end_is_scored_during_training(tmp_path):
    short = {"steps": 120, "eval_every": 120, "eval_steps": 50, "threads": 1}
    dqn.train(tmp_path, **SMALL | short, game="superman", network="linear")
    [row] = csv.DictReader((tmp_path / "evaluations.csv").read_text().splitlines())
    assert row["games"] == "1" and (tmp_path / "best.h5").exists()
    assert dqn.evaluate(tmp_path, episodes=1, max_frames=200).capped == 1
