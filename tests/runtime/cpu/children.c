/* Children: their place in the order, their data, and the body's wait for them. */
#include "graph/graph.h"
#include "runtime/invariants.h"
#include "support/hangs.h"

#include <rigel/ext.h>

#define BODY(function) (&(rigel_codelet){.name = #function, .cpu = (function)})
#define HANDLE_IN(call) (*(const rigel_handle *)(call)->arg)

static uint32_t *numbers_in(const rigel_call *call) {
    return call->data[0].ptr;
}

static int times_ten(const rigel_call *call) {
    for (size_t i = 0; i < length_of(call->data); i++)
        *element_of(call->data, i) *= 10;
    return 0;
}

static int add_through_a_child(const rigel_call *call) {
    return rigel_submit(&add, .data = {RIGEL_RW(HANDLE_IN(call))}, .arg = NUMBER(1));
}

DEVICE_TEST(a_child_comes_before_its_parents_successor) {
    uint32_t value = 0;
    start_devices(1, "64M", "RIGEL_NCPU=2");
    rigel_handle x = numbers("x", &value, 1);
    for (int round = 0; round < 50; round++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(2)));
        must(rigel_submit(BODY(add_through_a_child), .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(x),
                          .on = round % 2 ? RIGEL_ON_CPU : 0));
        must(rigel_submit(BODY(times_ten), .data = {RIGEL_RW(x)}));
        assert_int_equal(value_of(x), 30);
    }
    must(rigel_shutdown());
}

static int send_tiles_to_the_gpu(const rigel_call *call) {
    rigel_handle tiles[4];
    must(rigel_partition(HANDLE_IN(call), tiles, &(rigel_grid){.parts = {2, 2}}));
    for (uint32_t round = 1; round <= 2; round++) {
        for (int i = 0; i < 4; i++)
            must(rigel_submit(&add, .data = {RIGEL_RW(tiles[i])}, .arg = NUMBER(1),
                              .on = RIGEL_ON_GPU));
        must(rigel_submit(&add, .data = {RIGEL_RW(HANDLE_IN(call))}, .arg = NUMBER(1)));
        must(rigel_wait_children());
        assert_int_equal(*element_of(call->data, 63), round == 1 ? 2 : 22);
        times_ten(call); /* no copy on the device may outlive this */
    }
    must(rigel_submit(&add, .data = {RIGEL_RW(tiles[0])}, .arg = NUMBER(5), .on = RIGEL_ON_GPU));
    return rigel_unpartition(tiles[0]);
}

/* The program unregisters at once, so the body cuts a handle whose end is already submitted. */
DEVICE_TEST(a_body_cuts_its_data_for_a_gpu_and_uses_the_results) {
    uint32_t values[8][8] = {0};
    rigel_handle matrix;
    start_devices(2, "64M", "RIGEL_NCPU=1");
    must(rigel_register_matrix(&matrix, "matrix", values, 8, 8, 8, sizeof **values));
    must(rigel_submit(BODY(send_tiles_to_the_gpu), .data = {RIGEL_RW(matrix)},
                      .arg = RIGEL_VALUE(matrix), .on = RIGEL_ON_CPU));
    must(rigel_unregister(matrix));
    for (int i = 0; i < 64; i++)
        assert_int_equal(values[i / 8][i % 8], i / 8 < 4 && i % 8 < 4 ? 225 : 220);
    assert_in_range(tasks_run_on(0) + tasks_run_on(1), 9, 11);
    must(rigel_shutdown());
}

/* The event holds the body back until the end of its piece has been submitted. A trace looks at the
 * handles of each node, so it crashes on one that has been freed. */
DEVICE_TEST(a_body_cuts_a_piece_whose_view_is_about_to_end) {
    uint32_t values[8][16] = {0};
    rigel_handle matrix, halves[2];
    rigel_event gate;
    start_devices(1, "64M", "RIGEL_NCPU=1 RIGEL_TRACE=/dev/null");
    must(rigel_register_matrix(&matrix, "matrix", values, 16, 8, 16, sizeof **values));
    must(rigel_partition(matrix, halves, &(rigel_grid){.parts = {2}}));
    must(rigel_event_create(&gate, "the view's end is submitted"));
    must(rigel_submit(BODY(send_tiles_to_the_gpu), .data = {RIGEL_RW(halves[0])},
                      .arg = RIGEL_VALUE(halves[0]), .on = RIGEL_ON_CPU, .after = &gate,
                      .after_count = 1));
    must(rigel_unpartition(halves[0]));
    must(rigel_event_signal(gate, RIGEL_OK));
    must(rigel_wait_all());
    must(rigel_unregister(matrix));
    for (int i = 0; i < 128; i++)
        assert_int_equal(values[i / 16][i % 16], i % 16 >= 8                ? 0
                                                 : i / 16 < 4 && i % 16 < 4 ? 225
                                                                            : 220);
    must(rigel_shutdown());
}

struct term {
    int n;
    long *result;
};

static int fibonacci(const rigel_call *call) {
    const struct term *term = call->arg;
    long results[2] = {term->n, 0};
    for (int i = 0; term->n > 1 && i < 2; i++) {
        struct term next = {term->n - 1 - i, &results[i]};
        must(rigel_submit(BODY(fibonacci), .arg = RIGEL_VALUE(next)));
    }
    must(rigel_wait_children());
    *term->result = results[0] + results[1];
    return 0;
}

TEST(a_recursion_is_right_with_any_workers_and_checks) {
    static const char *const settings[] = {"RIGEL_NCPU=1",
                                           "RIGEL_NCPU=5",
                                           "RIGEL_NCPU=3 RIGEL_CHECK=all",
                                           "RIGEL_NCPU=2 RIGEL_TASK_TIMEOUT=60",
                                           "RIGEL_NCPU=2 RIGEL_SIM=sm_90",
                                           "RIGEL_NCPU=0 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=1"};
    for (size_t i = 0; i < COUNT(settings); i++) {
        long results[3];
        start(settings[i]);
        for (int k = 0; k < 3; k++)
            must(rigel_submit(BODY(fibonacci),
                              .arg = RIGEL_VALUE(((struct term){13, &results[k]}))));
        must(rigel_wait_all());
        assert_memory_equal(results, ((long[]){233, 233, 233}), sizeof results);
        assert_null(broken_invariant());
        must(rigel_shutdown());
    }
}

/* Each level registers the halves of its buffer, and a variable on its stack. */
static int count_by_registering(const rigel_call *call) {
    size_t count = call->data[0].nx;
    uint32_t *total = call->data[1].ptr, parts[2];
    *total = count == 1 ? ++*numbers_in(call) : 0;
    rigel_handle halves[2], sums[2];
    for (size_t i = 0; count > 1 && i < 2; i++) {
        halves[i] = numbers("half", numbers_in(call) + i * count / 2, count / 2);
        sums[i] = numbers("sum", &parts[i], 1);
        must(rigel_submit(BODY(count_by_registering),
                          .data = {RIGEL_RW(halves[i]), RIGEL_W(sums[i])}));
        must(rigel_unregister_async(halves[i]));
    }
    for (size_t i = 0; count > 1 && i < 2; i++) {
        must(rigel_unregister(sums[i]));
        *total += parts[i];
    }
    return 0;
}

TEST(a_body_registers_parts_of_its_buffer_and_data_of_its_own) {
    static const char *const settings[] = {"RIGEL_NCPU=1", "RIGEL_NCPU=3",
                                           "RIGEL_NCPU=2 RIGEL_SIM=sm_90"};
    for (size_t i = 0; i < COUNT(settings); i++) {
        uint32_t values[64] = {0}, total = 0;
        start(settings[i]);
        rigel_handle all = numbers("all", values, 64), sum = numbers("sum", &total, 1);
        for (int round = 0; round < 2; round++)
            must(rigel_submit(BODY(count_by_registering), .data = {RIGEL_RW(all), RIGEL_W(sum)}));
        assert_int_equal(value_of(sum), 128);
        assert_int_equal(value_of(all), 2);
        must(rigel_shutdown());
    }
}

static int use_own_data_on_the_gpu(const rigel_call *call) {
    uint32_t values[4] = {0};
    rigel_handle own = numbers("own", values, 4), temporary = numbers("temporary", NULL, 4);
    must(rigel_submit(&fill, .data = {RIGEL_W(temporary)}, .arg = NUMBER(7), .on = RIGEL_ON_GPU));
    must(rigel_submit(&copy, .data = {RIGEL_R(temporary), RIGEL_W(own)}, .on = RIGEL_ON_GPU));
    must(rigel_wait_children());
    assert_int_equal(values[3], 7);
    values[0] = values[1] = values[2] = values[3] = 8;
    must(rigel_submit(&copy, .data = {RIGEL_R(own), RIGEL_W(HANDLE_IN(call))}, .on = RIGEL_ON_GPU));
    must(rigel_unregister_async(temporary));
    return rigel_unregister(own);
}

DEVICE_TEST(a_wait_brings_the_bodys_own_data_home) {
    start_devices(1, "64M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", NULL, 4);
    must(rigel_submit(BODY(use_own_data_on_the_gpu), .data = {RIGEL_W(x)}, .arg = RIGEL_VALUE(x),
                      .on = RIGEL_ON_CPU));
    assert_int_equal(value_of(x), 8);
    must(rigel_shutdown());
}

struct tree {
    rigel_handle sum;
    int levels;
};

static int count_leaves(const rigel_call *call) {
    struct tree below = *(const struct tree *)call->arg;
    *numbers_in(call) += below.levels-- == 0;
    for (int i = 0; below.levels >= 0 && i < 3; i++)
        must(rigel_submit(BODY(count_leaves), .data = {RIGEL_REDUCE(below.sum)},
                          .arg = RIGEL_VALUE(below)));
    return 0;
}

TEST(children_reduce_into_their_parents_partial_result) {
    uint32_t value = 1;
    start("RIGEL_NCPU=3");
    struct tree tree = {numbers("sum", &value, 1), 4};
    must(rigel_set_reduction(tree.sum, RIGEL_SUM, RIGEL_INT32));
    for (int i = 0; i < 2; i++)
        must(rigel_submit(BODY(count_leaves), .data = {RIGEL_REDUCE(tree.sum)},
                          .arg = RIGEL_VALUE(tree)));
    assert_int_equal(value_of(tree.sum), 1 + 2 * 81);
    must(rigel_shutdown());
}

static rigel_event go_on;

static int scribble(const rigel_call *call) {
    *numbers_in(call) = 99;
    return pointer_in(call) ? (int)rigel_event_signal(go_on, RIGEL_OK) : 0;
}

static int keep_scratch_across_a_wait(const rigel_call *call) {
    *numbers_in(call) = 1;
    must(rigel_submit(BODY(scribble), .data = {RIGEL_SCRATCH(HANDLE_IN(call))},
                      .arg = POINTER(NULL), .after = &go_on, .after_count = 1));
    must(rigel_submit(&add, .data = {RIGEL_RW(HANDLE_IN(call))}, .arg = NUMBER(1)));
    must(rigel_wait_children());
    assert_int_equal(*numbers_in(call), 2);
    return 0;
}

/* The only worker must also run a task that is no descendant, or the wait would never end. */
TEST(a_waiting_body_keeps_its_scratch_space_and_lets_other_tasks_run) {
    start("RIGEL_NCPU=1");
    rigel_handle space = numbers("space", NULL, 1);
    for (int round = 0; round < 3; round++) {
        must(rigel_event_create(&go_on, "go on"));
        for (int i = 0; i < 10; i++)
            must(rigel_submit(BODY(keep_scratch_across_a_wait), .data = {RIGEL_SCRATCH(space)},
                              .arg = RIGEL_VALUE(space)));
        must(rigel_submit(BODY(scribble), .data = {RIGEL_SCRATCH(space)}, .arg = POINTER(&go_on)));
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
}

/* ---- Failures -------------------------------------------------------------------------------- */

static rigel_task wanted;
static rigel_status answer;
static char message[1024];

/* Ignores the status, as a careless body would. */
static int submit_wanted(const rigel_call *call) {
    (void)call;
    answer = rigel_submit_at(&wanted, __FILE__, __LINE__);
    snprintf(message, sizeof message, "%s", answer ? rigel_error_message() : "");
    return 0;
}

static int submit_through_a_child(const rigel_call *call) {
    (void)call;
    return rigel_submit(BODY(submit_wanted));
}

static void must_be_refused(rigel_body *body, rigel_access held, const char *words) {
    must(rigel_submit(&(rigel_codelet){.name = "parent", .cpu = body}, .data = {held}));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "was refused", words);
    assert_int_equal(answer, RIGEL_EINVAL);
    must_contain(message, words);
}

TEST(a_child_that_asks_for_more_than_its_parent_has_fails_it) {
    uint32_t values[2][4] = {0};
    rigel_handle halves[2];
    start("RIGEL_NCPU=2");
    rigel_handle x = numbers("x", values[0], 4), y = numbers("y", values[1], 4);
    must(rigel_partition(x, halves, &(rigel_grid){.parts = {2}}));
    wanted = (rigel_task){RIGEL_TASK_FIELDS(&nothing), .data = {RIGEL_RW(halves[0])}};
    must_be_refused(submit_wanted, (rigel_access)RIGEL_R(x),
                    "only reads \"x[0]\", so a child cannot write");
    must_be_refused(submit_through_a_child, (rigel_access)RIGEL_R(x),
                    "belongs to the ancestor task \"parent\"");
    wanted.data[0] = (rigel_access)RIGEL_R(x);
    must_be_refused(submit_wanted, (rigel_access)RIGEL_R(halves[1]),
                    "does not lie within one operand");
    wanted.data[1] = (rigel_access)RIGEL_R(y);
    must_be_refused(submit_wanted, (rigel_access)RIGEL_R(x),
                    "\"y\", which the parent does not list");
    must(rigel_shutdown());
}

static int wait_for_wanted(const rigel_call *call) {
    submit_wanted(call);
    must(answer);
    answer = rigel_wait_children();
    snprintf(message, sizeof message, "%s", answer ? rigel_error_message() : "");
    return 0;
}

static int wait_through_a_child(const rigel_call *call) {
    must(rigel_submit(BODY(wait_for_wanted), .data = {RIGEL_RW(HANDLE_IN(call))}));
    return rigel_wait_children();
}

DEVICE_TEST(a_childs_failure_is_its_parents) {
    uint32_t values[2] = {0};
    start_devices(1, "64M", "RIGEL_NCPU=2");
    rigel_handle x = numbers("x", values, 1), other = numbers("other", values + 1, 1);
    for (int on = RIGEL_ON_CPU; on <= RIGEL_ON_GPU; on++) {
        wanted = (rigel_task){RIGEL_TASK_FIELDS(&failing), .data = {RIGEL_R(x)}, .on = on};
        must(rigel_submit(BODY(wait_through_a_child), .data = {RIGEL_W(x), RIGEL_W(other)},
                          .arg = RIGEL_VALUE(x), .on = RIGEL_ON_CPU));
        must_fail(rigel_acquire(other, RIGEL_READ, NULL), RIGEL_ETASK, "task \"failing\"",
                  "it is a child of task \"wait_for_wanted\"",
                  "which is a child of task \"wait_through");
        assert_int_equal(answer, RIGEL_ETASK);
        must_fail(rigel_wait_all(), RIGEL_ETASK, "task \"failing\"");
        assert_null(strstr(rigel_error_message(), "in all"));
    }
    must(rigel_discard(x));
    must(rigel_discard(other));
    must(rigel_shutdown());
}

TEST(a_task_on_other_data_is_no_child) {
    uint32_t value = 0;
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    wanted = (rigel_task){RIGEL_TASK_FIELDS(&add), .data = {RIGEL_RW(x)}, .arg = NUMBER(1)};
    must(rigel_acquire(x, RIGEL_READ, NULL));
    rigel_event done;
    must(rigel_submit(BODY(wait_for_wanted), .done = &done));
    must(rigel_wait(done));
    assert_int_equal(answer, RIGEL_ESTATE);
    must_contain(message, "is no child", "\"wait_for_wanted\"");
    must(rigel_release(x));
    assert_int_equal(value_of(x), 1);
    must_fail(rigel_wait_children(), RIGEL_ESTATE, "only a task's body");
    must(rigel_shutdown());
}

TEST(a_codelet_without_children_submits_behind_the_program) {
    struct latch latch = {0};
    uint32_t value = 1;
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_RW(x)}, .arg = POINTER(&latch)));
    must(rigel_submit(&(rigel_codelet){.cpu = add_through_a_child, .no_children = true},
                      .data = {RIGEL_R(x)}, .arg = RIGEL_VALUE(x)));
    must(rigel_submit(BODY(times_ten), .data = {RIGEL_RW(x)}));
    latch.open = true;
    must(rigel_shutdown());
    assert_int_equal(value, 11);
}

static int exit_thread(const rigel_call *call) {
    (void)call;
    pthread_exit(NULL);
}

static int survive_children_that_exit(const rigel_call *call) {
    for (int i = 0; i < 20; i++)
        must(rigel_submit(BODY(exit_thread)));
    must_fail(rigel_wait_children(), RIGEL_ETASK, "pthread_exit");
    *(bool *)pointer_in(call) = true;
    return 0;
}

TEST(a_child_that_calls_pthread_exit_ends_only_itself) {
    bool has_survived = false;
    start("RIGEL_NCPU=1");
    must(rigel_submit(BODY(survive_children_that_exit), .arg = POINTER(&has_survived)));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "pthread_exit");
    assert_true(has_survived);
    must(rigel_shutdown());
}

/* ---- Hangs ----------------------------------------------------------------------------------- */

TEST(a_deadlock_through_a_child_names_its_parent) {
    skip_if_a_wrapper_has_threads();
    start("RIGEL_NCPU=2");
    for (int waits = 0; waits < 2; waits++) {
        must(rigel_event_create(&go_on, "never"));
        wanted = (rigel_task){RIGEL_TASK_FIELDS(&nothing), .after = &go_on, .after_count = 1};
        must(rigel_submit(
            &(rigel_codelet){.name = "parent", .cpu = waits ? wait_for_wanted : submit_wanted}));
        must_deadlock(rigel_wait_all());
        must_say("task \"parent\"", "which waits for its child task \"nothing\"",
                 "event \"never\"");
        must_contain(dumped(), ", a child of task \"parent\"");
        must(rigel_event_signal(go_on, RIGEL_OK));
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
}

static int signal_late(const rigel_call *call) {
    submit_wanted(call);
    sleep_ms(100);
    return rigel_event_signal(go_on, RIGEL_OK);
}

TEST(a_parent_that_still_runs_is_in_no_deadlock) {
    start("RIGEL_NCPU=2");
    must(rigel_event_create(&go_on, "late"));
    wanted = (rigel_task){RIGEL_TASK_FIELDS(&nothing), .after = &go_on, .after_count = 1};
    must(rigel_submit(BODY(signal_late)));
    must(rigel_shutdown());
}

TEST(a_child_cannot_wait_for_what_follows_its_parent) {
    struct latch latch = {0};
    uint32_t value = 0;
    rigel_event later;
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    wanted = (rigel_task){RIGEL_TASK_FIELDS(&nothing), .after = &later, .after_count = 1};
    must(rigel_submit(&blocker, .data = {RIGEL_RW(x)}, .arg = POINTER(&latch)));
    must(rigel_submit(BODY(submit_wanted), .data = {RIGEL_RW(x)}));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1), .done = &later));
    latch.open = true;
    must(rigel_shutdown());
    assert_int_equal(answer, RIGEL_EDEADLOCK);
    must_contain(message, "task \"add\"", "task \"submit_wanted\"", "which is its parent");
}

TEST(a_stall_report_names_the_ancestors) {
    struct latch latch = {0};
    capture_stderr();
    start("RIGEL_NCPU=1 RIGEL_STALL_TIME=30ms");
    wanted = (rigel_task){RIGEL_TASK_FIELDS(&blocker), .arg = POINTER(&latch)};
    must(rigel_submit(BODY(wait_for_wanted)));
    await_output("it is a child of task \"wait_for_wanted\"");
    latch.open = true;
    must(rigel_shutdown());
}

/* The parent lies beneath the child on the only worker's stack, and can never go on either. */
TEST(a_child_that_times_out_fails_its_waiting_parent) {
    struct latch latch = {0};
    uint32_t value = 0;
    rigel_codelet limited = blocker;
    limited.timeout = 0.05;
    capture_stderr();
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    wanted =
        (rigel_task){RIGEL_TASK_FIELDS(&limited), .data = {RIGEL_RW(x)}, .arg = POINTER(&latch)};
    must(rigel_submit(BODY(wait_through_a_child), .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(x)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "time limit");
    must_fail(rigel_unregister(x), RIGEL_ETIMEOUT, "stays registered");
    latch.open = true;
    while (rigel_unregister(x) && strstr(rigel_error_message(), "stays registered"))
        sleep_ms(1);
    await(!strstr(dumped(), "timed out"));
    must(rigel_shutdown());
}

/* ---- Limits ---------------------------------------------------------------------------------- */

static int recurse_with_a_large_frame(const rigel_call *call) {
    volatile char frame[256 << 10];
    frame[0] = 1;
    ++*(atomic_int *)pointer_in(call);
    if (!rigel_submit(BODY(recurse_with_a_large_frame), .arg = POINTER(pointer_in(call))))
        rigel_wait_children();
    rigel_error_message();
    return !frame[0];
}

static void never_mind(void *arg, rigel_status status) {
    (void)arg, (void)status;
}

static int recurse_with_callbacks(const rigel_call *call) {
    (void)call;
    if (rigel_submit(BODY(recurse_with_callbacks), .callback = never_mind))
        rigel_error_message();
    return 0;
}

TEST(an_endless_recursion_gets_an_error) {
    atomic_int depth = 0;
    start("RIGEL_NCPU=1");
    must(rigel_submit(BODY(recurse_with_a_large_frame), .arg = POINTER(&depth)));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "the recursion is too deep", "stack");
    assert_in_range(depth, 16, 1100);
    if (!SANITIZED) {
        must(rigel_submit(BODY(recurse_with_callbacks)));
        must_fail(rigel_wait_all(), RIGEL_ETASK, "100000 generations", ".no_children");
    }
    must(rigel_shutdown());
}

static size_t most_nodes;

static void count_nodes(void) {
    size_t count = 0;
    GRAPH_LOCK_SCOPE;
    EACH_NODE (node)
        count++;
    most_nodes = count > most_nodes ? count : most_nodes;
}

struct loop {
    rigel_handle x;
    int left, on;
};

static int step_and_go_on(const rigel_call *call) {
    struct loop next = *(const struct loop *)call->arg;
    if (next.left % 97 == 0)
        count_nodes();
    if (next.left-- == 0)
        return 0;
    must(rigel_submit(&add, .data = {RIGEL_RW(next.x)}, .arg = NUMBER(1), .on = next.on));
    return rigel_submit(BODY(step_and_go_on), .data = {RIGEL_RW(next.x)}, .arg = RIGEL_VALUE(next),
                        .on = next.on ? RIGEL_ON_CPU : 0);
}

TEST(a_body_that_submits_its_next_round_runs_in_constant_memory) {
    for (int on = 0; on <= RIGEL_ON_GPU; on += RIGEL_ON_GPU) {
        uint32_t value = 0;
        start(on ? "RIGEL_NCPU=2 RIGEL_SIM=sm_90" : "RIGEL_NCPU=2");
        struct loop loop = {numbers("x", &value, 1), on ? 1000 : SANITIZED ? 5000 : 150000, on};
        must(rigel_submit(BODY(step_and_go_on), .data = {RIGEL_RW(loop.x)},
                          .arg = RIGEL_VALUE(loop), .on = RIGEL_ON_CPU));
        must(rigel_submit(BODY(times_ten), .data = {RIGEL_RW(loop.x)}));
        assert_int_equal(value_of(loop.x), 10 * loop.left);
        assert_in_range(most_nodes, 1, 500);
        must(rigel_shutdown());
    }
}

static int submit_many(const rigel_call *call) {
    for (int i = 0; i < 30000; i++) {
        must(add_through_a_child(call));
        if (i % 1000 == 999)
            count_nodes();
    }
    return 0;
}

TEST(a_body_that_submits_without_end_runs_its_children_meanwhile) {
    uint32_t value = 0;
    start("RIGEL_NCPU=1");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_submit(BODY(submit_many), .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(x)));
    assert_int_equal(value_of(x), 30000);
    assert_in_range(most_nodes, 1000, 4000);
    must(rigel_shutdown());
}

static int add_to_many_pieces(const rigel_call *call) {
    const rigel_handle *pieces = pointer_in(call);
    for (size_t i = 0; i < 2 * call->count; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(pieces[i % call->count])}, .arg = NUMBER(1)));
    return 0;
}

TEST(a_parent_may_have_many_operands) {
    static uint32_t values[300];
    rigel_handle pieces[COUNT(values)];
    rigel_access accesses[COUNT(values)];
    start("RIGEL_NCPU=2");
    rigel_handle all = numbers("all", values, COUNT(values));
    must(rigel_partition(all, pieces, &(rigel_grid){.parts = {COUNT(values)}}));
    for (size_t i = 0; i < COUNT(values); i++)
        accesses[i] = (rigel_access)RIGEL_RW(pieces[i]);
    for (int round = 0; round < 2; round++)
        must(rigel_submit(BODY(add_to_many_pieces), .more_data = accesses,
                          .more_count = COUNT(values), .arg = POINTER(pieces)));
    assert_int_equal(value_of(all), 4);
    must(rigel_shutdown());
}

static int make_a_bad_call(const rigel_call *call) {
    (void)call;
    must_fail(rigel_release((rigel_handle){0}), RIGEL_EINVAL, "never registered");
    return 0;
}

static int fail_and_then_wait(const rigel_call *call) {
    (void)call;
    int result = rigel_fail("own words");
    must(rigel_submit(BODY(make_a_bad_call)));
    must(rigel_wait_children());
    return result;
}

TEST(a_parents_message_outlasts_the_calls_of_its_children) {
    start("RIGEL_NCPU=1");
    must(rigel_submit(BODY(fail_and_then_wait)));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "own words");
    must(rigel_shutdown());
}
