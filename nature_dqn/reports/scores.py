"""A group's score on each game under each protocol, with all that a reader must know about it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from nature_dqn.published.scores import NATURE_SCORES, Baseline, PublishedScores, baseline_of
from nature_dqn.runs.logged_run import Final, LoggedRun
from nature_dqn.runs.stats import RECENT_GAMES
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import is_2015_agent
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.storage.names import EVALUATIONS

from .aggregates import Estimate, estimate, mean
from .groups import Group, changes_of

PAPER_FRAMES = Settings().steps * Settings().action_repeat


class Caveat(NamedTuple):
    footnote: str
    in_full: str = ""  # where the footnote leaves out details, so that many rows can share it
    comparable: bool = False  # whether the score may still be set beside the paper's

    def __str__(self) -> str:
        return self.in_full or self.footnote


CAPPED = Caveat("some games were capped: they were cut off at the frame limit", comparable=True)
UNKNOWN_STEP = Caveat("step unknown: the evaluation does not say how far its run had come")


class Score(NamedTuple):
    value: float
    steps: int | None  # of training
    protocol: str
    departures: str  # from that protocol
    network: str  # whose score it is
    capped: bool = False


class GameResult(NamedTuple):
    game: str
    scores: list[float]  # one for each seed
    frames: str | None  # of training, on an Atari game
    steps: str | None  # of training, in another environment
    network: str
    baseline: Baseline | None
    paper: PublishedScores | None  # only under the paper's protocol
    caveats: list[Caveat]

    @property
    def mean(self) -> Estimate:
        """The mean over seeds, with its interval if there are enough of them."""
        return estimate(mean, [self.scores])

    @property
    def normalised(self) -> list[float]:
        return [self.baseline.normalised(score) for score in self.scores] if self.baseline else []


class Series(NamedTuple):
    """One group's results under one protocol. Nothing is ever averaged across two of these."""

    label: str
    number: int  # of the group, which gives its colour
    protocol: str
    results: list[GameResult]

    @property
    def rated(self) -> list[GameResult]:
        """The results on the games that have a human score."""
        return [result for result in self.results if result.baseline]

    @property
    def normalised(self) -> list[list[float]]:
        return [result.normalised for result in self.rated]

    @property
    def papers(self) -> list[list[float]]:
        """The paper's normalised scores on the same games."""
        return [[result.paper.dqn_normalized_pct] for result in self.rated if result.paper]

    @property
    def caveats(self) -> list[Caveat]:
        return list(dict.fromkeys(caveat for result in self.rated for caveat in result.caveats))


def scores_of(run: LoggedRun) -> list[Score]:
    """Take the best evidence that a run has so far, under each protocol."""
    if run.finals:
        return [_score(final) for final in run.closest_finals]
    protocol = run.settings.protocol
    if evaluations := run.curve(EVALUATIONS, "score"):
        step = max(evaluations)
        return [Score(evaluations[step], step, protocol, "the latest evaluation during training", "last")]
    if games := run.last_games(RECENT_GAMES):
        recent = fmean(score for _, score in games)
        return [Score(recent, games[-1][0], protocol, "the latest training games", "training games")]
    return []


def _score(final: Final) -> Score:
    departures = ", ".join(final.departures)
    return Score(final.mean, final.steps, final.protocol, departures, final.network, final.capped > 0)


def series_of(group: Group, number: int) -> list[Series]:
    scores: dict[str, dict[str, list[Score]]] = defaultdict(lambda: defaultdict(list))
    for task, runs in group.games.items():
        for run in runs:
            for score in scores_of(run):
                scores[score.protocol][task].append(score)
    all_series = []
    for protocol, by_task in scores.items():
        results = [_result(task, own, group.games[task][0].settings) for task, own in by_task.items()]
        all_series.append(Series(group.label, number, protocol, results))
    return all_series


def _result(task: str, scores: list[Score], settings: Settings) -> GameResult:
    protocol = scores[0].protocol
    steps = sorted({score.steps for score in scores if score.steps is not None})
    ends = steps[:1] + steps[-1:]
    frames_text = _span(f"{step * settings.action_repeat / 1e6:.3g}M" for step in ends)
    networks = {score.network for score in scores}
    if networks & {"best", "last"}:  # a network that is both agrees with either
        networks.discard("best and last")
    return GameResult(
        game=task,
        scores=[score.value for score in scores],
        frames=None if settings.env else frames_text,
        steps=_span(map(str, ends)) if settings.env else None,
        network=" or ".join(sorted(networks)),
        baseline=baseline_of(settings.game, protocol),
        paper=NATURE_SCORES.get(settings.game) if protocol == "2015" else None,
        caveats=list(_caveats(scores, settings, frames_text)),
    )


def _span(ends: Iterable[str]) -> str:
    return " to ".join(dict.fromkeys(ends)) or "unknown"


def _caveats(scores: list[Score], settings: Settings, frames_text: str) -> Iterator[Caveat]:
    protocol = scores[0].protocol
    is_atari = not settings.env
    frames = {score.steps * settings.action_repeat for score in scores if score.steps is not None}
    if any(score.steps is None for score in scores):
        yield UNKNOWN_STEP
    if is_atari and frames - {PAPER_FRAMES}:
        kind = "shorter" if min(frames) < PAPER_FRAMES else "longer"
        papers = f"{PAPER_FRAMES // 10**6}M"
        in_full = f"{kind} training: {frames_text} frames, not {papers}"
        yield Caveat(f"{kind} training than the paper's {papers} frames", in_full)
    if is_atari and protocol != "2015":
        yield Caveat(f"another protocol: {PROTOCOLS[protocol].title}, with its own human scores")
    yield from sorted(
        {Caveat(f"another protocol: {score.departures}") for score in scores if score.departures}
    )
    if is_atari and not is_2015_agent(settings):
        changes = list(changes_of(settings))
        if settings.preset != "nature":
            changes.insert(0, f"preset {settings.preset}")
        yield Caveat("not the 2015 settings", f"not the 2015 settings: {', '.join(changes)}")
    if any(score.capped for score in scores):
        yield CAPPED
