"""A pass that threads share is bit-identical to that of one thread."""

import threading

import numpy as np
import pytest

import nature_dqn as dqn
from nature_dqn_backends.filter import team

NETWORKS = {
    "nature": {},
    "dueling, noisy and clipped": {"dueling": True, "noisy": True, "max_grad_norm": 0.1},
    "padded and normalized": {"network": "24x8/4sameln,100x3/2same,200ln", "max_grad_norm": 0.1},
}


def learned(threads, **settings):
    """Half of each screen is a background that they share, and half is their own."""
    rng = np.random.default_rng(0)
    learner = dqn.create_learner(3, backend="filter", threads=threads, height=60, width=60, **settings)
    for _ in range(4):
        states = rng.integers(256, size=(17, 4, 60, 60), dtype=np.uint8)
        states[:, :, :30] = 7
        learner.learn(states, rng.integers(3, size=17), rng.normal(size=17), states[::-1], [False] * 17)
    return b"".join(array.tobytes() for array in (learner.errors, *learner.get_weights()))


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("helpers", [1, 2, 10])
def test_with_helpers_there_from_the_start(name, helpers, monkeypatch):
    """They come on threads of the test's own, which the pass waits for."""
    alone, boards = learned(1, **NETWORKS[name]), []
    start = team.Team.__init__

    def gathered(self, help, stages, threads):
        start(self, help, stages, threads=1)
        self.board[team.HELPERS] = helpers - 1  # these never take a task, as if they had no core
        helper = threading.Thread(target=help, args=[self.board])
        helper.start()
        while helper.is_alive() and self.board[team.HELPERS] < helpers:
            pass
        boards.append(self.board)

    monkeypatch.setattr(team.Team, "__init__", gathered)
    assert learned(2, **NETWORKS[name]) == alone
    stages = np.concatenate([board.reshape(-1, team.ROW)[1:] for board in boards])
    assert np.array_equal(stages[:, team.FINISHED], stages[:, team.TASKS]) and stages[:, team.TASKS].any()


def test_at_any_thread_count():
    assert learned(1) == learned(2) == learned(8)
