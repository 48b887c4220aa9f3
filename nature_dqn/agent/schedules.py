"""When the agent explores and learns, and how fast."""

from dataclasses import dataclass

from nature_dqn.machine.portable import whole_power
from nature_dqn.settings.groups import UpdateSettings


def annealed(start: float, end: float, length: int, elapsed: int) -> float:
    return end + (start - end) * (length - min(max(elapsed, 0), length)) / length


@dataclass(frozen=True)
class Schedule:
    """All periods are in steps."""

    learn_start: int
    update_every: int
    update_repeats: int
    target_every: int
    copies_after_each_update: bool  # also between the updates of one step
    epsilon_start: float
    epsilon_end: float
    epsilon_steps: int

    def epsilon(self, steps: int) -> float:
        return annealed(self.epsilon_start, self.epsilon_end, self.epsilon_steps, steps - self.learn_start)


def learning_rate(settings: UpdateSettings, elapsed: int) -> float:
    """Return the rate of an update made `elapsed` steps after `learn_start`."""
    rate = settings.learning_rate
    length = settings.learning_rate_steps
    if settings.learning_rate_policy == "linear":
        return annealed(rate, settings.learning_rate_end, length, elapsed)
    if settings.learning_rate_policy == "step":
        return rate * whole_power(settings.learning_rate_gamma, (elapsed - 1) // length)
    return rate
