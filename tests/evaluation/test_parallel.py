"""Helper processes change no score, whatever becomes of them."""

import subprocess
import threading

import numpy as np
import pytest

import nature_dqn as dqn
from nature_dqn.environments.protocol import FinishedGame
from nature_dqn.evaluation import parallel
from nature_dqn.evaluation.player import Player
from nature_dqn.machine.processes import Workers
from nature_dqn.settings import GameSettings

GB = 1_000_000_000


def network_with(threads):
    network = dqn.create_learner(4, backend="filter", network="linear", threads=threads)
    network.set_weights([np.zeros((4, 4 * 84 * 84)), np.eye(4)[1]])
    return network


def episodes(threads, **limits):
    news = parallel.play_games(Player(network_with(threads), GameSettings(), 0.5, (1,)), **limits)
    return [episode for episode in news if isinstance(episode, FinishedGame)]


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)
    monkeypatch.setattr(parallel, "spare_bytes", lambda: 100 * GB)


@pytest.mark.parametrize(
    ("dies", "limits"), [(False, {"most_steps": 1200}), (True, {"most_steps": 1200}), (True, {"episodes": 4})]
)
def test_a_helper_changes_no_score_even_if_it_dies(monkeypatch, dies, limits):
    answers = []

    class Prompt(Workers):
        """Waits for the helper, so that it takes part however slow the machine is."""

        def start(self):
            super().start()
            while not self.idle:
                list(self.results(1))

        def exchange(self, waiting, has_room, timeout):
            is_first_job = waiting and not answers
            if is_first_job and dies:
                self.idle[0].process.kill()
            results = list(super().exchange(waiting, has_room, timeout))
            while is_first_job and not results:
                results = list(self.results(1))
            answers.extend(result for _, result in results)
            return results

    monkeypatch.setattr(parallel, "Workers", Prompt)
    alone = episodes(threads=1, **limits)
    assert episodes(threads=2, **limits) == alone and len(alone) > 3
    assert isinstance(answers[0], Exception) == dies


@pytest.mark.parametrize("fault", ["cannot be pickled", "cannot be unpickled", "no process"])
def test_without_helpers_the_run_plays_alone(monkeypatch, fault):
    attempts = []

    def reduce(player):
        attempts.append(fault)
        return int, (threading.Lock() if fault == "cannot be pickled" else "no number",)

    def refuse(*arguments, **options):
        attempts.append(fault)
        raise BlockingIOError("Resource temporarily unavailable")

    alone = episodes(threads=1, episodes=3)
    if fault == "no process":
        monkeypatch.setattr(subprocess, "Popen", refuse)
    else:
        monkeypatch.setattr(Player, "__reduce__", reduce)
    assert episodes(threads=3, episodes=3) == alone and len(attempts) == 1


@pytest.mark.parametrize(
    ("threads", "free", "device", "helpers"),
    [(4, 100, "cpu", 3), (64, 100, "cpu", 15), (64, 2, "cpu", 3), (64, 0.5, "cpu", 0), (64, 100, "H100", 0)],
)
def test_helpers_are_bounded_by_cores_memory_and_device(monkeypatch, threads, free, device, helpers):
    network = network_with(threads)
    monkeypatch.setattr(parallel, "spare_bytes", lambda: free * GB)
    monkeypatch.setattr(network.backend, "platform", lambda: {"device": device})
    assert parallel.helper_count(network) == helpers


def test_the_estimate_counts_the_helpers_that_fit(monkeypatch):
    monkeypatch.setattr(parallel, "spare_bytes", lambda: 9 * GB)
    assert [parallel.helpers_bytes("keras", threads) for threads in (1, 3, 16)] == [0, 2 * GB, 4 * GB]
