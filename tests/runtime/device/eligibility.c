/* No kernel goes to a GPU that its binary does not support. */
#include "support/fatbins/fixtures.h"

#include <rigel/ext.h>

#define NOTICE "will run only on"

/* Runs many tasks on several handles, and checks that no update is lost. */
static void run_many(const rigel_codelet *codelet, int on) {
    uint32_t values[8][100] = {{0}};
    rigel_handle handles[8];
    for (size_t i = 0; i < 8; i++)
        handles[i] = numbers("x", values[i], 100);
    for (size_t i = 0; i < 200; i++)
        must(rigel_submit(codelet, .data = {RIGEL_RW(handles[i % 8])}, .on = on));
    for (size_t i = 0; i < 8; i++) {
        assert_int_equal(value_of(handles[i]), 25);
        must(rigel_unregister(handles[i]));
    }
}

/* Whether the device takes the codelet; if it does, the result must be right. */
static bool runs_on(const rigel_codelet *codelet, int device) {
    uint32_t x = 0;
    rigel_handle h = numbers("x", &x, 1);
    rigel_status status =
        rigel_submit(codelet, .data = {RIGEL_RW(h)}, .on = RIGEL_ON_DEVICE(device));
    if (status)
        must_fail(status, RIGEL_ENOWORKER, codelet->name);
    must(rigel_unregister(h));
    assert_int_equal(x, status == RIGEL_OK);
    return status == RIGEL_OK;
}

static void start_one_device(void) {
    need_fixtures();
    capture_stderr();
    if (on_real_gpu)
        start_devices(1, "64M", "RIGEL_NCPU=2");
    else
        start("RIGEL_NCPU=2 RIGEL_SIM=sm_90:64M:driver=13.0");
}

static rigel_codelet built_for_another_card(void) {
    return fixture_codelet(device_facts(0).capability / 10 == 8 ? "sm90.o" : "sm80.o");
}

static const char *advice(void) {
    int capability = device_facts(0).capability;
    return format("-gencode arch=compute_%d,code=sm_%d", capability, capability);
}

TEST(unlike_devices_each_run_what_fits) {
    rigel_codelet newer = fixture_codelet("sm90.o"), older = fixture_codelet("sm80.o");
    capture_stderr();
    start("RIGEL_NCPU=2 RIGEL_SIM=sm_90:64M,sm_80:64M");
    run_many(&newer, 0);
    run_many(&newer, RIGEL_ON_GPU);
    assert_true(tasks_run_on(0) >= 200);
    assert_int_equal(tasks_run_on(1), 0);
    assert_int_equal(occurrences(captured(), NOTICE), 1);
    must_contain(captured(), "sm90.o", "sim1", "built only for sm_90", "code=sm_80");
    run_many(&older, RIGEL_ON_GPU);
    assert_int_equal(tasks_run_on(1), 200);
    must(rigel_shutdown());
}

DEVICE_TEST(a_misfit_runs_on_the_cpus_while_another_codelet_uses_the_gpu) {
    start_one_device();
    rigel_codelet misfit = built_for_another_card();
    rigel_codelet fitting =
        fixture_codelet(device_facts(0).capability == 90 ? "sm90.o" : "ptx75.o");
    run_many(&misfit, 0);
    assert_int_equal(tasks_run_on(0), 0);
    run_many(&fitting, RIGEL_ON_GPU);
    run_many(&misfit, 0);
    assert_int_equal(tasks_run_on(0), 200);
    assert_int_equal(tasks_run_on(-1), 400);
    assert_int_equal(occurrences(captured(), NOTICE), 1);
    must_contain(captured(), misfit.name, "only on the CPUs", "built only for", advice());
    must(rigel_shutdown());
}

DEVICE_TEST(a_misfit_without_a_cpu_body_is_refused) {
    start_one_device();
    rigel_codelet misfit = built_for_another_card();
    misfit.cpu = NULL;
    must_fail(rigel_submit(&misfit), RIGEL_ENOWORKER, device_facts(0).name, "built only for",
              advice());
    assert_int_equal(occurrences(captured(), NOTICE), 0);
    must(rigel_shutdown());
}

TEST(a_refusal_lists_every_device) {
    rigel_codelet misfit = fixture_codelet("sm90a.o");
    misfit.cpu = NULL;
    start("RIGEL_SIM=sm_80:64M,sm_100:64M");
    must_fail(rigel_submit(&misfit), RIGEL_ENOWORKER, "sim0", "code=sm_80", "sim1", "code=sm_100",
              "sm_90a");
    must(rigel_shutdown());
}

DEVICE_TEST(ptx_newer_than_the_driver_is_explained) {
    start_one_device();
    rigel_codelet future = fixture_codelet("future.o");
    run_many(&future, 0);
    assert_int_equal(tasks_run_on(0), 0);
    assert_int_equal(occurrences(captured(), NOTICE), 1);
    must_contain(captured(), "the driver", "too old");
    future.cpu = NULL;
    must_fail(rigel_submit(&future), RIGEL_ENOWORKER, "the driver", "too old", advice());
    must(rigel_shutdown());
}

TEST(an_old_driver_still_loads_machine_code) {
    rigel_codelet ptx = fixture_codelet("ptx75.o"), machine_code = fixture_codelet("sm80.o");
    start("RIGEL_SIM=sm_80:64M:driver=11.8");
    assert_false(runs_on(&ptx, 0));
    assert_true(runs_on(&machine_code, 0));
    must(rigel_shutdown());
}

/* On a GPU machine this meets a driver with nothing visible, and elsewhere no driver. */
TEST(without_a_visible_gpu_the_cpus_run_quietly) {
    rigel_codelet codelet = fixture_codelet("sm90.o");
    capture_stderr();
    set_environment("CUDA_VISIBLE_DEVICES=");
    must(rigel_init(NULL));
    assert_int_equal(rigel_device_count(), 0);
    run_many(&codelet, 0);
    must(rigel_shutdown());
    assert_string_equal(captured(), "");
}

TEST(asking_for_a_gpu_when_none_is_visible_says_so) {
    capture_stderr();
    set_environment("CUDA_VISIBLE_DEVICES= RIGEL_NCUDA=2");
    must(rigel_init(NULL));
    must(rigel_shutdown());
    must_contain(captured(), "RIGEL_NCUDA asks for");
    set_environment("RIGEL_CUDA_DEVICES=0");
    must_fail(rigel_init(NULL), RIGEL_EINVAL, "RIGEL_CUDA_DEVICES");
}

/* In a new process, since the driver reads the variable only once. */
GPU_TEST(a_hidden_gpu_is_left_alone_quietly) {
    int status;
    set_devices(1, "64M", ""); /* skips without a GPU */
    puts(run_command(
        format("'%s' without_a_visible_gpu_the_cpus_run_quietly", built("tests/device_tests")),
        &status));
    assert_int_equal(status, 0);
}

GPU_TEST(asking_for_more_gpus_than_exist_says_so) {
    start_one_device();
    must(rigel_shutdown());
    set_environment("RIGEL_NCUDA=99");
    must(rigel_init(NULL));
    must_contain(captured(), "asks for 99 GPUs", format("only %d", rigel_device_count()));
    must(rigel_shutdown());
}

DEVICE_TEST(min_capability_keeps_a_codelet_off_older_devices) {
    start_devices(1, "64M", "");
    rigel_codelet picky = add;
    picky.min_capability = device_facts(0).capability + 1;
    uint32_t x = 0;
    rigel_handle h = numbers("x", &x, 1);
    must_fail(rigel_submit(&picky, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU),
              RIGEL_ENOWORKER, "needs compute capability");
    picky.min_capability--;
    must(rigel_submit(&picky, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    assert_int_equal(value_of(h), 1);
    picky.min_capability = 8;
    must_fail(rigel_submit(&picky), RIGEL_EINVAL, "write 80");
    must(rigel_shutdown());
}

static int questions;

static bool only_the_second(const rigel_device_info *device) {
    questions++;
    return device->index == 1;
}

DEVICE_TEST(accepts_is_asked_once_for_each_device) {
    start_devices(2, "64M", "");
    rigel_codelet picky = add;
    picky.accepts = only_the_second;
    uint32_t x = 0;
    rigel_handle h = numbers("x", &x, 1);
    for (int i = 0; i < 50; i++)
        must(rigel_submit(&picky, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must_fail(rigel_submit(&picky, .on = RIGEL_ON_DEVICE(0)), RIGEL_ENOWORKER, "`accepts`");
    assert_int_equal(value_of(h), 50);
    assert_int_equal(tasks_run_on(1), 50);
    assert_int_equal(questions, 2);
    must(rigel_shutdown());
}

TEST(simulated_devices_judge_every_fixture) {
    need_fixtures();
    const char *list = "";
    for (size_t i = 0; i < COUNT(architectures); i++)
        list = format("%ssm_%d:1M,", list, architectures[i]);
    start(format("RIGEL_CUDA_STREAMS=1 RIGEL_SIM=%s", list));
    for (const struct fixture *fixture = fixtures; fixture->file; fixture++) {
        rigel_codelet codelet = fixture_codelet(fixture->file);
        char got[64] = "";
        for (size_t i = 0; i < COUNT(architectures); i++)
            if (runs_on(&codelet, (int)i))
                snprintf(got + strlen(got), sizeof got - strlen(got), " %d", architectures[i]);
        assert_string_equal(format("%s%s", fixture->file, got),
                            format("%s%s", fixture->file, fixture->runs_on));
    }
    must(rigel_shutdown());
}

static void judge(void *all_fit, const rigel_binary *binary) {
    rigel_machine_info machine;
    must(rigel_get_machine(&machine));
    if (rigel_binary_fits(binary, device_facts(0).capability, machine.cuda_driver))
        *(bool *)all_fit = false;
}

GPU_TEST(the_driver_the_reader_and_the_tool_agree) {
    if (is_wrapped)
        skip_test("both it and its child use CUDA");
    start_one_device();
    int disagreements = 0;
    for (const struct fixture *fixture = fixtures; fixture->file; fixture++) {
        rigel_codelet codelet = fixture_codelet(fixture->file);
        bool by_driver = runs_on(&codelet, 0), by_reader = true;
        must(rigel_inspect(fixture_path(fixture->file), judge, &by_reader));
        int status; /* the tool inherits RIGEL_CUDA_DEVICES, and so judges by the same card */
        run_command(format("'%s' inspect '%s'", built("tools/rigel"), fixture_path(fixture->file)),
                    &status);
        printf("%s: driver %d, reader %d, exit status %d\n", fixture->file, by_driver, by_reader,
               status);
        disagreements += by_reader != by_driver || status != !by_driver;
    }
    assert_int_equal(disagreements, 0);
    must(rigel_shutdown());
}
