import subprocess
import sys
import tomllib

import pytest

from nature_dqn.cli.main import COMMANDS, main
from nature_dqn.settings import resolve
from nature_dqn.settings.presets import PRESETS

PAPER = {
    "game": "breakout",
    "backend": "keras",
    "steps": 50_000_000,
    "action_repeat": 4,
    "pool": "max",
    "random_starts": 30,
    "history": 4,
    "replay_size": 1_000_000,
    "learn_start": 50_000,
    "update_every": 4,
    "batch_size": 32,
    "draw_size": 512,
    "target_every": 10_000,
    "discount": 0.99,
    "learning_rate": 0.00025,
    "epsilon_end": 0.1,
    "epsilon_steps": 1_000_000,
    "validation_size": 500,
    "eval_every": 250_000,
    "eval_steps": 125_000,
    "eval_epsilon": 0.05,
    "save_every": 125_000,
    "log_every": 5_000,
    "sticky_actions": 0,
    "fire_on_reset": False,
    "life_terminal": True,
}
CLASSIC = """classic -framework alewrap -game_path roms/ -name DQN3_0_1_breakout_FULL_Y -env breakout
-env_params useRGB=true -agent NeuralQLearner -agent_params lr=0.00025,ep=1,ep_end=0.1,ep_endt=replay_memory,\
discount=0.99,hist_len=4,learn_start=50000,replay_memory=1000000,update_freq=4,n_replay=1,\
network="convnet_atari3",preproc="net_downsample_2x_full_y",state_dim=7056,minibatch_size=32,rescale_r=1,\
ncols=1,bufferSize=512,valid_size=500,target_q=10000,clip_delta=1,min_reward=-1,max_reward=1 -steps 50000000
-eval_freq 250000 -eval_steps 125000 -prog_freq 5000 -save_freq 125000 -actrep 4 -gpu -1 -random_starts 30
-pool_frms type="max",size=2 -seed 1 -threads 4"""


@pytest.fixture
def resolved(capsys, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")  # so that what `classic` sets is undone

    def dry_run(line):
        assert main([*line.split(), "--dry-run"]) == 0
        return tomllib.loads(capsys.readouterr().out)

    return dry_run


def test_the_defaults_are_2015s(resolved):
    assert PAPER.items() <= resolved("train").items()


@pytest.mark.parametrize("preset", PRESETS)
def test_a_dry_run_is_valid_as_a_config(resolved, preset, tmp_path, capsys):
    main(["train", "--preset", preset, "--dry-run"])
    (tmp_path / "all.toml").write_text(capsys.readouterr().out)
    assert resolved(f"train --config {tmp_path}/all.toml") == resolved(f"train --preset {preset}")


def test_flags_beat_the_file_and_the_file_the_preset(resolved, tmp_path):
    content = '\ufeffpreset = "rainbow"\r\nn-step = 5\r\nsteps = "2M"\r\ndouble = false\r\n'
    (tmp_path / "my.toml").write_bytes(content.encode())
    values = resolved(f"train --config {tmp_path}/my.toml --steps 1e3 --no-noisy")
    assert [values[key] for key in ("steps", "n_step", "double", "noisy", "dueling")] == [
        1000,
        5,
        False,
        False,
        True,
    ]
    assert (values["target_every"], values["learning_rate"], values["adam_epsilon"]) == (
        8000,
        6.25e-5,
        1.5e-4,
    )


@pytest.mark.parametrize(
    ("text", "number"), [("1e6", 10**6), ("1_000_000", 10**6), ("250k", 250_000), ("1.1M", 1_100_000)]
)
def test_numbers(text, number):
    assert resolve(steps=text).steps == number


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train --steps many", "steps must be a number"),
        ("train --steps 2.5", "steps must be a whole number"),
        ("train --discount 1.5", "discount must be at most 1"),
        ("train --learning-rate nan", "learning_rate must be a number"),
        ("train --lerning-rate 1", "Did you mean --learning-rate"),
        ("train --game brekout", "Did you mean breakout"),
        ("train --backend caffe", "backend must be one of filter, keras"),
        ("train --height 20", "height 20"),
        ("train --prioritized --no-replay", "prioritized needs a replay"),
        ("train --distributional --loss huber", "cross-entropy"),
        ("train --config nowhere.toml", "cannot read nowhere.toml"),
        ("resume nowhere", "not a run"),
        ("classic -steps 10", "-env is missing"),
        ("classic -env pong -agent_params histSpacing=2", "histSpacing=2 cannot be honoured"),
        ("classic -env pong -agent_params best=true", "best cannot be honoured"),
        ("classic -env pong -env_params useRGB=false", "useRGB=false cannot be honoured"),
        ("classic -env pong -agent_params lr=fast", "lr: learning_rate must be a number"),
        ("classic -env pong -save_versions 3", "-save_versions"),
    ],
)
def test_bad_input_is_named_before_any_work(line, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("dicsount = 1", "Did you mean discount"),
        ("double = 3", "double must be true or false"),
        ("game = pong", "quotes"),
    ],
)
def test_a_bad_file_is_named(content, message, tmp_path, capsys):
    (tmp_path / "bad.toml").write_text(content)
    assert main(["train", "--config", str(tmp_path / "bad.toml")]) == 2
    error = capsys.readouterr().err
    assert message in error and "bad.toml" in error


@pytest.mark.parametrize("line", [CLASSIC, CLASSIC.replace('"', "")], ids=["quotes kept", "quotes eaten"])
def test_the_2015_command_line_is_the_default_run(resolved, line):
    assert resolved(line) == resolved("train --threads 4")


def test_ep_endt_replay_memory_is_a_million_whatever_the_replay(resolved):
    assert resolved(CLASSIC.replace("replay_memory=1000000", "replay_memory=5000"))["epsilon_steps"] == 10**6


def test_what_a_2015_line_omits_has_its_2015_default(resolved):
    expected = {
        "learning_rate": 0.01,
        "epsilon_end": 0.3,
        "batch_size": 1,
        "history": 1,
        "update_every": 1,
        "action_repeat": 1,
        "learn_start": 0,
        "random_starts": 0,
        "pool": "mean",
        "steps": 100_000,
        "eval_every": 10_000,
        "target_network": False,
        "loss": "squared",
        "max_reward": float("inf"),
        "rescale_rewards": False,
    }
    assert expected.items() <= resolved("classic -env pong -agent_params ep=0.3").items()


def test_help_and_errors_wait_for_no_heavy_import():
    program = (
        "import contextlib, sys\n"
        "from nature_dqn.cli.main import main\n"
        f"for words in [[name, '--help'] for name in {list(COMMANDS)}] + [['train', '--game', 'brekout']]:\n"
        "    with contextlib.suppress(SystemExit):\n"
        "        main(words)\n"
        "sys.exit(str({'tensorflow', 'keras', 'numba', 'cv2', 'matplotlib'} & set(sys.modules) or 'none'))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1] == "none"
    assert all(f"  {preset} " in result.stdout for preset in PRESETS)
