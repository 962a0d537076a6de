/* Submitting: order, arguments, priorities, callbacks and the window. */
#include "support/codelets.h"

#include <pthread.h>
#include <sys/resource.h>

TEST(tasks_see_earlier_writes) {
    uint32_t a[100] = {0}, b[100] = {0};
    start("RIGEL_NCPU=4");
    rigel_handle ha = numbers("a", a, 100), hb = numbers("b", b, 100);
    must(rigel_submit(&fill, .data = {RIGEL_W(ha)}, .arg = NUMBER(5)));
    for (int i = 0; i < 1000; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(ha)}, .arg = NUMBER(1)));
    must(rigel_submit(&copy, .data = {RIGEL_R(ha), RIGEL_W(hb)}));
    must(rigel_submit(&fill, .data = {RIGEL_W(ha)}, .arg = NUMBER(9)));
    must(rigel_unregister(ha));
    must(rigel_unregister(hb));
    assert_int_equal(a[99], 9);
    assert_int_equal(b[99], 1005);
    must(rigel_shutdown());
}

TEST(readers_run_together_and_a_writer_waits_for_all) {
    uint32_t x = 1;
    struct latch latch = {0};
    rigel_event written;
    start("RIGEL_NCPU=4");
    rigel_handle h = numbers("x", &x, 1);
    for (int i = 0; i < 3; i++)
        must(rigel_submit(&blocker, .data = {RIGEL_R(h)}, .arg = POINTER(&latch)));
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(2), .done = &written));
    await(latch.entered == 3);
    sleep_ms(20);
    must_fail(rigel_try_wait(written), RIGEL_EBUSY, "pending");
    latch.open = true;
    must(rigel_wait(written));
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

static int check_argument(const rigel_call *call) {
    const unsigned char *bytes = call->arg;
    size_t alignment = call->arg_size & -call->arg_size;
    assert_int_equal((uintptr_t)bytes % (alignment < 64 ? alignment : 64), 0);
    for (size_t i = 0; i < call->arg_size; i++)
        assert_int_equal(bytes[i], (unsigned char)(i + call->arg_size));
    ++*(uint32_t *)call->data[0].ptr;
    return 0;
}

TEST(arguments_are_copied_and_aligned) {
    static const size_t sizes[] = {1,  4,   8,   16,  24,   32,
                                   64, 263, 264, 265, 4096, RIGEL_MAX_ARG_SIZE};
    static unsigned char bytes[RIGEL_MAX_ARG_SIZE + 1];
    const rigel_codelet checker = {.cpu = check_argument};
    uint32_t checked = 0;
    start("");
    rigel_handle h = numbers("checked", &checked, 1);
    must(rigel_acquire(h, RIGEL_WRITE, NULL)); /* no task starts before its bytes are overwritten */
    for (size_t s = 0; s < COUNT(sizes); s++) {
        for (size_t i = 0; i < sizes[s]; i++)
            bytes[i] = (unsigned char)(i + sizes[s]);
        must(rigel_submit(&checker, .data = {RIGEL_RW(h)}, .arg = {bytes, sizes[s]}));
    }
    must_fail(rigel_submit(&checker, .arg = {bytes, sizeof bytes}), RIGEL_EINVAL, "65537", "65536");
    must(rigel_release(h));
    assert_int_equal(value_of(h), COUNT(sizes));
    must(rigel_shutdown());
}

static int number_operands(const rigel_call *call) {
    for (size_t i = 0; i < call->count; i++)
        *(uint32_t *)call->data[i].ptr += (uint32_t)i;
    return 0;
}

TEST(a_task_takes_any_number_of_handles) {
    enum {
        HANDLES = 5000,
        TASKS = 200
    };
    static uint32_t values[HANDLES];
    static rigel_access all[HANDLES];
    const rigel_codelet numbering = {.cpu = number_operands};
    start("");
    for (size_t i = 0; i < HANDLES; i++)
        all[i] = (rigel_access)RIGEL_RW(numbers(NULL, &values[i], 1));
    for (int i = 0; i < TASKS; i++)
        must(rigel_submit(&numbering, .data = {all[0], all[1]}, .more_data = all + 2,
                          .more_count = HANDLES - 2));
    must(rigel_shutdown());
    for (size_t i = 0; i < HANDLES; i++)
        assert_int_equal(values[i], TASKS * i);
}

/* D8 */
DEVICE_TEST(a_handle_listed_twice_gets_the_sum_of_its_modes) {
    uint32_t x[64] = {0};
    struct latch latch = {0};
    rigel_event copied;
    start_devices(1, "1M", "RIGEL_NCPU=2");
    rigel_handle h = numbers("x", x, 64), empty = numbers("empty", NULL, 64);
    must(rigel_submit(&fill, .data = {RIGEL_W(h)}, .arg = NUMBER(3), .on = RIGEL_ON_CPU));
    must(rigel_submit(&blocker, .data = {RIGEL_R(h)}, .arg = POINTER(&latch), .on = RIGEL_ON_CPU));
    must(
        rigel_submit(&copy, .data = {RIGEL_R(h), RIGEL_W(h)}, .on = RIGEL_ON_GPU, .done = &copied));
    sleep_ms(20);
    must_fail(rigel_try_wait(copied), RIGEL_EBUSY,
              "pending"); /* it writes, so it waits for the reader */
    latch.open = true;
    assert_int_equal(value_of(h), 3); /* it reads, so the contents were fetched */
    must_fail(rigel_submit(&copy, .data = {RIGEL_W(empty), RIGEL_R(empty)}), RIGEL_EINVAL,
              "\"empty\"");
    must(rigel_shutdown());
}

struct log {
    atomic_int count;
    int entries[64];
};

struct entry {
    struct log *log;
    int value;
};

static int append(const rigel_call *call) {
    const struct entry *entry = call->arg;
    entry->log->entries[entry->log->count++] = entry->value;
    return 0;
}

static const rigel_codelet logging = {.name = "logging", .cpu = append};
static const int priorities[] = {0, -5, 7, INT32_MIN, 0, INT32_MAX, 7, -1, 3};
static const int by_priority[] = {5, 2, 6, 8, 0, 4, 7, 1, 3};

static void check_priorities(bool released_by_the_blocker) {
    uint32_t x = 0;
    struct latch latch = {0};
    struct log log = {0};
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1), other = numbers("other", &x, 1);
    must(rigel_submit(&blocker, .data = {RIGEL_RW(h)}, .arg = POINTER(&latch)));
    await(latch.entered);
    for (int i = 0; i < (int)COUNT(priorities); i++) {
        struct entry entry = {&log, i};
        must(rigel_submit(&logging, .data = {RIGEL_R(released_by_the_blocker ? h : other)},
                          .arg = RIGEL_VALUE(entry), .priority = priorities[i]));
    }
    latch.open = true;
    must(rigel_shutdown());
    for (size_t i = 0; i < COUNT(priorities); i++)
        assert_int_equal(priorities[log.entries[i]], priorities[by_priority[i]]);
}

TEST(higher_priorities_run_first) {
    check_priorities(false);
    check_priorities(true);
}

struct outcome {
    atomic_int calls;
    rigel_status status;
    char message[256];
};

static void note_outcome(void *arg, rigel_status status) {
    struct outcome *outcome = arg;
    outcome->status = status;
    snprintf(outcome->message, sizeof outcome->message, "%s", status ? rigel_error_message() : "");
    sleep_ms(5);
    outcome->calls++;
}

DEVICE_TEST(callbacks_get_the_outcome_before_waits_return) {
    uint32_t x = 0;
    struct outcome good = {0}, bad = {0}, skipped = {0};
    rigel_event done;
    start_devices(1, "1M", "");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU,
                      .done = &done, .callback = note_outcome, .callback_arg = &good));
    must(rigel_wait(done));
    assert_int_equal(good.calls, 1);
    assert_int_equal(good.status, RIGEL_OK);
    must(rigel_submit(&failing, .data = {RIGEL_RW(h)}, .on = RIGEL_ON_GPU, .callback = note_outcome,
                      .callback_arg = &bad));
    must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1), .callback = note_outcome,
                      .callback_arg = &skipped));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"failing\"", "returned 7");
    assert_int_equal(bad.calls + skipped.calls, 2);
    assert_int_equal(skipped.status, RIGEL_ETASK);
    assert_string_equal(skipped.message, bad.message);
    must_fail(rigel_unregister(h), RIGEL_ETASK, "\"failing\"");
    must(rigel_shutdown());
}

static atomic_int leaves;
static const rigel_codelet branching;

static int branch(const rigel_call *call) {
    int depth = *(const int *)call->arg - 1;
    leaves += depth < 0;
    for (int i = 0; depth >= 0 && i < 2; i++)
        must(rigel_submit(&branching, .arg = RIGEL_VALUE(depth)));
    return 0;
}

static const rigel_codelet branching = {.name = "branching", .cpu = branch};

TEST(tasks_submit_tasks_past_the_window) {
    int depth = 14;
    start("RIGEL_NCPU=3 RIGEL_WINDOW=4");
    must(rigel_submit(&branching, .arg = RIGEL_VALUE(depth)));
    must(rigel_wait_all());
    assert_int_equal(leaves, 1 << depth);
    must(rigel_shutdown());
}

static atomic_bool stop_polling;
static const rigel_codelet polling;

static int poll_again(const rigel_call *call) {
    const rigel_handle *handle = call->arg;
    if (!stop_polling)
        must(rigel_submit(&polling, .data = {RIGEL_RW(*handle)}, .arg = RIGEL_VALUE(*handle)));
    return 0;
}

static int end_polling(const rigel_call *call) {
    (void)call;
    stop_polling = true;
    return 0;
}

static const rigel_codelet polling = {.cpu = poll_again};

TEST(an_endless_chain_does_not_starve_other_tasks) {
    uint32_t x = 0;
    start("RIGEL_NCPU=1");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_submit(&polling, .data = {RIGEL_RW(h)}, .arg = RIGEL_VALUE(h)));
    await(tasks_run_on(-1) > 1000);
    must(rigel_submit(&(rigel_codelet){.cpu = end_polling}));
    must(rigel_shutdown());
    assert_true(stop_polling);
}

static int note_worker(const rigel_call *call) {
    *(uint32_t *)call->data[0].ptr = (uint32_t)call->worker;
    return 0;
}

TEST(a_task_can_be_tied_to_each_of_many_workers) {
    enum {
        WORKERS = 150
    };
    uint32_t ran_on[WORKERS];
    const rigel_codelet noting = {.cpu = note_worker};
    start(format("RIGEL_NCPU=%d RIGEL_SIM=sm_90,sm_80 RIGEL_CUDA_STREAMS=3", WORKERS - 6));
    assert_int_equal(rigel_worker_count(), WORKERS);
    for (int i = 0; i < WORKERS; i++)
        must(rigel_submit(&noting, .data = {RIGEL_W(numbers(NULL, &ran_on[i], 1))},
                          .on = RIGEL_ON_WORKER(i)));
    must_fail(rigel_submit(&noting, .on = RIGEL_ON_WORKER(WORKERS)), RIGEL_EINVAL, "worker 150");
    must_fail(rigel_submit(&noting, .on = RIGEL_ON_DEVICE(2)), RIGEL_EINVAL, "device 2");
    must(rigel_shutdown());
    for (uint32_t i = 0; i < WORKERS; i++)
        assert_int_equal(ran_on[i], i);
}

TEST(a_codelet_may_be_edited_after_submit) {
    uint32_t x = 0;
    char name[16] = "first";
    rigel_codelet reused = add;
    reused.name = name;
    start("");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_acquire(h, RIGEL_READ, NULL));
    must(rigel_submit(&reused, .data = {RIGEL_RW(h)}, .arg = NUMBER(2)));
    reused.cpu = failing.cpu;
    must(rigel_submit(&reused, .data = {RIGEL_R(h)}));
    strcpy(name, "second");
    must(rigel_submit(&reused, .data = {RIGEL_R(h)}));
    memset(&reused, 0, sizeof reused);
    must(rigel_release(h));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"first\"", "\"second\"");
    assert_int_equal(value_of(h), 2);
    must(rigel_shutdown());
}

TEST(malformed_tasks_are_refused) {
    uint32_t x = 0;
    start("");
    rigel_handle h = numbers("x", &x, 1);
    must_fail(rigel_submit(NULL), RIGEL_EINVAL, "codelet is NULL", "tasks.c:");
    must_fail(rigel_submit(&(rigel_codelet){.name = "hollow"}), RIGEL_EINVAL, "no body");
    must_fail(rigel_submit(&(rigel_codelet){.cpu = add.cpu, .min_capability = 8}), RIGEL_EINVAL,
              "write 80");
    must_fail(rigel_submit(&(rigel_codelet){.cpu = add.cpu, .timeout = -3}), RIGEL_EINVAL,
              "timeout");
    must_fail(rigel_submit(&nothing, .data = {{h, 0}}), RIGEL_EINVAL, "data[0]", "mode");
    must_fail(rigel_submit(&nothing, .data = {[1] = RIGEL_R(h)}), RIGEL_EINVAL, "data[0]",
              "never registered");
    must_fail(rigel_submit(&nothing, .arg = {&x, 0}), RIGEL_EINVAL, "RIGEL_VALUE");
    must_fail(rigel_submit(&nothing, .arg = {NULL, 4}), RIGEL_EINVAL, "no pointer");
    must_fail(rigel_submit(&nothing, .more_count = 1), RIGEL_EINVAL, "more_data");
    must_fail(rigel_submit(&nothing, .after_count = 1), RIGEL_EINVAL, "after");
    must_fail(rigel_submit(&nothing, .on = -1), RIGEL_EINVAL, "RIGEL_ON_");
    must_fail(rigel_submit(&nothing, .on = RIGEL_ON_GPU), RIGEL_ENOWORKER, "none is in use");
    must_fail(rigel_submit_at(NULL, NULL, 0), RIGEL_EINVAL, "task is NULL");
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(-1), 0);
    must(rigel_shutdown());
}

TEST(structs_from_older_and_newer_headers_are_understood) {
    struct {
        rigel_task task;
        uint64_t future;
    } newer = {{RIGEL_TASK_FIELDS(&nothing)}, 0};
    newer.task.size = sizeof newer;
    rigel_task older = {RIGEL_TASK_FIELDS(&nothing), .callback = note_outcome};
    older.size =
        offsetof(rigel_task, callback); /* so the callback, which would crash, is not seen */
    start("");
    must(rigel_submit_at(&older, __FILE__, __LINE__));
    must(rigel_submit_at(&newer.task, __FILE__, __LINE__));
    newer.future = 1;
    must_fail(rigel_submit_at(&newer.task, __FILE__, __LINE__), RIGEL_EINVAL, "newer library");
    must(rigel_wait_all());
    assert_int_equal(tasks_run_on(-1), 2);
    must(rigel_shutdown());
}

/* C9 */
TEST(the_window_gives_way_behind_the_submitters_own_hold) {
    uint32_t x = 0;
    start("RIGEL_WINDOW=64");
    rigel_handle h = numbers("x", &x, 1);
    must(rigel_acquire(h, RIGEL_READ_WRITE, NULL));
    for (int i = 0; i < 50000; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(h)}, .arg = NUMBER(1)));
    x = 7;
    must(rigel_release(h));
    assert_int_equal(value_of(h), 50007);
    must(rigel_shutdown());
}

struct flood {
    rigel_handle handle;
    long count;
    atomic_long submitted;
};

static void *submit_flood(void *arg) {
    struct flood *flood = arg;
    for (long i = 0; i < flood->count; i++) {
        must(rigel_submit(&add, .data = {RIGEL_RW(flood->handle)}, .arg = NUMBER(1)));
        atomic_store_explicit(&flood->submitted, i + 1, memory_order_relaxed);
    }
    return NULL;
}

/* D4 */
TEST(ten_million_tasks_behind_a_slow_one_take_bounded_memory) {
    enum {
        WINDOW = 16384
    };
    uint32_t x = 0;
    struct latch latch = {0};
    start("");
    struct flood flood = {numbers("x", &x, 1), SANITIZED ? 200000 : 10000000, 0};
    must(rigel_submit(&blocker, .data = {RIGEL_RW(flood.handle)}, .arg = POINTER(&latch)));
    pthread_t thread;
    pthread_create(&thread, NULL, submit_flood, &flood);
    await(flood.submitted >= WINDOW - 1);
    sleep_ms(200);
    assert_in_range(flood.submitted, WINDOW - 1, WINDOW + WINDOW / 8 + 1);
    latch.open = true;
    pthread_join(thread, NULL);
    assert_int_equal(value_of(flood.handle), flood.count);
    must(rigel_shutdown());

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (!SANITIZED) /* shadow memory would be counted too */
        assert_in_range(usage.ru_maxrss, 1, 64 * 1024);
}
