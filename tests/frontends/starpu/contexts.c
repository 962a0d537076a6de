/* Scheduling contexts. */
#include "scene.h"

static atomic_uint workers_seen;
static atomic_bool gate;

static void note_worker(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    workers_seen |= 1U << starpu_worker_get_id();
}

static struct starpu_codelet noting = {.cpu_funcs = {note_worker}, .cuda_funcs = {note_worker}};

static void wait_for_gate(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    await(gate);
}

static unsigned context_of(int first, int count) {
    int workers[] = {first, first + 1, first + 2};
    return starpu_sched_ctx_create(workers, count, "mine", STARPU_SCHED_CTX_POLICY_NAME, "lws", 0);
}

/* The workers that 50 tasks of the context ran on, as bits. */
static unsigned workers_of_tasks(unsigned context) {
    workers_seen = 0;
    for (int i = 0; i < 50; i++)
        OK(starpu_task_insert(&noting, STARPU_SCHED_CTX, context, 0));
    OK(starpu_task_wait_for_all_in_ctx(context));
    return workers_seen;
}

DEVICE_TEST(a_context_keeps_its_tasks_to_its_workers) {
    set_devices(1, "64M", ""); /* it skips without a GPU */
    start_starpu_with_device("");
    unsigned second = context_of(1, 1), device = context_of(2, 1);
    assert_int_equal(workers_of_tasks(second), 2);
    assert_int_equal(workers_of_tasks(device), 4);
    OK(starpu_task_insert(&starpu_codelet_nop, STARPU_SCHED_CTX, device, 0));
    assert_false(starpu_sched_ctx_contains_type_of_worker(STARPU_CPU_WORKER, device));
    assert_int_equal(starpu_sched_ctx_get_nshared_workers(0, second), 1);

    starpu_sched_ctx_add_workers((int[]){0}, 1, second);
    starpu_sched_ctx_remove_workers((int[]){1}, 1, second);
    assert_int_equal(workers_of_tasks(second), 1);
    starpu_sched_ctx_set_context(&second);
    workers_seen = 0;
    OK(starpu_task_insert(&noting, 0));
    OK(starpu_task_wait_for_all());
    assert_int_equal(workers_seen, 1);

    capture_stderr();
    assert_int_equal(starpu_task_insert(&noting, STARPU_EXECUTE_ON_WORKER, 1, 0), -ENODEV);
    starpu_sched_ctx_remove_workers((int[]){0}, 1, second);
    assert_int_equal(starpu_task_insert(&noting, 0), -ENODEV);
    assert_int_equal(starpu_task_insert(&noting, STARPU_SCHED_CTX, 7, 0), -EINVAL);
    must_contain(captured(), "\"mine\" has no worker", "there is no context 7");

    starpu_sched_ctx_set_inheritor(device, second);
    starpu_sched_ctx_delete(device);
    assert_int_equal(workers_of_tasks(second), 4);
    starpu_sched_ctx_delete(second);
    assert_int_equal(starpu_sched_ctx_get_context(), STARPU_NMAX_SCHED_CTXS);
    starpu_shutdown();
}

TEST(a_wait_in_a_context_leaves_other_tasks_and_their_failures) {
    int value = 0;
    start_starpu("");
    unsigned first = context_of(0, 1), second = context_of(1, 1);
    OK(starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {wait_for_gate}}, STARPU_SCHED_CTX,
                          first, 0));
    OK(starpu_task_submit_to_ctx(task_on(&broken, register_int(&(int){0})), first));
    OK(starpu_task_submit_to_ctx(task_on(&increment, register_int(&value)), second));
    OK(starpu_task_wait_for_all_in_ctx(second));
    assert_int_equal(value, 1);
    gate = true;
    capture_stderr();
    assert_int_equal(starpu_task_wait_for_all(), -EIO);
    must_contain(captured(), "broken");
    starpu_shutdown();
}

static void submit_to_other_worker(void *buffers[], void *cl_arg) {
    (void)buffers;
    assert_int_equal(starpu_task_get_current()->sched_ctx, *(unsigned *)cl_arg);
    OK(starpu_task_insert(&noting, STARPU_EXECUTE_ON_WORKER, 1, 0));
}

TEST(what_a_task_submits_is_not_in_its_context) {
    start_starpu("");
    unsigned first = context_of(0, 1);
    starpu_sched_ctx_set_context(&first);
    OK(starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {submit_to_other_worker}},
                          STARPU_CL_ARGS_NFREE, &first, sizeof first, 0));
    starpu_sched_ctx_set_context(NULL);
    OK(starpu_task_wait_for_all());
    assert_int_equal(workers_seen, 2);
    starpu_shutdown();
}

TEST(contexts_are_reused_without_end_and_go_with_a_shutdown) {
    start_starpu("");
    unsigned context;
    for (int i = 0; i < 200; i++) {
        context = starpu_sched_ctx_create(NULL, -1, NULL, STARPU_SCHED_CTX_POLICY_NAME, NULL,
                                          STARPU_SCHED_CTX_POLICY_MAX_PRIO, i,
                                          STARPU_SCHED_CTX_USER_DATA, &context, 0);
        assert_true(context == 1 && starpu_sched_ctx_get_nworkers(context) == 2);
        assert_true(starpu_sched_ctx_get_max_priority(context) == i &&
                    starpu_sched_ctx_get_user_data(context) == &context);
        workers_seen = 0;
        OK(starpu_task_insert(&noting, STARPU_SCHED_CTX, context, 0));
        starpu_sched_ctx_delete(context);
        assert_true(workers_seen);
    }
    context = context_of(0, 1);
    starpu_sched_ctx_set_context(&context);
    starpu_shutdown();
    start_starpu("");
    assert_int_equal(starpu_sched_ctx_get_context(), STARPU_NMAX_SCHED_CTXS);
    starpu_shutdown();
}

static void leave_a_failure(void) {
    start_starpu("");
    OK(starpu_task_submit_to_ctx(task_on(&broken, register_int(&(int){0})), context_of(0, 1)));
    starpu_shutdown();
}

TEST(a_failure_in_a_context_that_nobody_awaits_is_fatal_at_shutdown) {
    must_contain(must_die(leave_a_failure), "broken");
}

static void create_too_many(void) {
    start_starpu("");
    for (;;)
        context_of(0, 1);
}

TEST(too_many_contexts_are_fatal) {
    must_contain(must_die(create_too_many), "only 10 contexts");
}
