"""The outcome of an evaluation, and its files."""

from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from nature_dqn.console.numbers import score_text
from nature_dqn.environments.atari.names import action_numbers, action_set_name
from nature_dqn.published.scores import NATURE_SCORES, baseline_of
from nature_dqn.settings import GameSettings
from nature_dqn.storage.atomic import write_json
from nature_dqn.storage.names import RESULT, TENSORBOARD

from .protocol import Protocol

if TYPE_CHECKING:
    from nature_dqn.environments.protocol import FinishedGame


@dataclass(frozen=True)
class Evaluation:
    """The scores of an evaluation, with the network, the task and the protocol that they belong to."""

    weights: str  # where the network came from
    step: int | None  # at which the network was saved
    sha256: str  # of its weights
    steps: int | None  # that its run had done by now, if it came from a run's folder
    game_settings: GameSettings
    protocol: Protocol
    window: int  # games in the running mean
    games: tuple["FinishedGame", ...] = ()
    buttons: tuple[str, ...] = ()  # for each of the network's outputs
    best_actions: frozenset[int] = frozenset()  # the outputs that were the largest in some state

    def __repr__(self) -> str:
        played = f"mean {score_text(self.mean)} over {len(self.games)}" if self.games else "no"
        return (
            f"<Evaluation of {self.game_settings.task}: {played} episodes, protocol {self.protocol.protocol}>"
        )

    @property
    def action_set(self) -> str:
        settings = self.game_settings
        if settings.env:
            return settings.action_set
        return action_set_name(settings.game, action_numbers(settings.game, settings.action_set))

    @property
    def only_action(self) -> str | None:
        """The button that the network picked in every state, if it picked no other."""
        return (
            self.buttons[min(self.best_actions)] if len(self.best_actions) == 1 < len(self.buttons) else None
        )

    @property
    def scores(self) -> list[float]:
        """Each episode's score, in order."""
        return [game.score for game in self.games]

    @property
    def mean(self) -> float:
        """The mean score."""
        return fmean(self.scores)

    @property
    def capped(self) -> int:
        """How many episodes were cut off at `max_frames`."""
        return sum(game.capped for game in self.games)

    @property
    def running_means(self) -> list[float]:
        scores = self.scores
        return [fmean(scores[max(0, end - self.window) : end]) for end in range(1, len(scores) + 1)]

    @property
    def normalised(self) -> float | None:
        """The mean in percent of human play, by the protocol's own table.

        None for a game that is not in it.
        """
        baseline = baseline_of(self.game_settings.game, self.protocol.protocol)
        return baseline.normalised(self.mean) if baseline else None

    @property
    def departures(self) -> list[str]:
        """How play differed from the named protocol.

        If at all, `normalised` is not comparable with others'.
        """
        return self.protocol.departures(self.game_settings)

    def as_json(self) -> dict[str, Any]:
        published = NATURE_SCORES.get(self.game_settings.game) if self.protocol.protocol == "2015" else None
        return {
            **{name: getattr(self, name) for name in ("weights", "step", "sha256", "steps")},
            "game": self.game_settings.task,
            **{
                name: getattr(self, name)
                for name in ("scores", "mean", "capped", "running_means", "normalised")
            },
            **{name: getattr(self, name) for name in ("action_set", "buttons", "only_action")},
            "frames": [game.frames for game in self.games],
            "paper": published and published._asdict(),
            "protocol": asdict(self.protocol),
            "departures": self.departures,
            "game_settings": asdict(self.game_settings),
        }

    def save(self, folder: Path) -> None:
        """Write the JSON, and TensorBoard events with one point for each episode."""
        from nature_dqn.storage.board import Board

        write_json(folder / RESULT, self.as_json())
        board = Board(folder / TENSORBOARD)
        for number, (game, mean) in enumerate(zip(self.games, self.running_means, strict=True), 1):
            board.add(
                number, {"eval/score": game.score, "eval/running_mean": mean, "eval/frames": game.frames}
            )
