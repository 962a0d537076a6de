/* A new user's slips, which must not end in a wrong answer or a crash without a word. */
#include "support/codelets.h"

#include <rigel/ext.h>

#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(a_codelet_gets_only_the_handles_and_argument_that_it_expects) {
    start("");
    rigel_codelet strict = add;
    uint32_t value = 0;
    rigel_handle x = numbers("x", &value, 1);
    must(rigel_submit(&strict, .data = {RIGEL_RW(x), RIGEL_R(x)}, .arg = NUMBER(1)));
    strict.data_count = 1;
    strict.arg_size = sizeof value;
    for (int i = 0; i < 2; i++) { /* the second time, submit knows the codelet */
        must_fail(rigel_submit(&strict, .arg = NUMBER(1)), RIGEL_EINVAL,
                  "slips.c:", "\"add\" takes 1 handle, and the task has 0");
        must_fail(rigel_submit(&strict, .data = {RIGEL_RW(x), RIGEL_R(x)}, .arg = NUMBER(1)),
                  RIGEL_EINVAL, "the task has 2");
        must_fail(rigel_submit(&strict, .data = {RIGEL_RW(x)}), RIGEL_EINVAL,
                  "an argument of 4 bytes, and the task's has 0");
        must_fail(rigel_submit(&strict, .data = {RIGEL_RW(x)}, .arg = POINTER(&value)),
                  RIGEL_EINVAL, "the task's has 8");
        must(rigel_submit(&strict, .data = {RIGEL_RW(x)}, .arg = NUMBER(10)));
        must(rigel_submit(&strict, .more_data = &(rigel_access)RIGEL_RW(x), .more_count = 1,
                          .arg = NUMBER(100)));
    }
    must(rigel_shutdown());
    assert_int_equal(value, 221);
}

TEST(a_ninth_inline_handle_is_refused) {
    start("");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    rigel_task task = {RIGEL_TASK_FIELDS(&nothing)};
    for (size_t i = 0; i < RIGEL_INLINE_DATA; i++)
        task.data[i] = (rigel_access)RIGEL_R(x);
    must(rigel_submit_at(&task, __FILE__, __LINE__));
    task.data[RIGEL_INLINE_DATA] = task.data[0];
    must_fail(rigel_submit_at(&task, __FILE__, __LINE__), RIGEL_EINVAL, "8 handles", ".more_data");
    must(rigel_shutdown());
}

TEST(events_without_a_count_are_refused_and_an_empty_list_is_not) {
    capture_stderr();
    start("");
    rigel_event never;
    must(rigel_event_create(&never, "never"));
    must_fail(rigel_submit(&nothing, .after = &never), RIGEL_EINVAL, ".after needs .after_count");
    must(rigel_submit(&nothing, .after = &never, .after_count = 0));
    must(rigel_submit(&nothing, .after = NULL));
    assert_string_equal(captured(), "");

    /* Step by step, the two look alike. */
    rigel_task task = {RIGEL_TASK_FIELDS(&nothing)};
    task.after = &never;
    for (int i = 0; i < 3; i++)
        must(rigel_submit_at(&task, __FILE__, __LINE__));
    must(rigel_shutdown());
    must_contain(captured(), "\"nothing\" (submitted at slips.c:", "no .after_count");
    assert_int_equal(occurrences(captured(), "\n"), 1);
}

TEST(a_swapped_operation_and_type_are_refused) {
    start("");
    rigel_handle x = numbers("x", (uint32_t[1]){0}, 1);
    for (int type = RIGEL_FLOAT; type <= RIGEL_BYTE; type++)
        for (int operation = RIGEL_SUM; operation <= RIGEL_MAX; operation++)
            must_fail(rigel_set_reduction(x, (rigel_operation)type, (rigel_type)operation),
                      RIGEL_EINVAL, "and then a type");
    must(rigel_shutdown());
}

TEST(pieces_do_not_overrun_their_array) {
    start("");
    rigel_handle x = numbers("x", NULL, 8), few[3], grid[2][2];
    must_fail(rigel_partition(x, few, &(rigel_grid){.parts = {4}}), RIGEL_EINVAL,
              "4 pieces, and the array for them holds 3");
    must(rigel_partition(x, few, &(rigel_grid){.parts = {3}}));
    must(rigel_partition(x, &grid[0][0], &(rigel_grid){.parts = {4}}));
    must(rigel_shutdown());
}

static int forget_to_return(const rigel_call *call) {
    (void)call;
    rigel_fail("a bad pivot");
    rigel_release((rigel_handle){0});
    return *rigel_error_message() == '\0';
}

TEST(a_failure_that_is_not_returned_fails_the_task_all_the_same) {
    static const int places[] = {0, RIGEL_ON_CPU, RIGEL_ON_GPU};
    for (size_t i = 0; i < COUNT(places); i++) {
        start(places[i] ? "RIGEL_SIM=sm_90" : "");
        for (int task = 0; task < 3; task++) {
            must(rigel_submit(&(rigel_codelet){.name = "lu", .cpu = forget_to_return},
                              .on = places[i]));
            must_fail(rigel_wait_all(), RIGEL_ETASK, "\"lu\"", "a bad pivot");
        }
        must(rigel_shutdown());
    }
}

TEST(a_function_is_no_cuda_body) {
    start("");
    /* The compiler may put a function at any address. */
    for (uintptr_t offset = 0; offset < 8; offset++) {
        const void *function = (const void *)((uintptr_t)forget_to_return + offset);
        must_fail(rigel_submit(&(rigel_codelet){.cuda = function}), RIGEL_EINVAL,
                  "RIGEL_CUDA_BODY");
    }
    must(rigel_shutdown());
}

TEST(a_front_ends_refusal_is_printed_unless_it_is_read) {
    capture_stderr();
    start("");
    must_fail(rigel_refuse(RIGEL_ESTATE, "the one that is read"), RIGEL_ESTATE, "that is read");
    assert_int_equal(rigel_refuse(RIGEL_EINVAL, "the ignored one"), RIGEL_EINVAL);
    must(rigel_shutdown());
    must_contain(captured(), "1 call failed", "the ignored one");
}

TEST(a_guessed_setting_leads_to_the_real_one_or_to_none) {
    capture_stderr();
    start("RIGEL_NGPU=1 RIGEL_NUM_THREADS=2 RIGEL_VERBOSE=1 RIGEL_COLOUR=1 RIGEL_ROOT=/opt");
    must(rigel_shutdown());
    must_contain(captured(), "NGPU is not a setting and is ignored; the nearest is RIGEL_NCUDA",
                 "THREADS is not a setting and is ignored; the nearest is RIGEL_NCPU",
                 "VERBOSE is not a setting and is ignored; the nearest is RIGEL_LOG",
                 "COLOUR is not a setting and is ignored; `rigel info`");
    assert_int_equal(occurrences(captured(), "\n"), 4);
}

/* ---- Memory that two handles have, or that is freed early ------------------------------------ */

TEST(memory_is_freed_only_once_its_handles_have_ended) {
    enum {
        HALF = 8 << 20
    }; /* so large that the allocator maps it */
    start("");
    void *memory;
    must(rigel_alloc(&memory, 2 * sizeof(uint32_t) * HALF));
    size_t mapped = mallinfo2().hblkhd;
    rigel_handle first = numbers("first", memory, 1),
                 second = numbers("second", (uint32_t *)memory + HALF, 1);
    must(rigel_free(memory));
    must_fail(rigel_free(memory), RIGEL_EINVAL, "freed already");
    must(rigel_unregister(first));
    must(rigel_submit(&fill, .data = {RIGEL_W(second)}, .arg = NUMBER(7)));
    assert_int_equal(value_of(second), 7);
    must(rigel_unregister(second));
    assert_true(SANITIZED || mallinfo2().hblkhd + 2 * sizeof(uint32_t) * HALF <= mapped);
    must(rigel_shutdown());
}

TEST(memory_outlasts_custom_layouts_and_aliases_over_it) {
    enum {
        BYTES = 64 << 20
    };
    static const rigel_array array = {0, 4};
    const rigel_layout layout = {.descriptor_size = 8, .arrays = &array, .array_count = 1};
    start("");
    for (int round = 0; round < 3; round++) {
        void *memory, *outside = &(uint32_t){0};
        rigel_handle handle;
        must(rigel_alloc(&memory, BYTES));
        size_t mapped = mallinfo2().hblkhd;
        *(void **)memory = outside;
        if (round == 0)
            must(rigel_register_alias(&handle, &(rigel_buffer){memory, 1, 1, 1, 0, 0, 4}));
        else /* first its array lies there, and then its descriptor */
            must(rigel_register_custom(&handle, "bag", round == 1 ? (void *)&memory : memory,
                                       &layout));
        must(rigel_free(memory));
        assert_ptr_equal(*(void **)memory, outside);
        must(rigel_unregister(handle));
        assert_true(SANITIZED || mallinfo2().hblkhd + BYTES <= mapped);
    }
    must(rigel_shutdown());
}

/* ---- Crashes --------------------------------------------------------------------------------- */

static int raise_signal(const rigel_call *call) {
    return raise(*(const int *)call->arg);
}

static int overflow_stack(const rigel_call *call) {
    volatile char frame[1024] = {0};
    return call->worker < 0 ? frame[0] : overflow_stack(call) + frame[1];
}

static void check_crash(rigel_body *body, int number, int on, const char *words) {
    size_t before = strlen(captured());
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        signal(number, SIG_DFL); /* cmocka and the sanitizers have handlers */
        start(on ? "RIGEL_SIM=sm_90" : "");
        must(rigel_submit(&(rigel_codelet){.name = "culprit", .cpu = body},
                          .arg = RIGEL_VALUE(number), .on = on));
        _exit(rigel_wait_all());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WTERMSIG(status), number);
    must_contain(captured() + before, words, " in task \"culprit\" (submitted at slips.c:",
                 "0 handles and an argument of 4 bytes");
}

TEST(a_crash_names_its_task) {
    capture_stderr();
    check_crash(raise_signal, SIGSEGV, 0, "SIGSEGV");
    check_crash(raise_signal, SIGABRT, 0, "SIGABRT");
    check_crash(raise_signal, SIGFPE, RIGEL_ON_GPU, "SIGFPE");
    if (!SANITIZED) /* they have their own limit on depth */
        check_crash(overflow_stack, SIGSEGV, 0, "SIGSEGV");
}

/* The allocator aborts while it holds its lock. */
static void *free_twice(void *unused) {
    void *volatile blocks[2] = {malloc(2000), malloc(2000)};
    free(blocks[0]);
    free(blocks[0]); // NOLINT(clang-analyzer-unix.Malloc)
    return unused;
}

/* As in an interpreter: a thread's first look at the library's thread-local data allocates it. */
TEST(a_crash_inside_malloc_does_not_hang_a_program_that_opened_the_library) {
    Dl_info library;
    int status, copy_of_it = memfd_create("librigel", 0);
    if (SANITIZED || !dladdr(rigel_version(), &library) || !strstr(library.dli_fname, ".so"))
        skip_test("needs the shared library and the system's allocator");
    run_command(format("cat '%s' >/proc/self/fd/%d", library.dli_fname, copy_of_it), &status);
    void *opened = dlopen(format("/proc/self/fd/%d", copy_of_it), RTLD_NOW);
    assert_non_null(opened);
    __typeof__(rigel_init_at) *init;
    *(void **)&init = dlsym(opened, "rigel_init_at");
    pid_t child = fork();
    if (child == 0) {
        pthread_t thread;
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        mallopt(M_ARENA_MAX, 1);
        alarm(10);
        must(init(&(rigel_config){.cuda_count = RIGEL_NONE}, sizeof(rigel_config), NULL, 0));
        pthread_create(&thread, NULL, free_twice, NULL);
        _exit(pthread_join(thread, NULL));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(WTERMSIG(status), SIGABRT);
}

static void own_handler(int number) {
    (void)number;
}

TEST(crash_handlers_yield_to_the_programs_and_end_at_shutdown) {
    signal(SIGBUS, own_handler);
    signal(SIGILL, SIG_DFL);
    signal(SIGFPE, SIG_DFL);
    start("");
    assert_true(signal(SIGFPE, own_handler) != SIG_DFL);
    assert_true(signal(SIGBUS, own_handler) == own_handler);
    must(rigel_shutdown());
    assert_true(signal(SIGILL, SIG_DFL) == SIG_DFL);
    assert_true(signal(SIGFPE, SIG_DFL) == own_handler);
}
