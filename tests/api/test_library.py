"""What can be handed in from Python, and what comes out."""

import csv
from functools import partial

import numpy as np
import pytest
from support import SMALL, outcome

import nature_dqn as dqn

QUICK = SMALL | {"steps": 300, "network": "8x8/4,16", "eval_every": 0}
SEEN = []


def halved(batch, next_target_q, share=0.5):
    return batch.returns + share * batch.discounts * next_target_q.max(axis=1)


def note(event):
    SEEN.append(event.step)


def test_callbacks_see_every_row_log_figures_and_stop_the_run(tmp_path):
    events = []

    def watch(event):
        events.append((event.kind, event.step))
        if event.kind == "evaluation":
            event.log(twice_v=2 * event.v, states=len(event.validation_states))
            event.stop()

    assert dqn.train(tmp_path, **SMALL, callbacks=[watch]).steps == 250
    logs = outcome(tmp_path)
    for kind, file in (("report", "progress"), ("game", "episodes"), ("evaluation", "evaluations")):
        assert [step for seen, step in events if seen == kind] == [
            int(row["step"]) for row in logs[f"{file}.csv"]
        ]
    logged = {row["name"]: float(row["value"]) for row in logs["custom.csv"]}
    assert logged == pytest.approx({"twice_v": 2 * float(logs["evaluations.csv"][0]["v"]), "states": 20})


def test_a_callback_that_fails_costs_no_step(tmp_path):
    with pytest.raises(ZeroDivisionError):
        dqn.train(tmp_path, **QUICK, callbacks=[lambda event: 1 / (event.step - 150)])
    assert dqn.load_network(tmp_path).provenance["step"] == 150


def test_resume_imports_the_runs_own_functions_again(tmp_path):
    own = {"target_rule": halved, "callbacks": [note]}
    dqn.train(tmp_path / "plain", **QUICK)
    dqn.train(tmp_path / "whole", **QUICK, **own)
    dqn.train(tmp_path / "parts", **QUICK | {"steps": 170}, **own)
    SEEN.clear()
    dqn.resume(tmp_path / "parts", steps=300)
    assert 300 in SEEN and outcome(tmp_path / "parts") == outcome(tmp_path / "whole")
    assert outcome(tmp_path / "plain")["progress.csv"] != outcome(tmp_path / "whole")["progress.csv"]
    assert 'test_library:halved"' in (tmp_path / "parts/settings.toml").read_text()


def test_resume_never_falls_back(tmp_path, capsys):
    rule, callbacks = partial(halved, share=np.array([0.1])), [lambda event: None]
    run = dqn.train(tmp_path, **QUICK | {"steps": 120}, target_rule=rule, callbacks=callbacks)
    for given, message in [
        ({"target_rule": rule}, "callbacks <.*lambda.* cannot be imported"),
        ({"callbacks": callbacks}, "target_rule <.*halved.*> is a function that cannot be imported"),
        ({"callbacks": callbacks, "target_rule": note}, "the run's target_rule is <.*halved.*>, not"),
    ]:
        with pytest.raises(dqn.InputError, match=message):
            dqn.resume(run, steps=130, **given)
    dqn.resume(run, steps=130, target_rule=rule, callbacks=callbacks)
    assert "bit-exact" not in capsys.readouterr().err
    dqn.resume(run, steps=140, target_rule=partial(halved, share=0.2), callbacks=callbacks)
    assert "no longer bit-exact: target_rule source" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target_rule": lambda batch, values: 0}, "any of q, next_q"),
        ({"target_rule": lambda batch: np.zeros(3)}, "a target for each transition"),
        ({"target_rule": "nowhere:rule"}, "cannot import target_rule nowhere:rule"),
        ({"target_rule": halved, "double": True}, "double has no effect with target_rule"),
        ({"env": object()}, "env must be text or a function"),
        ({"callbacks": note}, "a list of functions"),
        ({"network": "64,32x3"}, "convolves a vector"),
        ({"network": "natur"}, "Did you mean nature"),
        ({"network": "99999999"}, "over the limit"),
    ],
)
def test_bad_parts(tmp_path, settings, message):
    with pytest.raises(dqn.InputError, match=message):
        dqn.train(tmp_path, **QUICK | settings)


def test_a_loaded_network_shows_its_layers_and_is_saved_and_played(tmp_path, backend):
    run = dqn.train(tmp_path / "run", **QUICK)
    network, states = dqn.load_network(run, backend), next(iter(dqn.load_replay(run))).states
    layers, (*_, weights, biases) = network.activations(states), network.get_weights()
    assert {name: layer.shape for name, layer in layers.items()} == {"conv1": (32, 8, 8, 8), "ip1": (32, 16)}
    assert layers["ip1"] @ weights.T + biases == pytest.approx(network.q_values(states), abs=1e-6)
    network.save(tmp_path / "mine.h5")
    results = [dqn.evaluate(each, episodes=2, epsilon=0.5) for each in (run, network, tmp_path / "mine.h5")]
    assert len({(result.sha256, result.step, result.games) for result in results}) == 1


def test_the_stored_replay_is_what_was_played(tmp_path):
    run = dqn.train(tmp_path, **QUICK | {"replay_size": 1000, "n_step": 3, "life_terminal": False})
    replay = dqn.load_replay(run, batch_size=64)
    states, _, rewards, next_states, terminals = map(np.concatenate, zip(*replay, strict=True))
    game = next(csv.DictReader((tmp_path / "episodes.csv").read_text().splitlines()))
    length = int(game["length"])
    assert (terminals.argmax() + 1, rewards[:length].sum()) == (length, float(game["score"]))
    assert np.array_equal(states[1:length], next_states[: length - 1]) and not states[0, :3].any()
    assert (len(states), len(replay)) == (replay.transitions, 5)
    shuffled = np.concatenate([batch.rewards for batch in dqn.load_replay(run, shuffle=True)])
    assert sorted(shuffled) == sorted(rewards) and not np.array_equal(shuffled, rewards)


def test_help_lists_the_settings():
    assert "target_every=10000: Steps between target copies" in dqn.train.__doc__


@pytest.mark.parametrize("name", ["mine.keras", "mine.caffemodel.h5", "MINE.PT"])
def test_our_format_is_not_saved_under_another_frameworks_name(tmp_path, name):
    with pytest.raises(dqn.InputError, match="nature-dqn convert"):
        dqn.load_network("pong", threads=1).save(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_a_screen_shrunk_to_one_row_is_still_a_screen(tmp_path):
    run = dqn.train(tmp_path, game="pong", backend="filter", network="8", height=1, width=4, steps=5)
    assert len(dqn.evaluate(run, episodes=1, max_frames=100).scores) == 1
