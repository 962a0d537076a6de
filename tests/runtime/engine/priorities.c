/* The order in which a device takes its tasks and their copies. */
#include "support/codelets.h"

#include <rigel/ext.h>

static struct latch latch;
static int order[32], order_count;

/* Known to be slow, so that a stream takes only two at a time. */
static int note_priority(const rigel_call *call) {
    await(latch.open);
    sleep_ms(3);
    order[order_count++] = *(const int *)call->arg;
    return 0;
}

static void submit_with_priority(int priority) {
    must(rigel_submit(&(rigel_codelet){.cpu = note_priority}, .arg = RIGEL_VALUE(priority),
                      .priority = priority, .on = RIGEL_ON_GPU));
}

TEST(a_device_takes_waiting_tasks_by_priority) {
    enum {
        TRAINING = 4,
        AHEAD = TRAINING + 2,
        RANKED = 20
    };
    start("RIGEL_SIM=sm_90:1M RIGEL_SCHED=auto RIGEL_CUDA_STREAMS=1");
    latch.open = true;
    for (int i = 0; i < TRAINING; i++)
        submit_with_priority(0);
    must(rigel_wait_all());
    latch.open = false;
    for (int i = TRAINING; i < AHEAD; i++)
        submit_with_priority(0);
    await(tasks_run_on(0) == AHEAD);
    for (int i = 0; i < RANKED; i++)
        submit_with_priority(i * 7 % RANKED - 5);
    latch.open = true;
    must(rigel_shutdown());
    for (int i = 0; i < RANKED; i++)
        assert_int_equal(order[AHEAD + i], RANKED - 6 - i);
}

static int note_copy(void *priority, rigel_place to, rigel_place from) {
    (void)to, (void)from;
    latch.entered++;
    await(latch.open);
    order[order_count++] = *(const int *)priority;
    return 0;
}

/* The first copy holds up the others. A task's memory is reserved as its copy is queued. */
TEST(waiting_copies_go_by_the_priority_of_their_tasks_and_then_in_order) {
    enum {
        BYTES = 1 << 20
    };
    static int labels[] = {0, 10, 30, 20, 31, 11}; /* ten times the priority, plus a number */
    start("RIGEL_SIM=sm_90");
    for (size_t i = 0; i < COUNT(labels); i++) {
        rigel_managed layout = {
            .arg = &labels[i], .block_bytes = BYTES, .has_contents = true, .copy = note_copy};
        rigel_handle x;
        rigel_replica_info replica;
        must(rigel_register_managed(&x, "x", &layout));
        must(rigel_submit(&nothing, .data = {RIGEL_R(x)}, .priority = labels[i] / 10,
                          .on = RIGEL_ON_GPU));
        await(latch.entered && !rigel_get_replica(x, 0, &replica) && replica.buffer.ptr);
    }
    must(rigel_submit(&nothing, .on = RIGEL_ON_GPU, .priority = -1));
    await(tasks_run_on(0) == 1); /* so the engine is past the last of them */
    latch.open = true;
    must(rigel_shutdown());
    assert_memory_equal(order, ((int[]){0, 30, 31, 20, 10, 11}), sizeof labels);
}
