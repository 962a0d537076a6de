/* Bodies on several cores, and bodies that block. */
#include "support/hangs.h"

#include <rigel/ext.h>

#include <sched.h>

static atomic_int busy_cores, most_busy, bodies_run;

static void use_cores(int cores) {
    int busy = atomic_fetch_add(&busy_cores, cores) + cores;
    for (int most = most_busy;
         busy > most && !atomic_compare_exchange_weak(&most_busy, &most, busy);) {
    }
    sched_yield();
    busy_cores -= cores;
}

static int work(const rigel_call *call) {
    assert_int_equal(call->cores, *(const uint32_t *)call->arg);
    use_cores(call->cores);
    bodies_run++;
    return 0;
}

#define ON_CORES(count) (&(rigel_codelet){.name = "work", .cpu = work, .cores = (count)})

TEST(teams_and_single_tasks_never_take_more_cores_than_there_are) {
    uint64_t seed = 1;
    start("RIGEL_NCPU=5");
    for (int i = 0; i < 300; i++) {
        uint32_t cores = (uint32_t)random_below(&seed, 8);
        must(rigel_submit(ON_CORES((int)cores), .arg = NUMBER(cores > 5 ? 5 : cores ? cores : 1)));
    }
    must(rigel_shutdown());
    assert_int_equal(bodies_run, 300);
    assert_int_equal(most_busy, 5);
}

static atomic_bool has_ended;

static int go_on_for_ever(const rigel_call *call) {
    use_cores(call->cores);
    const rigel_codelet again = {.cpu = go_on_for_ever, .cores = call->cores, .no_children = true};
    return has_ended ? 0 : rigel_submit(&again);
}

static int end_it(const rigel_call *call) {
    has_ended = call != NULL;
    return 0;
}

TEST(endless_tasks_of_one_size_starve_no_other) {
    static const int sizes[][2] = {{1, 4}, {4, 1}, {2, 4}};
    start("RIGEL_NCPU=4");
    for (size_t i = 0; i < COUNT(sizes); i++) {
        has_ended = false;
        for (int k = 0; k < 8; k++)
            must(rigel_submit(&(rigel_codelet){
                .cpu = go_on_for_ever, .cores = sizes[i][0], .no_children = true}));
        sleep_ms(5);
        must(rigel_submit(&(rigel_codelet){.cpu = end_it, .cores = sizes[i][1]}));
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
}

static int work_around_children(const rigel_call *call) {
    for (uint32_t cores = 1; cores <= 3; cores++)
        must(rigel_submit(ON_CORES((int)cores), .arg = NUMBER(cores)));
    must(rigel_wait_children());
    use_cores(call->cores);
    return 0;
}

TEST(a_team_lets_its_workers_run_its_children_while_it_waits) {
    start("RIGEL_NCPU=3");
    for (int i = 0; i < 30; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = work_around_children, .cores = 1 + i % 3}));
    must(rigel_shutdown());
    assert_int_equal(bodies_run, 90);
    assert_int_equal(most_busy, 3);
}

static void *count_cpus(void *count) {
    cpu_set_t mask;
    assert_int_equal(sched_getaffinity(0, sizeof mask, &mask), 0);
    *(int *)count = CPU_COUNT(&mask);
    return NULL;
}

static int start_a_thread(const rigel_call *call) {
    join(spawn(count_cpus, pointer_in(call)));
    return 0;
}

TEST(the_threads_of_a_team_are_bound_to_its_workers_cores) {
    rigel_machine_info machine;
    int alone = 0, together = 0;
    start("RIGEL_NCPU=2 RIGEL_BIND=cores");
    must(rigel_get_machine(&machine));
    if (machine.allowed_cores < 2)
        skip_test("needs two cores");
    must(rigel_submit(&(rigel_codelet){.cpu = start_a_thread, .cores = 2},
                      .arg = POINTER(&together)));
    must(rigel_submit(&(rigel_codelet){.cpu = start_a_thread}, .arg = POINTER(&alone)));
    must(rigel_shutdown());
    assert_true(together > alone);
}

TEST(a_team_that_times_out_frees_its_other_workers) {
    struct latch latch = {0};
    rigel_codelet limited = blocker;
    limited.timeout = 0.05;
    limited.cores = 2;
    capture_stderr();
    start("RIGEL_NCPU=2");
    must(rigel_submit(&limited, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "time limit");
    must(rigel_submit(ON_CORES(2), .arg = NUMBER(1)));
    must(rigel_wait_all());
    latch.open = true;
    await(!strstr(dumped(), "timed out"));
    must(rigel_shutdown());
}

TEST(a_codelet_with_an_impossible_number_of_cores_is_refused) {
    start("RIGEL_NCPU=1");
    must_fail(rigel_submit(ON_CORES(-1)), RIGEL_EINVAL, "-1 cores");
    must_fail(rigel_submit(&(rigel_codelet){.cpu = work, .cores = 2, .blocks = true}), RIGEL_EINVAL,
              "takes no core");
    must(rigel_shutdown());
}

/* ---- Bodies that block ----------------------------------------------------------------------- */

TEST(bodies_that_block_take_no_worker) {
    struct latch latch = {0};
    uint32_t values[2] = {0};
    rigel_codelet waiting = blocker;
    waiting.blocks = true;
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", values, 1), y = numbers("y", values + 1, 1);
    for (int i = 0; i < 140; i++)
        must(rigel_submit(&waiting, .data = {RIGEL_R(x)}, .arg = POINTER(&latch)));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    must(rigel_submit(&add, .data = {RIGEL_RW(y)}, .arg = NUMBER(1)));
    assert_int_equal(value_of(y), 1);
    await(latch.entered == 128);
    assert_int_equal(values[0], 0);
    must_fail(rigel_submit(&waiting, .data = {RIGEL_SCRATCH(x)}), RIGEL_EINVAL, "no scratch space");
    latch.open = true;
    assert_int_equal(value_of(x), 1);
    assert_int_equal(latch.entered, 140);
    must(rigel_shutdown());
}

static int block_around_children(const rigel_call *call) {
    static const rigel_codelet self = {.cpu = block_around_children, .blocks = true};
    uint32_t levels = *(const uint32_t *)call->arg;
    must(rigel_submit(ON_CORES(1), .arg = NUMBER(1)));
    if (levels)
        must(rigel_submit(&self, .arg = NUMBER(levels - 1)));
    return rigel_wait_children();
}

TEST(blocking_bodies_may_nest_deeper_than_there_are_threads_for_them) {
    start("RIGEL_NCPU=1 RIGEL_STATS=1");
    capture_stderr();
    must(rigel_submit(&(rigel_codelet){.cpu = block_around_children, .blocks = true},
                      .arg = NUMBER(139)));
    must(rigel_shutdown());
    assert_int_equal(bodies_run, 140);
}

TEST(a_blocking_body_has_its_time_limit) {
    struct latch latch = {0};
    rigel_codelet limited = blocker;
    limited.timeout = 0.05;
    limited.blocks = true;
    capture_stderr();
    start("RIGEL_NCPU=1");
    must(rigel_submit(&limited, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "time limit", "on block0");
    must(rigel_submit(&nothing));
    must(rigel_wait_all());
    latch.open = true;
    await(!strstr(dumped(), "timed out"));
    must(rigel_shutdown());
}
