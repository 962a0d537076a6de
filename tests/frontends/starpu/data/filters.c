/* The filters of tensors and n-dimensional arrays, and those that pick slices of any dense data. */
#include "cells.h"

#define F(name) starpu_##name
#define WITH_OPS(name, ops) starpu_##name, starpu_##ops##_child_ops

enum way {
    CUTS,
    SHADOWS,
    PICKS
};

/* Of length 5: a cut gives 3 and 2, shadows of 1 give 4 and 3, and picks start at index 2. */
static const struct example {
    enum way way;
    enum starpu_data_interface_id kind, kind_of_pieces;
    size_t rank;
    int axis; /* -1 for each one that the filter allows */
    starpu_rigel_filter *function;
    starpu_rigel_piece_ops *ops;
} examples[] = {
    {PICKS, KIND(MATRIX), KIND(VECTOR), 2, 1,
     WITH_OPS(matrix_filter_pick_vector_y, matrix_filter_pick_vector)},
    {PICKS, KIND(BLOCK), KIND(MATRIX), 3, 1,
     WITH_OPS(block_filter_pick_matrix_y, block_filter_pick_matrix)},
    {PICKS, KIND(BLOCK), KIND(MATRIX), 3, 2,
     WITH_OPS(block_filter_pick_matrix_z, block_filter_pick_matrix)},
    {CUTS, KIND(TENSOR), KIND(TENSOR), 4, 0, F(tensor_filter_block), NULL},
    {CUTS, KIND(TENSOR), KIND(TENSOR), 4, 1, F(tensor_filter_vertical_block), NULL},
    {CUTS, KIND(TENSOR), KIND(TENSOR), 4, 2, F(tensor_filter_depth_block), NULL},
    {CUTS, KIND(TENSOR), KIND(TENSOR), 4, 3, F(tensor_filter_time_block), NULL},
    {SHADOWS, KIND(TENSOR), KIND(TENSOR), 4, 0, F(tensor_filter_block_shadow), NULL},
    {SHADOWS, KIND(TENSOR), KIND(TENSOR), 4, 1, F(tensor_filter_vertical_block_shadow), NULL},
    {SHADOWS, KIND(TENSOR), KIND(TENSOR), 4, 2, F(tensor_filter_depth_block_shadow), NULL},
    {SHADOWS, KIND(TENSOR), KIND(TENSOR), 4, 3, F(tensor_filter_time_block_shadow), NULL},
    {PICKS, KIND(TENSOR), KIND(BLOCK), 4, 1,
     WITH_OPS(tensor_filter_pick_block_y, tensor_filter_pick_block)},
    {PICKS, KIND(TENSOR), KIND(BLOCK), 4, 2,
     WITH_OPS(tensor_filter_pick_block_z, tensor_filter_pick_block)},
    {PICKS, KIND(TENSOR), KIND(BLOCK), 4, 3,
     WITH_OPS(tensor_filter_pick_block_t, tensor_filter_pick_block)},
    {CUTS, KIND(NDIM), KIND(NDIM), 5, -1, F(ndim_filter_block), NULL},
    {SHADOWS, KIND(NDIM), KIND(NDIM), 5, -1, F(ndim_filter_block_shadow), NULL},
    {CUTS, KIND(NDIM), KIND(TENSOR), 4, -1, WITH_OPS(ndim_filter_to_tensor, ndim_filter_to_tensor)},
    {CUTS, KIND(NDIM), KIND(BLOCK), 3, -1, WITH_OPS(ndim_filter_to_block, ndim_filter_to_block)},
    {CUTS, KIND(NDIM), KIND(MATRIX), 2, -1, WITH_OPS(ndim_filter_to_matrix, ndim_filter_to_matrix)},
    {CUTS, KIND(NDIM), KIND(VECTOR), 1, 0, WITH_OPS(ndim_filter_to_vector, ndim_filter_to_vector)},
    {PICKS, KIND(NDIM), KIND(NDIM), 5, -1, F(ndim_filter_pick_ndim), NULL},
    {PICKS, KIND(NDIM), KIND(NDIM), 1, 0, F(ndim_filter_pick_ndim), NULL},
    {PICKS, KIND(NDIM), KIND(TENSOR), 5, -1,
     WITH_OPS(ndim_filter_5d_pick_tensor, ndim_filter_pick_tensor)},
    {PICKS, KIND(NDIM), KIND(BLOCK), 4, -1,
     WITH_OPS(ndim_filter_4d_pick_block, ndim_filter_pick_block)},
    {PICKS, KIND(NDIM), KIND(MATRIX), 3, -1,
     WITH_OPS(ndim_filter_3d_pick_matrix, ndim_filter_pick_matrix)},
    {PICKS, KIND(NDIM), KIND(VECTOR), 2, -1,
     WITH_OPS(ndim_filter_2d_pick_vector, ndim_filter_pick_vector)},
    {PICKS, KIND(NDIM), KIND(VARIABLE), 1, 0,
     WITH_OPS(ndim_filter_1d_pick_variable, ndim_filter_pick_variable)},
};

static struct box piece_of(struct box box, const struct example *example, size_t axis,
                           uint32_t id) {
    box.kind = example->kind_of_pieces;
    if (example->way != PICKS)
        return example->way == CUTS ? narrowed(box, axis, 3 * id, 3 - id)
                                    : narrowed(box, axis, 2 * id, 4 - id);
    box = narrowed(box, axis, 2 + id, 1);
    for (box.rank--; axis < box.rank; axis++) {
        box.nn[axis] = box.nn[axis + 1];
        box.ldn[axis] = box.ldn[axis + 1];
    }
    return box;
}

static void run_example(const struct example *example, size_t axis, unsigned gaps, bool has_home) {
    uint32_t nn[] = {2, 3, 2, 3, 2};
    nn[axis] = 5;
    struct box box = box_of(example->kind, example->rank, nn, gaps);
    int *memory = has_home ? numbered(&box) : NULL;
    starpu_data_handle_t whole = register_box(box, memory);
    insert_set(ON_DEVICE, whole, box, 0);
    struct starpu_data_filter filter = {
        example->function, 2, NULL, example->ops, (unsigned)axis, (void *)(uintptr_t)example->way};
    starpu_data_partition(whole, &filter);
    for (uint32_t id = 0; id < 2; id++) {
        starpu_data_handle_t piece = starpu_data_get_child(whole, id);
        for (int step = 0; step < 3; step++)
            if (example->way == SHADOWS)
                insert_check((unsigned)step % 2, piece, piece_of(box, example, axis, id), 0);
            else
                insert_mark((id + (unsigned)step) % 2, piece, piece_of(box, example, axis, id),
                            step);
    }
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);

    int *cells;
    OK(starpu_data_acquire(whole, STARPU_R));
    struct box local = box_in(starpu_data_get_interface_on_node(whole, STARPU_MAIN_RAM), &cells);
    for (uint32_t at = 0; at < 5; at++) {
        struct box slice = narrowed(box, axis, at, 1), local_slice = narrowed(local, axis, at, 1);
        bool is_marked = example->way == CUTS || (example->way == PICKS && at / 2 == 1);
        for (size_t i = 0; i < cell_count(&slice); i++)
            assert_int_equal(cells[cell_number(&local_slice, i)],
                             cell_number(&slice, i) + (is_marked ? 3 * MARK : 0));
    }
    starpu_data_release(whole);
    starpu_data_unregister(whole);
    free(memory);
}

TEST(each_filter_gives_its_cells_on_each_node) {
    start_starpu("RIGEL_SIM=sm_90");
    for (const struct example *example = examples; example < examples + COUNT(examples);
         example++) {
        bool skips_first = example->way == PICKS && example->kind_of_pieces != KIND(NDIM);
        for (int axis = 0; axis < (int)example->rank; axis++) {
            if (example->axis < 0 ? axis == 0 && skips_first : axis != example->axis)
                continue;
            run_example(example, (size_t)axis, 0, false);
            for (size_t i = 0; i < 3; i++)
                run_example(example, (size_t)axis, (unsigned[]){0, 0x6, 0x1e}[i], true);
        }
    }
    starpu_shutdown();
}

static void pick_one(struct box box, starpu_rigel_filter *function, starpu_rigel_piece_ops *ops) {
    uint32_t at[] = {1, 0, 2, 1, 1};
    struct box cell = {.kind = KIND(VARIABLE)};
    for (size_t axis = 0; axis < box.rank; axis++)
        cell.first += (size_t)at[axis] * box.ldn[axis];
    int *memory = numbered(&box);
    starpu_data_handle_t whole = register_box(box, memory);
    starpu_data_partition(whole, &(struct starpu_data_filter){function, 1, NULL, ops, 0, at});
    insert_mark(ON_DEVICE, starpu_data_get_child(whole, 0), cell, 0);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
    assert_int_equal(memory[cell.first], cell.first + MARK);
    free(memory);
}

static const uint32_t lengths[] = {4, 4, 4, 4, 2};

TEST(one_variable_is_picked) {
    start_starpu("RIGEL_SIM=sm_90");
    pick_one(box_of(KIND(TENSOR), 4, lengths, 0xe),
             WITH_OPS(tensor_filter_pick_variable, tensor_filter_pick_variable));
    pick_one(box_of(KIND(NDIM), 5, lengths, 0),
             WITH_OPS(ndim_filter_pick_variable, ndim_filter_pick_variable));
    pick_one(box_of(KIND(NDIM), 0, lengths, 0),
             WITH_OPS(ndim_filter_to_variable, ndim_filter_to_variable));
    starpu_shutdown();
}

TEST(an_array_is_cut_along_all_its_axes) {
    start_starpu("RIGEL_SIM=sm_90");
    struct box box = box_of(KIND(NDIM), 4, lengths, 0);
    struct starpu_data_filter filters[4];
    for (unsigned axis = 0; axis < 4; axis++)
        filters[axis] = (struct starpu_data_filter){
            .filter_func = F(ndim_filter_block), .nchildren = 2, .filter_arg = axis};
    starpu_data_handle_t whole = register_box(box, NULL);
    starpu_data_map_filters_array(whole, 4, filters);
    for (unsigned i = 0; i < 16; i++) {
        starpu_data_handle_t piece = whole;
        struct box part = box;
        for (unsigned axis = 0; axis < 4; axis++) {
            piece = starpu_data_get_child(piece, i >> axis & 1);
            part = narrowed(part, axis, 2 * (i >> axis & 1), 2);
        }
        insert_set(i % 2, piece, part, 0);
        insert_mark(i / 2 % 2, piece, part, 0);
    }
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    insert_check(ON_DEVICE, whole, box, 1);
    starpu_data_unregister(whole);
    starpu_shutdown();
}

TEST(cuts_along_the_last_two_axes_switch_on_the_device) {
    start_starpu("RIGEL_SIM=sm_90");
    struct box box = box_of(KIND(TENSOR), 4, lengths, 0);
    starpu_data_handle_t whole = register_box(box, NULL), pieces[2][2];
    starpu_data_partition_plan(
        whole,
        &(struct starpu_data_filter){.filter_func = F(tensor_filter_depth_block), .nchildren = 2},
        pieces[0]);
    starpu_data_partition_plan(
        whole,
        &(struct starpu_data_filter){.filter_func = F(tensor_filter_time_block), .nchildren = 2},
        pieces[1]);
    insert_set(ON_DEVICE, whole, box, 0);
    for (uint32_t i = 0; i < 4; i++)
        insert_mark(ON_DEVICE, pieces[i / 2][i % 2], narrowed(box, 2 + i / 2, i % 2 * 2, 2),
                    (int)i / 2);
    insert_check(ON_DEVICE, whole, box, 2);
    OK(starpu_task_wait_for_all());
    assert_int_equal(device_facts(0).bytes_in + device_facts(0).bytes_out, 0);
    starpu_shutdown();
}

/* ---- Mistakes -------------------------------------------------------------------------------- */

static void cut_cube(starpu_rigel_filter *function, starpu_rigel_piece_ops *ops, unsigned axis) {
    start_starpu("");
    starpu_data_partition(register_box(box_of(KIND(NDIM), 3, lengths, 0), NULL),
                          &(struct starpu_data_filter){function, 2, NULL, ops, axis, NULL});
}

static void cut_a_fourth_axis(void) {
    cut_cube(F(ndim_filter_block), NULL, 3);
}

static void cut_to_another_rank(void) {
    cut_cube(WITH_OPS(ndim_filter_to_matrix, ndim_filter_to_matrix), 0);
}

static void forget_the_child_ops(void) {
    cut_cube(F(ndim_filter_3d_pick_matrix), NULL, 1);
}

static void pick_along_the_first_axis(void) {
    cut_cube(WITH_OPS(ndim_filter_3d_pick_matrix, ndim_filter_pick_matrix), 0);
}

TEST(a_filter_needs_its_dimension) {
    must_contain(must_die(cut_a_fourth_axis), "names dimension 3, and the array has 3");
}

TEST(a_filter_needs_its_rank) {
    must_contain(must_die(cut_to_another_rank), "arrays of 2 dimensions, and this one has 3");
}

TEST(a_filter_needs_its_child_ops) {
    must_contain(must_die(forget_the_child_ops), "set its get_child_ops");
}

TEST(a_matrix_needs_adjacent_elements) {
    must_contain(must_die(pick_along_the_first_axis), "4 apart along its first dimension");
}
