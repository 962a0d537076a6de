/* What RIGEL_STATS says of a slow run, and what a profiler is told. */
#include "support/viewer.h"

#include <dlfcn.h>

/* The time that follows the words, in milliseconds. */
static double time_after(const char *text, const char *words) {
    must_contain(text, words);
    char *unit;
    double value = strtod(strstr(text, words) + strlen(words), &unit);
    return value * (unit[1] == 's' ? 1e3 : unit[1] == 'm' ? 1 : unit[1] == 'u' ? 1e-3 : 1e-6);
}

static void check_near(double got, double wanted) {
    if (got < 0.98 * wanted || got > 1.02 * wanted)
        fail_msg("%g is not %g, in:\n%s", got, wanted, captured());
}

static double length_of_slice(uint64_t serial) {
    for (size_t i = 0;; i++) {
        const struct slice *slice = nth_slice(NULL, "dawdle", i);
        if (slice->serial == serial)
            return (double)(slice->end - slice->begin) / 1e6;
    }
}

/* Checks the first and the last column of the first row of that name. */
static void check_row(const char *name, int count, const char *bytes) {
    must_contain(captured(), format("  %s ", name));
    const char *row = strstr(captured(), format("  %s ", name)) + 2 + strlen(name);
    assert_int_equal(strtol(row, NULL, 10), count);
    must_contain(format("%.*s", (int)strcspn(row, "\n") + 1, row), format(" %s\n", bytes));
}

DEVICE_TEST(stats_count_tasks_and_bytes_by_worker_and_codelet) {
    static uint32_t x[256];
    capture_stderr();
    start_devices(1, "1M", "RIGEL_NCPU=1 RIGEL_STATS=1");
    rigel_handle h = numbers("x", x, COUNT(x));
    for (int i = 0; i < 8; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1),
                          .on = i < 3 ? RIGEL_ON_CPU : RIGEL_ON_GPU));
    must(rigel_shutdown());

    const char *device = on_real_gpu ? "cuda0" : "sim0";
    check_row("cpu0", 3, "3 KiB");
    check_row("\"add\" on CPUs", 3, "3 KiB");
    check_row(format("\"add\" on %s", device), 5, "5 KiB");
    check_row(format("to %s", device), 1, "1 KiB");
    check_row(format("from %s", device), 1, "1 KiB");
}

TEST(stats_keep_several_workers_and_devices_apart) {
    static uint32_t values[2][256];
    capture_stderr();
    start("RIGEL_NCPU=2 RIGEL_SIM=sm_90,sm_90 RIGEL_CUDA_STREAMS=2 RIGEL_STATS=1");
    rigel_handle x = numbers("x", values[0], 256), y = numbers("y", values[1], 256);
    must(rigel_submit(&nothing, .data = {RIGEL_R(x), RIGEL_R(y)}, .on = RIGEL_ON_WORKER(5)));
    for (int worker = 0; worker < 6; worker++)
        for (int i = 0; i <= worker; i++)
            must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1),
                              .on = RIGEL_ON_WORKER(worker)));
    must(rigel_shutdown());
    check_row("cpu0", 1, "1 KiB");
    check_row("cpu1", 2, "2 KiB");
    check_row("sim0.1", 4, "4 KiB");
    check_row("sim1.1", 7, "8 KiB");
    check_row("\"add\" on CPUs", 3, "3 KiB");
    check_row("\"add\" on sim0", 7, "7 KiB");
    check_row("\"add\" on sim1", 11, "11 KiB");
    check_row("\"nothing\" on sim1", 1, "2 KiB");
    assert_null(strstr(captured(), "\"nothing\" on CPUs"));
    check_row("to sim0", 1, "1 KiB");
    check_row("to sim1", 3, "3 KiB");
    check_row("from sim1", 1, "1 KiB");
}

DEVICE_TEST(the_critical_path_and_idle_times_agree_with_the_trace) {
    enter_scratch_folder();
    capture_stderr();
    start_devices(1, "1M", "RIGEL_NCPU=2 RIGEL_STATS=1 RIGEL_TRACE=t");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    rigel_event done;
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(5),
                      .on = RIGEL_ON_WORKER(0)));
    must(rigel_submit(&dawdle, .data = {RIGEL_R(x)}, .arg = MILLISECONDS(20), .on = RIGEL_ON_GPU));
    must(rigel_submit(&dawdle, .data = {RIGEL_R(x)}, .arg = MILLISECONDS(10),
                      .on = RIGEL_ON_WORKER(1)));
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(5),
                      .on = RIGEL_ON_WORKER(0), .done = &done));
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(5), .on = RIGEL_ON_WORKER(0), .after = &done,
                      .after_count = 1));
    must(rigel_shutdown());

    view("t");
    double times[5], work = 0;
    for (size_t i = 0; i < COUNT(times); i++)
        work += times[i] = length_of_slice(done.serial - 3 + i);
    double span =
        (double)(nth_slice("cpu0", "dawdle", 2)->end - nth_slice("cpu0", "dawdle", 0)->begin) / 1e6;
    const char *report = captured();
    check_near(time_after(report, "critical path "),
               work - (times[1] < times[2] ? times[1] : times[2]));
    check_near(time_after(strstr(report, "critical path "), ", of "), work);
    check_near(time_after(report, "idle, in the "), span);
    check_near(time_after(strstr(report, "idle, in the "), "cpu1"), span - times[2]);
    assert_null(strstr(report, "too small"));
}

/* A body's sleep gets longer on a busy machine, and so far outweighs what lies between two. */
TEST(a_chain_is_blamed_on_its_dependencies) {
    capture_stderr();
    start("RIGEL_NCPU=2 RIGEL_STATS=1");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    must(rigel_acquire(x, RIGEL_READ, NULL));
    for (int i = 0; i < 3; i++)
        must(rigel_submit(&dawdle, .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(50)));
    must(rigel_release(x));
    must(rigel_shutdown());
    must_contain(captured(), "room for 1.0 workers", "diagnosis: the critical path takes");
}

TEST(a_full_machine_is_not_blamed) {
    capture_stderr();
    start("RIGEL_NCPU=1 RIGEL_STATS=1");
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(5)));
    must(rigel_shutdown());
    must_contain(captured(), "diagnosis: the CPU workers were busy 100%");
}

TEST(a_full_device_is_not_blamed) {
    capture_stderr();
    start("RIGEL_NCPU=0 RIGEL_SIM=sm_90 RIGEL_CUDA_STREAMS=1 RIGEL_STATS=1");
    must(rigel_submit(&dawdle, .arg = MILLISECONDS(5)));
    must(rigel_shutdown());
    must_contain(captured(), "diagnosis: sim0 was busy 100%");
}

TEST(a_program_that_submits_late_is_blamed) {
    capture_stderr();
    start("RIGEL_NCPU=2 RIGEL_STATS=1");
    for (int i = 0; i < 2; i++) {
        sleep_ms(200 * i);
        must(rigel_submit(&dawdle, .arg = MILLISECONDS(1)));
        must(rigel_wait_all());
    }
    must(rigel_shutdown());
    must_contain(captured(), "diagnosis: workers were idle");
}

TEST(slow_copies_are_blamed) {
    static uint32_t values[4];
    capture_stderr();
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90:delay=20ms RIGEL_STATS=1");
    rigel_handle x = numbers("x", values, COUNT(values));
    for (int i = 0; i < 4; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1),
                          .on = i % 2 ? RIGEL_ON_CPU : RIGEL_ON_GPU));
    must(rigel_shutdown());
    assert_true(time_after(captured(), "waited for copies for ") >= 80);
    must_contain(captured(), "diagnosis: sim0 waited");
}

/* Whether an empty body counts as small is up to the machine, so the report's own mean decides. */
TEST(tasks_too_small_to_pay_are_named) {
    capture_stderr();
    start("RIGEL_NCPU=1 RIGEL_STATS=1");
    for (int i = 0; i < 50000; i++)
        must(rigel_submit(&nothing));
    must(rigel_shutdown());
    double total = time_after(strstr(captured(), "\"nothing\" on CPUs"), "50000");
    const char *notice = strstr(captured(), "too small to pay: 50000 tasks of \"nothing\"");
    assert_true(notice ? total <= 50.1 : total >= 49.9);
}

TEST(a_run_without_tasks_has_no_diagnosis) {
    capture_stderr();
    start("RIGEL_STATS=1");
    must(rigel_shutdown());
    must_contain(captured(), "statistics after");
    assert_null(strstr(captured(), "diagnosis"));
}

DEVICE_TEST(a_profiler_sees_a_range_for_each_body) {
    void *profiler = dlopen(built("tests/runtime/profile/profiler.so"), RTLD_NOW);
    if (!profiler || !dlsym(profiler, "InitializeInjectionNvtx2"))
        skip_test("needs the CUDA toolkit's NVTX headers");
    setenv("NVTX_INJECTION64_PATH", built("tests/runtime/profile/profiler.so"), 1);
    capture_stderr();
    start_devices(1, "1M", "RIGEL_NCPU=1");
    rigel_handle x = numbers("x", NULL, 4);
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    for (int i = 0; i < 1000; i++) /* brief ones too */
        must(rigel_submit(NAMED("two\nlines"), .on = RIGEL_ON_CPU));
    must(rigel_shutdown());
    must_contain(captured(), "push fill #1\npop\npush two\\x0alines #");
    assert_int_equal(occurrences(captured(), "push "), 1001);
    assert_int_equal(occurrences(captured(), "pop\n"), 1001);
}
