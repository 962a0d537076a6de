"""Tiled Cholesky factorisation, with SciPy on the cores and CuPy on a GPU.

Usage: python cholesky.py [N [TILE]]
"""

import ctypes
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cython_blas, cython_lapack

import rigel
from rigel import In, InOut, Out


def routine(module: Any, name: str) -> Callable[..., None]:
    """One of SciPy's BLAS or LAPACK routines, in which a tile stands for its address and stride.

    scipy.linalg.blas would copy each tile and keep the GIL, so that one core worked at a time.
    """
    api, capsule = ctypes.pythonapi, ctypes.py_object(module.__pyx_capi__[name])
    api.PyCapsule_GetName.restype = ctypes.c_char_p
    api.PyCapsule_GetPointer.restype = ctypes.c_void_p
    address = api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule))
    function = ctypes.CFUNCTYPE(None)(address)

    def in_fortran(value: Any) -> list[Any]:
        if isinstance(value, np.ndarray):
            stride = max(value.strides[0] // value.itemsize, value.shape[1])
            return [ctypes.c_void_p(value.ctypes.data), *in_fortran(stride)]
        kind: Any = {int: ctypes.c_int, float: ctypes.c_double}.get(type(value))
        return [ctypes.byref(kind(value)) if kind else value]

    return lambda *values: function(*(part for value in values for part in in_fortran(value)))


# To Fortran each tile is transposed, so these work on an upper triangle.
dpotrf, dtrtri = (routine(cython_lapack, name) for name in ("dpotrf", "dtrtri"))
dtrmm, dsyrk, dgemm = (routine(cython_blas, name) for name in ("dtrmm", "dsyrk", "dgemm"))


# one_stream=False lets tasks overlap on a GPU. That is safe here: cuBLAS may be called on several
# streams, and the tasks that call cuSOLVER follow each other anyway, through their tiles.
@rigel.task(one_stream=False)
def potrf(a: InOut) -> None:
    dpotrf(b"U", len(a), a, 0)


@rigel.task(one_stream=False)
def invert(diagonal: In, inverse: Out) -> None:
    """A GPU is slow at substitution. This costs accuracy if the matrix is ill-conditioned."""
    inverse[...] = np.tril(diagonal)
    dtrtri(b"U", b"N", len(inverse), inverse, 0)


@rigel.task(one_stream=False)
def solve(inverse: In, b: InOut) -> None:
    dtrmm(b"L", b"U", b"T", b"N", len(inverse), len(b), 1.0, inverse, b)


@rigel.task(one_stream=False)
def syrk(a: In, c: InOut) -> None:
    dsyrk(b"U", b"T", *a.shape, -1.0, a, 1.0, c)


@rigel.task(one_stream=False)
def gemm(a: In, b: In, c: InOut) -> None:
    dgemm(b"T", b"N", len(b), *a.shape, -1.0, b, a, 1.0, c)


def multiply_on_gpu(alpha: float, a: Any, b: Any, beta: float, c: Any) -> None:
    """C = alpha A B' + beta C. Unlike cupy.matmul, it takes parts of arrays without a copy."""
    from cupy.cuda import cublas, device

    factors = np.array([alpha, beta], np.float64)
    a_at, b_at, c_at = ((x.data.ptr, max(x.strides[0] // 8, x.shape[1])) for x in (a, b, c))
    how = device.get_cublas_handle(), cublas.CUBLAS_OP_T, cublas.CUBLAS_OP_N, len(b), *a.shape
    cublas.dgemm(*how, factors.ctypes.data, *b_at, *a_at, factors.ctypes.data + 8, *c_at)


@potrf.gpu("cupy")
def potrf_on_gpu(a: InOut) -> None:
    """cupy.linalg.cholesky uses cuSOLVER's other triangle, which takes over twice as long."""
    import cupy
    from cupy.cuda import cublas, cusolver, device

    columns, info = cupy.asfortranarray(a), cupy.empty(1, np.int32)
    lower = cublas.CUBLAS_FILL_MODE_LOWER
    what = device.get_cusolver_handle(), lower, len(a), columns.data.ptr, len(a)
    room = cupy.empty(cusolver.dpotrf_bufferSize(*what))
    cusolver.dpotrf(*what, room.data.ptr, room.size, info.data.ptr)
    a[...] = columns


@invert.gpu("cupy")
def invert_on_gpu(diagonal: In, inverse: Out) -> None:
    import cupy
    from cupyx.scipy.linalg import solve_triangular

    inverse[...] = solve_triangular(diagonal, cupy.eye(len(diagonal)), lower=True)


@solve.gpu("cupy")
def solve_on_gpu(inverse: In, b: InOut) -> None:
    """Going by blocks of columns skips most of the inverse's zeros."""
    old = b.copy()
    for first in range(0, len(inverse), 512):
        end = first + 512
        multiply_on_gpu(1, old[:, :end], inverse[first:end, :end], 0, b[:, first:end])


@syrk.gpu("cupy")
def syrk_on_gpu(a: In, c: InOut) -> None:
    from cupy import cublas

    cublas.syrk("N", a, c, alpha=-1.0, beta=1.0, lower=True)


@gemm.gpu("cupy")
def gemm_on_gpu(a: In, b: In, c: InOut) -> None:
    multiply_on_gpu(-1, a, b, 1, c)


def factor(matrix: NDArray[np.float64], tile: int) -> None:
    """Overwrites the lower triangle of a matrix in C order with L, where A = L L'."""
    a = rigel.data(matrix, "A").tiles(tile, tile)
    inverses = [rigel.empty((tile, tile)) for _ in a[1:]]
    has_gpu = bool(rigel.devices())
    for i in range(len(a)):
        for j in range(i + 1):
            # A GPU goes row by row, as the tiles arrive. Cores need the width of a column.
            priority = -(i * len(a) + j) if has_gpu else -(j * len(a) + i)
            for k in range(j):
                if i == j:
                    syrk.options(priority=priority)(a[i, k], a[i, i])
                else:
                    gemm.options(priority=priority)(a[i, k], a[j, k], a[i, j])
            if j < i:
                solve.options(priority=priority)(inverses[j], a[i, j])
        potrf.options(priority=priority)(a[i, i])
        if i < len(inverses):
            invert.options(priority=priority)(a[i, i], inverses[i])
    for inverse in inverses:
        inverse.discard()
    rigel.wait()
    # A failed potrf leaves its pivot there. Asking after each would make the GPU wait.
    if not (matrix.diagonal() > 0).all():
        raise np.linalg.LinAlgError("the matrix is not positive definite")


@rigel.task
def fill(rows: Out, first: int) -> None:
    """The sample is symmetric and irregular, and its diagonal dominates."""
    columns = np.arange(rows.shape[1], dtype=np.int32)
    for i, row in enumerate(rows, first):
        np.divide((columns ^ i) * (columns + i) & 1023, 1024, out=row)
    np.fill_diagonal(rows[:, first:], rows.shape[1])


def fill_sample(matrix: NDArray[np.float64]) -> None:
    for first in range(0, len(matrix), 256):
        fill(matrix[first : first + 256], first)
    rigel.wait()


def lower_times(
    matrix: NDArray[np.float64], x: NDArray[np.float64], transposed: bool = False
) -> NDArray[np.float64]:
    """L x or L' x, where L is the matrix's lower triangle."""
    from scipy.linalg.blas import dtrmv

    return dtrmv(matrix.T, x, trans=not transposed)  # type: ignore[no-any-return]


def timed_factor(matrix: NDArray[np.float64], tile: int) -> float:
    """Factors the sample matrix, checks the factor, and gives the Gflop/s."""
    fill_sample(matrix)
    x = np.random.default_rng(0).random(len(matrix))
    wanted = lower_times(matrix, x) + lower_times(matrix, x, True) - matrix.diagonal() * x
    start = time.perf_counter()
    factor(matrix, tile)
    seconds = time.perf_counter() - start
    np.testing.assert_allclose(lower_times(matrix, lower_times(matrix, x, True)), wanted, 1e-11)
    return len(matrix) ** 3 / 3 / seconds / 1e9


if __name__ == "__main__":
    n = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
    side = int(sys.argv[2]) if len(sys.argv) > 2 else max(n // 16, 256)
    rate = timed_factor(np.empty((n, n)), side)
    print(f"n = {n} in tiles of {side}: {rate:.1f} Gflop/s, and the factor is right")
