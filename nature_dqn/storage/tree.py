"""Our container: a nested dictionary of arrays and JSON values, as plain HDF5 with a checksum.

Each array is a dataset under its keys' path. The root's attribute `tree` holds the rest as JSON.
"""

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from nature_dqn.arrays import Array, StateDict
from nature_dqn.errors import InputError, RunError

from . import hdf5, seal
from .atomic import replacing
from .isolation import parse_isolated
from .limits import LARGEST_FILE, MIB, read_bounded

FORMAT = "nature-dqn"
_DATASET = "$dataset"  # in the JSON, {"$dataset": path} stands for an array


def write_tree(
    path: str | os.PathLike[str], kind: str, version: int, tree: StateDict, compress: bool = False
) -> str:
    """Write `tree` atomically, and return the file's checksum. Tuples are read back as lists."""
    arrays: dict[str, Array] = {}
    skeleton = json.dumps(_without_arrays(tree, "", arrays))
    attributes = {"format": FORMAT, "kind": kind, "format_version": version, "tree": skeleton}
    content = hdf5.build(attributes, arrays, compress, seal.SIZE)
    if max(len(content), sum(array.nbytes for array in arrays.values())) > LARGEST_FILE:
        raise RunError(f"cannot write {path}: it would pass the limit of {LARGEST_FILE // MIB} MiB")
    checksum = seal.checksum_of(content)
    content[: seal.SIZE] = seal.seal(len(content), checksum)
    with replacing(path) as partial:
        partial.write_bytes(content)
    return checksum


def read_tree(
    path: str | os.PathLike[str],
    kind: str,
    newest_version: int,
    checksum: str | None = None,
    migrations: Mapping[int, Callable[[StateDict], StateDict]] | None = None,
) -> StateDict:
    """Read a file of this kind. With the `checksum` from `write_tree`, it must be that very file.

    `migrations` maps a format version to the function that makes its tree one of the next version.
    """
    content = read_bounded(Path(path), LARGEST_FILE)
    actual = seal.checksum_of(content)
    if not content.startswith(seal.seal(len(content), actual)):
        raise InputError(f"{path} {_diagnosis(content, kind, newest_version)}")
    try:
        groups, arrays = hdf5.parse(content, LARGEST_FILE)
        _check_kind(groups[""], kind, newest_version)
        if checksum not in (None, actual):
            raise InputError("it is whole, but not the file that was saved here: its checksum is another")
        tree: StateDict = json.loads(
            groups[""]["tree"], object_hook=lambda item: arrays[item[_DATASET]] if _DATASET in item else item
        )
        for version, migrate in sorted((migrations or {}).items()):
            if version >= groups[""]["format_version"]:
                tree = migrate(tree)
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
    except (OSError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{path} has a valid checksum, but is malformed: {error!r}") from error
    return tree


def format_version(path: Path) -> int:
    """Return the version of a file that `read_tree` has accepted."""
    return int(hdf5.parse(path.read_bytes(), LARGEST_FILE).groups[""]["format_version"])


def _without_arrays(value: Any, path: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {_DATASET: path}
    if isinstance(value, dict):
        if not all(isinstance(key, str) and key not in ("", ".", _DATASET) for key in value):
            raise TypeError(f"the keys of a tree must be names, not {list(value)}")
        return {
            key: _without_arrays(item, f"{path}/{quote(key, safe='')}".lstrip("/"), arrays)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_without_arrays(item, f"{path}/{index}", arrays) for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _check_kind(attributes: dict[str, Any], kind: str, newest_version: int) -> None:
    if attributes.get("kind") != kind:
        raise InputError(f"it is a file of kind {attributes.get('kind')!r}, not {kind!r}")
    version = attributes.get("format_version")
    if isinstance(version, int) and version > newest_version:
        raise InputError(
            f"it has format version {version}, newer than this release reads ({newest_version}): "
            "upgrade nature-dqn"
        )


def _diagnosis(content: bytes, kind: str, newest_version: int) -> str:
    """Say what is wrong with a file that does not match a checksum of its own."""
    ours = seal.is_marked(content)
    foreign = f"is not a nature-dqn {kind} file"
    if not ours and not hdf5.is_hdf5(content):
        return f"{foreign}: it is not HDF5"
    damaged = "does not match its checksum, so it was damaged or edited"
    opened = False
    try:
        attributes = parse_isolated(content, LARGEST_FILE).groups[""]
        if not ours and attributes.get("format") != FORMAT:
            return f"{foreign}: it is HDF5 from another program"
        ours = True
        opened = True
        _check_kind(attributes, kind, newest_version)
    except InputError as error:
        if ours and not opened and seal.is_short(content):
            return f"is truncated: only {len(content):,} bytes are left"
        return f"{damaged if ours else foreign}: {error}"
    return damaged
