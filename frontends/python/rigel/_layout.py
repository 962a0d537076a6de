"""How a strided array lies in one of Rigel's buffers.

A buffer has three axes, x, y and z, with rising strides, and its elements are adjacent along x. An
array's axes are sorted by stride and dealt out to those, so each copy that Rigel makes keeps their
order and direction: a Fortran array is one on the GPU too.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Axis(NamedTuple):
    length: int
    along: int  # the buffer's axis
    step: int  # elements along that, for each of this one's; 0 if it is broadcast


class Layout(NamedTuple):
    axes: tuple[Axis, ...]
    offset: int  # bytes from the array's first element to its lowest
    lengths: tuple[int, ...]  # along x, y and z
    strides: tuple[int, ...]  # in bytes; the first is the size of an element
    # False if no buffer describes the array, so it stands for all bytes from its lowest to its
    # highest. Only the host may have it then, since a copy back would overwrite the gaps.
    is_exact: bool


def _group(shape: Sequence[int], strides: Sequence[int], size: int) -> list[list[int]] | None:
    """The array's axes for each of the buffer's, the fastest first. None if there is no way."""
    moving = [i for i in range(len(shape)) if shape[i] > 1 and strides[i]]
    groups = [[i] for i in sorted(moving, key=lambda i: abs(strides[i]))]
    if groups and abs(strides[groups[0][0]]) != size:
        groups.insert(0, [])

    def gap(below: int) -> int:
        inner, outer = groups[below], groups[below + 1]
        span = abs(strides[inner[-1]]) * shape[inner[-1]] if inner else size
        return abs(strides[outer[0]]) - span

    if any(gap(i) < 0 for i in range(len(groups) - 1)) or any(strides[i] % size for i in moving):
        return None
    # Merging as little as possible leaves the most axes that can be cut.
    while len(groups) > 3:
        joint = next((i for i in range(len(groups) - 1) if gap(i) == 0), None)
        if joint is None:
            return None
        groups[joint] += groups.pop(joint + 1)
    return groups


def of_array(shape: Sequence[int], strides: Sequence[int], size: int) -> Layout:
    """`size` is that of an element, and the strides are in bytes."""
    if 0 in shape:
        return Layout(
            tuple(Axis(length, 0, 0) for length in shape), 0, (0, 1, 1), (size, 0, 0), True
        )
    pairs = list(zip(shape, strides, strict=True))
    offset = sum((length - 1) * stride for length, stride in pairs if stride < 0)
    groups = _group(shape, strides, size)
    if groups is None:
        span = size + sum((length - 1) * abs(stride) for length, stride in pairs)
        axes = [Axis(length, 0, stride) for length, stride in pairs]
        return Layout(tuple(axes), offset, (span, 1, 1), (1, 0, 0), False)

    axes = [Axis(length, 0, int(length == 1)) for length in shape]
    lengths, buffer_strides = [1, 1, 1], [size, 0, 0]
    for along, group in enumerate(groups):
        for i in group:
            axes[i] = Axis(shape[i], along, lengths[along] * (1 if strides[i] > 0 else -1))
            lengths[along] *= shape[i]
        if group:
            buffer_strides[along] = abs(strides[group[0]])
    return Layout(tuple(axes), offset, tuple(lengths), tuple(buffer_strides), True)


def dense_strides(shape: Sequence[int], size: int, order: str = "C") -> list[int]:
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    return [
        size * math.prod(shape[i + 1 :] if order == "C" else shape[:i]) for i in range(len(shape))
    ]


def can_cut(axes: Sequence[Axis], index: int) -> bool:
    """Whether a range of that axis is a range of the buffer's: it is the slowest one there."""
    own = axes[index]
    return own.step != 0 and not any(
        axis.along == own.along and abs(axis.step) > abs(own.step) for axis in axes
    )
