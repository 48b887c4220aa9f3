import csv
import json
import os
import shutil
import tracemalloc

import numpy as np
import pytest

from nature_dqn.api.start import plan_start
from nature_dqn.cli.main import main
from nature_dqn.published.original import deepmind_curve, logged_curve
from nature_dqn.reports import curves
from nature_dqn.reports.aggregates import estimate, interquartile_mean, median, share_above
from nature_dqn.reports.curve_figures import curve_drawings
from nature_dqn.reports.groups import grouped
from nature_dqn.reports.selection import find_runs
from nature_dqn.settings.record import to_toml


def logged(folder, evaluations=(), final=None, result=None, **settings):
    folder.mkdir(parents=True)
    task = {} if "env" in settings else {"game": "pong"}
    resolved, record, _ = plan_start([task | settings], {}, print)
    (folder / "settings.toml").write_text(to_toml(resolved, record))
    rows = [f"{250_000 * n},{10**6 * n},3,{score},0.5,0.1\n" for n, score in enumerate(evaluations, 1)]
    (folder / "evaluations.csv").write_text("step,frames,games,score,v,td_error\n" + "".join(rows))
    if final is not None:
        usual = {"mean": final, "scores": [final] * 30, "steps": resolved.steps, "departures": []}
        usual["protocol"] = {"protocol": resolved.protocol}
        (folder / "evaluation.json").write_text(json.dumps(usual | (result or {})))
    return folder


@pytest.fixture
def without_figures(monkeypatch):
    """Drawing is what takes the time."""
    for name in ("curve_drawings", "score_drawings"):
        monkeypatch.setattr(f"nature_dqn.reports.report.{name}", lambda *_: [])


def run_report(tmp_path, *words):
    return main(["report", str(tmp_path / "runs"), "--out", str(tmp_path / "out"), *words])


def report(tmp_path, table, *words):
    assert run_report(tmp_path, *words) == 0
    return list(csv.DictReader((tmp_path / "out" / f"{table}.csv").read_text().splitlines()))


def groups_in(*paths):
    return grouped(find_runs(paths), print)


def lines_of(folder, figure, sources=()):
    """Return the first panel of a figure, and the points of its lines."""
    drawing = next(
        drawing for drawing in curve_drawings(groups_in(folder), sources) if drawing.name == figure
    )
    axes = drawing.figure.axes[0]
    return axes, [line.get_xydata().tolist() for line in axes.lines]


def test_statistics_by_hand():
    scores = [[0, 10], [20, 40], [50, 100], [1000, 30]]
    assert estimate(median, scores).value == (30 + 75) / 2
    assert estimate(interquartile_mean, scores).value == (20 + 30 + 40 + 50) / 4
    assert estimate(median, [[1], [5], [2]]) == (2, None, None)


def test_games_weigh_equally():
    scores = [[0], [100, 100, 100, 100]]
    assert estimate(interquartile_mean, scores).value == estimate(median, scores).value == 50
    assert estimate(share_above(10), scores).value == 0.5
    assert estimate(interquartile_mean, [[0], [10, 30]]).value == 5


def test_the_bootstrap_resamples_seeds_and_never_games():
    assert estimate(median, [[0] * 3, [7] * 3, [900] * 3]) == (7, 7, 7)
    seeds = np.random.default_rng(0).normal(size=200)
    value, low, high = estimate(median, [seeds.tolist()])
    assert (value - low, high - value) == pytest.approx([1.96 * seeds.std() / 200**0.5] * 2, rel=0.05)


def test_an_interval_takes_three_seeds_of_every_game(tmp_path, without_figures):
    for game, seed in [("pong", 1), ("pong", 2), ("pong", 3), ("boxing", 1), ("boxing", 2)]:
        logged(tmp_path / f"runs/{game}{seed}", final=seed, game=game, seed=seed)
    row = report(tmp_path, "aggregates")[0]
    assert (row["low"], row["notes"]) == ("", "no interval: that takes at least 3 seeds of every game")
    logged(tmp_path / "runs/boxing3", final=3, game="boxing", seed=3)
    row = report(tmp_path, "aggregates")[0]
    assert float(row["low"]) < float(row["% of human"]) < float(row["high"]) and not row["notes"]


def test_scores_and_every_reason_not_to_compare_them(tmp_path, without_figures):
    logged(tmp_path / "runs/a", [-21], final=9.3)
    logged(tmp_path / "runs/b", [-20], final=-20.7, seed=2)
    logged(tmp_path / "runs/c", [1, 2.5, ""], game="breakout")
    logged(
        tmp_path / "runs/d", [], 3, {"departures": ["episodes 2"]}, game="boxing", steps=10**6, double=True
    )
    logged(tmp_path / "runs/e", [], 400, {"steps": None, "capped": 2}, game="enduro")
    logged(tmp_path / "runs/f", [7], game="alien")
    logged(tmp_path / "runs/just begun", game="pacman")
    rows = {row["game"]: row for row in report(tmp_path, "scores")}
    pong = rows["pong"]
    assert (pong["seeds"], float(pong["% of human"]), pong["paper's DQN"]) == ("2", 50, "18.9")
    periodic = "another protocol: the latest evaluation during training"
    assert {game: row["not comparable because"] for game, row in rows.items()} == {
        "pong": "",
        "alien": f"shorter training: 1M frames, not 200M; {periodic}",
        "breakout": f"shorter training: 2M frames, not 200M; {periodic}",
        "boxing": "shorter training: 4M frames, not 200M; another protocol: episodes 2; "
        "not the 2015 settings: double",
        "enduro": "step unknown: the evaluation does not say how far its run had come",
    }
    assert "capped" in rows["enduro"]["notes"]
    page = (tmp_path / "out/index.html").read_text()
    assert "not comparable with the paper" in page and page.count("shorter training") == 1
    assert r"129.2\textsuperscript{" in (tmp_path / "out/scores.tex").read_text()


def test_protocols_are_never_mixed_and_each_has_its_baselines(tmp_path, without_figures):
    logged(tmp_path / "runs/a", final=9.3)
    logged(tmp_path / "runs/b", [], 14.6, {"protocol": {"protocol": "30-minute"}}, seed=2)
    columns = "protocol", "seeds", "% of human", "human", "paper's DQN"
    assert [[row[name] for name in columns] for row in report(tmp_path, "scores")] == [
        ["2015", "1", "100.0", "9.3", "18.9"],
        ["30-minute", "1", "100.0", "14.6", ""],
    ]
    assert [row["protocol"] for row in report(tmp_path, "aggregates")] == ["2015"] * 2 + ["30-minute"] * 2


def test_copies_and_foreign_evaluations_are_left_out_aloud(tmp_path, without_figures, capsys):
    shutil.copytree(logged(tmp_path / "runs/b", [-21, -9], 400, {"game": "breakout"}), tmp_path / "runs/c")
    logged(tmp_path / "runs/a", [-21], threads=1)
    [row] = report(tmp_path, "scores")
    assert (row["seeds"], row["score"]) == ("1", "-9.0")
    for told in (capsys.readouterr().err, (tmp_path / "out/index.html").read_text()):
        assert told.count("the settings and the seed of") == 2 and "it is of breakout" in told


def test_gymnasium_runs(tmp_path, without_figures):
    logged(tmp_path / "runs/a", final=500, env="CartPole-v1", preset="control")
    logged(tmp_path / "runs/b", final=-90, env="Acrobot-v1", preset="control")
    logged(tmp_path / "runs/c", final=20, env="CartPole-v1")
    rows = report(tmp_path, "scores")
    assert [(row["game"], row["group"]) for row in rows] == [
        ("Acrobot-v1", "control"),
        ("CartPole-v1", "control"),
        ("CartPole-v1", "nature"),
    ]
    assert not any(row["% of human"] or row["not comparable because"] for row in rows)
    assert "% of human" not in (tmp_path / "out/index.html").read_text()


def test_groups_and_their_spread(tmp_path):
    logged(tmp_path / "a", [-21, -10], threads=2)
    logged(tmp_path / "b", [-19], seed=2, steps=10**6)
    logged(tmp_path / "c", preset="double")
    logged(tmp_path / "d", learning_rate=0.001)
    groups = groups_in(tmp_path, tmp_path / "a")
    assert [group.label for group in groups] == ["nature", "double", "nature, learning_rate=0.001"]
    points = curves.over_seeds(curves.evaluations(groups[0].games["pong"]))
    assert points == [(10**6, -20, -21, -19), (2 * 10**6, -10, -10, -10)]


@pytest.mark.parametrize(
    ("runs", "labels"),
    [
        (
            [{"filler": "he"}, {"filler": "he", "clip_delta": 0.5}],
            ["modified nature", "modified nature, clip_delta=0.5"],
        ),
        ([{"backend": "filter", "eval_steps": 1000}], ["nature"]),
        ([{"backend": "filter"}, {"preset": "rainbow"}], ["nature", "rainbow"]),
        ([{}, {"protocol": "sticky"}], ["nature, protocol=2015", "nature, protocol=sticky"]),
        ([{}, {"n_step": 3, "discount": 0.9, "batch_size": 8}], ["nature", "modified nature, discount=0.9"]),
        ([{"steps": 5}, {"steps": 6}], ["nature, steps=5", "nature, steps=6"]),
        (
            [{"steps": 5}, {"steps": 6}, {"preset": "double", "steps": 5}, {"preset": "double", "seed": 2}],
            ["nature, steps=5", "nature, steps=6", "double"],
        ),
    ],
)
def test_a_label_is_the_least_that_tells_a_group_apart(tmp_path, runs, labels):
    for number, settings in enumerate(runs):
        logged(tmp_path / str(number), **settings)
    assert [group.label for group in groups_in(tmp_path)] == labels


def test_filters_and_labels(tmp_path, without_figures, capsys):
    for game in ("pong", "boxing", "ms_pacman"):
        logged(tmp_path / "runs" / game, [1], game=game)
        logged(tmp_path / "runs" / f"{game}-fast", [2], game=game, learning_rate=0.001)
    rows = report(tmp_path, "scores", "--only", "game=Pong, MsPacman", "--only", "learning-rate=1e-3")
    assert [(row["game"], row["score"]) for row in rows] == [("ms_pacman", "2.0"), ("pong", "2.0")]
    rows = report(tmp_path, "groups", "--label", "nature, learning_rate=0.001", "Fast")
    assert {row["group"]: row["changes"] for row in rows} == {"Fast": "learning_rate=0.001", "nature": "none"}
    for words, message in [
        (["--only", "pong"], "SETTING=VALUE"),
        (["--only", "gmae=pong"], "Did you mean game"),
        (["--only", "seed=9"], "none of the 6 runs"),
        (["--label", "natur", "x"], "no group is called"),
        (["--label", "nature, learning_rate=0.001", "nature"], "one label"),
    ]:
        assert run_report(tmp_path, *words) == 2 and message in capsys.readouterr().err


def test_the_originals_curves_lie_under_ours_and_end_with_them(tmp_path):
    run = logged(tmp_path / "a", [-21, -19, -14])
    axes, (_, log) = lines_of(run, "score")
    assert [1, logged_curve("pong", "score")[250_000]] in log
    assert log[-1][0] == axes.get_xlim()[1] < 3.5 and axes.get_ylim()[1] < 0
    _, (ours, deepminds) = lines_of(run, "smoothed")
    assert ours == [[1, -21], [2, -20], [3, -18]] and deepminds[2] == [3, deepmind_curve("pong")[750_000]]
    assert [1, logged_curve("pong", "v")[250_000]] in lines_of(run, "v")[1][1]
    assert lines_of(run, "score", ["nnabla_rl_nature"])[1][2][0][0] == 1


def test_the_layers_lie_over_the_originals(tmp_path):
    run = logged(tmp_path / "a", game="beam_rider")
    (run / "layers.csv").write_text("step,weight_mean_ip1\n125000,0.008\n250000,0.009\n")
    _, (ours, log) = lines_of(run, "layers")
    assert ours == [[0.5, 0.008], [1, 0.009]] and log[0] == [1, 0.0089367168]


def test_the_aggregate_curve_goes_as_far_as_every_run(tmp_path):
    logged(tmp_path / "a", [-20.7, 9.3, 21])
    logged(tmp_path / "b", [1.7, 1.7], game="breakout")
    assert lines_of(tmp_path, "aggregate")[1] == [[[1, 0], [2, 50]]]


def test_memory_does_not_grow_with_the_games(tmp_path):
    def peak(games):
        run = logged(tmp_path / str(games))
        (run / "episodes.csv").write_text("step,score\n" + "".join(f"{n + 1},{n}\n" for n in range(games)))
        runs = find_runs([run])
        tracemalloc.start()
        [curve] = curves.training_scores(runs)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert curve[4 * games] == games - (games / 25 + 1) / 2
        return most

    assert peak(20_000) < 1.2 * peak(5_000)


@pytest.mark.slow
def test_every_figure_is_drawn_and_one_that_is_out_of_date_goes(tmp_path):
    for game in ("pong", "breakout"):
        for seed in (1, 2, 3):
            run = logged(tmp_path / f"runs/{game}{seed}", [seed, 5], seed, game=game, seed=seed)
    (run / "episodes.csv").write_text("step,score\n100,1\n200,2\n")
    (run / "layers.csv").write_text("step,weight_mean_conv1\n5000,0.03\n")
    assert run_report(tmp_path, "--label", "nature", "_$\\bad{$", "--published", "all") == 0
    figures = {
        "score",
        "smoothed",
        "v",
        "training",
        "layers",
        "aggregate",
        "normalised",
        "intervals",
        "profiles",
    }
    assert {path.stem for path in (tmp_path / "out").glob("*.pdf")} == figures
    page = (tmp_path / "out/index.html").read_text()
    assert page.count("data:image/png") == len(figures) and "http:" not in page and "https:" not in page
    assert run_report(tmp_path, "--only", "game=pong", "--only", "seed=1") == 0
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {
        "score",
        "smoothed",
        "v",
        "normalised",
    }


@pytest.mark.skipif(os.name == "nt", reason="no folder can have such a name on Windows")
def test_names_stay_text(tmp_path, without_figures):
    logged(tmp_path / "runs" / "=1+1 <img src=x>|", [1])
    assert report(tmp_path, "runs", "--label", "nature", "[$\\bad{%_<b>")[0]["run"] == "'=1+1 <img src=x>|"
    page = (tmp_path / "out/index.html").read_text()
    assert "&lt;img src=x&gt;" in page and "<img src=x" not in page and "<b>" not in page
    assert r"\<img src=x\>\|" in (tmp_path / "out/runs.md").read_text()
    latex = r"{[}\$\textbackslash{}bad\{\%\_\textless{}b\textgreater{} & 1 & nature"
    assert latex in (tmp_path / "out/groups.tex").read_text()


@pytest.mark.parametrize("name", ["index.html", "scores.csv", "runs.tex"])
@pytest.mark.parametrize("earlier", ["none", "ours"])
def test_a_file_of_the_users_is_never_replaced(tmp_path, without_figures, capsys, name, earlier):
    logged(tmp_path / "runs/a", [1])
    out = tmp_path / "out"
    if earlier == "ours":
        assert run_report(tmp_path) == 0
    out.mkdir(exist_ok=True)
    with (out / name).open("a") as file:
        file.write("my own remark\n")
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert run_report(tmp_path) == 2 and name in capsys.readouterr().err
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_resaved_log_and_a_half_written_row(tmp_path, without_figures):
    log = logged(tmp_path / "runs/a", [-21, -18, "NaN"]) / "evaluations.csv"
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n") + b"1000000,4000000,3,-1")
    assert report(tmp_path, "scores")[0]["score"] == "-18.0"


def test_bad_input(tmp_path, capsys):
    assert run_report(tmp_path) == 2
    log = logged(tmp_path / "runs/a") / "evaluations.csv"
    for text in ("step;score\n1;2\n", "step,score\n1,2,5\n"):
        log.write_text(text)
        assert run_report(tmp_path) == 2
    error = capsys.readouterr().err
    assert "neither a run nor a sweep" in error and "must be a comma" in error and "more cells" in error
