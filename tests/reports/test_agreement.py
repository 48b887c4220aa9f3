"""Runs of the Dopamine presets beside Dopamine's five."""

import csv

import pytest

from nature_dqn.api.start import plan_start
from nature_dqn.cli.main import main
from nature_dqn.environments.atari.names import ACTION_SETS
from nature_dqn.published.dopamine import AGENTS, agreeing_range, five_runs
from nature_dqn.reports.agreement import agreement_drawing, agreement_table, comparisons_of
from nature_dqn.reports.groups import grouped
from nature_dqn.reports.selection import find_runs
from nature_dqn.settings.presets import PRESETS
from nature_dqn.settings.record import to_toml

AGREEING = [(100, 1), (250_000, 2.6), (250_001, 6), (500_000, 7)]  # means of 1.8 and 6.5


def trained(folder, games=AGREEING, reached=500_000, **settings):
    folder.mkdir()
    task = {} if "env" in settings else {"game": "breakout"}
    resolved, record, _ = plan_start([{"preset": "dopamine-adam"} | task | settings], {}, print)
    (folder / "settings.toml").write_text(to_toml(resolved, record))
    (folder / "episodes.csv").write_text("step,score\n" + "".join(f"{at},{score}\n" for at, score in games))
    (folder / "progress.csv").write_text(f"step\n{reached}\n")
    return folder


def compared(folder):
    groups = grouped(find_runs([folder]), print)
    return groups, comparisons_of(groups)


def verdicts(folder):
    table = agreement_table(*compared(folder))
    rows = [dict(zip(table.columns, row.cells, strict=True)) for row in table.rows]
    return [(row["frames"], row["score"], row["agrees"]) for row in rows]


@pytest.mark.parametrize(
    ("preset", "breakout", "boxing"),
    [
        ("dopamine", (2.83, 3.27), (-17.51, -13.01)),
        ("dopamine-adam", (6.36, 6.63), (-3.52, -0.72)),
        ("dopamine-c51", (2.68, 3.1), (-39.72, -37.46)),
        ("dopamine-rainbow", (4.15, 5.13), (-33.04, -29.52)),
        ("dopamine-qr", (17.75, 19.06), (8.33, 13.6)),
    ],
)
def test_each_preset_has_its_own_agents_runs(preset, breakout, boxing):
    for game, extremes in (("breakout", breakout), ("boxing", boxing)):
        scores = [run[2_000_000] for run in five_runs(preset, game)]
        assert (len(scores), min(scores), max(scores)) == (5, *extremes)


def test_all_the_runs_can_be_found_by_our_names():
    assert set(AGENTS) == {preset for preset in PRESETS if preset.startswith("dopamine")}
    assert sum(len(five_runs("dopamine-qr", game)) for game in ACTION_SETS) == 60 * 5


def test_the_wider_of_the_two_margins_counts():
    assert agreeing_range([9, 9, 10, 11, 11]) == (6, 14)
    assert agreeing_range([-39, -39, -40, -41, -41]) == (-46, -34)


def test_only_whole_millions_of_frames_are_judged(tmp_path):
    run = trained(tmp_path / "a", [*AGREEING, (600_000, 99), (800_000, 15)], reached=999_999)
    assert verdicts(run) == [(10**6, 1.8, "yes"), (2 * 10**6, 6.5, "yes"), (3 * 10**6, 99, "no")]
    [(frames, _, verdict)] = verdicts(trained(tmp_path / "b", AGREEING[:1], reached=249_999))
    assert frames is None and verdict.startswith("not judged")


def test_another_agents_scores_do_not_agree(tmp_path):
    assert verdicts(trained(tmp_path / "a", preset="dopamine"))[1] == (2 * 10**6, 6.5, "no")


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({"backend": "keras", "eval_every": 0, "steps": 500_000, "seed": 7, "float64": True}, "yes"),
        ({"learning_rate": 0.001}, "not judged: it has learning_rate=0.001"),
        ({"sticky_actions": 0}, "not judged: it has sticky_actions=0.0"),
        ({"protocol": "2015"}, "not judged: it has protocol=2015"),
        ({"difficulty": 1}, "not judged: it has difficulty=1"),
    ],
)
def test_a_run_that_departs_from_its_preset_is_not_judged(tmp_path, settings, verdict):
    assert [row[-1] for row in verdicts(trained(tmp_path / "a", **settings))] == [verdict] * 2


def test_runs_that_dopamine_has_no_match_for(tmp_path):
    trained(tmp_path / "a", preset="nature")
    trained(tmp_path / "b", game="pacman")
    trained(tmp_path / "c", env="CartPole-v1", network="8")
    assert verdicts(tmp_path) == []


def test_the_five_lie_under_ours(tmp_path):
    trained(tmp_path / "a")
    trained(tmp_path / "b", [(1, 1.8), (300_000, 20.5)], seed=2)
    trained(tmp_path / "c", double=True)
    [axes] = agreement_drawing(*compared(tmp_path)).figure.axes
    ours, _, *five = (line.get_xydata().tolist() for line in axes.lines)
    assert ours == [[1, 1.8], [2, 13.5]]
    assert [line[1] for line in five] == [[2, score] for score in (6.55, 6.58, 6.47, 6.63, 6.36)]
    assert axes.get_title() == "breakout, dopamine-adam\n3 of 4 scores agree, in the unmodified runs"


@pytest.mark.slow
def test_the_report_has_the_figure_and_the_table(tmp_path):
    out = tmp_path / "out"
    assert main(["report", str(trained(tmp_path / "a")), "--out", str(out)]) == 0
    rows = csv.DictReader((out / "dopamine.csv").read_text().splitlines())
    assert [row["agrees"] for row in rows] == ["yes", "yes"]
    assert (out / "dopamine.png").exists() and "5873f54" in (out / "index.html").read_text()
