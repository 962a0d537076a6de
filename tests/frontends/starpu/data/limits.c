/* The limit of main memory, and data without a home that is spilled to disk. */
#include "cells.h"

enum {
    KIB = 1 << 10,
    LIMIT = 1024 * KIB,
    TILE = 256 * KIB,
    COUNTED = STARPU_MALLOC_COUNT,
    STRICT = STARPU_MALLOC_COUNT | STARPU_MALLOC_NORECLAIM
};

static struct box tile;

static void start_limited(bool spills, const char *assignments) {
    tile = box_of(KIND(MATRIX), 2, (uint32_t[]){4 * KIB, 16}, 0);
    start_starpu(format("RIGEL_HOST_MEMORY=1M RIGEL_LOG=error RIGEL_SIM=sm_90 %s %s",
                        spills ? format("RIGEL_SPILL_DIR=%s", enter_scratch_folder()) : "",
                        assignments));
}

static starpu_data_handle_t written(struct box box) {
    starpu_data_handle_t handle = register_box(box, NULL);
    insert_set(ON_CPU, handle, box, 0);
    OK(starpu_task_wait_for_all());
    return handle;
}

/* ---- The limit ------------------------------------------------------------------------------- */

TEST(main_memory_has_no_limit_unless_it_is_given_one) {
    start_starpu("");
    assert_int_equal(starpu_memory_get_total(STARPU_MAIN_RAM), -1);
    assert_int_equal(starpu_memory_get_available(STARPU_MAIN_RAM), -1);
    starpu_data_handle_t handle = written(box_of(KIND(VECTOR), 1, &(uint32_t){KIB}, 0));
    assert_int_equal(starpu_memory_get_used(STARPU_MAIN_RAM), KIB * sizeof(int));
    starpu_data_unregister(handle);
    assert_int_equal(starpu_memory_get_used(STARPU_MAIN_RAM), 0);
    starpu_shutdown();
}

TEST(an_allocation_that_counts_is_refused_past_the_limit) {
    void *kept, *more;
    start_limited(false, "");
    written(tile);
    OK(starpu_malloc_flags(&kept, LIMIT / 2, STRICT));
    assert_int_equal(starpu_memory_get_total(STARPU_MAIN_RAM), LIMIT);
    assert_int_equal(starpu_memory_get_used(STARPU_MAIN_RAM), 3 * TILE);
    assert_int_equal(starpu_memory_get_available(STARPU_MAIN_RAM), TILE);
    assert_int_equal(starpu_memory_get_total_all_nodes(),
                     LIMIT + starpu_memory_get_total(ON_DEVICE));
    capture_stderr();
    assert_int_equal(starpu_malloc_flags(&more, TILE + 1, STRICT), -ENOMEM);
    assert_int_equal(starpu_malloc_flags(&more, TILE + 1, COUNTED), -ENOMEM);
    assert_int_equal(starpu_malloc_flags(&more, TILE + 1, COUNTED | STARPU_MEMORY_WAIT), -ENOMEM);
    assert_int_equal(starpu_malloc_on_node_flags(STARPU_MAIN_RAM, TILE + 1, STRICT), 0);
    must_contain(captured(), "limited to 1048576, and 786432 are in use");

    OK(starpu_malloc_flags(&more, LIMIT, COUNTED | STARPU_MEMORY_OVERFLOW));
    assert_int_equal(starpu_memory_get_available(STARPU_MAIN_RAM), 0);
    OK(starpu_free_flags(more, LIMIT, COUNTED));
    OK(starpu_malloc(&more, LIMIT));
    OK(starpu_free_noflag(more, LIMIT));
    OK(starpu_free_flags(kept, LIMIT / 2, STRICT));
    OK(starpu_malloc_flags(&more, LIMIT - TILE, STRICT));
    OK(starpu_free_flags(more, LIMIT - TILE, STRICT));
    starpu_shutdown();
}

static void free_later(void *memory) {
    sleep_ms(5);
    OK(starpu_free_flags(memory, LIMIT, COUNTED));
}

TEST(an_allocation_waits_for_the_task_that_makes_room) {
    void *memory;
    start_limited(false, "");
    OK(starpu_malloc_flags(&memory, LIMIT, COUNTED));
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&(int){0}),
                          STARPU_CALLBACK_WITH_ARG_NFREE, free_later, memory, 0));
    OK(starpu_malloc_flags(&memory, LIMIT, COUNTED | STARPU_MEMORY_WAIT));
    OK(starpu_free_flags(memory, LIMIT, COUNTED));
    starpu_shutdown();
}

TEST(data_that_can_be_spilled_stands_in_the_way_only_without_reclaiming) {
    void *memory;
    start_limited(true, "");
    written(tile);
    capture_stderr();
    assert_int_equal(starpu_malloc_flags(&memory, LIMIT, STRICT), -ENOMEM);
    OK(starpu_malloc_flags(&memory, LIMIT, COUNTED));
    OK(starpu_free_flags(memory, LIMIT, COUNTED));
    starpu_shutdown();
}

TEST(the_display_has_the_figures_of_each_node) {
    start_limited(false, "");
    written(tile);
    insert_check(ON_DEVICE, written(tile), tile, 0);
    OK(starpu_task_wait_for_all());
    capture_stderr();
    starpu_data_display_memory_stats();
    must_contain(captured(), "524288 bytes in use, a limit of 1048576; 2 of 2 handles",
                 format("%zu bytes in use", device_facts(0).memory_used), "1 of 2 handles",
                 "at most 524288 bytes in main memory, 0 written");
    starpu_shutdown();
}

/* ---- Spilling -------------------------------------------------------------------------------- */

/* Sends all other data to the disk. */
static void crowd_out(void) {
    starpu_data_handle_t others[LIMIT / TILE];
    OK(starpu_task_wait_for_all());
    for (size_t i = 0; i < COUNT(others); i++)
        OK(starpu_data_acquire(others[i] = register_box(tile, NULL), STARPU_W));
    for (size_t i = 0; i < COUNT(others); i++) {
        starpu_data_release(others[i]);
        starpu_data_unregister(others[i]);
    }
}

static void end_spilled(void) {
    rigel_host_info host;
    must(rigel_get_host(&host));
    assert_true(host.bytes_read > 0 && host.memory_peak <= LIMIT);
    starpu_shutdown();
}

TEST(spilled_data_is_acquired_and_copied) {
    start_limited(true, "");
    starpu_data_handle_t handle = written(tile), copy = register_box(tile, NULL), snapshot;
    crowd_out();
    acquire_and_check(handle, tile, 0);
    for (int node = 0; node < 2; node++) {
        crowd_out();
        OK(starpu_data_acquire_on_node(handle, node, STARPU_RW));
        check_cells(starpu_data_get_interface_on_node(handle, (unsigned)node), &tile, node);
        set_cells(starpu_data_get_interface_on_node(handle, (unsigned)node), &tile, node + 1);
        starpu_data_release_on_node(handle, node);
    }
    crowd_out();
    OK(starpu_data_cpy(copy, handle, true, NULL, NULL));
    crowd_out();
    OK(starpu_data_dup_ro(&snapshot, copy, true));
    starpu_data_set_sequential_consistency_flag(copy, false);
    crowd_out();
    acquire_and_check(copy, tile, 2);
    insert_check(ON_DEVICE, snapshot, tile, 2);
    OK(starpu_task_wait_for_all());
    end_spilled();
}

TEST(spilled_data_is_packed_and_unpacked_without_an_acquire) {
    void *packed;
    starpu_ssize_t bytes;
    start_limited(false, "");
    assert_true(starpu_disk_register(&starpu_disk_unistd_ops, (void *)enter_scratch_folder(), -1) >
                0);
    starpu_data_handle_t from = written(tile), to = written(tile);
    insert_mark(ON_CPU, from, tile, 0);
    crowd_out();
    OK(starpu_data_pack(from, &packed, &bytes));
    OK(starpu_data_unpack(to, packed, (size_t)bytes));
    crowd_out();
    acquire_and_check(to, tile, 1);
    end_spilled();
}

BODY(mark_in_main_memory) {
    check_cells(buffers[0], &tile, 0);
    set_cells(buffers[0], &tile, 1);
}

TEST(a_task_on_a_device_gets_spilled_data_in_main_memory) {
    struct starpu_codelet cl = {.cpu_funcs = {mark_in_main_memory},
                                .nbuffers = 1,
                                .specific_nodes = 1,
                                .nodes = {STARPU_MAIN_RAM}};
    start_limited(true, "");
    starpu_data_handle_t handle = written(tile);
    insert_check(ON_DEVICE, handle, tile, 0);
    crowd_out();
    OK(starpu_task_insert(&cl, STARPU_RW, handle, STARPU_EXECUTE_ON_WORKER, worker_on(ON_DEVICE),
                          0));
    crowd_out();
    acquire_and_check(handle, tile, 1);
    end_spilled();
}

TEST(a_whole_that_is_larger_than_memory_is_used_by_pieces) {
    struct starpu_data_filter rows = {.filter_func = starpu_matrix_filter_vertical_block,
                                      .nchildren = 8};
    start_limited(true, "");
    struct box box = narrowed(tile, 1, 0, 8 * 16);
    starpu_data_handle_t whole = register_box(box, NULL);
    starpu_data_partition(whole, &rows);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    for (int round = 0; round < 3; round++) {
        starpu_data_partition(whole, &rows);
        for (unsigned i = 0; i < 8; i++) {
            starpu_data_handle_t piece = starpu_data_get_child(whole, i);
            if (round == 0 || i == 0)
                insert_set(i % 2, piece, narrowed(box, 1, 16 * i, 16), round);
            else
                insert_mark(i % 2, piece, narrowed(box, 1, 16 * i, 16), round - 1);
        }
        if (round == 1)
            starpu_data_invalidate(starpu_data_get_child(whole, 0));
        starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    }
    starpu_data_invalidate(whole);
    starpu_data_unregister(whole);
    end_spilled();
}

TEST(spilled_pieces_keep_their_cells_beside_an_invalidated_one) {
    struct starpu_data_filter rows = {.filter_func = starpu_matrix_filter_vertical_block,
                                      .nchildren = 2};
    start_limited(true, "");
    starpu_data_handle_t whole = written(tile), halves[2];
    starpu_data_partition(whole, &rows);
    starpu_data_invalidate_submit(starpu_data_get_child(whole, 0));
    crowd_out();
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_partition_plan(whole, &rows, halves);
    crowd_out();
    OK(starpu_data_acquire_on_node(halves[1], STARPU_ACQUIRE_NO_NODE, STARPU_W));
    starpu_data_release_on_node(halves[1], STARPU_ACQUIRE_NO_NODE);
    acquire_and_check(halves[1], narrowed(tile, 1, 8, 8), 0);
    end_spilled();
}

/* The last cut leaves gaps along three axes, and the others give no boxes of Rigel's. */
TEST(pieces_of_any_shape_are_spilled) {
    start_limited(true, "");
    struct box box = box_of(KIND(NDIM), 4, (uint32_t[]){64, 16, 8, 8}, 0);
    starpu_data_handle_t whole = written(box), piece = whole;
    struct box part = box;
    int marks = 0;
    for (unsigned axis = 0; axis < 3; axis++) {
        starpu_data_partition(piece,
                              &(struct starpu_data_filter){.filter_func = starpu_ndim_filter_block,
                                                           .nchildren = 2,
                                                           .filter_arg = axis});
        piece = starpu_data_get_child(piece, 1);
        part = narrowed(part, axis, part.nn[axis] / 2, part.nn[axis] / 2);
        for (unsigned step = 0; step < 3; step++) {
            crowd_out();
            insert_mark(step % 2, piece, part, marks++);
        }
    }
    crowd_out();
    acquire_and_check(piece, part, marks);
    acquire_and_check(starpu_data_get_child(whole, 0), narrowed(box, 0, 0, 32), 0);
    end_spilled();
}

static void acquire_loosely_without_cpus(void) {
    start_limited(true, "STARPU_NCPU=0");
    starpu_data_handle_t handle = written(tile);
    starpu_data_set_sequential_consistency_flag(handle, false);
    OK(starpu_data_acquire_cb(handle, STARPU_R, NULL, NULL));
    starpu_task_wait_for_all();
}

TEST(a_device_does_not_touch_host_memory_that_may_be_spilled) {
    must_contain(must_die(acquire_loosely_without_cpus), "may be spilled",
                 "sequential consistency");
}
