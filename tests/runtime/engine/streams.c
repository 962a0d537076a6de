/* Which stream of a simulated device a task is issued to, and when. */
#include "support/codelets.h"

enum {
    STREAMS = 4
};

static void start_device(void) {
    start(format("RIGEL_NCPU=0 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=%d", STREAMS));
}

static uint64_t tasks_on_stream(int stream) {
    rigel_worker_info worker;
    must(rigel_get_worker(stream, &worker));
    return worker.tasks;
}

TEST(independent_tasks_go_to_different_streams) {
    struct latch latch = {0};
    start_device();
    for (int i = 0; i < 2 * STREAMS; i++)
        must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(tasks_run_on(0) == 2UL * STREAMS);
    for (int i = 0; i < STREAMS; i++)
        assert_int_equal(tasks_on_stream(i), 2);
    latch.open = true;
    must(rigel_shutdown());
}

TEST(a_task_follows_its_predecessor_on_its_stream_though_others_are_empty) {
    struct latch latch = {0};
    start_device();
    rigel_handle x = numbers("x", NULL, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_W(x)}, .arg = POINTER(&latch),
                      .on = RIGEL_ON_WORKER(2)));
    for (int i = 0; i < 5; i++)
        must(rigel_submit(&nothing, .data = {RIGEL_RW(x)}));
    await(tasks_run_on(0) == 6);
    assert_int_equal(tasks_on_stream(2), 6);
    latch.open = true;
    must(rigel_shutdown());
}

static int block_and_linger(const rigel_call *call) {
    sleep_ms(2);
    return blocker.cpu(call);
}

/* A wait in the stream would hold up the independent task that comes after it. */
TEST(a_long_wait_for_another_stream_leaves_the_stream_free) {
    const rigel_codelet slow = {.cpu = block_and_linger};
    struct latch latch = {0};
    rigel_event done;
    start_device();
    rigel_handle x = numbers("x", NULL, 1);
    for (int run = 0; run < 4; run++) { /* three for Rigel to learn that it is slow */
        must(rigel_wait_all());
        latch.open = run < 3;
        must(rigel_submit(&slow, .data = {RIGEL_W(x)}, .arg = POINTER(&latch),
                          .on = RIGEL_ON_WORKER(0)));
    }
    await(latch.entered == 4);
    must(rigel_submit(&nothing, .data = {RIGEL_R(x)}, .on = RIGEL_ON_WORKER(1)));
    must(rigel_submit(&nothing, .on = RIGEL_ON_WORKER(1), .done = &done));
    must(rigel_wait(done));
    assert_int_equal(tasks_on_stream(1), 1);
    latch.open = true;
    must(rigel_shutdown());
}

static int note_worker(const rigel_call *call) {
    sleep_ms(1);
    *(int *)pointer_in(call) = call->worker;
    return 0;
}

TEST(codelets_with_one_stream_share_the_first) {
    enum {
        TASKS = 16
    };
    int workers[TASKS];
    rigel_handle room;
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90");
    must(rigel_register_vector(&room, "room", NULL, 4, 4));
    for (int i = 0; i < TASKS; i++) {
        rigel_codelet codelet = {.name = i % 2 ? "a" : "b", .cpu = note_worker, .one_stream = true};
        must(i % 4 < 2 ? rigel_submit(&codelet, .arg = POINTER(&workers[i]))
                       : rigel_submit(&codelet, .data = {RIGEL_SCRATCH(room)},
                                      .arg = POINTER(&workers[i])));
    }
    must(rigel_shutdown());
    for (int i = 0; i < TASKS; i++)
        assert_int_equal(workers[i], 0);
}
