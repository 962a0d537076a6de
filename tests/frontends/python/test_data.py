import gc
import threading
import weakref

import numpy as np
import pytest
from common import add, add_after, axpy, copy, random_view

import rigel


def test_any_strided_view_gives_the_right_result(device):
    random = np.random.default_rng(1)
    on_device = 0
    for _ in range(150):
        shape = random.integers(1, 7, random.integers(0, 6))
        base = random.integers(100, size=shape).astype(random.choice(["f8", "i2", "c8"]))
        base = np.array(base)
        wanted, view_of = base.copy(), random_view(random, base)
        steps = np.arange(view_of(base).size).reshape(view_of(base).shape).astype(base.dtype)
        data = rigel.data(view_of(base))
        try:
            axpy.options(on="gpu")(1, steps, data)
            on_device += 1
        except ValueError as error:
            assert "irregular" in str(error)
            axpy(1, steps, data)
        view_of(wanted)[...] += steps
        np.testing.assert_array_equal(data, view_of(wanted))
        np.testing.assert_array_equal(base, wanted)
    assert on_device > 75


def test_pieces_and_halos_of_any_view_are_its_slices(device):
    random = np.random.default_rng(2)
    cut = 0
    for _ in range(60):
        base = random.random(random.integers(2, 8, random.integers(1, 5)))
        view = random_view(random, base)(base)
        wanted, whole = view.copy(), rigel.data(view)
        counts = [
            random.integers(1, np.clip(n, 1, 3) + 1) for n in view.shape[: random.integers(1, 4)]
        ]
        try:
            pieces = whole.partition(*counts)
            add.options(on="gpu")(0, whole)
        except ValueError as error:
            assert "cannot be cut" in str(error) or "irregular" in str(error)
            continue
        cut += 1
        for number, piece in enumerate(pieces.flat):
            add.options(on=["cpu", "gpu"][number % 2])(number, piece)
            wanted[piece.slices] += number
        for piece in pieces.flat:
            halo = piece.halo(1)
            seen = rigel.empty(halo.shape)
            copy.options(on="gpu")(halo, seen)
            np.testing.assert_array_equal(seen, wanted[halo.slices])
            np.testing.assert_array_equal(seen[halo.inner], wanted[piece.slices])
        np.testing.assert_array_equal(view, wanted)
    assert cut > 25


def test_tiles_and_lengths():
    whole = rigel.data(np.arange(35).reshape(5, 7))
    tiles = whole.tiles(2, 4)
    assert tiles.shape == (3, 2) and tiles[2, 1].numpy().tolist() == [[32, 33, 34]]
    inner = whole.partition([1, 4])[1].partition(1, [6, 1])[0, 1]
    assert inner.slices == (slice(1, 5), slice(6, 7)) and inner[0, 0] == 13
    for parts in [(0,), (6,), ([2, 2],), (1, 1, 1), ([0, 5],)]:
        with pytest.raises(ValueError, match="cut"):
            whole.partition(*parts)
    with pytest.raises(ValueError, match="halo"):
        add(1, tiles[0, 0].halo(1))
    with pytest.raises(ValueError, match="no piece"):
        whole.halo(1)


def test_read_only_and_broadcast_arrays_are_only_read(device):
    frozen = np.arange(3.0)
    frozen.flags.writeable = False
    for source in frozen, np.broadcast_to(np.arange(3.0), (2, 3)), np.frombuffer(bytes(frozen)):
        target = rigel.empty(source.shape)
        copy.options(on="gpu")(source, target)
        assert target[..., 2].min() == 2
        with pytest.raises(ValueError, match="read-only"):
            add(1, source)
        with pytest.raises(ValueError, match="read-only"), rigel.data(source).hold():
            pass


def test_empty_arrays(device):
    for shape in (0,), (3, 0), (0, 2, 2):
        for on in "cpu", "gpu":
            data, other = rigel.data(np.zeros(shape)), rigel.empty(shape)
            add.options(on=on)(1, data)
            copy.options(on=on)(data, other)
            assert other.numpy().shape == shape


def test_what_a_gpu_cannot_hold_stays_on_the_cpus(device):
    records = np.zeros(3, "i1,f8")
    for values in np.zeros(3, ">f8"), np.zeros(3, np.longdouble), records["f1"]:
        add(2, values)
        assert values.astype(int).tolist() == [2, 2, 2]
        with pytest.raises(ValueError, match=r"cannot have .* on a GPU"):
            add.options(on="gpu")(1, values)
    assert not records["f0"].any()
    with pytest.raises(TypeError, match="plain bytes"):
        rigel.data(np.array([None]))
    with pytest.raises(TypeError, match="mask"):
        rigel.data(np.ma.zeros(2))


def test_dlpack_is_not_copied(device):
    class Foreign:
        def __init__(self):
            self.values = np.zeros(2)

        def __dlpack__(self, **options):
            return self.values.__dlpack__(**options)

        def __dlpack_device__(self):
            return 1, 0

    foreign = Foreign()
    add.options(on="gpu")(3, rigel.data(foreign))
    assert foreign.values[1] == 3


def test_reductions(device):
    @rigel.task(gpu="cupy")
    def gather(x: rigel.In, total: rigel.Sum, least: rigel.Min, most: rigel.Max):
        total += x.sum()
        np.minimum(least, x.min(), out=least)
        np.maximum(most, x.max(), out=most)

    results = rigel.data(5), rigel.empty((), int), rigel.empty((), int)
    for i, piece in enumerate(rigel.data(np.arange(-3, 97)).partition(20)):
        gather.options(on=["cpu", "gpu"][i % 2])(piece, *results)
    assert [int(each) for each in results] == [4655, -3, 96]
    with pytest.raises(ValueError, match=r"has been a rigel\.Sum"):
        gather(piece, rigel.data(0), results[0], results[2])
    with pytest.raises(TypeError, match="cannot be a rigel"):
        gather(piece, rigel.zeros((), ">i8"), *results[1:])


def test_scratch_and_commuting_writes():
    @rigel.task
    def count(value, room: rigel.Scratch, total: rigel.Commute):
        room[:] = value
        total += room.sum()

    room, total = rigel.empty(4), rigel.zeros(())
    for value in range(50):
        count(value, room, total)
    assert f"{total:.0f}" == "4900"


def test_an_array_lives_as_long_as_its_tasks_and_no_longer():
    latch, values = threading.Event(), np.zeros(1000)
    gone = weakref.ref(values)
    add_after(latch, 1, rigel.data(values).partition(2)[0])
    del values
    gc.collect()
    assert gone() is not None
    latch.set()
    rigel.wait()
    assert gone() is None
