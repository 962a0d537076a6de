"""CPU bodies that are C functions, which run without the GIL.

Such a function takes a number for each plain argument of the task, and a pointer to the first
element for each array. binding/bodies.cpp makes the call.
"""

import ctypes
import operator
import platform
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _threads
from ._data import Data

_REALS = (ctypes.c_float, ctypes.c_double)


def _is_pointer(kind: Any) -> bool:
    return kind is ctypes.c_void_p or issubclass(kind, ctypes._Pointer)


def _is_integer(kind: Any) -> bool:
    return getattr(kind, "_type_", None) in tuple("?bBhHiIlLqQ")


def _is_contiguous(data: Data) -> bool:
    strides = data._memory.layout.strides
    expected = data.dtype.itemsize
    moving = [(a.step * strides[a.along], a.length) for a in data._axes if a.length > 1]
    for stride, length in sorted(moving):
        if stride != expected:
            return not data.size
        expected *= length
    return True


class Compiled:
    def __init__(self, function: Any, task: str) -> None:
        self.function = function  # which keeps the code alive
        pointer = getattr(function, "ctypes", function)  # of a Numba cfunc
        if not isinstance(pointer, ctypes._CFuncPtr):  # type: ignore[attr-defined]
            raise TypeError(f"cpu= takes a ctypes function or a Numba cfunc, not {function!r}")
        if platform.machine() not in ("x86_64", "aarch64"):
            raise NotImplementedError("compiled bodies need x86-64 or AArch64")
        if pointer.argtypes is None:
            raise TypeError(f"set .argtypes and .restype of the C function of {task}")
        self.task = task
        self.address = ctypes.cast(pointer, ctypes.c_void_p).value or 0
        self.kinds = tuple(pointer.argtypes)
        self.returns: Any = pointer.restype
        for kind in (*self.kinds, self.returns or ctypes.c_int):
            if not (kind in _REALS or _is_integer(kind) or _is_pointer(kind)):
                raise TypeError(
                    f"the C function of {task} has a {kind.__name__}: no number or pointer"
                )
        reals = sum(kind in _REALS for kind in self.kinds)
        if reals > _core.MOST_REALS or len(self.kinds) - reals > _core.MOST_WORDS:
            raise TypeError(
                f"the C function of {task} may take {_core.MOST_REALS} real numbers, and "
                f"{_core.MOST_WORDS} integers and pointers"
            )
        _threads.find_libraries(again=True)  # its library may have brought a BLAS
        _core.forget_limits()

    def bind(self, future: _core.Job, values: Sequence[Any]) -> None:
        if len(values) != len(self.kinds):
            raise TypeError(
                f"the C function of {self.task} takes {len(self.kinds)} values, not {len(values)}"
            )
        words: list[int] = []
        reals: list[float] = []
        pointers = []
        for number, (kind, value) in enumerate(zip(self.kinds, values, strict=True), 1):
            try:
                if isinstance(value, Data):
                    _check_array(kind, value)
                    pointers.append(len(words))
                    words.append(0)
                elif kind in _REALS:
                    reals.append(_as_register(kind, float(value)))
                else:
                    words.append(_as_word(kind, value))
            except (TypeError, OverflowError) as error:
                raise type(error)(f"argument {number} of {self.task}: {error}") from None
        future._set_compiled(
            self.address, words, reals, pointers, self.returns in _REALS, self._decode
        )

    def _decode(self, word: int, real: float) -> Any:
        if self.returns is None:
            return None
        if _is_pointer(self.returns):
            return word
        register = struct.pack("<d", real) if self.returns in _REALS else struct.pack("<Q", word)
        return self.returns.from_buffer_copy(register).value


def _check_array(kind: Any, data: Data) -> None:
    if not _is_pointer(kind):
        raise TypeError(f"the C function takes a {kind.__name__}, and not an array")
    if kind is not ctypes.c_void_p and np.dtype(kind._type_) != data.dtype:
        raise TypeError(f"the C function takes {np.dtype(kind._type_)}, and not {data.dtype}")
    if not _is_contiguous(data):
        raise TypeError(f"the C function gets no strides, and {data!r} is not contiguous")


def _as_register(kind: Any, value: float) -> float:
    """A float lies in the low half of its register."""
    if kind is ctypes.c_double:
        return value
    return struct.unpack("<d", struct.pack("<f4x", value))[0]  # type: ignore[no-any-return]


def _as_word(kind: Any, value: Any) -> int:
    if _is_pointer(kind):
        if value is not None:
            raise TypeError(f"the C function takes an array or None, and not {value!r}")
        return 0
    number = operator.index(value)
    if kind(number).value != number:
        raise OverflowError(f"{number} does not fit a {kind.__name__}")
    return number % 2**64
