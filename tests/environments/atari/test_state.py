"""A restored game goes on exactly, wherever it was saved."""

import zlib

import numpy as np
import pytest

from nature_dqn import Game, InputError
from nature_dqn.environments.atari.emulator import RESET_RAM
from nature_dqn.environments.atari.names import ACTION_SETS
from nature_dqn.storage.tree import read_tree, write_tree


def play(game, terminal, actions):
    """Yield all that can be seen of each step."""
    for action in actions:
        step = game.restart() if terminal else game.step(action)
        terminal = step.terminal
        checksums = zlib.crc32(step.observation), zlib.crc32(game.emulator.ale.getRAM())
        yield terminal, step.truncated, step.reward, game.score, game.take_finished(), checksums


def check_continuations(name, settings, steps, stops, folder):
    game, rows, saved = Game(name, **settings), [], {}
    actions = np.random.default_rng(0).integers(len(game.actions), size=steps)
    playing = play(game, False, actions)
    for step in range(steps):
        terminal = bool(rows and rows[-1][0])
        if step in stops or (terminal and "terminals" in stops):
            saved[step] = game.state(), game.observation, terminal
        rows.append(next(playing))
    assert len(saved) >= 3
    for step, (state, observation, terminal) in saved.items():
        write_tree(folder / f"{step}.h5", "game", 1, state)
        other = Game(name, seed=9, **settings)
        other.restore(read_tree(folder / f"{step}.h5", "game", 1))
        np.testing.assert_array_equal(other.observation, observation)
        np.testing.assert_equal(other.state()["emulator"], state["emulator"])
        assert list(play(other, terminal, actions[step : step + 70])) == rows[step : step + 70]


@pytest.mark.parametrize("name", ["qbert", "amidar", "ice_hockey", "time_pilot", "double_dunk", "pong"])
def test_at_the_start_and_around_a_reset(name, tmp_path):
    settings = {"frame_cap": 300, "random_starts": 0, "action_repeat": 1, "sticky_actions": 0.25}
    check_continuations(name, settings, 330, {0, 270, 299, 300, 301}, tmp_path)


def test_at_lost_lives_and_game_overs(tmp_path):
    settings = {"random_repeat": True, "sticky_actions": 0.25, "pool_frames": 3, "fire_on_reset": True}
    check_continuations("breakout", settings, 300, {100, "terminals"}, tmp_path)


def test_before_a_frame_that_a_clone_does_not_determine(monkeypatch):
    monkeypatch.delitem(RESET_RAM, "alien")  # the frame was found after ale-py's own reset
    emulator = Game("alien").emulator
    emulator.restore({"ale": np.zeros(0), "frames": 0, "inputs": [-1]})
    actions = np.random.default_rng(0).choice(ACTION_SETS["alien"]["ale"], 200).repeat(4).tolist()

    def next_screen():
        emulator.act(actions[675])
        screen = emulator.ale.getScreen()
        for action in actions[676:]:
            emulator.act(action)
        return screen

    for action in actions[:675]:
        emulator.act(action)
    clone, state, expected = emulator.clone(), emulator.state(), next_screen()
    emulator.restore(state)
    np.testing.assert_array_equal(next_screen(), expected)
    emulator.rewind(clone)
    assert (next_screen() != expected).any()


def test_games_that_were_not_yet_taken_are_kept():
    game, other = Game("pong", frame_cap=10), Game("pong", frame_cap=10)
    game.restart(noops=12)
    other.restore(game.state())
    assert other.take_finished() == [(0, 10, True)]


def test_another_games_state_is_refused():
    game = Game("pong")
    game.restart(noops=300)
    with pytest.raises(InputError, match="saved state"):
        Game("breakout").restore(game.state())


@pytest.mark.parametrize("name", ["qbert", "ice_hockey", "time_pilot", "kung_fu_master", "amidar", "alien"])
def test_a_seeded_game_does_not_depend_on_what_was_played_before(name):
    fresh, used = (Game(name, sticky_actions=0.25) for _ in range(2))
    actions = np.random.default_rng(0).integers(len(fresh.actions), size=150)
    list(play(used, False, actions))
    for game in (fresh, used):
        game.new_game(5)
    assert list(play(fresh, False, actions)) == list(play(used, False, actions))
