/* Rigel goes on while the program captures a CUDA graph of its own, and does not spoil that. */
#include "support/card.h"

#include <rigel/ext.h>

enum {
    LENGTH = 1 << 20,
    ROUNDS = 3
};

static void run_tasks(uint32_t *values, size_t length) {
    rigel_handle x = numbers("x", values, length);
    for (int i = 0; i < 2 * ROUNDS; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1),
                          .on = i % 2 ? RIGEL_ON_CPU : RIGEL_ON_GPU));
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(100), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    must(rigel_unregister(x));
    assert_int_equal(values[length - 1], 2 * ROUNDS);
}

GPU_TEST(tasks_run_beside_the_programs_capture) {
    uint32_t value = 0;
    start_devices(1, "64M", "");
    card_begin_capture();
    run_tasks(&value, 1);
    card_end_capture();
    must(rigel_shutdown());
}

GPU_TEST(the_sync_check_leaves_the_programs_capture_alone) {
    uint32_t value = 0;
    start_devices(1, "64M", "RIGEL_CHECK=sync");
    card_begin_capture();
    run_tasks(&value, 1);
    card_end_capture();
    must(rigel_shutdown());
}

GPU_TEST(memory_is_pinned_and_unpinned_beside_the_programs_capture) {
    static uint32_t values[LENGTH];
    void *pinned;
    start_devices(1, "64M", "");
    card_begin_capture();
    run_tasks(values, LENGTH);
    must(rigel_alloc(&pinned, LENGTH));
    must(rigel_free(pinned));
    card_end_capture();
    assert_false(card_has_pinned(values));
    must(rigel_shutdown());
}

GPU_TEST(device_memory_is_used_beside_the_programs_capture) {
    uint32_t sent = 7, received = 0;
    rigel_buffer from = {&sent, 1, 1, 1, .element_size = sizeof sent}, there = from, to = from;
    to.ptr = &received;
    start_devices(1, "64M", "");
    card_begin_capture();
    must(rigel_alloc_on_device(&there.ptr, 0, sizeof sent));
    must(rigel_copy(&there, 0, &from, RIGEL_HOST));
    must(rigel_copy(&to, RIGEL_HOST, &there, 0));
    must(rigel_free_on_device(there.ptr, 0));
    card_end_capture();
    assert_int_equal(received, sent);
    must(rigel_shutdown());
}
