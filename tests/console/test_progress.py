from types import SimpleNamespace

import pytest

from nature_dqn.console import progress


@pytest.fixture
def lines_after(monkeypatch, capsys):
    """Return what a bar of 9,000 steps prints when it is told (done, is_paused) every ten seconds."""
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)

    def run(updates, warm_up=0, seconds=10):
        with progress.Progress(9_000) as bar:
            bar.opening = "warm-up", warm_up
            for done, is_paused in updates:
                clock.now += seconds
                bar.is_paused = is_paused
                bar.update(done)
        return capsys.readouterr().err.splitlines()

    return run


def test_a_pause_changes_neither_the_rate_nor_the_time_left(lines_after):
    assert lines_after([(1_000, False), *[(1_000, True)] * 5, (2_000, False)]) == [
        *["1,000/9,000  100 steps/s  0:01:20 left"] * 6,
        "2,000/9,000  100 steps/s  0:01:10 left",
    ]


def test_the_warm_up_foretells_only_its_own_end(lines_after):
    assert lines_after([(0, False), (1_000, False), (2_000, False)], warm_up=1_500) == [
        "0/9,000",
        "1,000/9,000  50 steps/s  0:00:10 left of the warm-up",
        "2,000/9,000  67 steps/s  0:01:45 left",
    ]


def test_steps_that_are_slower_than_the_window_still_have_a_rate(lines_after):
    assert lines_after([(1, False), (2, False)], seconds=100)[-1] == "2/9,000  0.01 steps/s  249:56:40 left"
