#include "scene.h"

#define IN_SCENE "TEST_IN_SCENE"
#define ANNOUNCEMENT "the report must name "

static void set_variables(const char *assignments) {
    char *copy = strdup(assignments);
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "STARPU_", 7) == 0) {
            unsetenv(format("%.*s", (int)strcspn(*entry, "="), *entry));
            entry = environ;
        } else {
            entry++;
        }
    }
    set_environment(copy);
    free(copy);
}

int try_starpu(const char *assignments, struct starpu_conf *conf) {
    set_variables(format("RIGEL_NCUDA=0 %s", assignments));
    return starpu_init(conf);
}

void start_starpu(const char *assignments) {
    OK(try_starpu(format("STARPU_NCPU=2 %s", assignments), NULL));
}

void start_starpu_with_device(const char *assignments) {
    set_variables(format("STARPU_NCPU=2 %s %s",
                         on_real_gpu ? "STARPU_NCUDA=1" : "STARPU_NCUDA=0 RIGEL_SIM=sm_90:64M",
                         assignments));
    OK(starpu_init(NULL));
    assert_true(starpu_cuda_worker_get_count() > 0);
}

void announce(const char *file, int line) {
    fprintf(stderr, ANNOUNCEMENT "%s:%d\n", basename(file), line);
}

const char *must_die(void (*scene)(void)) {
    if (getenv(IN_SCENE)) {
        scene();
        _exit(0);
    }
    int status;
    const char *output = run_command(format(IN_SCENE "=1 exec %s", wrapped(this_test())), &status);
    fputs(output, stderr);
    assert_int_equal(status, 1);
    const char *report = strstr(output, "rigel: ");
    assert_non_null(report);
    for (const char *at = output; (at = strstr(at, ANNOUNCEMENT));) {
        at += strlen(ANNOUNCEMENT);
        must_contain(report, format("at %.*s", (int)strcspn(at, "\n"), at));
    }
    return report;
}

static void add_one(void *buffers[], void *cl_arg) {
    (void)cl_arg;
    ++*(int *)STARPU_VARIABLE_GET_PTR(buffers[0]);
}

static void report_error(void *buffers[], void *cl_arg) {
    (void)buffers, (void)cl_arg;
    STARPU_CUBLAS_REPORT_ERROR(13);
}

struct starpu_codelet increment = {
    .cpu_funcs = {add_one}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "increment"};
struct starpu_codelet broken = {
    .cpu_funcs = {report_error}, .nbuffers = 1, .modes = {STARPU_RW}, .name = "broken"};

starpu_data_handle_t register_int(int *value) {
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, value ? STARPU_MAIN_RAM : -1, (uintptr_t)value,
                                  sizeof *value);
    return handle;
}

int read_int(starpu_data_handle_t handle) {
    OK(starpu_data_acquire(handle, STARPU_R));
    int value = *(int *)starpu_data_get_local_ptr(handle);
    starpu_data_release(handle);
    return value;
}

struct starpu_task *task_on(struct starpu_codelet *cl, starpu_data_handle_t handle) {
    struct starpu_task *task = starpu_task_create();
    task->cl = cl;
    task->handles[0] = handle;
    return task;
}
