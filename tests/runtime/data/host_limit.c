/* Past the limit on host memory, a task waits for as long as room may come, and otherwise fails. */
#include "spilling.h"

#include <dlfcn.h>
#include <pthread.h>
#include <rigel/ext.h>
#include <unistd.h>

enum {
    TILES = 16
};

static rigel_handle tiles[TILES];

static void start_without_folder(int room, const char *more) {
    start(format("RIGEL_HOST_MEMORY=%dB %s", room * TILE_BYTES, more));
}

TEST(without_a_folder_the_limit_is_an_error_that_says_what_to_set) {
    start_without_folder(4, "RIGEL_NCPU=1");
    static uint32_t own[8 * TILE];
    must(rigel_submit(&fill, .data = {RIGEL_W(numbers("own", own, COUNT(own)))}, .arg = NUMBER(1)));
    make_tiles(tiles, TILES, 0);
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "no room on the host for the 128 KiB of \"tile 4\"",
              "RIGEL_HOST_MEMORY allows 512 KiB", "RIGEL_SPILL_DIR", "12 tasks");
    assert_int_equal(value_of(tiles[3]), 3);
    assert_int_equal(host_facts().memory_used, 4 * TILE_BYTES);

    must(rigel_unregister(tiles[0]));
    must(rigel_submit(&fill, .data = {RIGEL_W(tiles[9])}, .arg = NUMBER(9)));
    assert_int_equal(value_of(tiles[9]), 9);
    must(rigel_shutdown());
}

/* All the fills are ready at once, and the sequential program needs one tile at a time. */
TEST(tasks_wait_for_the_room_that_unregisters_will_make) {
    start_without_folder(2, "RIGEL_NCPU=3");
    for (uint32_t i = 0; i < 200; i++) {
        rigel_handle temporary = numbers("temporary", NULL, TILE);
        must(rigel_submit(&fill, .data = {RIGEL_W(temporary)}, .arg = NUMBER(i)));
        must(rigel_submit(&dawdle, .data = {RIGEL_R(temporary)},
                          .arg = MILLISECONDS(i % 50 ? 0 : 20)));
        must(rigel_unregister_async(temporary));
    }
    must(rigel_wait_all());
    assert_true(host_facts().memory_used == 0 &&
                host_facts().memory_peak <= 2 * (size_t)TILE_BYTES);
    must(rigel_shutdown());
}

DEVICE_TEST(only_what_the_host_has_used_counts) {
    start_devices(1, "8M", format("RIGEL_NCPU=1 RIGEL_HOST_MEMORY=%dB", 2 * TILE_BYTES));
    rigel_handle whole = numbers("whole", NULL, (size_t)TILES * TILE);
    must(rigel_partition(whole, tiles, &(rigel_grid){.parts = {TILES}}));
    must(rigel_submit(&fill, .data = {RIGEL_W(whole)}, .arg = NUMBER(5), .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    assert_int_equal(host_facts().memory_used, 0);
    for (int round = 0; round < 3; round++)
        assert_int_equal(value_of(tiles[3]) + value_of(tiles[8]), 10);
    must_fail(rigel_acquire(tiles[9], RIGEL_READ, NULL), RIGEL_ENOMEM, "\"whole[9]\"");
    must(rigel_shutdown());
}

TEST(memory_that_is_trimmed_counts_no_longer) {
    start_without_folder(1, "RIGEL_NCPU=1");
    for (size_t i = 0; i < 3; i++) {
        must(rigel_acquire(tiles[i] = numbers("tile", NULL, TILE), RIGEL_WRITE, NULL));
        must(rigel_trim(tiles[i]));
        must(rigel_release(tiles[i]));
    }
    must(rigel_submit(&fill, .data = {RIGEL_W(tiles[0])}, .arg = NUMBER(1)));
    must(rigel_wait_all());
    assert_int_equal(host_facts().memory_used, TILE_BYTES);
    must(rigel_shutdown());
}

TEST(operands_that_cannot_all_be_in_memory_fail_their_task_alone) {
    start(room_for(2, "RIGEL_NCPU=2"));
    make_tiles(tiles, 4, 0);
    must(rigel_submit(&nothing, .data = {RIGEL_R(tiles[0]), RIGEL_R(tiles[1]), RIGEL_R(tiles[2])},
                      .priority = 1));
    must(rigel_submit(&copy, .data = {RIGEL_R(tiles[1]), RIGEL_W(tiles[3])}));
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "\"tile 0\" and 2 more operands", "256 KiB");
    assert_int_equal(value_of(tiles[3]), 1);
    must(rigel_shutdown());
}

/* ---- Holds and parents ----------------------------------------------------------------------- */

static void hold_all_the_room(const char *more) {
    start(room_for(2, more));
    make_tiles(tiles, 3, 0);
    must(rigel_wait_all());
    for (size_t i = 0; i < 2; i++)
        must(rigel_acquire(tiles[i], RIGEL_READ, NULL));
}

TEST(a_task_waits_for_the_room_that_a_hold_has) {
    hold_all_the_room("RIGEL_NCPU=1");
    must(rigel_submit(&add, .data = {RIGEL_RW(tiles[2])}, .arg = NUMBER(5)));
    sleep_ms(50);
    must(rigel_release(tiles[0]));
    assert_int_equal(value_of(tiles[2]), 7);
    must(rigel_release(tiles[1]));
    must(rigel_shutdown());
}

TEST(a_thread_that_waits_for_the_room_of_its_own_holds_is_told_at_once) {
    hold_all_the_room("RIGEL_NCPU=1 RIGEL_STALL_TIME=1h");
    must_fail(rigel_acquire(tiles[2], RIGEL_READ, NULL), RIGEL_ENOMEM, "\"tile 2\"",
              "hold on \"tile 0\"", "and 1 more");
    must(rigel_submit(&nothing, .data = {RIGEL_R(tiles[2])}));
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "hold on \"tile 0\"");
    must(rigel_release(tiles[0]));
    assert_int_equal(value_of(tiles[2]), 2);
}

static void *wait_for_all(void *unused) {
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "hold on \"tile 0\"");
    return unused;
}

TEST(room_that_another_thread_keeps_is_given_up_on_after_the_stall_time) {
    pthread_t other;
    hold_all_the_room("RIGEL_NCPU=1 RIGEL_STALL_TIME=50ms");
    must(rigel_submit(&nothing, .data = {RIGEL_R(tiles[2])}));
    pthread_create(&other, NULL, wait_for_all, NULL);
    pthread_join(other, NULL);
}

static int parent_cpu(const rigel_call *call) {
    rigel_handle own = numbers("own", NULL, TILE);
    must(rigel_submit(&copy, .data = {RIGEL_R(*(const rigel_handle *)call->arg), RIGEL_W(own)}));
    must(rigel_submit(&add, .data = {RIGEL_RW(own)}, .arg = NUMBER(100)));
    must(rigel_submit(&copy, .data = {RIGEL_R(own), RIGEL_W(*(const rigel_handle *)call->arg)}));
    return rigel_unregister(own) ? rigel_fail(rigel_error_message()) : 0;
}

static const rigel_codelet parent = {.name = "parent", .cpu = parent_cpu};

/* If every parent that fits were started, none would have room for its child. */
TEST(parents_leave_room_for_their_children) {
    start(room_for(8, "RIGEL_NCPU=2 RIGEL_STALL_TIME=1h"));
    make_tiles(tiles, TILES, 0);
    must(rigel_wait_all());
    for (size_t i = 0; i < TILES; i++)
        must(rigel_submit(&parent, .data = {RIGEL_RW(tiles[i])}, .arg = RIGEL_VALUE(tiles[i])));
    for (uint32_t i = 0; i < TILES; i++)
        assert_int_equal(value_of(tiles[i]), i + 100);
    must(rigel_shutdown());
}

TEST(a_child_that_needs_the_room_of_its_parent_fails) {
    start(room_for(1, "RIGEL_NCPU=2 RIGEL_STALL_TIME=1h"));
    make_tiles(tiles, 1, 0);
    must(rigel_submit(&parent, .data = {RIGEL_RW(tiles[0])}, .arg = RIGEL_VALUE(tiles[0])));
    assert_int_not_equal(rigel_wait_all(), RIGEL_OK);
    must_contain(rigel_error_message(), "no room on the host", "\"own\"", "by task \"parent\"");
}

/* ---- The cgroup ------------------------------------------------------------------------------ */

static bool has_made_up_cgroup;

FILE *fopen(const char *path, const char *mode) {
    __typeof__(&fopen) real = __extension__(__typeof__(&fopen)) dlsym(RTLD_NEXT, "fopen");
    char other[1024];
    if (!has_made_up_cgroup ||
        (strcmp(path, "/proc/self/cgroup") != 0 && strcmp(path, "/proc/self/mountinfo") != 0))
        return real(path, mode);
    snprintf(other, sizeof other, "%s%s", scratch_folder(), strrchr(path, '/'));
    return real(other, mode);
}

static void put(const char *name, const char *text) {
    FILE *file = fopen(format("%s/new", scratch_folder()), "we");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
    assert_int_equal(
        rename(format("%s/new", scratch_folder()), format("%s/%s", scratch_folder(), name)), 0);
}

static void take_of_cgroup(int tile_count) {
    put("memory.stat", format("anon %d\nfile 99999999\nshmem 0\n", tile_count * TILE_BYTES));
}

/* It has room for 64 tiles, one of which is the margin. */
static void make_up_cgroup(void) {
    put("cgroup", "0::/\n");
    put("mountinfo", format("29 23 0:26 / %s rw - cgroup2 cgroup2 rw\n", scratch_folder()));
    put("memory.max", format("%d\n", 64 * TILE_BYTES));
    has_made_up_cgroup = true;
}

TEST(the_default_limit_is_what_the_cgroup_has_left) {
    make_up_cgroup();
    start("RIGEL_NCPU=1");
    for (int i = 0; i < 3; i++) {
        take_of_cgroup(60 + i);
        make_tiles(&tiles[i], 1, 0);
        must(rigel_wait_all());
    }
    take_of_cgroup(63);
    make_tiles(&tiles[3], 1, 0);
    must_fail(rigel_wait_all(), RIGEL_ENOMEM, "the cgroup's limit of 8 MiB leaves Rigel 384 KiB",
              "RIGEL_SPILL_DIR");

    take_of_cgroup(20); /* the program has freed its own memory */
    make_tiles(tiles, TILES, 0);
    must(rigel_wait_all());
    must(rigel_shutdown());

    take_of_cgroup(64);
    start("RIGEL_NCPU=1 RIGEL_HOST_MEMORY=all");
    make_tiles(tiles, TILES, 0);
    assert_true(host_facts().memory_limit == SIZE_MAX);
    must(rigel_shutdown());
}

TEST(a_folder_alone_makes_a_job_spill_within_its_cgroup) {
    make_up_cgroup();
    take_of_cgroup(59);
    start(format("RIGEL_NCPU=2 RIGEL_SPILL_DIR=%s", scratch_folder()));
    make_tiles(tiles, TILES, 0);
    for (uint32_t i = 0; i < TILES; i++)
        assert_int_equal(value_of(tiles[i]), i);
    assert_int_equal(host_facts().memory_peak, 4 * TILE_BYTES);
    must(rigel_shutdown());
}
