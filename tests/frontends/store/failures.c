/* Whatever goes wrong with a save, the program hears of it, and the earlier file stays. */
#include "common.h"
#include "disk.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LARGE 200000 /* numbers; they take several writes */

static rigel_status save_pair(uint32_t value) {
    const rigel_item items[] = {{.handle = filled("a", LARGE, value)},
                                {.handle = filled("b", 10, value)}};
    return save_items(items, 2, 1);
}

static uint32_t saved_pair(void) {
    uint32_t value = saved_value("a", LARGE);
    assert_int_equal(saved_value("b", 10), value);
    return value;
}

TEST(the_file_is_on_disk_before_it_gets_its_name) {
    begin();
    must(save_pair(1));
    assert_string_equal(disk.log + strspn(disk.log, "w"), "frd");
    must(rigel_shutdown());
}

TEST(a_full_disk_at_any_call_is_reported_and_spares_the_earlier_file) {
    begin();
    must(save_pair(1));
    capture_stderr();
    for (int call = 1;; call++) {
        fail_disk_at(call, ENOSPC);
        rigel_status status = save_pair(2);
        must_fail(status, RIGEL_ETASK, "cannot save \"" FILE_NAME "\"", strerror(ENOSPC));
        must_fail(rigel_wait_all(), RIGEL_ETASK, FILE_NAME);
        assert_string_equal(listing(), FILE_NAME " ");
        if (strchr(disk.log, 'd'))
            break;
        assert_int_equal(saved_pair(), 1);
    }
    assert_int_equal(saved_pair(), 2); /* only the folder's fsync failed */
    must(rigel_shutdown());
    assert_string_equal(captured(), "");
}

/* Runs `work` in a process of its own, before this one has started Rigel. Gives its wait status. */
static int in_a_child(void (*work)(int), int arg) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        start("RIGEL_NCPU=1");
        work(arg);
        must(rigel_shutdown());
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void save_and_die_at(int call) {
    fail_disk_at(call, 0);
    must(save_pair((uint32_t)call));
}

TEST(a_kill_at_any_call_leaves_a_whole_file_and_one_leftover_at_most) {
    enter_scratch_folder();
    assert_int_equal(in_a_child(save_and_die_at, 0), 0);
    int call = 1;
    for (int status; (status = in_a_child(save_and_die_at, call)) != 0; call++) {
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        bool is_renamed = strcmp(listing(), FILE_NAME " ") == 0;
        if (is_renamed)
            assert_int_equal(saved_pair(), call);
        else
            assert_true(saved_pair() < (uint32_t)call);
        assert_true(is_renamed || strcmp(listing(), FILE_NAME " " FILE_NAME ".partial ") == 0);
    }
    assert_true(call > 6);
    assert_int_equal(saved_pair(), call);
    assert_string_equal(listing(), FILE_NAME " ");
}

TEST(a_program_that_ends_well_without_shutdown_gets_its_checkpoint) {
    if (getenv("TEST_EXITS")) {
        start("RIGEL_NCPU=1");
        rigel_handle a = filled("a", LARGE, 3);
        must(rigel_submit(&dawdle, .data = {RIGEL_RW(a)}, .arg = MILLISECONDS(50)));
        must(rigel_save(getenv("TEST_EXITS"), .items = &(rigel_item){.handle = a}, .count = 1));
        exit(0);
    }
    char *command = strdup(this_test());
    enter_scratch_folder();
    succeed(format("TEST_EXITS=" FILE_NAME " %s", command));
    free(command);
    assert_int_equal(saved_value("a", LARGE), 3);
}

TEST(poison_is_never_saved) {
    begin();
    const rigel_item items[] = {{.handle = filled("a", 10, 1)}, {.handle = filled("b", 10, 1)}};
    rigel_handle pieces[2];
    must(save_items(items, 2, 0));
    must(rigel_partition(items[1].handle, pieces, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&add, .data = {RIGEL_RW(items[0].handle)}, .arg = NUMBER(1)));
    must(rigel_submit(&failing, .data = {RIGEL_RW(pieces[1])}));
    must_fail(save_items(items, 2, 0), RIGEL_ETASK, "cannot save \"" FILE_NAME, "\"failing\"");
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"failing\"");
    assert_string_equal(listing(), FILE_NAME " ");

    must(restore_items(items, 2)); /* which cures the poison */
    assert_int_equal(value_of(items[0].handle), 1);
    assert_int_equal(value_of(items[1].handle), 1);
    must(rigel_shutdown());
}

TEST(a_failure_that_nobody_watches_is_printed_and_returned) {
    begin();
    capture_stderr();
    fail_disk_at(1, EIO);
    must(rigel_save(FILE_NAME, .items = &(rigel_item){.handle = filled("a", 1, 1)}, .count = 1));
    must_fail(rigel_wait_all(), RIGEL_ETASK, FILE_NAME, strerror(EIO));
    assert_string_equal(captured(),
                        format("rigel: cannot save \"" FILE_NAME "\": %s\n", strerror(EIO)));
    must(rigel_shutdown());
}

TEST(failures_are_reported_without_cpu_workers_too) {
    enter_scratch_folder();
    start_devices(1, "64M", "RIGEL_NCPU=0");
    capture_stderr();
    must(save_pair(1));
    rigel_handle a = filled("a", LARGE, 2);
    must(rigel_submit(&failing, .data = {RIGEL_RW(a)}));
    must_fail(save_one(a), RIGEL_ETASK, FILE_NAME, "\"failing\"");
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"failing\"");
    fail_disk_at(2, ENOSPC);
    must_fail(save_pair(2), RIGEL_ETASK, FILE_NAME, strerror(ENOSPC));
    assert_int_equal(saved_pair(), 1);
    assert_string_equal(listing(), FILE_NAME " ");
    must_fail(rigel_wait_all(), RIGEL_ETASK, FILE_NAME, strerror(ENOSPC));
    assert_string_equal(captured(), "");

    int step = 3;
    fail_disk_at(1, ENOSPC);
    must(rigel_save(FILE_NAME, .count = 1,
                    .items = &(rigel_item){.name = "step", .ptr = &step, .bytes = sizeof step}));
    must_fail(rigel_wait_all(), RIGEL_ETASK, FILE_NAME, strerror(ENOSPC));
    assert_int_equal(occurrences(captured(), "cannot save"), 1);

    fail_disk_at(0, 0);
    must(rigel_submit(&fill, .data = {RIGEL_W(a)}, .arg = NUMBER(3)));
    must(rigel_save(FILE_NAME, .items = &(rigel_item){.handle = a}, .count = 1));
    must(rigel_shutdown());
    assert_int_equal(saved_value("a", LARGE), 3);
}

TEST(a_limit_on_the_size_of_files_is_a_failure_and_no_signal) {
    begin();
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = LARGE;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    must_fail(save_pair(1), RIGEL_ETASK, FILE_NAME, "ulimit -f");
    must(rigel_shutdown());
    assert_string_equal(listing(), "");
}

TEST(a_cancelled_save_leaves_nothing) {
    begin();
    rigel_item item = {.handle = filled("a", 10, 1)};
    rigel_event done;
    must(rigel_acquire(item.handle, RIGEL_READ_WRITE, NULL));
    must(rigel_save(FILE_NAME, .items = &item, .count = 1, .done = &done));
    must(rigel_cancel_all());
    must(rigel_release(item.handle));
    must_fail(rigel_wait(done), RIGEL_ECANCELED, "checkpoint");
    must_fail(rigel_wait_all(), RIGEL_ECANCELED, "");
    assert_string_equal(listing(), "");
    must(rigel_shutdown());
}

TEST(waiting_behind_ones_own_hold_is_a_deadlock_and_no_hang) {
    begin();
    rigel_item item = {.handle = filled("a", 10, 1)};
    must(save_one(item.handle));
    must(rigel_acquire(item.handle, RIGEL_READ_WRITE, NULL));
    must_fail(restore_one(item.handle), RIGEL_EDEADLOCK, FILE_NAME);
    must_fail(save_one(item.handle), RIGEL_EDEADLOCK, "");
    must_fail(save_one(item.handle), RIGEL_EDEADLOCK, FILE_NAME);
    must(rigel_release(item.handle));
    must(rigel_shutdown());
}

TEST(a_bad_place_is_refused_by_the_call) {
    begin();
    rigel_item item = {.handle = filled("a", 10, 1)};
    succeed("mkdir folder && mkfifo pipe");
    must_fail(rigel_save("none/x.h5", .items = &item, .count = 1), RIGEL_ESYSTEM, "\"none/x.h5\"",
              "folder", strerror(ENOENT));
    must_fail(rigel_save("folder", .items = &item, .count = 1), RIGEL_EINVAL, "is a folder");
    must_fail(rigel_save("pipe", .items = &item, .count = 1), RIGEL_EINVAL, "not an ordinary");
    must_fail(rigel_save("", .items = &item, .count = 1), RIGEL_EINVAL, "not the name");
    must_fail(rigel_save(format("%0250d", 0), .items = &item, .count = 1), RIGEL_ESYSTEM,
              strerror(ENAMETOOLONG));
    disk.is_stuck = true;
    must(rigel_save(FILE_NAME, .items = &item, .count = 1));
    must_fail(rigel_save("./" FILE_NAME, .items = &item, .count = 1), RIGEL_EBUSY, "another");
    disk.is_stuck = false;
    must(rigel_shutdown());
    assert_int_equal(saved_value("a", 10), 1);
    assert_string_equal(listing(), "folder pipe " FILE_NAME " ");
}

static int save_in_a_body(const rigel_call *call) {
    must_fail(rigel_save(FILE_NAME, .items = call->arg, .count = 1), RIGEL_ESTATE, FILE_NAME);
    return 0;
}

TEST(bad_items_and_calls_are_refused) {
    int32_t value = 0;
    rigel_item plain = {.name = "v", .ptr = &value, .bytes = 4};
    enter_scratch_folder();
    must_fail(save_items(&plain, 1, 0), RIGEL_ESTATE, "rigel_init");
    begin();
    rigel_handle a = filled("a", 10, 1), gone = numbers("gone", &(uint32_t){0}, 1);
    must(rigel_unregister(gone));
    const struct {
        rigel_item item;
        const char *words;
    } cases[] = {{{.handle = a}, "two items have the name \"a\""},
                 {{.handle = a, .name = "x/y"}, "for a path"},
                 {{.handle = a, .name = "b", .type = RIGEL_INT32}, "rigel_set_type"},
                 {{.handle = filled(NULL, 1, 1)}, "item 1 has no name"},
                 {{.handle = numbers("new", NULL, 1)}, "\"new\" has not been written"},
                 {{.handle = gone}, "item 1: "},
                 {{.name = "v"}, "neither"},
                 {{.name = "v", .ptr = &value, .bytes = 4, .type = RIGEL_DOUBLE}, "takes 8"},
                 {{.name = "v", .ptr = &value, .bytes = 4, .type = (rigel_type)9}, "rigel_type"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        must_fail(save_items((rigel_item[]){{.handle = a}, cases[i].item}, 2, 0), RIGEL_EINVAL,
                  FILE_NAME, cases[i].words);
    must_fail(rigel_save(FILE_NAME, .items = &plain), RIGEL_EINVAL, "`count`");
    must(rigel_submit(&(rigel_codelet){.cpu = save_in_a_body}, .arg = RIGEL_VALUE(plain)));
    rigel_recording recording;
    must(rigel_record_begin());
    must_fail(save_items(&plain, 1, 0), RIGEL_ESTATE, "recording");
    must_fail(rigel_record_end(&recording), RIGEL_EINVAL, "");
    must(rigel_shutdown());
    assert_string_equal(listing(), "");
}
