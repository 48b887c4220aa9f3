"""Every row that alewrap recorded on Xitari."""

import zlib

import numpy as np
import pytest
from support import DATA

from nature_dqn import Game
from nature_dqn.environments.atari.emulator import RESET_RAM, Emulator

TRACES = dict(np.load(DATA / "torch7" / "env_traces.npz"))
FIELDS = ("reward", "terminal", "lives", "game_over", "n_frames", "ram_crc", "frame_crc")


def wrong_rows(name, monkeypatch, game_class=Game, **settings):
    """Replay a trace, and yield the rows that differ from it."""
    trace = {key.removeprefix(f"{name}."): value for key, value in TRACES.items() if key.startswith(name)}
    frames, game_name = [], name.split(".")[0]
    if "reset_ram" not in trace:  # Xitari was set to reset as ale-py does
        monkeypatch.delitem(RESET_RAM, game_name, raising=False)
    act, reset = Emulator.act, Emulator.reset

    def counted_act(emulator, action):
        frames.append(action)
        return act(emulator, action)

    def counted_reset(emulator):
        frames.append("reset")
        reset(emulator)

    monkeypatch.setattr(Emulator, "act", counted_act)
    monkeypatch.setattr(Emulator, "reset", counted_reset)
    game = game_class(game_name, **settings)
    assert game.actions == list(trace["action_set"])
    assert frames.pop(0) == "reset"
    ale = game.emulator.ale
    for row, (op, arg, training) in enumerate(zip(trace["op"], trace["arg"], trace["training"], strict=True)):
        if op == 0:
            observation, reward, terminal = game.observation, 0, False
        elif op == 1:
            observation, reward, terminal, _ = game.step(game.actions.index(arg), training=bool(training))
        else:
            observation, reward, terminal, _ = game.restart(noops=int(arg))
        played = reward, terminal, ale.lives(), ale.game_over(), len(frames)
        if (*played, zlib.crc32(ale.getRAM()), zlib.crc32(observation)) != tuple(
            trace[f][row] for f in FIELDS
        ):
            yield row
        frames.clear()


@pytest.mark.parametrize("name", TRACES["traces"])
def test_every_row(name, monkeypatch):
    assert list(wrong_rows(name, monkeypatch)) == []


class ResetsOnLostLife(Game):
    def restart(self, noops):
        self.emulator.is_over = True
        return super().restart(noops)


class OneNoopTooFew(Game):
    def restart(self, noops):
        return super().restart(noops - 1)


class FinishesTheRepeat(Game):
    def step(self, index, training):
        lives = self.emulator.ale.lives()
        step = super().step(index, training=False)
        return step._replace(terminal=step.terminal or (training and self.emulator.ale.lives() < lives))


@pytest.mark.parametrize(
    "variant",
    [
        {"game_class": ResetsOnLostLife},
        {"game_class": OneNoopTooFew},
        {"game_class": FinishesTheRepeat},
        {"pool": "none"},
    ],
)
def test_wrong_variants_break_the_trace(variant, monkeypatch):
    assert next(wrong_rows("breakout.plain", monkeypatch, **variant), None) is not None
