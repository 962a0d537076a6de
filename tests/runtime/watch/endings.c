/* exit and pthread_exit from unusual places, and the program's code that gets stuck outside a body.
 */
#include "support/codelets.h"

#include <rigel/ext.h>

#include <pthread.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs the program in a process of its own, which must exit with 0. */
static void run_apart(void (*program)(void)) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        program();
        _exit(1);
    }
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static void shut_down(void) {
    rigel_status status = rigel_shutdown();
    fprintf(stderr, "shutdown: %s\n", status ? rigel_error_message() : "done");
    _exit(0);
}

static void exit_at_once(int number) {
    exit(number - SIGALRM); /* NOLINT(bugprone-signal-handler): what programs do */
}

static void prepare_to_be_interrupted(void) {
    start("RIGEL_WINDOW=512");
    atexit(shut_down);
    signal(SIGALRM, exit_at_once);
}

static void submit_until_interrupted(void) {
    static uint32_t value;
    prepare_to_be_interrupted();
    rigel_handle x = numbers("x", &value, 1);
    for (int i = 0;; i++) {
        must(rigel_submit(&nothing, .data = {RIGEL_RW(x)}));
        if (i == 5000)
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 1 + getpid() % 500},
                      NULL);
    }
}

static int interrupt_the_wait(const rigel_call *call) {
    await(rigel_dump() == RIGEL_OK && strstr(captured(), "1 thread waiting"));
    pthread_kill(*(const pthread_t *)call->arg, SIGALRM);
    return pause();
}

static void wait_until_interrupted(void) {
    pthread_t self = pthread_self();
    prepare_to_be_interrupted();
    must(rigel_submit(&(rigel_codelet){.cpu = interrupt_the_wait}, .arg = RIGEL_VALUE(self)));
    rigel_wait_all();
}

TEST(exit_from_a_signal_handler_with_a_shutdown_at_exit_ends_the_program) {
    if (SANITIZED)
        skip_test("the sanitizers put off signals, or refuse such a handler");
    capture_stderr();
    run_apart(wait_until_interrupted);
    must_contain(captured(),
                 "shutdown: rigel_shutdown at endings.c:", "a signal handler has interrupted");
    for (int i = 0; i < 20; i++)
        run_apart(submit_until_interrupted);
    assert_int_equal(occurrences(captured(), "shutdown: "), 21);
}

static uint32_t result;

static void say_result(void) {
    must(rigel_shutdown());
    _exit(result == 1 ? 0 : 2);
}

static void leave_main(void) {
    start("RIGEL_STALL_TIME=0.5");
    atexit(say_result);
    rigel_handle x = numbers("x", &result, 1);
    must(rigel_submit(&dawdle, .data = {RIGEL_RW(x)}, .arg = MILLISECONDS(50)));
    must(rigel_submit(&add, .data = {RIGEL_RW(x)}, .arg = NUMBER(1)));
    pthread_exit(NULL);
}

TEST(the_process_ends_when_its_last_own_thread_has) {
    if (SANITIZED)
        skip_test("the sanitizers have threads of their own");
    run_apart(leave_main);
}

static int leave_if_told(const rigel_call *call) {
    if (*(const uint32_t *)call->arg)
        pthread_exit(NULL);
    return 0;
}

static void leave_callback(void *arg, rigel_status status) {
    (void)status;
    pthread_exit(arg);
}

static void set_zero(const rigel_buffer *buffer, void *unused) {
    (void)unused;
    *(uint32_t *)buffer->ptr = 0;
}

static void leave_combine(const rigel_buffer *into, const rigel_buffer *from, void *arg) {
    (void)into, (void)from;
    pthread_exit(arg);
}

TEST(pthread_exit_fails_the_task_and_the_worker_goes_on) {
    static const rigel_codelet leave = {.name = "leave", .cpu = leave_if_told};
#ifdef __SANITIZE_THREAD__
    skip_test("the sanitizer takes a thread that calls pthread_exit for gone");
#endif
    for (int has_device = 0; has_device < 2; has_device++) {
        uint32_t value = 0;
        start(has_device ? "RIGEL_NCPU=0 RIGEL_SIM=sm_90" : "RIGEL_NCPU=1");
        for (int round = 0; round < 3;
             round++) { /* by the second, the codelet takes the fast path */
            must(rigel_submit(&leave, .arg = NUMBER(1)));
            must_fail(rigel_wait_all(), RIGEL_ETASK, "\"leave\"", "pthread_exit");
            for (int i = 0; i < 50; i++)
                must(rigel_submit(&leave, .arg = NUMBER(0)));
            must(rigel_wait_all());
        }
        must(rigel_submit(&leave, .arg = NUMBER(0), .callback = leave_callback));
        must_fail(rigel_wait_all(), RIGEL_ETASK,
                  "the callback given at endings.c:", "pthread_exit");
        rigel_handle sum = numbers("sum", &value, 1);
        must(rigel_set_custom_reduction(sum, set_zero, leave_combine, NULL));
        for (int i = 0; i < 2; i++) /* the first works in place */
            must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(1)));
        must_fail(rigel_unregister(sum), RIGEL_ETASK,
                  "the combine function of \"sum\" called pthread_exit");
        must(rigel_shutdown());
    }
}

static void stay_until_reported(const char *words) {
    await(strstr(captured(), words));
}

static void stuck_combine(const rigel_buffer *into, const rigel_buffer *from, void *arg) {
    (void)into, (void)from;
    stay_until_reported(arg);
}

static bool stuck_accepts(const rigel_device_info *device) {
    stay_until_reported("stall: the `accepts` function of codelet \"fussy\" has run on thread");
    return device != NULL;
}

static void stuck_with_words(void *words) {
    stay_until_reported(words);
}

static int make_words(const rigel_call *call, void **value) {
    (void)call;
    *value = "stall: the destroy function of the worker's own value \"words\"";
    return 0;
}

static int use_local(const rigel_call *call) {
    void *value;
    return rigel_get_local(
        call, &(rigel_local){.name = "words", .create = make_words, .destroy = stuck_with_words},
        &value);
}

TEST(the_programs_code_is_named_wherever_it_gets_stuck) {
    uint32_t value = 0;
    capture_stderr();
    start("RIGEL_STALL_TIME=20ms RIGEL_SIM=sm_90");
    rigel_handle sum = numbers("sum", &value, 1);
    must(rigel_set_custom_reduction(sum, set_zero, stuck_combine,
                                    "stall: the combine function of \"sum\" has run"));
    must(rigel_set_end_callback(sum, stuck_with_words, "stall: the end callback of the handle of"));
    for (int i = 0; i < 2; i++) /* the first works in place */
        must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(1)));
    must(rigel_unregister(sum));
    must(rigel_submit(
        &(rigel_codelet){.name = "fussy", .cpu = use_local, .accepts = stuck_accepts}));
    must(rigel_shutdown());
    must_contain(captured(), "combine function", "end callback", "`accepts`", "destroy function");
}
