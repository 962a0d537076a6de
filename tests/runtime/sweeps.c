/* Each allocation, device operation and task of the sample program fails in turn. */
#include "invariants.h"
#include "sample.h"
#include "support/allocator.h"
#include "support/codelets.h"

#include <rigel/ext.h>

enum {
    QUIET_RUNS = 12 /* this many in a row without an error: the sweep is past the last operation */
};

struct trouble {
    const char *option; /* of the first simulated device */
    int operation, request, task;
    bool lasting;
};

static const struct outcome *run(const char *checks, struct trouble trouble) {
    const char *option = trouble.option ? format(":%s=%d", trouble.option, trouble.operation) : "";
    refuse_request(0, false);
    set_environment(format("RIGEL_NCUDA=0 RIGEL_NCPU=2 RIGEL_CUDA_STREAMS=2 RIGEL_CHECK=%s "
                           "RIGEL_SIM=sm_90:16K%s,sm_90:1M",
                           checks, option));
    fprintf(stderr, "run%s, request %d, task %d\n", option, trouble.request, trouble.task);
    long held = resources_held();
    refuse_request(trouble.request, trouble.lasting);
    const struct outcome *outcome = run_sample(trouble.task);
    assert_int_equal(resources_held(), held);
    return outcome;
}

/* A run under the checks is so slow with TSan that only the other builds try every step. */
static int stride(const char *checks) {
#ifdef __SANITIZE_THREAD__
    return strcmp(checks, "all") == 0 ? 3 : 1;
#else
    (void)checks;
    return 1;
#endif
}

static bool saw(const struct outcome *outcome, rigel_status status) {
    return outcome->statuses & 1U << status;
}

static void assert_tells_of_memory(const struct outcome *outcome) {
    if (!strstr(outcome->messages, "has no room"))
        must_contain(outcome->messages, "memory");
}

static void sweep_requests(const char *checks, bool lasting) {
    for (int request = 1;; request += stride(checks)) {
        const struct outcome *outcome =
            run(checks, (struct trouble){.request = request, .lasting = lasting});
        if (!was_refused()) {
            assert_string_equal(outcome->messages, "");
            assert_true(request > 50);
            return;
        }
        if (saw(outcome, RIGEL_ESYSTEM))
            must_contain(outcome->messages, "thread");
        else if (saw(outcome, RIGEL_ENOMEM))
            assert_tells_of_memory(outcome);
        else
            assert_string_equal(outcome->messages, "");
    }
}

static void sweep_device(const char *checks, const char *option, rigel_status status,
                         const char *words) {
    int reported = 0, step = strcmp(option, "fail") == 0 ? stride(checks) : 1;
    for (int operation = 1, quiet = 0; quiet < QUIET_RUNS; operation += step) {
        const struct outcome *outcome =
            run(checks, (struct trouble){.option = option, .operation = operation});
        quiet = outcome->errors ? 0 : quiet + 1;
        reported += saw(outcome, status);
        if (saw(outcome, status))
            must_contain(outcome->messages, "sim0", words);
        else if (strcmp(option, "fail") == 0 && saw(outcome, RIGEL_ENOMEM))
            assert_tells_of_memory(outcome);
        else
            assert_string_equal(outcome->messages, "");
    }
    assert_true(reported >= 9); /* the tasks that are tied to the device */
}

static void sweep_tasks(const char *checks) {
    const struct outcome *outcome = run(checks, (struct trouble){0});
    assert_string_equal(outcome->messages, "");
    for (int task = outcome->tasks; task > 0; task--) {
        outcome = run(checks, (struct trouble){.task = task});
        assert_int_equal(outcome->statuses, 1U << RIGEL_ETASK);
        must_contain(outcome->messages, "step", "sample.c:", "returned 7");
    }
    sweep_device(checks, "refuse", RIGEL_ELAUNCH, "a simulated refusal");
    sweep_device(checks, "fault", RIGEL_EDEVICE, "a simulated fault");
}

TEST(each_allocation_fails_in_turn) {
    sweep_requests("none", false);
}

TEST(memory_runs_out_for_good_at_each_allocation) {
    sweep_requests("none", true);
}

TEST(each_allocation_fails_in_turn_under_checks) {
    sweep_requests("all", false);
}

/* When Rigel notes which cells a write has, it is too late to refuse it. Their neighbours are lost
 * then. */
TEST(memory_runs_out_while_a_device_writes_a_piece) {
    long request = 0;
    do {
        uint32_t values[4] = {0};
        rigel_handle halves[2];
        start("RIGEL_NCPU=1 RIGEL_SIM=sm_90");
        rigel_handle whole = numbers("x", values, 4);
        must(rigel_partition(whole, halves, &(rigel_grid){.parts = {2}}));
        refuse_request(++request, false);
        rigel_status status =
            rigel_submit(&fill, .data = {RIGEL_W(halves[1])}, .arg = NUMBER(7), .on = RIGEL_ON_GPU);
        status = status ? status : rigel_wait_all();
        bool has_run_out = was_refused();
        refuse_request(0, false);
        if (status)
            must(rigel_submit(&fill, .data = {RIGEL_W(halves[1])}, .arg = NUMBER(7),
                              .on = RIGEL_ON_CPU));
        assert_int_equal(value_of(halves[1]), 7);
        must(rigel_evict(halves[1], 0));
        assert_null(broken_invariant());
        if ((status = rigel_acquire(halves[0], RIGEL_READ, NULL)))
            must_fail(status, RIGEL_ENOMEM, "memory");
        else
            must(rigel_release(halves[0]));
        must(rigel_submit(&fill, .data = {RIGEL_W(halves[0])}, .arg = NUMBER(1)));
        must(rigel_unregister(whole));
        assert_memory_equal(values, ((uint32_t[]){1, 1, 7, 7}), sizeof values);
        must(rigel_shutdown());
        request = has_run_out ? request : 0;
    } while (request);
}

TEST(each_device_operation_fails_in_turn) {
    sweep_device("none", "fail", RIGEL_EDEVICE, "a simulated failure");
}

TEST(each_device_operation_fails_in_turn_under_checks) {
    sweep_device("all", "fail", RIGEL_EDEVICE, "a simulated failure");
}

TEST(each_task_fails_in_turn) {
    sweep_tasks("none");
}

TEST(each_task_fails_in_turn_under_checks) {
    sweep_tasks("all");
}
