"""A learner that gives the plain one's bits sooner, by working ahead on other cores.

The agent draws for 16 updates at once, and its target network stands still between copies. So the coming
minibatches can be unpacked and valued early, and the next gradient found while the game plays. Whatever is
found ahead carries the version numbers of the weights that it came from, and is used only under those.
"""

from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import NamedTuple

from nature_dqn.agent.learner import Inputs, Learner, Outputs
from nature_dqn.agent.replay.batch import Batch, PackedBatch
from nature_dqn.agent.replay.replay import Replay
from nature_dqn.machine.jobs import SMALLEST_NETWORK, Job
from nature_dqn.network.model import Model
from nature_dqn.settings import LearnerSettings

LOOK_AHEAD = 3  # minibatches. With more, a draw's spare work is soon used up, and then a core has none.


class _Prefetch(NamedTuple):
    packed: PackedBatch
    version: int | None  # of the target network whose outputs it finds; None if it finds none
    job: Job[tuple[Batch, Outputs]]


class PrefetchingLearner(Learner):
    """Has the interface of the plain `Learner`."""

    def __init__(self, model: Model, settings: LearnerSettings, seed: int = 0) -> None:
        super().__init__(model, settings, seed)
        self._threads = settings.thread_count
        self._prefetched: dict[int, _Prefetch] = {}  # by the minibatch's id()
        self._next: tuple[PackedBatch, tuple[float, ...], Inputs] | None = None
        self._last_version, self._is_stable = -1, False  # of the target network, from one update to the next

    def learn_from(self, replay: Replay, elapsed: int) -> float:
        if not replay.drawn:
            replay.draw_if_empty(elapsed)
            self._prefetch(list(replay.drawn)[1:])  # the first is wanted at once
        return super().learn_from(replay, elapsed)

    def prepare(self, replay: Replay) -> None:
        super().prepare(replay)
        version = self.versions[self.bootstrap_net]
        self._is_stable, self._last_version = version == self._last_version, version
        self._prefetch(replay.drawn)
        if replay.drawn:
            packed, scale = replay.drawn[0], replay.reward_scale
            inputs = self.inputs_from(packed, scale)
            self._next = packed, (scale, *self.versions.values()), inputs
            self.backend.anticipate(*inputs)

    def inputs_from(self, packed: PackedBatch, reward_scale: float) -> Inputs:
        if (
            self._next
            and self._next[0] is packed
            and self._next[1] == (reward_scale, *self.versions.values())
        ):
            return self._next[2]
        prefetch = self._prefetched.get(id(packed))
        batch, outputs = prefetch.job.result(keep_busy=True) if prefetch else (packed.unpack(), {})
        if prefetch and prefetch.version != self.versions[self.bootstrap_net]:
            outputs = {}
        missing = [name for name in self.rule_arguments if name not in outputs]
        jobs = {  # this thread does the first, and offers the others to the helpers
            name: Job(partial(self.rule_argument, name, batch), self._threads if place else 1)
            for place, name in enumerate(missing)
        }
        return self.inputs(
            batch.rescaled(reward_scale), outputs | {name: job.result() for name, job in jobs.items()}
        )

    def _prefetch(self, minibatches: Iterable[PackedBatch]) -> None:
        """Have each unpacked and, if the target network is standing still, valued by it."""
        version = self.versions[self.bootstrap_net] if self._is_stable else None
        earlier, self._prefetched = self._prefetched, {}
        for packed in islice(minibatches, LOOK_AHEAD):
            prefetch = earlier.get(id(packed))
            if not prefetch or version not in (None, prefetch.version):
                if prefetch:
                    prefetch.job.cancel()
                job = Job(partial(self._fetch, packed, self._is_stable), self._threads, urgent=False)
                prefetch = _Prefetch(packed, version, job)
            self._prefetched[id(packed)] = prefetch

    def _fetch(self, packed: PackedBatch, with_outputs: bool) -> tuple[Batch, Outputs]:
        batch = packed.unpack()
        wanted = [name for name in self.rule_arguments if with_outputs and "target" in name]
        return batch, {name: self.rule_argument(name, batch) for name in wanted}


def fastest_learner(model: Model, settings: LearnerSettings, seed: int) -> Learner:
    pays = settings.thread_count > 1 and model.architecture.size >= SMALLEST_NETWORK
    return (PrefetchingLearner if pays else Learner)(model, settings, seed)
