"""Running statistics for the logs. They never feed back into training."""

from dataclasses import dataclass, field
from statistics import fmean

RECENT_GAMES = 10


def _moving_average(average: float | None, value: float) -> float:
    return value if average is None else 0.99 * average + 0.01 * value


@dataclass
class Statistics:
    episodes: int = 0
    recent_scores: list[float] = field(default_factory=list)
    game_steps: int = 0
    greedy_steps: int = 0
    max_q_sum: float = 0.0
    losses: int = 0
    loss_sum: float = 0.0
    recent_loss: float | None = None  # moving averages, for the display
    recent_q: float | None = None
    gradient_sizes: dict[str, float | None] = field(default_factory=dict)
    gradient_update: int = 0  # the number of the update whose gradient that was

    @property
    def recent_score(self) -> float | None:
        return fmean(self.recent_scores) if self.recent_scores else None

    def count_move(self, max_q: float | None) -> None:
        self.game_steps += 1
        if max_q is not None:
            self.greedy_steps += 1
            self.max_q_sum += max_q
            self.recent_q = _moving_average(self.recent_q, max_q)

    def count_loss(self, loss: float) -> None:
        self.losses += 1
        self.loss_sum += loss
        self.recent_loss = _moving_average(self.recent_loss, loss)

    def end_game(self, score: float) -> tuple[int, float | None]:
        """Return the game's length and its mean max Q."""
        length = self.game_steps
        mean_max_q = self.max_q_sum / self.greedy_steps if self.greedy_steps else None
        self.episodes += 1
        self.recent_scores = [*self.recent_scores, score][-RECENT_GAMES:]
        self.start_game()
        return length, mean_max_q

    def start_game(self) -> None:
        self.game_steps = 0
        self.greedy_steps = 0
        self.max_q_sum = 0.0

    def take_mean_loss(self) -> float | None:
        mean = self.loss_sum / self.losses if self.losses else None
        self.losses = 0
        self.loss_sum = 0.0
        return mean
