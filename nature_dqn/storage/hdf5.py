"""HDF5 in memory, to and from plain arrays and attributes. A file never leads to another file."""

import io
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import h5py
import numpy as np

from nature_dqn.arrays import Array
from nature_dqn.errors import InputError

from .limits import check_declared

LIBRARY = "HDF5"
SIGNATURE = b"\x89HDF\r\n\x1a\n"
MOST_OBJECTS = 10_000
# Any other filter would make the library look for a plug-in to run.
_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32, h5py.h5z.FILTER_LZF}


class Contents(NamedTuple):
    groups: dict[str, dict[str, Any]]  # each group's attributes, as JSON values; the root's path is ""
    arrays: dict[str, Array]  # by path, such as "conv1/W"


def is_hdf5(content: bytes) -> bool:
    """The signature is at the start, or after a user block of 512 bytes times a power of two."""
    starts = [0] + [512 * 2**power for power in range(12)]
    return any(content.startswith(SIGNATURE, start) for start in starts)


def build(
    attributes: Mapping[str, Any], arrays: Mapping[str, Array], compress: bool = False, user_block: int = 0
) -> memoryview:
    """Return the bytes of a file. Writing to disk itself, the library can crash when the disk is full."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w", userblock_size=user_block) as file:
        file.attrs.update(attributes)
        for path, array in arrays.items():
            compression = "gzip" if compress and array.size > 1 else None
            file.create_dataset(path, data=array, compression=compression)
    return buffer.getbuffer()


def parse(content: bytes, limit: int) -> Contents:
    """Read a whole file. A corrupt one can hang or crash the library: see `isolation`."""
    with h5py.File(io.BytesIO(content), "r") as file:
        objects = {"": file} | {path: file[path] for path in _hard_links(file)}
        datasets = {path: item for path, item in objects.items() if isinstance(item, h5py.Dataset)}
        for path, dataset in datasets.items():
            _check_storage(path, dataset)
        declared = sum(math.prod(item.shape or ()) * item.dtype.itemsize for item in datasets.values())
        check_declared(declared, len(content), limit)
        return Contents(
            {path: _attributes(item) for path, item in objects.items() if isinstance(item, h5py.Group)},
            {path: _array(path, item) for path, item in datasets.items() if _is_plain(item)},
        )


def _hard_links(file: h5py.File) -> list[str]:
    links: dict[str, int] = {}

    def note(path: bytes, link: Any) -> bool | None:
        links[path.decode()] = link.type
        return True if len(links) > MOST_OBJECTS else None  # anything but None ends the visit

    file.id.links.visit(note, info=True)
    if len(links) > MOST_OBJECTS:
        raise InputError(f"it holds more than the limit of {MOST_OBJECTS:,} objects")
    for path, kind in links.items():
        if kind != h5py.h5l.TYPE_HARD:
            link = "a soft link" if kind == h5py.h5l.TYPE_SOFT else "an external link"
            raise InputError(f"{path!r} is {link}, and links are never followed")
    return list(links)


def _check_storage(path: str, dataset: h5py.Dataset) -> None:
    if dataset.is_virtual:
        raise InputError(f"{path!r} is a virtual dataset, and external files are never read")
    if dataset.external:
        raise InputError(f"{path!r} has external storage, and other files are never read")
    properties = dataset.id.get_create_plist()
    filters = {properties.get_filter(index)[0] for index in range(properties.get_nfilters())}
    if unknown := filters - _FILTERS:
        raise InputError(f"{path!r} needs HDF5 filter {min(unknown)}, which is not supported")


def _is_plain(dataset: h5py.Dataset) -> bool:
    return dataset.shape is not None and dataset.dtype.kind in "biufS"


def _array(path: str, dataset: h5py.Dataset) -> Array:
    if dataset.size and not dataset.id.get_storage_size():
        raise InputError(f"{path!r} declares data that the file does not hold")
    return np.asarray(dataset[...])


def _attributes(group: h5py.Group) -> dict[str, Any]:
    return {str(name): _json_value(np.asarray(value).tolist()) for name, value in group.attrs.items()}


def _json_value(value: object) -> Any:
    if isinstance(value, list):
        return [_json_value(item) for item in value]
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return value if isinstance(value, str | int | float) else None
