"""How a trained network is scored: a named protocol, and any changes to it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from nature_dqn.settings import GameSettings
from nature_dqn.settings.declaration import Declared, setting
from nature_dqn.settings.protocols import PROTOCOLS, NamedProtocol

_CHANGEABLE = "episodes", "epsilon", "max_frames", "random_starts", "sticky_actions"
# The other settings that change an Atari game itself, and not only what the network sees of it.
_RULES = "action_repeat", "random_repeat", "fire_on_reset", "mode", "difficulty"


@dataclass(frozen=True, kw_only=True)
class Protocol(Declared):
    """The protocol. The defaults shown are 2015's."""

    protocol: str = setting(
        "2015",
        "The values that the others start from. Left out: the network's own.",
        choices=tuple(PROTOCOLS),
    )
    episodes: int = setting(30, "Whole games to play.", low=1)
    epsilon: float = setting(0.05, "Chance of a random action.", high=1)
    max_frames: int = setting(18_000, "Frames after which a game is cut off. 0: none.")
    random_starts: int = setting(30, "Most no-op frames at the start of a game.", high=10_000)
    sticky_actions: float = setting(0.0, "Chance that a frame repeats the previous action.", high=1)
    seed: int = setting(1, "One seed gives one result.")

    @classmethod
    def named(cls, protocol: object, **changes: Any) -> Self:
        own = cls(protocol=str(protocol))
        return replace(own, **{name: getattr(own.published, name) for name in _CHANGEABLE} | changes)

    @property
    def published(self) -> NamedProtocol:
        return PROTOCOLS[self.protocol]

    def applied_to(self, settings: GameSettings) -> GameSettings:
        rules = {"random_starts": self.random_starts, "sticky_actions": self.sticky_actions}
        return replace(settings, frame_cap=self.max_frames, **rules)  # type: ignore[arg-type]

    def departures(self, settings: GameSettings) -> list[str]:
        """Name each way in which playing like this differs from the named protocol."""
        own = [(self, self.published, name) for name in _CHANGEABLE]
        rules = [] if settings.env else [(settings, GameSettings(), name) for name in _RULES]
        differences = [
            f"{name} {getattr(used, name)}"
            for used, usual, name in [*own, *rules]
            if getattr(used, name) != getattr(usual, name)
        ]
        return differences + ["one network, not the last training games"] * self.published.scored_by_training
