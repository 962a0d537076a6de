import asyncio
import contextvars
import dataclasses
import gc
import threading
import traceback
import weakref

import numpy as np
import pytest
from common import add, add_after, add_late, axpy, copy, fail

import rigel
from rigel import In, InOut


def test_a_read_waits_for_its_own_data_alone():
    latch = threading.Event()
    x, y, other = rigel.data(np.ones(9)), rigel.zeros(9), rigel.zeros(9)
    blocked = add_after(latch, 1, other)
    axpy(2.0, x, y)
    assert y.numpy().tolist() == [2] * 9
    assert not blocked.done()
    latch.set()


@pytest.mark.parametrize("seed", range(2))
def test_random_programs_equal_their_sequential_form(seed):
    rigel.shutdown()
    rigel.init(cpus=3, gpus=0, sim="sm_90:jitter=30us,sm_90")
    random = np.random.default_rng(seed)
    own, wanted = np.arange(48).reshape(6, 8), np.arange(48).reshape(6, 8)
    whole = rigel.data(own)
    parts = [whole, *whole.partition(2, 3).flat, *whole.partition(3).flat]
    for step in range(400):
        part, on = random.choice(len(parts)), [None, "cpu", 0, 1][random.integers(4)]
        where = parts[part].slices
        match random.integers(6):
            case 0:
                np.testing.assert_array_equal(parts[part], wanted[where])
            case 1:
                own[step % 6, 1] = wanted[step % 6, 1] = step
                np.testing.assert_array_equal(own, wanted)
            case 2:
                add.options(on=on)(step, own[where])
                wanted[where] += step
            case _:
                add.options(on=on)(step, parts[part])
                wanted[where] += step
    np.testing.assert_array_equal(own, wanted)


def test_arguments_are_bound_as_in_a_plain_call():
    @rigel.task
    def mix(a, /, x: "rigel.In", *more: In, scale=1, out: InOut | None = None, **named: In):
        total = scale * (a + x[0] + sum(each[0] for each in [*more, *named.values()]))
        if out is not None:
            out[0] = total
        return total

    one, out = rigel.data([1]), rigel.data([0])
    for _ in range(2):
        assert mix(1, one).result() == 2
        assert mix(1, x=one, out=None).result() == 2
        assert mix(1, one, one, one, out=out, scale=2, extra=one).result() == out[0] == 10
    assert mix(0, *[rigel.data([2]) for _ in range(20)]).result() == 40
    with pytest.raises(TypeError, match=r"mix\(\): missing a required argument: 'x'"):
        mix(1)


def test_an_array_without_an_annotation_is_read_in_order():
    @rigel.task
    def spoil(x):
        x[0] = 1

    x = rigel.zeros(3)
    add_late(2, x)
    assert rigel.task(np.sum)(x).result() == 6
    with pytest.raises(ValueError, match="read-only"):
        spoil(x).result()


def test_lists_of_data_and_of_futures():
    @rigel.task
    def bump(arrays: list[InOut], by):
        for array in arrays:
            array += sum(by)

    first, second = rigel.zeros(2), np.zeros(2)
    bump([first, second], (1, rigel.task(lambda: 2)()))
    assert first[1] == second[1] == 3


def test_a_method_and_a_task_that_a_body_calls():
    class Solver:
        rate = 3.0

        @rigel.task
        def step(self, y: InOut):
            add(self.rate, y).result()
            y *= 2

    y = rigel.zeros(1)
    Solver().step(y)
    add(1, y)
    assert y.item() == 7


def test_mistakes_are_refused_at_the_call():
    with pytest.raises(TypeError, match="must be an array"):
        add(1, [1, 2])
    with pytest.raises(TypeError, match="cannot take a future"):
        add(1, rigel.task(np.ones)(2))
    with pytest.raises(rigel.Error, match=r'test_tasks.py:\d+.*"fresh".*rigel\.empty.*rigel\.Out'):
        add(1, rigel.empty(2, name="fresh"))
    with pytest.raises(rigel.Error, match="needs a GPU"):
        rigel.task(gpu="cupy", cpu=False)(print)()
    with pytest.raises(ValueError, match="cupy"):
        rigel.task(gpu=True)
    with pytest.raises(ValueError, match="on="):
        add.options(on="cuda")
    with pytest.raises(TypeError, match="coroutine"):
        rigel.task(asyncio.sleep)
    with pytest.raises(rigel.Error, match="running already"):
        rigel.init()


def test_a_higher_priority_runs_first(stopped):
    rigel.init(cpus=1, gpus=0)
    started, latch, order = threading.Event(), threading.Event(), []
    rigel.task(lambda: (started.set(), latch.wait()))()
    started.wait()
    note = rigel.task(order.append)
    for priority in (1, 3, 2):
        note.options(priority=priority)(priority)
    latch.set()
    rigel.wait()
    assert order == [3, 2, 1]


def test_bodies_that_block_take_no_worker():
    barrier = threading.Barrier(8)
    waits = [rigel.task(blocks=True)(barrier.wait)(60) for _ in range(8)]
    assert sorted(each.result() for each in waits) == list(range(8))


def test_a_body_has_its_submitters_context():
    variable = contextvars.ContextVar("variable")
    variable.set(5)
    assert rigel.task(variable.get)().result() == 5
    with np.errstate(divide="raise"):
        divided = rigel.task(lambda x: 1 / x)(np.zeros(1))
    assert isinstance(divided.exception(), FloatingPointError)


def test_several_threads_submit():
    total = rigel.zeros(1)
    threads = [
        threading.Thread(target=lambda: [add(1, total) for _ in range(2000)]) for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert total.item() == 8000


def test_far_more_tasks_than_the_window_leave_nothing_behind():
    touch, cell = rigel.task(lambda y: None), rigel.zeros(1)
    gc.collect()
    before = len(gc.get_objects())
    for _ in range(60_000):
        touch(cell)
    assert len(gc.get_objects()) - before < 45_000  # two for each pending task
    rigel.wait()
    assert len(gc.get_objects()) - before < 200


# ---- Futures -------------------------------------------------------------------------------------


def test_a_future_passes_its_value_on():
    double, y = rigel.task(lambda x: 2 * x), rigel.zeros(2)
    assert double(double(double(1))).result() == 8
    axpy(double(2.0), rigel.task(np.ones)(2), y)
    assert y[0] == 4


def test_a_result_that_is_a_view_of_an_operand_keeps_its_values():
    y = rigel.zeros(4)
    head = rigel.task(lambda x: {"head": x[:2]})(y)
    add(1, y).result()
    assert head.result()["head"].tolist() == [0, 0]


def test_a_timeout_and_a_cancel():
    latch, y = threading.Event(), rigel.zeros(1)
    first, second = add_after(latch, 1, y), add(1, y)
    with pytest.raises(TimeoutError):
        first.result(timeout=0.01)
    assert second.cancel()
    latch.set()
    assert first.result() is None and not first.cancel()
    with pytest.raises(rigel.Cancelled):
        second.result()
    with pytest.raises(rigel.Cancelled):
        y.numpy()


def test_a_coroutine_awaits_while_the_loop_goes_on():
    async def main():
        latch = threading.Event()
        asyncio.get_running_loop().call_later(0.01, latch.set)
        assert await asyncio.gather(rigel.task(latch.wait)(60), rigel.task(abs)(-2)) == [True, 2]
        with pytest.raises(KeyError):
            await fail()
        done, _ = await asyncio.wait([add_late(1, np.zeros(1)) for _ in range(2)])
        assert len(done) == 2

    asyncio.run(main())


def test_arguments_are_dropped_once_the_task_has_ended():
    argument = threading.Event()
    gone = weakref.ref(argument)
    future = rigel.task(id)(argument)
    del argument
    future.result()
    rigel.wait()
    assert gone() is None


def test_a_result_that_refers_to_its_future_is_collected():
    model = threading.Event()
    model.future = rigel.task(lambda same: same)(model)
    gone = weakref.ref(model)
    del model
    rigel.wait()
    gc.collect()
    assert gone() is None


# ---- Failures ------------------------------------------------------------------------------------


def test_an_exception_comes_out_with_its_traceback_and_its_submit():
    y = rigel.zeros(1)
    fail(y)  # the culprit
    with pytest.raises(KeyError) as caught:
        rigel.wait()
    text = "".join(traceback.format_exception(caught.value))
    assert 'raise KeyError("no such thing")' in text and "fail(y)  # the culprit" in text
    rigel.wait()


def test_a_failure_reaches_what_depends_on_it_and_nothing_else():
    y, z, apart = rigel.zeros(1), rigel.zeros(1), rigel.zeros(1)
    failed = fail(y)
    later = [copy(y, z), rigel.task(id)(failed)]
    add(1, apart)
    assert apart.item() == 1
    assert all(future.exception() is failed.exception() for future in later)
    with pytest.raises(KeyError):
        z.numpy()
    z[...] = 4
    assert z.item() == 4


def test_a_wait_raises_a_failure_behind_one_that_was_seen():
    assert fail().exception()
    rigel.task(lambda: 1 / 0)()
    rigel.task(lambda: 1 / 0)()
    with pytest.raises(ZeroDivisionError, match="1 more task raised"):
        rigel.wait()


def test_awkward_exceptions():
    @dataclasses.dataclass(frozen=True)
    class Frozen(Exception):
        code: int

    def refuse():
        raise Frozen(3)

    assert rigel.task(refuse)().exception().code == 3
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(map(rigel.Future.result, [rigel.task(next)(iter([]))]))


def test_a_deadlock_names_pythons_lines():
    y = rigel.zeros(1, name="y")
    line = traceback.extract_stack()[-1].lineno
    with y.hold():
        future = add(1, y)
        for wait in rigel.wait, future.result:
            with pytest.raises(rigel.Deadlock) as caught:
                wait()
            for offset in 1, 2, 5:
                assert f"test_tasks.py:{line + offset}" in str(caught.value)
    assert y.item() == 1


def test_a_body_cannot_wait():
    y = rigel.zeros(1)
    with pytest.raises(rigel.Error, match="must not block"):
        rigel.task(lambda: y.numpy())().result()


def test_a_task_that_passes_its_time_limit_fails(run_program):
    status, output, _ = run_program("""
        try:
            rigel.task(timeout=0.05)(lambda: time.sleep(1))().result()
        except rigel.Error as error:
            print(error)
    """)
    assert status == 0 and "limit" in output


def test_what_an_earlier_run_left_is_refused():
    y, old = rigel.zeros(1), rigel.task(abs)(-1)
    add(1, y)
    rigel.shutdown()
    with pytest.raises(rigel.Error, match=r"ended with rigel\.shutdown"):
        add(1, y)
    assert rigel.task(abs)(old).result() == 1
