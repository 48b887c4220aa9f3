"""Prefetches the coming updates on other threads. Results are bit-identical to the plain agent's.

The agent draws for 16 updates at once, and its target network stands still between copies. So the coming
minibatches can be unpacked and valued early, and the next gradient found while the game plays. Whatever is
found ahead carries the version numbers of the weights that it came from, and is used only under those.

As `Backend` allows, a helper thread asks only for the target network's outputs.
"""

from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from nature_dqn.arrays import Floats
from nature_dqn.machine.jobs import Job, Priority

from .actor import Actor, Choice
from .agent import Agent
from .learner import Inputs
from .replay.batch import Batch, PackedBatch
from .schedules import Schedule
from .transforms import transformed, unchanged
from .update import Updater

LOOK_AHEAD = 3  # minibatches. With more, a draw's spare work is soon used up, and then a core has none.

Outputs = dict[str, Floats]  # by the name of the target rule's argument


class _Prefetch(NamedTuple):
    drawn: PackedBatch
    target_version: int | None  # of the target network whose outputs it finds; None if it finds none
    job: Job[tuple[Batch, Outputs]]


class _Conditions(NamedTuple):
    """All that an update's inputs depend on, besides its minibatch."""

    reward_scale: float
    online_version: int
    target_version: int


class _Anticipated(NamedTuple):
    drawn: PackedBatch
    conditions: _Conditions
    inputs: Inputs


class PrefetchingAgent(Agent):
    def __init__(self, actor: Actor, updater: Updater, schedule: Schedule) -> None:
        self._prefetcher = PrefetchingUpdater(updater)
        super().__init__(actor, self._prefetcher, schedule)

    def step(self, *arguments: Any, **keywords: Any) -> Choice:
        choice = super().step(*arguments, **keywords)
        if self.latest_updates:
            self._prefetcher.look_ahead(self.steps)
        return choice


class PrefetchingUpdater(Updater):
    def __init__(self, plain: Updater) -> None:
        super().__init__(plain.learner, plain.replay, plain.transform)
        self._threads = self.learner.settings.thread_count
        self._prefetched: dict[int, _Prefetch] = {}  # by the minibatch's id()
        self._anticipated: _Anticipated | None = None
        self._last_target_version = -1
        self._target_stands_still = False
        # A transform may change the states, and may count its calls. It is never called early.
        self._is_untransformed = self.transform.function is unchanged

    def look_ahead(self, step: int) -> None:
        """Start on the coming minibatches. Call this after a step that made an update."""
        version = self.learner.versions["target"]
        self._target_stands_still = version == self._last_target_version
        self._last_target_version = version
        self._prefetch()
        if self.replay.drawn and self._is_untransformed and self.learner.target_rule.part.is_pure:
            drawn = self.replay.drawn[0]
            inputs = self.inputs_for(drawn, step)
            self._anticipated = _Anticipated(drawn, self._conditions(), inputs)
            self.learner.anticipate(inputs)

    def inputs_for(self, drawn: PackedBatch, step: int) -> Inputs:
        anticipated = self._anticipated
        if anticipated and anticipated.drawn is drawn and anticipated.conditions == self._conditions():
            return anticipated.inputs
        batch, outputs = self._fetched(drawn)
        batch = transformed(batch.rescaled(self.replay.reward_scale), self.transform, step)
        return self.learner.inputs(batch, drawn.legal_actions(), self._completed(outputs, batch))

    def _conditions(self) -> _Conditions:
        versions = self.learner.versions
        return _Conditions(self.replay.reward_scale, versions["online"], versions["target"])

    def _fetched(self, drawn: PackedBatch) -> tuple[Batch, Outputs]:
        prefetch = self._prefetched.get(id(drawn))
        if not prefetch:  # the first of a new draw. The helpers can start on the others.
            self._prefetch()
            return drawn.unpack(), {}
        batch, outputs = prefetch.job.result(keep_busy=True)
        is_current = prefetch.target_version == self.learner.versions["target"]
        return batch, outputs if is_current else {}

    def _completed(self, known: Outputs, batch: Batch) -> Outputs:
        """This thread finds the first missing output, and offers the target network's others to helpers."""
        missing = [output for output in self.learner.wanted_outputs if output.name not in known]
        jobs = {}
        for place, output in enumerate(missing):
            threads = self._threads if place > 0 and output.net == "target" else 1
            jobs[output.name] = Job(partial(self.learner.find_output, output, batch), threads)
        return known | {name: job.result() for name, job in jobs.items()}

    def _prefetch(self) -> None:
        """Have the next minibatches unpacked and, if the target network is standing still, valued by it."""
        with_outputs = self._target_stands_still and self._is_untransformed
        version = self.learner.versions["target"] if with_outputs else None
        earlier = self._prefetched
        self._prefetched = {}
        for drawn in islice(self.replay.drawn, LOOK_AHEAD):
            prefetch = earlier.get(id(drawn))
            if prefetch and with_outputs and prefetch.target_version != version:
                prefetch.job.cancel()
                prefetch = None
            if not prefetch:
                job = Job(partial(self._fetch, drawn, with_outputs), self._threads, Priority.EARLY)
                prefetch = _Prefetch(drawn, version, job)
            self._prefetched[id(drawn)] = prefetch

    def _fetch(self, drawn: PackedBatch, with_outputs: bool) -> tuple[Batch, Outputs]:
        batch = drawn.unpack()
        wanted = [output for output in self.learner.wanted_outputs if with_outputs and output.net == "target"]
        return batch, {output.name: self.learner.find_output(output, batch) for output in wanted}
