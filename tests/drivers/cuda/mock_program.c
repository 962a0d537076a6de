#include "mock_program.h"

#include <rigel/cuda_body.h>
#include <rigel/ext.h>

#include <dlfcn.h>

enum {
    NX = 5,
    NY = 3,
    LD = 32
};

const struct mock_cuda *mock;
char first_message[2048];
static rigel_status first_status;

void use_mock(const char *assignments) {
    static const char *const names[] = {"VERSION", "DEVICES", "POOLS", "PITCH", "MODE",
                                        "BRIEF",   "MISSING", "FAIL",  "FOR"};
    char all[512];
    snprintf(all, sizeof all, "RIGEL_NCPU=1 RIGEL_CUDA_STREAMS=2 %s", assignments);
    /* Once it is loaded, it answers to its soname. */
    void *library = dlopen(built("tests/drivers/cuda/libcuda.so.1"), RTLD_NOW);
    assert_non_null(library);
    mock = dlsym(library, "mock_cuda");
    for (size_t i = 0; i < COUNT(names); i++)
        unsetenv(format("MOCK_CUDA_%s", names[i]));
    set_environment(all);
}

static int twice_cpu(const rigel_call *call) {
    int *values = call->data[0].ptr;
    for (size_t y = 0; y < NY; y++)
        for (size_t x = 0; x < NX; x++)
            values[x + y * call->data[0].ldy] *= 2;
    return 0;
}

static void twice_kernel(void *values) {
    for (int i = 0; i < NX * NY; i++)
        ((int *)values)[i] *= 2;
}

static int twice_launch(const rigel_call *call) {
    mock->launch(call->stream, twice_kernel, call->data[0].ptr);
    return 0;
}

static int no_error(void) {
    return 0;
}

static const char *no_text(int error) {
    return format("%d", error);
}

static int any_kernel_fits(const void *kernel, rigel_kernel_limits *limits) {
    (void)kernel;
    *limits = (rigel_kernel_limits){0};
    return 0;
}

static const rigel_cuda_body twice_cuda = {.size = sizeof twice_cuda,
                                           .body = twice_launch,
                                           .kernels = (const void *const[]){&twice_cuda},
                                           .kernel_count = 1,
                                           .kernel_names = "twice_kernel",
                                           .take_error = no_error,
                                           .error_text = no_text,
                                           .query_kernel = any_kernel_fits};

const rigel_codelet twice = {
    .name = "twice", .cpu = twice_cpu, .cuda = &twice_cuda, .capturable = true};

/* Whether the call went well. */
static bool went(rigel_status status) {
    const char *message = status ? rigel_error_message() : "";
    if (status && !first_status) {
        first_status = status;
        snprintf(first_message, sizeof first_message, "%s", message);
    }
    return !status;
}

static void fill(int values[NY][LD]) {
    for (int y = 0; y < NY; y++)
        for (int x = 0; x < LD; x++)
            values[y][x] = 1 + x + y * LD;
}

static void check(int values[NY][LD], int doublings) {
    for (int y = 0; y < NY; y++)
        for (int x = 0; x < LD; x++)
            assert_int_equal(values[y][x], (1 + x + y * LD) << (x < NX ? doublings : 0));
}

static int on_device(int turn) {
    return rigel_device_count() ? RIGEL_ON_DEVICE(turn % rigel_device_count()) : 0;
}

/* The first replay is a trial, and the third has a new argument, and so updates the graph. */
static int replay_pair(rigel_handle handle) {
    rigel_recording recording;
    int argument = 0, doublings = 0;
    must(rigel_record_begin());
    for (int i = 0; i < 2; i++)
        went(rigel_submit(&twice, .data = {RIGEL_RW(handle)}, .arg = RIGEL_VALUE(argument),
                          .on = on_device(0)));
    if (!went(rigel_record_end(&recording)))
        return 0;
    for (; argument < 3; argument++) {
        must(rigel_set_argument(recording, 0, argument));
        doublings += went(rigel_replay(recording)) ? 2 : 0;
        went(rigel_wait_all());
    }
    must(rigel_recording_free(recording));
    return doublings;
}

/* Each task is waited for, so that a thread makes the same calls in every run. */
static void run_tasks(void) {
    int values[NY][LD], doublings = 0;
    rigel_handle handle;
    fill(values);
    must(rigel_register_matrix(&handle, "values", values, NX, NY, LD, sizeof(int)));
    for (int turn = 0; turn < 3; turn++) {
        doublings += went(rigel_submit(&twice, .data = {RIGEL_RW(handle)}, .on = on_device(turn)));
        went(rigel_wait_all());
    }
    doublings += replay_pair(handle);
    if (went(rigel_unregister(handle)))
        check(values, doublings);
}

static void use_own_memory(void) {
    int values[NY][LD], copied[NY][LD];
    void *pinned = NULL;
    rigel_handle handle;
    rigel_buffer from = {values, NX, NY, 1, LD, 0, sizeof(int)}, to = from, there = from;
    fill(values);
    fill(copied);
    to.ptr = copied;
    there.ldy = NX;
    must(rigel_alloc(&pinned, 64));
    must(rigel_free(pinned));
    if (!rigel_device_count() || !went(rigel_alloc_on_device(&there.ptr, 0, sizeof values)))
        return;
    if (went(rigel_copy(&there, 0, &from, RIGEL_HOST)) &&
        went(rigel_register_on_device(&handle, "there", 0, &there))) {
        bool doubled = went(rigel_submit(&twice, .data = {RIGEL_RW(handle)}, .on = on_device(0)));
        if (went(rigel_unregister(handle)) && went(rigel_copy(&to, RIGEL_HOST, &there, 0)))
            check(copied, doubled);
    }
    went(rigel_free_on_device(there.ptr, 0));
}

rigel_status run_program(void) {
    first_status = RIGEL_OK;
    *first_message = '\0';
    if (!went(rigel_init(NULL)))
        return first_status;
    for (int i = 0; i < rigel_device_count(); i++)
        assert_int_equal(device_facts(i).capability, 86);
    run_tasks();
    use_own_memory();
    went(rigel_shutdown());
    assert_int_equal(rigel_worker_count(), 0);
    return first_status;
}
