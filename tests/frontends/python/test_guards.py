"""Reading data without waiting is not silently stale."""

import array
import collections
import concurrent.futures
import copy as copying
import mmap
import operator
import pickle
import subprocess
import sys
import sysconfig
import threading
import types
import weakref

import numpy as np
import pytest
from common import add, add_after, add_late, axpy, copy, fail, random_view

import rigel


def test_values_are_a_copy_that_cannot_be_mistaken_for_the_data():
    y = rigel.zeros((2, 2))
    before = y.numpy()
    add_late(1, y)
    assert np.sum(y) == 4 and str(y) == str(np.ones((2, 2))) and not before.any()
    for values in y.numpy(), y[0], np.asarray(y):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 9
    y[0] = 7
    with pytest.raises(ValueError, match="broadcast"):
        y[:] = [1, 2, 3]
    assert pickle.loads(pickle.dumps(y)).numpy().tolist() == [[7, 7], [1, 1]]


READS = {
    "index": lambda a: a[1],
    "fancy index": lambda a: a[[1]][0],
    "slice": lambda a: a[1:][0],
    "transpose": lambda a: a.T[0],
    "method": lambda a: a.max(),
    "function": lambda a: np.mean(a),
    "ufunc": lambda a: np.abs(a)[0],
    "operator": lambda a: (a * 1)[0],
    "reflected operator": lambda a: (np.zeros(2) + a)[0],
    "comparison": lambda a: (a == 1).all(),
    "asarray": lambda a: np.asarray(a)[0],
    "array of arrays": lambda a: np.array([a, a])[1, 1],
    "concatenate": lambda a: np.concatenate([a, a])[3],
    "assignment": lambda a: operator.setitem(b := np.zeros(2), slice(None), a) or b[0],
    "buffer": lambda a: memoryview(a)[0],
    "dlpack": lambda a: np.from_dlpack(a)[0],
    "iteration": lambda a: next(iter(a)),
    "text": lambda a: str(a) == "[1. 1.]",
    "pickle": lambda a: pickle.loads(pickle.dumps(a))[0],
    "isinstance": lambda a: isinstance(a, np.ndarray) and type(a) is np.ndarray and a[0],
    "copy": lambda a: copying.deepcopy(a)[0],
}


@pytest.mark.parametrize("way", READS)
def test_the_programs_own_array_waits_when_it_is_read_by(way):
    own = np.zeros(2)
    kept = rigel.data(own)
    for data in kept, own:
        add_late(1, data)
        assert READS[way](own) == 1
        own[:] = 0
        assert type(own) is np.ndarray


def test_the_programs_own_writes_keep_their_place(device):
    own, seen = np.zeros(4), [rigel.empty(4) for _ in range(4)]
    data = rigel.data(own)
    for write, target in zip(
        [lambda: own.fill(1), lambda: operator.iadd(own, 1), lambda: np.add(own, 1, out=own), int],
        seen,
        strict=True,
    ):
        copy.options(on="gpu")(data, target)
        write()
    assert [each[0] for each in seen] == [0, 1, 2, 3]


def test_slicing_an_array_and_asking_its_shape_do_not_wait():
    latch, own = threading.Event(), np.arange(12.0).reshape(3, 4)
    for i in range(3):
        add_after(latch, i, own[i, : own.shape[1]])
    assert sum(own.size for _ in range(100)) == 1200  # a hot loop has other instructions
    latch.set()
    assert own[:, 0].tolist() == [0, 5, 10]


ALIASES = {
    "slice": lambda a: a[2:],
    "view of a view": lambda a: a.reshape(2, 2).T[1],
    "other dtype": lambda a: a.view("u8").view("f8"),
    "windows": lambda a: np.lib.stride_tricks.sliding_window_view(a, 2)[1],
    "broadcast": lambda a: np.broadcast_to(a, (2, 4))[1],
    "buffer": lambda a: np.asarray(memoryview(a)),
}


@pytest.mark.parametrize("way", ALIASES)
def test_a_view_waits_wherever_it_is_kept(way):
    own = np.zeros(4)
    holder = types.SimpleNamespace(views=[ALIASES[way](own)])
    kept = rigel.data(own)
    for count, data in enumerate([kept, own, kept]):
        add_late(1, data)
        assert holder.views[-1][0] == count + 1
        holder.views.append(ALIASES[way](own))
    assert all(type(view) is np.ndarray for view in holder.views)


def test_random_uses_of_views_in_a_list_are_sequential(device):
    random = np.random.default_rng(3)
    own, model = np.zeros((4, 6)), np.zeros((4, 6))
    pairs, data = [(own, model)], rigel.data(own)
    for step in range(300):
        view, wanted = pairs[random.integers(len(pairs))]
        match random.integers(6):
            case 0:
                of = random_view(random, wanted)
                pairs.append((of(view), of(wanted)))
            case 1 if len(pairs) > 1:
                del pairs[random.integers(1, len(pairs))]
            case 2:
                add.options(on=["cpu", "gpu"][step % 2])(step, data)
                model += step
            case 3:
                add(step, view)
                wanted += step
            case 4:
                view[...] = wanted[...] = step
            case _:
                assert view.tolist() == wanted.tolist()


def test_views_from_before_the_import_wait_too(tmp_path, stopped):
    source = """if True:
        import time, numpy as np
        own = np.zeros(3)
        kept = {"rows": (own[:1],)}
        def main(local):
            import rigel
            @rigel.task
            def add(y: rigel.InOut):
                time.sleep(0.01)
                y += 1
            add(own)
            assert kept["rows"][0][0] == 1
            add(own)
            assert local[0] == 2
        main(own[1:])"""
    subprocess.run([sys.executable, "-c", source], check=True, cwd=tmp_path)


def test_a_wait_brings_results_into_aliases_that_cannot_be_watched(device):
    own = np.zeros(4)
    hidden = memoryview(own)
    data = rigel.data(own)
    for round_ in range(1, 3):
        add.options(on="gpu")(1, data)
        rigel.wait()
        assert hidden[0] == 11 * round_ - 10
        hidden[0] += 10


def test_an_array_that_only_rigel_has_stays_on_its_device(device):
    data = rigel.zeros(1000)
    for _ in range(3):
        add.options(on="gpu")(1, data)
        rigel.wait()
    assert rigel.devices()[0].copied_out < 8000 and data[0] == 3


def test_calls_wait_for_data_that_cannot_be_guarded(device, tmp_path):
    mapped = np.memmap(tmp_path / "file", float, "w+", shape=2)
    for own in mapped, bytearray(2), array.array("d", [0, 0]):
        data = rigel.data(own)
        with pytest.warns(match=f"wait for their tasks.*{type(own).__name__} with"):
            for _ in range(2):
                add_late(1, data)
            assert np.array(own).tolist() == [2, 2]
            add.options(on="gpu")(1, data.partition(2)[1])
            assert np.array(own).tolist() == [2, 3]


def test_calls_wait_while_a_view_cannot_be_guarded():
    class Late(np.ndarray):
        pass

    for view_of in np.ma.array, lambda a: a.view(np.recarray), lambda a: a[:].view(Late):
        for _ in "the class is new", "it is known":
            own, latch = np.zeros(2), threading.Event()
            data, view = rigel.data(own), view_of(own)
            with pytest.warns(match=f"{type(view).__name__} with"):
                add_late(1, data)
            assert view.sum() == 2
            plain = np.asarray(view)
            del view
            add_after(latch, 1, data)
            latch.set()
            assert plain[0] == 2


@pytest.mark.filterwarnings("error")
def test_calls_on_a_mapped_file_return_at_once_if_it_is_plain_or_only_read(tmp_path):
    latch, total = threading.Event(), rigel.zeros(2)
    plain = np.asarray(np.memmap(tmp_path / "file", float, "w+", shape=2))
    add_after(latch, 1, rigel.data(plain))
    np.save(tmp_path / "ones", np.ones(2))
    add_after(latch, rigel.data(np.load(tmp_path / "ones.npy", mmap_mode="r")), total)
    latch.set()
    assert plain[0] == total[0] == 1


def test_the_programs_array_raises_the_failure_that_spoiled_it():
    for keeps_data in True, False:
        own = np.zeros(2)
        data = rigel.data(own) if keeps_data else own
        ended = threading.Event()
        fail(data).add_done_callback(lambda _, ended=ended: ended.set())
        ended.wait()
        rigel.task(int)().result()
        with pytest.raises(KeyError):
            own.sum()


def test_a_body_may_read_a_global_array_unless_tasks_write_it():
    table = np.ones(2)
    data, peek = rigel.data(table), rigel.task(lambda: table.sum())
    axpy(1, data, rigel.zeros(2))
    assert peek().result() == 2
    add(1, data)
    with pytest.raises(rigel.Error, match="one of the task's arguments"):
        peek().result()


def test_a_lent_array_cannot_be_used_afterwards():
    y, kept = rigel.zeros(2), []
    with y.hold() as held:
        held[0] = 1
        with pytest.raises(ValueError, match="lent"):
            add(1, held)
    rigel.task(lambda x: kept.append(x))(y).result()
    for lent in held, kept[0]:
        assert "lent" in repr(lent)
        for use in np.sum, np.asarray, lambda a: a[0], lambda a: a[:1] + 1:
            with pytest.raises(rigel.Error, match="has ended"):
                use(lent)
    assert y[0] == 1


def test_aliases_that_numpy_makes_of_a_guarded_array_are_watched():
    own = np.zeros(3)
    inner = own[1:]
    [add_late(1, np.asarray(own)) for _ in range(3)]
    assert inner.tolist() == [3, 3]
    add_late(1, own)
    alias = np.asarray(own)
    add_late(1, own)
    assert alias[0] == np.stack(collections.deque([own, own]))[1, 0] == 5


def test_shuffling_an_array_that_tasks_have_loses_no_row():
    for shuffle in np.random.default_rng(0).shuffle, np.random.shuffle:
        own = np.arange(40.0).reshape(20, 2)
        add_late(0, own)
        shuffle(own)
        assert sorted(own[:, 0]) == list(range(0, 40, 2))


def test_a_conversion_does_not_swallow_a_failure():
    own = np.zeros(2)
    future = fail(own)
    while not future.done() or rigel._core.pending():
        rigel.task(int)().result()
    rigel.task(int)().result()
    with pytest.raises(KeyError):
        np.array(own)


def test_one_threads_read_leaves_another_threads_rows_guarded():
    own, first, second = np.zeros((2, 4)), threading.Event(), threading.Event()
    add_after(first, 1, own[0])
    reader = threading.Thread(target=lambda: own[0, 0])
    reader.start()
    while rigel._core.pending() < 2:
        pass
    add_after(second, 1, own[1])
    first.set()
    reader.join()
    threading.Timer(0.01, second.set).start()
    assert own[1, 0] == 1


def test_a_call_waits_for_a_bare_array_that_cannot_be_guarded(tmp_path):
    mapped, raw = np.memmap(tmp_path / "file", float, "w+", shape=4), bytearray(1)
    with pytest.warns(match="wait for their tasks"):
        add_late(1, mapped[:2])
        add_late(1, raw)
    assert np.array(mapped).tolist() == [1, 1, 0, 0] and raw[0] == 1


def test_defaults_and_tuples_of_arrays_are_ordered():
    own = np.zeros(1)

    @rigel.task
    def bump(y: rigel.InOut = own):
        add_late(1, y)

    bump()
    total = rigel.task(lambda pair: pair[0] + pair[1])((own, own))
    own += 10
    assert total.result() == 2


def test_views_of_a_lent_array_end_with_it():
    y = rigel.zeros((2, 2))
    with y.hold() as held:
        rows = [held[0]]
    rigel.task(lambda x: rows.append(x[1]))(y).result()
    for row in rows:
        with pytest.raises(rigel.Error, match="has ended"):
            row.sum()


def test_data_is_compared_by_value_and_a_future_not_at_all():
    assert rigel.zeros(()) == 0
    assert rigel.data(1) != rigel.data(2)
    with pytest.raises(TypeError, match="result"):
        operator.eq(rigel.task(int)(), 0)


def test_threads_make_and_drop_views_while_others_guard_them():
    own = np.zeros((4, 8))

    def work(row):
        kept = collections.deque(maxlen=5)
        for count in range(1, 101):
            kept.append(own[row, count % 8 :])
            add(1, own[row])
            assert kept[0][0] == count

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_calls_wait_while_the_program_has_an_owner_that_cannot_be_guarded(tmp_path):
    for owner, part_of in [
        (np.memmap(tmp_path / "file", "u1", "w+", shape=2), np.asarray),
        (np.rec.fromarrays([np.zeros(2)], names="x"), lambda records: records.x),
        (np.ma.zeros(2).astype("f4"), lambda masked: masked.data),
        (bytearray(2), lambda raw: np.frombuffer(raw, "u1")),
        (array.array("d", [0, 0]), np.frombuffer),
    ]:
        with pytest.warns(match="wait for their tasks"):
            add_late(1, part_of(owner))
        assert part_of(copying.copy(owner))[0] == 1


@pytest.mark.filterwarnings("error")
def test_arrays_over_one_buffer_are_views_of_each_other():
    for make in lambda: bytearray(8), lambda: mmap.mmap(-1, 8):
        first, second = map(np.frombuffer, [make()] * 2)
        add_late(1, first)
        assert second[0] == 1


def test_fields_of_records_are_views():
    particles = np.zeros(3, [("mass", "f8"), ("speed", "f8", 3)])
    for particle in particles:
        add_late(1, particle["speed"])
    assert particles["speed"].sum() == 9


def test_random_numbers_are_written_in_order():
    random, noise, total = np.random.default_rng(0), np.zeros(3), rigel.zeros(3)
    for _ in range(5):
        random.standard_normal(out=noise)
        add_late(noise, total)
    np.testing.assert_allclose(total, np.random.default_rng(0).standard_normal((5, 3)).sum(0))


def test_converting_an_array_in_a_loop_keeps_no_chain_of_arrays():
    own, earlier = np.zeros(2), []
    for _ in range(20):
        add(1, own)
        own = np.asarray(own)
        earlier.append(weakref.ref(own))
    rigel.wait()
    assert own[0] == 20 and sum(each() is not None for each in earlier) <= 2


def test_a_slice_of_a_guarded_array_is_an_ordinary_view():
    own, count = np.zeros(3), np.array(1)
    add_late(1, count)
    add(1, own)
    part = own[:count]
    assert part.tolist() == [1, 1] and part.base is own
    add(1, own)
    assert own.__class__ is np.ndarray


def test_a_released_buffer_of_an_unrelated_array_is_left_alone():
    unrelated = np.frombuffer(bytearray(1 << 20), "u1")
    unrelated.base.release()
    own = np.zeros(1)
    add(1, own)
    assert own[0] == 1


@pytest.mark.skipif(
    sysconfig.get_config_var("Py_GIL_DISABLED") == 1, reason="+= may be refused without a GIL"
)
def test_threads_update_their_own_rows_with_and_without_tasks():
    own = np.zeros((2, 1000))

    def work(row):
        for count in range(300):
            add(1, row)
            row += 1
            add(1, row)
            assert (row * 2).copy()[0] == 6 * (count + 1)

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        list(pool.map(work, own))
