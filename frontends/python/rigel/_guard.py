"""Keeps the program from seeing stale values through an array that it has given to tasks.

rigel.data(a) makes no copy, so `a` and the tasks share memory. Once a task has been submitted on
it, `a` is *guarded*: it has another type, whose every operation first waits for those tasks, brings
their results home and gives `a` its own type back. So the program gets the sequential answer, and
an array that it leaves alone costs nothing.

A plain ndarray's other type is no subclass of it, since NumPy would read a subclass without asking.
Arrays of other libraries get a subclass of their own type. For what neither way can guard, such as
a bytearray, each call waits for its task.

A watch looks after one owner of memory and its views, which are guarded and given back together.
The binding knows all of NumPy's views; of other libraries' arrays, a watch has those that Rigel has
been given.
"""

import dis
import sys
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _errors, _memory, _runtime, _threads, _views
from ._modes import Mode

_lock = threading.RLock()  # never held across a wait
_watches: dict[int, "Watch"] = {}  # by the id of their owner
_of_others: dict[int, "Watch"] = {}  # by the id of a guarded array that is no plain ndarray
_dropped = threading.local()  # see take_back_for_buffer
_subclasses: dict[type, type] = {}  # the guarded type for a type
_originals: dict[type, type] = {}  # and the reverse
_set_class = object.__dict__["__class__"].__set__

# Reading these says nothing about the values.
_METADATA = frozenset(["shape", "dtype", "ndim", "size", "itemsize", "nbytes", "strides", "device"])
_BINARY = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor divmod".split()
_OPERATORS = [prefix + name for name in _BINARY for prefix in ("", "r", "i")] + (
    "lt le eq ne gt ge neg pos abs invert bool int float complex index getitem setitem iter "
    "len contains repr str format copy deepcopy reduce reduce_ex setattr dir array"
).split()


class Watch(_core.Gate):
    def __init__(self, owner: object) -> None:
        super().__init__(owner)
        self.views: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        # The data that calls have made of bare arrays, for as long as their tasks have it.
        self.made: weakref.WeakValueDictionary[object, Any] = weakref.WeakValueDictionary()
        self.users = 0  # handles that have not ended
        self.has_ended_user = False
        self.is_guarded = False
        self.is_written = False  # by a task, since it was guarded
        self.uses = 0  # calls of guard
        self.memory: _memory.Memory | None = None  # of an owner that is another library's array
        self.given = ""  # the type of something that Rigel was given, and cannot guard
        self.unguarded = ""  # while it is guarded, the type of any alias that is not

    def add_view(self, array: object) -> None:
        with _lock:
            if self.memory and array is not self.owner:
                self.views[id(array)] = array
            if self.is_guarded:
                _set_guarded(array, self)

    def add_unguardable(self, value: object) -> None:
        """For something like a bytearray that Rigel is given. Calls wait from now on."""
        with _lock:
            self.given = type(value).__name__
            self._note_unguarded(self.given)

    def remove_user(self) -> None:
        with _lock:
            self.users -= 1
            self.has_ended_user = True
            # The ended handle can no longer say that a task failed to write it.
            if not self.users and not (self.is_guarded and _errors.has_unseen()):
                self._set_guarded(False)

    def guard(self, mode: Mode) -> None:
        """Comes before a task that uses the memory in that mode, and again after its submit."""
        if not self.is_guarded and self.memory and self.memory.device != _runtime.HOST:
            _register(_memory.find(self.owner))  # this waits for the program's own kernels
        if not self.is_guarded and not self.memory and self.other_references():
            _views.add_new_subclasses()
        with _lock:
            if not self.is_guarded:
                self._set_guarded(True)
            self.modes |= mode
            self.is_written |= mode.writes
            self.uses += 1

    def give_back(self) -> None:
        """Waits for the tasks on this memory, and makes it the only copy.

        It stays guarded if another thread has submitted a task on it meanwhile.
        """
        with _lock:
            self.modes = 0  # so such a submit comes through guard
            uses = self.uses
        memory = self._all_memory()
        # Rigel orders handles that overlap, so one more over all the memory follows the others.
        handle = _register(memory)
        if memory.device != _runtime.HOST:
            handle._return_to(memory.device)
        else:
            handle._acquire("the use of an array that tasks have", Mode.InOut)
            handle._release()
        with _lock:
            # Once this watch has ended, the guard may be a newer one's.
            if self.uses == uses and self.is_guarded:
                self._set_guarded(False)

    def unguard(self) -> None:
        with _lock:
            if self.is_guarded:
                self._set_guarded(False)

    def _set_guarded(self, is_guarded: bool) -> None:
        self.is_guarded = is_guarded
        self.modes, self.is_written = 0, False
        alias = ""
        if self.memory:
            for array in [self.owner, *self.views.values()]:
                _set_guarded(array, self if is_guarded else None)
        else:
            alias = _core.guard_owner(self, is_guarded)
        self._note_unguarded(alias or self.given)
        if not is_guarded and not self.users and _watches.get(id(self.owner)) is self:
            del _watches[id(self.owner)]

    def _note_unguarded(self, kind: str) -> None:
        """An alias of that type does no harm if nobody can write the memory."""
        is_harmful = self.is_guarded and kind and self._all_memory().is_writable
        self.unguarded = kind if is_harmful else ""

    def _all_memory(self) -> _memory.Memory:
        return self.memory or _memory.of_owner(self.owner)


def _register(memory: _memory.Memory) -> _core.Handle:
    handle = _core.Handle(memory.dtype, memory.layout.axes, None)
    _memory.register(handle, memory, None)
    return handle


def _owner_in_library(array: Any) -> Any:
    for name in "_base", "base":  # as PyTorch and CuPy call it
        while type(base := getattr(array, name, None)) is type(array):
            array = base
    return array


def _is_lent(array: object) -> bool:
    owner = _core.owner_of(array)
    return _memory.is_ndarray(owner) and isinstance(_core.base_of(owner), _core.Handle)


def add_user(array: object, memory: _memory.Memory) -> Watch:
    """The array's watch, which keeps it alive until remove_user."""
    if _is_lent(array):
        raise ValueError("this array was lent by a hold or to a body; use the rigel.Data itself")
    # The binding tracks the subclasses of ndarray too, and says when one is in the way.
    is_tracked = _memory.is_ndarray(array) or issubclass(type(array), np.ndarray)
    if is_tracked or not hasattr(type(array), "__dlpack__"):
        owner, whole = _core.owner_of(array), None
        _views.add_older(array)
    else:
        owner = _owner_in_library(array)
        whole = memory if owner is array else _memory.find(owner)
        is_tracked = _is_guarded(array) or _subclass_of(type(array)) is not None
    with _lock:
        watch = _watches.get(id(owner)) or _watches.setdefault(id(owner), Watch(owner))
        watch.users += 1
        watch.memory = whole
        if is_tracked:
            watch.add_view(array)
        else:
            watch.add_unguardable(array)
        return watch


def watch_of(array: object) -> Watch | None:
    """For a plain ndarray, guarded or not, or another library's array that is guarded."""
    if _memory.is_ndarray(array):
        return _watches.get(id(_core.owner_of(array)))
    return _of_others.get(id(array))


def give_all_back() -> None:
    """For when no task is pending. It leaves alone what the program can no longer reach."""
    for watch in list(_watches.values()):
        is_lost = not watch.other_references() and _has_own_memory(watch.owner)
        if not watch.is_guarded or is_lost:
            continue
        if not _core.device_count() or not watch.users:
            watch.unguard()
            continue
        try:
            watch.give_back()
        except Exception:  # it is held, or poisoned: it stays guarded, and using it says why
            continue


def _has_own_memory(owner: object) -> bool:
    return _memory.is_ndarray(owner) and _core.base_of(owner) is None


def unguard_all() -> None:
    for watch in list(_watches.values()):
        watch.unguard()


# ---- The guarded types ---------------------------------------------------------------------------


def _is_guarded(value: object) -> bool:
    return type(value) is _core.GuardedArray or type(value) in _originals


def _set_guarded(array: object, watch: Watch | None) -> None:
    kind = type(array)
    if _memory.is_ndarray(array):
        _core.set_guarded(array, watch is not None)
    elif watch is None:
        _of_others.pop(id(array), None)
        if kind in _originals:
            _set_class(array, _originals[kind])
    elif watch.memory and kind not in _originals and (subclass := _subclass_of(kind)):
        _of_others[id(array)] = watch
        _set_class(array, subclass)


def take_back(array: Any) -> Any:
    """Gives what an operation on a guarded array is to work on: as a rule, the array itself."""
    is_ndarray = _memory.is_ndarray(array)
    watch = watch_of(array)
    if watch and _core.is_in_body():
        # A body cannot wait. It may read what tasks only read, such as a table that is global.
        if watch.is_written or not is_ndarray:
            raise _errors.Error(
                "a body used an array that tasks have been given; make it one of the task's "
                "arguments, or call rigel.wait first"
            )
        view = _core.plain_view(array)
        view.flags.writeable = False
        return view
    if not watch and type(array) is _core.GuardedArray and _is_lent(array):
        raise _errors.Error("this array was lent by a hold or to a body, which has ended; copy it")
    while watch and watch.is_guarded:
        watch.give_back()
        _threads.after_wait()
        if watch.has_ended_user:
            _errors.raise_unseen()
        if is_ndarray and watch.is_guarded:  # for another thread's tasks
            return _core.plain_view(array)
    with _lock:
        watch = watch_of(array)  # another thread may have begun a new one
        if not (watch and watch.is_guarded):
            _set_guarded(array, None)
            return array
    return take_back(array)


def take_back_for_buffer(array: Any) -> Any:
    """If this raises, NumPy drops the exception and asks for __array_struct__, which repeats it."""
    _dropped.error = None
    try:
        return take_back(array)
    except BaseException as error:
        _dropped.error = error
        if type(array) is np.ndarray:
            with _lock:  # the array has a watch, with no user, for its next use alone
                watch = add_user(array, _memory.find(array))
                watch.guard(Mode.In)
                watch.users -= 1
        raise


def _taken_back(value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(_taken_back(item) for item in value)
    return take_back(value) if _is_guarded(value) else value


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        usable = take_back(self)
        result = getattr(usable, name)(*args, **kwargs)
        return self if result is usable else result  # as after +=

    return method


def _array_ufunc(array: Any, ufunc: Any, method: str, *args: Any, **kwargs: Any) -> Any:
    return _array_function(array, getattr(ufunc, method), None, args, kwargs)


def _array_function(array: Any, function: Any, _: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    _taken_back(array)  # it may lie in some other container
    result = function(*_taken_back(args), **{key: _taken_back(v) for key, v in kwargs.items()})
    out = kwargs.get("out")
    out = out[0] if type(out) is tuple and len(out) == 1 else out
    return out if _memory.is_ndarray(out) and _memory.is_ndarray(result) else result


def _guard_methods(guarded: type, original: type) -> None:
    methods = {f"__{name}__": _forward(f"__{name}__") for name in _OPERATORS}
    methods.update(__array_ufunc__=_array_ufunc, __array_function__=_array_function)
    for name, method in methods.items():
        if getattr(original, name, None) is not None:
            type.__setattr__(guarded, name, method)


def _subclass_of(kind: type) -> type | None:
    """None for a type whose objects cannot change theirs."""
    immutable, subclassable = 1 << 8, 1 << 10  # bits of __flags__
    if kind not in _subclasses and kind.__flags__ & (immutable | subclassable) == subclassable:

        def get_attribute(self: Any, name: str) -> Any:
            if name in _METADATA:
                return kind.__getattribute__(self, name)  # type: ignore[call-arg]
            return getattr(take_back(self), name)

        members = {"__slots__": (), "__getattribute__": get_attribute, "__hash__": kind.__hash__}
        subclass = _subclasses[kind] = type(kind)(kind.__name__, (kind,), members)
        _originals[subclass] = kind
        _guard_methods(subclass, kind)
    return _subclasses.get(kind)


class _ClassOfTakenBack(np.ndarray[Any, Any]):
    """Makes isinstance(array, numpy.ndarray) true of a guarded array. That asks for __class__ when
    the type does not fit, but ignores an answer which is the array's type by then."""


def _is_asked_by_python() -> bool:
    """Whether the caller of a __getattribute__ is Python code that says `array.name`.

    Compiled code, such as numpy.random's, may look at the dtype and then use the memory unasked.
    """
    frame = sys._getframe(1).f_back
    if frame is None:
        return False
    code, at = frame.f_code.co_code, frame.f_lasti
    while code[at] == dis.opmap["CACHE"]:  # it may point past its instruction, into those words
        at -= 2
    return code[at] == dis.opmap["LOAD_ATTR"]


def _get_attribute(array: Any, name: str) -> Any:
    if name == "__array_struct__" and (error := _dropped.__dict__.pop("error", None)):
        raise error
    if name == "T":
        return _guarded_view(array, _core.plain_view(_core.plain_view(array).T))
    if name == "__class__" and _is_lent(array):
        return type(array)  # so that a debugger can show it
    if name == "__class__":
        take_back(array)
        return np.ndarray if _is_asked_by_python() else _ClassOfTakenBack
    is_harmless = name in _METADATA and (_is_asked_by_python() or _is_lent(array))
    return getattr(_core.plain_view(array) if is_harmless else take_back(array), name)


def _guarded_view(array: Any, view: Any) -> Any:
    """`view` comes from plain_view, so that its base is the program's own array."""
    _core.list_array(view)
    if watch := watch_of(array):
        watch.add_view(view)
    elif _is_lent(array):
        _core.set_guarded(view, True)
    return view


def _get_item(array: Any, index: Any) -> Any:
    """A slice reads no value, so a loop that hands out slices of an array need not wait."""
    parts = index if type(index) is tuple else (index,)
    is_basic = all(
        part is None or part is ... or type(part) in (int, slice) or isinstance(part, np.integer)
        for part in parts
    )
    if is_basic and not _core.is_in_body():
        view = _core.plain_view(_core.plain_view(array)[parts if ... in parts else (*parts, ...)])
        if view.ndim or ... in parts:
            return _guarded_view(array, view)
    return take_back(array)[index]


def _repr(array: Any) -> str:
    if _is_lent(array):
        return "<an array that was lent by a hold or to a body>"
    return repr(take_back(array))


_guard_methods(_core.GuardedArray, np.ndarray)
for _name, _method in {
    "__getattribute__": _get_attribute,
    "__getitem__": _get_item,
    "__repr__": _repr,
    "__hash__": None,
    "__array_finalize__": np.ndarray.__array_finalize__,  # see allocate_plain in guards.cpp
}.items():
    setattr(_core.GuardedArray, _name, _method)
