"""A run's settings.toml as `--config`: an edit does what the flag would, or is refused."""

import tomllib

import pytest
import tomli_w
from support import DATA

from nature_dqn.cli.main import main

RELEASED = DATA / "formats/run_v2/settings.toml"


@pytest.fixture
def dry_run(capsys):
    def dry_run(line):
        status, printed = main(["train", "--dry-run", *line.split()]), capsys.readouterr()
        return printed.err if status else printed.out

    return dry_run


def values(text):
    return {name: value for name, value in tomllib.loads(text).items() if name != "record"}


def edited(text, path, **edits):
    path.write_text(tomli_w.dumps(tomllib.loads(text) | edits))
    return path


def as_flags(edits):
    switches = {True: "--{}", False: "--no-{}"}
    return " ".join(
        switches[value].format(name) if isinstance(value, bool) else f"--{name}={value}"
        for name, value in ((name.replace("_", "-"), value) for name, value in edits.items())
    )


@pytest.mark.parametrize(
    ("before", "edits", "kept"),
    [
        ("--game pong --discount 0.9", {"preset": "rainbow"}, None),
        ("--preset rainbow --n-step 7", {"preset": "nature"}, None),
        ("--frame-cap 900", {"protocol": "sticky"}, None),
        ("--protocol sticky", {"protocol": "2015"}, None),
        ("", {"learning_rate_end": 1e-5}, None),
        ("", {"target_tau": 0.01}, None),
        ("--target-every 90", {"target_tau": 0.01}, None),
        ("--target-tau 0.01", {"update_every": 2}, None),
        ("--target-tau 0.01", {"target_tau": 1}, None),
        ("", {"distributional": True}, None),
        ("--distributional --atoms 5", {"distributional": False}, ""),
        ("--preset c51", {"quantiles": 9}, None),
        ("--env CartPole-v1 --preset control --seed 4", {"game": "pong"}, "--preset control --seed 4"),
        ("--game pong --sticky-actions 0.2 --height 40 --seed 4", {"env": "Acrobot-v1"}, "--seed 4"),
        ("--env FrozenLake-v1", {"env_kwargs": "map_name=8x8"}, None),
        ("--env FrozenLake-v1 --env-kwargs is_slippery=false", {"env": "FrozenLake8x8-v1"}, None),
        ("--env CartPole-v1 --distributional --min-reward 0 --max-reward 1", {"discount": 0.5}, None),
    ],
)
def test_an_edit_does_what_the_flag_would(dry_run, tmp_path, before, edits, kept):
    expected = values(dry_run(f"{before if kept is None else kept} {as_flags(edits)}"))
    text = dry_run(before)
    result = dry_run(f"--config {edited(text, tmp_path / 'edited.toml', **edits)}")
    assert values(result) == expected
    assert dry_run(f"--config {edited(result, tmp_path / 'again.toml')}") == result


@pytest.mark.parametrize(
    ("before", "edits", "message"),
    [
        ("", {"atoms": 11}, "atoms has no effect without distributional"),
        ("--preset nips", {"double": True}, "double has no effect without target_network"),
        ("--env CartPole-v1", {"width": 9}, "width has no effect"),
        ("--env CartPole-v1", {"distributional": True}, "needs --v-min"),
        ("", {"dicsount": 0.5}, "Did you mean discount"),
        ("", {"record": 3}, "record is damaged"),
    ],
)
def test_or_is_refused(dry_run, tmp_path, before, edits, message):
    assert message in dry_run(f"--config {edited(dry_run(before), tmp_path / 'edited.toml', **edits)}")


def test_lines_may_be_deleted_or_added_in_a_windows_editor(dry_run, tmp_path):
    lines = dry_run("--target-tau 0.1 --seed 3").splitlines()
    lines = [line for line in lines if not line.startswith(("target_tau", "discount"))] + ["discount = 0.5"]
    (tmp_path / "my.toml").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    assert values(dry_run(f"--config {tmp_path}/my.toml")) == values(dry_run("--seed 3 --discount 0.5"))


@pytest.mark.parametrize("count", [46, 47, 80, 200])
def test_a_file_without_a_record_is_a_list_of_choices_however_long(dry_run, tmp_path, count):
    chosen = dict(list(values(dry_run("")).items())[:count]) | {"preset": "rainbow"}
    (tmp_path / "long.toml").write_text(tomli_w.dumps(chosen))
    assert "has no effect" in dry_run(f"--config {tmp_path}/long.toml")


def test_a_run_keeps_its_defaults_when_a_preset_changes(dry_run, tmp_path, monkeypatch):
    from nature_dqn.settings.presets import PRESETS

    text = dry_run("--preset laptop")
    monkeypatch.setitem(PRESETS["laptop"].values, "n_step", 9)
    assert values(dry_run(f"--config {edited(text, tmp_path / 'old.toml')}")) == values(text)


def test_a_whole_file_from_a_release_is_taken_as_it_stands(dry_run, tmp_path):
    stands = {"atoms": 11, "target_tau": 0.5, "learning_rate_end": 1e-5}
    path = edited(RELEASED.read_text(), tmp_path / "old.toml", **stands)
    result = dry_run(f"--config {path}")
    assert tomllib.loads(path.read_text()).items() <= values(result).items()
    assert values(dry_run(f"--config {edited(result, tmp_path / 'new.toml')}")) == values(result)
    contradicting = edited(RELEASED.read_text(), path, env="CartPole-v1")
    assert "names both the game" in dry_run(f"--config {contradicting}")
    contradicting = edited(RELEASED.read_text(), path, env="CartPole-v1", game="", sticky_actions=0.25)
    assert "sticky_actions has no effect with env" in dry_run(f"--config {contradicting}")
