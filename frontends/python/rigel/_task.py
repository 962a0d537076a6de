"""Tasks: functions whose calls return at once, and run when their arrays are ready."""

import copy
import dataclasses
import functools
import inspect
import sys
import types
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar, overload

from . import _core, _data, _gpu, _memory, _runtime, _trace
from ._compiled import Compiled
from ._data import Data
from ._errors import Error
from ._future import Future
from ._modes import Mode, mode_of

R = TypeVar("R")
Where = Literal["cpu", "gpu"] | int | None

_ON_CPU, _ON_GPU = 1, 2  # as rigel_task.on
_MOST_PLANS = 1024  # of one task; past that, they are made anew

# For each argument: the type and length of a list that is passed as its items, or None.
Nesting = tuple[tuple[type, int] | None, ...]


@dataclasses.dataclass
class _Bodies:
    """What a task shares with the variants that Task.options makes."""

    cpu: Callable[..., Any] | Compiled | None
    gpu: Callable[..., Any] | None = None
    library: _gpu.LibraryName | None = None
    variants: dict[tuple[Where, int], "Task[Any]"] = dataclasses.field(default_factory=dict)


class Plan(_core.Plan):
    """A task as it is called with one shape of arguments."""

    modes: list[Mode]
    on: int


class _Traits(NamedTuple):
    """The codelet's fields, in the order that a Plan takes them."""

    blocks: bool
    one_stream: bool
    timeout: float


class Task(Generic[R]):
    """What @rigel.task makes of a function. Calling it submits a task, and gives its Future."""

    __module__ = "rigel"

    def __init__(self, function: Callable[..., R], bodies: _Bodies, traits: _Traits) -> None:
        plain = getattr(function, "py_func", function)  # of a function that Numba compiles
        if not callable(function) or isinstance(function, Task):
            raise TypeError(f"rigel.task takes a function, not {function!r}")
        if inspect.iscoroutinefunction(plain) or inspect.isgeneratorfunction(plain):
            raise TypeError("a task cannot be a coroutine or a generator, whose call runs nothing")
        functools.update_wrapper(self, function, updated=())
        self.function = function
        self._name = getattr(function, "__name__", type(function).__name__)
        self._signature, self._modes = _read_signature(plain)
        self._defaults = {
            name: parameter.default
            for name, parameter in self._signature.parameters.items()
            if type(parameter.default) is Data or _memory.is_ndarray(parameter.default)
        }
        self._bodies, self._traits = bodies, traits
        self._on: Where = None
        self._priority = 0
        self._plans: dict[object, Plan] = {}
        bodies.variants[None, 0] = self

    def __call__(self, *args: Any, **kwargs: Any) -> Future[R]:
        future: Future[R] = Future()
        if kwargs:
            plan, values = self._plans.get((len(args), *kwargs)), (*args, *kwargs.values())
        else:
            plan, values = self._plans.get(len(args)), args
        if plan is None or not plan.try_submit(future, values):
            self._submit(future, args, kwargs)
        return future

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __repr__(self) -> str:
        return f"<rigel.Task {self._name}>"

    def gpu(self, library: _gpu.LibraryName = "cupy") -> Callable[[Callable[..., Any]], "Task[R]"]:
        """`@name.gpu("cupy")` gives the task a body of its own for GPUs, with those arrays."""
        if callable(library):  # used without parentheses
            return self.gpu()(library)
        _gpu.check_name(library)

        def add(function: Callable[..., Any]) -> "Task[R]":
            self._bodies.gpu, self._bodies.library = function, library
            for variant in self._bodies.variants.values():
                variant._plans.clear()
            return self

        return add

    def options(self, *, on: Where = None, priority: int = 0) -> "Task[R]":
        """The same task, placed on "cpu", on "gpu" or on one GPU by its index, or with a priority.

        Among tasks that are ready, one with a higher priority runs first.
        """
        variants = self._bodies.variants
        key = self._on if on is None else on, priority or self._priority
        if key not in variants:
            if on not in (None, "cpu", "gpu") and not (isinstance(on, int) and on >= 0):
                raise ValueError(f'on= is "cpu", "gpu" or the index of a GPU, not {on!r}')
            if len(variants) > _MOST_PLANS:
                self._bodies.variants = variants = {(None, 0): variants[None, 0]}
            variant = variants[key] = copy.copy(self)
            variant._on, variant._priority, variant._plans = *key, {}
        return variants[key]

    # ---- Calls that the binding's fast path has declined -----------------------------------------

    def _submit(self, future: Future[R], args: Sequence[Any], kwargs: dict[str, Any]) -> None:
        if _core.is_in_body():
            future._end_with(self._call_now(args, kwargs))
            return
        _runtime.start()
        if isinstance(self._bodies.cpu, Compiled):
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args, kwargs = bound.args, bound.kwargs
        elif self._defaults:
            given = self._signature.bind(*args, **kwargs).arguments
            kwargs = kwargs | {n: v for n, v in self._defaults.items() if n not in given}
        values = [*args, *kwargs.values()]
        plan = self._plan(len(args), tuple(kwargs), None)
        nesting = tuple(map(_nesting_of, values, plan.modes))
        if any(nesting):
            plan = self._plan(len(args), tuple(kwargs), nesting)
            values = [v for i, each in enumerate(values) for v in (each if nesting[i] else [each])]

        made: dict[int, Data] = {}
        values = [self._operand(v, mode, made) for v, mode in zip(values, plan.modes, strict=True)]
        operands = [
            (value, mode or Mode.In)
            for value, mode in zip(values, plan.modes, strict=True)
            if isinstance(value, Data)
        ]
        on = self._place(plan, [data for data, _ in operands])
        if isinstance(self._bodies.cpu, Compiled):
            self._bodies.cpu.bind(future, values)
        for data, mode in operands:
            data._prepare(mode)
        plan.submit(future, tuple(values), on)
        for data, mode in operands:
            data._prepare(mode)  # another thread may just have taken the array back
        for data in made.values():
            # Other libraries' arrays cannot be guarded against every use, so the call waits.
            if data._watch.memory:
                data._watch.give_back()
        for data, _ in operands:
            if kind := data._wait_unless_guarded():
                warnings.warn(
                    f"calls on {data!r} wait for their tasks, since the program has an object of "
                    f"type {kind} with the same memory, whose use Rigel cannot see; for calls that "
                    "return at once, give Rigel numpy.asarray of it, and drop that object",
                    stacklevel=3,
                )
        _trace.record(self._name, future, operands, [v for v in values if isinstance(v, Future)])

    def _call_now(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """A task that a body calls is a plain call, as it would be in a sequential program."""
        function = self._bodies.gpu if _core.stream() else self._bodies.cpu
        if not callable(function):
            raise Error(f"a body called {self._name}, which has no Python function for its worker")

        def value_of(value: Any) -> Any:
            return value.result() if type(value) is Future else value

        return function(*map(value_of, args), **{key: value_of(v) for key, v in kwargs.items()})

    def _operand(self, value: Any, mode: Mode, made: dict[int, Data]) -> Any:
        """Makes data of an array. `made` has what this call has made so far, by the array's id."""
        if type(value) is Future:
            if mode > Mode.In:
                raise TypeError(
                    f"{self._name} cannot take a future as rigel.{mode.name}; give it rigel.data"
                )
            if value.done() and value._epoch != _core.epoch():
                value.result()  # Rigel no longer knows whether it failed
            return value
        if value is None or type(value) is Data:
            return value
        if not mode and not (_memory.is_ndarray(value) and not value.dtype.hasobject):
            return value
        if mode.writes and not _memory.is_array(value):
            raise TypeError(
                f"{self._name} writes an argument as rigel.{mode.name}, so that must be an array "
                f"or rigel.Data, not {type(value).__name__}"
            )
        if id(value) not in made:
            made[id(value)] = _data.of_bare(value)
        return made[id(value)]

    def _place(self, plan: Plan, operands: list[Data]) -> int:
        """Keeps a task on the CPUs if a GPU could not have its data."""
        as_tensor = self._bodies.library == "torch"
        for data in operands if as_tensor and self._shares_function() else []:
            if reason := data._why_no_tensor():
                raise ValueError(f"{self._name} cannot have {data!r} as a tensor: {reason}")
        for data in operands:
            reason = data._why_host_only(as_tensor)
            if reason and (plan.on > _ON_CPU or self._bodies.cpu is None):
                raise ValueError(f"{self._name} cannot have {data!r} on a GPU: {reason}")
            if reason:
                return _ON_CPU
        return plan.on

    def _shares_function(self) -> bool:
        return self._bodies.cpu is self._bodies.gpu

    # ---- Plans -----------------------------------------------------------------------------------

    def _plan(self, count: int, keywords: tuple[str, ...], nesting: Nesting | None) -> Plan:
        key = (count, keywords, nesting) if nesting else (count, *keywords) if keywords else count
        plan = self._plans.get(key)
        if plan is None or plan.epoch != _core.epoch():
            if len(self._plans) > _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = self._make_plan(count, keywords, nesting)
        return plan

    def _modes_of(self, count: int, keywords: Sequence[str]) -> list[Mode]:
        places = range(count + len(keywords))
        try:
            bound = self._signature.bind(
                *places[:count], **dict(zip(keywords, places[count:], strict=True))
            )
        except TypeError as error:
            raise TypeError(f"{self._name}(): {error}") from None
        modes = [Mode.NONE] * len(places)
        for name, held in bound.arguments.items():
            several = held.values() if isinstance(held, dict) else held
            for place in [held] if isinstance(held, int) else several:
                modes[place] = self._modes[name]
        return modes

    def _make_plan(self, count: int, keywords: tuple[str, ...], nesting: Nesting | None) -> Plan:
        bodies, modes = self._bodies, self._modes_of(count, keywords)
        cpu, gpu = bodies.cpu, bodies.gpu
        if nesting:
            if isinstance(cpu, Compiled):
                raise TypeError(f"the C function of {self._name} cannot take a list of arrays")
            modes = [
                m for m, n in zip(modes, nesting, strict=True) for _ in range(n[1] if n else 1)
            ]
            cpu = cpu and _regrouped(cpu, nesting, keywords)
            gpu = gpu and _regrouped(gpu, nesting, keywords)
            keywords = ()
        on = {None: 0, "cpu": _ON_CPU, "gpu": _ON_GPU}.get(self._on)  # type: ignore[arg-type]
        on = 4 * int(self._on or 0) + 3 if on is None else on  # RIGEL_ON_DEVICE
        plan = Plan(self._name, modes, keywords, self._priority, on, *self._traits)
        plan.modes, plan.on = modes, on

        wants_tensors = bodies.library == "torch" and self._shares_function()
        if callable(cpu) and wants_tensors:
            cpu = _gpu.with_tensors(cpu, modes, keywords)
        if cpu:
            plan.set_cpu(cpu, isinstance(cpu, Compiled), wants_tensors)
        if gpu and bodies.library and on != _ON_CPU:
            library, devices, refusals = _gpu.load(bodies.library)
            if library and devices:
                plan.set_gpu(gpu, library, devices)
            elif not cpu or (refusals and on):
                raise Error(f"{self._name} needs a GPU: {refusals or 'Rigel has found none'}")
            elif refusals:
                warnings.warn(f"{self._name} runs on the CPUs: {refusals}", stacklevel=5)
        elif not cpu:
            raise Error(f"{self._name} has no body for a CPU, and is not sent to a GPU")
        return plan


def _read_signature(function: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Mode]]:
    try:
        if sys.version_info >= (3, 14):  # an annotation may name what is not defined
            import annotationlib

            signature = inspect.signature(
                function, annotation_format=annotationlib.Format.FORWARDREF
            )
        else:
            signature = inspect.signature(function)
    except ValueError:  # a built-in function that does not say
        signature = inspect.signature(lambda *args, **kwargs: None)
    names = getattr(inspect.unwrap(function), "__globals__", {})
    modes = {name: mode_of(p.annotation, names) for name, p in signature.parameters.items()}
    return signature, modes


def _nesting_of(value: Any, mode: Mode) -> tuple[type, int] | None:
    if type(value) not in (list, tuple):
        return None
    has_arrays = mode and (not value or _memory.is_array(value[0]))
    return (type(value), len(value)) if has_arrays or _core.has_nested_operand(value) else None


def _regrouped(
    function: Callable[..., Any], nesting: Nesting, keywords: Sequence[str]
) -> Callable[..., Any]:
    def body(*flat: Any) -> Any:
        items = iter(flat)
        values = [n[0](next(items) for _ in range(n[1])) if n else next(items) for n in nesting]
        return _gpu.call(function, values, keywords)

    return body


@overload
def task(function: Callable[..., R], /) -> Task[R]: ...


@overload
def task(
    *,
    cpu: Any = True,
    gpu: _gpu.LibraryName | None = None,
    blocks: bool = False,
    one_stream: bool = True,
    timeout: float | None = None,
) -> Callable[[Callable[..., R]], Task[R]]: ...


def task(
    function: Callable[..., R] | None = None,
    /,
    *,
    cpu: Any = True,
    gpu: _gpu.LibraryName | None = None,
    blocks: bool = False,
    one_stream: bool = True,
    timeout: float | None = None,
) -> Task[R] | Callable[[Callable[..., R]], Task[R]]:
    """Makes a function a task. Its annotations, such as rigel.In, say how it uses each array.

    gpu: "cupy", "torch" or "interface" lets the function run on a GPU too, with such arrays.
    cpu: False keeps it off the CPUs. A ctypes function or a Numba cfunc runs there in its place.
    blocks: it mostly waits, for files or the network, so it gets a thread that is no worker's.
    one_stream: False lets it overlap other tasks on a GPU. It must then share nothing with them
        but its arguments: no workspace or model, nor CuPy's FFT plans or random generator.
    timeout: the seconds after which a running task fails.
    """
    if gpu is not None:
        _gpu.check_name(gpu)

    def decorate(function: Callable[..., R]) -> Task[R]:
        name = getattr(function, "__name__", "the task")
        on_cpu = function if cpu is True else None if cpu is False else Compiled(cpu, name)
        bodies = _Bodies(on_cpu, function if gpu else None, gpu)
        return Task(function, bodies, _Traits(blocks, one_stream, timeout or 0))

    return decorate if function is None else decorate(function)
