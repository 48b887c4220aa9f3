"""Runs are seeds of one method only if their records say so."""

import csv
import shutil
from functools import partial

import gymnasium
import pytest
from support import DATA
from toy_environments import QUICK, Scripted

import nature_dqn as dqn
from nature_dqn.reports.custom_figures import custom_drawing
from nature_dqn.reports.groups import grouped
from nature_dqn.reports.selection import find_runs

BRIEF = QUICK | {"steps": 12, "env": Scripted}


def rule(batch, alpha):
    return alpha * batch.returns


def closure(alpha):
    return lambda batch: alpha * batch.returns


def lasting(length):
    return lambda: Scripted(length=length)


def logging(scale):
    return lambda event: event.log(mine=scale * event.step)


def groups_of(tmp_path, *all_settings, seeds=(1, 2)):
    for number, settings in enumerate(all_settings):
        for seed in seeds:
            dqn.train(tmp_path / f"{number}-{seed}", **BRIEF | settings, seed=seed)
    left_out = []
    groups = grouped(find_runs([tmp_path]), left_out.append)
    assert not left_out
    return groups


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        (
            {"target_rule": partial(rule, alpha=0.1)},
            {"target_rule": partial(rule, alpha=0.9)},
            "target_rule=rule(alpha=0.9)",
        ),
        ({"target_rule": closure(0.1)}, {"target_rule": closure(0.9)}, "target_rule fingerprint="),
        ({}, {"callbacks": [logging(1)]}, "callbacks=<lambda>"),
        ({"name": "one"}, {"name": "two"}, "two"),
        ({"name": "one"}, {"name": "one", "discount": 0.5}, "one, discount=0.5"),
    ],
)
def test_methods_that_differ_are_two_groups_of_two_seeds(tmp_path, first, second, label):
    groups = groups_of(tmp_path, first, second)
    assert [len(group.runs) for group in groups] == [2, 2] and label in groups[1].label


def test_environments_from_one_function_are_different_tasks(tmp_path):
    by_id = [{"env": partial(gymnasium.make, name)} for name in ("CartPole-v1", "Acrobot-v1")]
    by_closure = [{"env": lasting(length)} for length in (2, 4)]
    (group,) = groups_of(tmp_path, *by_id, *by_closure)
    assert [len(runs) for runs in group.games.values()] == [2] * 4 and "make('Acrobot-v1')" in group.games


def test_a_run_whose_part_changed_on_the_way_is_another_method(tmp_path):
    for seed, alpha in ((1, 0.1), (2, 0.9)):
        run = dqn.train(tmp_path / str(seed), **BRIEF, seed=seed, target_rule=partial(rule, alpha=alpha))
        dqn.resume(run, steps=15, target_rule=partial(rule, alpha=0.9))
    assert len(grouped(find_runs([tmp_path]), print)) == 2


def test_a_releases_runs_with_parts_that_it_could_not_record_are_not_pooled(tmp_path):
    for seed in (1, 2):
        path = shutil.copytree(DATA / "formats/run_v2", tmp_path / str(seed)) / "settings.toml"
        text = path.read_text().replace('target_rule = ""', 'target_rule = "<mine:rule>"')
        path.write_text(text.replace("seed = 1", f"seed = {seed}"))
    assert len(grouped(find_runs([tmp_path]), print)) == 2


def test_custom_figures_are_plotted_against_steps(tmp_path):
    groups = groups_of(tmp_path, {"callbacks": [logging(2)], "action_repeat": 3}, seeds=[1])
    (axes,) = custom_drawing(groups).figure.axes
    x, y = axes.lines[0].get_data()
    assert (axes.get_ylabel(), axes.get_xlabel()) == ("mine", "steps (thousands)")
    assert (x[-1], y[-1]) == (0.012, 24)


def test_a_gymnasium_task_gets_an_interval_and_every_table_says_what_was_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr("nature_dqn.reports.report.curve_drawings", lambda *_: [])
    for seed in (1, 2, 3):
        settings = QUICK | {"env": "CartPole-v1", "eval_every": 25, "eval_steps": 9}
        run = dqn.train(tmp_path / f"runs/{seed}", **settings, seed=seed)
        dqn.evaluate(run, episodes=5, epsilon=1, seed=seed, out=run.folder)
    shutil.copytree(run.folder, tmp_path / "runs/copy")
    page = dqn.report(tmp_path / "runs", out=tmp_path / "page")
    (row,) = csv.DictReader((page.parent / "scores.csv").read_text().splitlines())
    assert (
        float(row["lowest"])
        <= float(row["low"])
        < float(row["score"])
        < float(row["high"])
        <= float(row["highest"])
    )
    assert (row["network"], row["steps"], row["frames"]) == ("best", "60", "") and (
        page.parent / "tasks.png"
    ).exists()
    for name in ("index.html", "scores.csv", "scores.md", "scores.tex", "runs.csv", "groups.md"):
        assert "copy is not used" in (page.parent / name).read_text()

    (run.folder / "evaluation.json").unlink()
    dqn.evaluate(run.folder / "weights.h5", out=run.folder)
    dqn.report(run, out=page.parent)
    assert next(csv.DictReader((page.parent / "runs.csv").read_text().splitlines()))["network"] == "last"
