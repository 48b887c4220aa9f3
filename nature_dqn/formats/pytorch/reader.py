"""PyTorch's state dicts, alone or inside a checkpoint. CleanRL's files are such."""

import re
from importlib.util import find_spec

import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError
from nature_dqn.formats.distribution import Distribution
from nature_dqn.formats.hints import Hints
from nature_dqn.formats.limits import LARGEST_WEIGHTS, Archive
from nature_dqn.formats.structure.named import Framework, read_named
from nature_dqn.formats.structure.stored import Finding, StoredNetwork
from nature_dqn.storage.isolation import parse_isolated

PYTORCH = Framework("PyTorch", epsilon=1e-5, layer_epsilon=1e-5, ordered=True)
# The Atari wrappers of Stable-Baselines3, which CleanRL uses too.
ATARI_WRAPPERS = {"action_set": "ale", "grey": "opencv", "resize": "area", "fire_on_reset": True}
INPUT_STATISTICS = re.compile(r"(obs[a-z]*|state|input)_?(mean|rms|std|var)", re.IGNORECASE)
_CLEANRL_LAYERS = {f"network/{number}/weight" for number in (0, 2, 4, 7, 9)}
_OLD_MAGIC = b"\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19"  # the pickled number that files began with before 1.6


def is_old_format(content: bytes) -> bool:
    return _OLD_MAGIC in content[:32]


def read_old_format(content: bytes, hints: Hints) -> StoredNetwork | None:
    return read_state_dict(tensors_of(content), hints) if is_old_format(content) else None


def read_archive(archive: Archive, hints: Hints) -> StoredNetwork | None:
    if any(name.endswith("/constants.pkl") for name in archive.names):
        raise InputError("it is a TorchScript program, and stored code is never run: save its state_dict()")
    if not any(name.endswith("data.pkl") for name in archive.names):
        return None
    return read_state_dict(tensors_of(archive.content), hints)


def tensors_of(content: bytes) -> dict[str, Array]:
    """Return a file's tensors by path, such as network/0/weight."""
    if not find_spec("torch"):
        raise InputError("it is a PyTorch file, which needs the optional extra `torch`: pip install torch")
    return parse_isolated(content, LARGEST_WEIGHTS, f"{__package__}.parser").arrays


def read_state_dict(tensors: dict[str, Array], hints: Hints, framework: Framework = PYTORCH) -> StoredNetwork:
    supports = [path for path in tensors if path.rpartition("/")[2] in ("atoms", "support", "supports")]
    statistics = [path for path in tensors if INPUT_STATISTICS.search(path)]
    layers = {path: tensors[path] for path in tensors if path not in (*supports, *statistics)}
    network = read_named(layers, framework, hints)
    if statistics:
        reason = f"its {statistics[0]!r} suggests that they were standardized, but not how"
        network.found(input_statistics=Finding("none", "unknown", reason))
    network.same = "pytorch"
    if supports and tensors[supports[0]].size > 1:
        network.found(distribution=Finding(str(_distribution(tensors[supports[0]].ravel())), "read"))
    if {path.removeprefix("model_weights/") for path in tensors} >= _CLEANRL_LAYERS:
        network.producer = f"{framework.name}, with the layers of CleanRL's Atari network"
        network.game_settings = ATARI_WRAPPERS | {"history_start": "copies"}
    return network


def _distribution(support: Array) -> Distribution:
    if not np.allclose(np.diff(support, 2), 0, atol=1e-4) or support[0] >= support[-1]:
        raise InputError("its atoms do not rise evenly, which is not supported")
    return Distribution(len(support), (float(support[0]), float(support[-1])))
