/* RIGEL_CHECK=holds. */
#include "support/codelets.h"

enum {
    LARGE = 1 << 14
};

static uint32_t large[LARGE];

static void add_one(rigel_handle handle) {
    must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1)));
}

static void end_after_finding(void) {
    assert_int_equal(rigel_wait_all(), RIGEL_ECHECK);
    must(rigel_shutdown());
}

DEVICE_TEST(a_read_without_a_hold_is_caught) {
    start_devices(1, "16M", "RIGEL_CHECK=holds RIGEL_NCPU=0");
    rigel_handle x = numbers("x", large, LARGE);
    add_one(x);
    must(rigel_wait_all());
    assert_int_equal(((volatile uint32_t *)large)[5000], UINT32_MAX);
    must_fail(rigel_unregister(x), RIGEL_ECHECK, "read element 5000 of \"x\" without a hold");
    end_after_finding();
}

TEST(a_small_result_is_a_nan_until_it_is_held) {
    uint32_t value = 0;
    rigel_event done;
    start("RIGEL_CHECK=holds");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .done = &done));
    must(rigel_wait(done));
    assert_int_equal(value, UINT32_MAX);
    assert_int_equal(value_of(x), 1);
    add_one(x);
    must(rigel_wait_all());
    must(rigel_shutdown());
    assert_int_equal(value, 2);
}

TEST(a_write_over_a_result_is_caught) {
    uint32_t values[3] = {0};
    start("RIGEL_CHECK=all");
    rigel_handle x = numbers("x", values, 3);
    add_one(x);
    must(rigel_wait_all());
    values[2] = 40;
    add_one(x);
    must_fail(rigel_unregister(x), RIGEL_ECHECK, "wrote element 2 of \"x\" without a hold",
              "rigel_acquire");
    end_after_finding();
}

TEST(a_write_to_an_input_is_caught) {
    for (int has_hold = 0; has_hold < 2; has_hold++) {
        uint32_t value = 0;
        start("RIGEL_CHECK=holds");
        rigel_handle x = numbers("x", &value, 1);
        must(rigel_submit(&nothing, .data = {RIGEL_R(x)}));
        if (has_hold)
            must(rigel_acquire(x, RIGEL_READ, NULL));
        value = 1;
        if (has_hold)
            must(rigel_release(x));
        must_fail(rigel_unregister(x), RIGEL_ECHECK, "wrote element 0 of \"x\"");
        end_after_finding();
    }
}

TEST(touches_that_are_right_on_a_gpu_too_pass) {
    uint32_t input = 0;
    rigel_handle halves[2];
    start("RIGEL_CHECK=holds");
    rigel_handle x = numbers("x", large, LARGE), in = numbers("in", &input, 1);
    must(rigel_partition(x, halves, &(rigel_grid){.parts = {2}}));
    input = 3;
    for (uint32_t round = 1; round <= 3; round++) {
        must(rigel_submit(&nothing, .data = {RIGEL_R(in)}));
        add_one(halves[0]);
        add_one(halves[1]);
        must(rigel_wait_all());
        assert_int_equal(input, 3);
        must(rigel_acquire(x, RIGEL_READ_WRITE, NULL));
        large[5000]++;
        must(rigel_release(x));
        assert_int_equal(large[5000], 2 * round);
    }
    add_one(x);
    must(rigel_wait_all());
    assert_int_equal(value_of(numbers("inside", &large[5000], 1)), 7);
    must(rigel_shutdown());
}

TEST(a_refused_task_does_not_count_as_a_write) {
    uint32_t value = 7;
    rigel_event forged = {.serial = 1ULL << 40};
    start("RIGEL_CHECK=holds");
    rigel_handle x = numbers("x", &value, 1);
    must_fail(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .after = &forged,
                           .after_count = 1),
              RIGEL_EINVAL, "after[0]");
    must_fail(
        rigel_submit(&add, .data = {RIGEL_RW(x), {x, RIGEL_COMMUTING_WRITE}}, .arg = NUMBER(1)),
        RIGEL_EINVAL, "data[1]", "does not mix");
    must(rigel_wait_all());
    assert_int_equal(value, 7);
    must(rigel_shutdown());
}
