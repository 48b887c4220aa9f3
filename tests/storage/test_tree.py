import math

import h5py
import numpy as np
import pytest

from nature_dqn.errors import InputError
from nature_dqn.storage import isolation, seal, tree
from nature_dqn.storage.tree import read_tree, write_tree

TREE = {
    "weights": [np.arange(6, dtype=np.float32).reshape(2, 3).T, np.zeros((0, 4), np.uint8), np.array(7)],
    "a/b": {"flags": np.array([True, False]), "empty": {}, "none": None, "list": []},
    "rng": np.random.default_rng(1).bit_generator.state,
    "best": -math.inf,
    "text": "ε\0",
}


@pytest.fixture
def path(tmp_path):
    write_tree(tmp_path / "tree.h5", "test", 1, TREE)
    return tmp_path / "tree.h5"


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read_tree(path, "test", 1, **options)
    assert str(path) in str(caught.value)
    return str(caught.value).replace(str(path), "")


@pytest.mark.parametrize("compress", [False, True])
def test_a_tree_comes_back_as_it_was(path, compress):
    checksum = write_tree(path, "test", 1, TREE, compress)
    result = read_tree(path, "test", 1, checksum)
    np.testing.assert_equal(result, TREE)
    assert list(result) == list(TREE)
    assert [(a.dtype, a.shape) for a in result["weights"]] == [(a.dtype, a.shape) for a in TREE["weights"]]


def test_it_is_plain_hdf5(path):
    with h5py.File(path) as file:
        assert (file.attrs["kind"], file.attrs["format_version"]) == ("test", 1)
        np.testing.assert_array_equal(file["weights/0"], TREE["weights"][0])


def test_keys_that_json_would_change_are_refused(path):
    with pytest.raises(TypeError, match="keys"):
        write_tree(path, "test", 1, {"scores": {1: 2}})


def test_every_flipped_bit_is_caught_before_the_library_sees_it(path, monkeypatch):
    content = path.read_bytes()
    monkeypatch.setattr(tree, "_diagnosis", lambda *_: "caught")
    for position in range(len(content)):
        flipped = bytearray(content)
        flipped[position] ^= 1 << position % 8
        monkeypatch.setattr(tree, "read_bounded", lambda *_, flipped=flipped: bytes(flipped))
        assert refusal(path) == " caught"


@pytest.mark.parametrize("position", [3, 22, 60, seal.SIZE + 1, 700, -1])
def test_a_flipped_bit_is_named(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)
    assert "checksum" in refusal(path)


@pytest.mark.parametrize("length", [0, 5, 300, 2000, -1])
def test_truncation_is_named(path, length):
    path.write_bytes(path.read_bytes()[:length])
    assert "truncated" in refusal(path)


def test_other_files_are_named(path):
    assert "not the file that was saved" in refusal(path, checksum="0" * 64)
    write_tree(path, "test", 2, TREE)
    assert "version 2, newer" in refusal(path)
    write_tree(path, "other", 1, TREE)
    assert "kind 'other', not 'test'" in refusal(path)
    h5py.File(path, "w").close()
    assert "another program" in refusal(path)
    path.write_text("hello")
    assert "not HDF5" in refusal(path)
    path.unlink()
    assert "does not exist" in refusal(path)
    assert "a folder" in refusal(path.parent)


def add_virtual(file):
    layout = h5py.VirtualLayout((3,), "f4")
    layout[:] = h5py.VirtualSource("other.h5", "x", (3,))
    file.create_virtual_dataset("x", layout)


EDITS = {
    "newer": lambda file: file.attrs.modify("format_version", 9),
    "external link": lambda file: file.update(x=h5py.ExternalLink("other.h5", "/")),
    "soft link": lambda file: file.update(x=h5py.SoftLink("/weights")),
    "external storage": lambda file: file.create_dataset("x", (3,), "u1", external=[("other", 0, 3)]),
    "virtual dataset": add_virtual,
    "limit of 2048 MiB": lambda file: file.create_dataset("x", (1 << 20, 1 << 20), "f4"),
    "times its size": lambda file: file.create_dataset("x", (1 << 28,), "f4"),
    "does not hold": lambda file: file.create_dataset("x", (10,), "f4"),
}


@pytest.mark.parametrize("cause", EDITS)
def test_an_edit_is_named(path, cause):
    with h5py.File(path, "r+") as file:
        EDITS[cause](file)
    assert cause in refusal(path)


def test_a_file_that_hangs_the_library_is_an_error(path, monkeypatch):
    content = bytearray(path.read_bytes())
    heap = content.index(b"GCOL")
    content[heap + 16 : heap + 32] = bytes(16)  # an object of no size, which the library never gets past
    monkeypatch.setattr(isolation, "CPU_SECONDS", 1)
    with pytest.raises(InputError, match="damaged"):
        isolation.parse_isolated(bytes(content), 1 << 20)
