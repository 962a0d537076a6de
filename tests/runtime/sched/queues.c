/* Which task a worker takes next: none may be stranded, and none may pile up. */
#include "support/codelets.h"

static atomic_long pending, most_pending;

static int child(const rigel_call *call) {
    (void)call;
    pending--;
    return 0;
}

static void spawn(const rigel_task *task) {
    long now = ++pending;
    if (now > most_pending)
        most_pending = now;
    must(rigel_submit_at(task, __FILE__, __LINE__));
}

static int submit_chain(const rigel_call *call) {
    const rigel_codelet codelet = {.cpu = child};
    for (int i = 0; i < 200; i++)
        spawn(&(rigel_task){RIGEL_TASK_FIELDS(&codelet),
                            .data = {RIGEL_RW(*(const rigel_handle *)call->arg)}});
    return 0;
}

static int split(const rigel_call *call) {
    int depth = *(const int *)call->arg - 1;
    for (int i = 0; depth > 0 && i < 2; i++)
        spawn(&(rigel_task){RIGEL_TASK_FIELDS(&(rigel_codelet){.cpu = split}),
                            .arg = RIGEL_VALUE(depth)});
    return child(call);
}

/* Bodies cannot be made to wait for the window, so the workers must finish what exists first. */
TEST(tasks_that_submit_tasks_do_not_pile_up) {
    enum {
        PARENTS = 250
    };
    struct latch latch = {0};
    start("RIGEL_NCPU=1 RIGEL_WINDOW=256");
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    for (int i = 0; i < PARENTS; i++) {
        static uint32_t values[PARENTS];
        rigel_handle x = numbers("x", &values[i], 1);
        must(rigel_submit(&(rigel_codelet){.cpu = submit_chain}, .arg = RIGEL_VALUE(x)));
    }
    latch.open = true;
    must(rigel_wait_all());
    assert_in_range(most_pending, 200, PARENTS * 200 / 10);

    pending = most_pending = 1;
    must(rigel_submit(&(rigel_codelet){.cpu = split}, .arg = {&(int){16}, sizeof(int)}));
    must(rigel_shutdown());
    assert_int_equal(pending, 0);
    assert_in_range(most_pending, 16, (1 << 15) / 10);
}

static int resubmit_until_opened(const rigel_call *call) {
    struct latch *latch = pointer_in(call);
    for (int i = 0; i < (latch->entered++ ? 1 : 100) && !latch->open; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = resubmit_until_opened}, .arg = POINTER(latch)));
    return 0;
}

static int open_latch(const rigel_call *call) {
    ((struct latch *)pointer_in(call))->open = true;
    return 0;
}

TEST(endless_tasks_in_an_overfull_graph_starve_no_other) {
    struct latch latch = {0}, start_line = {0};
    start("RIGEL_NCPU=1 RIGEL_WINDOW=8");
    must(rigel_submit(&blocker, .arg = POINTER(&start_line)));
    must(rigel_submit(&(rigel_codelet){.cpu = resubmit_until_opened}, .arg = POINTER(&latch)));
    must(rigel_submit(&(rigel_codelet){.cpu = open_latch}, .arg = POINTER(&latch)));
    start_line.open = true;
    must(rigel_shutdown());
    assert_true(latch.open);
}

/* A worker that has run only tiny tasks keeps its batch to itself, but not behind a long one. */
TEST(a_batch_behind_a_long_task_is_stolen) {
    start("RIGEL_NCPU=2");
    for (int round = 0; round < 20; round++) {
        struct latch latch = {0};
        for (int i = 0; i < 2000; i++)
            must(rigel_submit(&nothing));
        must(rigel_submit(&blocker, .arg = POINTER(&latch)));
        must(rigel_submit(&(rigel_codelet){.cpu = open_latch}, .arg = POINTER(&latch)));
        must(rigel_wait_all());
        assert_int_equal(latch.entered, 1);
    }
    must(rigel_shutdown());
}

static int priorities_seen[8], seen_count;

static int note_priority(const rigel_call *call) {
    priorities_seen[seen_count++] = *(const int *)call->arg;
    return 0;
}

/* Tasks of priority 0, tasks of other priorities and tied tasks each have their own queue. */
TEST(priorities_hold_across_the_queues_of_a_worker) {
    static const struct {
        int priority, on;
    } tasks[] = {{-2, RIGEL_ON_WORKER(0)}, {-1, 0}, {-3, 0}, {0, 0},
                 {1, RIGEL_ON_WORKER(0)},  {2, 0},  {4, 0},  {3, RIGEL_ON_WORKER(0)}};
    struct latch latch = {0};
    start("RIGEL_NCPU=1");
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(latch.entered);
    for (size_t i = 0; i < COUNT(tasks); i++)
        must(rigel_submit(&(rigel_codelet){.cpu = note_priority},
                          .arg = RIGEL_VALUE(tasks[i].priority), .priority = tasks[i].priority,
                          .on = tasks[i].on));
    latch.open = true;
    must(rigel_shutdown());
    for (int i = 0; i < seen_count; i++)
        assert_int_equal(priorities_seen[i], 4 - i);
    assert_int_equal(seen_count, COUNT(tasks));
}
