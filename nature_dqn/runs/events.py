"""What the training loop reports. All but `Tick` and `Updated` are rows of CSV files, with these columns."""

from typing import NamedTuple

from nature_dqn.arrays import Floats, Ints


class Episode(NamedTuple):
    episode: int
    step: int
    length: int  # steps
    score: float  # of the whole game, unclamped
    mean_max_q: float | None  # over its greedy steps
    seconds: float


class Report(NamedTuple):
    step: int
    frames: int
    updates: int
    seconds: float
    epsilon: float
    loss: float | None  # mean over the updates since the last report
    episodes: int
    recent_score: float | None


class Evaluation(NamedTuple):
    step: int
    frames: int
    games: int
    score: float | None
    v: float | None
    td_error: float | None


class LayerFigures(NamedTuple):
    step: int
    figures: dict[str, float | None]  # the further columns, which depend on the network


class Custom(NamedTuple):
    """A figure that a callback logs."""

    step: int
    name: str
    value: float


class Updated(NamedTuple):
    """One update. Only callbacks that ask for these are shown them."""

    step: int
    update: int  # counted from 1
    loss: float
    indices: Ints  # of the batch's transitions
    errors: Floats  # of each


class Tick(NamedTuple):
    """A point at which the run can be saved or stopped."""

    evaluation_step: int = 0  # 0 while training
    checkpoint_due: bool = False


Row = Episode | Report | Evaluation | LayerFigures | Custom | Updated
