/* Each worker's own space. */
#include "support/codelets.h"

enum {
    WORKERS = 3
};

struct meeting {
    atomic_int arrived;
    rigel_buffer seen[WORKERS];
};

static int meet(const rigel_call *call) {
    struct meeting *meeting = pointer_in(call);
    meeting->seen[call->worker] = call->data[0];
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) = (uint32_t)call->worker;
    meeting->arrived++;
    await(meeting->arrived == WORKERS);
    for (size_t i = 0; i < length_of(call->data); i++)
        assert_int_equal(*element_of(call->data, i), call->worker);
    return 0;
}

TEST(tasks_with_scratch_space_run_together_each_in_its_workers_buffer) {
    struct meeting meetings[2] = {0};
    rigel_handle h;
    start(format("RIGEL_NCPU=%d", WORKERS));
    must(rigel_register_block(&h, "space", NULL, 5, 4, 3, 0, 0, sizeof(uint32_t)));
    for (size_t round = 0; round < COUNT(meetings); round++) {
        for (int i = 0; i < WORKERS; i++)
            must(rigel_submit(&(rigel_codelet){.cpu = meet}, .data = {RIGEL_SCRATCH(h)},
                              .arg = POINTER(&meetings[round])));
        must(rigel_wait_all());
    }
    for (int i = 0; i < WORKERS; i++) {
        const rigel_buffer *seen = &meetings[0].seen[i];
        assert_true(seen->nx == 5 && seen->ny == 4 && seen->nz == 3);
        assert_ptr_equal(seen->ptr, meetings[1].seen[i].ptr);
    }
    must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_EINVAL, "space", "written");
    must(rigel_shutdown());
}

/* The device has room for two of the six buffers. */
DEVICE_TEST(scratch_space_is_never_copied_even_when_evicted) {
    static uint32_t x[1024];
    start_devices(1, "8K", "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=3");
    rigel_handle spaces[] = {numbers("x", x, COUNT(x)), numbers("y", NULL, COUNT(x))};
    for (int i = 0; i < 96; i++)
        must(rigel_submit(&fill, .data = {RIGEL_SCRATCH(spaces[i / 4 % 2])}, .arg = NUMBER(9),
                          .on = RIGEL_ON_WORKER(i % 4)));
    assert_int_equal(value_of(spaces[0]), 0);
    must(rigel_unregister(spaces[0]));
    must(rigel_unregister(spaces[1]));
    assert_int_equal(device_facts(0).bytes_in + device_facts(0).bytes_out, 0);
    assert_int_equal(device_facts(0).memory_used, 0);
    must(rigel_shutdown());
}

DEVICE_TEST(a_failure_does_not_spread_through_scratch_space) {
    uint32_t x = 3;
    start_devices(1, "1M", "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=1");
    rigel_handle space = numbers("space", &x, 1), result = numbers("result", NULL, 1);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        must(rigel_submit(&failing, .data = {RIGEL_SCRATCH(space)}, .on = on));
        must_fail(rigel_wait_all(), RIGEL_ETASK, "failing");
        must(rigel_submit(&fill, .data = {RIGEL_W(result), RIGEL_SCRATCH(space)},
                          .arg = NUMBER((uint32_t)on), .on = on));
        assert_int_equal(value_of(result), on);
        assert_int_equal(value_of(space), 3);
    }
    must(rigel_shutdown());
}
