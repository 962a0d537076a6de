/* Partial results start and merge where they are, and in an order that never changes. */
#include "support/codelets.h"

#include <math.h>

enum {
    TERMS = 7,
    NUMBERS = 600 /* of 32 bits, in each term: more than a block of threads */
};

static uint64_t bytes_moved(void) {
    return device_facts(0).bytes_in + device_facts(0).bytes_out;
}

/* Combines the terms on one kind of worker. Each has a lane to itself, so `copy` may assign. It
 * fills the first half of the bytes, and the rest stays the identity. */
static void combine_terms(rigel_operation operation, rigel_type type, const rigel_handle *terms,
                          int on, uint64_t result[NUMBERS]) {
    rigel_handle h;
    must(rigel_register_vector(&h, "result", result, NUMBERS, sizeof *result));
    must(rigel_set_reduction(h, operation, type));
    for (int round = 0; round < 3; round++) {
        uint64_t before = device_facts(0).bytes_out;
        must(rigel_discard(h));
        for (size_t i = round == 1; i < TERMS; i++)
            must(rigel_submit(&copy, .data = {RIGEL_R(terms[i]), RIGEL_REDUCE(h)}, .on = on));
        must(rigel_acquire(h, RIGEL_READ, NULL));
        must(rigel_release(h));
        assert_int_equal(device_facts(0).bytes_out - before,
                         on == RIGEL_ON_GPU ? NUMBERS * sizeof *result : 0);
    }
    must(rigel_unregister(h));
}

/* Random bits, among which are NaNs and denormal numbers. */
DEVICE_TEST(a_device_merges_to_the_same_bits_as_the_host) {
    static uint32_t values[TERMS][NUMBERS];
    static uint64_t on_cpu[NUMBERS], on_gpu[NUMBERS];
    rigel_handle terms[TERMS];
    uint64_t seed = 18;
    start_devices(1, "1M", "RIGEL_NCPU=2");
    for (size_t term = 0; term < TERMS; term++) {
        for (size_t i = 0; i < NUMBERS; i++)
            values[term][i] = (uint32_t)random_next(&seed) & (i % 4 < 2 ? ~0U : 0x83ffffffU);
        values[term][2 * term + 1] = 0x7ff80000; /* a NaN, as a float and atop a double */
        terms[term] = numbers("term", values[term], NUMBERS);
    }
    for (rigel_type type = RIGEL_FLOAT; type <= RIGEL_BYTE; type++) {
        for (rigel_operation operation = RIGEL_SUM; operation <= RIGEL_MAX; operation++) {
            combine_terms(operation, type, terms, RIGEL_ON_CPU, on_cpu);
            combine_terms(operation, type, terms, RIGEL_ON_GPU, on_gpu);
            for (size_t i = 0; i < NUMBERS; i++) {
                union {
                    uint64_t bits;
                    double number;
                    float halves[2];
                } a = {on_cpu[i]}, b = {on_gpu[i]};
                /* Which NaN a sum gives is up to the hardware. */
                if (type == RIGEL_DOUBLE && isnan(a.number) && isnan(b.number))
                    continue;
                for (int half = 0; type == RIGEL_FLOAT && half < 2; half++)
                    if (isnan(a.halves[half]) && isnan(b.halves[half]))
                        a.halves[half] = b.halves[half] = 0;
                assert_int_equal(a.bits, b.bits);
            }
        }
    }
    must(rigel_shutdown());
}

DEVICE_TEST(a_sum_that_a_device_makes_and_uses_never_leaves_it) {
    start_devices(1, "1M", "RIGEL_NCPU=2");
    rigel_handle sum = numbers("sum", NULL, 100), result = numbers("result", NULL, 100);
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_INT32));
    for (uint32_t round = 1; round <= 200; round += 33) {
        must(rigel_discard(sum));
        for (uint32_t i = 0; i < round; i++)
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(3),
                              .on = RIGEL_ON_GPU));
        must(rigel_submit(&copy, .data = {RIGEL_R(sum), RIGEL_W(result)}, .on = RIGEL_ON_GPU));
    }
    must(rigel_wait_all());
    assert_int_equal(bytes_moved(), 0);
    assert_int_equal(value_of(result), 3 * 199);
    must(rigel_shutdown());
}

static int note_address(const rigel_call *call) {
    *(void **)pointer_in(call) = call->data[0].ptr;
    return 0;
}

TEST(a_lone_reducer_works_in_place) {
    uint32_t total = 5;
    void *address = NULL;
    start("RIGEL_NCPU=2");
    rigel_handle h = numbers("total", &total, 1);
    must(rigel_set_reduction(h, RIGEL_SUM, RIGEL_INT32));
    must(rigel_submit(&(rigel_codelet){.cpu = note_address}, .data = {RIGEL_REDUCE(h)},
                      .arg = POINTER(&address)));
    assert_int_equal(value_of(h), 5);
    assert_ptr_equal(address, &total);
    must(rigel_shutdown());
}

static int add_double(const rigel_call *call) {
    *(double *)call->data[0].ptr += *(const double *)call->arg;
    return 0;
}

static double sum_of_unlike_terms(uint64_t placement_seed) {
    double total = 0.1;
    uint64_t seed = 7;
    rigel_handle h;
    must(rigel_register_vector(&h, "total", &total, 1, sizeof total));
    must(rigel_set_reduction(h, RIGEL_SUM, RIGEL_DOUBLE));
    for (int i = 0; i < 1000; i++) {
        double term = (double)(int64_t)random_next(&seed) / (double)(1 + random_next(&seed) % 9999);
        int worker = (int)random_below(&placement_seed, (size_t)rigel_worker_count());
        must(rigel_submit(&(rigel_codelet){.cpu = add_double}, .data = {RIGEL_REDUCE(h)},
                          .arg = RIGEL_VALUE(term), .on = i % 2 ? RIGEL_ON_WORKER(worker) : 0));
    }
    must(rigel_unregister(h));
    must(rigel_shutdown());
    return total;
}

TEST(a_sum_has_the_same_bits_whatever_the_workers) {
    start("RIGEL_NCPU=1");
    double first = sum_of_unlike_terms(0);
    for (int round = 1; round <= 8; round++) {
        if (round % 2)
            start(format("RIGEL_NCPU=%d", round + 1));
        else
            start_devices(round / 4 + 1, "1M", format("RIGEL_NCPU=%d", round - 2));
        double sum = sum_of_unlike_terms((uint64_t)round);
        assert_memory_equal(&sum, &first, sizeof sum);
    }
}

static int clear(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) = *(const uint32_t *)call->context;
    return 0;
}

static int add_second(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) += *element_of(call->data + 1, i) - *(uint32_t *)call->context;
    return 0;
}

TEST(codelets_start_and_merge_on_the_device_that_has_the_partial_results) {
    uint32_t origin = 1000;
    const rigel_codelet starter = {.name = "clear", .cpu = clear, .context = &origin},
                        merger = {.name = "add_second", .cpu = add_second, .context = &origin};
    start_devices(1, "1M", "RIGEL_NCPU=2");
    rigel_handle sum = numbers("sum", NULL, 100), result = numbers("result", NULL, 100);
    must(rigel_set_reduction_codelets(sum, &starter, &merger));
    must(rigel_set_reduction_codelets(sum, &starter, &merger));
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 70; i++)
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(2),
                              .on = RIGEL_ON_GPU));
        must(rigel_submit(&copy, .data = {RIGEL_R(sum), RIGEL_W(result)}, .on = RIGEL_ON_GPU));
    }
    must(rigel_wait_all());
    assert_int_equal(bytes_moved(), 0);
    assert_int_equal(value_of(result), origin + 280);
    must(rigel_shutdown());
}

DEVICE_TEST(a_merge_codelet_that_fails_poisons_the_result) {
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle sum = numbers("sum", NULL, 100);
    must(rigel_set_reduction_codelets(sum, &nothing, &failing));
    for (int i = 0; i < 3; i++)
        must(
            rigel_submit(&fill, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(2), .on = RIGEL_ON_GPU));
    must_fail(rigel_unregister(sum), RIGEL_ETASK, "failing");
    rigel_shutdown();
}

TEST(reduction_codelets_that_cannot_serve_are_refused) {
    start("RIGEL_NCPU=1");
    rigel_handle sum = numbers("sum", NULL, 1);
    const rigel_codelet with_arg = {.name = "with_arg", .cpu = clear, .arg_size = 4},
                        of_three = {.name = "of_three", .cpu = clear, .data_count = 3};
    must_fail(rigel_set_reduction_codelets(sum, NULL, &nothing), RIGEL_EINVAL, "NULL");
    must_fail(rigel_set_reduction_codelets(sum, &with_arg, &nothing), RIGEL_EINVAL, "with_arg",
              "1 handle and no argument");
    must_fail(rigel_set_reduction_codelets(sum, &nothing, &of_three), RIGEL_EINVAL, "of_three",
              "2 handles");
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_INT32));
    must_fail(rigel_set_reduction_codelets(sum, &nothing, &nothing), RIGEL_EINVAL,
              "another reduction");
    must(rigel_shutdown());
}
