import struct
from itertools import count

import numpy as np
import pytest
from formats.samples import STATES, TORCH7, assert_gives, convolve

import nature_dqn as dqn
from nature_dqn.cli.main import main
from nature_dqn.formats.torch7 import t7

NARROW = (TORCH7 / "narrow.t7").read_bytes()


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def text(word):
    return ints(len(word)) + word.encode()


def renamed(old, new):
    assert text(old) in NARROW
    return NARROW.replace(text(old), text(new))


def test_a_checkpoint_with_rectifiers_and_unrelated_objects(tmp_path):
    function = ints(8, 9001) + text("\x1bLJ bytecode") + ints(3, 9002, 0)
    agent = ints(4, 9000) + text("V 1") + text("dqn.NeuralQLearner") + ints(3, 9003, 2)
    agent += ints(2) + text("self") + ints(4, 9000) + ints(2) + text("hook") + function
    content = renamed("nn.ReLU", "nn.Rectifier")
    (tmp_path / "dqn.t7").write_bytes(ints(3, 1, 3, 2) + text("agent") + agent + content[12:])
    recorded = np.load(TORCH7 / "t7_expected.npz")
    assert_gives(tmp_path / "dqn.t7", recorded["q_narrow_model"], recorded["input"])


def test_a_gpu_checkpoint(tmp_path):
    content = renamed("torch.FloatTensor", "torch.CudaTensor")
    for old, new in (("torch.FloatStorage", "torch.CudaStorage"), ("nn.ReLU", "cudnn.ReLU")):
        content = content.replace(text(old), text(new))
    (tmp_path / "dqn.t7").write_bytes(content)
    recorded = np.load(TORCH7 / "t7_expected.npz")
    assert_gives(tmp_path / "dqn.t7", recorded["q_narrow_model"], recorded["input"])


def serialised(value, numbers):
    """Write a number, text, list, array or (class, fields) as Torch7 does on a GPU."""
    if isinstance(value, int | str):
        return ints(2) + text(value) if isinstance(value, str) else ints(1) + struct.pack("<d", value)
    if isinstance(value, list | dict):
        items = value if isinstance(value, dict) else dict(enumerate(value, 1))
        head = ints(3, next(numbers), len(items))
        return head + b"".join(serialised(part, numbers) for item in items.items() for part in item)
    if isinstance(value, tuple):
        return ints(4, next(numbers)) + text("V 1") + text(value[0]) + serialised(value[1], numbers)
    kind, array = ("Long", value) if value.dtype.kind == "i" else ("Cuda", value.astype("<f4", order="C"))
    layout = np.int64([*array.shape, *(np.array(array.strides) // array.itemsize), 1]).tobytes()
    tensor, storage = (
        ints(4, next(numbers)) + text("V 1") + text(f"torch.{kind}{it}") for it in ("Tensor", "Storage")
    )
    return tensor + ints(array.ndim) + layout + storage + struct.pack("<q", array.size) + array.tobytes()


def test_the_first_gpu_convolution_between_its_transposes(tmp_path):
    rng = np.random.default_rng(0)
    kernel, bias, last = rng.normal(0, 0.1, (2, 4, 8, 8)), rng.normal(0, 0.1, 2), rng.normal(0, 0.1, (3, 800))
    sizes = {"nInputPlane": 4, "nOutputPlane": 2, "kH": 8, "kW": 8, "dH": 4, "dW": 4, "padding": 3}
    modules = [
        ("nn.Reshape", {"size": np.int64([4, 84, 84])}),
        ("nn.Transpose", {"permutations": [[1, 2], [2, 3], [3, 4]]}),
        ("nn.SpatialConvolutionCUDA", sizes | {"weight": kernel.transpose(1, 2, 3, 0), "bias": bias}),
        ("nn.Rectifier", {}),
        ("nn.Transpose", {"permutations": [[4, 3], [3, 2], [2, 1]]}),
        ("nn.Reshape", {"size": np.int64([800])}),
        ("nn.Linear", {"weight": last}),
    ]
    (tmp_path / "dqn.t7").write_bytes(
        serialised({"model": ("nn.Sequential", {"modules": modules})}, count(1))
    )
    padded = np.pad(STATES / 255, [(0, 0), (0, 0), (1, 2), (1, 2)])
    assert_gives(tmp_path / "dqn.t7", convolve(padded, kernel, bias, 4).reshape(8, -1) @ last.T)


@pytest.mark.slow
def test_the_2015_command_line_starts_from_a_file_and_keeps_versions(tmp_path):
    line = f"""classic -env pong -steps 40 -save_freq 10 -save_versions 20 -eval_freq 0 -name {tmp_path}/run
        -agent_params network="{TORCH7}/narrow.t7",hist_len=4,learn_start=100,replay_memory=200
        --backend filter --input-scale 1/255 --frame-order oldest-first"""
    assert main(line.split()) == 0
    kept = {path.name: dqn.load_network(path) for path in (tmp_path / "run").glob("weights_*.h5")}
    steps = {name: network.provenance["step"] for name, network in kept.items()}
    assert steps == {"weights_0.h5": 10, "weights_1.h5": 30, "weights_2.h5": 40}
    assert (
        kept["weights_0.h5"].model().checksum() == dqn.load_network(TORCH7 / "narrow.t7").model().checksum()
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("nn.SpatialConvolution", "nn.SpatialConvolutionCUDA", "of transposed axes"),
        ("nn.ReLU", "nn.SoftPlus", "'module 3' is an 'nn.SoftPlus'"),
        ("model", "other", "no network under model"),
    ],
)
def test_what_is_not_supported_is_named(tmp_path, old, new, cause):
    (tmp_path / "net.t7").write_bytes(renamed(old, new))
    with pytest.raises(dqn.InputError, match=cause):
        dqn.load_network(tmp_path / "net.t7", entry="model")


@pytest.mark.parametrize(
    ("shape", "strides", "offset"), [((3,), (2,), 0), ((2,), (1,), 3), ((1 << 40,), (0,), 0)]
)
def test_a_view_stays_within_its_storage(shape, strides, offset):
    with pytest.raises(dqn.InputError, match="outside its storage"):
        t7.Tensor("torch.DoubleTensor", shape, strides, offset, np.zeros(4)).array()
