import csv

import pytest
from support import DATA

from nature_dqn import InputError
from nature_dqn.environments.atari.emulator import Emulator
from nature_dqn.environments.atari.names import (
    ACTION_SETS,
    GAMES,
    NATURE_GAMES,
    action_numbers,
    canonical,
    game_name,
)
from nature_dqn.settings import GameSettings, Settings


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("Breakout", "breakout"),
        ("BreakoutNoFrameskip-v4", "breakout"),
        ("ALE/Breakout-v5", "breakout"),
        ("PongDeterministic-v0", "pong"),
        ("SpaceInvaders", "space_invaders"),
        ("Ms. Pac-Man", "ms_pacman"),
        ("pacman", "pacman"),
        ("Pac-Man", "pacman"),
        ("Q*bert", "qbert"),
        ("Montezuma's Revenge", "montezuma_revenge"),
        ("Up and Down", "up_n_down"),
        ("ALE/Atlantis2-v5", "atlantis2"),
    ],
)
def test_spellings(typed, name):
    assert game_name(typed) == name


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"game": "brekout"}, "Did you mean breakout"),
        ({"game": "Breakout-ram-v0"}, "unknown"),
        ({"game": "combat"}, "unknown"),  # ale-py ships it, but exits on loading it
        ({"action_set": "ful"}, "Did you mean full"),
        ({"action_set": "0,18"}, "0 to 17"),
        ({"action_set": ""}, "0 to 17"),
        ({"action_set": "0,3,3"}, "twice"),
        ({"game": "seaquest", "action_set": "atari-py"}, "not known"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(InputError, match=message):
        canonical(Settings(**settings))


def test_canonical_changes_only_the_name():
    assert canonical(Settings(game="ALE/Pong-v5", steps=7)) == Settings(game="pong", steps=7)


def test_action_sets_are_the_recorded_ones():
    rows = list(csv.DictReader((DATA / "torch7" / "action_sets.csv").read_text().splitlines()))
    assert tuple(row["game"] for row in rows) == NATURE_GAMES
    for row in rows:
        assert action_numbers(row["game"], "2015") == [int(word) for word in row["xitari"].split()]
        assert action_numbers(row["game"], "ale") == [int(word) for word in row["ale_py"].split()]


def test_a_sample_of_the_other_games_has_the_emulators_sets():
    for game in sorted(set(GAMES) - set(NATURE_GAMES))[::6]:
        minimal = [action.value for action in Emulator(GameSettings(game=game)).ale.getMinimalActionSet()]
        assert ACTION_SETS[game] == {"ale": minimal}
        assert action_numbers(game, "2015") == minimal


def test_other_action_sets():
    assert action_numbers("breakout", "atari-py") == [0, 1, 3, 4, 11, 12]
    assert action_numbers("breakout", "full") == list(range(18))
    assert action_numbers("breakout", "[4, 3 0]") == [4, 3, 0]
