"""TensorFlow's checkpoints: finding their files, and reading TensorFlow 1's named variables."""

import glob
import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.keras.reader import read_keras
from nature_dqn.formats.limits import LARGEST_WEIGHTS
from nature_dqn.formats.structure.chaining import natural
from nature_dqn.formats.structure.named import Framework, read_named
from nature_dqn.formats.structure.reading import Reading
from nature_dqn.formats.structure.stored import Finding, StoredNetwork
from nature_dqn.storage.isolation import parse_isolated
from nature_dqn.storage.limits import MIB, read_bounded

from .objects import keras_model

TENSORFLOW = Framework("TensorFlow checkpoint", epsilon=1e-3, layer_epsilon=1e-12, outputs_last=True)
DOPAMINE_PREPROCESSING = {"action_set": "ale", "grey": "ale", "resize": "area"}
TABLE_MAGIC = bytes.fromhex("57fb808b247547db")  # ends an .index file, and a checkpoint of one file
_SHARD = r"\.data-\d{5}-of-\d{5}"
_SLOT = re.compile(r"/(Adam|RMSProp|Momentum|Adagrad|Adadelta|ExponentialMovingAverage)[^/]*$")
_ROLE_WORD = re.compile(
    r"(?<![a-z])(weights?|kernels?|filters?|matrix|w|bias(?:es)?|b)(?![a-z])", re.IGNORECASE
)


def checkpoint_files(path: Path) -> dict[str, bytes]:
    """Return the files by suffix, if `path` is a checkpoint's prefix or one of its files."""
    prefix = re.sub(rf"(\.index|\.meta|{_SHARD})$", "", str(path))
    index = Path(f"{prefix}.index")
    if (prefix == str(path) and path.exists()) or not path.parent.is_dir():
        return {}
    if not index.exists():
        if re.search(f"{_SHARD}$", path.name) and path.exists():
            raise InputError(f"{path} is the data of a TensorFlow checkpoint, whose {index.name} is missing")
        return {}
    named = index.parent.glob(f"{glob.escape(index.name.removesuffix('.index'))}.data-*")
    shards = {match[0]: file for file in named if (match := re.search(f"{_SHARD}$", file.name))}
    if not shards:
        raise InputError(
            f"{index} is the index of a TensorFlow checkpoint, whose .data file with the weights is missing"
        )
    if sum(file.stat().st_size for file in shards.values() if file.exists()) > LARGEST_WEIGHTS:
        raise InputError(f"the data of {index} is larger than the limit of {LARGEST_WEIGHTS // MIB} MiB")
    return {
        suffix: read_bounded(file, LARGEST_WEIGHTS) for suffix, file in (shards | {".index": index}).items()
    }


def read_checkpoint(files: dict[str, bytes], hints: Hints) -> StoredNetwork | Reading:
    # TensorFlow takes a path for a pattern or a URL, so it gets copies under a plain name.
    with TemporaryDirectory() as folder:
        for suffix, content in files.items():
            Path(folder, f"copy{suffix}").write_bytes(content)
        prefix, size = os.fsencode(Path(folder, "copy")), sum(map(len, files.values()))
        groups, variables = parse_isolated(prefix, LARGEST_WEIGHTS, f"{__package__}.parser", size)
    if weights := keras_model(groups[""]["objects"], variables, hints.entry):
        network = read_keras(weights, None, hints)
        if isinstance(network, Reading):
            return network
        network.producer = f"a TensorFlow checkpoint of {network.producer}"
    else:
        network = read_named(_by_layer(variables), TENSORFLOW, hints)
        network.same = "tensorflow"
        if any(name.startswith("Online/Conv") for name in variables):
            network.producer = "a TensorFlow checkpoint with the layers of Dopamine's Atari networks"
            network.game_settings = DOPAMINE_PREPROCESSING
            network.found(input_scale=Finding(1 / 255, "inferred", "Dopamine divides by 255"))
    if "flatten" not in network.findings or network.findings["flatten"].status == "unknown":
        network.found(
            flatten=Finding("hwc", "assumed", "TensorFlow has the channels last, unless told otherwise")
        )
    return network


def _by_layer(variables: dict[str, Array]) -> dict[str, Array]:
    """Rename variables such as W_conv1, conv1/biases or Variable_3 to layer/role, without the optimizer's."""
    plain = {name.removesuffix("/.ATTRIBUTES/VARIABLE_VALUE"): array for name, array in variables.items()}
    slots = {name for name in plain if _SLOT.search(name) or ".OPTIMIZER_SLOT" in name}
    names = sorted((name for name in plain if name not in slots and plain[name].ndim), key=natural)
    # The optimizer has slots only for the online network, so a numbered copy without them is the target.
    trained = [name for name in names if any(f"/{name}/" in f"/{slot}" for slot in slots)]
    others = [name for name in names if name not in trained]
    if sorted(plain[name].shape for name in trained) == sorted(plain[name].shape for name in others):
        names = trained
    arrays, layer = {}, ""
    for name in names:
        scope, _, own = name.rpartition("/")
        is_bias = plain[name].ndim == 1
        if re.fullmatch(r"gamma|beta|moving_\w+", own):
            path = name
        elif _ROLE_WORD.search(own):
            layer = f"{scope}/{_ROLE_WORD.sub('', own)}".strip("/_")
            path = (
                f"{layer}/{'bias' if is_bias or re.match('(?i)b', _ROLE_WORD.findall(own)[0]) else 'weight'}"
            )
        else:  # unnamed variables are numbered as they were made: a layer's weights, then its biases
            layer = layer if is_bias else name
            path = f"{layer}/{'bias' if is_bias else 'weight'}"
        if path in arrays:
            raise InputError(f"nothing says which layer its variable {name!r} belongs to")
        arrays[path] = plain[name].ravel() if path.endswith("/bias") else plain[name]
    return arrays
