"""The future that a task's call returns."""

import sys
import threading
from collections.abc import Callable, Generator
from typing import Any, Generic, TypeVar

from . import _core, _errors, _threads

T = TypeVar("T", covariant=True)
NO_LIMIT = 1e9  # RIGEL_NO_LIMIT

_lock = threading.Lock()
# By the id of a pending future: its callbacks, each with the event loop that added it, or None.
_callbacks: dict[int, list[tuple[Callable[[Any], object], Any]]] = {}


class Future(_core.Job, Generic[T]):
    """The end of a task, and what its body returned.

    A task that is given a future runs after that one, and its body gets the value. A coroutine can
    await it.
    """

    __module__ = "rigel"
    __slots__ = ("__weakref__",)

    def result(self, timeout: float | None = None) -> T:
        """Waits, and gives the body's value or raises its exception. `timeout` is in seconds."""
        error = self.exception(timeout)
        if error is not None:
            raise error
        return self._value()  # type: ignore[no-any-return]

    def exception(self, timeout: float | None = None) -> BaseException | None:
        """Waits, and gives what result would raise, or None."""
        if not self._wait(NO_LIMIT if timeout is None else max(timeout, 0)):
            raise TimeoutError(f"the task has not ended after {timeout} s")
        _threads.after_wait()
        status, message = self._outcome()
        return None if status == "RIGEL_OK" else _errors.from_status(status, message)

    def cancel(self) -> bool:
        """Keeps the task from starting, if it has not. What it would have written is then lost."""
        return self._cancel()

    def cancelled(self) -> bool:
        return self.done() and self._outcome()[0] == "RIGEL_ECANCELED"

    def add_done_callback(self, callback: Callable[["Future[T]"], object]) -> None:
        """Calls callback(future) when the task has ended, or at once if it has.

        That is in the event loop, if one is running here, and otherwise on a thread of Rigel's.
        """
        asyncio = sys.modules.get("asyncio")  # which is slow to import
        loop = asyncio and asyncio._get_running_loop()
        with _lock:
            is_pending = self._watch()
            if is_pending:
                _callbacks.setdefault(id(self), []).append((callback, loop))
        if not is_pending:
            callback(self)

    def remove_done_callback(self, callback: Callable[["Future[T]"], object]) -> None:
        with _lock:
            if id(self) in _callbacks:
                _callbacks[id(self)] = [e for e in _callbacks[id(self)] if e[0] != callback]

    def _notify(self) -> None:
        with _lock:
            callbacks = _callbacks.pop(id(self), [])
        for callback, loop in callbacks:
            try:
                if not loop:
                    callback(self)
                elif not loop.is_closed():
                    loop.call_soon_threadsafe(callback, self)
            except Exception:
                sys.excepthook(*sys.exc_info())

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio

        ended = asyncio.Event()
        self.add_done_callback(lambda _: ended.set())
        yield from ended.wait().__await__()
        return self.result()

    def __eq__(self, other: object) -> bool:
        if other is not None and not isinstance(other, Future):
            raise TypeError("a future is not its value; compare its .result()")
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        raise TypeError("a future is neither true nor false; ask for its .result()")

    def __repr__(self) -> str:
        return f"<rigel.Future, {'ended' if self.done() else 'pending'}>"
