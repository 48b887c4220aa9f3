"""The tensors of a PyTorch file. This runs in a child process: see `storage.isolation`."""

import io
import pickle
import re
from collections.abc import Iterator
from typing import Any

import torch

from nature_dqn.errors import InputError
from nature_dqn.storage.hdf5 import MOST_OBJECTS, Contents
from nature_dqn.storage.limits import check_declared

from .reader import INPUT_STATISTICS

LIBRARY = "PyTorch"
OLDEST_SAFE = "2.6"  # before it, a file could run code even under weights_only
DEEPEST = 4
# What checkpoints keep beside their weights: a score, an ε, a list of returns, the command line.
_BESIDE_WEIGHTS = re.compile(
    r"numpy\.(dtype|ndarray|_?core\.(multiarray\.(scalar|_reconstruct)|numeric\._frombuffer))|argparse\.Namespace"
)
torch.set_num_threads(1)


def parse(content: bytes, limit: int) -> Contents:
    if torch.__version__ < OLDEST_SAFE:  # PyTorch's version compares by its numbers
        raise InputError(f"it is a PyTorch file, which only PyTorch {OLDEST_SAFE} or later reads safely")
    stored = _loaded(content)
    tensors = dict(_tensors(stored, "", 0))
    if len(tensors) > MOST_OBJECTS:
        raise InputError(f"it holds more than the limit of {MOST_OBJECTS:,} objects")
    check_declared(
        sum(tensor.numel() * tensor.element_size() for tensor in tensors.values()), len(content), limit
    )
    floats = {path: it.float() if it.dtype == torch.bfloat16 else it for path, it in tensors.items()}
    return Contents({}, {path: tensor.detach().numpy() for path, tensor in floats.items()})


class _LeftOut:
    """Stands in for a NumPy value or the like, so that none of its own code runs."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _loaded(content: bytes) -> Any:
    """PyTorch names the first class or function that it refuses. A harmless one gets a stand-in."""
    left_out: list[str] = []
    while True:
        try:
            with torch.serialization.safe_globals([(_LeftOut, name) for name in left_out]):
                return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            if not (refused := re.search(r"GLOBAL ([\w.]{1,100})", str(error))):
                raise ValueError("its pickle is not one of tensors") from error
            name = refused[1]
            if name in left_out or not _BESIDE_WEIGHTS.fullmatch(name):
                raise InputError(
                    f"it is a PyTorch file, which holds a pickled {name} and not only tensors. Pickled "
                    "objects are never loaded: save the network's state_dict() alone"
                ) from error
            left_out.append(name)


def _tensors(value: Any, path: str, depth: int) -> Iterator[tuple[str, Any]]:
    """A checkpoint may hold its state dict among other things, of which an optimizer's state is left out."""
    if isinstance(value, torch.Tensor):
        yield path.lstrip("/").replace(".", "/"), value
    elif isinstance(value, _LeftOut) and INPUT_STATISTICS.search(path):
        yield path.lstrip("/"), torch.zeros(1)  # only its name is needed
    elif isinstance(value, dict) and "param_groups" not in value and depth < DEEPEST:
        for key, item in value.items():
            yield from _tensors(item, f"{path}/{key}", depth + 1)
