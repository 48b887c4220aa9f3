"""The prefetching learner gives the plain one's bits, whatever is done to it from outside."""

import os
import signal

import numpy as np
import pytest
from support import posix_only, small

import nature_dqn as dqn
from nature_dqn.machine import jobs
from nature_dqn.runs.training import Training
from nature_dqn.settings import resolve
from nature_dqn.settings.presets import PRESETS

PREFETCHING, PLAIN = True, False


def trained(prefetch, meddle=lambda learner, step: None, **settings):
    training = Training(resolve(**small(game="seaquest", threads=2, **settings)), prefetch=prefetch)
    for step in range(200):
        training.step()
        meddle(training.agent.learner, step)
    assert training.agent.learner.updates > 20
    return b"".join(weight.tobytes() for weight in training.agent.learner.get_weights())


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset(preset, any_backend):
    assert trained(PREFETCHING, preset=preset, backend=any_backend) == trained(
        PLAIN, preset=preset, backend=any_backend
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"target_tau": 0.1},
        {"update_repeats": 3},
        {"max_reward": 100, "epsilon_start": 1, "learn_start": 10},
        {"target_rule": lambda batch, target_q, next_q: target_q.mean(axis=1) + next_q.max(axis=1)},
    ],
    ids=lambda settings: min(settings),
)
def test_other_settings(settings):
    assert trained(PREFETCHING, **settings) == trained(PLAIN, **settings)


def test_weights_that_change_from_outside_leave_no_stale_value():
    def meddle(learner, step):
        if step % 13 == 0:
            learner.copy_to_target()
        if step % 29 == 0:
            learner.set_weights([1.01 * weight for weight in learner.get_weights()])

    assert trained(PREFETCHING, meddle) == trained(PLAIN, meddle) != trained(PLAIN)


def test_a_job_that_ctrl_c_interrupts_is_done_again():
    answers = iter([KeyboardInterrupt, None])

    def work():
        if error := next(answers):
            raise error
        return 7

    job = jobs.Job(work, threads=1)
    with pytest.raises(KeyboardInterrupt):
        job.result()
    assert job.result() == 7


@pytest.mark.parametrize("threads", [1, 2])
@posix_only
def test_a_learner_outlives_ctrl_c_and_no_step_is_applied_twice(threads):
    """With a learning rate of 1 and a clipped error, an update raises every weight of action 0 by 1."""
    sizes = {"network": "linear", "history": 1, "height": 500, "width": 500}
    learner = dqn.create_learner(
        2, backend="filter", threads=threads, optimizer="sgd", learning_rate=1, **sizes
    )
    learner.set_weights([np.zeros((2, 500 * 500)), np.zeros(2)])
    states = np.ones((1, 1, 500, 500), np.float32)

    def learn():
        learner.learn(states, [0], [1e30], states, [True])
        learner.q_values(states)

    learn()
    earlier = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for delay in np.linspace(0.001, 0.03, 25):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, delay, 1)  # Numba's dispatcher may swallow one
                while True:
                    learn()
            signal.setitimer(signal.ITIMER_REAL, 0)
            weights, biases = learner.get_weights()
            assert set(np.unique(weights[0])) == {biases[0]}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_has_helpers_of_its_own():
    assert jobs.Job(lambda: 1, threads=2).result() == 1
    if not (child := os.fork()):
        signal.alarm(60)
        job = jobs.Job(os.getpid, threads=2)
        while jobs._queues[jobs.Priority.URGENT]:  # only a helper takes it off the queue
            pass
        os._exit(job.result() != os.getpid())
    assert os.waitpid(child, 0)[1] == 0
