"""The library as an editor, a type checker and a notebook see it."""

import ast
import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import ROOT
from toy_environments import QUICK, Scripted

import nature_dqn as dqn
from nature_dqn.api import keywords


def test_the_keywords_are_those_that_the_settings_declare():
    generated = runpy.run_path(str(ROOT / "tools/keywords"))["source"]()
    assert Path(keywords.__file__).read_text() == generated, "run tools/keywords"


def test_type_checkers_and_the_interpreter_find_the_same_names():
    imports = [
        node for node in ast.walk(ast.parse(Path(dqn.__file__).read_text())) if getattr(node, "level", 0)
    ]
    assert {name.name: node.module for node in imports for name in node.names} == dqn._HOMES
    assert (
        all(getattr(dqn, name).__name__ == name for name in dqn.__all__) and sorted(dqn._HOMES) == dqn.__all__
    )


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("mypy"), reason="needs the lint extra")
def test_mypy_sees_every_name_and_keyword(tmp_path):
    (tmp_path / "mine.py").write_text(
        """import nature_dqn as dqn
run = dqn.train(game="pong", steps="1M", policy=lambda q: 0, callbacks=[print], env_kwargs={"a": 1})
score: float = dqn.evaluate(dqn.load_network(run), episodes=3).mean
dqn.report(dqn.sweep("out", envs=["CartPole-v1"], seeds=range(3), workers=2), out="page")
dqn.trian()
dqn.train(stepz=1)
dqn.resume(run, discount=0.5)
text: str = run.steps
"""
    )
    command = [sys.executable, "-m", "mypy", "--ignore-missing-imports", "--follow-imports=silent", "mine.py"]
    environment = os.environ | {"MYPYPATH": str(Path(dqn.__file__).parent.parent)}
    found = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in found.splitlines() if ": error" in line] == ["5", "6", "7", "8"]


def test_logs_are_at_hand_and_everything_prints_briefly(tmp_path):
    run = dqn.train(tmp_path, env=Scripted, **QUICK | {"eval_every": 30, "eval_steps": 3, "log_every": 20})
    assert run.episodes["step"].tolist() == list(range(3, 61, 3)) and run.evaluations["score"].tolist() == [
        3,
        3,
    ]
    assert np.isnan(run.progress["loss"]).tolist() == [True, False, False] and dqn.load_run(tmp_path) == run
    for thing in (run, run.episodes, dqn.load_network(run), dqn.evaluate(run), dqn.load_replay(run)):
        assert len(repr(thing).replace(str(tmp_path), "")) < 110 and "object at" not in repr(thing)


def test_a_sweep_of_named_variants_with_parts_from_a_script(tmp_path):
    (tmp_path / "mine.py").write_text(
        """import gymnasium, nature_dqn as dqn
gymnasium.register("Mine-v0", "gymnasium.envs.classic_control:CartPoleEnv", max_episode_steps=9)
class Count:
    events = ["update"]
    def __init__(self, by): self.by, self.total = by, 0
    def __call__(self, event):
        self.total += self.by
        event.log(total=self.total)
    def state(self): return self.total
    def restore(self, state): self.total = state
variants = {"plain": {}, "counted": {"callbacks": [Count(2)]}}
for steps in (30, 40):
    settings = {"preset": "control", "steps": steps, "learn_start": 20}
    sweep = dqn.sweep(envs=["Mine-v0"], seeds=[1], variants=variants, out="s", **settings)
    assert [status.state for status in sweep] == ["finished"] * 2, sweep
print(dqn.load_run("s/Mine-v0-control-counted-seed1").custom["value"][-1])
"""
    )
    done = subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "18.0\n", done.stderr
    assert "source" not in (tmp_path / "s/logs/Mine-v0-control-counted-seed1.log").read_text()
    page = dqn.report(tmp_path / "s", out=tmp_path / "page", only={"name": ["plain", "counted"]})
    labels = [line.partition(",")[0] for line in (page.parent / "groups.csv").read_text().splitlines()]
    assert labels == ["group", "counted", "plain"]
