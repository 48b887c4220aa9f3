"""Published scores of random play, of human play and of the 2015 agent."""

from typing import NamedTuple

from nature_dqn.settings.protocols import PROTOCOLS

from . import rows_of


class Baseline(NamedTuple):
    random: float
    human: float

    def normalised(self, score: float) -> float:
        """Return the score in percent of the way from random to human play."""
        return 100 * (score - self.random) / (self.human - self.random)


class PublishedScores(NamedTuple):
    """A row of Mnih et al., Nature 518 (2015), Extended Data Table 2."""

    random: float
    human: float
    dqn: float
    dqn_std: float
    dqn_normalized_pct: float  # as printed; the rounded scores give a figure up to 1 away

    def normalised(self, score: float) -> float:
        return Baseline(self.random, self.human).normalised(score)


NATURE_SCORES = {
    row["game"]: PublishedScores(*(float(row[key]) for key in PublishedScores._fields))
    for row in rows_of("nature_2015_scores.csv")
}
_BASELINE_FILES = {"2015": "nature_2015_scores.csv", "atari57": "atari57_scores.csv"}


def baseline_of(game: str, protocol: str) -> Baseline | None:
    """The paper's humans played for 5 minutes and later ones for 30, so each protocol names its own table."""
    file = _BASELINE_FILES.get(PROTOCOLS[protocol].baselines)
    if file is None:
        return None
    for row in rows_of(file):
        if row["game"] == game:
            return Baseline(float(row["random"]), float(row["human"]))
    return None
