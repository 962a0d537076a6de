/* Data that Rigel allocates goes to the disk when the host is full, and comes back right. */
#include "spilling.h"

#include <dirent.h>
#include <errno.h>
#include <rigel/ext.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TILES = 32,
    ROOM = 8
};

static rigel_handle tiles[TILES];

static void add_to_all(uint32_t amount, int on) {
    for (size_t i = 0; i < TILES; i++)
        must(rigel_submit(&add, .data = {RIGEL_RW(tiles[i])}, .arg = NUMBER(amount), .on = on));
}

static void expect_tiles(uint32_t added) {
    for (uint32_t i = 0; i < TILES; i++)
        assert_int_equal(value_of(tiles[i]), i + added);
    assert_true(host_facts().memory_peak <= host_facts().memory_limit);
}

/* With one worker, the first tiles are on the disk after this. */
static void spill_tiles(void) {
    make_tiles(tiles, TILES, RIGEL_ON_CPU);
    must(rigel_wait_all());
    expect_tiles(0);
}

/* As the system sees it. */
static size_t bytes_in_memory(rigel_handle handle) {
    rigel_replica_info host;
    must(rigel_get_replica(handle, RIGEL_HOST, &host));
    size_t bytes = host.buffer.nx * host.buffer.ny * host.buffer.element_size, found = 0;
    size_t page = (size_t)getpagesize(), count = (bytes + page - 1) / page;
    unsigned char *is_there = malloc(count);
    assert_int_equal(mincore(host.buffer.ptr, bytes, is_there), 0);
    for (size_t i = 0; i < count; i++)
        found += is_there[i] & 1;
    free(is_there);
    return found * page;
}

/* Of the spill file, which is found among this process's descriptors. */
static struct stat spill_file_facts(void) {
    struct stat facts = {0};
    for (int descriptor = 0; descriptor < 256; descriptor++) {
        char path[1024] = "";
        if (readlink(format("/proc/self/fd/%d", descriptor), path, sizeof path - 1) > 0 &&
            strstr(path, strrchr(scratch_folder(), '/')))
            assert_int_equal(fstat(descriptor, &facts), 0);
    }
    assert_true(S_ISREG(facts.st_mode));
    return facts;
}

TEST(four_times_the_limit_is_right_and_stays_within_it) {
    start(room_for(ROOM, "RIGEL_NCPU=3"));
    make_tiles(tiles, TILES, 0);
    for (int round = 0; round < 3; round++)
        add_to_all(100, 0);
    must(rigel_wait_all());
    expect_tiles(300);
    size_t in_memory = 0;
    for (size_t i = 0; i < TILES; i++)
        in_memory += bytes_in_memory(tiles[i]);
    assert_in_range(in_memory, TILE_BYTES, ROOM * TILE_BYTES);
    assert_true(host_facts().bytes_read >= (size_t)(TILES - ROOM) * TILE_BYTES);
    for (size_t i = 0; i < TILES; i++)
        must(rigel_unregister(tiles[i]));
    await(host_facts().memory_used == 0);
    await(spill_file_facts().st_blocks * 512 < TILE_BYTES);
    must(rigel_shutdown());
}

TEST(data_that_fits_never_touches_the_disk) {
    start(room_for(TILES, "RIGEL_NCPU=3"));
    make_tiles(tiles, TILES, 0);
    add_to_all(1, 0);
    expect_tiles(1);
    assert_int_equal(host_facts().bytes_written + host_facts().bytes_read, 0);
    must(rigel_shutdown());
}

TEST(only_what_is_needed_travels) {
    start(room_for(ROOM, "RIGEL_NCPU=1"));
    spill_tiles();
    expect_tiles(0);
    assert_true(host_facts().bytes_written <= (size_t)TILES * TILE_BYTES); /* each at most once */
    uint64_t read = host_facts().bytes_read;
    for (uint32_t i = 0; i < TILES; i++) {
        must(rigel_submit(&fill, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i)));
        must(rigel_discard(tiles[i]));
        must(rigel_wait_all());
    }
    assert_int_equal(host_facts().bytes_read, read);
    assert_true(host_facts().bytes_written <= (size_t)TILES * TILE_BYTES);
    must(rigel_shutdown());
}

/* Evicting the least recently used would read every tile in every round. */
TEST(eviction_keeps_what_is_needed_next) {
    enum {
        ROUNDS = 8
    };
    start(room_for(TILES - 4, "RIGEL_NCPU=1"));
    rigel_handle chain = numbers("chain", &(uint32_t){0}, 1);
    make_tiles(tiles, TILES, 0);
    must(rigel_acquire(chain, RIGEL_WRITE, NULL));
    for (size_t i = 0; i < (size_t)ROUNDS * TILES; i++)
        must(rigel_submit(&nothing, .data = {RIGEL_R(tiles[i % TILES]), RIGEL_RW(chain)}));
    must(rigel_release(chain));
    must(rigel_wait_all());
    assert_true(host_facts().bytes_read < (size_t)ROUNDS * TILES / 2 * TILE_BYTES);
    must(rigel_shutdown());
}

TEST(reads_run_ahead_of_the_workers) {
    start(room_for(ROOM, "RIGEL_NCPU=1"));
    spill_tiles();
    struct latch latch = {0};
    disk.holds_reads = true;
    disk.reads = 0;
    for (size_t i = 0; i < 2; i++)
        must(rigel_submit(&nothing, .data = {RIGEL_R(tiles[i])}));
    must(rigel_submit(&blocker, .arg = POINTER(&latch)));
    await(latch.entered); /* the worker has not waited for the disk */
    disk.holds_reads = false;
    await(bytes_in_memory(tiles[0]) + bytes_in_memory(tiles[1]) == 2 * (size_t)TILE_BYTES);
    latch.open = true;
    must(rigel_shutdown());
}

/* The rows of these tiles are no whole pages, so neighbours share some. */
DEVICE_TEST(the_tiles_of_one_array_spill_one_by_one) {
    start_devices(1, "1M", room_for(16, "RIGEL_NCPU=2"));
    rigel_handle whole, halo;
    size_t nx = 3 * (size_t)getpagesize() + 40, ny = 48 * (size_t)TILE / nx;
    must(rigel_register_matrix(&whole, "whole", NULL, nx, ny, 0, sizeof(uint32_t)));
    must(rigel_partition(whole, tiles, &(rigel_grid){.parts = {4, TILES / 4}}));
    for (uint32_t i = 0; i < TILES; i++)
        must(rigel_submit(&fill, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i),
                          .on = i % 3 ? RIGEL_ON_CPU : RIGEL_ON_GPU));
    add_to_all(1, RIGEL_ON_GPU);
    add_to_all(1, RIGEL_ON_CPU);
    add_to_all(1, RIGEL_ON_GPU);
    expect_tiles(3);
    assert_true(bytes_in_memory(whole) <= host_facts().memory_limit);

    rigel_buffer cells;
    must(rigel_halo(&halo, tiles[5], 1, 0, 0));
    must(rigel_acquire(halo, RIGEL_READ, &cells));
    assert_int_equal(*element_of(&cells, 0), 4 + 3);
    assert_int_equal(*element_of(&cells, length_of(&cells) - 1), 6 + 3);
    must(rigel_release(halo));
    must_fail(rigel_acquire(whole, RIGEL_READ, NULL), RIGEL_ENOMEM, "\"whole\"", "never",
              "RIGEL_HOST_MEMORY");
    expect_tiles(3);
    must(rigel_shutdown());
}

DEVICE_TEST(data_passes_between_a_device_and_the_disk) {
    start_devices(2, "512K", room_for(4, "RIGEL_NCPU=1"));
    make_tiles(tiles, TILES, RIGEL_ON_GPU);
    add_to_all(10, RIGEL_ON_DEVICE(0));
    add_to_all(10, RIGEL_ON_DEVICE(1));
    expect_tiles(20);
    assert_true(host_facts().bytes_written >= (size_t)(TILES - 12) * TILE_BYTES);
    must(rigel_shutdown());
}

TEST(a_reduction_has_more_lanes_than_fit) {
    start(room_for(ROOM, "RIGEL_NCPU=3"));
    rigel_handle sum = numbers("sum", NULL, TILE);
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_FLOAT));
    for (int i = 0; i < 64; i++) /* the smallest floats add up as their bits do */
        must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(1)));
    await(tasks_run_on(-1) == 64); /* before any lane is merged */
    assert_int_equal(value_of(sum), 64);
    assert_true(host_facts().bytes_written > 0);
    must(rigel_shutdown());
}

struct list {
    size_t length;
    uint32_t *values;
};

static int append_cpu(const rigel_call *call) {
    struct list *list = call->data[0].ptr;
    for (size_t i = 0; i < TILE / 2; i++)
        list->values[list->length++] = *(const uint32_t *)call->arg;
    return 0;
}

TEST(the_arrays_of_a_layout_spill) {
    start(room_for(4, "RIGEL_NCPU=2 RIGEL_SIM=sm_90:256K"));
    const rigel_codelet append = {.name = "append", .cpu = append_cpu};
    const rigel_layout layout = {.descriptor_size = sizeof(struct list),
                                 .arrays =
                                     &(rigel_array){offsetof(struct list, values), TILE_BYTES},
                                 .array_count = 1};
    for (uint32_t i = 0; i < TILES; i++) {
        must(rigel_register_custom(&tiles[i], "list", &(struct list){0}, &layout));
        must(rigel_submit(&append, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i)));
    }
    for (uint32_t i = 0; i < TILES; i++) {
        must(rigel_prefetch(tiles[i], 0));
        must(rigel_submit(&append, .data = {RIGEL_RW(tiles[i])}, .arg = NUMBER(i + 1)));
    }
    for (uint32_t i = 0; i < TILES; i++) {
        rigel_buffer buffer;
        must(rigel_acquire(tiles[i], RIGEL_READ, &buffer));
        const struct list *list = buffer.ptr;
        assert_true(list->length == TILE && list->values[0] == i &&
                    list->values[TILE - 1] == i + 1);
        must(rigel_release(tiles[i]));
    }
    assert_true(host_facts().bytes_read > 0);
    must(rigel_shutdown());
}

TEST(an_acquire_that_gives_up_on_the_disk_leaves_the_data) {
    start(room_for(ROOM, "RIGEL_NCPU=1"));
    spill_tiles();
    disk.holds_reads = true;
    must_fail(rigel_acquire_for(tiles[0], RIGEL_WRITE, NULL, 0.02), RIGEL_EBUSY, "time is up");
    disk.holds_reads = false;
    expect_tiles(0);
    must(rigel_shutdown());
}

static int read_late_cpu(const rigel_call *call) {
    struct latch *latch = pointer_in(call);
    await(latch->open);
    latch->entered = *element_of(&call->data[0], TILE - 1) == 7 ? 1 : 2;
    return 0;
}

TEST(a_task_that_has_timed_out_keeps_its_memory) {
    start(room_for(ROOM, "RIGEL_NCPU=2 RIGEL_LOG=off"));
    const rigel_codelet late = {.name = "late", .cpu = read_late_cpu, .timeout = 0.01};
    struct latch latch = {0};
    rigel_handle kept = numbers("kept", NULL, TILE);
    must(rigel_submit(&fill, .data = {RIGEL_W(kept)}, .arg = NUMBER(7)));
    must(rigel_submit(&late, .data = {RIGEL_RW(kept)}, .arg = POINTER(&latch)));
    must_fail(rigel_wait_all(), RIGEL_ETIMEOUT, "late");
    spill_tiles();
    latch.open = true;
    await(latch.entered);
    assert_int_equal(latch.entered, 1);
}

/* ---- The file -------------------------------------------------------------------------------- */

static size_t names_in(const char *folder) {
    size_t count = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry; (entry = readdir(listing));)
        count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

TEST(the_spill_file_has_no_name_and_goes_with_a_killed_process) {
    scratch_folder();
    for (int lacks_tmpfile = 0; lacks_tmpfile < 2; lacks_tmpfile++) {
        int status;
        disk.lacks_tmpfile = lacks_tmpfile;
        pid_t child = fork();
        if (child == 0) {
            start(room_for(ROOM, "RIGEL_NCPU=1"));
            make_tiles(tiles, TILES, 0);
            must(rigel_wait_all());
            assert_true(spill_file_facts().st_nlink == 0 && spill_file_facts().st_size > 0);
            raise(SIGKILL);
        }
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
        assert_int_equal(names_in(scratch_folder()), 0);
    }
}

TEST(a_loop_of_temporaries_reuses_the_file) {
    start(room_for(2, "RIGEL_NCPU=1"));
    for (int round = 0; round < 12; round++) {
        make_tiles(tiles, 4, 0);
        must(rigel_wait_all());
        for (size_t i = 0; i < 4; i++)
            must(rigel_unregister(tiles[i]));
    }
    assert_in_range(spill_file_facts().st_size, TILE_BYTES, 6 * TILE_BYTES);
    must(rigel_shutdown());
}

TEST(a_folder_that_cannot_be_used_is_refused_at_init) {
    set_environment("RIGEL_NCUDA=0 RIGEL_SPILL_DIR=/no/Such/folder");
    must_fail(rigel_init(NULL), RIGEL_ESYSTEM, "RIGEL_SPILL_DIR", "/no/Such/folder",
              "No such file");
    set_environment("RIGEL_NCUDA=0 RIGEL_SPILL_DIR=on");
    must_fail(rigel_init(NULL), RIGEL_EINVAL, "RIGEL_SPILL_DIR", "folder");
    set_environment("RIGEL_NCUDA=0 RIGEL_HOST_MEMORY=64");
    must_fail(rigel_init(NULL), RIGEL_EINVAL, "RIGEL_HOST_MEMORY", "64M");
    set_environment("RIGEL_NCUDA=0");
    must(rigel_init(&(rigel_config){.host_memory = 1 << 20, .spill_dir = scratch_folder()}));
    spill_tiles();
    assert_int_equal(host_facts().memory_limit, 1 << 20);
    must(rigel_shutdown());
}

TEST(the_statistics_and_the_trace_show_the_disk) {
    int status;
    char trace[1024];
    snprintf(trace, sizeof trace, "%s/trace", scratch_folder());
    capture_stderr();
    start(room_for(ROOM, format("RIGEL_NCPU=1 RIGEL_STATS=1 RIGEL_TRACE=%s", trace)));
    spill_tiles();
    must(rigel_shutdown());
    must_contain(captured(), "to disk", "from disk");
    must_contain(run_command(format("tr -cs ' -~' '\\n' <%s", trace), &status), "rigel-reader",
                 "rigel-pager", "read \"tile 0\"", "write \"tile");
}

/* ---- Bad disks ------------------------------------------------------------------------------- */

/* The tiles that were made keep their values, and the others are refused. Returns their number. */
static size_t count_refused(const char *reason) {
    size_t refused = 0;
    for (uint32_t i = 0; i < TILES; i++) {
        rigel_buffer buffer;
        rigel_status status = rigel_acquire(tiles[i], RIGEL_READ, &buffer);
        refused += status != RIGEL_OK;
        if (status) {
            must_contain(rigel_error_message(), reason, "spill file");
            continue;
        }
        for (size_t at = 0; at < TILE; at++)
            assert_int_equal(*element_of(&buffer, at), i);
        must(rigel_release(tiles[i]));
    }
    return refused;
}

TEST(a_full_disk_fails_the_tasks_that_find_no_room_and_loses_nothing) {
    start(room_for(ROOM, "RIGEL_NCPU=2"));
    disk.write_error = ENOSPC;
    make_tiles(tiles, TILES, 0);
    must_fail(rigel_wait_all(), RIGEL_ESYSTEM, "no room on the host", "No space left");
    assert_int_equal(count_refused("No space left"), TILES - ROOM);

    disk.write_error = 0;
    rigel_status status = RIGEL_ESYSTEM;
    while (status) { /* until the writes are tried again */
        for (uint32_t i = 0; i < TILES; i++)
            must(rigel_submit(&fill, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i)));
        if ((status = rigel_wait_all()))
            must_contain(rigel_error_message(), "No space left");
        sleep_ms(20);
    }
    expect_tiles(0);
    must(rigel_shutdown());
}

TEST(a_limit_on_the_size_of_files_is_an_error_and_no_signal) {
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = 4 * (rlim_t)TILE_BYTES + TILE_BYTES / 2;
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
    start(room_for(ROOM, "RIGEL_NCPU=2"));
    make_tiles(tiles, TILES, 0);
    must_fail(rigel_wait_all(), RIGEL_ESYSTEM, "File too large");
    assert_in_range(count_refused("File too large"), TILES - ROOM - 4, TILES - ROOM + 1);
}

DEVICE_TEST(a_full_disk_leaves_what_a_device_cannot_evict_there) {
    start_devices(1, "512K", room_for(4, "RIGEL_NCPU=1"));
    disk.write_error = ENOSPC;
    make_tiles(tiles, TILES, RIGEL_ON_GPU);
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "must evict", "No space left");
    disk.write_error = 0;
    for (uint32_t i = 0; i < 8; i++) {
        while (rigel_acquire(tiles[i], RIGEL_READ, NULL)) { /* until the writes are tried again */
            must_contain(rigel_error_message(), "no room on the host for the 128 KiB of");
            sleep_ms(20);
        }
        must(rigel_release(tiles[i]));
        assert_int_equal(value_of(tiles[i]), i);
    }
}

DEVICE_TEST(a_disk_that_fails_or_lies_gives_an_error_until_it_recovers) {
    start_devices(1, "512K", room_for(ROOM, "RIGEL_NCPU=1"));
    spill_tiles();
    disk.read_error = EIO;
    assert_true(count_refused("Input/output error") >= TILES - ROOM);
    must(rigel_submit(&dawdle, .data = {RIGEL_R(tiles[0])}, .arg = MILLISECONDS(0),
                      .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ESYSTEM, "\"tile 0\" is on the disk", "Input/output error");
    disk.read_error = 0;
    disk.spoils_reads = true;
    assert_true(count_refused("other bytes than were written") >= TILES - ROOM);
    disk.spoils_reads = false;
    expect_tiles(0);
    must(rigel_shutdown());
}

TEST(a_disk_that_hangs_is_reported) {
    start(room_for(ROOM, "RIGEL_NCPU=1 RIGEL_STALL_TIME=50ms"));
    capture_stderr();
    spill_tiles();
    disk.holds_reads = true;
    must(rigel_submit(&nothing, .data = {RIGEL_R(tiles[0])}));
    await(strstr(captured(), "\"tile 0\" has been on its way from the disk"));
    disk.holds_reads = false;
    must(rigel_shutdown());
}
