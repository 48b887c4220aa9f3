from nature_dqn.machine import jobs


def test_a_process_of_one_thread_wakes_no_helper(monkeypatch):
    woken = []
    monkeypatch.setattr(jobs, "_helpers", jobs._Helpers())
    monkeypatch.setattr(jobs._helpers, "wake_one", woken.append)
    assert jobs.Job(lambda: 1, threads=4).result() == 1 and woken == [3]
    jobs.use_one_thread()
    assert jobs.Job(lambda: 2, threads=4).result() == 2 and woken == [3]
