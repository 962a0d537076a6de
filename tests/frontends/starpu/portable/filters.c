/* Cutting data into pieces, at once or by a plan. */
#include "program.h"

typedef void filter_function(void *, void *, struct starpu_data_filter *, unsigned, unsigned);

static starpu_data_handle_t matrix(const int *values, int ld, int nx, int ny) {
    starpu_data_handle_t handle;
    starpu_matrix_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)values, ld, nx, ny,
                                sizeof *values);
    return handle;
}

static starpu_data_handle_t block(const int *values, int nx, int ny, int nz) {
    starpu_data_handle_t handle;
    starpu_block_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)values, nx, nx * ny, nx, ny, nz,
                               sizeof *values);
    return handle;
}

/* Adds to each piece its number, counted from 1, and unregisters the whole. */
static void number_pieces(starpu_data_handle_t whole, struct starpu_data_filter filter) {
    starpu_data_partition(whole, &filter);
    for (int i = 0; i < starpu_data_get_nb_children(whole); i++)
        insert_add(starpu_data_get_child(whole, i), i + 1);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    EQUAL(starpu_data_get_nb_children(whole), 0);
    starpu_data_unregister(whole);
}

static struct starpu_data_filter cut(filter_function *function, unsigned parts) {
    return (struct starpu_data_filter){.filter_func = function, .nchildren = parts};
}

PROGRAM(vector_filters) {
    int blocks[10] = {0}, listed[6] = {0}, listed_long[4] = {0}, divided[5] = {0};
    number_pieces(vector(blocks, 10), cut(starpu_vector_filter_block, 3));
    SHOW_INTS(blocks, "1 1 1 1 2 2 2 3 3 3");

    struct starpu_data_filter filter = cut(starpu_vector_filter_list, 3);
    filter.filter_arg_ptr = (uint32_t[]){1, 3, 2};
    number_pieces(vector(listed, 6), filter);
    SHOW_INTS(listed, "1 2 2 2 3 3");

    filter = cut(starpu_vector_filter_list_long, 2);
    filter.filter_arg_ptr = (long[]){3, 1};
    number_pieces(vector(listed_long, 4), filter);
    SHOW_INTS(listed_long, "1 1 1 2");

    filter = cut(starpu_vector_filter_divide_in_2, 2);
    filter.filter_arg = 2;
    number_pieces(vector(divided, 5), filter);
    SHOW_INTS(divided, "1 1 2 2 2");

    unsigned length;
    size_t offset;
    starpu_filter_nparts_compute_chunk_size_and_offset(11, 4, 8, 3, 5, &length, &offset);
    SHOW(length, 2);
    SHOW(offset, 360);
}

PROGRAM(matrix_and_block_filters) {
    int by_x[12] = {0}, by_y[12] = {0};
    number_pieces(matrix(by_x, 4, 3, 3), cut(starpu_matrix_filter_block, 2));
    SHOW_INTS(by_x, "1 1 2 0 1 1 2 0 1 1 2 0");
    number_pieces(matrix(by_y, 4, 3, 3), cut(starpu_matrix_filter_vertical_block, 2));
    SHOW_INTS(by_y, "1 1 1 0 1 1 1 0 2 2 2 0");

    int cubes[3][12] = {{0}};
    number_pieces(block(cubes[0], 3, 2, 2), cut(starpu_block_filter_block, 2));
    SHOW_INTS(cubes[0], "1 1 2 1 1 2 1 1 2 1 1 2");
    number_pieces(block(cubes[1], 2, 3, 2), cut(starpu_block_filter_vertical_block, 2));
    SHOW_INTS(cubes[1], "1 1 1 1 2 2 1 1 1 1 2 2");
    number_pieces(block(cubes[2], 2, 2, 3), cut(starpu_block_filter_depth_block, 2));
    SHOW_INTS(cubes[2], "1 1 1 1 1 1 1 1 2 2 2 2");
}

/* Halves the data with a shadow of 1, and only reads the pieces, since they overlap. */
static void show_shadowed_sums(starpu_data_handle_t whole, filter_function *function,
                               const char *wanted) {
    struct starpu_data_filter filter = cut(function, 2);
    filter.filter_arg_ptr = (void *)(uintptr_t)1;
    starpu_data_partition(whole, &filter);
    int sums[] = {sum_of(starpu_data_get_child(whole, 0)), sum_of(starpu_data_get_child(whole, 1))};
    SHOW_INTS(sums, wanted);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
}

PROGRAM(shadow_filters) {
    int values[20];
    count_up(values, COUNT(values));
    show_shadowed_sums(vector(values, 7), starpu_vector_filter_block_shadow, "10 18");
    show_shadowed_sums(matrix(values, 7, 6, 2), starpu_matrix_filter_block_shadow, "40 56");
    show_shadowed_sums(matrix(values, 3, 2, 6), starpu_matrix_filter_vertical_block_shadow,
                       "40 88");
    show_shadowed_sums(block(values, 4, 2, 2), starpu_block_filter_block_shadow, "84 96");
    show_shadowed_sums(block(values, 2, 4, 2), starpu_block_filter_vertical_block_shadow, "78 102");
    show_shadowed_sums(block(values, 2, 2, 4), starpu_block_filter_depth_block_shadow, "66 114");
}

PROGRAM(nested_filters) {
    int values[16] = {0};
    starpu_data_handle_t whole = matrix(values, 4, 4, 4);
    struct starpu_data_filter rows = cut(starpu_matrix_filter_vertical_block, 2);
    struct starpu_data_filter columns = cut(starpu_matrix_filter_block, 2);
    insert_add(whole, 10);
    starpu_data_map_filters(whole, 2, &rows, &columns);
    for (int i = 0; i < 4; i++)
        insert_add(starpu_data_get_sub_data(whole, 2, i / 2, i % 2), i);
    starpu_data_handle_t corner = starpu_data_get_sub_data(whole, 2, 1, 1);
    CHECK(corner == starpu_data_get_child(starpu_data_get_child(whole, 1), 1));
    CHECK(starpu_matrix_get_nx(corner) == 2 && starpu_matrix_get_ny(corner) == 2);

    OK(starpu_data_acquire(corner, STARPU_RW));
    EQUAL(starpu_matrix_get_local_ptr(corner), &values[10]);
    SHOW(starpu_matrix_get_local_ld(corner), 4);
    values[10] += 100;
    starpu_data_release(corner);

    starpu_data_partition(corner, &columns);
    insert_add(starpu_data_get_sub_data(whole, 3, 1, 1, 1), 20);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    insert_add(whole, -10);
    starpu_data_unregister(whole);
    SHOW_INTS(values, "0 0 1 1 0 0 1 1 2 2 103 23 2 2 3 23");
}

/* Piece i is the square of side filter_arg at place i of the diagonal. */
static void diagonal_tile(void *parent, void *child, struct starpu_data_filter *filter,
                          unsigned index, unsigned parts) {
    const struct starpu_matrix_interface *whole = parent;
    struct starpu_matrix_interface *tile = child;
    size_t side = filter->filter_arg, offset = index * side * (whole->ld + 1) * whole->elemsize;
    EQUAL(parts * side, whole->nx);
    tile->id = whole->id;
    tile->nx = tile->ny = side;
    tile->elemsize = whole->elemsize;
    tile->allocsize = side * side * whole->elemsize;
    if (whole->dev_handle) {
        tile->ptr = whole->ptr + offset;
        tile->ld = whole->ld;
        tile->dev_handle = whole->dev_handle;
        tile->offset = whole->offset + offset;
    }
}

static unsigned tiles_on_diagonal(struct starpu_data_filter *filter, starpu_data_handle_t whole) {
    return starpu_matrix_get_nx(whole) / filter->filter_arg;
}

static void cut_with_base(void *parent, void *child, struct starpu_data_filter *filter,
                          unsigned index, unsigned parts) {
    struct starpu_vector_interface *piece = child;
    starpu_vector_filter_block(parent, child, filter, index, parts);
    piece->slice_base = index * piece->nx;
}

BODY(store_positions) {
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[0]); i++)
        VECTOR(0)[i] = STARPU_VECTOR_GET_SLICE_BASE(buffers[0]) + i;
}

PROGRAM(own_filters) {
    int square[16] = {[3] = 7, [12] = 8};
    starpu_data_handle_t whole = matrix(square, 4, 4, 4);
    insert_add(whole, 1);
    number_pieces(whole, (struct starpu_data_filter){.filter_func = diagonal_tile,
                                                     .get_nchildren = tiles_on_diagonal,
                                                     .filter_arg = 2});
    SHOW_INTS(square, "2 2 1 8 2 2 1 1 1 1 3 3 9 1 3 3");

    struct starpu_codelet cl = {.cpu_funcs = {store_positions}, .nbuffers = 1, .modes = {STARPU_W}};
    struct starpu_data_filter filter = cut(cut_with_base, 3);
    int positions[6] = {0};
    whole = vector(positions, 6);
    starpu_data_partition(whole, &filter);
    for (int i = 0; i < 3; i++)
        OK(starpu_task_insert(&cl, STARPU_W, starpu_data_get_child(whole, i), 0));
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
    SHOW_INTS(positions, "0 1 2 3 4 5");
    OK(starpu_task_wait_for_all());
}

BODY(fill_with_length) {
    for (size_t i = 0; i < STARPU_VECTOR_GET_NX(buffers[0]); i++)
        VECTOR(0)[i] = STARPU_VECTOR_GET_NX(buffers[0]);
}

PROGRAM(pieces_with_no_home) {
    static struct starpu_codelet cl = {.cpu_funcs = {fill_with_length}, .nbuffers = 1};
    struct starpu_data_filter filter = cut(starpu_vector_filter_block, 3);
    starpu_data_handle_t whole = vector(NULL, 10);
    starpu_data_partition(whole, &filter);
    for (int i = 0; i < 3; i++)
        OK(starpu_task_insert(&cl, STARPU_W, starpu_data_get_child(whole, i), 0));
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    SHOW(sum_of(whole), 34);
    starpu_data_unregister(whole);

    /* A piece that is read first starts from the neutral value. */
    static struct starpu_codelet neutral_cl = {
        .cpu_funcs = {fill_with_length}, .nbuffers = 1, .modes = {STARPU_W}};
    whole = vector(NULL, 10);
    starpu_data_set_reduction_methods(whole, NULL, &neutral_cl);
    starpu_data_partition(whole, &filter);
    for (int i = 0; i < 3; i++)
        SHOW(sum_of(starpu_data_get_child(whole, i)), i ? 9 : 16);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
}

BODY(choose_lengths) {
    linger();
    *(uint32_t *)arg = 3;
}

PROGRAM(partition_waits_for_earlier_tasks) {
    static struct starpu_codelet cl = {
        .cpu_funcs = {choose_lengths}, .nbuffers = 1, .modes = {STARPU_RW}};
    int values[4] = {0};
    uint32_t lengths[] = {2, 1};
    struct starpu_data_filter filter = cut(starpu_vector_filter_list, 2);
    filter.filter_arg_ptr = lengths;
    starpu_data_handle_t whole = vector(values, 4);
    OK(starpu_task_insert(&cl, STARPU_RW, whole, STARPU_CL_ARGS_NFREE, lengths, sizeof lengths, 0));
    starpu_data_partition(whole, &filter);
    SHOW(starpu_vector_get_nx(starpu_data_get_child(whole, 0)), 3);
    starpu_data_unpartition(whole, STARPU_MAIN_RAM);
    starpu_data_unregister(whole);
}

/* ---- Plans ----------------------------------------------------------------------------------- */

static void plan(starpu_data_handle_t whole, filter_function *function,
                 starpu_data_handle_t halves[2]) {
    struct starpu_data_filter filter = cut(function, 2);
    starpu_data_partition_plan(whole, &filter, halves);
}

PROGRAM(plans_switch_by_themselves) {
    int values[8] = {0};
    starpu_data_handle_t whole = matrix(values, 4, 4, 2), columns[2], rows[2], quarters[2];
    plan(whole, starpu_matrix_filter_block, columns);
    plan(whole, starpu_matrix_filter_vertical_block, rows);
    plan(rows[1], starpu_matrix_filter_block, quarters);
    insert_add(whole, 1);
    insert_add(columns[1], 10);
    insert_add(rows[0], 100);
    int sums[] = {sum_of(columns[0]), sum_of(rows[1]), sum_of(whole), sum_of(columns[1])};
    SHOW_INTS(sums, "204 24 448 244");
    insert_add(quarters[0], 1000);
    insert_add(columns[0], 1);

    OK(starpu_data_acquire(rows[1], STARPU_RW));
    values[7] = 0;
    starpu_data_release(rows[1]);
    SHOW(sum_of(quarters[1]), 11);
    insert_add(quarters[1], 5);
    starpu_data_partition_clean(rows[1], 2, quarters);
    starpu_data_partition_clean(whole, 2, rows);
    starpu_data_partition_clean(whole, 2, columns);
    starpu_data_unregister(whole);
    SHOW_INTS(values, "102 102 111 111 1002 1002 16 5");
}

PROGRAM(plans_switched_by_hand) {
    int values[4] = {0};
    starpu_data_handle_t whole = matrix(values, 2, 2, 2), columns[2], rows[2];
    plan(whole, starpu_matrix_filter_block, columns);
    plan(whole, starpu_matrix_filter_vertical_block, rows);
    for (int round = 0; round < 2; round++) {
        insert_add(whole, 1);
        starpu_data_partition_submit(whole, 2, columns);
        insert_add(columns[1], 10);
        starpu_data_unpartition_submit(whole, 2, columns, -1);
        starpu_data_partition_submit(whole, 2, rows);
        insert_add(rows[1], 100);
        starpu_data_unpartition_submit(whole, 2, rows, STARPU_MAIN_RAM);
    }
    starpu_data_partition_clean(whole, 2, columns);
    starpu_data_partition_clean(whole, 2, rows);
    starpu_data_unregister(whole);
    SHOW_INTS(values, "2 22 202 222");
}

PROGRAM(plans_for_reading) {
    int values[4] = {1, 2, 3, 4};
    starpu_data_handle_t whole = matrix(values, 2, 2, 2), columns[2], rows[2];
    plan(whole, starpu_matrix_filter_block, columns);
    plan(whole, starpu_matrix_filter_vertical_block, rows);
    starpu_data_partition_readonly_submit(whole, 2, columns);
    starpu_data_partition_readonly_submit(whole, 2, rows);
    int sums[] = {sum_of(columns[0]), sum_of(rows[1]), sum_of(whole)};
    SHOW_INTS(sums, "4 7 10");
    starpu_data_unpartition_submit(whole, 2, rows, -1);

    starpu_data_partition_readwrite_upgrade_submit(whole, 2, columns);
    insert_add(columns[0], 10);
    starpu_data_unpartition_readonly_submit(whole, 2, columns, -1);
    SHOW(sum_of(whole), 30);
    SHOW(sum_of(columns[0]), 24);
    starpu_data_unpartition_submit(whole, 2, columns, -1);
    insert_add(whole, 100);
    starpu_data_partition_clean(whole, 2, columns);
    starpu_data_partition_clean(whole, 2, rows);
    starpu_data_unregister(whole);
    SHOW_INTS(values, "111 102 113 104");
}

PROGRAM(a_whole_is_read_beside_an_invalidated_piece) {
    int values[4];
    count_up(values, COUNT(values));
    starpu_data_handle_t whole = vector(values, COUNT(values)), halves[2];
    starpu_data_partition_plan(
        whole,
        &(struct starpu_data_filter){.filter_func = starpu_vector_filter_block, .nchildren = 2},
        halves);
    insert_add(halves[0], 10);
    insert_add(halves[1], 10);
    starpu_data_invalidate_submit(halves[0]);
    insert_add(whole, 100);
    starpu_data_partition_clean(whole, 2, halves);
    starpu_data_unregister(whole);
    SHOW(values[2] + values[3], 225);
}
