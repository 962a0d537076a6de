"""Tasks and helpers that several files use."""

import threading

import rigel


@rigel.task(gpu="cupy", one_stream=False)
def axpy(a: float, x: rigel.In, y: rigel.InOut) -> None:
    y += a * x


@rigel.task(gpu="cupy", one_stream=False)
def add(value, y: rigel.InOut) -> None:
    y += value


@rigel.task(gpu="cupy", one_stream=False)
def copy(source: rigel.In, target: rigel.Out) -> None:
    target[...] = source


@rigel.task
def add_late(value, y: rigel.InOut) -> None:
    """Slow enough that a read which did not wait would nearly always be stale."""
    threading.Event().wait(0.01)
    y += value


@rigel.task
def add_after(latch, value, y: rigel.InOut) -> None:
    assert latch.wait(60)
    y += value


@rigel.task
def fail(y: rigel.InOut = None) -> None:
    raise KeyError("no such thing")


def random_view(random, base):
    """Slices with steps of either sign, and then transposes."""
    index = []
    for length in base.shape:
        step = int(random.choice([1, 1, 1, -1, 2, -2]))
        start = int(random.integers(length // 2 + 1)) if random.random() < 0.4 else 0
        index.append(slice(start, None, step) if step > 0 else slice(None, start or None, step))
    order = random.permutation(base.ndim)
    return lambda of: of[(*index, ...)].transpose(order)
