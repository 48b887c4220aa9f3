"""Runs of the 2015 program itself: ten logs with seed 1, and DeepMind's curves for 57 games."""

from . import rows_of

ValuesByStep = dict[int, float]
FRAMES_PER_STEP = 4
# DeepMind's curves are the mean of the last ten evaluations, which were 250,000 steps apart.
SMOOTHED_EVALUATIONS = 10
SMOOTHED_PERIOD = 250_000
# Our names for the layers, and the logs'.
LOGGED_LAYERS = {"conv1": "conv1", "conv2": "conv2", "conv3": "conv3", "ip1": "dense", "q_values": "output"}


def logged_curve(game: str, column: str) -> ValuesByStep:
    """Return the evaluations' `score`, `v` or `td_error`. One in which no episode finished has no score."""
    rows = [row for row in rows_of("original_2015_evaluations.csv") if row["game"] == game]
    if column == "score":
        rows = [row for row in rows if int(row["games"]) > 0]
    return {int(row["step"]): float(row[column]) for row in rows}


def logged_layer(game: str, figure: str, layer: str) -> ValuesByStep:
    """Return a figure such as `weight_mean` for a layer of the nature network."""
    column = f"{figure}_{LOGGED_LAYERS.get(layer, layer)}"
    rows = rows_of("original_2015_layers.csv")
    return {int(row["step"]): float(row[column]) for row in rows if row["game"] == game and row.get(column)}


def deepmind_curve(game: str) -> ValuesByStep:
    return {
        int(row["frames"]) // FRAMES_PER_STEP: float(row["mean_of_last_ten"])
        for row in rows_of("deepmind_dqn_57_games.csv")
        if row["game"] == game
    }


def smoothed(scores: ValuesByStep) -> ValuesByStep:
    """Average each score with those of the 2.5M steps before it, as DeepMind's curves do."""
    span = SMOOTHED_EVALUATIONS * SMOOTHED_PERIOD
    windows = {end: [score for step, score in scores.items() if end - span < step <= end] for end in scores}
    return {end: sum(window) / len(window) for end, window in windows.items()}
