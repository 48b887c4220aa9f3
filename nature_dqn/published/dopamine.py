"""Dopamine's five runs of each of its agents, on 60 games."""

from statistics import fmean, stdev

from . import rows_of

# Our presets, and the agents that they follow.
AGENTS = {
    "dopamine": "dqn",
    "dopamine-adam": "dqn-adam",
    "dopamine-c51": "c51",
    "dopamine-rainbow": "rainbow",
    "dopamine-qr": "quantile",
}
WINDOW = 1_000_000  # a score is the mean of the training games that ended in this many frames
# A score agrees with the five if it is within either of these of their mean.
DEVIATIONS = 4
SHARE = 0.15


def five_runs(preset: str, game: str) -> list[dict[int, float]]:
    """Return each run's scores by the frames at the window's end, or nothing if there are no such runs."""
    if preset not in AGENTS:
        return []
    return [
        {int(column): float(score) for column, score in row.items() if column.isdigit()}
        for row in rows_of("dopamine_five_runs.csv")
        if (row["agent"], row["game"]) == (AGENTS[preset], game)
    ]


def agreeing_range(scores: list[float]) -> tuple[float, float]:
    """Return the lowest and the highest score that agree with these five."""
    mean = fmean(scores)
    margin = max(DEVIATIONS * stdev(scores), SHARE * abs(mean))
    return mean - margin, mean + margin
