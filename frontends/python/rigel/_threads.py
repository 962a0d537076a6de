"""Holds BLAS and OpenMP to one thread in bodies, since every core has a worker already.

OpenMP's count belongs to a thread, so a worker sets its own. That of OpenBLAS belongs to the
process. So it is 1 from a submit until a wait finds that no task is left.
"""

import sys
import threading
from typing import Any

import threadpoolctl

from . import _core

_lock = threading.RLock()
_libraries: list[Any] = []
_modules_seen = 0
_usual: dict[str, tuple[Any, int]] = {}  # each limited BLAS, with its count before that


def find_libraries(again: bool = False) -> list[Any]:
    """The search takes milliseconds, so it is repeated only after an import."""
    global _libraries, _modules_seen
    if again or _modules_seen != len(sys.modules):
        _modules_seen = len(sys.modules)
        _libraries = threadpoolctl.ThreadpoolController().lib_controllers
    return _libraries


def _set(library: Any, count: int) -> None:
    """threadpoolctl lets only one thread set OpenBLAS's count, until that one resigns."""
    resign = getattr(library, "clear_controlling_thread", lambda force: None)
    resign(force=True)
    library.set_num_threads(count)
    resign(force=True)


def limit() -> None:
    with _lock:
        for library in find_libraries():
            if library.user_api == "blas" and library.filepath not in _usual:
                _usual[library.filepath] = library, library.get_num_threads()
                _set(library, 1)


def limit_worker() -> None:
    # PyTorch sets a thread's count at its first use there, so that must come first.
    get_torch_threads = getattr(sys.modules.get("torch"), "get_num_threads", None)
    if get_torch_threads:
        get_torch_threads()
    with _lock:
        limit()  # a body may have imported another
        for library in find_libraries():
            _set(library, 1)


def after_wait() -> None:
    _core.run_deferred()
    ended, submitted = _core.counts()
    if ended == submitted and not _core.is_in_body():
        restore()


def restore() -> None:
    with _lock:
        _core.forget_limits()
        while _usual:
            library, count = _usual.popitem()[1]
            _set(library, count)
