/* rigel_prefetch and rigel_write_back. */
#include "support/codelets.h"

enum {
    LENGTH = 1024,
    BYTES = LENGTH * sizeof(uint32_t)
};

DEVICE_TEST(hints_move_the_latest_write_ahead_of_need) {
    static uint32_t x[LENGTH];
    start_devices(2, "1M", "");
    rigel_handle h = numbers("x", x, LENGTH);
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(3), .on = RIGEL_ON_CPU));
    must(rigel_prefetch(h, 1));
    must(rigel_prefetch(h, 1));
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).bytes_in, 0);
    assert_int_equal(device_facts(1).bytes_in, BYTES);

    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_DEVICE(1)));
    must(rigel_write_back(h));
    must(rigel_wait_all());
    assert_int_equal(device_facts(1).bytes_out, BYTES);
    assert_int_equal(value_of(h), 4);
    assert_int_equal(device_facts(1).bytes_out, BYTES);

    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_DEVICE(1)));
    must(rigel_prefetch(h, 0));
    must(rigel_unregister(h));
    assert_int_equal(device_facts(1).bytes_in, BYTES);
    assert_int_equal(x[LENGTH - 1], 5);
    must(rigel_shutdown());
}

DEVICE_TEST(a_prefetch_that_cannot_fit_does_nothing) {
    static uint32_t x[LENGTH];
    start_devices(1, "1K", "");
    rigel_handle h = numbers("x", x, LENGTH);
    must(rigel_prefetch(h, 0));
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).bytes_in, 0);
    must(rigel_unregister(h));
    must(rigel_shutdown());
}

TEST(a_prefetch_does_not_wait_for_room) {
    static uint32_t x[LENGTH], y[LENGTH];
    struct latch latch = {0};
    start("RIGEL_SIM=sm_90:4K");
    rigel_handle busy = numbers("busy", x, LENGTH), h = numbers("y", y, LENGTH);
    must(rigel_submit(&blocker, .data = {RIGEL_RW(busy)}, .arg = POINTER(&latch),
                      .on = RIGEL_ON_GPU));
    await(latch.entered);
    must(rigel_prefetch(h, 0));
    must(rigel_unregister(h));
    latch.open = true;
    assert_int_equal(device_facts(0).bytes_in, BYTES);
    must(rigel_shutdown());
}

DEVICE_TEST(hints_neither_move_nor_heal_poisoned_data) {
    start_devices(2, "1M", "");
    rigel_handle h = numbers("x", NULL, LENGTH);
    must(rigel_submit(&failing, .data = {RIGEL_W(h)}, .on = RIGEL_ON_DEVICE(0)));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"failing\"");
    must(rigel_prefetch(h, 1));
    must(rigel_write_back(h));
    must(rigel_wait_all());
    assert_int_equal(device_facts(0).bytes_out + device_facts(1).bytes_in, 0);
    must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_ETASK, "\"failing\"");
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(2), .on = RIGEL_ON_DEVICE(1)));
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

TEST(written_back_data_survives_its_device_and_later_hints_are_harmless) {
    start("RIGEL_SIM=sm_90:1M:fault=3");
    rigel_handle saved = numbers("saved", NULL, LENGTH), lost = numbers("lost", NULL, LENGTH);
    must(rigel_submit(&fill, .data = {RIGEL_W(saved)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_submit(&fill, .data = {RIGEL_W(lost)}, .arg = NUMBER(2), .on = RIGEL_ON_GPU));
    must(rigel_write_back(saved));
    must(rigel_wait_all());
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "\"lost\"");

    must(rigel_prefetch(saved, 0));
    must(rigel_prefetch(lost, 0));
    must(rigel_write_back(lost));
    must(rigel_wait_all());
    assert_int_equal(value_of(saved), 1);
    must_fail(rigel_unregister(lost), RIGEL_EDEVICE, "sim0");
    must(rigel_shutdown());
}

TEST(a_device_that_fails_during_a_prefetch_harms_no_data) {
    static uint32_t x[LENGTH];
    for (int operation = 1; operation <= 3; operation++) {
        start(format("RIGEL_SIM=sm_90:1M:fail=%d", operation));
        rigel_handle h = numbers("x", x, LENGTH);
        must(rigel_prefetch(h, 0));
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_CPU));
        must(rigel_unregister(h));
        assert_int_equal(x[0], operation);
        rigel_shutdown(); /* may report the loss */
    }
}

TEST(bad_hints_are_refused) {
    uint32_t x = 0;
    start("RIGEL_SIM=sm_90:1M");
    rigel_handle h = numbers("x", &x, 1);
    must_fail(rigel_prefetch(h, 1), RIGEL_EINVAL, "no device 1");
    must_fail(rigel_prefetch(h, -1), RIGEL_EINVAL, "no device -1");
    must(rigel_unregister(h));
    must_fail(rigel_prefetch(h, 0), RIGEL_EINVAL, "rigel_prefetch");
    must_fail(rigel_write_back(h), RIGEL_EINVAL, "rigel_write_back");
    must(rigel_shutdown());
}
