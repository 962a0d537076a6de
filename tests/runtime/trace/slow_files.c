/* Files that take their bytes more slowly than Rigel makes them. A pipe that is read only later
 * stands for one. */
#include "support/viewer.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ROUNDS = 30000 /* which make more than a megabyte, so that the buffers are full */
};

static int reader;
static pthread_t drainer;

static void make_pipe(void) {
    enter_scratch_folder();
    assert_int_equal(mkfifo("pipe", 0600), 0);
    reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    assert_int_equal(fcntl(reader, F_SETFL, 0), 0);
}

/* Copies the pipe to the file "copy", until Rigel closes it. */
static void *drain(void *unused) {
    static char bytes[1 << 16];
    FILE *file = fopen("copy", "wbe");
    for (ssize_t count; (count = read(reader, bytes, sizeof bytes)) > 0;)
        assert_int_equal(fwrite(bytes, 1, (size_t)count, file), count);
    assert_int_equal(fclose(file), 0);
    return unused;
}

static size_t nodes_in_copy(void) {
    size_t nodes = 0;
    for (const char *letter = read_file("copy", NULL); *letter; letter++)
        nodes += *letter == '#';
    return nodes;
}

static rigel_handle x;
static atomic_int rounds_done;

static void submit_one(void) {
    must(rigel_submit(&nothing, .data = {RIGEL_RW(x)}));
}

static void hold_once(void) {
    must(rigel_acquire(x, RIGEL_READ_WRITE, NULL));
    must(rigel_release(x));
}

static void wait_once(void) {
    must(rigel_wait_all());
    must(rigel_wait_all());
}

static void (*step)(void);

static void *repeat_step(void *unused) {
    for (; rounds_done < ROUNDS; rounds_done++)
        step();
    return unused;
}

/* Repeats a step on a thread of its own, which has to pause before the end since nobody reads the
 * pipe. It must not then hold a lock: this thread ends a hold, which takes the graph lock and
 * writes into the shared trace buffer, and signals an event, which adds a track. */
static void run_against_full_pipe(const char *setting, void (*one_step)(void)) {
    make_pipe();
    capture_stderr();
    start(format("RIGEL_NCPU=1 RIGEL_WINDOW=256 RIGEL_STALL_TIME=0.05 %s=pipe", setting));
    x = numbers("x", NULL, 1);
    rigel_handle held = numbers("held", NULL, 1);
    rigel_event event;
    must(rigel_acquire(held, RIGEL_WRITE, NULL));
    must(rigel_event_create(&event, "event"));
    must(rigel_submit(&fill, .data = {RIGEL_W(x)}, .arg = NUMBER(0)));

    pthread_t thread;
    step = one_step;
    assert_int_equal(pthread_create(&thread, NULL, repeat_step, NULL), 0);
    await(strstr(captured(), format("stall: a write to the file of %s has taken", setting)));
    assert_true(rounds_done < ROUNDS);
    must(rigel_release(held));
    must(rigel_event_signal(event, RIGEL_OK));

    assert_int_equal(pthread_create(&drainer, NULL, drain, NULL), 0);
    pthread_join(thread, NULL);
    must(rigel_shutdown());
    pthread_join(drainer, NULL);
}

TEST(a_slow_graph_pauses_submits_outside_locks_and_loses_nothing) {
    run_against_full_pipe("RIGEL_GRAPH", submit_one);
    assert_int_equal(nodes_in_copy(), ROUNDS + 3);
}

static void check_trace(void (*one_step)(void), const char *name, int count) {
    run_against_full_pipe("RIGEL_TRACE", one_step);
    view("copy");
    assert_int_equal(count_slices(NULL, name), count);
    only_slice("signal \"event\"");
}

TEST(a_slow_trace_pauses_submits_outside_locks_and_loses_nothing) {
    check_trace(submit_one, "nothing", ROUNDS);
}

TEST(a_slow_trace_pauses_holds_outside_locks_and_loses_nothing) {
    check_trace(hold_once, "hold \"x\"", ROUNDS);
}

TEST(a_slow_trace_pauses_waits_outside_locks_and_loses_nothing) {
    check_trace(wait_once, "rigel_wait_all", 2 * ROUNDS);
}

static void announce_exit(void) {
    write_file("exiting", "");
}

TEST(an_exit_waits_for_a_slow_file) {
    enum {
        TASKS = 5000 /* more than the pipe holds, and too few for a pause */
    };
    make_pipe();
    pid_t child = fork();
    if (child == 0) {
        start("RIGEL_NCPU=1 RIGEL_LOG=off RIGEL_GRAPH=pipe");
        for (int i = 0; i < TASKS; i++)
            must(rigel_submit(&nothing));
        atexit(announce_exit);
        exit(0);
    }
    await(access("exiting", F_OK) == 0);
    drain(NULL);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(nodes_in_copy(), TASKS);
    must_contain(read_file("copy", NULL), ";\n}\n");
}

TEST(without_memory_for_its_buffers_a_trace_ends_and_stays_readable) {
    if (SANITIZED)
        skip_test("a sanitizer needs its address space");
    enter_scratch_folder();
    capture_stderr();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t");
    struct rlimit usual;
    getrlimit(RLIMIT_AS, &usual);
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max}), 0);
    for (int i = 0; i < ROUNDS; i++)
        must(rigel_wait_all());
    assert_int_equal(setrlimit(RLIMIT_AS, &usual), 0);
    must(rigel_shutdown());
    assert_int_equal(occurrences(captured(), "RIGEL_TRACE: cannot write \"t\": Cannot allocate"),
                     1);
    view("t");
}
