"""Rigel inside an interpreter: signals, exits, forks, and other libraries' threads."""

import os
import pty
import sys
import sysconfig

import numpy as np
import pytest
import threadpoolctl

import rigel

BLOCKED = """
        import threading
        latch, y = threading.Event(), rigel.zeros(1)

        @rigel.task
        def add(y: rigel.InOut):
            if not latch.is_set():
                print("started", flush=True)
            latch.wait()
            y += 1
"""


@pytest.mark.parametrize(
    "wait", ["rigel.wait()", "future.result()", "y.numpy()", "[add(y) for _ in range(10**6)]"]
)
def test_ctrl_c_interrupts(start_program, wait):
    process = start_program(f"""{BLOCKED}
        def interrupt_when_asleep():
            # The main thread lets go of the GIL for good only once it blocks.
            while len({{rigel._core.counts() for _ in range(3) if not time.sleep(0.03)}}) > 1:
                pass
            os.kill(os.getpid(), signal.SIGINT)

        # A shell's background job starts with it ignored, and Python would leave it so.
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            future = add(y)
            threading.Thread(target=interrupt_when_asleep).start()
            {wait}
        except KeyboardInterrupt:
            latch.set()
            print(y.item() == rigel._core.counts()[1])
    """)
    assert process.communicate(timeout=100) == ("started\nTrue\n", "")


def test_an_exit_lets_pending_tasks_end(run_program):
    assert run_program("""
        @rigel.task
        def count(y: rigel.InOut):
            time.sleep(0.001)
            y += 1

        y = rigel.zeros(1)
        for _ in range(50):
            count(y)
        rigel.task(lambda y: print(y))(y)
    """) == (0, "[50.]\n", "")


def test_a_failure_that_nothing_saw_fails_the_exit(run_program):
    status, _, errors = run_program("""
        rigel.task(lambda: 1 / 0)()
    """)
    assert status == 1 and "ZeroDivisionError" in errors and 'program.py", line 2' in errors


def test_a_program_that_dies_does_not_wait_for_its_queue(run_program):
    status, _, errors = run_program("""
        @rigel.task
        def doze(y: rigel.InOut):
            time.sleep(0.1)

        y = rigel.zeros(1)
        for _ in range(10_000):
            doze(y)
        raise KeyError("gone")
    """)
    assert status == 1 and errors.endswith("KeyError: 'gone'\n")


def test_an_exit_in_a_hold_with_tasks_behind_it(run_program):
    status, _, errors = run_program("""
        y = rigel.zeros(1)
        y.hold().__enter__()
        rigel.task(lambda y: None)(y)
    """)
    assert status == 1 and "Deadlock" in errors and "program.py:3" in errors


def test_a_fork_gets_a_clear_error(run_program):
    status, output, _ = run_program("""
        @rigel.task
        def add(y: rigel.InOut):
            y += 1

        own = np.zeros(1)
        y = rigel.data(own)
        add(y)
        rigel.wait()
        if os.fork() == 0:
            print(own)
            for use in y.numpy, rigel.wait, lambda: add(y), lambda: rigel.zeros(1):
                try:
                    use()
                except rigel.Error as error:
                    print(error)
            sys.exit()
        add(y)
        print(os.wait()[1], y)
    """)
    assert status == 0 and output.startswith("[1.]\n") and output.endswith("0 [2.]\n")
    assert output.count("forked after Rigel had started") == 4


def test_a_long_wait_shows_progress_on_a_terminal(start_program):
    ours, theirs = pty.openpty()
    process = start_program(
        """
        rigel.task(int)()
        rigel.task(lambda: input())()
        rigel.wait()
        """,
        stdin=-1,
        stderr=theirs,
    )
    shown = b""
    while b"1 of 2 tasks have ended" not in shown:
        shown += os.read(ours, 200)
    process.communicate("\n", timeout=100)
    assert process.returncode == 0


def blas_threads():
    return {
        lib["num_threads"] for lib in threadpoolctl.threadpool_info() if lib["user_api"] == "blas"
    }


def test_blas_has_one_thread_in_bodies_and_its_own_count_afterwards():
    np.ones((2, 2)) @ np.ones((2, 2))
    with threadpoolctl.threadpool_limits(2):
        for _ in range(2):
            assert rigel.task(blas_threads)().result() == {1}
            assert blas_threads() == {2}


def test_a_blas_that_is_imported_later_is_limited_too(run_program):
    pytest.importorskip("scipy", reason="needs SciPy")
    assert run_program("""
        import threadpoolctl

        @rigel.task
        def counts(_):
            return [library["num_threads"] for library in threadpoolctl.threadpool_info()]

        print(set(counts(rigel.task(__import__)("scipy.linalg")).result()))
    """) == (0, "{1}\n", "")


@pytest.mark.skipif(
    not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="needs free-threaded Python"
)
def test_the_gil_stays_off():
    assert not sys._is_gil_enabled()
