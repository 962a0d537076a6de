"""Waiting for all tasks, and the end of Rigel: by a call, or with the interpreter."""

import atexit
import os
import sys
import traceback

from . import _core, _errors, _guard, _runtime, _threads

_has_forked = False


def wait() -> None:
    """Waits for all tasks, and brings their results into the program's own arrays.

    Raises the first failure that the program has not been given yet. The exceptions of other tasks
    stay with their futures and their data, and so does rigel.Cancelled.
    """
    if not _runtime.is_running():
        return
    status, message = _core.wait_all()
    if status in ("RIGEL_EDEADLOCK", "RIGEL_ESTATE"):
        _errors.raise_status(status, message)
    failure = _errors.first_unseen(status, message)
    _threads.after_wait()
    if _core.pending():  # the end of the data that only those tasks still had
        status, message = _core.wait_all()
        failure = failure or _errors.first_unseen(status, message)
    _core.run_deferred()
    _guard.give_all_back()
    if failure is not None:
        raise failure


def cancel_all() -> None:
    """Cancels every task that has not started. What they would have written is lost."""
    if _runtime.is_running():
        _core.cancel_all()


def shutdown() -> None:
    """Waits as rigel.wait does, and stops the workers. All Data ends, and Rigel can start again."""
    if not _runtime.is_running():
        return
    try:
        wait()
    except (_errors.Deadlock, KeyboardInterrupt):
        raise
    except BaseException:
        _stop()
        raise
    _stop()


def _stop() -> None:
    status, message = _core.shut_down()
    if _runtime.is_running():
        _errors.raise_status(status, message)
    _guard.unguard_all()
    _threads.restore()
    _errors.forget()


def _at_exit() -> None:
    """Lets pending tasks end, unless the program has died of an exception or is interrupted."""
    has_died = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    _runtime.has_exited = True
    try:
        if _has_forked:
            return
        try:
            if has_died:
                cancel_all()
            shutdown()
        except KeyboardInterrupt:
            has_died = True
            _core.fail_at_exit()
            cancel_all()
            shutdown()
    except BaseException as error:
        print("rigel: at exit, a failure had not been seen:", file=sys.stderr)
        traceback.print_exception(error)
        if not has_died:
            _core.fail_at_exit()
    finally:
        _core.close()


def _after_fork() -> None:
    global _has_forked
    _has_forked = _runtime.is_running()


atexit.register(_at_exit)
os.register_at_fork(after_in_child=_after_fork)
