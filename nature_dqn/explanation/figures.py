"""The paper's Extended Data Figure 2 and Figure 4, and saliency, for one network."""

import io
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from PIL import Image

from nature_dqn.arrays import Floats
from nature_dqn.pages.page import Drawing

from .embedding import Embedding
from .moments import peaks
from .recording import Moment, Recording
from .saliency import grid_saliency, picture_saliency, vector_saliency

FIGURES = "value", "actions", "tsne", "saliency"
COLOURS = "viridis"
PEAKS, DECISIONS = 3, 2
_WIDTH = 11  # inches
_HEAT = LinearSegmentedColormap.from_list("heat", [(1, 0, 0, 0), (1, 0.1, 0, 0.6), (1, 0.9, 0, 0.75)])


def drawings(recording: Recording, embedding: Embedding | None) -> Iterator[Drawing]:
    game, is_policy = recording.first_game, recording.is_policy
    values, stakes = np.array([(moment.value, np.ptp(moment.values)) for moment in game]).T
    meaning = (
        "This network is a policy and has no values, so this is the probability of its likeliest action."
        if is_policy
        else "The value is the largest Q-value: the discounted reward that the network expects, in the units "
        "that it was trained on."
    )
    yield Drawing(
        "value",
        "Certainty over one game" if is_policy else "The value over one game",
        f"{meaning} The numbers mark its peaks and troughs.",
        _value(recording, values),
    )
    decisions = sorted({*peaks(values, 1), *peaks(-values, 1), *peaks(stakes, DECISIONS)})
    yield Drawing(
        "actions",
        "The actions at a few moments",
        "The highest peak, the deepest trough, and where the best and the worst action differ most. The "
        "action that was played is orange.",
        _actions(recording, [game[index] for index in decisions]),
    )
    if embedding:
        yield Drawing(
            "tsne",
            "How the network sorts states",
            f"The t-SNE of {embedding.layer}, for {len(embedding.moments):,} states, coloured by "
            f"{recording.quantity}. Dots lie close where the network takes the states to be alike.",
            _tsne(embedding, recording.quantity),
        )
    method = {
        "vector": "one feature is put at its mean",
        "grid": "one cell is put at its mean, in all channels. Each grid has its own scale, up to yellow",
    }.get(
        recording.settings.observation,
        "one spot is blurred in all frames of the state. Each picture has its own scale, up to yellow",
    )
    yield Drawing(
        "saliency",
        "What the network looks at",
        f"At the same moments as the actions: how far the outputs move when {method}.",
        _saliency(recording, decisions),
    )


def _value(recording: Recording, values: Floats) -> Figure:
    game = recording.first_game
    marked = sorted({*peaks(values, PEAKS), *peaks(-values, PEAKS)})
    figure = Figure(figsize=(_WIDTH, 5.6))
    above, below = figure.subfigures(2, squeeze=False, height_ratios=[3.2, 2.4])[:, 0]
    axes = above.add_subplot(xlabel="step", ylabel=recording.quantity, ymargin=0.15, xmargin=0.01)
    axes.plot(values, linewidth=0.9)
    rewards = np.diff([moment.score for moment in game])
    for name, steps, marker, colour, height in (
        ("reward", np.flatnonzero(rewards > 0), "^", "C2", 0.98),
        ("penalty", np.flatnonzero(rewards < 0), "v", "C3", 0.02),
    ):
        if 0 < len(steps) < len(game) / 4:  # a reward at every step is no event
            edge = axes.get_xaxis_transform()
            axes.plot(
                steps, [height] * len(steps), marker, color=colour, markersize=4, transform=edge, label=name
            )
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    circle = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "alpha": 0.85}
    for number, index in enumerate(marked, 1):
        axes.text(index, values[index], str(number), ha="center", va="center", bbox=circle)
        _draw_screen(below.add_subplot(1, len(marked), number), game[index], f"{number}: {values[index]:.3g}")
    return figure


def _actions(recording: Recording, moments: list[Moment]) -> Figure:
    names = recording.action_names
    heights = [2.6, 0.8 + 0.2 * len(names)]
    figure = Figure(figsize=(_WIDTH, sum(heights)))
    screens, charts = figure.subplots(2, len(moments), squeeze=False, height_ratios=heights)
    shown = np.array([moment.values for moment in moments])
    lowest, highest = min(0, shown.min()), max(0, shown.max())
    room = 0.3 * ((highest - lowest) or 1)  # for the numbers
    for screen, chart, moment in zip(screens, charts, moments, strict=True):
        _draw_screen(screen, moment, f"step {moment.step:,}")
        colours = ["C1" if action == moment.action else "C0" for action in range(len(names))]
        bars = chart.barh(range(len(names)), moment.values, color=colours)
        chart.bar_label(bars, fmt="%.3g", padding=2, fontsize="small")
        chart.set_yticks(range(len(names)), names if chart is charts[0] else [""] * len(names))
        chart.set(xlim=(lowest - room * (lowest < 0), highest + room), ylim=(len(names) - 0.4, -0.6))
        chart.set_xlabel("probability" if recording.is_policy else "Q")
    return figure


def _tsne(embedding: Embedding, quantity: str) -> Figure:
    figure = Figure(figsize=(8, 6.5))
    axes = figure.add_subplot()
    values = [moment.value for moment in embedding.moments]
    x, y = embedding.places.T
    dots = axes.scatter(x, y, c=values, s=12, cmap=COLOURS, linewidths=0)
    figure.colorbar(dots, label=quantity, shrink=0.7)
    axes.set_axis_off()
    return figure


def _saliency(recording: Recording, indices: list[int]) -> Figure:
    figure, has_vectors = Figure(figsize=(_WIDTH, 3.6)), recording.settings.vectors
    all_axes = figure.subplots(1, len(indices), squeeze=False, sharex=has_vectors)[0]
    for axes, index in zip(all_axes, indices, strict=True):
        moment, state = recording.moments[index], recording.state(index)
        if has_vectors:
            usual = np.mean([other.observation for other in recording.moments], axis=0)
            changes = vector_saliency(recording.values, state, usual)
            axes.barh(range(len(changes)), changes)
            axes.set(title=f"step {moment.step:,}", xlabel="change of the outputs", ylabel="feature")
            axes.locator_params("y", integer=True)
            axes.invert_yaxis()
        elif recording.settings.observation == "grid":
            usual = np.mean([other.observation for other in recording.moments], axis=0)
            usual = np.tile(usual.reshape(-1, *state.shape[1:]), (recording.settings.history, 1, 1))
            axes.imshow(grid_saliency(recording.values, state, usual), vmin=0)
            axes.set(title=f"step {moment.step:,}", xticks=[], yticks=[])
        else:
            _draw_screen(axes, moment, f"step {moment.step:,}", colour=False)
            heat, extent = picture_saliency(recording.values, state), axes.images[0].get_extent()
            axes.imshow(heat, _HEAT, vmin=0, vmax=heat.max() or 1, extent=extent, interpolation="bicubic")
    return figure


def _draw_screen(axes: Axes, moment: Moment, title: str, colour: bool = True) -> None:
    """Where there is no screen, draw the observation's numbers."""
    axes.set_title(title)
    if moment.screen:
        picture = Image.open(io.BytesIO(moment.screen))
        axes.imshow(picture if colour else picture.convert("L").convert("RGB"))
        axes.set(xticks=[], yticks=[])
        axes.spines[:].set(visible=True, color="0.7")
    elif moment.observation.shape[-2] > 1:  # a grid, whose channels are told apart by their weights
        channels = moment.observation.reshape(-1, *moment.observation.shape[-2:])
        axes.imshow(np.tensordot(np.arange(1, len(channels) + 1), channels, axes=1), "gray")
        axes.set(xticks=[], yticks=[])
    else:
        axes.bar(range(moment.observation.size), moment.observation.ravel(), color="0.5")
        axes.locator_params("x", integer=True)
        axes.set_xlabel("feature")
