"""A group's score on each game under each protocol, with all that a reader must know about it."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

from nature_dqn.published.scores import NATURE_SCORES, Baseline, PublishedScores, baseline_of
from nature_dqn.runs.record import Final, Record
from nature_dqn.runs.stats import RECENT_GAMES
from nature_dqn.settings import Settings
from nature_dqn.settings.changes import is_2015_agent
from nature_dqn.settings.protocols import PROTOCOLS
from nature_dqn.storage.names import EVALUATIONS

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
    frames: int | None  # of training
    protocol: str
    departures: str  # from that protocol
    capped: bool = False


class GameResult(NamedTuple):
    game: str
    scores: list[float]  # one for each seed
    frames: str  # of training
    baseline: Baseline | None
    paper: PublishedScores | None  # only under the paper's protocol
    caveats: list[Caveat]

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


def scores_of(run: Record) -> list[Score]:
    """Take the best evidence that a run has so far, under each protocol."""
    repeat, own = run.settings.action_repeat, run.settings.protocol

    def score(final: Final) -> Score:
        frames = final.steps and final.steps * repeat
        return Score(final.mean, frames, final.protocol, ", ".join(final.departures), final.capped > 0)

    if run.finals:
        return [score(final) for final in run.closest_finals]
    if evaluations := run.curve(EVALUATIONS, "score"):
        step = max(evaluations)
        return [Score(evaluations[step], step * repeat, own, "the latest evaluation during training")]
    if games := run.last_games(RECENT_GAMES):
        mean = fmean(score for _, score in games)
        return [Score(mean, games[-1][0] * repeat, own, "the latest training games")]
    return []


def series_of(group: Group, number: int) -> list[Series]:
    scores: dict[str, dict[str, list[Score]]] = defaultdict(lambda: defaultdict(list))
    for run in group.runs:
        for score in scores_of(run):
            scores[score.protocol][run.settings.task].append(score)
    return [
        Series(
            group.label,
            number,
            protocol,
            [_result(games[game], group.games[game][0].settings) for game in games],
        )
        for protocol, games in scores.items()
    ]


def _result(scores: list[Score], settings: Settings) -> GameResult:
    protocol, game = scores[0].protocol, settings.task
    frames = sorted({score.frames for score in scores if score.frames is not None})
    span = " to ".join(dict.fromkeys(f"{count / 1e6:.3g}M" for count in frames[:1] + frames[-1:]))
    caveats = [UNKNOWN_STEP] * any(score.frames is None for score in scores)
    if not settings.env and set(frames) - {PAPER_FRAMES}:
        kind, papers = "shorter" if frames[0] < PAPER_FRAMES else "longer", f"{PAPER_FRAMES // 10**6}M"
        in_full = f"{kind} training: {span} frames, not {papers}"
        caveats.append(Caveat(f"{kind} training than the paper's {papers} frames", in_full))
    if not settings.env and protocol != "2015":
        caveats.append(Caveat(f"another protocol: {PROTOCOLS[protocol].title}, with its own human scores"))
    caveats += sorted({Caveat(f"another protocol: {s.departures}") for s in scores if s.departures})
    if not settings.env and not is_2015_agent(settings):
        changes = [f"preset {settings.preset}"] * (settings.preset != "nature") + list(changes_of(settings))
        caveats.append(Caveat("not the 2015 settings", f"not the 2015 settings: {', '.join(changes)}"))
    caveats += [CAPPED] * any(score.capped for score in scores)
    paper = NATURE_SCORES.get(game) if protocol == "2015" else None
    values = [score.value for score in scores]
    return GameResult(game, values, span or "unknown", baseline_of(game, protocol), paper, caveats)
