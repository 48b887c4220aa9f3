"""What reaches the replay is what the environment gave."""

import shutil

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from support import DATA
from toy_environments import QUICK, Scripted, stored

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.environments.gymnasium.observations import ObservationSpec

BRIEF = QUICK | {"steps": 8}
SIMPLE = st.sampled_from(
    [
        spaces.Discrete(3, start=-1),
        spaces.MultiDiscrete([2, 3], start=[1, 0]),
        spaces.MultiDiscrete([[2, 3], [4, 2]]),
        spaces.MultiBinary(3),
        spaces.Box(-5, 5, (2,)),
        spaces.Box(0, 255, (), np.uint8),
    ]
)
NESTED = st.recursive(
    SIMPLE,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from("zab"), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)


@given(NESTED, st.integers(0, 99))
def test_any_space_without_a_grid_is_gymnasiums_own_vector(space, seed):
    space.seed(seed)
    observation, spec = space.sample(), ObservationSpec(Scripted(space), "env")
    assert spec.kind == "vector" and spec.shape == (1, 1, spaces.flatdim(space))
    assert np.array_equal(spec.read(observation).ravel(), spaces.flatten(space, observation))


@pytest.mark.parametrize(
    ("shape", "dtype", "to_ours"),
    [
        ((5, 5), np.uint8, lambda grid: grid[None]),
        ((7, 7, 3), np.uint8, lambda grid: grid.transpose(2, 0, 1)),
        ((10, 10, 4), bool, lambda grid: grid.transpose(2, 0, 1)),
        ((2, 6, 7), np.int64, lambda grid: grid),
        ((8, 8, 20), np.float64, lambda grid: grid.transpose(2, 0, 1)),
        ((1, 9), np.float32, lambda grid: grid[None]),
        ((2, 4, 4, 3), np.int8, lambda grid: grid.transpose(0, 3, 1, 2).reshape(6, 4, 4)),
        ((70, 70, 3), np.float32, lambda grid: grid.transpose(2, 0, 1)),
    ],
)
def test_a_grid_keeps_its_values_and_size_and_is_convolved(tmp_path, shape, dtype, to_ours):
    grids = np.random.default_rng(0).integers(2 if dtype is bool else 100, size=(4, *shape)).astype(dtype)
    space = spaces.Box(0, 1 if dtype is bool else 100, shape, dtype)
    run = dqn.train(tmp_path, env=Scripted(space, grids.__getitem__), **QUICK | {"steps": 24})
    states, network = stored(run).states, dqn.load_network(run)
    assert np.array_equal(states[:3], [to_ours(grid) for grid in grids[:3]]) and run.updates
    assert "conv1" in network.activations(states)
    # Bytes that are codes are not taken for pixels.
    assert np.array_equal(network.q_values(states.astype(np.uint8)), network.q_values(states))


def test_the_channel_axis_can_be_named(tmp_path):
    grid = np.arange(27.0).reshape(3, 3, 3)
    run = dqn.train(
        tmp_path, env=Scripted(spaces.Box(0, 99, (3, 3, 3)), lambda t: grid), channel_axis="first", **BRIEF
    )
    assert np.array_equal(stored(run).states[0], grid)


def test_floats_in_a_grid_of_bytes_are_kept(tmp_path):
    env = Scripted(spaces.Box(0, 255, (5, 5), np.uint8), lambda t: np.full((5, 5), 0.5))
    assert set(stored(dqn.train(tmp_path, env=env, **BRIEF)).states.ravel()) == {0.5}


def test_text_is_left_out_by_name_and_numbers_beside_a_grid_become_channels(tmp_path, capsys):
    image = np.arange(147, dtype=np.uint8).reshape(7, 7, 3)
    space = spaces.Dict(
        image=spaces.Box(0, 255, (7, 7, 3), np.uint8), direction=spaces.Discrete(2), mission=spaces.Text(9)
    )
    env = Scripted(space, lambda t: {"image": image, "direction": 1, "mission": "go"})
    state = stored(dqn.train(tmp_path, env=env, **BRIEF | {"quiet": False})).states[0]
    assert np.array_equal(state, [*image.transpose(2, 0, 1), np.zeros((7, 7)), np.ones((7, 7))])
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "network sees" in line]
    assert "7x7 grid with 5 channels" in line and "observation['mission']" in line


def dark_square(t, shape):
    """It moves down a light ground, by its own height at each step."""
    image = np.full((64, 64), 255, np.uint8)
    image[16 * t : 16 * t + 16, :16] = 0
    return np.broadcast_to(image[..., None] if shape[-1] < 64 else image, shape)


@pytest.mark.parametrize("shape", [(64, 64), (64, 64, 1), (64, 64, 3), (3, 64, 64)])
@pytest.mark.parametrize(("request_", "darkest"), [({}, 0), ({"pool": "max"}, 255)])
def test_an_image_is_a_screen_and_is_pooled_only_on_request(tmp_path, shape, request_, darkest):
    env = Scripted(spaces.Box(0, 255, shape, np.uint8), lambda t: dark_square(t, shape))
    states = stored(dqn.train(tmp_path, env=env, network="8", **BRIEF | request_)).states
    assert states.shape[1:] == (4, 84, 84) and states.dtype == np.uint8
    assert states[1, -1].min() == darkest


def test_colour_on_request(tmp_path):
    env = Scripted(
        spaces.Box(0, 255, (64, 64, 3), np.uint8), lambda t: np.full((64, 64, 3), [t, 100, 200], np.uint8)
    )
    run = dqn.train(tmp_path, env=env, colour=True, history=2, resize="area", network="8", **BRIEF)
    assert stored(run).states[2, :, 9, 9].tolist() == [1, 100, 200, 2, 100, 200]
    assert dqn.evaluate(run, episodes=1).mean == 3


def test_an_atari_game_in_colour_and_as_its_ram(tmp_path):
    state, _ = dqn.make_env("pong", colour=True, resize="area").reset(seed=1)
    assert state.shape == (12, 84, 84) and state[-3:, 40, 40].tolist() == [144, 72, 17]  # the brown court
    run = dqn.train(tmp_path, game="pong", observation="vector", backend="filter", steps=5)
    assert stored(run).states.shape[1:] == (1, 1, 128)


@pytest.mark.parametrize("settings", [{}, {"history": 1}, {"history": 3, "height": 40, "width": 40}])
def test_our_own_states_pass_through_the_users_wrappers_untouched(tmp_path, settings):
    seen = []

    def blank_half(state):
        seen.append(state * np.uint8(len(seen) % 2))
        return seen[-1]

    def make():
        return gymnasium.wrappers.TransformObservation(dqn.make_env("pong", **settings), blank_half, None)

    states = stored(dqn.train(tmp_path, env=make, backend="filter", steps=8)).states
    assert states.dtype == np.uint8 and np.array_equal(states, seen[: len(states)]) and states[1].any()


def test_create_learner_takes_vectors_of_any_length_and_grids():
    for width in (4, 128):
        learner = dqn.create_learner(2, preset="control", history=1, height=1, width=width)
        assert learner.q_values(np.ones((3, width))).shape == (3, 2)
    learner = dqn.create_learner(2, preset="control", history=1, channels=2, height=3, width=4)
    grids = np.full((1, 2, 3, 4), 7, np.uint8)
    assert np.array_equal(learner.q_values(grids), learner.q_values(grids.astype(np.float32)))


def test_a_grid_is_explained(tmp_path):
    env = Scripted(spaces.Box(0, 9, (4, 4, 2)), lambda t: np.full((4, 4, 2), t), length=9)
    run = dqn.train(tmp_path / "run", env=env, history=2, **BRIEF)
    assert main(["explain", str(run.folder), "--steps", "8", "--out", str(tmp_path / "page")]) == 0
    assert (tmp_path / "page/saliency.png").exists()


def test_a_stored_run_keeps_its_own_preprocessing(tmp_path, monkeypatch):
    """Version 0.2 trained it, on a 5x5 board that it pooled and enlarged."""
    run = shutil.copytree(DATA / "formats" / "run_v2_board", tmp_path / "run")
    monkeypatch.syspath_prepend(run)
    with pytest.raises(dqn.InputError, match="env board:Board.*--trust"):
        dqn.resume(run, steps=80)
    first_episode = stored(run).states[:3]
    dqn.resume(run, steps=80, trust=True)
    assert {state.tobytes() for state in stored(run).states} == {state.tobytes() for state in first_episode}
    assert dqn.evaluate(run, episodes=1).game_settings.pool == "max"
    again = dqn.train(tmp_path / "again", run / "settings.toml", steps=8)
    assert np.array_equal(stored(again).states[:3], first_episode)
