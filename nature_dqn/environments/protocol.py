"""What the agent needs of an environment."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from nature_dqn.arrays import Array, Bools, Bytes, StateDict
from nature_dqn.settings import GameSettings


class Step(NamedTuple):
    observation: Array  # of the settings' `observation_shape` and `observation_type`
    reward: float  # not clamped
    terminal: bool  # `restart` must follow
    truncated: bool = False  # terminal only because of a time limit, so the agent bootstraps

    @property
    def terminated(self) -> bool:
        return self.terminal and not self.truncated


class FinishedGame(NamedTuple):
    score: float
    frames: int
    capped: bool  # by `frame_cap`


class Environment(Protocol):
    settings: GameSettings  # they say what kind, shape and type its observations have
    actions: list[int]  # the environment's own number for each of a network's outputs
    observation: Array  # the latest
    mask: Bools | None  # which of `actions` are legal now; None if all are
    score: float  # of the episode so far

    @property
    def frames(self) -> int:
        """The frames of this episode so far."""

    @property
    def action_names(self) -> list[str]: ...

    @property
    def left_out(self) -> Sequence[str]:
        """The entries of its observations that the network does not see."""

    @property
    def needs_reset(self) -> bool:
        """Whether the episode is over, or lost, so that `restart` must come before the agent's next step."""

    @property
    def is_shared(self) -> bool:
        """Whether another environment with these settings has turned out to be this very one."""

    def step(self, index: int, training: bool = True) -> Step:
        """Hold `actions[index]` for `action_repeat` frames, stopping at once at a terminal."""

    def restart(self) -> Step:
        """Go on after a terminal."""

    def new_game(self, seed: int | None = None) -> Step:
        """Abandon the episode and start another. With a seed, nothing that was played before matters."""

    def take_finished(self) -> list[FinishedGame]:
        """Return the whole episodes that have ended since the last call."""

    def picture(self) -> Bytes:
        """Return an RGB image for people to watch."""

    def close(self) -> None: ...

    def platform(self) -> dict[str, str]:
        """Return the versions and checksums that play depends on."""

    def state(self) -> StateDict: ...

    def restore(self, state: StateDict) -> bool:
        """Return whether the episode goes on where it was. If not, it `needs_reset`."""
