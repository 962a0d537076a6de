/* Pieces with shadows stay on the devices while they are only read, and may still be written. */
#include "cells.h"

enum {
    SIDE = 34, /* with shadows of 1, each of the pieces is 10 long, and starts 8 after the last */
    PIECES = 4,
    ROUNDS = 3
};

static struct box box;
static starpu_data_handle_t whole, pieces[PIECES];

static struct starpu_data_filter shadows(size_t axis) {
    return (struct starpu_data_filter){.filter_func =
                                           axis ? starpu_matrix_filter_vertical_block_shadow
                                                : starpu_matrix_filter_block_shadow,
                                       .nchildren = PIECES,
                                       .filter_arg_ptr = (void *)1};
}

static struct box shadowed(struct box of, size_t axis, unsigned id) {
    return narrowed(of, axis, 8 * id, 10);
}

static void start_on_the_device(void) {
    start_starpu("RIGEL_SIM=sm_90,sm_90");
    box = box_of(KIND(MATRIX), 2, (uint32_t[]){SIDE, SIDE}, 0);
    whole = register_box(box, NULL);
    insert_set(ON_DEVICE, whole, box, 0);
}

static void plan(size_t axis) {
    struct starpu_data_filter filter = shadows(axis);
    starpu_data_partition_plan(whole, &filter, pieces);
}

static void end_without_traffic(void) {
    OK(starpu_task_wait_for_all());
    assert_int_equal(device_facts(0).bytes_in + device_facts(0).bytes_out, 0);
    starpu_data_unregister(whole);
    starpu_shutdown();
}

TEST(planned_shadows_are_read_where_the_data_is) {
    start_on_the_device();
    for (size_t axis = 0; axis < 2; axis++) {
        plan(axis);
        for (int round = 0; round < ROUNDS; round++) {
            int marks = (int)axis * ROUNDS + round;
            insert_mark(ON_DEVICE, whole, box, marks);
            OK(starpu_data_prefetch_on_node(pieces[0], ON_DEVICE, round));
            for (unsigned i = 0; i < PIECES; i++)
                insert_check(ON_DEVICE, pieces[i], shadowed(box, axis, i), marks + 1);
        }
        starpu_data_partition_clean(whole, PIECES, pieces);
    }
    end_without_traffic();
}

TEST(shadows_along_two_axes_are_read_where_the_data_is) {
    start_on_the_device();
    for (int round = 0; round < ROUNDS; round++) {
        starpu_data_map_filters_array(whole, 2,
                                      (struct starpu_data_filter[]){shadows(0), shadows(1)});
        for (unsigned x = 0; x < PIECES; x++)
            for (unsigned y = 0; y < PIECES; y++)
                insert_check(ON_DEVICE, starpu_data_get_sub_data(whole, 2, x, y),
                             shadowed(shadowed(box, 0, x), 1, y), round);
        starpu_data_unpartition(whole, ON_DEVICE);
        insert_mark(ON_DEVICE, whole, box, round);
    }
    end_without_traffic();
}

TEST(a_piece_with_shadows_is_found_and_evicted_on_the_device) {
    start_on_the_device();
    plan(0);
    OK(starpu_data_fetch_on_node(pieces[1], 2, false));
    assert_true(starpu_data_is_on_node(pieces[1], 2));
    struct box cells = shadowed(box, 0, 1);
    check_cells(starpu_data_get_interface_on_node(pieces[1], 2), &cells, 0);
    OK(starpu_task_wait_for_all());
    OK(starpu_data_evict_from_node(pieces[1], 2));
    assert_false(starpu_data_is_on_node(pieces[1], 2));
    starpu_shutdown();
}

TEST(only_the_borders_of_shadows_travel_between_devices) {
    starpu_data_handle_t halves[2];
    start_on_the_device();
    starpu_data_partition_plan(
        whole,
        &(struct starpu_data_filter){.filter_func = starpu_matrix_filter_vertical_block,
                                     .nchildren = 2},
        halves);
    plan(1);
    uint64_t before = 0;
    for (int round = 0; round < ROUNDS; round++) {
        OK(starpu_task_wait_for_all());
        before = device_facts(0).bytes_in + device_facts(1).bytes_in;
        for (unsigned i = 0; i < 2; i++)
            insert_mark(1 + i, halves[i], narrowed(box, 1, i * SIDE / 2, SIDE / 2), round);
        for (unsigned i = 0; i < PIECES; i++)
            insert_check(1 + i / 2, pieces[i], shadowed(box, 1, i), round + 1);
    }
    OK(starpu_task_wait_for_all());
    assert_int_equal(device_facts(0).bytes_in + device_facts(1).bytes_in - before,
                     sizeof(int) * SIDE * 2);
    starpu_shutdown();
}

TEST(a_piece_with_shadows_can_be_written_after_it_was_read) {
    start_on_the_device();
    plan(1);
    for (unsigned i = 0; i < PIECES; i++)
        insert_check(ON_DEVICE, pieces[i], shadowed(box, 1, i), 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned i = 0; i < PIECES; i++)
            insert_mark(ON_DEVICE, pieces[i], shadowed(box, 1, i), round);
        for (unsigned i = 0; i < PIECES; i++)
            insert_check(ON_DEVICE, pieces[i], shadowed(box, 1, i), round + 1);
    }
    starpu_data_partition_clean(whole, PIECES, pieces);
    acquire_and_check(whole, box, ROUNDS);
    starpu_data_unregister(whole);
    starpu_shutdown();
}

TEST(a_reader_that_is_held_back_does_not_block_a_neighbours_writer) {
    int value = 0;
    start_on_the_device();
    plan(1);
    starpu_data_handle_t gate = register_int(&value);
    struct starpu_codelet cl = {.cpu_funcs = {increment.cpu_funcs[0]}, .nbuffers = 2};
    OK(starpu_data_acquire(gate, STARPU_RW));
    OK(starpu_task_insert(&cl, STARPU_RW, gate, STARPU_R, pieces[0], 0));
    insert_mark(ON_DEVICE, pieces[1], shadowed(box, 1, 1), 0);
    acquire_and_check(pieces[1], shadowed(box, 1, 1), 1);
    starpu_data_release(gate);
    starpu_data_unregister(gate);
    assert_int_equal(value, 1);
    starpu_shutdown();
}
