import ctypes
import subprocess
from ctypes import POINTER, c_double, c_float, c_int, c_int8, c_long

import numpy as np
import pytest

import rigel
from rigel import In, InOut

SOURCE = """
#include <stdatomic.h>

void axpy(long n, double a, const double *x, double *y) {
    for (long i = 0; i < n; i++)
        y[i] += a * x[i];
}

float mix(signed char a, float b, long c, long d, long e, long f, long g, double h, int i, int j) {
    return a + 10 * b + 100 * (c + d + e + f + g) + h + 1000 * i - j;
}

static atomic_int has_run;

int run(void) {
    has_run = 1;
    return -7;
}

void await_run(void) {
    while (!has_run) {
    }
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("c") / "bodies.so"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    loaded = ctypes.CDLL(path)
    loaded.axpy.argtypes = [c_long, c_double, POINTER(c_double), POINTER(c_double)]
    loaded.axpy.restype = None
    loaded.mix.argtypes = [c_int8, c_float, *[c_long] * 5, c_double, c_int, c_int]
    loaded.mix.restype = c_float
    loaded.run.argtypes = []
    return loaded


def test_a_c_function_gets_numbers_and_pointers(library):
    @rigel.task(cpu=library.axpy)
    def axpy(n: int, a: float, x: In, y: InOut): ...

    x, y = np.arange(6.0).reshape(3, 2), np.ones((3, 2))
    axpy(4, y=rigel.data(y).partition([1, 2])[1], a=2, x=x)
    assert y.ravel().tolist() == [1, 1, 1, 3, 5, 7]
    for wrong, words in (x[:, 0], "not contiguous"), (np.ones(2, "f4"), "takes float64"):
        with pytest.raises(TypeError, match=f"argument 3 of axpy: .*{words}"):
            axpy(2, 1, wrong, y)
    with pytest.raises(TypeError, match="argument 1"):
        axpy(2.5, 1, x, y)


def test_arguments_beyond_the_registers_and_a_result(library):
    mix = rigel.task(cpu=library.mix)(lambda *values: None)
    assert mix(-1, 0.5, 1, 1, 1, 1, 2, 0.25, 3, -4).result() == 3608.25
    with pytest.raises(OverflowError, match="does not fit"):
        mix(128, *[0] * 9)
    with pytest.raises(TypeError, match="argtypes"):
        rigel.task(cpu=library.await_run)(print)


def test_a_c_function_runs_while_another_thread_has_the_gil(library):
    future = rigel.task(cpu=library.run)(lambda: None)()
    ctypes.PyDLL(library._name).await_run()
    assert future.result() == -7


def test_numba_compiles_bodies():
    numba = pytest.importorskip("numba", reason="needs Numba")

    @numba.cfunc("void(intp, float32, CPointer(float32))")
    def scale_compiled(n, by, x):
        for i in range(n):
            x[i] *= by

    @rigel.task(cpu=scale_compiled)
    def scale(n, by, x: InOut): ...

    @rigel.task
    @numba.njit(nogil=True)
    def bump(x: InOut):
        x[0] += 1

    x = np.ones(2, np.float32)
    bump(x)
    scale(2, 1.5, x)
    assert x.tolist() == [3, 1.5]
