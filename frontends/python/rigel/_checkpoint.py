"""Checkpoints, through librigel-store.

Each array is stored in C order, whatever its strides. The item `rigel.python` is JSON, which has
the shape and dtype of each array and all other values: see docs/python.md.
"""

import json
import math
import os
import weakref
from typing import Any, NoReturn

import numpy as np
from numpy.lib import format as npy

from . import _core, _data, _layout, _memory, _runtime
from ._data import TYPE_CODES, Data
from ._errors import Error
from ._future import Future
from ._modes import In, Mode, Out
from ._task import task

Path = str | os.PathLike[str]

_INDEX = "rigel.python"
_FORMAT = 1
_saves: weakref.WeakValueDictionary[str, Future[None]] = weakref.WeakValueDictionary()
_BYTES = TYPE_CODES[np.dtype("u1")]
_DTYPES = {code: dtype for dtype, code in TYPE_CODES.items() if dtype.kind != "c"}


def raise_missing(reason: str) -> NoReturn:
    raise Error(
        "checkpoints need HDF5 (Debian: libhdf5-dev); install it, and then build this package "
        f"again with pip install --force-reinstall --no-cache-dir. The loader says: {reason}"
    )


@task
def checkpoint(saved: object) -> None:
    """Ends when the file is on disk."""


@task
def reorder(source: In, target: Out) -> None:
    target[...] = source


def _is_in_c_order(data: Data) -> bool:
    size = data.dtype.itemsize
    dense = _layout.of_array(data.shape, _layout.dense_strides(data.shape, size), size)
    return data._memory.layout.is_exact and tuple(data._axes) == dense.axes


def _like(data: Data) -> Data:
    return _data.empty(data.shape, data.dtype)


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"a checkpoint takes arrays and what JSON can hold, not {type(value).__name__}")


def _check_keys(value: object) -> None:
    if isinstance(value, dict):
        if not all(isinstance(key, str) for key in value):
            raise TypeError("a dict in a checkpoint needs strings as its keys")
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else []:
        _check_keys(item)


def save(path: Path, /, **items: Any) -> Future[None]:
    """Saves the items as they are after the tasks submitted so far, while later tasks go on.

    An item is data, an array, or anything that JSON can hold. The file replaces an earlier one only
    once it is whole and on disk, which is when the future ends.
    """
    _runtime.start()
    is_array = {name: type(v) is Data or _memory.is_array(v) for name, v in items.items()}
    arrays = {name: _data.data(value) for name, value in items.items() if is_array[name]}
    index = {
        "format": _FORMAT,
        "arrays": {
            name: {"shape": data.shape, "dtype": npy.dtype_to_descr(data.dtype)}
            for name, data in arrays.items()
        },
        "values": {name: value for name, value in items.items() if not is_array[name]},
    }
    _check_keys(index["values"])
    text = bytearray(json.dumps(index, default=_plain).encode())
    entries: list[tuple[Any, ...]] = [(_INDEX.encode(), text, _BYTES)]
    for name, data in arrays.items():
        data._prepare(Mode.In)
        if not _is_in_c_order(data):
            reorder(data, data := _like(data))
        if data.size:
            entries.append((name.encode(), data))
    saved: Future[None] = Future()
    _core.save(os.fsencode(path), entries, saved)
    ended = _saves[os.path.abspath(path)] = checkpoint(saved)
    for data in arrays.values():
        data._wait_unless_guarded()
    return ended


def _read_index(file: _core.Checkpoint, path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The shape and dtype of each array, and the other values."""
    contents = {item[0]: item[1:] for item in file.contents()}
    if _INDEX not in contents:  # a program in another language wrote it
        return {name: _guess(*rest) for name, rest in contents.items()}, {}
    lengths, size, _ = contents[_INDEX]
    text = bytearray(math.prod(lengths) * size)
    file.restore([(_INDEX.encode(), text, _BYTES)])
    index = json.loads(text)
    if index["format"] > _FORMAT:
        raise Error(f"{os.fspath(path)} has the format {index['format']}, of a later Rigel")
    arrays = {
        name: (tuple(facts["shape"]), npy.descr_to_dtype(_as_descr(facts["dtype"])))
        for name, facts in index["arrays"].items()
    }
    return arrays, index["values"]


def _as_descr(descr: Any) -> Any:
    """JSON has made lists of the tuples in a structured dtype."""
    if isinstance(descr, str):
        return descr
    return [(name, _as_descr(kind), *map(tuple, shape)) for name, kind, *shape in descr]


def _guess(lengths: tuple[int, ...], size: int, code: int) -> tuple[tuple[int, ...], np.dtype[Any]]:
    dtype = _DTYPES.get(code)
    if dtype is None or dtype.itemsize != size:
        dtype = np.dtype(f"V{size}")
    return tuple(length for length in lengths if length != 1), dtype


def restore(path: Path, /, **targets: Any) -> dict[str, Any]:
    """Reads a checkpoint, and gives all its items by name. Arrays come as rigel.Data.

    Those that are named here are read into the given data or arrays. Nothing changes unless all
    their shapes and dtypes match. A truncated or altered file is refused.
    """
    _runtime.start()
    if (pending := _saves.get(os.path.abspath(path))) is not None and not pending.done():
        pending.result()
    os.stat(path)  # for Python's own FileNotFoundError
    file = _core.Checkpoint(os.fsencode(path))
    arrays, values = _read_index(file, path)
    found = {}
    for name, target in targets.items():
        if name not in arrays:
            raise KeyError(f"{os.fspath(path)} has no array {name!r}, but only {list(arrays)}")
        if type(target) is not Data and not _memory.is_array(target):
            raise TypeError(f"{name} cannot be read into a {type(target).__name__}")
        data = found[name] = _data.data(target)
        data._check(Mode.Out)
        if (data.shape, data.dtype) != arrays[name]:
            shape, dtype = arrays[name]
            raise ValueError(f"{os.fspath(path)} has {name} as {shape} of {dtype}, unlike {data!r}")
    for name in arrays.keys() - found.keys():
        found[name] = _data.data(np.empty(*arrays[name]), name)

    read = {n: d if _is_in_c_order(d) else _like(d) for n, d in found.items() if d.size}
    for data in read.values():
        data._prepare(Mode.Out)
    if read:
        file.restore([(name.encode(), data) for name, data in read.items()])
    for name, data in read.items():
        if data is not found[name]:
            reorder(data, found[name])
    return values | found
