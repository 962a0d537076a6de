"""Rigel's failures as exceptions, and the exceptions of bodies on their way to a wait.

Rigel carries a task's failure as text, to the tasks that follow it and to the data that it wrote.
So a body's exception is kept here under a number, and the text has that number.
"""

import collections
import itertools
import linecache
import os
import re
import traceback
from types import TracebackType
from typing import NoReturn


class Error(RuntimeError):
    """A call or a task that Rigel refused, or a device that failed."""

    __module__ = "rigel"


class Deadlock(Error):
    """The call could never return, and had no effect. The message has the cycle."""

    __module__ = "rigel"


class Cancelled(Error):
    """The task was cancelled, or follows one that was."""

    __module__ = "rigel"


_BY_STATUS = {"RIGEL_EDEADLOCK": Deadlock, "RIGEL_ECANCELED": Cancelled}
_NUMBER = re.compile(rb"\[exception (\d+)\] ")
_WORDS = {
    r"\bRIGEL_W\b": "rigel.Out",
    r"Rigel is not running: .*": "Rigel has shut down",
    r"registered without a buffer": "made by rigel.empty",
    r"; use rigel_acquire_async": "; make the data one of the task's arguments",
    r"forked after rigel_init .*": "forked after Rigel had started, and has none of its workers; "
    'use multiprocessing.get_context("spawn"), or fork before the first task or rigel.data',
}
_PACKAGE = os.path.dirname(__file__) + os.sep

_numbers = itertools.count(1)
_kept: dict[int, tuple[BaseException, TracebackType | None]] = {}
_unseen: dict[int, None] = {}  # those that nothing has raised yet, the oldest first
# The others. Past so many, the oldest is raised again only as an Error with its text.
_seen: collections.deque[int] = collections.deque()
_MOST_SEEN = 100
_other_seen: collections.deque[bytes] = collections.deque(maxlen=100)  # Rigel's own messages


def name_for_reports(file: str) -> bytes | None:
    """None for the package's own files, whose lines say nothing to the reader of a report."""
    return None if file.startswith(_PACKAGE) else os.fsencode(file)


def _add_note(error: BaseException, note: str) -> None:
    """add_note, also for an exception that is a frozen dataclass."""
    error.__dict__.setdefault("__notes__", []).append(note)


def keep(
    error: BaseException, frames: TracebackType | None, task: str, file: bytes, line: int
) -> bytes:
    """Keeps a body's exception, and gives the text that stands for it."""
    name = os.fsdecode(file)
    source = linecache.getline(name, line).strip()
    note = f'The task {task} was submitted from\n  File "{name}", line {line}'
    if isinstance(error, StopIteration):  # it would quietly end the loop that asks for results
        cause, error = error.with_traceback(frames), RuntimeError("a body raised StopIteration")
        error.__cause__ = cause
    _add_note(error, f"{note}\n    {source}" if source else note)
    traceback.clear_frames(frames)  # or their variables would keep memory until shutdown
    number = next(_numbers)
    _kept[number] = error, frames
    _unseen[number] = None
    summary = traceback.format_exception_only(error)[0].strip()
    return f"[exception {number}] {summary:.200}".encode(errors="backslashreplace")


def _see(number: int) -> None:
    if number in _unseen:
        _unseen.pop(number, None)
        _seen.append(number)
    while len(_seen) > _MOST_SEEN:
        _kept.pop(_seen.popleft(), None)


def _take(number: int) -> BaseException:
    error, frames = _kept[number]
    _see(number)
    return error.with_traceback(frames)


def _number_in(message: bytes) -> int | None:
    found = _NUMBER.search(message)
    return int(found[1]) if found and int(found[1]) in _kept else None


def from_status(status: str, message: bytes) -> BaseException:
    """The exception for a failed call. The failure counts as seen from here on."""
    if (number := _number_in(message)) is not None:
        return _take(number)
    _other_seen.append(message)
    text = message.decode(errors="backslashreplace")
    for in_c, in_python in _WORDS.items():
        text = re.sub(in_c, in_python, text)
    return _BY_STATUS.get(status, Error)(text)


def raise_status(status: str, message: bytes) -> NoReturn:
    raise from_status(status, message)


def has_unseen() -> bool:
    return bool(_unseen)


def raise_unseen() -> None:
    """Raises the oldest exception of a body that the program has not been given, if any."""
    numbers = list(_unseen.copy())
    if numbers:
        raise _take(numbers[0])


def first_unseen(status: str, message: bytes) -> BaseException | None:
    """What a wait for all tasks is to raise, given Rigel's first failure. All count as seen."""
    cause = message.partition(b": ")[2]  # after the call's own name and line
    is_news = status not in ("RIGEL_OK", "RIGEL_ECANCELED") and not _NUMBER.search(message)
    if is_news and not any(cause in seen for seen in _other_seen.copy()):
        error = from_status(status, message)
    elif numbers := list(_unseen.copy()):
        error = _take(numbers[0])
    else:
        return None
    if _unseen:
        _add_note(
            error, f"{len(_unseen):,} more {'tasks' if len(_unseen) > 1 else 'task'} raised too."
        )
        for number in list(_unseen.copy()):
            _see(number)
    return error


def forget() -> None:
    _kept.clear()
    _seen.clear()
    _other_seen.clear()
    _unseen.clear()
