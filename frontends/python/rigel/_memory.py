"""Finding the memory of another library's array, without a copy."""

import sys
from typing import Any, NamedTuple

import numpy as np

from . import _core, _layout, _runtime
from ._errors import Error

_CUDA = 2  # DLPack's kDLCUDA
_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}  # DLPack's codes, as NumPy's kinds
_LEGACY_DEFAULT_STREAM = 1


class Memory(NamedTuple):
    address: int  # of the lowest byte
    layout: _layout.Layout
    dtype: np.dtype[Any]
    is_writable: bool
    device: int
    keeper: object  # keeps it alive


def is_ndarray(value: object) -> bool:
    """Whether it is a plain ndarray, guarded or not. isinstance would touch a guarded one."""
    return type(value) is np.ndarray or type(value) is _core.GuardedArray


def is_array(value: object) -> bool:
    """Whether it has memory that a task could write."""
    if is_ndarray(value) or hasattr(type(value), "__dlpack__"):
        return True
    try:
        with memoryview(value):  # type: ignore[arg-type]
            return not isinstance(value, np.generic)
    except TypeError:
        return False


def _of_ndarray(array: np.ndarray[Any, Any], keeper: object) -> Memory:
    if array.dtype.hasobject or not array.itemsize:
        raise TypeError(f"the elements of data must be plain bytes, and {array.dtype!r} is not")
    layout = _layout.of_array(array.shape, array.strides, array.itemsize)
    address = array.ctypes.data + layout.offset
    is_writable = array.flags.writeable and all(a.step or not array.size for a in layout.axes)
    return Memory(address, layout, array.dtype, is_writable, _runtime.HOST, keeper)


def _on_gpu(value: Any, ordinal: int) -> Memory:
    ordinals = [device.ordinal for device in _runtime.devices()]
    if ordinal not in ordinals:
        raise Error(f"the array is on CUDA device {ordinal}, which Rigel does not use")
    # The array's library orders its pending work before that stream, and Rigel's follows it.
    capsule = value.__dlpack__(stream=_LEGACY_DEFAULT_STREAM)
    address, shape, strides, code, size, keeper = _core.read_capsule(capsule)
    if code not in _KINDS:
        raise TypeError(f"NumPy has no dtype for the array's {getattr(value, 'dtype', code)}")
    layout = _layout.of_array(shape, strides, size)
    if not layout.is_exact:
        raise ValueError("an array on a GPU needs regular strides; make it contiguous")
    dtype = np.dtype(f"{_KINDS[code]}{size}")
    if 0 in shape:
        return _of_ndarray(np.empty(shape, dtype), None)._replace(address=0)
    interface = getattr(value, "__cuda_array_interface__", None)
    is_writable = not (interface and interface["data"][1]) and all(a.step for a in layout.axes)
    device = ordinals.index(ordinal)
    return Memory(address + layout.offset, layout, dtype, is_writable, device, keeper)


def find(value: Any) -> Memory:
    """The memory of something for which is_array holds."""
    if is_ndarray(value):  # its watch keeps it alive
        return _of_ndarray(_core.plain_view(value), None)
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("tasks would not see the mask; give them the array's .data and .mask")
    torch = sys.modules.get("torch")
    if isinstance(value, np.ndarray):
        array = np.asarray(value)
    elif not hasattr(value, "__dlpack__"):
        array = np.asarray(memoryview(value))
    elif (place := value.__dlpack_device__())[0] == _CUDA:
        return _on_gpu(value, place[1])
    elif torch and isinstance(value, torch.Tensor):
        array = value.numpy()  # an older PyTorch's DLPack would make it read-only
    else:
        array = np.from_dlpack(value)
    return _of_ndarray(array, array)


def of_owner(owner: Any) -> Memory:
    """All the memory that NumPy's views of that may have."""
    if is_ndarray(owner):
        return find(owner)
    array = np.asarray(owner if isinstance(owner, np.ndarray) else memoryview(owner))
    return _of_ndarray(_core.plain_view(array), None)


def register(handle: _core.Handle, memory: Memory, name: str | None) -> None:
    layout = memory.layout
    handle._register(name, memory.device, memory.address, layout.lengths, layout.strides)
