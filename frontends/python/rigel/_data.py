"""Data: arrays that Rigel orders tasks by, and moves between memories."""

import functools
import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _guard, _layout, _memory, _runtime, _threads
from ._errors import Error
from ._modes import REDUCTIONS, In, InOut, Mode, mode_of

# The values of rigel_type. A complex number is two reals.
TYPE_CODES = {
    np.dtype(name): code
    for name, code in {"f4": 1, "c8": 1, "f8": 2, "c16": 2, "i4": 3, "i8": 4, "u1": 5}.items()
}
_GPU_DTYPES = frozenset(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()))
_MOST_PIECES = 1 << 20

Shape = int | Sequence[int]


class Data(_core.Handle):
    """An array that tasks use, or a piece of one. rigel.data and rigel.empty make them.

    Whatever gives its values first waits for the tasks that write it, and for no others. It ends
    with its last reference, once its tasks have.
    """

    __module__ = "rigel"
    name: str | None
    shape: tuple[int, ...]
    slices: tuple[slice, ...]
    """Where it lies in the array that was cut first."""
    inner: tuple[slice, ...] | None
    """In a halo, where the piece that it surrounds lies. Otherwise None."""

    def __init__(
        self,
        memory: _memory.Memory,
        axes: Sequence[_layout.Axis],
        watch: _guard.Watch | None,
        name: str | None,
    ) -> None:
        super().__init__(memory.dtype, axes, watch)
        self.name = name
        self.shape = tuple(axis.length for axis in axes)
        self.slices = tuple(slice(0, length) for length in self.shape)
        self.inner = None
        self._axes = axes
        self._memory = memory  # of the array that was cut first
        self._whole: Data | None = None
        self._reduction = Mode.NONE
        if not self._why_host_only(as_tensor=True):
            others = Mode.InOut | Mode.Commute | Mode.Scratch
            self._modes = others if memory.is_writable else Mode.In

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of data with no axes")
        return self.shape[0]

    def __repr__(self) -> str:
        name = f"{self.name!r}, " if self.name else ""
        return f"rigel.Data({name}shape={self.shape}, dtype={self.dtype})"

    # ---- Values ----------------------------------------------------------------------------------

    def hold(self, mode: object = InOut) -> "Hold":
        """`with x.hold() as array:` gives the data itself, as a NumPy array.

        The mode is rigel.In, rigel.Out or rigel.InOut. Tasks that conflict with it wait for the
        end of the block, and the array cannot be used after that.
        """
        found = mode_of(mode, {})
        if found not in (Mode.In, Mode.Out, Mode.InOut):
            raise ValueError(f"a hold is rigel.In, rigel.Out or rigel.InOut, not {mode!r}")
        return Hold(self, found)

    def numpy(self) -> NDArray[Any]:
        """A copy of the values. It is read-only, since writing it would not change the data."""
        return self[...]  # type: ignore[no-any-return]

    def __getitem__(self, index: Any) -> Any:
        with self.hold(In) as array:
            values = array[index].copy(order="K")
        if isinstance(values, np.ndarray):
            values.flags.writeable = False
        return values

    def __setitem__(self, index: Any, values: Any) -> None:
        if isinstance(values, Data):
            values = values.numpy()
        is_all = index is ... or (isinstance(index, slice) and index == slice(None))
        if is_all:  # so that a value which does not fit is refused before the old ones are dropped
            values = np.broadcast_to(np.asarray(values, self.dtype), self.shape)
        with Hold(self, Mode.Out if is_all else Mode.InOut) as array:
            array[index] = values

    def __iter__(self) -> Any:
        return iter(self.numpy())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("only a hold gives the data without a copy: with x.hold() as array")
        values = np.asarray(self.numpy(), dtype)
        values.flags.writeable = bool(copy)
        return values

    def item(self) -> Any:
        """The one value, as a Python number."""
        return self.numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __eq__(self, other: object) -> Any:
        return self.numpy() == other

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __str__(self) -> str:
        return str(self.numpy())

    def __format__(self, spec: str) -> str:
        return format(self.numpy(), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return data, (np.array(self), self.name)

    def discard(self) -> None:
        """Drops the values, so that they are not copied again. Out or a reduction must follow."""
        self._check(Mode.Out)
        self._discard()

    # ---- Pieces ----------------------------------------------------------------------------------

    def partition(self, *parts: int | Sequence[int]) -> NDArray[Any]:
        """Cuts the data, and gives an array of the pieces, with an axis for each argument.

        An argument is the number of parts along that axis, or a list of their lengths. Tasks may
        use the whole and the pieces in any order. This copies nothing and does not wait.
        """
        self._check(Mode.In)
        if not 1 <= len(parts) <= self.ndim:
            raise ValueError(f"{self!r} has {self.ndim} axes, and {len(parts)} were to be cut")
        cuts = [self._lengths(axis, part) for axis, part in enumerate(parts)]
        grid = tuple(map(len, cuts))
        if math.prod(grid) > _MOST_PIECES:
            raise ValueError(f"a partition has at most {_MOST_PIECES} pieces, not {grid}")
        starts = [list(itertools.accumulate(lengths, initial=0)) for lengths in cuts]
        pieces = np.empty(grid, object)
        for index in np.ndindex(grid):
            ranges = [(start[i], start[i + 1]) for start, i in zip(starts, index, strict=True)]
            pieces[index] = self._part(ranges)

        # Rigel lists pieces with z slowest, and in the order of memory.
        lengths: list[list[int]] = [[], [], []]
        listed = pieces
        for i, axis in enumerate(self._axes[: len(cuts)]):
            if len(cuts[i]) > 1:
                in_memory = cuts[i] if axis.step > 0 else cuts[i][::-1]
                lengths[axis.along] = [length * abs(axis.step) for length in in_memory]
                listed = listed if axis.step > 0 else np.flip(listed, i)
        listed = listed.transpose(sorted(range(len(cuts)), key=lambda i: -self._axes[i].along))
        self._partition(listed.ravel().tolist(), lengths)
        return pieces

    def tiles(self, *sizes: int) -> NDArray[Any]:
        """partition, given the length of a piece along each axis. The last ones may be shorter."""
        if len(sizes) > self.ndim or min(sizes, default=0) < 1:
            raise ValueError(f"{self!r} cannot be cut into tiles of {sizes}")
        return self.partition(
            *(
                [min(size, length - start) for start in range(0, length, size)] or 1
                for size, length in zip(sizes, self.shape, strict=False)
            )
        )

    def halo(self, *widths: int) -> "Data":
        """This piece with a border along each axis, as far as its whole reaches. It is read-only.

        One width serves all axes. Of the border, only what a memory lacks is copied there.
        """
        whole = self._whole
        if whole is None or self.inner is not None:
            raise ValueError(f"{self!r} is no piece; halos surround what partition gives")
        widths = widths * self.ndim if len(widths) == 1 else widths
        if len(widths) != self.ndim or min(widths) < 0:
            raise ValueError(f"{self!r} needs one width or {self.ndim}, and got {widths}")
        self._check(Mode.In)
        ranges, in_buffer = [], [0, 0, 0]
        for own, outer, axis, width in zip(
            self.slices, whole.slices, self._axes, widths, strict=True
        ):
            low, high = max(own.start - width, outer.start), min(own.stop + width, outer.stop)
            ranges.append((low - outer.start, high - outer.start))
            if own != outer:
                in_buffer[axis.along] = width * abs(axis.step)
        halo = whole._part(ranges)
        halo.inner = tuple(
            slice(own.start - outer.start, own.stop - outer.start)
            for own, outer in zip(self.slices, halo.slices, strict=True)
        )
        halo._modes &= Mode.In
        halo._surround(self, in_buffer)
        return halo

    def _lengths(self, axis: int, part: int | Sequence[int]) -> list[int]:
        length = self.shape[axis]
        if np.ndim(part):
            lengths = [operator.index(each) for each in np.asarray(part)]
        elif 1 <= (count := operator.index(part)) <= max(length, 1):  # type: ignore[arg-type]
            lengths = [length // count + (i < length % count) for i in range(count)]
        else:
            lengths = []
        if not lengths or sum(lengths) != length or min(lengths) < min(length, 1):
            raise ValueError(f"axis {axis} of {self!r} cannot be cut into {part} parts")
        if len(lengths) > 1 and not (
            self._memory.layout.is_exact and _layout.can_cut(self._axes, axis)
        ):
            raise ValueError(
                f"axis {axis} of {self!r} cannot be cut: only the three with the largest strides "
                "can, in an array whose strides are regular and not zero"
            )
        return lengths

    def _part(self, ranges: Sequence[tuple[int, int]]) -> "Data":
        """Data for these ranges along the first axes, which is yet to get its handle."""
        axes, slices = list(self._axes), list(self.slices)
        for i, (start, stop) in enumerate(ranges):
            axes[i] = axes[i]._replace(length=stop - start)
            slices[i] = slice(slices[i].start + start, slices[i].start + stop)
        part = Data(self._memory, axes, self._watch, self.name)
        part.slices, part._whole = tuple(slices), self
        return part

    # ---- What a task may do with it --------------------------------------------------------------

    def _why_host_only(self, as_tensor: bool) -> str | None:
        reason = self._why_no_tensor()
        if reason and (as_tensor or not self.dtype.isnative):
            return reason
        if self.dtype not in _GPU_DTYPES:
            return f"GPU arrays have no dtype {self.dtype}"
        return None if self._memory.layout.is_exact else "its strides are irregular"

    def _why_no_tensor(self) -> str | None:
        if not self.dtype.isnative:
            return "its byte order is not the machine's"
        if any(axis.step < 0 for axis in self._axes):
            return "it is reversed, and a tensor cannot be"
        return None

    def _check(self, mode: Mode) -> None:
        if self._epoch != _core.epoch():
            raise Error(f"{self!r} ended with rigel.shutdown")
        if mode.writes and self.inner is not None:
            raise ValueError(f"{self!r} is a halo, which can only be read; write its piece")
        if mode.writes and not self._memory.is_writable:
            raise ValueError(f"{self!r} is read-only, so it cannot be rigel.{mode.name}")

    def _prepare(self, mode: Mode) -> None:
        """Comes before a task that uses the data in that mode."""
        self._check(mode)
        if mode in REDUCTIONS and mode != self._reduction:
            if self._reduction:
                raise ValueError(f"{self!r} has been a rigel.{self._reduction.name}, and stays one")
            is_fit = self.dtype in TYPE_CODES and (self.dtype.kind != "c" or mode == Mode.Sum)
            if not is_fit or not self._memory.layout.is_exact:
                raise TypeError(
                    f"{self!r} cannot be a rigel.{mode.name}: that needs regular strides, and "
                    "float32, float64, int32, int64 or uint8; a sum may be complex too"
                )
            self._set_reduction(REDUCTIONS[mode], TYPE_CODES[self.dtype])
            self._reduction = mode
            self._modes |= mode if self._modes else 0
        if self._watch:
            self._watch.guard(mode)

    def _wait_unless_guarded(self) -> str:
        """Comes after such a task. Gives the type of the alias that has made it wait, if any."""
        kind: str = self._watch.unguarded if self._watch else ""
        if kind:
            self._watch.give_back()
        return kind


class Hold:
    """What Data.hold gives, for a `with` statement."""

    __module__ = "rigel"

    def __init__(self, held: Data, mode: Mode) -> None:
        self._held, self._mode = held, mode
        self._loans: list[NDArray[Any]] = []

    def __enter__(self) -> NDArray[Any]:
        held = self._held
        held._check(self._mode)
        if held._memory.device != _runtime.HOST:  # the hold has a copy of the program's array
            held._watch.guard(self._mode)
        lent = held._acquire("Data.hold", self._mode)
        try:
            _threads.after_wait()
            self._loans.append(lent)
        except BaseException:  # such as Ctrl-C
            held._release()
            raise
        return lent

    def __exit__(self, *_: object) -> None:
        try:
            _core.end_loan(self._loans.pop())
        finally:
            self._held._release()


def _register(memory: _memory.Memory, watch: _guard.Watch | None, name: str | None) -> Data:
    made = Data(memory, memory.layout.axes, watch, name)
    _memory.register(made, memory, name)
    if made.dtype in TYPE_CODES and memory.layout.is_exact:
        made._set_type(TYPE_CODES[made.dtype])
    return made


def _end(watch: _guard.Watch, keeper: object) -> None:
    """Until this call, the handle has a reference to what keeps its memory alive."""
    watch.remove_user()


def data(array: Any, name: str | None = None) -> Data:
    """Gives an array to Rigel, without a copy. The name is for messages and pictures.

    It may be any array with the buffer protocol or DLPack, on the host or on a GPU. Anything else,
    such as a number or a list, is first made into a NumPy array.
    """
    if issubclass(type(array), Data):
        return array  # type: ignore[no-any-return]
    _runtime.start()
    array = array if _memory.is_array(array) else np.array(array)
    memory = _memory.find(array)
    watch = _guard.add_user(array, memory)
    try:
        made = _register(memory, watch, name)
        made._call_at_end(functools.partial(_end, watch, memory.keeper))
    except BaseException:
        watch.remove_user()
        raise
    return made


def of_bare(array: Any) -> Data:
    """rigel.data for a task's argument. Pending calls on the same elements share it."""
    if not _memory.is_ndarray(array):
        return data(array)
    view = _core.plain_view(array)
    key = view.ctypes.data, view.shape, view.strides, view.dtype, view.flags.writeable
    watch = _guard.watch_of(array)
    known: Data | None = watch.made.get(key) if watch else None
    if watch and known is not None and known._epoch == _core.epoch():
        watch.add_view(array)
        return known
    made = data(array)
    made._watch.made[key] = made
    return made


def empty(
    shape: Shape,
    dtype: DTypeLike = float,
    order: Literal["C", "F"] = "C",
    name: str | None = None,
) -> Data:
    """Data with no values, which takes memory only where it is used. It is first written as Out."""
    model = np.broadcast_to(np.empty((), dtype), shape)
    memory = _memory.find(model)
    strides = _layout.dense_strides(model.shape, model.itemsize, order)
    layout = _layout.of_array(model.shape, strides, model.itemsize)
    _runtime.start()
    return _register(memory._replace(address=0, layout=layout, is_writable=True), None, name)


def zeros(
    shape: Shape, dtype: DTypeLike = float, order: Literal["C", "F"] = "C", name: str | None = None
) -> Data:
    """Data over a new array of zeros."""
    return data(np.zeros(shape, dtype, order), name)
