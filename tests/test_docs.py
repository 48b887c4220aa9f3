"""The manual: its generated pages are current, and its tutorial and guides run, cut short."""

import re
import shlex
import shutil

import nbclient
import nbformat
import pytest
from support import DATA, ROOT

import nature_dqn as dqn
from nature_dqn.cli.main import main

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
BLOCK = re.compile(r'^```(\w+)(?: title="(.+)")?\n((?s:.*?))^```$', re.MULTILINE)

SHORT_RUN = {"steps": 240, "learn_start": 200, "log_every": 100, "eval_every": 0, "replay_size": 1_000}
SHORT = {
    "train": SHORT_RUN,
    "sweep": SHORT_RUN | {"final_episodes": 1, "workers": 1},
    "eval": {"episodes": 1, "max_frames": 200},
}
# They take minutes, and cannot be cut short. tests/comparison has them.
LEFT_OUT = ["nature-dqn compare --original --game pong"]


def shortened(function, **short):
    return lambda *arguments, **keywords: function(*arguments, **keywords | short)


def test_the_generated_pages_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    from manual.generated import generated_files

    for path, text in generated_files().items():
        assert path.read_text("utf-8") == text, f"{path.name} is stale: run tools/docs"


@pytest.mark.slow
@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_can_be_followed(guide, tmp_path, monkeypatch):
    """A block with a title is saved as that file. The others are run, in order."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(DATA / "legacy", tmp_path / "tests" / "data" / "legacy")
    for name, command in (("train", "train"), ("sweep", "sweep"), ("evaluate", "eval")):
        monkeypatch.setattr(dqn, name, shortened(getattr(dqn, name), **SHORT[command]), raising=False)

    blocks = BLOCK.findall(guide.read_text("utf-8"))
    assert len(blocks) > 2
    variables = {}
    for language, title, text in blocks:
        if title:
            (tmp_path / title).write_text(text, "utf-8")
        elif language == "python":
            exec(text, variables)
        else:
            for line in text.splitlines():
                if line not in LEFT_OUT:
                    _, *words = shlex.split(line, comments=True)
                    flags = [
                        f"--{name.replace('_', '-')}={to}" for name, to in SHORT.get(words[0], {}).items()
                    ]
                    assert main([*words, *flags]) == 0, line


@pytest.mark.slow
def test_the_notebook_runs_from_top_to_bottom(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", 4)
    cut_short = f"""
import nature_dqn as dqn
def shortened(function, **short):
    return lambda *arguments, **keywords: function(*arguments, **keywords | short)
dqn.train = shortened(dqn.train, **{SHORT["train"]})
dqn.sweep = shortened(dqn.sweep, **{SHORT["sweep"]})
dqn.evaluate = shortened(dqn.evaluate, **{SHORT["eval"]})
"""
    notebook.cells.insert(0, nbformat.v4.new_code_cell(cut_short))
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert "expected SARSA" in (tmp_path / "my-report" / "index.html").read_text("utf-8")
