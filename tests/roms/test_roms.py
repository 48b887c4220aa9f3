import json
import zipfile

import pytest

import roms_setup
from nature_dqn import Game, InputError
from nature_dqn.cli.main import main
from roms_setup.library import bundled_folder

PONG, BREAKOUT = ((bundled_folder() / f"{game}.bin").read_bytes() for game in ("pong", "breakout"))


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.delenv("ALE_ROMS_DIR", raising=False)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "data" / "atari-roms"


def answer(capsys, *words, status=0):
    assert main(["roms", *map(str, words), "--json"]) == status
    return json.loads(capsys.readouterr().out)


def test_list_shows_the_sets_side_by_side(capsys):
    (row,) = answer(capsys, "list", "Pong")
    assert row["action_sets"] == {
        "2015": [0, 3, 4],
        "ale": [0, 1, 3, 4, 11, 12],
        "atari-py": [0, 1, 3, 4, 11, 12],
    }
    assert main(["roms", "list"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "breakout 0 1 3 4 0 1 3 4 0 1 3 4 11 12" in lines


def test_the_bundled_roms_are_good(capsys):
    result = answer(capsys, "verify")
    assert len(result["good"]) >= 104 and result["bad"] == {}


@pytest.mark.parametrize("content", [b"", BREAKOUT[:1000], b"\1" + BREAKOUT[1:], bytes(4096), PONG], ids=len)
def test_a_damaged_rom_never_reaches_the_emulator(own, content, capsys):
    own.mkdir(parents=True)
    (own / "breakout.bin").write_bytes(content)
    with pytest.raises(InputError, match="breakout is damaged"):
        Game("breakout")
    assert list(answer(capsys, "verify", status=2)["bad"]) == ["breakout"]


def test_import_goes_by_content_and_mends_a_damaged_rom(own, tmp_path, capsys):
    own.mkdir(parents=True)
    (own / "pong.bin").write_bytes(b"damaged")
    source = tmp_path / "collection"
    (source / "deep").mkdir(parents=True)
    (source / "deep" / "breakout.bin").write_bytes(PONG)
    (source / "pong.bin").write_bytes(b"junk")
    with zipfile.ZipFile(source / "more.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../../Breakaway IV.a26", BREAKOUT)
        archive.writestr("huge", bytes(1 << 24))
    result = answer(capsys, "import", source)
    assert (list(result["sources"]), result["unknown"]) == (["breakout", "pong"], 2)
    assert {path.name: path.read_bytes() for path in own.iterdir()} == {
        "pong.bin": PONG,
        "breakout.bin": BREAKOUT,
    }
    assert Game("pong").emulator.rom.path == own / "pong.bin"


def test_a_damaged_member_does_not_stop_the_others(tmp_path, monkeypatch):
    monkeypatch.setenv("ALE_ROMS_DIR", str(tmp_path / "chosen"))
    path = tmp_path / "roms.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a", BREAKOUT)
        archive.writestr("b", PONG)
    path.write_bytes(path.read_bytes().replace(BREAKOUT, bytes(len(BREAKOUT))))
    imported = roms_setup.import_roms(path)
    assert (list(imported.sources), len(imported.unreadable)) == (["pong"], 1)
    assert roms_setup.find("pong").path == tmp_path / "chosen" / "pong.bin"


@pytest.mark.parametrize(("name", "message"), [("absent", "does not exist"), ("junk.zip", "holds no ROM")])
def test_nothing_to_import_is_bad_input(own, tmp_path, capsys, name, message):
    (tmp_path / "junk.zip").write_bytes(b"PK junk")
    assert main(["roms", "import", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err
    assert not own.exists()
