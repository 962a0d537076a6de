/* What a body inherits from the program's threads. */
#include "support/codelets.h"
#include "support/shell.h"

#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int check_and_spoil_rounding(const rigel_call *call) {
    volatile double one = 1, tiny = 1e-30;
    int wanted = *(const int *)call->arg;
    assert_int_equal(fegetround(), wanted);
    assert_int_equal(one + tiny > 1, wanted == FE_UPWARD);
    return fesetround(FE_DOWNWARD);
}

static void check_rounding_upward(void *unused, rigel_status status) {
    (void)unused, (void)status;
    assert_int_equal(fegetround(), FE_UPWARD);
}

TEST(a_body_has_its_submitters_rounding_and_keeps_its_own_to_itself) {
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_UPWARD, FE_TOWARDZERO};
    static const rigel_codelet rounding = {.cpu = check_and_spoil_rounding};
    for (int has_device = 0; has_device < 2; has_device++) {
        start(has_device ? "RIGEL_NCPU=0 RIGEL_SIM=sm_90" : "RIGEL_NCPU=1");
        for (size_t i = 0; i < 400; i++) {
            int mode = modes[i % COUNT(modes)];
            fesetround(mode);
            must(rigel_submit(&rounding, .arg = RIGEL_VALUE(mode),
                              .callback = i % 4 == 1 ? check_rounding_upward : NULL));
        }
        fesetround(FE_TONEAREST);
        must(rigel_shutdown());
    }
}

static int stop_a_child(const rigel_call *call) {
    pid_t child;
    int status;
    assert_int_equal(
        posix_spawnp(&child, "sleep", NULL, NULL, (char *[]){"sleep", "9", NULL}, environ), 0);
    kill(child, SIGTERM);
    waitpid(child, &status, 0);
    return call && WIFSIGNALED(status) ? 0 : 1;
}

TEST(a_process_that_a_body_starts_can_be_terminated) {
    start("RIGEL_SIM=sm_90");
    must(rigel_submit(&(rigel_codelet){.cpu = stop_a_child}, .on = RIGEL_ON_CPU));
    must(rigel_submit(&(rigel_codelet){.cpu = stop_a_child}, .on = RIGEL_ON_GPU));
    must(rigel_shutdown());
}

TEST(a_signal_that_the_program_blocks_after_init_waits_for_it) {
    struct latch latch = {0};
    sigset_t wanted;
    int got;
    start("");
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &wanted, NULL);
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(latch.entered);
    kill(getpid(), SIGUSR1);
    sigwait(&wanted, &got);
    assert_int_equal(got, SIGUSR1);
    latch.open = true;
    must(rigel_shutdown());
}

static int use_a_large_frame(const rigel_call *call) {
    size_t size = *(const size_t *)call->arg;
    volatile char frame[size];
    frame[0] = 0;
    return frame[0];
}

static void run_with_stack(rlim_t limit, size_t frame) {
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    stack.rlim_cur = limit;
    if (SANITIZED || setrlimit(RLIMIT_STACK, &stack) != 0)
        skip_test("needs to choose the size of stacks");
    start("RIGEL_NCPU=8");
    must(rigel_submit(&(rigel_codelet){.name = "deep", .cpu = use_a_large_frame},
                      .arg = RIGEL_VALUE(frame), .on = RIGEL_ON_WORKER(0)));
    must(rigel_shutdown());
}

TEST(an_unlimited_stack_is_large_for_bodies_too) {
    run_with_stack(RLIM_INFINITY, (size_t)500 << 20);
}

TEST(a_frame_that_is_too_large_does_not_land_in_another_stack) {
    if (SANITIZED)
        skip_test("needs to choose the size of stacks");
    capture_stderr();
    for (size_t mebibytes = 270; mebibytes < 1000; mebibytes += 200) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
            signal(SIGSEGV, SIG_DFL);
            run_with_stack(8 << 20, mebibytes << 20);
            _exit(0);
        }
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    }
    assert_int_equal(occurrences(captured(), "SIGSEGV in task \"deep\""), 4);
}

TEST(openmp_binding_leaves_rigel_all_the_cores) {
    int status;
    start("");
    const char *workers = format("%d workers", rigel_worker_count());
    must(rigel_shutdown());
    if (getenv("OMP_PROC_BIND")) {
        puts(workers);
        return;
    }
    char wanted[32], command[2048];
    snprintf(wanted, sizeof wanted, "%s", workers);
    snprintf(command, sizeof command, "%s", this_test());
    enter_scratch_folder();
    write_file("empty.c", "");
    run_command("cc -shared empty.c -Wl,--no-as-needed -fopenmp -o openmp.so", &status);
    if (status || SANITIZED)
        skip_test("needs OpenMP, and to preload it");
    must_contain(succeed(format("LD_PRELOAD=./openmp.so OMP_PROC_BIND=true %s", command)), wanted);
}

static int check_context(const rigel_call *call) {
    return call->context != pointer_in(call);
}

static void submit_closures(uintptr_t first, uintptr_t count) {
    for (uintptr_t i = first; i < first + count; i++)
        must(rigel_submit(&(rigel_codelet){.cpu = check_context, .context = (void *)i},
                          .arg = POINTER((void *)i)));
}

TEST(a_fresh_context_for_each_task_takes_no_memory) {
    rigel_recording recording;
    start("RIGEL_WINDOW=64");
    submit_closures(1, 2000);
    must(rigel_wait_all());
    size_t before = mallinfo2().uordblks;
    submit_closures(0, 20000);
    must(rigel_wait_all());
    assert_true(mallinfo2().uordblks < before + 200000);
    must(rigel_record_begin());
    submit_closures(30000, 3);
    must(rigel_record_end(&recording));
    must(rigel_replay(recording));
    must(rigel_shutdown());
}
