"""What the training loop reports. All but `Tick` and `Updated` are rows of CSV files, with these columns."""

from typing import Annotated, NamedTuple

from nature_dqn.arrays import Floats, Ints

# The manual's reference takes each column's meaning from here.
Steps = Annotated[int, "The steps so far"]
Frames = Annotated[int, "The steps so far, times the action repeat, as in the paper"]
Seconds = Annotated[float, "The time spent training so far, evaluations included"]


class Episode(NamedTuple):
    """A row for each training episode."""

    episode: Annotated[int, "Its number, counted from 1"]
    step: Steps
    length: Annotated[int, "Its steps"]
    score: Annotated[float, "The sum of its rewards, unclipped and over all its lives"]
    mean_max_q: Annotated[float | None, "The mean of the highest Q-value, over its greedy steps"]
    seconds: Seconds


class Report(NamedTuple):
    """A row every `log_every` steps."""

    step: Steps
    frames: Frames
    updates: Annotated[int, "The updates so far"]
    seconds: Seconds
    epsilon: Annotated[float, "The chance of a random action"]
    loss: Annotated[float | None, "The mean loss of the updates since the last row"]
    episodes: Annotated[int, "The episodes that have ended"]
    recent_score: Annotated[float | None, "The mean score of the last ten of those"]


class Evaluation(NamedTuple):
    """A row every `eval_every` steps. The validation set is `validation_size` fixed transitions."""

    step: Steps
    frames: Frames
    games: Annotated[int, "The episodes that the evaluation finished"]
    score: Annotated[float | None, "Their mean score"]
    v: Annotated[float | None, "The mean of max Q_target(s′) over the validation set"]
    td_error: Annotated[float | None, "The mean size of the validation set's clipped TD errors"]


class LayerFigures(NamedTuple):
    """A row every `layers_every` steps. LAYER stands for each layer's name, such as `conv1` or `ip1`."""

    step: Steps
    figures: dict[str, float | None]  # the further columns, which depend on the network


class Custom(NamedTuple):
    """A row for each figure that a callback logs."""

    step: Steps
    name: Annotated[str, "The keyword that was given to `event.log`"]
    value: Annotated[float, "Its value"]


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
