/* A call that can return an error prints it and does. Any other prints it and ends the program. */
#include "scene.h"

static int x, y;

#define REFUSED(call, error, ...)                              \
    do {                                                       \
        capture_stderr();                                      \
        assert_int_equal(call, -(error));                      \
        must_contain(captured(), "at errors.c:", __VA_ARGS__); \
    } while (0)

#define FATAL(name, ...)                                   \
    static void name##_scene(void);                        \
    TEST(name) {                                           \
        must_contain(must_die(name##_scene), __VA_ARGS__); \
    }                                                      \
    static void name##_scene(void)

TEST(bad_tasks_are_refused_and_change_nothing) {
    REFUSED(starpu_task_insert(&increment, 0), EINVAL, "call starpu_init first");
    start_starpu("");
    starpu_data_handle_t a = register_int(&x), blank = register_int(NULL), gone = register_int(&y);
    starpu_data_unregister(gone);
    REFUSED(starpu_task_insert(&increment, 0), EINVAL, "nbuffers is 1");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, a, STARPU_RW, a, 0), EINVAL, "more handles");
    REFUSED(starpu_task_insert(&increment, STARPU_R, a, 0), EINVAL, "codelet's modes");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, NULL, 0), EINVAL, "is NULL");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, gone, 0), EINVAL, "unregistered");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, blank, 0), EINVAL, "first with STARPU_W\n");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, a, -7, 0), EINVAL, "end with 0");
    REFUSED(starpu_task_insert(&starpu_codelet_nop, STARPU_REDUX, a, 0), EINVAL,
            "reduction_methods");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, a, STARPU_EXECUTE_ON_WORKER, 2, 0), ENODEV,
            "\"increment\"");
    REFUSED(starpu_task_insert(&increment, STARPU_RW, a, STARPU_EXECUTE_WHERE, STARPU_CUDA, 0),
            ENODEV, "0 CUDA workers");
    REFUSED(starpu_task_submit(&(struct starpu_task){.cl = &increment}), EINVAL,
            "starpu_task_init");
    REFUSED(starpu_data_acquire(a, STARPU_REDUX), EINVAL, "the mode");
    REFUSED(starpu_data_acquire_on_node(a, 1, STARPU_R), EINVAL, "no memory node 1");
    starpu_data_unregister(a);
    starpu_data_unregister(blank);
    starpu_shutdown();
    assert_int_equal(x, 0);
}

TEST(a_refused_task_can_be_mended_and_submitted) {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x), blank = register_int(NULL);
    struct starpu_task *task = task_on(&increment, blank);
    task->detach = 0;
    REFUSED(starpu_task_submit(task), EINVAL, "nothing has written");
    task->handles[0] = a;
    OK(starpu_data_acquire(a, STARPU_R));
    OK(starpu_task_submit(task));
    REFUSED(starpu_task_submit(task), EINVAL, "has not run yet");
    starpu_data_release(a);
    OK(starpu_task_wait(task));
    starpu_shutdown();
    assert_int_equal(x, 1);
}

TEST(waits_return_a_failure_and_a_write_heals_it) {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x), b = register_int(&y);
    OK(starpu_task_insert(&broken, STARPU_RW, a, 0));
    OK(starpu_task_insert(&increment, STARPU_RW, a, STARPU_TAG, (starpu_tag_t)1, 0));
    OK(starpu_task_insert(&increment, STARPU_RW, b, 0));
    REFUSED(starpu_tag_wait(1), EIO, "\"broken\"", "cuBLAS error 13", "report_error");
    REFUSED(starpu_data_acquire(a, STARPU_R), EIO, "\"broken\"");
    REFUSED(starpu_task_wait_for_all(), EIO, "\"broken\"");
    OK(starpu_data_acquire(a, STARPU_W));
    starpu_data_release(a);
    starpu_data_unregister(a);
    starpu_data_unregister(b);
    starpu_shutdown();
    assert_true(x == 0 && y == 1);
}

TEST(shutdown_lets_a_failure_pass_that_the_program_was_given) {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    REFUSED(starpu_task_insert(&broken, STARPU_RW, a, STARPU_TASK_SYNCHRONOUS, 1, 0), EIO,
            "\"broken\"");
    starpu_data_unregister_no_coherency(a);
    starpu_shutdown();
}

FATAL(unregistering_poisoned_data, "starpu_data_unregister", "cuBLAS error 13") {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    NAMED(starpu_task_insert(&broken, STARPU_RW, a, 0));
    NAMED(starpu_data_unregister(a));
}

FATAL(shutdown_after_a_failure_that_nobody_saw, "starpu_shutdown", "\"broken\"") {
    start_starpu("");
    NAMED(starpu_task_insert(&broken, STARPU_RW, register_int(&x), 0));
    NAMED(starpu_shutdown());
}

static void claim_success(void *arg) {
    (void)arg;
    _exit(0);
}

FATAL(the_callback_of_a_failed_task, "callback", "\"broken\"") {
    start_starpu("");
    NAMED(starpu_task_insert(&broken, STARPU_RW, register_int(&x), STARPU_CALLBACK, claim_success,
                             0));
    starpu_task_wait_for_all();
}

FATAL(releasing_twice, "starpu_data_release", "not held") {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    OK(starpu_data_acquire(a, STARPU_R));
    starpu_data_release(a);
    NAMED(starpu_data_release(a));
}

FATAL(unregistering_twice, "was unregistered") {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    starpu_data_unregister(a);
    NAMED(starpu_data_unregister(a));
}

FATAL(a_stride_below_the_width, "starpu_matrix_data_register", "stride") {
    static int values[16];
    starpu_data_handle_t a;
    start_starpu("");
    NAMED(starpu_matrix_data_register(&a, STARPU_MAIN_RAM, (uintptr_t)values, 2, 4, 4, 4));
}

FATAL(a_filter_that_overruns_the_whole, "starpu_vector_filter_list", "does not fit") {
    static int values[8];
    starpu_data_handle_t a;
    start_starpu("");
    starpu_vector_data_register(&a, STARPU_MAIN_RAM, (uintptr_t)values, COUNT(values), 4);
    struct starpu_data_filter filter = {starpu_vector_filter_list, 2,
                                        .filter_arg_ptr = (uint32_t[]){5, 5}};
    starpu_data_partition(a, &filter);
}

static void point_elsewhere(void *buffers[], void *arg) {
    (void)arg;
    STARPU_VARIABLE_GET_PTR(buffers[0]) = (uintptr_t)&y;
}

static void insert_a_move(const char *settings, int *home) {
    static struct starpu_codelet mover = {
        .cpu_funcs = {point_elsewhere}, .nbuffers = 1, .modes = {STARPU_W}, .name = "mover"};
    start_starpu(settings);
    OK(starpu_task_insert(&mover, STARPU_W, register_int(home), STARPU_EXECUTE_ON_WORKER, 0, 0));
    starpu_task_wait_for_all();
}

FATAL(a_task_that_moves_rigels_memory, "\"mover\" changed the pointer in buffers[0]") {
    insert_a_move("", NULL);
}

FATAL(a_task_that_moves_memory_that_a_device_may_copy, "changed the pointer") {
    insert_a_move("RIGEL_SIM=sm_90", &x);
}

static void lengthen(void *buffers[], void *arg) {
    (void)arg;
    STARPU_VECTOR_GET_NX(buffers[0])++;
}

FATAL(a_task_that_outgrows_its_allocation, "beyond what was registered") {
    starpu_data_handle_t a;
    start_starpu("");
    starpu_vector_data_register(&a, -1, 0, 4, sizeof(int));
    OK(starpu_task_insert(&(struct starpu_codelet){.cpu_funcs = {lengthen}, .nbuffers = 1},
                          STARPU_W, a, 0));
    starpu_task_wait_for_all();
}

FATAL(an_acquire_that_moves_memory_that_a_device_may_copy, "changed the pointer") {
    start_starpu("RIGEL_SIM=sm_90");
    starpu_data_handle_t a = register_int(&x);
    OK(starpu_data_acquire(a, STARPU_RW));
    point_elsewhere((void *[]){starpu_data_get_interface_on_node(a, STARPU_MAIN_RAM)}, NULL);
    NAMED(starpu_data_release(a));
}

static void move_to_the_device(void *unused) {
    (void)unused;
    starpu_task_get_current()->workerid = 2;
}

FATAL(a_prologue_that_moves_its_task_to_a_device, "a prologue ruled out worker 0") {
    start_starpu("RIGEL_SIM=sm_90");
    NAMED(starpu_task_insert(&increment, STARPU_RW, register_int(&x), STARPU_EXECUTE_ON_WORKER, 0,
                             STARPU_PROLOGUE_CALLBACK, move_to_the_device, 0));
    starpu_task_wait_for_all();
}

static void replace_the_handle(void *unused) {
    (void)unused;
    starpu_task_get_current()->handles[0] = register_int(&y);
}

FATAL(a_prologue_that_replaces_a_handle, "changed the task's handles") {
    start_starpu("");
    NAMED(starpu_task_insert(&increment, STARPU_RW, register_int(&x), STARPU_PROLOGUE_CALLBACK,
                             replace_the_handle, 0));
    starpu_task_wait_for_all();
}

static void end_the_thread(void *unused) {
    pthread_exit(unused);
}

FATAL(a_prologue_that_ends_its_thread, "called pthread_exit", "\"increment\"") {
    start_starpu("");
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&x), STARPU_PROLOGUE_CALLBACK,
                          end_the_thread, 0));
    starpu_task_wait_for_all();
}

FATAL(a_callback_that_ends_its_thread, "called pthread_exit", "a callback") {
    start_starpu("");
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&x), STARPU_CALLBACK, end_the_thread,
                          0));
    starpu_task_wait_for_all();
}

TEST(a_refused_launch_on_a_device_reaches_the_wait) {
    OK(try_starpu("STARPU_NCPU=0 RIGEL_SIM=sm_90:refuse=1", NULL));
    starpu_data_handle_t a = register_int(&x);
    OK(starpu_task_insert(&increment, STARPU_RW, a, 0));
    REFUSED(starpu_task_wait_for_all(), EIO, "\"increment\"", "a simulated refusal");
    starpu_data_unregister_no_coherency(a);
    starpu_shutdown();
}
