import subprocess
import sys
import tomllib

import pytest

from nature_dqn.cli.main import COMMANDS, main
from nature_dqn.console.synonyms import SYNONYMS
from nature_dqn.settings import resolve
from nature_dqn.settings.declaration import BUILT_IN, OWN
from nature_dqn.settings.presets import PRESETS
from nature_dqn.settings.resolve import DECLARED

PAPER = {
    "game": "breakout",
    "backend": "filter",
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
        values = tomllib.loads(capsys.readouterr().out)
        del values["record"]
        return values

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


def test_every_dependency_and_synonym_names_a_setting():
    for declared in DECLARED.values():
        for switch, wanted in declared.metadata["needs"].items():
            assert hasattr(resolve(), switch)
            choices = DECLARED[switch].metadata["choices"] if switch in DECLARED else ()
            assert not choices or set(wanted) <= {*choices, BUILT_IN, OWN}
    assert {ours for _, ours in SYNONYMS} - set(DECLARED) == {"out", "episodes", "epsilon"}


def test_files_are_laid_over_each_other_and_a_flag_may_turn_their_switch_off(resolved, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))  # Windows' name for it
    (tmp_path / "a.toml").write_text("steps = 1\nseed = 5\nnoisy = true\nnoisy_sigma = 0.2")
    (tmp_path / "b.toml").write_text("steps = 2")
    values = resolved("train --config=~/a.toml --config=~/b.toml --no-noisy")
    assert (values["steps"], values["seed"], values["noisy"]) == (2, 5, False)


def test_what_a_choice_entails(resolved):
    assert resolved("train --learning-rate-end 0")["learning_rate_policy"] == "linear"
    assert resolved("train --target-tau 0.01 --update-every 2")["target_every"] == 2
    assert resolved("train --target-tau 0.01 --target-every 9")["target_every"] == 9
    sticky = resolved("train --protocol sticky")
    assert [sticky[name] for name in ("sticky_actions", "life_terminal", "random_starts")] == [0.25, False, 0]
    assert resolved("train --protocol 2015") == resolved("train")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ALE/Alien-v5", "add --sticky-actions 0.25."),
        ("Alien-v0", "add --sticky-actions 0.25 --random-repeat."),
        ("AlienNoFrameskip-v4", ""),
    ],
)
def test_a_gym_names_version_is_remarked_on(name, advice, capsys):
    assert main(["train", "--game", name, "--dry-run"]) == 0
    assert capsys.readouterr().err.strip().partition("too, ")[2] == advice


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
        ("train --gamma 0.9", "Did you mean --discount"),
        ("train --lr=0.1", "Did you mean --learning-rate?"),
        ("train --buffer-size 10", "Did you mean --replay-size"),
        ("train --total-timesteps 10", "Did you mean --steps"),
        ("train --target_q 10", "Did you mean --target-every"),
        ("train --games pong", "Did you mean --game?"),
        ("eval pong --gamma 0.9", "does not take --gamma 0.9.\n"),
        ("eval pong --steps 5", "does not take --steps 5.\n"),  # --strides is too far off to suggest
        ("train --atoms 51", "atoms has no effect without distributional"),
        ("train --priority-alpha 1", "without prioritized"),
        ("train --noisy-sigma 1", "without noisy"),
        ("train --adam-epsilon 1", "unless optimizer is adam"),
        ("train --learning-rate-gamma 1", "unless learning_rate_policy is step"),
        ("train --filler-std 1", "unless network is mario or simple"),
        ("train --preset nips --padding 0", "unless network is nature"),
        ("train --preset nips --target-every 5", "without target_network"),
        ("train --momentum 0.95", "unless optimizer is sgd"),
        ("resume nowhere", "not a run"),
        ("classic -steps 10", "-env is missing"),
        ("classic -env pong -agent_params histSpacing=2", "histSpacing=2 cannot be honoured"),
        ("classic -env pong -agent_params best=true", "best cannot be honoured"),
        ("classic -env pong -env_params useRGB=false", "useRGB=false cannot be honoured"),
        ("classic -env pong -agent_params lr=fast", "lr: learning_rate must be a number"),
        ("classic -env pong -save_versions -3", "-save_versions"),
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
        (r'init = "C:\Users\me"', "single quotes"),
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
