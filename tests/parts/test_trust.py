"""Someone else's run runs no code unasked."""

import shutil
import sys
from pathlib import Path

import pytest

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.parts import memory
from nature_dqn.parts.trust import signature

MODULE = """import gymnasium
def make(): return gymnasium.make("CartPole-v1")
def policy(legal): return legal[0]
def watch(event): pass
"""
WORDS = "--preset control --steps 30 --env theirs:make --policy theirs:policy --callbacks theirs:watch"
COMMANDS = [
    "eval run --episodes 1",
    "resume run --steps 40",
    "train --init run --preset control --dry-run",
    "train --config run/settings.toml --dry-run",
    "train --config copy.toml --dry-run",
    "sweep --config run/settings.toml --seeds 1,2 --dry-run",
    pytest.param("explain run --steps 5", marks=pytest.mark.slow),
    "compare --weights run --updates 1 --learn-start 20 --against backend=filter",
]


@pytest.fixture
def become(tmp_path, monkeypatch):
    """The author has trained `run`. Calling this starts afresh as some user, in the same folder."""

    def become(user):
        monkeypatch.setenv("NATURE_DQN_STATE_DIR", str(tmp_path / user))
        monkeypatch.setattr(memory, "_handed_in", {})
        sys.modules.pop("theirs", None)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "theirs.py").write_text(MODULE)
    become("author")
    assert main(["train", *WORDS.split(), "--out", "first"]) == 0
    shutil.move("first", "run")
    shutil.copy("run/settings.toml", "copy.toml")
    yield become
    sys.modules.pop("theirs", None)


@pytest.mark.parametrize("line", COMMANDS)
def test_a_strangers_code_needs_trust_once_and_the_authors_none(become, line, capsys):
    become("stranger")
    assert main(line.split()) == 2 and "theirs" not in sys.modules
    assert "env theirs:make" in (message := capsys.readouterr().err) and "--trust" in message
    become("author")
    assert main(line.split()) == 0
    become("stranger")
    assert main([*line.split(), "--trust"]) == 0
    become("stranger")
    assert main(line.split()) == 0


def test_what_needs_no_code_needs_no_trust(become):
    become("stranger")
    for line in ("inspect run", "convert run x.h5", "eval run --env CartPole-v1", "report run"):
        assert main(line.split()) == 0
    assert dqn.load_network("run") and dqn.load_replay("run") and dqn.load_run("run").settings.policy
    dqn.train("new", env="CartPole-v1", preset="control", steps=5, replay_from="run", init="run")
    assert "theirs" not in sys.modules


def test_parts_that_are_passed_in_need_no_trust_and_the_rest_still_do(become):
    become("stranger")
    with pytest.raises(dqn.InputError, match="run: callbacks theirs:watch, policy theirs:policy. If"):
        dqn.resume("run", env="theirs:make")
    assert "theirs" not in sys.modules
    assert dqn.resume("run", steps=40, env="theirs:make", policy="theirs:policy", callbacks=[]).steps == 40


def test_trusting_a_run_trusts_no_other(become):
    shutil.copytree("run", "other")
    become("stranger")
    dqn.evaluate("run", episodes=1, trust=True)
    with pytest.raises(dqn.InputError, match="--trust"):
        dqn.evaluate("other")


def test_the_authors_signature_covers_only_the_names_that_the_author_gave(become, tmp_path):
    path = tmp_path / "copy.toml"
    path.write_text(path.read_text().replace("theirs:policy", "theirs:watch"))
    with pytest.raises(dqn.InputError, match="run: policy theirs:watch. If"):
        dqn.train(config=path)


def test_a_run_whose_record_was_removed_is_still_a_run(become, tmp_path):
    become("stranger")
    (tmp_path / "run/settings.toml").write_text('env = "theirs:make"')
    for line in ("eval run", "resume run", "train --config run/settings.toml"):
        assert main(line.split()) == 2
    assert "theirs" not in sys.modules


def test_a_sweeps_workers_inherit_the_trust(become):
    become("stranger")
    words = "sweep --config run/settings.toml --seeds 2 --final-episodes 1 --out sweep"
    assert main([*words.split(), "--trust"]) == 0
    become("stranger")
    assert main([*words.split(), "--steps", "40"]) == 0
    assert main(["eval", "sweep/make-control-seed2", "--episodes", "1"]) == 0


def test_a_variant_in_a_strangers_file_needs_trust_too(become, capsys):
    assert (
        main(["train", "--env", "CartPole-v1", "--preset", "control", "--steps", "1", "--out", "plain"]) == 0
    )
    with Path("plain/settings.toml").open("a") as file:
        file.write('[variants.a]\ncallbacks = ["theirs:watch"]\n')
    become("stranger")
    assert main(["sweep", "--config", "plain/settings.toml", "--dry-run"]) == 2
    assert "theirs" not in sys.modules and "--trust" in capsys.readouterr().err


def test_only_a_number_may_be_edited_in_a_signed_name():
    signed = signature("policy", "mine:policy(scale=0.5, path='a')")
    assert signature("policy", "mine:policy(scale=1e-3, path='a')") == signed
    assert signature("policy", "mine:policy(scale=0.5, path='b')") != signed
    assert signature("policy", "mine2:policy(scale=0.5, path='a')") != signed
