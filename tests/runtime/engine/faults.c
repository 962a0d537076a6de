/* A kernel that takes its device down (B4), and bodies that leave their stream (B11). */
#include "inside.h"
#include "support/codelets.h"
#include "support/flawed.h"

#include <pthread.h>

static int wild_cpu(const rigel_call *call) {
    static atomic_int running;
    const struct wild_plan *plan = call->arg;
    /* A simulated body has no other stream, but `sync` must still give it the device alone. */
    if (plan->stream != GIVEN_STREAM)
        assert_int_equal(running++, 0);
    sleep_ms(plan->milliseconds);
    for (size_t i = 0; i < length_of(call->data); i++)
        ++*element_of(call->data, i);
    running -= plan->stream != GIVEN_STREAM;
    return 0;
}

/* The traits are those of the simulated device. */
static void start_with_fault(const char *traits, const char *assignments) {
    if (is_wrapped)
        skip_test("it faults on purpose");
    if (on_real_gpu)
        start_devices(1, "16M", format("RIGEL_NCPU=1 %s", assignments));
    else
        start(format("RIGEL_NCPU=1 RIGEL_SIM=sm_90:16M:%s %s", traits, assignments));
    capture_stderr();
}

/* On a simulated device it is the number of the launch that faults. */
static void start_faulting(int launch, const char *assignments) {
    start_with_fault(format("jitter=30us:fault=%d", launch), assignments);
}

static rigel_handle zero(const char *name) {
    static uint32_t values[32];
    static size_t used;
    return numbers(name, &values[used++], 1);
}

/* Stream 0 is worker 1, after the one CPU. */
static rigel_event send(const char *name, rigel_handle handle, int stream, struct wild_plan plan) {
    const rigel_codelet wild = {.name = name, .cpu = wild_cpu, .cuda = ON_GPU(wild_cuda)};
    rigel_event done;
    must(rigel_submit(&wild, .data = {RIGEL_RW(handle)}, .arg = RIGEL_VALUE(plan),
                      .on = RIGEL_ON_WORKER(1 + stream), .done = &done));
    return done;
}

/* Holds the handle meanwhile, so that all are submitted before the device can be lost. */
static void send_chain(rigel_handle handle, int streams, enum stream_choice stream,
                       rigel_event *done) {
    must(rigel_acquire(handle, RIGEL_READ, NULL));
    for (int i = 1; i <= 8; i++)
        done[i - 1] =
            send(format("step%d", i), handle, i % streams,
                 (struct wild_plan){.faults = i == 5, .milliseconds = 2, .stream = stream});
    must(rigel_release(handle));
}

static void assert_blamed(const char *name) {
    const char *message = rigel_error_message(), *blame = strstr(message, "it was running task");
    must_contain(message, "is lost", "it was running task", "faults.c:");
    must_contain(format("%.*s", (int)strcspn(blame, "\n"), blame), name);
    assert_int_equal(occurrences(message, "suspect"), 0);
}

DEVICE_TEST(a_fault_on_one_stream_names_its_task) {
    rigel_event done[8];
    start_faulting(5, "");
    rigel_handle x = zero("x");
    send_chain(x, 1, GIVEN_STREAM, done);
    must_fail(rigel_acquire(x, RIGEL_READ, NULL), RIGEL_EDEVICE, "data lost with it: \"x\"");
    assert_blamed("step5");
    for (size_t i = 0; i < COUNT(done); i++)
        assert_int_equal(rigel_wait(done[i]) == RIGEL_OK, i < 4);
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "step5");
    must_contain(captured(), "the last tasks that finished there");
    must_contain(strstr(captured(), "the last tasks"), "step4", "step3", "step1");
    assert_true(device_facts(0).lost);
    must_fail(rigel_unregister(x), RIGEL_EDEVICE, "step5");
    must(rigel_shutdown());
}

DEVICE_TEST(a_fault_in_a_chain_across_streams_names_its_task) {
    rigel_event done[8];
    start_faulting(5, "RIGEL_CUDA_STREAMS=2");
    rigel_handle x = zero("x");
    send_chain(x, 2, GIVEN_STREAM, done);
    must_fail(rigel_unregister(x), RIGEL_EDEVICE, "step5");
    assert_blamed("step5");
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "step5");
    must(rigel_shutdown());
}

static int outlast_the_device(const rigel_call *call) {
    (void)call;
    await(has_faulted(0));
    return 0;
}

DEVICE_TEST(a_fault_among_several_streams_lists_the_suspects) {
    const rigel_codelet bystander = {
        .name = "bystander", .cpu = outlast_the_device, .cuda = ON_GPU(wild_cuda)};
    const struct wild_plan slow = {.milliseconds = 4000};
    start_faulting(4, "RIGEL_CUDA_STREAMS=2");
    rigel_handle x = zero("x"), y = zero("y");
    /* Loading a kernel, or asking about it, would wait for the one that runs. */
    send("culprit", x, 0, (struct wild_plan){0});
    send("bystander", y, 1, (struct wild_plan){0});
    must(rigel_wait_all());
    must(rigel_acquire(x, RIGEL_READ, NULL));
    send("culprit", x, 0, (struct wild_plan){.faults = true});
    must(rigel_submit(&bystander, .data = {RIGEL_RW(y)}, .arg = RIGEL_VALUE(slow),
                      .on = RIGEL_ON_WORKER(2)));
    await(tasks_run_on(0) == 3);
    must(rigel_release(x));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "2 tasks were running", "RIGEL_CHECK=sync",
              "culprit", "bystander");
    must_fail(rigel_unregister(x), RIGEL_EDEVICE, "suspect");
    must_fail(rigel_unregister(y), RIGEL_EDEVICE, "suspect");
    must(rigel_shutdown());
}

DEVICE_TEST(sync_makes_the_blame_exact) {
    start_faulting(2, "RIGEL_CUDA_STREAMS=2 RIGEL_CHECK=sync");
    rigel_handle x = zero("x"), y = zero("y");
    must(rigel_acquire(x, RIGEL_READ, NULL));
    send("culprit", x, 0, (struct wild_plan){.faults = true});
    rigel_event innocent = send("bystander", y, 1, (struct wild_plan){.milliseconds = 100});
    await(tasks_run_on(0) == 1);
    must(rigel_release(x));
    must(rigel_wait(innocent));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "culprit");
    assert_blamed("culprit");
    must_fail(rigel_shutdown(), RIGEL_EDEVICE, "poisoned");
}

static void *await_the_loss(void *arg) {
    must_fail(rigel_acquire(*(rigel_handle *)arg, RIGEL_READ, NULL), RIGEL_EDEVICE, "culprit");
    return NULL;
}

DEVICE_TEST(work_and_data_elsewhere_outlive_a_fault) {
    pthread_t waiters[3];
    start_faulting(3, "");
    rigel_handle saved = zero("saved"), stranded = zero("stranded"), x = zero("x");
    send("early", saved, 0, (struct wild_plan){0});
    send("early", stranded, 0, (struct wild_plan){0});
    must(rigel_wait_all());
    assert_int_equal(value_of(saved), 1);
    send("culprit", x, 0, (struct wild_plan){.faults = true, .milliseconds = 50});
    for (size_t i = 0; i < COUNT(waiters); i++)
        assert_int_equal(pthread_create(&waiters[i], NULL, await_the_loss, &x), 0);
    for (size_t i = 0; i < COUNT(waiters); i++)
        pthread_join(waiters[i], NULL);
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "\"stranded\"", "\"x\"");
    assert_int_equal(occurrences(rigel_error_message(), "\"saved\""), 0);
    must_fail(rigel_unregister(stranded), RIGEL_EDEVICE, "culprit");

    must_fail(rigel_submit(&add, .data = {RIGEL_RW(saved)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU),
              RIGEL_ENOWORKER, "lost");
    must(rigel_submit(&add, .data = {RIGEL_RW(saved)}, .arg = NUMBER(1)));
    must(rigel_submit(&copy, .data = {RIGEL_R(saved), RIGEL_W(x)}));
    assert_int_equal(value_of(x), 2);
    must(rigel_shutdown());
}

TEST(a_second_device_outlives_a_fault) {
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:1M:fault=2,sm_90:1M");
    rigel_handle x = zero("x"), y = zero("y");
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(4), .on = RIGEL_ON_DEVICE(1)));
    must(rigel_wait(send("early", y, 0, (struct wild_plan){0})));
    send("culprit", y, 0, (struct wild_plan){.faults = true});
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "sim0", "culprit");
    must(rigel_submit(&copy, .data = {RIGEL_R(x), RIGEL_W(y)}, .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(y), 4);
    assert_false(device_facts(1).lost);
    must(rigel_shutdown());
}

/* B11 */
DEVICE_TEST(sync_waits_for_a_body_that_leaves_its_stream) {
    start_devices(1, "16M", "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=2 RIGEL_CHECK=sync");
    rigel_handle x = zero("x"), y = zero("y");
    for (uint32_t round = 1; round <= 3; round++) {
        send("default", x, 0, (struct wild_plan){.milliseconds = 20, .stream = DEFAULT_STREAM});
        send("own", y, 1, (struct wild_plan){.milliseconds = 20, .stream = OWN_STREAM});
        assert_int_equal(value_of(y), round);
        assert_int_equal(value_of(x), round);
    }
    must(rigel_shutdown());
}

/* B11 */
DEVICE_TEST(sync_blames_a_body_that_faults_on_its_own_stream) {
    rigel_event done[8];
    start_faulting(5, "RIGEL_CUDA_STREAMS=2 RIGEL_CHECK=sync");
    rigel_handle x = zero("x");
    send_chain(x, 2, OWN_STREAM, done);
    must_fail(rigel_unregister(x), RIGEL_EDEVICE, "step5");
    assert_blamed("step5");
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "step5");
    must(rigel_shutdown());
}

/* Brief tasks share tickets, so the culprit may come with a few innocent ones, but is never left
 * out. */
DEVICE_TEST(a_fault_among_brief_tasks_names_it_with_at_most_a_tickets_worth) {
    enum {
        WARM_UP = 50,
        TASKS = 300,
        CULPRIT = 170,
        SHARERS = 32
    };
    const rigel_codelet brief = {.name = "brief", .cpu = nothing.cpu, .cuda = ON_GPU(wild_cuda)};
    rigel_event done[TASKS];
    start_with_fault(format("fault=%d", WARM_UP + CULPRIT + 1), "");
    rigel_handle x = zero("x");
    for (int i = 0; i < WARM_UP + TASKS; i++) {
        if (i == WARM_UP)
            must(rigel_acquire(x, RIGEL_READ, NULL));
        struct wild_plan plan = {.faults = i == WARM_UP + CULPRIT};
        rigel_task task = {RIGEL_TASK_FIELDS(&brief), .data = {RIGEL_RW(x)},
                           .arg = RIGEL_VALUE(plan), .on = RIGEL_ON_GPU,
                           .done = &done[i < WARM_UP ? 0 : i - WARM_UP]};
        must(rigel_submit_at(&task, plan.faults ? "culprit.c" : "innocent.c", 1));
    }
    must(rigel_release(x));
    must_fail(rigel_wait_all(), RIGEL_EDEVICE, "is lost", "culprit.c:1");
    assert_in_range(occurrences(rigel_error_message(), "innocent.c"), 0, 2);
    must(rigel_wait(done[CULPRIT - SHARERS]));
    for (int i = CULPRIT; i < TASKS; i++)
        must_fail(rigel_wait(done[i]), RIGEL_EDEVICE, "culprit.c:1");
    must_fail(rigel_unregister(x), RIGEL_EDEVICE, "culprit.c:1");
    must(rigel_shutdown());
}
