"""The Python package beside its baselines. Each line is a name and a figure, for scripts/bench.

Usage: costs.py tasks | memory COUNT | gpu-tasks | cholesky cpu|gpu|dask N TILE
"""

import concurrent.futures
import pathlib
import resource
import runpy
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np

import rigel

ROUNDS = 5


def compare(contenders: dict[str, tuple[Callable[[int], object], int]]) -> None:
    """Prints the median microseconds for each of `count` tasks, over interleaved rounds."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(1 + ROUNDS):
        for name, (run, count) in contenders.items():
            start = time.perf_counter()
            run(count)
            times[name].append((time.perf_counter() - start) / count * 1e6)
    for name, taken in times.items():
        print(name, f"{statistics.median(taken[1:]):.2f}")


def nothing(*_: object) -> None:
    pass


@rigel.task
def touch(x: rigel.InOut) -> None:
    pass


def tasks() -> None:
    import dask.threaded

    cells, empty = [rigel.zeros(1) for _ in range(64)], rigel.task(nothing)
    workers = sum(name.startswith("cpu") for name in rigel.workers())

    def independent(count: int) -> None:
        for _ in range(count):
            empty()
        rigel.wait()

    def on_cells(width: int) -> Callable[[int], None]:
        def run(count: int) -> None:
            for i in range(count):
                touch(cells[i % width])
            rigel.wait()

        return run

    def with_dask(count: int) -> None:
        delayed = dask.delayed(nothing)
        dask.compute(*(delayed() for _ in range(count)), scheduler="threads", num_workers=workers)

    def with_graph(count: int) -> None:
        """Dask's scheduler without the calls that build its graph."""
        graph = {("task", i): (nothing,) for i in range(count)}
        dask.threaded.get(graph, list(graph), num_workers=workers)

    with concurrent.futures.ThreadPoolExecutor(workers) as pool:

        def with_pool(count: int) -> None:
            concurrent.futures.wait([pool.submit(nothing) for _ in range(count)])

        compare(
            {
                "independent": (independent, 50_000),
                "chain": (on_cells(1), 50_000),
                "round-robin": (on_cells(len(cells)), 50_000),
                "ThreadPoolExecutor": (with_pool, 10_000),
                "Dask": (with_dask, 2_000),
                "Dask-graph": (with_graph, 2_000),
            }
        )


def memory(count: int) -> None:
    """The process's peak in MiB, after a tenth of the tasks and after all."""
    cell = rigel.zeros(1)
    for name, share in ("early", count // 10), ("late", count - count // 10):
        for _ in range(share):
            touch(cell)
        rigel.wait()
        print(name, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def gpu_tasks() -> None:
    import cupy

    @rigel.task(gpu="cupy", cpu=False)
    def add(x: rigel.In, y: rigel.InOut) -> None:
        y += x

    x, y = cupy.ones(256), cupy.zeros(256)
    x_data, y_data = rigel.data(np.ones(256)), rigel.zeros(256)

    def alone(count: int) -> None:
        for _ in range(count):
            add.function(x, y)
        cupy.cuda.get_current_stream().synchronize()

    def as_tasks(count: int) -> None:
        for _ in range(count):
            add(x_data, y_data)
        rigel.wait()

    compare({"task": (as_tasks, 20_000), "alone": (alone, 20_000)})
    np.testing.assert_array_equal(y_data, y.get())


def cholesky(where: str, n: int, tile: int) -> None:
    """The median Gflop/s of three rounds, after one that loads the libraries."""
    example = runpy.run_path(str(pathlib.Path(__file__).parents[2] / "examples/python/cholesky.py"))
    rigel.init(gpus=None if where == "gpu" else 0)
    if where == "gpu":  # as in bench/cholesky.c
        import cupyx

        matrix = cupyx.empty_pinned((n, n))
    else:
        matrix = np.empty((n, n))

    def with_dask(matrix: np.ndarray, tile: int) -> None:
        import dask.array
        import threadpoolctl

        with threadpoolctl.threadpool_limits(1):
            tiles = dask.array.from_array(matrix, chunks=tile, name=False)
            dask.array.store(dask.array.linalg.cholesky(tiles, lower=True), matrix, lock=False)

    timed = example["timed_factor"]
    if where == "dask":
        timed.__globals__["factor"] = with_dask
    timed(np.empty((4 * tile, 4 * tile)), tile)
    print(where, f"{statistics.median(timed(matrix, tile) for _ in range(3)):.0f}")


match sys.argv[1:]:
    case ["tasks"]:
        tasks()
    case ["memory", total]:
        memory(int(total))
    case ["gpu-tasks"]:
        gpu_tasks()
    case ["cholesky", "cpu" | "gpu" | "dask" as place, order, side]:
        cholesky(place, int(order), int(side))
    case _:
        sys.exit(__doc__)
