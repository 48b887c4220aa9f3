import gc

import numpy as np
import pytest
from numba.core.runtime import _nrt_python as runtime

import nature_dqn as dqn
from nature_dqn.machine import jobs


@pytest.mark.parametrize("threads", [1, 2])
def test_the_kernels_free_all_that_they_allocate(threads):
    """A `borrowing_kernel` that called one that returns an array would leak it."""
    learner = dqn.create_learner(
        3,
        backend="filter",
        network="32x8/4p1ln,32x4/2,64",
        dueling=True,
        noisy=True,
        max_grad_norm=1,
        threads=threads,
    )
    states = np.random.default_rng(0).integers(4, size=(16, 4, 84, 84), dtype=np.uint8)

    def arrays_alive_after(updates):
        for _ in range(updates):
            learner.learn(states, [0] * 16, [1] * 16, states, [False] * 16)
        learner.get_weights()
        jobs._helpers.stop()
        gc.collect()
        return runtime.memsys_get_stats_mi_alloc() - runtime.memsys_get_stats_mi_free()

    runtime.memsys_enable_stats()
    try:
        alive = arrays_alive_after(1)
        allocated = runtime.memsys_get_stats_mi_alloc()
        assert arrays_alive_after(3) == alive
        assert runtime.memsys_get_stats_mi_alloc() > allocated
    finally:
        runtime.memsys_disable_stats()
