import numpy as np
import pytest

from nature_dqn import Game, InputError
from nature_dqn.environments.atari.game import FinishedGame
from nature_dqn.environments.atari.joystick import Joystick
from nature_dqn.settings import GameSettings, resolve
from nature_dqn.settings.presets import PRESETS

PONG_SCORES = 13, 14  # RAM addresses
FIRE = 1


def until_terminal(game, index, training=True):
    while not (step := game.step(index, training)).terminal:
        pass
    return step


def test_settings_are_explicit():
    assert Game("ALE/Pong-v5").settings == GameSettings(game="pong", action_set="0,3,4")
    assert Game(resolve(game="pong"), action_set=[4, 3]).actions == [4, 3]


def test_bad_input():
    with pytest.raises(InputError, match="Did you mean sticky_actions"):
        Game("pong", sticky_action=0.25)
    game = Game("pong")
    for index in (-1, 3):
        with pytest.raises(InputError, match="from 0 to 2"):
            game.step(index)


@pytest.fixture(scope="module")
def long_rally():
    """The emulator's state in a game of Pong that nobody has won after 64,700 frames."""
    game = Game("pong")
    while game.emulator.frames < 64_700:
        game.emulator.act(0)
        if game.emulator.frames % 1000 == 0:
            for address in PONG_SCORES:
                game.emulator.ale.setRAM(address, 0)
    return game.emulator.state()


@pytest.mark.parametrize(
    "settings",
    [{"preset": preset} for preset in PRESETS] + [{"action_set": name} for name in ("ale", "full", "3,4")],
    ids=str,
)
def test_pong_ends_after_65000_frames(long_rally, settings):
    game = Game(resolve(game="pong", **settings))
    game.emulator.restore(long_rally)
    assert not until_terminal(game, 0).truncated
    assert not game.emulator.ale.game_over()
    assert [finished[1:] for finished in game.take_finished()] == [(65_000, False)]
    game.restart(noops=5)
    assert game.emulator.frames == 5


def test_amidar_is_played_at_difficulty_3():
    game = Game("amidar")
    game.restart(noops=30)
    assert game.emulator.ale.cloneState().getDifficulty() == 3
    assert game.emulator.ale.lives() == 3  # 11 at the default


def test_modes_and_difficulties_change_the_game_and_are_checked():
    def screen(**settings):
        game = Game("space_invaders", **settings)
        return [game.step(1).observation for _ in range(60)][-1].tobytes()

    assert screen() == screen(mode=0, difficulty=0)
    assert len({screen(), screen(mode=1), screen(difficulty=1)}) == 3
    with pytest.raises(InputError, match="mode of pong must be one of 0, 1, not 7"):
        Game("pong", mode=7)


def test_a_frame_cap_truncates_on_the_true_last_screen():
    capped, free = Game("pong", frame_cap=401), Game("pong")
    step = until_terminal(capped, 0)
    steps = [free.step(0) for _ in range(100)]
    assert step.truncated
    np.testing.assert_array_equal(step.observation, steps[-1].observation)
    assert capped.take_finished() == [FinishedGame(sum(step.reward for step in steps), 401, True)]
    assert not capped.restart(noops=2).terminal
    assert (capped.emulator.frames, capped.score, capped.take_finished()) == (2, 0, [])


def test_a_life_lost_at_the_cap_is_a_true_terminal():
    free = Game("breakout")
    until_terminal(free, FIRE)
    assert not until_terminal(Game("breakout", frame_cap=free.emulator.frames), FIRE).truncated


@pytest.mark.parametrize(
    ("training", "life_terminal", "lives"), [(True, True, 4), (False, True, 0), (True, False, 0)]
)
def test_when_a_lost_life_is_a_terminal(training, life_terminal, lives):
    game = Game("breakout", life_terminal=life_terminal)
    until_terminal(game, FIRE, training)
    assert game.emulator.ale.lives() == lives
    assert len(game.take_finished()) == (lives == 0)


def test_a_game_that_ends_within_the_noops_is_counted_with_their_rewards():
    game = Game("pong")
    assert not game.restart(noops=3200).terminal
    assert [(finished.score, finished.capped) for finished in game.take_finished()] == [(-21, False)]


@pytest.mark.parametrize(("random_starts", "lengths"), [(0, {1}), (3, {2, 3, 4})])
def test_a_restart_plays_one_noop_and_k_more(random_starts, lengths):
    game, frames = Game("breakout", random_starts=random_starts), []
    for _ in range(40):
        frames.append(game.emulator.frames)
        game.restart()
    assert set(np.diff(frames)) == lengths


def test_fire_on_reset_serves_the_ball():
    for fire_on_reset in (False, True):
        game = Game("breakout", fire_on_reset=fire_on_reset, frame_cap=600)
        game.restart()
        assert until_terminal(game, 0).truncated != fire_on_reset
    game = Game("freeway", fire_on_reset=True)
    game.restart(noops=0)
    assert game.emulator.frames == 2


@pytest.mark.parametrize("settings", [{}, {"action_repeat": 1}, {"sticky_actions": 0.25}])
def test_fire_on_reset_serves_after_each_lost_life_in_evaluation(settings):
    game = Game("breakout", fire_on_reset=True, frame_cap=3000, **settings)
    step = game.new_game()
    while not step.terminal:
        step = game.step(0, training=False)
    assert not step.truncated
    assert game.emulator.ale.lives() == 0


def test_training_serves_only_after_a_terminal():
    game = Game("breakout", fire_on_reset=True, life_terminal=False, frame_cap=1000)
    game.new_game()
    assert until_terminal(game, 0).truncated
    assert game.emulator.ale.lives() == 4


def test_each_frame_sticks_with_the_given_chance():
    joystick = Joystick(GameSettings(sticky_actions=0.25), np.random.default_rng(0))
    late = []
    for _ in range(4000):
        joystick.position = 3
        late.append(np.equal(joystick.hold(4), 3))
    np.testing.assert_allclose(np.mean(late, axis=0), 0.25 ** np.arange(1, 5), atol=0.02)


def test_a_random_repeat_holds_for_2_to_4_frames():
    joystick = Joystick(GameSettings(random_repeat=True), np.random.default_rng(0))
    assert {len(joystick.hold(0)) for _ in range(50)} == {2, 3, 4}
