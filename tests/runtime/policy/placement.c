/* RIGEL_SCHED=auto. Only counts are checked, and the costs differ by far more than any noise. */
#include "support/codelets.h"

enum {
    SLOW_MS = 100,
    TASKS = 100
};

static atomic_int misplaced[2];

static int likes_devices(const rigel_call *call) {
    misplaced[0] += call->device < 0;
    sleep_ms(call->device < 0 ? SLOW_MS : 0);
    return 0;
}

static int likes_cpus(const rigel_call *call) {
    misplaced[1] += call->device >= 0;
    sleep_ms(call->device >= 0 ? SLOW_MS : 0);
    return 0;
}

TEST(codelets_end_up_on_the_side_that_suits_them) {
    static const rigel_codelet codelets[] = {{.name = "likes devices", .cpu = likes_devices},
                                             {.name = "likes CPUs", .cpu = likes_cpus}};
    static uint32_t memory[2 * TASKS][64];
    start("RIGEL_SIM=sm_90:64M RIGEL_SCHED=auto RIGEL_NCPU=2 RIGEL_CUDA_STREAMS=2");
    for (size_t i = 0; i < COUNT(memory); i++) {
        rigel_handle h = numbers("x", memory[i], COUNT(*memory));
        must(rigel_submit(&codelets[i % 2], .data = {RIGEL_RW(h)}));
    }
    must(rigel_shutdown());
    assert_in_range(misplaced[0], 0, TASKS / 3);
    assert_in_range(misplaced[1], 0, TASKS / 3);
}

static int note_place(const rigel_call *call) {
    uint32_t *notes = call->data[0].ptr, place = (uint32_t)(call->device + 1);
    notes[1] += notes[0] != place;
    notes[0] = place;
    notes[2]++;
    return 0;
}

TEST(a_chain_stays_where_its_data_is) {
    static uint32_t notes[4 << 20]; /* the last place, the moves, the tasks */
    start("RIGEL_SIM=sm_90:64M,sm_90:64M RIGEL_SCHED=auto RIGEL_NCPU=2");
    rigel_handle h = numbers("notes", notes, COUNT(notes));
    for (int i = 0; i < 2 * TASKS; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = note_place}, .data = {RIGEL_RW(h)}));
    must(rigel_shutdown());
    assert_int_equal(notes[2], 2 * TASKS);
    assert_in_range(notes[1], 0, TASKS / 5);
}

static struct latch latch;
static int order[TASKS], order_count;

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
