/* Wholes and pieces that lack contents, and snapshots. */
#include "cells.h"

static struct starpu_data_filter rows = {.filter_func = starpu_matrix_filter_vertical_block,
                                         .nchildren = 2};
static struct starpu_data_filter columns = {.filter_func = starpu_matrix_filter_block,
                                            .nchildren = 2};
static struct box box, top, bottom;

static starpu_data_handle_t start_with_square(void) {
    start_starpu("RIGEL_SIM=sm_90");
    box = box_of(KIND(MATRIX), 2, (uint32_t[]){4, 4}, 0);
    top = narrowed(box, 1, 0, 2);
    bottom = narrowed(box, 1, 2, 2);
    return register_box(box, NULL);
}

TEST(unpartition_without_a_node_leaves_the_data_where_it_is) {
    starpu_data_handle_t whole = start_with_square();
    starpu_data_partition(whole, &rows);
    insert_set(ON_DEVICE, starpu_data_get_child(whole, 0), top, 1);
    insert_set(ON_DEVICE, starpu_data_get_child(whole, 1), bottom, 1);
    starpu_data_unpartition(whole, -1);
    assert_int_equal(starpu_data_get_nb_children(whole), 0);
    assert_int_equal(device_facts(0).bytes_out, 0);
    acquire_and_check(whole, box, 1);
    starpu_shutdown();
}

/* ---- Gaps ------------------------------------------------------------------------------------ */

static atomic_int checks;

/* The cells that have a value are those of the bottom half, and of the left half. */
static void check_three_quarters(void *interface) {
    int *cells;
    struct box local = box_in(interface, &cells);
    for (size_t i = 0; i < 16; i++)
        if (i >= 8 || i % 4 < 2)
            assert_int_equal(cells[cell_number(&local, i)], i + MARK);
    checks++;
}

BODY(check_in_task) {
    check_three_quarters(buffers[0]);
}

TEST(a_whole_is_read_although_a_piece_was_invalidated) {
    static struct starpu_codelet cl = {.cpu_funcs = {check_in_task}, .nbuffers = 1};
    starpu_data_handle_t whole = start_with_square(), halves[2], sides[2];
    starpu_data_partition_plan(whole, &rows, halves);
    starpu_data_partition_plan(whole, &columns, sides);
    for (unsigned way = 0; way < 4; way++) {
        insert_set(ON_DEVICE, whole, box, 1);
        (way % 2 ? starpu_data_invalidate : starpu_data_invalidate_submit)(halves[0]);
        insert_set(ON_DEVICE, sides[0], narrowed(box, 0, 0, 2), 1);
        if (way == 3) {
            starpu_data_partition_clean(whole, 2, halves);
            starpu_data_partition_clean(whole, 2, sides);
        }
        if (way == 2) {
            OK(starpu_data_acquire(whole, STARPU_R));
            check_three_quarters(starpu_data_get_interface_on_node(whole, STARPU_MAIN_RAM));
            starpu_data_release(whole);
        } else {
            OK(starpu_task_insert(&cl, STARPU_R, whole, STARPU_EXECUTE_ON_WORKER,
                                  worker_on(way % 2), 0));
        }
    }
    starpu_data_unregister(whole);
    assert_int_equal(checks, 4);
    capture_stderr();
    starpu_shutdown();
    assert_string_equal(captured(), "");
}

TEST(a_piece_without_contents_or_an_init_codelet_is_not_read) {
    starpu_data_handle_t whole = start_with_square(), halves[2];
    starpu_data_partition_plan(whole, &rows, halves);
    insert_set(ON_CPU, halves[1], bottom, 0);
    capture_stderr();
    assert_int_equal(starpu_task_insert(&increment, STARPU_RW, halves[0], 0), -EINVAL);
    assert_int_equal(starpu_data_acquire(halves[0], STARPU_R), -EINVAL);
    assert_int_equal(occurrences(captured(), "has not been written"), 2);
    starpu_shutdown();
}

static void check_first_cell(starpu_data_handle_t matrix, int value, int calls) {
    OK(starpu_data_acquire(matrix, STARPU_R));
    assert_int_equal(*(int *)starpu_matrix_get_local_ptr(matrix), value);
    starpu_data_release(matrix);
    assert_int_equal(init_calls, calls);
}

TEST(a_piece_without_contents_is_started_by_its_wholes_init_codelet) {
    starpu_data_handle_t whole = start_with_square(), halves[2];
    starpu_data_partition_plan(whole, &rows, halves);
    set_sum_methods(whole);
    OK(starpu_task_insert(&increment, STARPU_RW, halves[0], 0));
    check_first_cell(halves[0], 1, 1);
    check_first_cell(halves[1], 0, 2);
    insert_set(ON_DEVICE, whole, box, 1);
    starpu_data_invalidate_submit(halves[0]);
    check_first_cell(halves[0], 0, 3);
    acquire_and_check(halves[1], bottom, 1);
    starpu_data_partition_clean(whole, 2, halves);

    starpu_data_partition(whole, &rows);
    starpu_data_invalidate(starpu_data_get_child(whole, 1));
    check_first_cell(starpu_data_get_child(whole, 1), 0, 4);
    for (unsigned i = 0; i < 2; i++)
        starpu_data_invalidate(starpu_data_get_child(whole, i));
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    check_first_cell(whole, 0, 5);
    starpu_shutdown();
}

/* ---- Snapshots ------------------------------------------------------------------------------- */

static starpu_data_handle_t snapshot_of(starpu_data_handle_t source, bool async) {
    starpu_data_handle_t snapshot;
    OK(starpu_data_dup_ro(&snapshot, source, async));
    return snapshot;
}

TEST(unchanged_data_has_one_snapshot_until_its_last_unregister) {
    starpu_data_handle_t source = start_with_square();
    insert_set(ON_DEVICE, source, box, 0);
    starpu_data_handle_t first = snapshot_of(source, true);
    insert_check(ON_CPU, source, box, 0);
    acquire_and_check(source, box, 0);
    assert_ptr_equal(snapshot_of(source, false), first);
    assert_ptr_equal(snapshot_of(source, true), first);
    starpu_data_unregister_submit(first);
    starpu_data_unregister(first);
    acquire_and_check(first, box, 0);
    starpu_data_unregister(first);

    starpu_data_handle_t second = snapshot_of(source, true);
    starpu_data_unregister(source);
    acquire_and_check(second, box, 0);
    starpu_data_unregister(second);
    starpu_shutdown();
}

static void write_in_task(starpu_data_handle_t handle, int marks) {
    insert_set(ON_DEVICE, handle, box, marks);
}

static void write_in_acquire(starpu_data_handle_t handle, int marks) {
    OK(starpu_data_acquire(handle, STARPU_W));
    set_cells(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM), &box, marks);
    starpu_data_release(handle);
}

static void write_in_pieces(starpu_data_handle_t handle, int marks) {
    starpu_data_partition(handle, &rows);
    insert_set(ON_CPU, starpu_data_get_child(handle, 0), top, marks);
    insert_set(ON_CPU, starpu_data_get_child(handle, 1), bottom, marks);
    starpu_data_unpartition(handle, -1);
}

TEST(a_write_to_either_end_brings_a_new_snapshot) {
    void (*writes[])(starpu_data_handle_t, int) = {write_in_task, write_in_acquire,
                                                   write_in_pieces};
    starpu_data_unregister(start_with_square());
    for (size_t way = 0; way < COUNT(writes); way++) {
        starpu_data_handle_t source = register_box(box, NULL);
        write_in_task(source, 0);
        writes[way](snapshot_of(source, true), 5);
        starpu_data_handle_t before = snapshot_of(source, true);
        writes[way](source, 1);
        acquire_and_check(snapshot_of(source, true), box, 1);
        acquire_and_check(before, box, 0);
    }
    starpu_shutdown();
}

static void write_a_shared_snapshot(void) {
    starpu_data_handle_t source = start_with_square();
    write_in_task(source, 0);
    snapshot_of(source, true);
    NAMED(starpu_data_acquire(snapshot_of(source, true), STARPU_RW));
}

TEST(a_shared_snapshot_is_not_written) {
    must_contain(must_die(write_a_shared_snapshot), "read-only", "starpu_data_dup_ro");
}
