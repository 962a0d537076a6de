"""GPU bodies: the arrays that they get, their stream, and sharing a card with their library."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from . import _core, _runtime
from ._data import Data
from ._modes import Mode

LibraryName = Literal["cupy", "torch", "interface"]
Place = tuple[int, ...]  # an array's address, and then its strides


class CudaArray:
    """An array for anything that takes __cuda_array_interface__, such as a Numba kernel."""

    def __init__(self, data: Data, place: Place) -> None:
        self.shape, self.dtype, self.size, self.ndim = data.shape, data.dtype, data.size, data.ndim
        # With no stream: both the task's stream and the default one follow what wrote the data.
        self.__cuda_array_interface__ = {
            "version": 3,
            "shape": data.shape,
            "typestr": data.dtype.str,
            "data": (place[0] if data.size else 0, False),
            "strides": place[1:],
        }

    def __len__(self) -> int:
        return self.shape[0]


class Library:
    """The base class is the library "interface", which needs nothing."""

    number = 0  # see working_devices in binding/submit.cpp
    # Makes a body's own array of what wrap gave, where bodies can change more than its shape.
    lend: Callable[[Any], Any] | None = None

    def __init__(self) -> None:
        self.streams: dict[int, Any] = {}  # its objects for the streams of this run

    def try_device(self, ordinal: int) -> None:
        """Raises an exception unless the library's kernels run there."""

    def enter(self, stream: int) -> None:
        """Makes the stream current on this thread, which is Rigel's and runs nothing else."""

    def wrap(self, data: Data, place: Place) -> Any:
        return CudaArray(data, place)

    def convert(self, value: Any) -> Any:
        """Brings the value of a future to the GPU."""
        return value

    def address_of(self, value: Any) -> int | None:
        """None unless the value is one of the library's arrays."""
        return None

    def copy(self, array: Any) -> Any:
        raise NotImplementedError

    def own(self, value: Any, operands: list[tuple[Data, Place]]) -> Any:
        """Copies what a body returns of its operands, whose memory will move or change."""
        if type(value) in (tuple, list):
            return type(value)(self.own(item, operands) for item in value)
        if type(value) is dict:
            return {key: self.own(item, operands) for key, item in value.items()}
        address = self.address_of(value)
        extents = (_extent(data, place) for data, place in operands)
        is_lent = address and any(low <= address < high for low, high in extents)
        return self.copy(value) if is_lent else value

    def trim(self, ordinal: int) -> None:
        """Frees the memory that the library has cached."""


class _CuPy(Library):
    number = 1

    def __init__(self) -> None:
        import cupy

        super().__init__()
        self.cupy, self.current_stream = cupy, cupy.cuda.get_current_stream
        self.allocate = cupy.cuda.get_allocator()
        cupy.cuda.set_allocator(self._allocate_or_evict)

    def _allocate_or_evict(self, size: int) -> Any:
        try:
            return self.allocate(size)
        except self.cupy.cuda.memory.OutOfMemoryError:
            free, _ = self.cupy.cuda.runtime.memGetInfo()
            _make_room(self.cupy.cuda.runtime.getDevice(), max(size - free, 0))
        return self.allocate(size)

    def try_device(self, ordinal: int) -> None:
        with self.cupy.cuda.Device(ordinal):
            self.cupy.arange(2).sum().item()

    def enter(self, stream: int) -> None:
        wanted = self.streams.get(stream)
        if wanted is None:
            cuda = self.cupy.cuda
            wanted = self.streams[stream] = (
                cuda.Stream.from_external(_ForeignStream(stream))
                if hasattr(cuda.Stream, "from_external")
                else cuda.ExternalStream(stream)  # before CuPy 14
            )
        if self.current_stream() is not wanted:
            wanted.use()

    def wrap(self, data: Data, place: Place) -> Any:
        cuda = self.cupy.cuda
        if not data.size:
            return self.cupy.empty(data.shape, data.dtype)
        low, high = _extent(data, place)
        memory = cuda.UnownedMemory(low, high - low, None, cuda.runtime.getDevice())
        pointer = cuda.MemoryPointer(memory, place[0] - low)
        return self.cupy.ndarray(data.shape, data.dtype, pointer, place[1:])

    def convert(self, value: Any) -> Any:
        return self.cupy.asarray(value)

    def address_of(self, value: Any) -> int | None:
        return value.data.ptr if isinstance(value, self.cupy.ndarray) else None

    def copy(self, array: Any) -> Any:
        return array.copy()

    def trim(self, ordinal: int) -> None:
        with self.cupy.cuda.Device(ordinal):
            self.cupy.get_default_memory_pool().free_all_blocks()


class _ForeignStream:
    def __init__(self, stream: int) -> None:
        self.stream = stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.stream


class _PyTorch(Library):
    number = 2

    def __init__(self) -> None:
        import torch

        super().__init__()
        self.torch = torch
        self.lend = torch.Tensor.detach
        self.used_before: dict[int, int] = {}  # by device: what Rigel held at the last look

    def try_device(self, ordinal: int) -> None:
        self.torch.arange(2, device=f"cuda:{ordinal}").sum().item()

    def enter(self, stream: int) -> None:
        if stream not in self.streams:
            self.streams[stream] = self.torch.cuda.ExternalStream(stream)
        self.torch.cuda.set_stream(self.streams[stream])
        self._share_card(_core.device())

    def _share_card(self, index: int) -> None:
        """PyTorch cannot ask for room, so Rigel keeps at most half of what its tensors leave."""
        _, _, ordinal, memory, used, _, _ = _core.describe_device(index)
        if used == self.used_before.get(index) or used < memory // 64:
            return
        cuda = self.torch.cuda
        cached = cuda.memory_reserved(ordinal) - cuda.memory_allocated(ordinal)
        surplus = used - (used + cuda.mem_get_info(ordinal)[0] + cached) // 2
        if surplus > 0:
            _core.make_room(index, surplus)
        self.used_before[index] = _core.describe_device(index)[4]

    def wrap(self, data: Data, place: Place) -> Any:
        device = f"cuda:{self.torch.cuda.current_device()}"
        if not data.size:
            return self.torch.as_tensor(np.empty(data.shape, data.dtype), device=device)
        return self.torch.as_tensor(CudaArray(data, place), device=device)

    def convert(self, value: Any) -> Any:
        return self.torch.as_tensor(value, device="cuda")

    def address_of(self, value: Any) -> int | None:
        return value.data_ptr() if isinstance(value, self.torch.Tensor) else None

    def copy(self, array: Any) -> Any:
        return array.clone()

    def trim(self, ordinal: int) -> None:
        self.torch.cuda.empty_cache()


_CLASSES: dict[str, type[Library]] = {"cupy": _CuPy, "torch": _PyTorch, "interface": Library}
_loaded: dict[str, Library] = {}
_ordinals: dict[int, int] = {}  # by device; trim_pools runs where it cannot ask Rigel


def check_name(name: object) -> None:
    if name not in _CLASSES:
        raise ValueError(f'a GPU body gets "cupy", "torch" or "interface" arrays, not {name!r}')


@functools.cache
def _load(name: str, epoch: int) -> tuple[Library | None, int, str]:
    devices, refusals = 0, []
    for index, device in enumerate(_runtime.devices()):
        _ordinals[index] = device.ordinal
        try:
            if device.ordinal >= 0:
                library = _loaded.get(name) or _loaded.setdefault(name, _CLASSES[name]())
                library.streams.clear()
                library.try_device(device.ordinal)
                devices |= 1 << index
        except Exception as error:
            refusals.append(f"{name} does not work on {device.name}: {error}")
    return _loaded.get(name), devices, "; ".join(refusals)


def load(name: str) -> tuple[Library | None, int, str]:
    """The library, a bit for each device on which it works, and why it does not on the others."""
    return _load(name, _core.epoch())


def _extent(data: Data, place: Place) -> tuple[int, int]:
    reaches = [(length - 1) * stride for length, stride in zip(data.shape, place[1:], strict=True)]
    low = place[0] + sum(reach for reach in reaches if reach < 0)
    return low, low + sum(map(abs, reaches)) + data.dtype.itemsize


def _make_room(ordinal: int, size: int) -> None:
    slack = 64 << 20  # allocators round up
    for index in range(_core.device_count()):
        if _ordinals.get(index) == ordinal:
            trim_pools(index)
            _core.make_room(index, size + slack)


def trim_pools(index: int) -> None:
    """Rigel calls this when a card has no memory left for it."""
    for library in list(_loaded.values()) if _ordinals.get(index, -1) >= 0 else []:
        library.trim(_ordinals[index])


def on_host(value: Any) -> Any:
    """The value of a future, as a CPU body gets it for rigel.In."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and isinstance(value, torch.Tensor):
        value = value.detach().cpu().numpy()
    elif cupy and isinstance(value, cupy.ndarray):
        value = value.get()
    view = np.asarray(value).view()
    view.flags.writeable = False
    return view


def with_tensors(
    function: Callable[..., Any], modes: Sequence[Mode], keywords: Sequence[str]
) -> Callable[..., Any]:
    """Lets a function that is written for PyTorch serve on a CPU too."""
    import torch

    def convert(value: Any, mode: Mode) -> Any:
        if type(value) is not np.ndarray:
            return value
        if isinstance(value.base, Data):
            return torch.from_numpy(value)
        return torch.tensor(value) if mode else value  # a future's

    def body(*args: Any, **kwargs: Any) -> Any:
        values = list(map(convert, [*args, *kwargs.values()], modes))
        return call(function, values, keywords)

    return body


def call(function: Callable[..., Any], values: Sequence[Any], keywords: Sequence[str]) -> Any:
    """The last values are passed by those names."""
    split = len(values) - len(keywords)
    return function(*values[:split], **dict(zip(keywords, values[split:], strict=True)))
