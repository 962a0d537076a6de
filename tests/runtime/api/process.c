/* Init and shutdown, settings, and living within the machine's allowance. */
#include "support/codelets.h"

#include <rigel/ext.h>

#include <sched.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

TEST(calls_before_init_and_after_shutdown_are_errors) {
    rigel_handle h;
    for (int round = 0; round < 2; round++) {
        must_fail(rigel_register_vector(&h, "x", NULL, 1, 4), RIGEL_ESTATE, "rigel_init");
        must_fail(rigel_submit(&nothing), RIGEL_ESTATE, "rigel_init");
        must_fail(rigel_wait_all(), RIGEL_ESTATE, "rigel_init");
        must_fail(rigel_shutdown(), RIGEL_ESTATE, "rigel_init");
        assert_int_equal(rigel_worker_count(), 0);
        start("");
        must(rigel_shutdown());
    }
}

TEST(init_nests_and_the_first_config_holds) {
    must(rigel_init(&(rigel_config){.cpu_workers = 3, .cuda_count = RIGEL_NONE}));
    must(rigel_init(&(rigel_config){.cpu_workers = 5}));
    must(rigel_shutdown());
    assert_int_equal(rigel_worker_count(), 3);
    must(rigel_submit(&nothing));
    must(rigel_shutdown());
    assert_int_equal(rigel_worker_count(), 0);
}

static const char *setting(const char *wanted) {
    const char *name, *value, *source;
    for (int i = 0; rigel_get_setting(i, &name, &value, &source); i++)
        if (strcmp(name, wanted) == 0)
            return format("%s from %s", value, source);
    return "missing";
}

TEST(the_environment_wins_over_the_config) {
    set_environment("RIGEL_NCPU=2 RIGEL_CUDA_STREAMS=");
    must(rigel_init(&(rigel_config){.cpu_workers = 5,
                                    .cuda_count = RIGEL_NONE,
                                    .cuda_streams = 3,
                                    .sim = "sm_80:1M",
                                    .stall_time = 2.5}));
    assert_int_equal(rigel_worker_count(), 2 + 3);
    assert_string_equal(setting("RIGEL_NCPU"), "2 from environment");
    assert_string_equal(setting("RIGEL_CUDA_STREAMS"), "3 from config");
    assert_string_equal(setting("RIGEL_BIND"), "none from default");
    must(rigel_shutdown());
}

TEST(values_mean_what_the_user_meant) {
    static const char *const sizes[] = {"2G",       "2GiB",       "2048M", "2gb",     " 2 G\r",
                                        "2097152k", "2147483648", "2.0g",  "2048 MiB"};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        set_environment("RIGEL_NCUDA=0");
        setenv("RIGEL_NCPU", " 3 \r", 1);
        setenv("RIGEL_STATS", "Off\r", 1);
        setenv("RIGEL_BIND", "  ", 1);
        setenv("RIGEL_CUDA_MEMORY", sizes[i], 1);
        setenv("RIGEL_SIM", format(" SM_86 : %s , sm_52,", sizes[i]), 1);
        must(rigel_init(NULL));
        assert_int_equal(rigel_worker_count(), 3 + 2 * 4);
        assert_int_equal(device_facts(0).memory, 2UL << 30);
        assert_int_equal(device_facts(0).capability, 86);
        assert_int_equal(device_facts(1).capability, 52);
        must(rigel_shutdown());
    }
}

TEST(a_bad_value_fails_init_and_names_the_variable) {
    static const char *const bad[] = {"RIGEL_NCPU=four",
                                      "RIGEL_NCPU=-1",
                                      "RIGEL_NCPU=2.5",
                                      "RIGEL_NCPU=99999999999999999999",
                                      "RIGEL_NCUDA=1x",
                                      "RIGEL_CUDA_DEVICES=0,a",
                                      "RIGEL_CUDA_DEVICES=4000",
                                      "RIGEL_CUDA_STREAMS=0",
                                      "RIGEL_CUDA_MEMORY=2048",
                                      "RIGEL_CUDA_MEMORY=2X",
                                      "RIGEL_CUDA_MEMORY=0",
                                      "RIGEL_CUDA_MEMORY=1e30G",
                                      "RIGEL_SIM=90",
                                      "RIGEL_SIM=sm_90:big",
                                      "RIGEL_SIM=sm_90:speed=2",
                                      "RIGEL_SIM=sm_90:fault=",
                                      "RIGEL_BIND=socket",
                                      "RIGEL_LOG=loud",
                                      "RIGEL_STATS=2",
                                      "RIGEL_WINDOW=0",
                                      "RIGEL_STALL_TIME=soon",
                                      "RIGEL_TASK_TIMEOUT=-1",
                                      "RIGEL_DUMP_SIGNAL=9",
                                      "RIGEL_CHECK=gaurd",
                                      "RIGEL_CHECK=nan=1"};
    for (size_t i = 0; i < COUNT(bad); i++) {
        set_environment(bad[i]);
        must_fail(rigel_init(NULL), RIGEL_EINVAL,
                  format("%.*s", (int)strcspn(bad[i], "="), bad[i]));
    }
    set_environment("RIGEL_NCUDA=0");
    must_fail(rigel_init(&(rigel_config){.cuda_streams = -4}), RIGEL_EINVAL,
              "rigel_config.cuda_streams");
    must_fail(rigel_init(&(rigel_config){.cpu_workers = RIGEL_NONE}), RIGEL_ENOWORKER,
              "RIGEL_NCPU");
    start("");
    must(rigel_shutdown());
}

TEST(an_unknown_variable_gets_the_nearest_real_name) {
    capture_stderr();
    start("RIGEL_NCPUS=2 RIGEL_CUDA_MEM=1G");
    must(rigel_shutdown());
    must_contain(captured(),
                 "RIGEL_NCPUS is not a setting and is ignored; the nearest is RIGEL_NCPU\n",
                 "RIGEL_CUDA_MEM is not", "RIGEL_CUDA_MEMORY\n");
    assert_int_equal(occurrences(captured(), "\n"), 2);
}

TEST(an_ignored_status_is_reported_at_shutdown) {
    capture_stderr();
    start("");
    must_fail(rigel_submit(NULL), RIGEL_EINVAL, "NULL");
    rigel_submit(&nothing, .on = RIGEL_ON_GPU);
    must(rigel_shutdown());
    must_contain(captured(), "1 call failed and the program never read why", "no worker can run");
}

TEST(a_message_outlasts_calls_that_succeed) {
    capture_stderr();
    assert_int_equal(rigel_submit(&nothing), RIGEL_ESTATE);
    start("RIGEL_SIM=sm_52");
    must(rigel_submit(&(rigel_codelet){.cpu = nothing.cpu, .min_capability = 80}));
    must(rigel_wait_all());
    must_contain(rigel_error_message(), "rigel_submit at process.c:", "call rigel_init first");
    must(rigel_shutdown());
    assert_int_equal(rigel_pending_count(), 0);
    must_contain(rigel_error_message(), "rigel_submit at process.c:");
    assert_string_equal(captured(), "");
}

static int use_rigel_in_a_child(rigel_handle handle) {
    bool refused =
        rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1)) == RIGEL_ESTATE &&
        rigel_acquire(handle, RIGEL_READ, NULL) == RIGEL_ESTATE &&
        rigel_wait_all() == RIGEL_ESTATE && rigel_unregister(handle) == RIGEL_ESTATE &&
        rigel_init(NULL) == RIGEL_ESTATE && rigel_shutdown() == RIGEL_ESTATE;
    return refused && strstr(rigel_error_message(), "forked") ? 0 : 1;
}

/* C10 */
DEVICE_TEST(after_a_fork_the_child_is_refused_and_the_parent_goes_on) {
    uint32_t x = 0;
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1);
    for (int round = 0; round < 10; round++) {
        for (int i = 0; i < 100; i++)
            must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1),
                              .on = i % 20 ? RIGEL_ON_CPU : RIGEL_ON_GPU));
        pid_t child = fork();
        if (child == 0)
            _exit(use_rigel_in_a_child(h));
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    assert_int_equal(value_of(h), 1000);
    must(rigel_shutdown());
}

static int note_mask(const rigel_call *call) {
    return sched_getaffinity(0, sizeof(cpu_set_t), pointer_in(call));
}

static cpu_set_t mask_of_worker(int worker) {
    cpu_set_t mask;
    must(rigel_submit(&(rigel_codelet){.cpu = note_mask}, .arg = POINTER(&mask),
                      .on = RIGEL_ON_WORKER(worker)));
    must(rigel_wait_all());
    return mask;
}

/* E1 */
TEST(workers_fit_the_affinity_mask) {
    cpu_set_t mask;
    int last = CPU_SETSIZE - 1, status;
    assert_int_equal(sched_getaffinity(0, sizeof mask, &mask), 0);
    while (!CPU_ISSET(last, &mask))
        last--;
    const char *output = run_command(
        format("RIGEL_NCUDA=0 taskset -c %d %s info", last, built("tools/rigel")), &status);
    must_contain(output, "workers.cpu: 1\n", format("allowance.cpus: %d\n", last));
}

/* E1: unpinned by default, so that the kernel can keep two processes apart. */
TEST(workers_roam_the_mask_unless_bound) {
    cpu_set_t own;
    rigel_machine_info machine;
    assert_int_equal(sched_getaffinity(0, sizeof own, &own), 0);
    start("RIGEL_NCPU=2");
    must(rigel_get_machine(&machine));
    cpu_set_t first = mask_of_worker(0), second = mask_of_worker(1), both;
    assert_true(CPU_EQUAL(&first, &own) && CPU_EQUAL(&second, &own));
    must(rigel_shutdown());
    if (machine.allowed_cores < 2)
        skip_test("binding needs two cores");

    start("RIGEL_NCPU=2 RIGEL_BIND=core");
    first = mask_of_worker(0);
    second = mask_of_worker(1);
    CPU_AND(&both, &first, &second);
    assert_int_equal(CPU_COUNT(&both), 0);
    CPU_OR(&both, &first, &second);
    CPU_OR(&both, &both, &own);
    assert_true(CPU_EQUAL(&both, &own));
    must(rigel_shutdown());
}

static double cpu_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

/* E2. This counts CPU time, which a loaded machine does not raise. */
DEVICE_TEST(an_idle_program_uses_under_a_hundredth_of_a_core) {
    uint32_t x = 0;
    start_devices(2, "1M", "RIGEL_NCPU=8");
    rigel_handle h = numbers("x", &x, 1);
    for (int i = 0; i < 30; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1),
                          .on = i % 3 ? RIGEL_ON_DEVICE(i % 2) : RIGEL_ON_CPU));
    assert_int_equal(value_of(h), 30);
    sleep_ms(200);
    double before = cpu_seconds();
    sleep_ms(2000);
    assert_true(cpu_seconds() - before < 0.02);
    must(rigel_shutdown());
}

/* E3 */
/* TSan slows the demo's own loops to many seconds, so it gets one run: CPUs and device together. */
#ifdef __SANITIZE_THREAD__
#define DEMO_IS_SLOW true
#else
#define DEMO_IS_SLOW false
#endif

TEST(a_run_writes_no_files_and_needs_no_home) {
    char folder[] = "/tmp/rigel-test-XXXXXX";
    int status;
    if (DEMO_IS_SLOW)
        skip_test("the demo is slow under TSan");
    assert_non_null(mkdtemp(folder));
    const char *demo = format("RIGEL_NCUDA=0 RIGEL_SIM=sm_90 %s", built("examples/demo"));
    must_contain(run_command(format("cd %s && HOME=$PWD TMPDIR=$PWD %s", folder, demo), &status),
                 "Every element is right");
    assert_int_equal(rmdir(folder), 0);
    must_contain(run_command(format("HOME=%s %s", folder, demo), &status),
                 "Every element is right");
    assert_int_equal(status, 0);
}

static void check_demo(const char *variables, bool on_cpus, bool on_gpu) {
    int status;
    const char *output = run_command(
        format("RIGEL_STATS=1 %s %s", variables, wrapped(built("examples/demo"))), &status);
    must_contain(output, "Every element is right");
    assert_int_equal(status, 0);
    assert_int_equal(strstr(output, "\"vector_scale\" on CPUs") != NULL, on_cpus);
    assert_int_equal(strstr(output, on_real_gpu ? "\"vector_scale\" on cuda0"
                                                : "\"vector_scale\" on sim0") != NULL,
                     on_gpu);
}

DEVICE_TEST(vector_scale_is_right_on_cpus_a_device_and_both) {
    set_devices(1, "1M", ""); /* skips without a GPU */
    set_environment("");
    const char *device = on_real_gpu ? "RIGEL_NCUDA=1" : "RIGEL_NCUDA=0 RIGEL_SIM=sm_90";
    check_demo(format("%s RIGEL_SCHED=eager", device), true, true);
    if (DEMO_IS_SLOW)
        return;
    check_demo("RIGEL_NCUDA=0", true, false);
    check_demo(format("%s RIGEL_NCPU=0", device), false, true);

    int status; /* here it is the timings that decide who takes part */
    must_contain(
        run_command(format("%s RIGEL_SCHED=auto %s", device, wrapped(built("examples/demo"))),
                    &status),
        "Every element is right");
    assert_int_equal(status, 0);
}
