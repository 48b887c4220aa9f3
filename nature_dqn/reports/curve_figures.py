"""Learning curves: the paper's Figure 2 from our runs, with the 2015 program's own under them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from nature_dqn.pages.page import Drawing
from nature_dqn.published.original import FRAMES_PER_STEP, deepmind_curve, logged_curve, logged_layer
from nature_dqn.published.others import SOURCES, other_curve
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.storage.names import LAYERS

from . import curves
from .curve_panels import CurvesOf, Published, draw_panel, our_lines
from .curves import Point
from .custom_figures import custom_drawing
from .groups import Group
from .plotting import add_legend, draw_line, group_style, panels

MOST_LAYER_GAMES = 4
_LAYER_FIGURES = {"weight_mean": "mean |weight|", "weight_max": "largest |weight|"}
_DASHES = dict(zip(SOURCES, ["--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (1, 3))], strict=True))
_LOG, _DEEPMIND = "the 2015 program's log", "DeepMind's 2015 run"
_SPREAD = "Lines are means over seeds, and bands reach from the lowest seed to the highest."


def curve_drawings(groups: list[Group], sources: Sequence[str]) -> Iterator[Drawing]:
    def others(game: str, phase: str) -> list[Published]:
        return [Published(SOURCES[name], other_curve(name, game, phase), _DASHES[name]) for name in sources]

    def scores(game: str) -> list[Published]:
        return [_original(_LOG, logged_curve(game, "score")), *others(game, "eval")]

    def values(game: str) -> list[Published]:
        return [_original(_LOG, logged_curve(game, "v"))]

    def deepminds(game: str) -> list[Published]:
        return [_original(_DEEPMIND, deepmind_curve(game))]

    yield Drawing(
        "score",
        "Evaluation score",
        f"{_SPREAD} The 2015 program's log, where a game has one, is of a single run.",
        _by_game(groups, curves.evaluations, "score", scores),
    )
    among_57 = [
        group._replace(games={game: runs for game, runs in group.games.items() if deepmind_curve(game)})
        for group in groups
    ]
    yield Drawing(
        "smoothed",
        "Beside DeepMind's run",
        "DeepMind's curves are from Schaul et al. (2016), Figure 7: one run a game, each point the mean of "
        "the evaluations in the 10M frames before it. Ours are smoothed alike.",
        _by_game(among_57, curves.smoothed_evaluations, "smoothed score", deepminds),
    )
    yield Drawing(
        "v",
        "Average action value",
        "V is the mean of the largest Q-value on fixed transitions.",
        _by_game(groups, partial(curves.evaluations, column="v"), "V", values),
    )
    yield Drawing(
        "training",
        "Training score",
        "Whole training games, exploration included.",
        _by_game(groups, curves.training_scores, "score in training", partial(others, phase="train")),
    )
    yield custom_drawing(groups)
    yield _layers(groups)
    yield Drawing(
        "aggregate",
        "Learning over all games",
        "The interquartile mean of the human-normalised scores during training, as far as all of a group's "
        "runs have come. Bands are 95% intervals, where every game has three seeds.",
        _aggregate(groups),
    )


def _original(label: str, by_step: dict[int, float]) -> Published:
    return Published(label, {step * FRAMES_PER_STEP: value for step, value in by_step.items()})


def _by_game(
    groups: list[Group], curves_of: CurvesOf, quantity: str, published: Callable[[str], list[Published]]
) -> Figure | None:
    games = sorted({game for group in groups for game in group.games})
    lines = {game: ours for game in games if (ours := our_lines(groups, game, curves_of))}
    if not lines:
        return None
    figure, all_axes = panels(len(lines))
    legend: dict[str, Any] = {}
    for axes, (game, ours) in zip(all_axes, lines.items(), strict=True):
        axes.set(title=game, ylabel=quantity)
        legend |= draw_panel(axes, groups, game, ours, published(game))
    add_legend(figure, legend)
    return figure


def _layers(groups: list[Group]) -> Drawing:
    runs = [run for group in groups for run in group.runs if run.columns(LAYERS)]
    tasks = {task for group in groups for task, own in group.games.items() if set(own) & set(runs)}
    games = sorted(tasks, key=lambda game: (not logged_curve(game, "v"), game))
    caption = "The size of each layer's weights, without the biases."
    if len(games) > MOST_LAYER_GAMES:
        caption += f" These are {MOST_LAYER_GAMES} of the games: --only game=NAME shows another."
    rows = [(game, figure) for game in games[:MOST_LAYER_GAMES] for figure in _LAYER_FIGURES]
    named = (name.partition("weight_mean_")[2] for run in runs for name in run.columns(LAYERS))
    # The head's layers have no number, and come last.
    layers = sorted(set(filter(None, named)), key=lambda name: (not name[-1].isdigit(), name))
    cells = [(*row, layer) for row in rows for layer in layers]
    lines = [
        our_lines(groups, game, partial(curves.layer_figures, column=f"{size}_{layer}"))
        for game, size, layer in cells
    ]
    if not any(lines):
        return Drawing("layers", "", "", None)
    figure, all_axes = panels(len(cells), len(layers), (2.5, 2))
    legend: dict[str, Any] = {}
    for axes, (game, size, layer), ours in zip(all_axes, cells, lines, strict=True):
        if not ours:
            axes.set_axis_off()
            continue
        is_alike = any(groups[number].games[game][0].settings.network == "nature" for number in ours)
        logged = [_original(_LOG, logged_layer(game, size, layer))] if is_alike else []
        legend |= draw_panel(axes, groups, game, ours, logged)
        axes.set(title=layer, ylabel=f"{game}\n{_LAYER_FIGURES[size]}" if layer == layers[0] else "")
    add_legend(figure, legend)
    return Drawing("layers", "Growth of the layers", caption, figure)


def _aggregate(groups: list[Group]) -> Figure | None:
    lines: dict[str, list[tuple[int, str, list[Point]]]] = {}
    for number, group in enumerate(groups):
        if len(group.games) < 2:
            continue
        runs = group.runs
        evaluations = curves.evaluations(runs)
        by_training = PROTOCOLS[group.protocol].scored_by_training or not any(evaluations)
        points, games = curves.over_games(runs, curves.training_scores(runs) if by_training else evaluations)
        if points:
            label = f"{group.label} ({games} games, in {'training' if by_training else 'evaluation'})"
            lines.setdefault(group.protocol, []).append((number, label, points))
    if not lines:
        return None
    figure, all_axes = panels(len(lines), size=(4.5, 3.2))
    legend = {}
    for axes, protocol in zip(all_axes, lines, strict=True):
        for number, label, points in lines[protocol]:
            legend[label] = draw_line(axes, points, **group_style(number))
        axes.set(title=f"trained for {PROTOCOLS[protocol].title}", xlabel="frames (millions)")
        axes.set(ylabel="interquartile mean, % of human", xlim=(0, None))
    add_legend(figure, legend, "These are scores during training, not the protocol's final evaluations.")
    return figure
