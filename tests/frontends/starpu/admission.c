/* Tasks that must still wait when Rigel calls their bodies: for a pause, or for a late dependency.
 */
#include "two_ints.h"

#define INT_AT(index) (*(int *)STARPU_VARIABLE_GET_PTR(buffers[index]))
#define BODY(name) static void name(void *buffers[], void *cl_arg STARPU_ATTRIBUTE_UNUSED)

static atomic_int bodies;

/* ---- Pauses ---------------------------------------------------------------------------------- */

BODY(clear) {
    INT_AT(0) = 0;
}

BODY(add) {
    INT_AT(0) += INT_AT(1);
}

BODY(add_value) {
    int value;
    starpu_codelet_unpack_args(cl_arg, &value);
    INT_AT(0) += value;
    bodies++;
}

/* Each task is submitted before the pause, and becomes ready during it. */
static void pause_tasks_behind_a_hold(const char *assignments) {
    struct starpu_codelet clear_cl = {.cpu_funcs = {clear}}, add_cl = {.cpu_funcs = {add}};
    struct starpu_codelet cl = {.cpu_funcs = {add_value}, .nbuffers = 2};
    begin(assignments);
    starpu_data_set_reduction_methods(a, &add_cl, &clear_cl);
    OK(starpu_data_acquire(b, STARPU_W));
    for (int i = 1; i <= 20; i++)
        OK(starpu_task_insert(&cl, STARPU_REDUX, a, STARPU_R, b, STARPU_VALUE, &i, sizeof i, 0));
    starpu_pause();
    starpu_data_release(b);
    sleep_ms(10);
    assert_int_equal(bodies, 0);
    assert_true(starpu_task_nsubmitted() >= 20);
    for (int i = 0; i < 5; i++) {
        starpu_resume();
        starpu_pause();
    }
    starpu_resume();
    end();
    assert_int_equal(x, 210);
}

TEST(paused_tasks_keep_their_values_and_partial_results) {
    pause_tasks_behind_a_hold("");
}

TEST(a_pause_holds_under_the_checks) {
    pause_tasks_behind_a_hold("RIGEL_CHECK=guard,readonly");
}

static void release_a(void *unused) {
    (void)unused;
    starpu_data_release(a);
}

static void pause_two_earlier_tasks(void) {
    begin("");
    OK(starpu_data_acquire(b, STARPU_W));
    for (int i = 0; i < 2; i++)
        OK(starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {clear}, .nbuffers = 2},
                              STARPU_W, register_int(NULL), STARPU_R, b, 0));
    NAMED(starpu_pause());
    starpu_data_release(b);
}

TEST(paused_tasks_leave_their_workers_free_for_callbacks) {
    pause_two_earlier_tasks();
    OK(starpu_data_acquire_cb(a, STARPU_RW, release_a, NULL));
    OK(starpu_data_acquire(a, STARPU_R));
    starpu_data_release(a);
    starpu_resume();
    end();
}

static void wait_for_earlier_tasks(void) {
    pause_two_earlier_tasks();
    NAMED(starpu_task_wait_for_all());
}

TEST(waiting_for_a_task_from_before_the_pause_is_a_deadlock) {
    must_contain(must_die(wait_for_earlier_tasks), "deadlock", "starpu_resume");
}

/* ---- Late dependencies ----------------------------------------------------------------------- */

BODY(copy_y) {
    INT_AT(0) = y;
}

static struct starpu_codelet copy_cl = {.cpu_funcs = {copy_y}, .nbuffers = 1, .modes = {STARPU_W}};

static void insert_tagged(struct starpu_codelet *cl, starpu_data_handle_t handle,
                          starpu_tag_t tag) {
    OK(starpu_task_insert(cl, cl->modes[0], handle, STARPU_TAG, tag, 0));
}

TEST(a_late_dependency_holds_a_task_that_waits_for_data) {
    begin("");
    OK(starpu_data_acquire(a, STARPU_R));
    insert_tagged(&copy_cl, a, 2);
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    starpu_data_release(a);
    sleep_ms(10);
    insert_tagged(&increment, b, 1);
    end();
    assert_int_equal(x, 1);
}

TEST(a_graph_may_be_declared_after_its_tasks_during_a_pause) {
    OK(try_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90", NULL));
    a = register_int(&x);
    b = register_int(NULL);
    starpu_pause();
    insert_tagged(&copy_cl, a, 2);
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)1);
    starpu_resume();
    sleep_ms(10);
    y = 7;
    starpu_tag_notify_from_apps(1);
    end();
    assert_int_equal(x, 7);
}

static void wait_for_a_late_tag(void) {
    begin("");
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)0);
    insert_tagged(&increment, a, 2);
    NAMED(starpu_tag_declare_deps(2, 1, (starpu_tag_t)1));
    starpu_tag_notify_from_apps(0);
    NAMED(starpu_tag_wait(2));
}

TEST(a_late_tag_that_never_comes_is_a_deadlock) {
    must_contain(must_die(wait_for_a_late_tag), "deadlock", "declared after the submit");
}

static void declare_after_the_start(void) {
    begin("");
    insert_tagged(&copy_cl, a, 2);
    OK(starpu_data_acquire(a, STARPU_R));
    starpu_data_release(a);
    NAMED(starpu_tag_declare_deps(2, 1, (starpu_tag_t)1));
    insert_tagged(&increment, b, 1);
    end();
}

TEST(a_dependency_that_came_too_late_is_an_error) {
    must_contain(must_die(declare_after_the_start), "tag 0x2 had started already");
}

static void declare_for_a_device(void) {
    OK(try_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90", NULL));
    a = register_int(&x);
    OK(starpu_data_acquire(a, STARPU_R));
    insert_tagged(&copy_cl, a, 2);
    NAMED(starpu_tag_declare_deps(2, 1, (starpu_tag_t)1));
    starpu_data_release(a);
    starpu_task_wait_for_all();
}

TEST(a_late_dependency_that_a_device_cannot_wait_for_is_an_error) {
    must_contain(must_die(declare_for_a_device), "tag 0x2 is about to run");
}

TEST(a_dependency_for_the_next_task_of_a_tag_is_not_late) {
    begin("");
    for (starpu_tag_t tag = 1; tag <= 3; tag++)
        insert_tagged(&increment, a, tag);
    OK(starpu_data_acquire(a, STARPU_R));
    starpu_data_release(a);
    starpu_tag_declare_deps(1, 1, (starpu_tag_t)8);
    insert_tagged(&increment, a, 1);
    OK(starpu_tag_wait(2));
    starpu_tag_declare_deps(2, 1, (starpu_tag_t)9);
    starpu_tag_notify_from_apps(8);
    OK(starpu_task_wait_for_all());
    starpu_tag_declare_deps(3, 1, (starpu_tag_t)9);
    end();
    assert_int_equal(x, 4);
}

static void declare_for_a_submitted_task(void) {
    begin("");
    OK(starpu_data_acquire(a, STARPU_R));
    struct starpu_task *task = task_on(&increment, a);
    OK(starpu_task_submit(task));
    NAMED(starpu_task_declare_deps(task, 1, starpu_task_create()));
}

TEST(a_submitted_task_takes_no_dependency_on_a_task) {
    must_contain(must_die(declare_for_a_submitted_task), "was submitted already");
}
