/* Programs and tasks that poll. */
#include "support/codelets.h"

TEST(polling_behind_ones_own_hold_is_reported_once) {
    uint32_t value = 0;
    rigel_event done;
    capture_stderr();
    start("RIGEL_STALL_TIME=50ms");
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_acquire(x, RIGEL_READ, NULL));
    must(rigel_submit(&nothing, .data = {RIGEL_RW(x)}, .done = &done));
    await(rigel_try_wait(done) == RIGEL_EBUSY && *captured());
    must_contain(captured(), "rigel_try_wait() at polling.c:", "task \"nothing\"",
                 "read hold on \"x\" that this thread took");
    await(rigel_try_acquire(x, RIGEL_READ, NULL) == RIGEL_EBUSY &&
          strstr(captured(), "rigel_try_acquire(\"x\")"));
    assert_int_equal(occurrences(captured(), "stall:"), 2);
    must(rigel_release(x));
    must(rigel_shutdown());
}

static atomic_bool is_done;
static rigel_task poller;

static int poll_again(const rigel_call *call) {
    (void)call;
    return is_done ? 0 : (int)rigel_submit_at(&poller, __FILE__, __LINE__);
}

static int finish(const rigel_call *call) {
    is_done = call != NULL;
    return 0;
}

TEST(a_task_that_polls_by_resubmitting_starves_nobody) {
    static const rigel_codelet finishes = {.cpu = finish};
    static rigel_codelet polls = {.cpu = poll_again};
    static const char *const settings[] = {"RIGEL_NCPU=1", "RIGEL_NCPU=1 RIGEL_CHECK=serial",
                                           "RIGEL_NCPU=0 RIGEL_SIM=sm_90"};
    uint32_t value = 0;
    for (size_t i = 0; i < COUNT(settings); i++) {
        start(settings[i]);
        rigel_handle x = numbers("x", &value, 1);
        for (int round = 0; round < 40; round++) {
            /* A child keeps its parent's data, and on a simulated device its stream. */
            int way = round % 24;
            polls.no_children = round < 24 || rigel_device_count();
            poller = (rigel_task){RIGEL_TASK_FIELDS(&polls), .priority = way % 3,
                                  .on = way & 4 ? RIGEL_ON_WORKER(0) : 0};
            rigel_task last = {RIGEL_TASK_FIELDS(&finishes), .priority = poller.priority - 1,
                               .on = way & 8 ? RIGEL_ON_WORKER(0) : 0};
            if (way >= 16)
                poller.data[0] = last.data[0] = (rigel_access)RIGEL_COMMUTE(x);
            is_done = false;
            uint64_t before = tasks_run_on(rigel_device_count() - 1);
            for (int pollers = 0; pollers < 3; pollers++)
                must(rigel_submit_at(&poller, __FILE__, __LINE__));
            await(tasks_run_on(rigel_device_count() - 1) > before + 10);
            must(rigel_submit_at(&last, __FILE__, __LINE__));
            must(rigel_wait_all());
            assert_true(is_done);
        }
        must(rigel_shutdown());
    }
}
