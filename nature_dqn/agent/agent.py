"""Deep Q-learning with experience replay: Algorithm 1 of the paper, in the order of the 2015 program."""

from nature_dqn.arrays import Array, Bools, StateDict

from .actor import Actor, Choice
from .replay.slots import End
from .schedules import Schedule
from .update import Update, Updater


class Agent:
    """Acts by its policy, stores what happens, and learns from samples of it."""

    def __init__(self, actor: Actor, updater: Updater, schedule: Schedule) -> None:
        self.actor = actor
        self.updater = updater
        self.replay = updater.replay
        self.learner = updater.learner
        self.schedule = schedule
        self.steps = 0
        self.latest_updates: list[Update] = []  # those of the latest step

    def step(
        self,
        observation: Array,
        reward: float,
        terminal: bool,
        truncated: bool = False,
        mask: Bools | None = None,
    ) -> Choice:
        """Take in what the last action led to, learn if it is time, and choose the next action."""
        schedule = self.schedule

        # Preprocess φ, and store the transition in D.
        self._observe(observation, reward)
        is_learning = self.steps > schedule.learn_start and self.replay.has_transitions()
        if is_learning:
            self.replay.draw_validation_set_once()

        # With probability ε select a random action, otherwise argmax Q(φ, a).
        choice = Choice(0) if terminal else self.actor.choose(schedule.epsilon(self.steps), mask, self.steps)
        self.replay.store_choice(observation, choice.action, End.of(terminal, truncated), mask)
        if terminal:
            self.actor.forget()

        # Sample a random minibatch from D, and perform a gradient descent step on (y - Q(φ, a))².
        is_update_step = self.steps % schedule.update_every == 0
        self.latest_updates = self._learn() if is_learning and is_update_step else []

        # Every C steps reset Q̂ = Q.
        if self.steps % schedule.target_every == 0:
            self.learner.copy_to_target()

        if is_update_step:
            self.learner.resample_noise()
        self.steps += 1
        return choice

    def _observe(self, observation: Array, reward: float) -> None:
        state = self.actor.history.frames
        self.actor.observe(observation)
        self.replay.store_reward(reward, state, self.actor.history.frames, self.steps)

    def _learn(self) -> list[Update]:
        elapsed = self.steps - self.schedule.learn_start
        updates = [self.updater.update(self.steps, elapsed)]
        for _ in range(self.schedule.update_repeats - 1):
            if self.schedule.copies_after_each_update:
                self.learner.copy_to_target()
            self.learner.resample_noise()
            updates.append(self.updater.update(self.steps, elapsed))
        return updates

    def end_episode(self, observation: Array, reward: float, end: End, mask: Bools | None = None) -> None:
        """Store an episode's last observation, without spending a step on it as the 2015 program did."""
        self._observe(observation, reward)
        self.replay.store_choice(observation, 0, end, mask)
        self.actor.forget()

    def abandon_episode(self) -> None:
        """The last action has no outcome, so the observation before it becomes the episode's last."""
        self.replay.cut_episode()
        self.actor.forget()

    def state(self) -> StateDict:
        return {
            "steps": self.steps,
            "actor": self.actor.state(),
            "replay": self.replay.state(),
            "transform": self.updater.transform.state(),
            "learner": self.learner.state(),
        }

    def restore(self, state: StateDict) -> None:
        self.steps = state["steps"]
        self.actor.restore(state["actor"])
        self.replay.restore(state["replay"])
        self.updater.transform.restore(state["transform"])
        self.learner.restore(state["learner"])
