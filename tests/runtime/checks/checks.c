/* RIGEL_CHECK on data (B6 to B10), and its serial order. */
#include "support/codelets.h"
#include "support/flawed.h"

enum {
    LENGTH = 1000
};

static int twice_cpu(const rigel_call *call) {
    write_twice(&call->data[0], &call->data[1], *(const struct plan *)call->arg, call->device >= 0);
    return 0;
}

static int ramp_cpu(const rigel_call *call) {
    write_ramp(call->data);
    return 0;
}

static const rigel_codelet twice = {.name = "twice", .cpu = twice_cpu, .cuda = ON_GPU(twice_cuda)};
static const rigel_codelet ramp = {.name = "ramp", .cpu = ramp_cpu, .cuda = ON_GPU(ramp_cuda)};

static const int places[] = {RIGEL_ON_GPU, RIGEL_ON_CPU};
static const rigel_buffer vector = {.nx = LENGTH, .ny = 1, .nz = 1, .ldy = LENGTH, .ldz = LENGTH};
static const rigel_buffer matrix = {.nx = 30, .ny = 20, .nz = 1, .ldy = 37, .ldz = 740};
static const rigel_buffer block = {.nx = 7, .ny = 6, .nz = 5, .ldy = 9, .ldz = 60};

static float input[LENGTH], output[LENGTH];

static void start_checking(const char *checks) {
    start_devices(1, "16M", format("RIGEL_NCPU=2 RIGEL_CHECK=%s", checks));
}

static rigel_handle floats(const char *name, float *values, rigel_buffer shape) {
    rigel_handle handle;
    for (int i = 0; values && i < LENGTH; i++)
        values[i] = (float)i + 1;
    must(rigel_register_block(&handle, name, values, shape.nx, shape.ny, shape.nz, shape.ldy,
                              shape.ldz, sizeof *values));
    must(rigel_set_type(handle, RIGEL_FLOAT));
    return handle;
}

/* Runs `twice` once, and returns what unregistering its output does. The input must survive. */
static rigel_status try_twice(int on, rigel_buffer shape, struct plan plan) {
    rigel_handle in = floats("in", input, shape), out = floats("out", output, shape);
    must(rigel_submit(&twice, .data = {RIGEL_R(in), RIGEL_W(out)}, .arg = RIGEL_VALUE(plan),
                      .on = on));
    must(rigel_unregister(in));
    for (int i = 0; i < LENGTH; i++)
        assert_true(input[i] == (float)i + 1);
    return rigel_unregister(out);
}

static void assert_multiplied(const float *values, rigel_buffer shape, float factor) {
    for (size_t i = 0; i < LENGTH; i++) {
        size_t in_plane = i % shape.ldz;
        bool inside = i / shape.ldz < shape.nz && in_plane / shape.ldy < shape.ny &&
                      in_plane % shape.ldy < shape.nx;
        assert_true(values[i] == (float)(i + 1) * (inside ? factor : 1));
    }
}

/* Each flaw is caught by its own check and by `all`, on a device and on a CPU. */
static void try_everywhere(const char *check, void (*attempt)(int on)) {
    for (int all = 0; all < 2; all++) {
        start_checking(all ? "all" : check);
        for (size_t i = 0; i < COUNT(places); i++)
            attempt(places[i]);
        assert_false(device_facts(0).lost);
        must(rigel_shutdown());
    }
}

static void stray(int on) {
    must_fail(try_twice(on, vector, (struct plan){STRAYS, LENGTH, 0}), RIGEL_ECHECK, "twice",
              "checks.c:", "4 bytes outside \"out\"", "offset 4000", "element 1000, past its end");
    must_fail(try_twice(on, vector, (struct plan){STRAYS, -1, 0}), RIGEL_ECHECK, "offset -4",
              "before its start", "check guard");
    if (on == RIGEL_ON_GPU)
        return; /* a device's copy is dense, so its rows have no gap to stray into */
    must_fail(try_twice(on, matrix, (struct plan){STRAYS, 30, 0}), RIGEL_ECHECK,
              "past the end of row 0");
    assert_true(output[30] == 31);
}

/* B6 */
DEVICE_TEST(guard_names_a_write_outside_the_buffer) {
    try_everywhere("guard", stray);
}

static void leave_holes(int on) {
    must_fail(try_twice(on, vector, (struct plan){SKIPS, 742, 0}), RIGEL_ECHECK, "twice",
              "left 3 of the 1000 elements of \"out\"", "index 742", "check unwritten");
    must_fail(try_twice(on, matrix, (struct plan){SKIPS, 512, 0}), RIGEL_ECHECK, "1 of the 600",
              "index (2, 17)");
    must_fail(try_twice(on, block, (struct plan){SKIPS, 143, 0}), RIGEL_ECHECK, "index (3, 2, 3)");
}

/* B7 */
DEVICE_TEST(unwritten_counts_the_holes_in_an_output) {
    try_everywhere("unwritten", leave_holes);
}

/* B8 */
DEVICE_TEST(cross_compares_the_device_with_the_cpu) {
    const struct plan slight = {DRIFTS, 899, 0.0625F}, gross = {DRIFTS, 899, 9};
    start_checking("cross");
    must_fail(try_twice(RIGEL_ON_GPU, vector, gross), RIGEL_ECHECK, "twice",
              "2 of the 1000 values of \"out\"", "index 899", "1809 on the device",
              "1800 on the CPU");
    must(try_twice(RIGEL_ON_GPU, vector, slight));
    assert_true(output[899] == 1800.0625F); /* the device's result is the one kept */
    must(rigel_shutdown());

    start_checking("cross=0.01");
    must(try_twice(RIGEL_ON_GPU, vector, gross));
    must(rigel_shutdown());
    start_checking("all,cross=0");
    must_fail(try_twice(RIGEL_ON_GPU, vector, slight), RIGEL_ECHECK, "tolerance 0)");
    must(rigel_shutdown());
}

DEVICE_TEST(a_piece_is_checked_with_the_type_and_tolerance_of_its_whole) {
    const struct plan gross = {DRIFTS, 0, 9};
    start_checking("cross");
    rigel_handle in = floats("in", input, vector), out, half[2], quarter[2];
    must(rigel_register_vector(&out, "out", output, vector.nx, sizeof *output));
    must(rigel_partition(out, half, &(rigel_grid){.parts = {2}}));
    must(rigel_partition(half[1], quarter, &(rigel_grid){.parts = {2}}));
    must(rigel_set_type(out, RIGEL_FLOAT));
    for (int round = 0; round < 2; round++) {
        must(rigel_submit(&twice, .data = {RIGEL_R(in), RIGEL_W(quarter[0])},
                          .arg = RIGEL_VALUE(gross), .on = RIGEL_ON_GPU));
        assert_int_equal(rigel_wait_all(), round ? RIGEL_OK : RIGEL_ECHECK);
        must(rigel_set_tolerance(out, 10));
    }
    must(rigel_shutdown());
}

static void spread_a_nan(int on) {
    rigel_handle from = floats("start", input, vector);
    for (int i = 0; i < 6; i++) {
        rigel_handle to = floats(format("stage%d", i), NULL, vector);
        struct plan plan = {i == 2 ? WRITES_NAN : FLAWLESS, 17, 0};
        must(rigel_submit(&twice, .data = {RIGEL_R(from), RIGEL_W(to)}, .arg = RIGEL_VALUE(plan),
                          .on = on));
        assert_int_equal(rigel_unregister(from), i > 2 ? RIGEL_ECHECK : RIGEL_OK);
        from = to;
    }
    must_fail(rigel_unregister(from), RIGEL_ECHECK, "twice", "1 NaN to \"stage2\"", "index 17");
}

/* B9 */
DEVICE_TEST(nan_names_the_first_task_that_wrote_one) {
    try_everywhere("nan", spread_a_nan);
}

static void write_the_input(int on) {
    must_fail(try_twice(on, matrix, (struct plan){WRITES_INPUT, 65, 0}), RIGEL_ECHECK, "twice",
              "1 element of \"in\"", "read-only", "index (5, 2)");
}

/* B10 */
DEVICE_TEST(readonly_names_a_changed_input) {
    try_everywhere("readonly", write_the_input);
}

static void behave(int on) {
    const rigel_buffer shapes[] = {vector, matrix, block};
    const struct plan plan = {FLAWLESS, 0, 0};
    for (size_t i = 0; i < COUNT(shapes); i++) {
        must(try_twice(on, shapes[i], plan));
        assert_multiplied(output, shapes[i], 2);
        rigel_handle both = floats("both", output, shapes[i]);
        for (int round = 0; round < 2; round++)
            must(rigel_submit(&twice, .data = {RIGEL_R(both), RIGEL_W(both)},
                              .arg = RIGEL_VALUE(plan), .on = on));
        must(rigel_unregister(both));
        assert_multiplied(output, shapes[i], 4);
    }

    unsigned char bytes[601] = {0};
    rigel_handle handle;
    must(rigel_register_vector(&handle, "bytes", bytes, sizeof bytes, 1));
    must(rigel_set_type(handle, RIGEL_BYTE));
    must(rigel_submit(&ramp, .data = {RIGEL_W(handle)}, .on = on));
    must(rigel_unregister(handle));
    for (size_t i = 0; i < sizeof bytes; i++)
        assert_int_equal(bytes[i], i % 256);

    must(rigel_submit(&dawdle, .arg = MILLISECONDS(0), .on = on));
    must(rigel_submit(&ramp,
                      .data = {RIGEL_W(floats("empty", NULL, (rigel_buffer){.ny = 1, .nz = 1}))},
                      .on = on));
}

DEVICE_TEST(correct_bodies_pass_every_check) {
    static const char *const checks[] = {"sync", "guard", "unwritten", "readonly",
                                         "nan",  "cross", "all",       "all,serial"};
    for (size_t i = 0; i < COUNT(checks); i++) {
        start_checking(checks[i]);
        behave(RIGEL_ON_GPU);
        behave(RIGEL_ON_CPU);
        must(rigel_shutdown());
    }
}

static atomic_int turn;

static void take_turn(void *arg, rigel_status status) {
    must(status);
    assert_int_equal(turn++, *(int *)arg);
}

DEVICE_TEST(serial_runs_tasks_in_submission_order) {
    static int indices[300];
    uint32_t values[5] = {0};
    rigel_handle handles[COUNT(values)];
    uint64_t seed = 1;
    start_checking("serial");
    for (size_t i = 0; i < COUNT(values); i++)
        handles[i] = numbers(NULL, &values[i], 1);
    for (int i = 0; i < (int)COUNT(indices); i++) {
        indices[i] = i;
        rigel_handle handle = handles[random_below(&seed, COUNT(handles))];
        must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1), .priority = i % 7,
                          .on = places[random_below(&seed, 2)], .callback = take_turn,
                          .callback_arg = &indices[i]));
    }
    must(rigel_shutdown());
    assert_int_equal(turn, COUNT(indices));
}
