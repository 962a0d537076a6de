/* All kinds of task fail alone as they did in their program. */
#include "hints.h"

#include <unistd.h>

static const char *reproduce_scene(const char *variables, const char *scene) {
    char program[64];
    snprintf(program, sizeof program, "program %s", scene);
    return reproduce(variables, program, PROGRAM_FAILED, TASK_FAILED);
}

static void reproduce_quietly(const char *variables, const char *scene) {
    const char *alone = reproduce_scene(variables, scene);
    if (occurrences(alone, "rigel: ") != 2)
        fail_msg("the start and the failure are not all that was printed:\n%s", alone);
}

TEST(a_cpu_task_is_found_by_saving_each_until_one_fails) {
    must_contain(run(PROGRAM_FAILED, ON_CPUS, "program plain"), "RIGEL_SAVE_TASK=probe\n");
    const char *alone = reproduce_scene(ON_CPUS, "plain");
    must_contain(alone, "running task \"probe\" (submitted at ", "program.c:", "alone on a CPU",
                 "RIGEL_ETASK");
    assert_string_equal(files(), "probe@7.task ");
}

TEST(a_device_task_is_found_by_its_number) {
    must_contain(run(PROGRAM_FAILED, ON_A_SIMULATOR, "program plain"), "RIGEL_SAVE_TASK=probe@7\n");
    must_contain(reproduce_scene(ON_A_SIMULATOR, "plain"), "alone on sim0");
    assert_string_equal(files(), "probe@7.task ");
}

TEST(a_task_runs_on_the_kind_of_worker_that_it_was_saved_on) {
    const char *both = ON_CPUS " RIGEL_SIM=sm_90 RIGEL_RUN_TASK=probe@7.task";
    reproduce_scene(ON_CPUS, "plain");
    must_contain(run(TASK_FAILED, both, "program plain"), "on a CPU\n");
    reproduce_scene(ON_A_SIMULATOR, "plain");
    must_contain(run(TASK_FAILED, both, "program plain"), "on a device");
    must_contain(run(TASK_FAILED, ON_CPUS " RIGEL_RUN_TASK=probe@7.task", "program plain"),
                 "saved on sim0", "no worker of that kind", "on a CPU");
}

TEST(operands_of_every_mode_and_shape_come_back) {
    static const char *const scenes[] = {"operands", "twice", "custom"};
    for (size_t i = 0; i < COUNT(scenes); i++) {
        reproduce_quietly(ON_CPUS, scenes[i]);
        reproduce_quietly(ON_A_SIMULATOR, scenes[i]);
    }
    reproduce_quietly(ON_CPUS, "overlapping");
}

TEST(tasks_on_the_mock_gpu_run_alone_and_are_counted_in_graphs) {
    if (access(built("tests/drivers/cuda/libcuda.so.1"), F_OK) != 0)
        skip_test("needs the CUDA toolkit");
    setenv("LD_LIBRARY_PATH", built("tests/drivers/cuda"), 1);
    setenv("ON_MOCK", "1", 1);
    must_contain(reproduce_scene("RIGEL_NCPU=0 RIGEL_NCUDA=1", "operands"), "alone on cuda0");
    reproduce_scene("RIGEL_NCPU=0 RIGEL_NCUDA=1", "replayed");
    assert_string_equal(files(), "probe@7.task ");
}

TEST(the_rounding_mode_and_the_context_come_back) {
    reproduce_quietly(ON_CPUS, "rounding");
    reproduce_quietly(ON_A_SIMULATOR, "contexts 3");
    reproduce_quietly(ON_A_SIMULATOR, "contexts 70");
    assert_string_equal(files(), "probe+4@1.task probe+65@7.task probe@8.task ");
}

TEST(a_task_of_one_of_several_threads_is_found) {
    reproduce_quietly(ON_CPUS, "threads");
}

TEST(addresses_in_an_argument_are_moved_or_named) {
    const char *alone = reproduce_scene(ON_CPUS, "pointers");
    must_contain(alone, "at byte 24 of the argument", "first task had too");
    assert_int_equal(occurrences(alone, "seems to be an address"), 1);
    must_contain(line_from(reproduce_scene(ON_CPUS, "own_pointers"), "at byte 32"),
                 "leads nowhere");
}

TEST(a_child_runs_alone_and_so_does_its_parent) {
    const char *digest = line_from(reproduce_scene(ON_CPUS, "children"), "digest");
    run(PROGRAM_FAILED, ON_CPUS " RIGEL_SAVE_TASK=parent@7", "program children");
    must_contain(run(TASK_FAILED, ON_CPUS " RIGEL_RUN_TASK=parent@7.task", "program children"),
                 digest, "a child of task \"parent\"");

    reproduce_scene("RIGEL_NCUDA=0 RIGEL_NCPU=1", "children_on_pieces");
    run(PROGRAM_FAILED, ON_CPUS " RIGEL_SAVE_TASK=parent@7", "program children_on_pieces");
    must_contain(
        run(TASK_NOT_RUN, ON_CPUS " RIGEL_RUN_TASK=parent@7.task", "program children_on_pieces"),
        "submits \"probe\"", "does not list", "RIGEL_SAVE_TASK=probe");
}

TEST(a_task_that_crashes_leaves_its_file) {
    must_contain(run(ABORTED, ON_CPUS, "program crashing"), "SIGABRT", "RIGEL_SAVE_TASK=bad\n");
    must_contain(run(ABORTED, ON_CPUS " RIGEL_SAVE_TASK=bad", "program crashing"),
                 "RIGEL_RUN_TASK=bad@7.task\n");
    assert_string_equal(files(), "bad@7.task ");
    must_contain(run(ABORTED, ON_CPUS " RIGEL_RUN_TASK=bad@7.task", "program crashing 1"),
                 "SIGABRT in task \"bad\"");
}

TEST(a_task_that_never_ends_leaves_its_file) {
    enter_scratch_folder();
    const char *program = format("'%s' hanging", built("tests/runtime/taskfile/program"));
    succeed(format(ON_CPUS " RIGEL_SAVE_TASK=bad RIGEL_STALL_TIME=20ms %s 2>log & "
                           "until grep -q RIGEL_RUN_TASK=bad@7.task log; do sleep 0.01; done; "
                           "kill -KILL $!; grep -q 'stall: task \"bad\"' log && rm log",
                   program));
    assert_string_equal(files(), "bad@7.task ");
    must_contain(run(TASK_FAILED, ON_CPUS " RIGEL_TASK_TIMEOUT=20ms RIGEL_RUN_TASK=bad@7.task",
                     "program hanging"),
                 "RIGEL_ETIMEOUT");
}

TEST(a_check_finds_alone_what_the_run_did_not_show) {
    must_contain(run(0, ON_CPUS " RIGEL_SAVE_TASK=bad@7", "program overrunning"),
                 "RIGEL_RUN_TASK=bad@7.task", "did not fail in this run");
    must_contain(run(TASK_FAILED, ON_CPUS " RIGEL_CHECK=guard RIGEL_RUN_TASK=bad@7.task",
                     "program overrunning"),
                 "RIGEL_ECHECK", "outside \"inner\"");
}

TEST(all_suspects_of_a_fault_are_saved_in_turn) {
    const char *failure =
        run(PROGRAM_FAILED, ON_A_SIMULATOR ":fault=4:delay=100ms", "program crowd 4");
    must_contain(failure, "is lost", "first save it: RIGEL_SAVE_TASK=");
    const char *saving =
        run(PROGRAM_FAILED, ON_A_SIMULATOR ":fault=4 RIGEL_SAVE_TASK=odd@1-2,even@1-2",
            "program crowd 4");
    must_contain(saving, "it was running task \"even\"", "RIGEL_RUN_TASK=even@2.task\n");
    assert_string_equal(files(), "even@2.task ");
    must_contain(
        run(TASK_FAILED, ON_A_SIMULATOR ":fault=2 RIGEL_RUN_TASK=even@2.task", "program crowd 4"),
        "RIGEL_EDEVICE", "it was running task \"even\"");
}

TEST(a_starpu_task_runs_alone) {
    static const char *const programs[] = {"starpu values", "starpu struct", "starpu number"};
    for (size_t i = 0; i < COUNT(programs); i++) {
        const char *alone =
            reproduce(i == 1 ? ON_A_SIMULATOR : ON_CPUS, programs[i], ABORTED, ABORTED);
        assert_null(strstr(alone, "address"));
    }
}

TEST(a_lambda_runs_alone_with_its_captures) {
    static const char *const programs[] = {"lambdas bytes", "lambdas boxed", "lambdas portable"};
    for (size_t i = 0; i < COUNT(programs); i++)
        reproduce(ON_CPUS, programs[i], PROGRAM_FAILED, TASK_FAILED);
    must_contain(reproduce(ON_CPUS, "lambdas owning", PROGRAM_FAILED, TASK_FAILED),
                 "of the lambda's captures", "leads nowhere");
}

/* ---- On a real GPU --------------------------------------------------------------------------- */

/* Saves the task that faults, and gives the setting that runs it. */
static const char *save_late_fault(const char *program) {
    const char *failure = run(PROGRAM_FAILED, "", program);
    const char *saving = run(PROGRAM_FAILED, line_from(failure, "RIGEL_SAVE_TASK="), program);
    must_contain(saving, "RIGEL_RUN_TASK=walk@3000.task");
    return "RIGEL_RUN_TASK=walk@3000.task";
}

static void use_the_gpu(void) {
    set_devices(1, "64M", ""); /* skips without one */
    if (is_wrapped)
        skip_test("it faults on purpose");
    set_environment("RIGEL_NCUDA=1");
}

GPU_TEST(a_late_fault_comes_back_alone) {
    static const char *const programs[] = {"late_fault launched", "late_fault described"};
    use_the_gpu();
    for (size_t i = 0; i < COUNT(programs); i++) {
        must_contain(run(TASK_FAILED, save_late_fault(programs[i]), programs[i]), "alone on cuda0",
                     "RIGEL_EDEVICE", "it was running task \"walk\"");
        run(PROGRAM_FAILED, "RIGEL_SAVE_TASK=walk@2999", programs[i]);
        must_contain(run(0, "RIGEL_RUN_TASK=walk@2999.task", programs[i]), "the task succeeded");
    }
}

GPU_TEST(compute_sanitizer_names_the_line_of_a_late_fault) {
    use_the_gpu();
    require_program("compute-sanitizer");
    const char *setting = save_late_fault("late_fault launched");
    const char *output =
        run(99, format("%s compute-sanitizer --report-api-errors no --error-exitcode 99", setting),
            "late_fault launched");
    long line = strtol(succeed("grep -n 'the faulting line' '" SOURCE_FOLDER
                               "/tests/runtime/taskfile/late_fault.cu'"),
                       NULL, 10);
    must_contain(output, "Invalid __global__ write", format("late_fault.cu:%ld", line));
}
