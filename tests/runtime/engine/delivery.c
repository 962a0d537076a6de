/* A small result comes to the hold that waits for it on its task's own stream. */
#include "support/codelets.h"

#include <rigel/ext.h>

static void let_go(void *handle, rigel_status status, const rigel_buffer *buffer) {
    assert_true((status == RIGEL_OK) == (buffer != NULL));
    if (!status)
        must(rigel_release(*(rigel_handle *)handle));
}

/* The event makes sure that the hold is there before the task is launched. */
static rigel_status run_before_a_hold(const rigel_codelet *codelet, rigel_handle handle) {
    rigel_event go;
    must(rigel_event_create(&go, "go"));
    must(rigel_submit(codelet, .data = {RIGEL_RW(handle)}, .arg = NUMBER(3), .on = RIGEL_ON_GPU,
                      .after = &go, .after_count = 1));
    must(rigel_acquire_async(handle, RIGEL_READ, let_go, &handle));
    must(rigel_event_signal(go, RIGEL_OK));
    return rigel_wait_all();
}

DEVICE_TEST(an_awaited_result_comes_once_and_spares_the_gaps) {
    static const size_t widths[] = {1, 512, 513}; /* around the largest that is delivered */
    start_devices(1, "1M", "RIGEL_NCPU=1");
    for (size_t i = 0; i < COUNT(widths); i++) {
        uint32_t values[2][600] = {{0}};
        rigel_handle h;
        must(rigel_register_matrix(&h, "m", values, widths[i], 2, 600, sizeof **values));
        uint64_t before = device_facts(0).bytes_out;
        for (uint32_t round = 1; round <= 140; round++) { /* more than a stream has tickets */
            must(run_before_a_hold(&add, h));
            for (size_t x = 0; x < 1200; x++)
                assert_int_equal(values[x / 600][x % 600], x % 600 < widths[i] ? 3 * round : 0);
        }
        must(rigel_unregister(h));
        assert_int_equal(device_facts(0).bytes_out - before, widths[i] * 140 * 2 * sizeof **values);
    }
    must(rigel_shutdown());
}

static bool is_home(rigel_handle handle) {
    rigel_replica_info info;
    must(rigel_wait_all());
    must(rigel_get_replica(handle, RIGEL_HOST, &info));
    return info.valid;
}

DEVICE_TEST(a_result_that_a_loop_reads_comes_before_it_is_asked_for) {
    uint32_t value = 0;
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &value, 1);
    for (uint32_t writes = 1; writes <= 30; writes++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
        /* The first read is a surprise, and the first that is left out is the last to be guessed.
         */
        assert_int_equal(is_home(h), writes % 3 == 0 && writes > 3 && writes <= 18);
        if (writes % 3 == 0 && writes <= 15)
            assert_int_equal(value_of(h), writes);
    }
    assert_int_equal(value_of(h), 30);
    must(rigel_shutdown());
}

TEST(suspended_copies_hold_back_a_delivery_too) {
    uint32_t value = 0;
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M");
    rigel_handle h = numbers("x", &value, 1);
    for (uint32_t round = 1; round <= 3; round++) {
        if (round == 3)
            must(rigel_suspend_copies(h));
        must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(round), .on = RIGEL_ON_GPU));
        assert_int_equal(is_home(h), round == 2);
        if (round == 3)
            must(rigel_resume_copies(h));
        assert_int_equal(value_of(h), round);
    }
    must(rigel_shutdown());
}

DEVICE_TEST(a_task_that_fails_delivers_nothing) {
    uint32_t value = 1;
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &value, 1);
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must_fail(run_before_a_hold(&failing, h), RIGEL_ETASK, "failing");
    assert_int_equal(value, 1);
    must_fail(rigel_unregister(h), RIGEL_ETASK, "failing");
    must(rigel_shutdown());
}
