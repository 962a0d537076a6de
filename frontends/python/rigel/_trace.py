"""Recording the tasks of a `with` block, for pictures of their order and their times."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core, _layout, _pictures, _runtime
from ._data import Data
from ._errors import Error
from ._future import NO_LIMIT, Future
from ._modes import REDUCTIONS, Mode

MOST_TASKS = 20_000  # that a trace records
MOST_IN_GRAPH = 500

_current: "Trace | None" = None


class _Access(NamedTuple):
    """Stands for an operand, without keeping its memory alive."""

    space: object  # accesses can overlap only if these are equal
    root: int
    box: tuple[slice, ...]  # within the root
    span: tuple[int, int]  # of the root's bytes
    mode: Mode

    def overlaps(self, other: "_Access") -> bool:
        if self.root != other.root:
            return self.span[0] < other.span[1] and other.span[0] < self.span[1]
        return all(
            a.start < b.stop and b.start < a.stop for a, b in zip(self.box, other.box, strict=True)
        )

    def conflicts_with(self, other: "_Access") -> bool:
        shares = self.mode == other.mode and (self.mode in REDUCTIONS or self.mode == Mode.Commute)
        return (self.mode.writes or other.mode.writes) and not shares and self.overlaps(other)


class _Record(NamedTuple):
    name: str
    future: Future[Any]
    accesses: list[_Access]
    after: list[Future[Any]]


class Trace:
    """The tasks of a `with rigel.trace()` block. A notebook shows both of its pictures."""

    __module__ = "rigel"

    def __init__(self) -> None:
        self._records: list[_Record] = []
        self._count = 0
        self._workers: list[str] = []
        self._roots: dict[int, _layout.Layout] = {}

    def __enter__(self) -> "Trace":
        global _current
        if _current:
            raise Error("another rigel.trace is recording")
        self._workers = _runtime.workers()
        _current = self
        _core.set_tracing(True)
        return self

    def __exit__(self, *_: object) -> None:
        global _current
        _current = None
        _core.set_tracing(False)

    def _access(self, data: Data, mode: Mode) -> _Access:
        memory = data._memory
        layout = self._roots[id(memory.layout)] = memory.layout  # so that its id stays its own
        size = sum((n - 1) * s for n, s in zip(layout.lengths, layout.strides, strict=True))
        span = (
            (memory.address, memory.address + size + layout.strides[0]) if data._watch else (0, 0)
        )
        return _Access(id(data._watch), id(layout), data.slices, span, mode)

    def _title(self, shown: int) -> str:
        return f"{shown:,} tasks" if shown == self._count else f"{shown:,} of {self._count:,} tasks"

    def graph(self) -> _pictures.Picture:
        """The first 500 tasks, with an arrow from each to those that must wait for it."""
        records = self._records[:MOST_IN_GRAPH]
        edges = []
        ancestors: list[int] = []  # a bit for each task that one follows, directly or not
        for late, record in enumerate(records):
            reached = 0
            for early in reversed(range(late)):
                if not reached >> early & 1 and _follows(record, records[early]):
                    edges.append((early, late))
                    reached |= ancestors[early] | 1 << early
            ancestors.append(reached)
        return _pictures.graph(self._title(len(records)), [r.name for r in records], edges)

    def timeline(self) -> _pictures.Picture:
        """When each task ran, and on which worker. This waits for the tasks."""
        bars = []
        for record in self._records:
            record.future._wait(NO_LIMIT)
            worker, start, end = record.future._timing()
            if start:
                lane = self._workers[worker] if worker >= 0 else "blocking"
                bars.append(_pictures.Bar(record.name, lane, start, end))
        return _pictures.timeline(self._title(len(self._records)), self._workers, bars)

    def _repr_html_(self) -> str:
        return f"<div>{self.graph().svg}</div><div>{self.timeline().svg}</div>"


def _follows(late: _Record, early: _Record) -> bool:
    pairs = itertools.product(late.accesses, early.accesses)
    return any(future is early.future for future in late.after) or any(
        a.space == b.space and a.conflicts_with(b) for a, b in pairs
    )


def record(
    name: str, future: Future[Any], operands: Sequence[tuple[Data, Mode]], after: list[Future[Any]]
) -> None:
    trace = _current
    if trace:
        trace._count += 1
        if len(trace._records) < MOST_TASKS:
            accesses = [trace._access(d, mode) for d, mode in operands if mode != Mode.Scratch]
            trace._records.append(_Record(name, future, accesses, after))


def trace() -> Trace:
    """`with rigel.trace() as trace:` records up to 20,000 tasks, for its graph and timeline."""
    return Trace()
