from types import SimpleNamespace

from nature_dqn import progress


def test_a_pause_changes_neither_the_rate_nor_the_time_left(monkeypatch, capsys):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    with progress.Progress(9_000) as bar:
        for done, is_paused in [(1_000, False), *[(1_000, True)] * 5, (2_000, False)]:
            clock.now += 10
            bar.is_paused = is_paused
            bar.update(done)
    assert capsys.readouterr().err.splitlines() == [
        *["1,000/9,000  100 steps/s  0:01:20 left"] * 6,
        "2,000/9,000  100 steps/s  0:01:10 left",
    ]
