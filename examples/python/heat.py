"""Heat spreads from the hot edge of a plate. One function serves the cores and, by CuPy, a GPU.

Usage: python heat.py [SIDE [STEPS]]
"""

import sys

import numpy as np
from numpy.typing import NDArray

import rigel


@rigel.task(gpu="cupy")
def relax(old: rigel.In, inner: tuple[slice, ...], new: rigel.Out, change: rigel.Max) -> None:
    """`old` has a row more than `new` at each end that is not the plate's edge, which stays."""
    first = inner[0].start
    new[...] = old[inner]
    means = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4
    new[1 - first : len(old) - 1 - first, 1:-1] = means
    np.maximum(change, abs(new - old[inner]).max(), out=change)


def spread(plate: NDArray[np.float64], steps: int) -> tuple[NDArray[np.float64], float]:
    """The plate after so many steps, and the largest change in the last."""
    grids = [rigel.data(plate.copy(), "even"), rigel.empty(plate.shape, name="odd")]
    stripes = [grid.partition(min(8, len(plate))) for grid in grids]
    halos = [[stripe.halo(1, 0) for stripe in each] for each in stripes]
    change = rigel.zeros((), name="change")
    for step in range(steps):
        change.discard()
        for old, new in zip(halos[step % 2], stripes[1 - step % 2], strict=True):
            relax(old, old.inner, new, change)
    return grids[steps % 2].numpy(), float(change)


if __name__ == "__main__":
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 1024
    count = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    start = np.zeros((side, side))
    start[0] = 100
    end, largest = spread(start, count)
    print(f"after {count} steps the mean is {end.mean():.6f}, and it changes by {largest:.6f}")
