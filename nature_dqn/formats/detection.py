"""Recognising a legacy file by its content, and handing it to its reader."""

import re
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from nature_dqn.errors import InputError, RunError
from nature_dqn.storage import hdf5
from nature_dqn.storage.isolation import parse_isolated
from nature_dqn.storage.limits import read_bounded

from .caffe import reader as caffe
from .chainer import reader as chainer
from .hints import Hints
from .keras import reader as keras
from .limits import LARGEST_WEIGHTS, Archive
from .pytorch import reader as pytorch
from .pytorch import stable_baselines
from .pytorch.safetensors import read_safetensors
from .structure.chain_reading import ChainReading
from .structure.reading import Reading
from .structure.standardization import standardized
from .structure.stored import StoredNetwork
from .tensorflow import reader as tensorflow
from .torch7 import reader as torch7

File = TypeVar("File")
Found = StoredNetwork | Reading  # a chain of our layers, or a model that plays as it is
FORMATS = "nature-dqn, Keras, TensorFlow, PyTorch, safetensors, Stable-Baselines3, Caffe, Chainer or Torch7"
# The readers for each kind of container. Each returns None for a file that is not its own.
_OF_HDF5 = keras.read_hdf5, caffe.read_hdf5, chainer.read_hdf5
_OF_ZIP = keras.read_archive, stable_baselines.read_archive, pytorch.read_archive, chainer.read_archive
_OF_BYTES = torch7.read_t7, pytorch.read_old_format, caffe.read_binary
# Files that we do not read, by a pattern in their first bytes.
_OTHERS = {
    rb"\A\x80[\x02-\x05]|\A\((dp|lp)\d|\Ac(copy_reg|numpy)": "a Python pickle, and pickles are never loaded",
    rb"\A[34]\n1\n": "a Torch7 file in ASCII form, which is not supported",
    rb"\Aversion https://git-lfs": "a Git LFS pointer: fetch the weights with `git lfs pull`",
    rb"\A\s*<(!DOCTYPE|!doctype|html)": "a web page: download the file itself, not the page that shows it",
    rb"\A\x93NUMPY": "a single NumPy array (.npy), which does not name its layers",
    rb"(?s)\A.{4}TFL3": "a TensorFlow Lite model, which is not supported",
    rb"(?s)\A\x08.\x12.(pytorch|tf2onnx|keras2onnx|onnx|nature-dqn)": "an ONNX model, which is not read",
    rb"(?s)\A.{1,4}params.{1,4}Conv_0|\A.{1,4}params.{1,4}Dense_0": "a Flax model, which is not supported",
    rb"\A(\x1f\x8b|BZh|\xfd7zXZ|7z\xbc|Rar!)": "compressed: unpack it first",
    rb"\Amodel_checkpoint_path": "TensorFlow's list of checkpoints: give the .index file of one of them",
    rb"(?s)\A[\x08\x0a].*(VariableV2|VarHandleOp|Placeholder|NoOp|\n\x05Const|\n\x03Add|\n\x06Assign)": (
        "a TensorFlow graph (.meta or .pb). Its weights are in a checkpoint: give the .index file of that"
    ),
    rb'\A[^\0]*(layers?\s*:?\s*\{|"layers\\?"|class_name)': (
        "an architecture without weights: give the weights, and this as --architecture"
    ),
}


def read_legacy(path: Path, hints: Hints) -> Reading:
    """Return the reading that the file, the hints and the conventions give. Some of it may be unknown."""
    checkpoint = tensorflow.checkpoint_files(path)
    content = b"" if checkpoint else read_bounded(path, LARGEST_WEIGHTS)
    try:
        with np.errstate(all="ignore"):  # damage that overflows shows in the check for finite weights
            if checkpoint:
                network = tensorflow.read_checkpoint(checkpoint, hints)
            else:
                network = _read(content, path, hints)
            reading = (
                ChainReading.of(standardized(network, hints), hints)
                if isinstance(network, StoredNetwork)
                else network
            )
            reading.model()
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except RunError:
        raise
    except zipfile.BadZipFile as error:
        raise InputError(
            f"cannot read {path}: it is a truncated or damaged archive ({str(error)[:200]})"
        ) from error
    except Exception as error:  # any field of a file may be missing, or of any type
        cause = f"{type(error).__name__}: {str(error)[:200]!r}"
        raise InputError(f"cannot read {path}: it or its architecture is damaged ({cause})") from error
    return reading


def _read(content: bytes, path: Path, hints: Hints) -> Found:
    if content.startswith(b"PK\x03\x04"):
        archive = Archive(content, path)
        return _first(_OF_ZIP, archive, hints, f"a zip archive of {str(archive.names[:4])[:200]}, but ")
    if hdf5.is_hdf5(content):
        contents = parse_isolated(content, LARGEST_WEIGHTS)
        if contents.groups[""].get("format") == "nature-dqn":
            raise InputError(
                "it is a nature-dqn file that has lost its checksum, so it was damaged or edited"
            )
        return _first(_OF_HDF5, contents, hints, "HDF5, but ")
    if hdf5.SIGNATURE.startswith(content):
        raise InputError("it is truncated")
    if content.endswith(tensorflow.TABLE_MAGIC):  # before TensorFlow 1.0 a checkpoint was one file
        return tensorflow.read_checkpoint({"": content}, hints)
    if network := read_safetensors(content, hints):
        return network
    if not pytorch.is_old_format(content):
        for pattern, what in _OTHERS.items():
            if re.search(pattern, content[:4096]):
                raise InputError(f"it is {what}")
    return _first(_OF_BYTES, content, hints, "")


def _first(
    readers: Sequence[Callable[[File, Hints], Found | None]], file: File, hints: Hints, what: str
) -> Found:
    for reader in readers:
        if network := reader(file, hints):
            return network
    raise InputError(f"it is {what}not a weights file of {FORMATS}")
