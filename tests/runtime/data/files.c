/* Handles whose home is a range of a file. */
#include "spilling.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TILES = 32,
    HEADER = 10 /* bytes */
};

static rigel_handle tiles[TILES];

static const char *path(void) {
    return format("%s/my data.bin", scratch_folder());
}

static rigel_status register_range(rigel_handle *handle, size_t offset, size_t count,
                                   rigel_mode mode) {
    return rigel_register_file(handle, "A", path(), offset, mode,
                               &(rigel_buffer){.nx = count, .element_size = sizeof(uint32_t)});
}

/* A header and a trailer around that many copies of the value. */
static void write_file(size_t count, uint32_t value) {
    FILE *file = fopen(path(), "we");
    fputs("0123456789", file);
    for (size_t i = 0; i < count; i++)
        fwrite(&value, sizeof value, 1, file);
    fputs("end", file);
    assert_int_equal(fclose(file), 0);
}

/* Each `run` of elements is one more than the last. */
static void expect_file(size_t count, size_t run, uint32_t first) {
    char text[HEADER + 1] = "";
    FILE *file = fopen(path(), "re");
    assert_true(fread(text, 1, HEADER, file) == HEADER && strcmp(text, "0123456789") == 0);
    for (size_t i = 0; i < count; i++) {
        uint32_t value;
        assert_true(fread(&value, sizeof value, 1, file) == 1 && value == first + i / run);
    }
    assert_true(fread(text, 1, HEADER, file) == 3 && strncmp(text, "end", 3) == 0);
    fclose(file);
}

DEVICE_TEST(a_file_larger_than_the_host_is_updated_in_pieces) {
    size_t run = TILE - 5;
    rigel_handle whole;
    write_file(TILES * run, 1000);
    start_devices(1, "512K", format("RIGEL_NCPU=2 RIGEL_HOST_MEMORY=%dB", 6 * TILE_BYTES));
    must(register_range(&whole, HEADER, TILES * run, RIGEL_READ_WRITE));
    must(rigel_partition(whole, tiles, &(rigel_grid){.parts = {TILES}}));
    for (uint32_t i = 0; i < 2 * TILES; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(tiles[i % TILES])},
                          .arg = NUMBER(i < TILES ? i : 7),
                          .on = i % 3 ? RIGEL_ON_GPU : RIGEL_ON_CPU));
    must(rigel_unregister(whole));
    expect_file(TILES * run, run, 1007);
    assert_true(host_facts().memory_peak <= 6 * (size_t)TILE_BYTES);
    must(rigel_shutdown());
}

TEST(handles_side_by_side_share_a_page_and_a_descriptor) {
    enum {
        HANDLES = 300
    };
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    write_file(3 * (size_t)HANDLES, 0);
    start("RIGEL_NCPU=2");
    for (uint32_t i = 0; i < HANDLES; i++) {
        rigel_handle handle;
        must(register_range(&handle, HEADER + 12 * (size_t)i, 3,
                            i % 2 ? RIGEL_WRITE : RIGEL_READ_WRITE));
        must(rigel_submit(&fill, .data = {RIGEL_W(handle)}, .arg = NUMBER(i)));
    }
    must(rigel_shutdown());
    expect_file(3 * (size_t)HANDLES, 3, 0);
}

TEST(a_new_file_has_no_contents_until_they_are_written) {
    rigel_handle handle, empty;
    struct stat facts;
    start("RIGEL_NCPU=1");
    must(register_range(&handle, 100, TILE, RIGEL_WRITE));
    must(register_range(&empty, 0, 0, RIGEL_READ_WRITE));
    assert_true(stat(path(), &facts) == 0 && facts.st_size == 100 + TILE_BYTES);
    must_fail(rigel_acquire(handle, RIGEL_READ, NULL), RIGEL_EINVAL, "nothing has written it");
    must(rigel_submit(&fill, .data = {RIGEL_W(handle)}, .arg = NUMBER(3)));
    must(rigel_submit(&add, .data = {RIGEL_RW(empty)}, .arg = NUMBER(3)));
    must(rigel_unregister_async(handle));
    must(rigel_wait_all());
    must(register_range(&handle, 100, TILE, RIGEL_READ));
    assert_int_equal(value_of(handle), 3);
    must(rigel_shutdown());
}

TEST(a_file_that_is_registered_for_reading_cannot_be_written) {
    rigel_handle one, two, target;
    write_file(TILE, 9);
    start("RIGEL_NCPU=1");
    must(register_range(&one, HEADER, TILE, RIGEL_READ));
    must(register_range(&two, HEADER, TILE, RIGEL_READ));
    must(rigel_partition(two, tiles, &(rigel_grid){.parts = {2}}));
    must(rigel_submit(&copy,
                      .data = {RIGEL_R(one), RIGEL_W(target = numbers("target", NULL, TILE))}));
    must_fail(rigel_submit(&nothing, .data = {RIGEL_RW(one)}), RIGEL_EINVAL, "can only be read",
              "my data.bin");
    must_fail(rigel_acquire(tiles[1], RIGEL_WRITE, NULL), RIGEL_EINVAL, "can only be read");
    must_fail(rigel_discard(one), RIGEL_EINVAL, "can only be read");
    assert_int_equal(value_of(target) + value_of(tiles[0]), 18);
    must(rigel_unregister(one));
    must(rigel_unregister_async(two));
    must(rigel_wait_all());
    assert_int_equal(host_facts().bytes_written, 0);
    must(rigel_shutdown());
}

TEST(a_range_that_cannot_be_had_is_refused_by_name) {
    rigel_handle handle, other;
    const rigel_buffer one = {.nx = 1, .element_size = 1};
    start("RIGEL_NCPU=1");
    must_fail(register_range(&handle, 0, 1, RIGEL_READ_WRITE), RIGEL_ESYSTEM, "my data.bin",
              "No such file");
    write_file(10, 0);
    must_fail(register_range(&handle, HEADER, 11, RIGEL_READ), RIGEL_EINVAL, "my data.bin",
              "has 53 bytes", "44 from offset 10");
    must_fail(register_range(&handle, (size_t)-8, 1, RIGEL_WRITE), RIGEL_EINVAL, "-8");
    must_fail(register_range(&handle, 0, 1, RIGEL_REDUCTION), RIGEL_EINVAL, "mode");
    must_fail(rigel_register_file(&handle, "A", NULL, 0, RIGEL_READ, &one), RIGEL_EINVAL, "NULL");
    must_fail(rigel_register_file(&handle, "A", scratch_folder(), 0, RIGEL_READ, &one),
              RIGEL_EINVAL, "not a regular file");
    assert_int_equal(mkfifo(format("%s/pipe", scratch_folder()), 0600), 0);
    must_fail(
        rigel_register_file(&handle, "A", format("%s/pipe", scratch_folder()), 0, RIGEL_READ, &one),
        RIGEL_EINVAL, "not a regular file");
    must_fail(rigel_register_file(&handle, "A", path(), 0, RIGEL_READ,
                                  &(rigel_buffer){.nx = 2, .ny = 2, .ldy = 3, .element_size = 1}),
              RIGEL_EINVAL, "no gaps");
    must(register_range(&handle, 8, 2, RIGEL_READ_WRITE));
    must_fail(register_range(&other, 12, 2, RIGEL_READ), RIGEL_EINVAL, "bytes 8 to 15", "files.c:");
    must(rigel_unregister(handle));
    must(register_range(&other, 12, 2, RIGEL_READ));
    must(rigel_shutdown());
}

TEST(a_file_that_is_cut_short_fails_its_readers) {
    rigel_handle handle;
    write_file(TILE, 1);
    start("RIGEL_NCPU=1");
    must(register_range(&handle, HEADER, TILE, RIGEL_READ));
    assert_int_equal(truncate(path(), TILE_BYTES / 2), 0);
    must(rigel_submit(&nothing, .data = {RIGEL_R(handle)}));
    must_fail(rigel_wait_all(), RIGEL_ESYSTEM, "\"A\"", "my data.bin", "cut short");
    must(rigel_shutdown());
}

TEST(a_last_value_that_does_not_reach_the_file_is_an_error) {
    write_file(TILE, 1);
    for (int way = 0; way < 6; way++) {
        rigel_handle handle;
        start("RIGEL_NCPU=1 RIGEL_LOG=off");
        must(register_range(&handle, HEADER, TILE, RIGEL_READ_WRITE));
        must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(1)));
        disk.write_error = way % 2 ? ENOSPC : 0;
        disk.sync_error = way % 2 ? 0 : ENOSPC;
        if (way / 2 == 1)
            must(rigel_unregister_async(handle));
        must_fail(way / 2 == 0   ? rigel_unregister(handle)
                  : way / 2 == 1 ? rigel_wait_all()
                                 : rigel_shutdown(),
                  RIGEL_ESYSTEM, "lacks the last value", "my data.bin", "No space left");
        if (way / 2 < 2)
            must(rigel_shutdown());
    }
}

TEST(a_failed_task_is_reported_and_one_that_is_skipped_leaves_the_file) {
    rigel_handle handle, input;
    write_file(TILE, 4);
    start("RIGEL_NCPU=1");
    must(register_range(&handle, HEADER, TILE, RIGEL_READ_WRITE));
    must(rigel_submit(&failing, .data = {RIGEL_W(input = numbers("input", NULL, TILE))}));
    must(rigel_submit(&copy, .data = {RIGEL_R(input), RIGEL_W(handle)}));
    must_fail(rigel_unregister(handle), RIGEL_ETASK, "failing");
    expect_file(TILE, TILE, 4);
}

DEVICE_TEST(a_device_cannot_write_more_than_can_pass_the_host) {
    rigel_handle whole;
    start_devices(1, "8M", format("RIGEL_HOST_MEMORY=%dB", 2 * TILE_BYTES));
    must(register_range(&whole, 0, 4 * (size_t)TILE, RIGEL_WRITE));
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(1), .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "could never pass the host", "smaller pieces");
}

DEVICE_TEST(an_exit_without_shutdown_writes_the_file) {
    write_file(TILE, 1);
    for (int holds = 0; holds < 2; holds++) {
        int status;
        capture_stderr();
        pid_t child = fork();
        if (child == 0) {
            rigel_handle handle;
            /* This may start CUDA, which does not survive a fork. */
            set_devices(1, "1M", "RIGEL_NCPU=1");
            must(rigel_init(NULL));
            must(register_range(&handle, HEADER, TILE, RIGEL_READ_WRITE));
            must(rigel_submit(&add, .data = {RIGEL_RW(handle)}, .arg = NUMBER(5),
                              .on = RIGEL_ON_GPU));
            must(holds ? rigel_acquire(handle, RIGEL_READ, NULL) : rigel_wait_all());
            exit(0);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        if (WEXITSTATUS(status) == EXIT_SKIPPED)
            skip_test("needs a GPU");
        assert_int_equal(status, 0);
        assert_int_equal(occurrences(captured(), "\"A\" is in use, so its file may lack"), holds);
        expect_file(TILE, TILE, 6);
    }
}
