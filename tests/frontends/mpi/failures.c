/* Failures, mistakes and stalls across ranks. */
#include "lists.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static void poison_crosses_ranks(size_t length) {
    rigel_handle a = owned_numbers("a", 1, NULL, length), b = owned_numbers("b", 2, NULL, length);
    rigel_handle c = owned_numbers("c", 0, NULL, length), d = owned_numbers("d", 2, NULL, length);
    int line = __LINE__ + 1;
    must(rigel_mpi_submit(&failing, .data = {RIGEL_W(a)}));
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(a), RIGEL_W(b)}));
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(b), RIGEL_W(c)}));
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(d)}, .arg = NUMBER(4)));
    const char *site = format("failures.c:%d", line);
    must_fail(rigel_mpi_acquire(c, RIGEL_READ, NULL), RIGEL_ETASK, "on rank 1: ", "\"failing\"",
              site);
    assert_int_equal(occurrences(rigel_error_message(), "on rank"), 1);
    assert_int_equal(common_value(d), 4);
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"", site, me == 1 ? "" : "rank 1");

    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(a)}, .arg = NUMBER(5)));
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(a), RIGEL_W(b)}));
    must(rigel_mpi_submit(&copy, .data = {RIGEL_R(b), RIGEL_W(c)}));
    assert_int_equal(common_value(c), 5);
    must(rigel_mpi_wait_all());
}

static void a_failed_contribution_poisons_the_total(void) {
    rigel_handle total = owned_numbers("total", 0, NULL, 1);
    must(rigel_set_reduction(total, RIGEL_SUM, RIGEL_INT32));
    for (int rank = 0; rank < ranks; rank++)
        must(rigel_mpi_submit_on(rank, rank == 2 ? &failing : &add, .data = {RIGEL_REDUCE(total)},
                                 .arg = NUMBER(1)));
    must_fail(rigel_mpi_acquire(total, RIGEL_READ, NULL), RIGEL_ETASK,
              "on rank 2: ", "\"failing\"");
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"");
    must(rigel_mpi_discard(total));
    must(rigel_mpi_submit_on(RIGEL_MPI_EVERY_RANK, &add, .data = {RIGEL_REDUCE(total)},
                             .arg = NUMBER(1)));
    assert_int_equal(common_value(total), ranks);
}

static void a_refused_task_poisons_its_output(void) {
    uint32_t old = 1;
    rigel_handle output = owned_numbers("output", 0, &old, 1);
    rigel_status status =
        rigel_mpi_submit_on(3, &nothing, .data = {RIGEL_RW(output)}, .on = RIGEL_ON_GPU);
    assert_int_equal(status, me == 3 ? RIGEL_ENOWORKER : RIGEL_OK);
    must_fail(rigel_mpi_agree(status), RIGEL_ENOWORKER, "\"nothing\"",
              me == 3 ? "" : "rank 3 failed");
    must_fail(rigel_mpi_acquire(output, RIGEL_READ, NULL), RIGEL_ENOWORKER, "\"nothing\"");
    must(rigel_mpi_discard(output));
    must(rigel_mpi_unregister(output));
}

/* D7 */
static void unwritten_data_is_an_error_where_it_is_read(void) {
    rigel_handle blank = owned_numbers("blank", 1, NULL, 1);
    must(rigel_mpi_submit_on(2, &nothing, .data = {RIGEL_R(blank)}));
    must_fail(rigel_mpi_wait_all(), RIGEL_EINVAL, "on rank 1", "\"blank\"", "is read, but");
}

static void unlike_handles_are_refused(void) {
    rigel_handle longer = owned_numbers("longer", 0, NULL, me == 0 ? 5000 : 4000);
    must(rigel_mpi_submit(&fill, .data = {RIGEL_W(longer)}, .arg = NUMBER(1)));
    must(rigel_mpi_fetch(longer, 1));
    must_fail(rigel_mpi_wait_all(), RIGEL_EINVAL, "\"longer\"", "has 20000 bytes", "16000");

    must(rigel_mpi_set_packing(longer, BACKWARDS));
    must(rigel_mpi_fetch(longer, 2));
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"longer\"", "the lengths differ");

    rigel_buffer buffer;
    rigel_handle list = register_list("list", me == 3 ? 10 : 2000);
    must(rigel_mpi_set_owner(list, 0));
    if (me == 0) {
        must(rigel_acquire(list, RIGEL_WRITE, &buffer));
        list_fill(buffer.ptr, 2000, 1);
        must(rigel_release(list));
    }
    must(rigel_mpi_fetch(list, 3));
    must_fail(rigel_mpi_wait_all(), RIGEL_EINVAL, "\"list\"", "uses 8000 bytes", "capacity is 40");
}

static void explicit_messages_carry_poison(void) {
    rigel_handle handle = numbers("explicit", NULL, 1);
    rigel_event done = {0};
    if (me == 0) {
        must(rigel_submit(&failing, .data = {RIGEL_W(handle)}));
        must(rigel_mpi_send(handle, .peer = 1, .done = &done));
    } else if (me == 1) {
        must(rigel_mpi_receive(handle, .peer = 0, .done = &done));
    }
    if (me <= 1)
        must_fail(rigel_wait(done), RIGEL_ETASK, "\"failing\"", me ? "on rank 0" : "");
    must_fail(rigel_mpi_wait_all(), RIGEL_ETASK, "\"failing\"");
}

/* D9: each of these changes nothing, so the ranks still agree afterwards. */
static void bad_arguments_are_refused(void) {
    rigel_handle orphan = numbers("orphan", NULL, 1), gone = numbers("gone", NULL, 1);
    rigel_handle good = owned_numbers("good", 0, NULL, 1);
    must(rigel_unregister(gone));
    if (me == 1) {
        must_fail(rigel_mpi_submit(&nothing, .data = {RIGEL_W(orphan)}), RIGEL_EINVAL,
                  "rigel_mpi_submit at failures.c:", "\"orphan\" has no owner");
        must_fail(rigel_mpi_submit(&nothing, .data = {{good, 77}}), RIGEL_EINVAL, "not a mode");
        must_fail(rigel_mpi_submit_on(4, &nothing), RIGEL_EINVAL, "no rank 4 among the 4");
        must_fail(rigel_mpi_submit_at(NULL, 0, NULL, 0), RIGEL_EINVAL, "no size or no codelet");
        must_fail(rigel_mpi_set_owner(gone, 0), RIGEL_EINVAL, "unregistered");
        must_fail(rigel_mpi_set_owner(orphan, -1), RIGEL_EINVAL, "no rank -1");
        must_fail(rigel_mpi_move(good, 9), RIGEL_EINVAL, "no rank 9");
        must_fail(rigel_mpi_gather((rigel_handle[]){good, orphan}, 2, 0), RIGEL_EINVAL, "no owner");
        must_fail(rigel_mpi_acquire(good, RIGEL_REDUCTION, NULL), RIGEL_EINVAL, "the mode");
        must_fail(rigel_mpi_send(orphan, .peer = 0), RIGEL_EINVAL, "no contents");
        must_fail(rigel_mpi_receive(orphan, .peer = 4), RIGEL_EINVAL, "no rank 4");
        must_fail(rigel_mpi_receive(gone, .peer = 0), RIGEL_EINVAL, "unregistered");
        must_fail(rigel_mpi_set_packing(good, &(rigel_mpi_packing){0}), RIGEL_EINVAL, "`pack`");
        must_fail(rigel_mpi_after_task(&(rigel_mpi_plan){0}, RIGEL_OK), RIGEL_ESTATE,
                  "must follow");
        must_fail(rigel_mpi_init(NULL), RIGEL_ESTATE, "does not nest");
        must(rigel_record_begin());
        must_fail(rigel_mpi_submit(&nothing, .data = {RIGEL_W(good)}), RIGEL_ESTATE, "recording");
        must_fail(rigel_mpi_fetch(good, 1), RIGEL_ESTATE, "recording");
        must_fail(rigel_record_end(&(rigel_recording){0}), RIGEL_EINVAL, "rigel_mpi_submit");
    }
    assert_int_equal(rigel_mpi_owner(orphan), RIGEL_MPI_NO_RANK);
    must(rigel_mpi_wait_all());
}

/* C2 */
static void a_wait_behind_an_own_hold_can_be_repeated(void) {
    uint32_t value = 8;
    rigel_handle held = owned_numbers("held", 2, &value, 1);
    if (me == 2)
        must(rigel_acquire(held, RIGEL_READ_WRITE, NULL));
    must(rigel_mpi_fetch(held, 0));
    if (me == 2) {
        must_fail(rigel_mpi_wait_all(), RIGEL_EDEADLOCK, "\"held\"", "release it first");
        must(rigel_release(held));
    }
    must(rigel_mpi_wait_all());
    assert_int_equal(common_value(held), 8);
    must(rigel_mpi_unregister(held));
}

MPI_TEST(failures_reach_other_ranks, 4) {
    must_fail(rigel_mpi_wait_all(), RIGEL_ESTATE, "rigel_mpi_init first");
    set_environment(me == 2 ? "RIGEL_NCUDA=0 RIGEL_WINDOW=many" : "RIGEL_NCUDA=0");
    must_fail(rigel_mpi_init(NULL), RIGEL_EINVAL, "RIGEL_WINDOW", me == 2 ? "" : "rank 2 failed");
    must_fail(rigel_mpi_init(&(rigel_mpi_config){.prunes = me == 0}), RIGEL_EINVAL, "1 of the 4");
    assert_int_equal(rigel_worker_count() + rigel_mpi_size(), 0);

    start_ranks("", USUAL);
    poison_crosses_ranks(1);
    poison_crosses_ranks(5000);
    a_failed_contribution_poisons_the_total();
    a_refused_task_poisons_its_output();
    unwritten_data_is_an_error_where_it_is_read();
    unlike_handles_are_refused();
    explicit_messages_carry_poison();
    bad_arguments_are_refused();
    a_wait_behind_an_own_hold_can_be_repeated();
    must(rigel_mpi_submit_on(1, &failing));
    must_fail(rigel_mpi_shutdown(), RIGEL_ETASK, "\"failing\"");
}

/* ---- Stalls and the window ------------------------------------------------------------------- */

static void *meet_after_the_report(void *unused) {
    await(strstr(captured(), "stall: "));
    must(rigel_dump());
    meet();
    return unused;
}

static void a_stall_report_lists_unmatched_messages(void) {
    start_ranks("RIGEL_STALL_TIME=50ms", USUAL);
    uint32_t value = 3;
    rigel_handle derived = owned_numbers("derived", 0, &value, 1);
    rigel_handle letter = numbers("letter", me == 0 ? &value : NULL, 1);
    capture_stderr();
    if (me == 0) /* it is late, and that is no error */
        meet();
    must(rigel_mpi_fetch(derived, 1));
    if (me == 0) {
        must(rigel_mpi_send(letter, .peer = 1, .tag = 42));
    } else {
        must(rigel_mpi_receive(letter, .peer = 0, .tag = 42));
        pthread_t thread;
        pthread_create(&thread, NULL, meet_after_the_report, NULL);
        assert_int_equal(value_of(letter), 3);
        pthread_join(thread, NULL);
        must_contain(captured(), "stall: ", "for a message",
                     "unmatched on rank 1: the receive of \"derived\" from rank 0",
                     "for rigel_mpi_fetch at failures.c:",
                     "the receive of \"letter\" from rank 0 with tag 42",
                     "dump: beyond this process");
    }
    must(rigel_mpi_shutdown());
}

static void an_unreceived_message_fails_shutdown(void) {
    start_ranks("", USUAL);
    uint32_t value = 3;
    if (me == 0) {
        must(rigel_mpi_send(numbers("lost", &value, 1), .peer = 1, .tag = 9));
        must(rigel_mpi_shutdown());
    } else {
        must_fail(rigel_mpi_shutdown(), RIGEL_ESTATE, "never received", "tag 9 from rank 0");
    }
}

static atomic_int submitted;

static void *meet_when_paused(void *unused) {
    await(submitted >= 32);
    sleep_ms(100);
    assert_in_range(submitted, 32, 100);
    meet();
    return unused;
}

/* D4 */
static void the_window_holds_behind_a_message(void) {
    start_ranks("RIGEL_WINDOW=64", USUAL);
    struct latch latch = {0};
    rigel_handle slow = owned_numbers("slow", 0, NULL, 1);
    pthread_t thread = {0};
    must(rigel_mpi_submit(&blocker, .data = {RIGEL_W(slow)}, .arg = POINTER(&latch)));
    if (me == 1)
        pthread_create(&thread, NULL, meet_when_paused, NULL);
    for (; submitted < 1000; submitted++)
        must(rigel_mpi_submit_on(1, &nothing, .data = {RIGEL_R(slow)}));
    if (me == 0) {
        meet();
        latch.open = true;
    } else {
        pthread_join(thread, NULL);
    }
    must(rigel_mpi_shutdown());
}

/* C9: the message comes only once the program has submitted far more than the window. */
static void the_window_gives_way_after_the_stall_time(void) {
    start_ranks("RIGEL_WINDOW=64 RIGEL_STALL_TIME=20ms RIGEL_LOG=off", USUAL);
    uint32_t value = 0;
    rigel_handle handle = numbers("late", &value, 1);
    if (me == 1)
        must(rigel_mpi_receive(handle, .peer = 0));
    for (int i = 0; me == 1 && i < 500; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1)));
    meet();
    if (me == 0)
        must(rigel_mpi_send(handle, .peer = 1));
    must(rigel_mpi_shutdown());
    assert_int_equal(value, me * 500);
}

/* Rank 1 takes nothing yet, so rank 0 must stop sending long before the end. */
static void a_fast_sender_is_paced(void) {
    start_ranks("", USUAL);
    uint32_t value = 0;
    rigel_handle counter = owned_numbers("counter", 0, &value, 1);
    if (me == 1)
        meet();
    for (int i = 0; i < 1500; i++) {
        must(rigel_mpi_submit(&add, .data = {RIGEL_RW(counter)}, .arg = NUMBER(1)));
        must(rigel_mpi_fetch(counter, 1));
    }
    if (me == 0) {
        await(traffic().messages_sent >= 1024);
        sleep_ms(50);
        assert_int_equal(traffic().messages_sent, 1024);
        meet();
    }
    assert_int_equal(common_value(counter), 1500);
    must(rigel_mpi_shutdown());
}

MPI_TEST(stalls_and_the_window, 2) {
    the_window_holds_behind_a_message();
    the_window_gives_way_after_the_stall_time();
    a_fast_sender_is_paced();
    an_unreceived_message_fails_shutdown();
    a_stall_report_lists_unmatched_messages();
}

/* ---- Dead ranks ------------------------------------------------------------------------------ */

/* Rank 0 waits for data that rank 1 never sends. */
static void expect_end(void (*leave)(void), const char *words) {
    if (!is_launched()) {
        int status;
        if (SANITIZED)
            skip_test("the plain build covers how a job ends");
        must_contain(launch(2, &status), words);
        assert_int_not_equal(status, 0);
        return;
    }
    begin_mpi(MPI_THREAD_MULTIPLE);
    start_ranks("", USUAL);
    rigel_handle handle = owned_numbers("never", 1, NULL, 1);
    if (me == 1)
        leave();
    rigel_mpi_acquire(handle, RIGEL_READ, NULL);
    for (;;)
        pause();
}

static void die(void) {
    raise(SIGKILL);
}

static void exit_happily(void) {
    exit(0);
}

static void finalize(void) {
    MPI_Finalize();
}

TEST(a_killed_rank_ends_the_job) {
    expect_end(die, "signal 9");
}

TEST(a_rank_that_exits_ends_the_job) {
    expect_end(exit_happily, "rank 1 exits without rigel_mpi_shutdown");
}

TEST(a_rank_that_finalises_early_ends_the_job) {
    expect_end(finalize, "rank 1 calls MPI_Finalize before rigel_mpi_shutdown");
}

static bool splits_fail;

/* As when MPI has no communicator left to give, under MPI_ERRORS_RETURN. */
int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *part) {
    return splits_fail ? MPI_ERR_INTERN : PMPI_Comm_split_type(comm, type, key, info, part);
}

static void fail_in_mpi(void) {
    splits_fail = true;
    rigel_mpi_share_node(MPI_COMM_SELF);
}

TEST(an_error_that_mpi_returns_ends_the_job) {
    expect_end(fail_in_mpi, "rank 1 got an error from MPI_Comm_split_type");
}
