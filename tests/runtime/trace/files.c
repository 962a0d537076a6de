/* The files themselves: their names, their limits, and what is left when a run ends badly. */
#include "support/viewer.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void submit_chain(rigel_handle handle, int count) {
    for (int i = 0; i < count; i++)
        must(rigel_submit(&nothing, .data = {RIGEL_RW(handle)}));
}

static void check_graph_is_closed(const char *path) {
    size_t size;
    const char *graph = read_file(path, &size);
    assert_string_equal(graph + size - 4, ";\n}\n");
    assert_int_equal(occurrences(graph, "}"), occurrences(graph, "digraph rigel {"));
}

TEST(nothing_is_dropped_when_the_buffers_wrap) {
    enum {
        COUNT = 16000
    };
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t RIGEL_GRAPH=g");
    submit_chain(numbers("x", (uint32_t[1]){0}, 1), COUNT);
    must(rigel_shutdown());
    view("t");
    assert_int_equal(count_slices("cpu0", "nothing"), COUNT);
    assert_int_equal(viewer.arrow_count, COUNT - 1);
    for (size_t i = 0; i < viewer.arrow_count; i++)
        assert_int_equal(viewer.arrows[i].to->serial, viewer.arrows[i].from->serial + 1);
    size_t edges = 0;
    for (const char *letter = read_file("g", NULL); *letter; letter++)
        edges += *letter == '>';
    assert_int_equal(edges, COUNT - 1);
}

static size_t heap_in_use(void) {
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

TEST(memory_does_not_grow_with_the_run) {
    if (SANITIZED)
        skip_test("a sanitizer has an allocator of its own");
    start("RIGEL_NCPU=2 RIGEL_WINDOW=256 RIGEL_TRACE=/dev/null RIGEL_GRAPH=/dev/null");
    rigel_handle shared = numbers("shared", (uint32_t[1]){0}, 1);
    size_t early = 0;
    for (int i = 0; i < 100000; i++) {
        rigel_handle own = numbers(format("number %d", i), NULL, 1);
        must(rigel_submit(&nothing, .data = {RIGEL_R(shared), RIGEL_W(own)},
                          .done = &(rigel_event){0}));
        must(rigel_unregister_async(own));
        early = i == 1000 ? heap_in_use() : early;
    }
    assert_true(heap_in_use() < early + (2 << 20));
    must(rigel_shutdown());
}

enum ending {
    EXITS,
    ABORTS,
    CRASHES,
    HANGS
};

static int end_badly(const rigel_call *call) {
    enum ending ending = *(const int *)call->arg;
    if (ending == EXITS)
        exit(3);
    if (ending == ABORTS)
        abort();
    if (ending == CRASHES)
        raise(SIGSEGV);
    for (;;)
        pause();
}

static bool has_appeared(const char *path, const char *word) {
    size_t size = 0;
    const char *bytes = access(path, R_OK) == 0 ? read_file(path, &size) : "";
    return memmem(bytes, size, word, strlen(word));
}

/* Returns the child's wait status. */
static int check_ending(int ending) {
    enter_scratch_folder();
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(SIGSEGV, SIG_DFL); /* cmocka and the sanitizers have handlers */
        start("RIGEL_NCPU=1 RIGEL_LOG=off RIGEL_TRACE=t RIGEL_GRAPH=g");
        rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
        must(rigel_acquire(x, RIGEL_READ, NULL));
        submit_chain(x, 10);
        must(rigel_submit(&(rigel_codelet){.name = "culprit", .cpu = end_badly},
                          .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(ending)));
        must(rigel_submit(NAMED("never"), .data = {RIGEL_R(x)}));
        must(rigel_release(x));
        for (;;)
            pause();
    }
    if (ending == HANGS) {
        await(has_appeared("t", "culprit") && has_appeared("g", "never"));
        sleep_ms(200); /* its name precedes its slice */
        kill(child, SIGKILL);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    view("t");
    assert_int_equal(count_slices("cpu0", "nothing"), 10);
    assert_int_equal(only_slice("culprit")->end, 0);
    check_graph_is_closed("g");
    must_contain(read_file("g", NULL), "\"never");
    must_contain(run_command(format("%s timeline t", built("tools/rigel")), &(int){0}),
                 "did not end: 1");
    return status;
}

TEST(exit_in_a_task_leaves_everything) {
    assert_int_equal(WEXITSTATUS(check_ending(EXITS)), 3);
}

TEST(an_abort_leaves_everything) {
    assert_int_equal(WTERMSIG(check_ending(ABORTS)), SIGABRT);
}

TEST(a_crash_leaves_everything) {
    assert_int_equal(WTERMSIG(check_ending(CRASHES)), SIGSEGV);
}

TEST(a_kill_leaves_the_task_that_hung) {
    assert_int_equal(WTERMSIG(check_ending(HANGS)), SIGKILL);
}

static void own_handler(int number) {
    (void)number;
}

TEST(signal_handlers_stay_the_programs) {
    signal(SIGFPE, own_handler);
    signal(SIGABRT, SIG_DFL);
    start("RIGEL_TRACE=/dev/null");
    assert_ptr_equal(signal(SIGFPE, SIG_DFL), own_handler);
    must(rigel_shutdown());
    assert_ptr_equal(signal(SIGABRT, SIG_DFL), SIG_DFL);
}

TEST(a_bad_file_name_fails_init) {
    static const struct {
        const char *settings;
        rigel_status status;
        const char *words;
    } cases[] = {
        {"RIGEL_TRACE=no/such", RIGEL_ESYSTEM, "RIGEL_TRACE: cannot write \"no/such\": No such"},
        {"RIGEL_GRAPH=.", RIGEL_ESYSTEM, "RIGEL_GRAPH: cannot write \".\": Is a directory"},
        {"RIGEL_TRACE=/dev/full", RIGEL_ESYSTEM, "No space left"},
        {"RIGEL_TRACE=pipe", RIGEL_ESYSTEM, "cannot write \"pipe\""},
        {"RIGEL_TRACE=same RIGEL_GRAPH=same", RIGEL_ESYSTEM, "another process or setting"},
        {"RIGEL_TRACE=t%d", RIGEL_EINVAL, "the placeholders are"},
        {"RIGEL_TRACE=t%", RIGEL_EINVAL, "the placeholders are"},
        {"RIGEL_TRACE=On", RIGEL_EINVAL, "expected the name of a file"}};
    enter_scratch_folder();
    assert_int_equal(mkfifo("pipe", 0600), 0);
    for (size_t i = 0; i < COUNT(cases); i++) {
        set_environment(format("RIGEL_NCUDA=0 %s", cases[i].settings));
        must_fail(rigel_init(NULL), cases[i].status, cases[i].words);
    }
    start("RIGEL_TRACE=OFF");
    must(rigel_shutdown());
    assert_int_not_equal(access("OFF", F_OK), 0);
}

TEST(a_reader_that_leaves_a_pipe_does_not_end_the_run) {
    enter_scratch_folder();
    capture_stderr();
    signal(SIGPIPE, SIG_DFL);
    assert_int_equal(mkfifo("pipe", 0600), 0);
    for (int tasks = 0; tasks <= 100; tasks += 100) { /* with none, only shutdown writes */
        int reader = open("pipe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        start("RIGEL_NCPU=1 RIGEL_GRAPH=pipe");
        assert_int_equal(close(reader), 0);
        submit_chain(numbers("x", (uint32_t[1]){0}, 1), tasks);
        must(rigel_shutdown());
    }
    must_contain(captured(), "RIGEL_GRAPH: cannot write \"pipe\": Broken pipe");
}

TEST(a_full_disk_is_reported_once_and_the_files_stay_readable) {
    enter_scratch_folder();
    capture_stderr();
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){300000, 300000}), 0);
    start("RIGEL_NCPU=1 RIGEL_TRACE=t RIGEL_GRAPH=g");
    submit_chain(numbers("x", (uint32_t[1]){0}, 1), 8000);
    must(rigel_shutdown());
    assert_int_equal(occurrences(captured(), "RIGEL_TRACE: cannot write \"t\": File too large"), 1);
    assert_int_equal(occurrences(captured(), "RIGEL_GRAPH: cannot write \"g\": File too large"), 1);
    view("t");
    assert_in_range(count_slices("cpu0", "nothing"), 1000, 5000);
    check_graph_is_closed("g");
}

TEST(file_names_keep_their_case_and_take_placeholders) {
    enter_scratch_folder();
    setenv("OMPI_COMM_WORLD_RANK", "12", 1);
    must(rigel_init(&(rigel_config){.cpu_workers = 1,
                                    .cuda_count = RIGEL_NONE,
                                    .trace = "Run %r 100%%",
                                    .graph = "G.%p.%h\r"}));
    must(rigel_shutdown());
    view("Run 12 100%");
    must_contain(viewer.process, "trace_tests, rank 12");
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    check_graph_is_closed(format("G.%d.%s", getpid(), host));
}

TEST(a_second_init_adds_to_the_files_and_an_old_file_is_replaced) {
    enter_scratch_folder();
    run_command("seq 100000 | tee t >g", &(int){0});
    for (int run = 0; run < 2; run++) {
        start("RIGEL_NCPU=1 RIGEL_TRACE=t RIGEL_GRAPH=g");
        submit_chain(numbers("x", (uint32_t[1]){0}, 1), 3);
        must(rigel_wait_all());
        must(rigel_shutdown());
    }
    /* These must not take the files for their own. */
    must_contain(run_command(format("%s info", built("tools/rigel")), &(int){0}),
                 "RIGEL_TRACE: t (environment)");
    view("t");
    assert_int_equal(viewer.process_count, 2);
    assert_int_equal(count_slices("cpu0", "nothing"), 6);
    assert_int_equal(viewer.arrow_count, 4);
    check_graph_is_closed("g");
}

#define AWKWARD "\"];\\N <b>&amp;</b> %s\n\x1b\xff\xc0\x80\xed\xa0\x80\xef\xbf\xbf \xc3\xa9\\"
#define SHOWN(quote, slash, less, and, more)                                                \
    quote "];" slash "N " less "b" more and "amp;" less "/b" more " %s" slash "x0a" slash   \
                                            "x1b" slash "xff" slash "xc0" slash "x80" slash \
                                            "xed" slash "xa0" slash "x80" slash "xef" slash \
                                            "xbf" slash "xbf \xc3\xa9" slash

static void run_with_awkward_names(void) {
    static char endless[5000];
    memset(endless, '&', sizeof endless - 1);
    enter_scratch_folder();
    start("RIGEL_NCPU=1 RIGEL_TRACE=t RIGEL_GRAPH=g");
    rigel_handle x = numbers(AWKWARD, (uint32_t[1]){0}, 1), y = numbers(endless, NULL, 1);
    rigel_task task = {RIGEL_TASK_FIELDS(&(rigel_codelet){.name = AWKWARD, .cpu = dawdle.cpu}),
                       .data = {RIGEL_RW(x), RIGEL_W(y)}, .arg = MILLISECONDS(20)};
    must(rigel_submit_at(&task, "\"\xff.c", 5));
    task.codelet = NAMED(endless);
    must(rigel_submit_at(&task, NULL, 0));
    must(rigel_shutdown());
}

TEST(names_stay_plain_text) {
    run_with_awkward_names();
    view("t");
    must_contain(only_slice(SHOWN("\"", "\\", "<", "&", ">"))->notes, "site=\"\\xff.c:5;",
                 "0 read-write=" SHOWN("\"", "\\", "<", "&", ">") ";", "&&&...;");
    assert_int_equal(
        occurrences(read_file("g", NULL), "[label=\"" SHOWN("\\\"", "\\\\", "<", "&amp;", ">")), 2);
    must_contain(run_command(format("%s timeline t", built("tools/rigel")), &(int){0}),
                 "<title>" SHOWN("\"", "\\", "&lt;", "&amp;", "&gt;") ", ");
}

TEST(graphviz_shows_names_as_they_are) {
    int status;
    run_command("command -v dot", &status);
    if (status)
        skip_test("needs Graphviz");
    run_with_awkward_names();
    const char *picture = run_command("dot -Tsvg g", &status);
    assert_int_equal(status, 0);
    assert_int_equal(occurrences(picture, "class=\"node\""), 2);
    assert_int_equal(
        occurrences(picture, ">" SHOWN("&quot;", "\\", "&lt;", "&amp;", "&gt;") "</text>"), 2);
}
