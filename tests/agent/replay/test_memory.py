"""The replay memory against a naive list."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nature_dqn.agent.replay import frames, plain_frames
from nature_dqn.agent.replay.sampling import DrawableIndices, UniformSampler, latest_transitions
from nature_dqn.agent.replay.slots import End
from nature_dqn.environments.atari.game import Game
from nature_dqn.randomness import TorchRandom
from nature_dqn.runs.assembly import make_memory
from nature_dqn.settings import resolve

ENDS = st.lists(st.sampled_from([End.NO] * 5 + [End.TERMINAL, End.TIME_LIMIT]), min_size=1, max_size=150)


def filled(ends, **settings):
    settings = resolve(height=3, width=2, discount=0.5, **settings)
    rng, memory, slots = np.random.default_rng(0), make_memory(settings), []
    for end in ends:
        slots.append(
            (rng.integers(1, 256, (3, 2), np.uint8), int(rng.integers(18)), int(rng.integers(-8, 8)), end)
        )
        memory.add(*slots[-1])
    return settings, memory, slots


def sampler_of(memory, settings):
    return UniformSampler(memory, TorchRandom(1), settings.draw_size)


def naive_state(slots, last, settings):
    first = last
    while first > 0 and last - first + 1 < settings.history and not slots[first - 1][3]:
        first -= 1
    seen = [slot[0] for slot in slots[first : last + 1]]
    filling = seen[0] * (settings.history_start == "copies")
    return np.stack([filling] * (settings.history - len(seen)) + seen)


def naive_transition(slots, start, settings):
    now, total, discount = start, 0, 1
    while now < start + settings.n_step and not slots[now][3]:
        now, total, discount = now + 1, total + discount * slots[now][2], discount * 0.5
    discount *= slots[now][3] != End.TERMINAL
    return (
        naive_state(slots, start, settings),
        slots[start][1],
        total,
        discount,
        naive_state(slots, now, settings),
    )


@pytest.fixture(params=[0, 10**9], ids=["compressed", "plain"], scope="module", autouse=True)
def each_store(request):
    with patch.object(plain_frames, "MOST_PLAIN_BYTES", request.param):
        yield


@patch.object(frames, "CHUNK", 3)
@given(ENDS, st.integers(10, 60), st.integers(1, 5), st.integers(1, 4), st.sampled_from(["zeros", "copies"]))
def test_every_transition_is_the_naive_one(ends, size, history, n_step, start):
    settings, memory, slots = filled(
        ends, replay_size=size, history=history, n_step=n_step, history_start=start
    )
    first_whole = len(slots) - size + history - 1 if len(slots) > size else 0
    ids = [slot for slot in range(first_whole, len(slots) - n_step) if not ends[slot]]
    drawn = {slot for slot in ids if slot >= history}
    assert memory.has_transitions() == bool(drawn)
    if not drawn:
        return
    assert set(sampler_of(memory, settings).take(2000)) == drawn
    copy = make_memory(settings)
    copy.frames.sealed = memory.frames.sealed
    copy.restore(memory.state())
    for batch in (each.transitions(np.array(ids)).unpack() for each in (memory, copy)):
        for row, slot in enumerate(ids):
            for found, expected in zip(batch, naive_transition(slots, slot, settings), strict=False):
                assert np.array_equal(found[row], expected)


def test_a_drawn_batch_outlives_its_slots():
    settings, memory, slots = filled([End.NO] * 12, replay_size=12)
    packed = memory.transitions(np.array([10]))
    for _ in range(30):
        memory.add(np.zeros((3, 2), np.uint8), 0, 0, End.NO)
    assert np.array_equal(packed.unpack().next_states[0], naive_state(slots, 11, settings))


@patch.object(frames, "CHUNK", 5)
def test_a_full_store_stops_growing():
    store, rng = frames.FrameStore(100, (8, 8)), np.random.default_rng(0)
    sizes = []
    for _ in range(2000):
        store.add(rng.integers(256, size=(8, 8), dtype=np.uint8))
        sizes.append(store.nbytes)
    assert max(sizes[1000:]) == max(sizes[:1000]) < 1.6 * 100 * 64


def test_real_frames_come_back_whole_from_a_twentieth_of_their_size():
    game, store = Game("breakout"), frames.FrameStore(400, (84, 84))
    screens = np.stack([game.step(step % 4).observation for step in range(400)])
    for screen in screens:
        store.add(screen)
    stream, count, places = store.pack(np.arange(400))
    assert np.array_equal(frames.unpack(stream, count, (84, 84))[places], screens)
    assert store.nbytes < screens.nbytes / 20


def test_sampling_is_uniform():
    settings, memory, _ = filled([End.NO] * 45)
    counts = np.bincount(sampler_of(memory, settings).take(40_000))[4:]
    assert ((counts - 1000) ** 2 / 1000).sum() < 72.1  # χ² with 39 degrees of freedom, p = 0.001


@pytest.mark.parametrize(("first_request", "batches"), [(0, 16), (100, 12), (500, 16)])
def test_a_request_that_does_not_fit_discards_the_rest_of_the_draw(first_request, batches):
    settings, memory, _ = filled([End.NO] * 41)
    sampler = sampler_of(memory, settings)
    sampler.take(first_request)
    assert len(sampler(32)) == 32 * batches


def test_without_replay_a_batch_is_the_latest_transitions():
    settings, memory, _ = filled([End.NO] * 7 + [End.TERMINAL] + [End.NO] * 3, replay=False, batch_size=4)
    assert latest_transitions(DrawableIndices(memory)(), 4).tolist() == [5, 6, 8, 9]


@given(st.lists(st.lists(st.sampled_from([End.NO, End.NO, End.TERMINAL]), max_size=30), max_size=12))
def test_the_drawable_indices_follow_the_memory(additions):
    _, memory, _ = filled([], replay_size=12)
    drawable = DrawableIndices(memory)
    for ends in additions:
        for end in ends:
            memory.add(np.zeros((3, 2), np.uint8), 0, 0, end)
        slots = np.array(memory.sampled_ids, int)
        assert drawable().tolist() == slots[memory.starts_transition(slots)].tolist()
