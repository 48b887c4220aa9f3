"""Whatever happens to a file, the result is a clear error or a valid network."""

import io
import pickle
import shutil
import zipfile

import h5py
import numpy as np
import pytest
from formats.samples import LEGACY, MORE, TORCH7, edited, needs_torch

from nature_dqn.errors import InputError
from nature_dqn.formats.detection import read_legacy
from nature_dqn.formats.hints import Hints

# Each HDF5 case starts a process, so those are fewer.
CASES = {
    TORCH7 / "narrow.t7": 100,
    LEGACY / "caffe_2013net_filter.caffemodel": 100,
    MORE / "chainer.npz": 100,
    LEGACY / "keras3_rescaling.keras": 6,
    LEGACY / "kerasrl_dueling_max_model.h5": 6,
    LEGACY / "keras0.3_theano_weights.h5": 3,
    LEGACY / "caffe_nature.caffemodel.h5": 3,
    LEGACY / "chainer7_2013net.h5": 3,
}


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_legacy(path, Hints())
    return str(caught.value).replace(str(path), "")


@pytest.mark.parametrize("sample", CASES, ids=lambda path: path.name)
def test_corruptions(sample, tmp_path):
    rng, path, refusals = np.random.default_rng(0), tmp_path / "file", []
    for _ in range(CASES[sample]):
        content = np.fromfile(sample, np.uint8)
        positions = rng.integers(rng.choice([2000, len(content)]), size=rng.choice([1, 30]))
        content[positions] = rng.integers(256, size=len(positions))
        content.tofile(path)
        try:
            model = read_legacy(path, Hints()).model()
        except InputError as error:
            refusals.append(str(error))
        else:
            assert all(np.isfinite(weight).all() for weight in model.weights)
    assert all(str(path) in text and len(text) < 1000 and text.isprintable() for text in refusals)


@pytest.mark.parametrize("sample", CASES, ids=lambda path: path.name)
def test_truncations(sample, tmp_path):
    content = sample.read_bytes()
    for length in np.random.default_rng(0).integers(100, len(content), CASES[sample] // 3):
        (tmp_path / "file").write_bytes(content[:length])
        assert "truncated" in refusal(tmp_path / "file")


def test_the_guards_of_our_own_files_hold(tmp_path):
    def link(file):
        file["l9"] = h5py.ExternalLink("other.h5", "/")

    def huge(file):
        file.create_dataset("l9/W", (1 << 20, 1 << 20), "f4")

    def not_finite(file):
        file["l1/b"][0] = np.nan

    for edit, cause in ((link, "external link"), (huge, "limit of 512 MiB"), (not_finite, "not finite")):
        assert cause in refusal(edited("chainer1_nature.h5", tmp_path, edit))


@pytest.mark.parametrize(
    "content",
    [(MORE / "dqn.cleanrl_model").read_bytes(), (MORE / "torch_old.pth").read_bytes()],
    ids=["zip", "old"],
)
def test_without_pytorch_its_files_ask_for_it(tmp_path, monkeypatch, content):
    monkeypatch.setattr("nature_dqn.formats.pytorch.reader.find_spec", lambda _: None)
    (tmp_path / "file").write_bytes(content)
    assert "pip install torch" in refusal(tmp_path / "file")


@pytest.mark.usefixtures("in_process")
@pytest.mark.parametrize(
    "name",
    [
        *(
            pytest.param(name, marks=needs_torch)
            for name in ("dqn.cleanrl_model", "torch_old.pth", "sb3_cartpole.zip")
        ),
        "kerasrl2_cartpole.h5f.data-00000-of-00001",
        "kerasrl2_cartpole.h5f.index",
        "tf1_one_file.ckpt",
    ],
)
def test_damage_to_what_a_framework_reads(name, tmp_path):
    for file in MORE.glob(f"{name.partition('.')[0]}.*"):
        shutil.copy(file, tmp_path)
    rng, path, refusals = np.random.default_rng(0), tmp_path / name, 0
    for trial in range(20):
        content = np.fromfile(MORE / name, np.uint8)
        content[rng.integers(len(content), size=3)] ^= 0x55
        content[: rng.integers(40, len(content)) if trial % 2 else None].tofile(path)
        try:
            assert all(np.isfinite(weight).all() for weight in read_legacy(path, Hints()).model().weights)
        except InputError as error:
            assert str(path) in str(error) and len(str(error)) < 1000
            refusals += 1
    assert refusals >= 10


def test_an_npz_holds_no_objects_and_no_more_than_it_has(tmp_path):
    np.savez(tmp_path / "objects.npz", **{"l1/W": np.array([print])})
    assert "Object arrays cannot be loaded" in refusal(tmp_path / "objects.npz")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (1 << 20, 1 << 20)}
    )
    (tmp_path / "huge.npz").write_bytes(archive({"l1/W.npy": header.getvalue()}))
    assert "damaged" in refusal(tmp_path / "huge.npz")


def archive(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as file:
        for name, member in members.items():
            file.writestr(name, member)
    return content.getvalue()


STRANGERS = {
    "pickles are never loaded": pickle.dumps({}),
    "limit of 1 MiB": archive({"config.json": bytes(2 << 20), "model.weights.h5": b""}),
    "a zip archive of ['notes.txt']": archive({"notes.txt": b""}),
    "ASCII": b"3\n1\n2\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\n",
    "--architecture": (LEGACY / "caffe_nature.prototxt").read_bytes(),
    "TensorFlow graph (.meta": (MORE / "tf1_graph.meta").read_bytes(),
    "TorchScript": archive({"net/data.pkl": b"", "net/constants.pkl": b""}),
    "safetensors": b'@\0\0\0\0\0\0\0{"a.weight":{"dtype":"F32"',
    "ONNX": b"\x08\x07\x12\x07pytorch\x1a",
    "web page": b"\n\n<!DOCTYPE html>",
    "not a weights file": b"\nhello",
}


@pytest.mark.parametrize("cause", STRANGERS)
def test_other_kinds_of_file_are_named(tmp_path, cause):
    (tmp_path / "file").write_bytes(STRANGERS[cause])
    assert cause in refusal(tmp_path / "file")
