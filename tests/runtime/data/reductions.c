/* Many tasks add into one value. */
#include "support/codelets.h"

#include <rigel/ext.h>

#include <math.h>

static rigel_handle summed(const char *name, uint32_t *values, size_t count) {
    rigel_handle handle = numbers(name, values, count);
    must(rigel_set_reduction(handle, RIGEL_SUM, RIGEL_INT32));
    return handle;
}

static void add_on_every_worker(rigel_handle handle, uint32_t amount) {
    for (int worker = 0; worker < rigel_worker_count(); worker++)
        must(rigel_submit(&add, .data = {RIGEL_REDUCE(handle)}, .arg = RIGEL_VALUE(amount),
                          .on = RIGEL_ON_WORKER(worker)));
}

/* D10 */
DEVICE_TEST(many_tasks_add_into_one_value) {
    uint32_t total = 5;
    start_devices(2, "1M", "RIGEL_NCPU=2");
    rigel_handle h = summed("total", &total, 1);
    for (uint32_t round = 1; round <= 3; round++) {
        for (int i = 0; i < 600; i++)
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(h)}, .arg = NUMBER(2),
                              .on = i % 3 == 2 ? RIGEL_ON_CPU : RIGEL_ON_DEVICE(i % 3)));
        assert_int_equal(value_of(h), 5 + 1200 * round);
    }
    /* Each of the 64 partial results travels at most once a round, however many tasks add to it. */
    uint64_t copies = (device_facts(0).bytes_out + device_facts(1).bytes_out) / sizeof total;
    assert_in_range(copies, 3, 3 * 64);
    must(rigel_shutdown());
}

/* D10 */
TEST(reducers_run_together_and_beside_earlier_readers) {
    uint32_t total = 5;
    struct latch latch = {0};
    start("RIGEL_NCPU=3");
    rigel_handle h = summed("total", &total, 1);
    must(rigel_acquire(h, RIGEL_READ, NULL));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(&blocker, .data = {RIGEL_REDUCE(h)}, .arg = POINTER(&latch)));
    await(latch.entered == 2);
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(h)}, .arg = NUMBER(1)));
    latch.open = true;
    must(rigel_wait_all());
    assert_int_equal(total, 5);
    must(rigel_release(h));
    assert_int_equal(value_of(h), 6);
    must(rigel_shutdown());
}

DEVICE_TEST(a_front_end_may_take_over_the_lanes) {
    uint32_t total = 5;
    rigel_handle lane;
    rigel_handle_info info;
    start_devices(1, "1M", "RIGEL_NCPU=2");
    must_fail(rigel_begin_lanes(numbers("plain", NULL, 1), 0), RIGEL_EINVAL, "no reduction");
    rigel_handle h = summed("total", &total, 1);
    must(rigel_get_handle(h, &info));
    must_fail(rigel_get_lane(h, 1, RIGEL_READ, &lane), RIGEL_ESTATE, "rigel_begin_lanes");
    must(rigel_begin_lanes(h, 0));
    must_fail(rigel_begin_lanes(h, 0), RIGEL_ESTATE, "already");
    must_fail(rigel_get_lane(h, info.lanes + 1, RIGEL_READ, &lane), RIGEL_EINVAL, "no lane");
    must_fail(rigel_get_lane(h, 1, RIGEL_READ_WRITE, &lane), RIGEL_EINVAL, "the mode");
    for (uint32_t round = 0; round < 2; round++) { /* a lane that has moved on starts afresh */
        must(rigel_get_lane(h, 2, RIGEL_REDUCTION, NULL));
        for (int i = 0; i < 3; i++)
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(h)}, .arg = NUMBER(10),
                              .on = RIGEL_ON_GPU));
        must(rigel_wait_all());
        assert_int_equal(value_of(h), 5);
        must(rigel_get_lane(h, 2, RIGEL_READ, &lane));
        assert_int_equal(value_of(lane), 30);
        must(rigel_discard(lane));
    }
    must(rigel_get_lane(h, 2, RIGEL_READ, &lane));
    assert_int_equal(value_of(lane), 0);
    for (int i = 0; i < 2; i++) {
        must(rigel_get_lane(h, 3, RIGEL_WRITE, &lane));
        must(rigel_submit(&fill, .data = {RIGEL_W(lane)}, .arg = NUMBER(100)));
    }
    must(rigel_end_lanes(h));
    assert_int_equal(value_of(h), 205);
    must(rigel_shutdown());
}

static const rigel_type types[] = {RIGEL_FLOAT, RIGEL_DOUBLE, RIGEL_INT32, RIGEL_INT64, RIGEL_BYTE};
static const size_t widths[] = {sizeof(float), sizeof(double), 4, 8, 1};

struct term {
    rigel_type type;
    double value;
};

static void store(void *array, size_t index, struct term term) {
    switch (term.type) {
    case RIGEL_FLOAT: ((float *)array)[index] = (float)term.value; break;
    case RIGEL_DOUBLE: ((double *)array)[index] = term.value; break;
    case RIGEL_INT32: ((int32_t *)array)[index] = (int32_t)term.value; break;
    case RIGEL_INT64: ((int64_t *)array)[index] = (int64_t)term.value; break;
    default: ((uint8_t *)array)[index] = (uint8_t)term.value;
    }
}

/* Each such task has a lane to itself, so storing is the same as combining. Of the two values
 * in an element, the second stays the identity. */
static int store_term(const rigel_call *call) {
    for (size_t row = 0; row < call->data->ny; row++)
        store(call->data->ptr, 2 * row * call->data->ldy, *(const struct term *)call->arg);
    return 0;
}

/* values[0] is what the data holds at first; each of the others comes from a worker. */
static void expect_result(size_t kind, rigel_operation operation, const double values[4],
                          double result) {
    enum {
        VALUES = 8 /* two rows, each of an element and a gap */
    };
    void *memory = calloc(VALUES, widths[kind]), *expected = calloc(VALUES, widths[kind]);
    for (size_t i = 0; i < VALUES; i++) {
        store(memory, i, (struct term){types[kind], values[0]});
        store(expected, i, (struct term){types[kind], i % 4 ? values[0] : result});
    }
    rigel_handle h;
    must(rigel_register_matrix(&h, "result", memory, 1, 2, 2, 2 * widths[kind]));
    must(rigel_set_reduction(h, operation, types[kind]));
    for (int worker = 0; worker < 3; worker++) {
        struct term term = {types[kind], values[1 + worker]};
        must(rigel_submit(&(rigel_codelet){.cpu = store_term}, .data = {RIGEL_REDUCE(h)},
                          .arg = RIGEL_VALUE(term), .on = RIGEL_ON_WORKER(worker)));
    }
    must(rigel_unregister(h));
    assert_memory_equal(memory, expected, VALUES * widths[kind]);
    free(memory);
    free(expected);
}

TEST(the_ready_made_reductions_work_for_every_type) {
    start("RIGEL_NCPU=3");
    for (size_t kind = 0; kind < COUNT(types); kind++) {
        static const double positive[] = {20, 130, 7, 40}, negative[] = {-20, -130, -7, 40};
        expect_result(kind, RIGEL_SUM, positive, 197);
        expect_result(kind, RIGEL_MIN, positive, 7);
        expect_result(kind, RIGEL_MAX, positive, 130);
        if (types[kind] == RIGEL_BYTE)
            continue;
        expect_result(kind, RIGEL_SUM, negative, -117);
        expect_result(kind, RIGEL_MIN, negative, -130);
        expect_result(kind, RIGEL_MAX, negative, 40);
    }
    must(rigel_shutdown());
}

TEST(a_nan_wins_wherever_it_enters) {
    start("RIGEL_NCPU=3");
    for (size_t kind = 0; kind < 2; kind++) {
        for (rigel_operation operation = RIGEL_SUM; operation <= RIGEL_MAX; operation++) {
            for (size_t place = 0; place < 4; place++) {
                double values[] = {1, 2, -3, 4};
                values[place] = NAN;
                expect_result(kind, operation, values, NAN);
            }
        }
    }
    must(rigel_shutdown());
}

/* A sum modulo 2^32 whose zero is `*arg`. */
static void set_to_origin(const rigel_buffer *buffer, void *origin) {
    for (size_t i = 0; i < length_of(buffer); i++)
        *element_of(buffer, i) = *(uint32_t *)origin;
}

static void add_from_origin(const rigel_buffer *into, const rigel_buffer *from, void *origin) {
    for (size_t i = 0; i < length_of(into); i++)
        *element_of(into, i) += *element_of(from, i) - *(uint32_t *)origin;
}

DEVICE_TEST(a_custom_reduction_starts_from_its_identity) {
    uint32_t origin = 1000;
    start_devices(2, "1M", "RIGEL_NCPU=2");
    uint32_t workers = (uint32_t)rigel_worker_count();
    rigel_handle h = numbers("x", NULL, 50);
    must(rigel_set_custom_reduction(h, set_to_origin, add_from_origin, &origin));
    add_on_every_worker(h, 1);
    assert_int_equal(value_of(h), origin + workers);
    add_on_every_worker(h, 1);
    assert_int_equal(value_of(h), origin + 2 * workers);
    must(rigel_shutdown());
}

DEVICE_TEST(a_reduction_needs_no_contents) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle h = summed("x", NULL, 50), result = numbers("result", NULL, 50);
    for (uint32_t amount = 1; amount <= 3; amount++) {
        add_on_every_worker(h, amount);
        must(rigel_submit(&copy, .data = {RIGEL_R(h), RIGEL_W(result)}, .on = RIGEL_ON_GPU));
        add_on_every_worker(h, 100);
        must(rigel_discard(h));
        assert_int_equal(value_of(result), amount * (uint32_t)rigel_worker_count());
    }
    must(rigel_shutdown());
}

DEVICE_TEST(a_failed_reducer_poisons_the_result_and_the_next_round_is_clean) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    uint32_t workers = (uint32_t)rigel_worker_count();
    rigel_handle h = summed("x", NULL, 50), input = numbers("input", NULL, 1);
    for (int round = 0; round < 4; round++) {
        int on = round % 2 ? RIGEL_ON_GPU : RIGEL_ON_CPU;
        add_on_every_worker(h, 100);
        if (round < 2) {
            must(rigel_submit(&failing, .data = {RIGEL_REDUCE(h)}, .on = on));
        } else { /* one that is skipped */
            must(rigel_submit(&failing, .data = {RIGEL_W(input)}, .on = on));
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(h), RIGEL_R(input)}, .arg = NUMBER(1),
                              .on = on));
        }
        add_on_every_worker(h, 100);
        must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETASK, "failing");
        add_on_every_worker(h, 100);
        must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETASK, "failing");
        must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");

        must(round % 2 ? rigel_discard(h)
                       : rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(0)));
        add_on_every_worker(h, 1);
        assert_int_equal(value_of(h), workers);
    }
    must(rigel_shutdown());
}

DEVICE_TEST(a_cancelled_reducer_poisons_the_result) {
    start_devices(1, "1M", "RIGEL_NCPU=0");
    rigel_handle h = summed("x", NULL, 1);
    rigel_event go, done;
    must(rigel_event_create(&go, "go"));
    add_on_every_worker(h, 1);
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(h)}, .arg = NUMBER(1), .after = &go,
                      .after_count = 1, .done = &done));
    must(rigel_cancel(done));
    must(rigel_event_signal(go, RIGEL_OK));
    must_fail(rigel_unregister(h), RIGEL_ECANCELED, "add");
    must(rigel_shutdown());
}

DEVICE_TEST(shutdown_and_unregister_merge_what_is_left) {
    uint32_t values[4] = {10, 20, 30, 40};
    start_devices(2, "1M", "RIGEL_NCPU=1");
    uint32_t workers = (uint32_t)rigel_worker_count();
    rigel_handle left = summed("left", &values[0], 1), gone = summed("gone", &values[1], 1);
    rigel_handle pieces[2];
    must(rigel_partition(numbers("cut", &values[2], 2), pieces, &(rigel_grid){.parts = {2}}));
    must(rigel_set_reduction(pieces[1], RIGEL_SUM, RIGEL_INT32));
    add_on_every_worker(left, 1);
    add_on_every_worker(gone, 1);
    add_on_every_worker(pieces[1], 1);
    must(rigel_unregister_async(gone));
    must(rigel_shutdown());
    assert_memory_equal(values, ((uint32_t[]){10 + workers, 20 + workers, 30, 40 + workers}),
                        sizeof values);
}

DEVICE_TEST(partial_results_survive_eviction) {
    start_devices(1, "8K", "RIGEL_NCPU=0 RIGEL_CUDA_STREAMS=3");
    rigel_handle sums[3];
    for (size_t i = 0; i < COUNT(sums); i++)
        sums[i] = summed("sum", NULL, 1024);
    for (size_t i = 0; i < 20 * COUNT(sums); i++)
        add_on_every_worker(sums[i % COUNT(sums)], 1);
    for (size_t i = 0; i < COUNT(sums); i++)
        assert_int_equal(value_of(sums[i]), 60);
    must(rigel_shutdown());
}
