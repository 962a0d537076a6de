/* The built-in interfaces: what bodies see of them, their accessors, and packing. */
#include "program.h"

static void run_on(starpu_data_handle_t handle, starpu_cpu_func_t body) {
    struct starpu_codelet cl = {.cpu_funcs = {body}, .nbuffers = 1, .modes = {STARPU_RW}};
    OK(starpu_task_insert(&cl, STARPU_RW, handle, 0));
    OK(starpu_task_wait_for_all());
}

struct record {
    char name[5];
    double weight;
};

BODY(edit_record) {
    const struct starpu_variable_interface *raw = buffers[0];
    CHECK(raw->id == STARPU_VARIABLE_INTERFACE_ID && raw->elemsize == sizeof(struct record));
    EQUAL(STARPU_VARIABLE_GET_ELEMSIZE(raw), sizeof(struct record));
    struct record *record = (struct record *)raw->ptr;
    record->weight += strlen(record->name);
}

BODY(double_shorts) {
    const struct starpu_vector_interface *raw = buffers[0];
    CHECK(raw->id == STARPU_VECTOR_INTERFACE_ID && raw->nx == 3 && raw->allocsize == 6);
    CHECK(raw->dev_handle + raw->offset == raw->ptr && STARPU_VECTOR_GET_SLICE_BASE(raw) == 0);
    EQUAL(STARPU_VECTOR_GET_DEV_HANDLE(raw) + STARPU_VECTOR_GET_OFFSET(raw), raw->ptr);
    EQUAL(STARPU_VECTOR_GET_ELEMSIZE(raw), sizeof(short));
    for (size_t i = 0; i < raw->nx; i++)
        ((short *)raw->ptr)[i] *= 2;
}

PROGRAM(variable_and_vector) {
    struct record record = {"four", 1.0};
    starpu_data_handle_t handle;
    starpu_variable_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)&record, sizeof record);
    EQUAL(starpu_variable_get_elemsize(handle), sizeof record);
    EQUAL(starpu_variable_get_local_ptr(handle), &record);
    EQUAL(starpu_data_get_interface_id(handle), STARPU_VARIABLE_INTERFACE_ID);
    run_on(handle, edit_record);
    starpu_data_unregister(handle);
    SHOW(record.weight, 5);

    short shorts[] = {1, 2, 3, 4};
    starpu_vector_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)shorts, 3, sizeof *shorts);
    int facts[] = {starpu_vector_get_nx(handle), starpu_vector_get_elemsize(handle),
                   starpu_vector_get_allocsize(handle), starpu_data_get_size(handle)};
    SHOW_INTS(facts, "3 2 6 6");
    const struct starpu_vector_interface *home =
        starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM);
    CHECK(home->ptr == (uintptr_t)shorts && starpu_vector_get_local_ptr(handle) == home->ptr);
    run_on(handle, double_shorts);
    starpu_data_unregister(handle);
    SHOW(1000 * shorts[0] + 100 * shorts[1] + 10 * shorts[2] + shorts[3], 2464);

    handle = vector(facts, 0);
    insert_add(handle, 1);
    SHOW(sum_of(handle), 0);
    starpu_data_unregister(handle);
}

BODY(number_matrix) {
    int *values = (int *)STARPU_MATRIX_GET_PTR(buffers[0]);
    EQUAL(STARPU_MATRIX_GET_ELEMSIZE(buffers[0]), sizeof(int));
    for (size_t y = 0; y < STARPU_MATRIX_GET_NY(buffers[0]); y++)
        for (size_t x = 0; x < STARPU_MATRIX_GET_NX(buffers[0]); x++)
            values[x + y * STARPU_MATRIX_GET_LD(buffers[0])] += 10 * (y + 1) + x;
}

BODY(number_block) {
    int *values = (int *)STARPU_BLOCK_GET_PTR(buffers[0]);
    size_t ldy = STARPU_BLOCK_GET_LDY(buffers[0]), ldz = STARPU_BLOCK_GET_LDZ(buffers[0]);
    EQUAL(STARPU_BLOCK_GET_ELEMSIZE(buffers[0]), sizeof(int));
    for (size_t z = 0; z < STARPU_BLOCK_GET_NZ(buffers[0]); z++)
        for (size_t y = 0; y < STARPU_BLOCK_GET_NY(buffers[0]); y++)
            for (size_t x = 0; x < STARPU_BLOCK_GET_NX(buffers[0]); x++)
                values[x + y * ldy + z * ldz] += 100 * (z + 1) + 10 * y + x;
}

PROGRAM(matrix_and_block) {
    int matrix[8] = {[3] = -1, [7] = -1};
    starpu_data_handle_t handle;
    starpu_matrix_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)matrix, 4, 3, 2, sizeof(int));
    int matrix_facts[] = {starpu_matrix_get_nx(handle), starpu_matrix_get_ny(handle),
                          starpu_matrix_get_local_ld(handle), starpu_matrix_get_elemsize(handle),
                          starpu_data_get_size(handle)};
    SHOW_INTS(matrix_facts, "3 2 4 4 24");
    EQUAL(starpu_matrix_get_local_ptr(handle), matrix);
    run_on(handle, number_matrix);
    starpu_data_unregister(handle);
    SHOW_INTS(matrix, "10 11 12 -1 20 21 22 -1");

    /* The planes are no whole number of rows apart. */
    int block[14] = {[2] = -1, [6] = -1};
    starpu_block_data_register(&handle, STARPU_MAIN_RAM, (uintptr_t)block, 3, 7, 2, 2, 2,
                               sizeof(int));
    int block_facts[] = {starpu_block_get_nx(handle),        starpu_block_get_ny(handle),
                         starpu_block_get_nz(handle),        starpu_block_get_local_ldy(handle),
                         starpu_block_get_local_ldz(handle), starpu_block_get_elemsize(handle),
                         starpu_data_get_size(handle)};
    SHOW_INTS(block_facts, "2 2 2 3 7 4 32");
    EQUAL(starpu_block_get_local_ptr(handle), block);
    EQUAL(starpu_data_get_interface_id(handle), STARPU_BLOCK_INTERFACE_ID);
    run_on(handle, number_block);
    starpu_data_unregister(handle);
    SHOW_INTS(block, "100 101 -1 110 111 0 -1 200 201 0 210 211 0 0");
}

PROGRAM(void_data_orders_tasks) {
    struct starpu_codelet cl = {.cpu_funcs = {note_cl.cpu_funcs[0]},
                                .nbuffers = STARPU_VARIABLE_NBUFFERS};
    starpu_data_handle_t token;
    starpu_void_data_register(&token);
    SHOW(starpu_data_get_size(token), 0);
    OK(starpu_data_acquire(token, STARPU_RW));
    const char *steps[] = {"r", "r", "w", "r", "w", "w"};
    for (int i = 0; i < COUNT(steps); i++)
        OK(starpu_task_insert(&cl, *steps[i] == 'r' ? STARPU_R : STARPU_W, token,
                              STARPU_CL_ARGS_NFREE, steps[i], (size_t)2, 0));
    linger();
    note("release");
    starpu_data_release(token);
    starpu_data_unregister(token);
    SHOW_NOTES("release r r w r w w");
    OK(starpu_task_wait_for_all());
}

static void pack_into(starpu_data_handle_t from, starpu_data_handle_t to, const char *wanted) {
    void *packed;
    starpu_ssize_t size;
    int values[4];
    insert_add(from, 10);
    OK(starpu_data_acquire(from, STARPU_R));
    OK(starpu_data_pack(from, &packed, &size));
    starpu_data_release(from);
    EQUAL(size, sizeof values);
    memcpy(values, packed, sizeof values);
    SHOW_INTS(values, wanted);
    OK(starpu_data_acquire(to, STARPU_W));
    OK(starpu_data_unpack(to, packed, size)); /* which frees it */
    starpu_data_release(to);
    EQUAL(sum_of(to), values[0] + values[1] + values[2] + values[3]);
    starpu_data_unregister(from);
    starpu_data_unregister(to);
}

PROGRAM(pack_and_unpack) {
    int values[8], target[8] = {0};
    starpu_data_handle_t from, to;
    count_up(values, 8);
    pack_into(vector(values, 4), vector(NULL, 4), "10 11 12 13");

    count_up(values, 8);
    starpu_matrix_data_register(&from, STARPU_MAIN_RAM, (uintptr_t)values, 4, 2, 2, sizeof(int));
    starpu_matrix_data_register(&to, STARPU_MAIN_RAM, (uintptr_t)target, 3, 2, 2, sizeof(int));
    pack_into(from, to, "10 11 14 15");
    SHOW_INTS(target, "10 11 0 14 15 0 0 0");

    count_up(values, 8);
    starpu_block_data_register(&from, STARPU_MAIN_RAM, (uintptr_t)values, 2, 4, 1, 2, 2,
                               sizeof(int));
    starpu_block_data_register(&to, -1, 0, 1, 2, 1, 2, 2, sizeof(int));
    pack_into(from, to, "10 12 14 16");
}

/* ---- Sparse matrices. Each body adds 100 * row + 10 * column to the entries. ----------------- */

#ifdef STARPU_CSR_GET_NNZ

BODY(number_csr) {
    const uint32_t *rows = STARPU_CSR_GET_ROWPTR(buffers[0]),
                   *columns = STARPU_CSR_GET_COLIND(buffers[0]);
    uint32_t first = STARPU_CSR_GET_FIRSTENTRY(buffers[0]), count = STARPU_CSR_GET_NROW(buffers[0]);
    EQUAL(rows[count] - first, STARPU_CSR_GET_NNZ(buffers[0]));
    for (uint32_t row = 0; row < count; row++)
        for (uint32_t i = rows[row] - first; i < rows[row + 1] - first; i++)
            ((int *)STARPU_CSR_GET_NZVAL(buffers[0]))[i] += 100 * row + 10 * columns[i];
}

BODY(number_bcsr) {
    const uint32_t *rows = STARPU_BCSR_GET_ROWPTR(buffers[0]),
                   *columns = STARPU_BCSR_GET_COLIND(buffers[0]);
    uint32_t area = STARPU_BCSR_GET_R(buffers[0]) * STARPU_BCSR_GET_C(buffers[0]);
    for (uint32_t row = 0; row < STARPU_BCSR_GET_NROW(buffers[0]); row++)
        for (uint32_t i = rows[row] * area; i < rows[row + 1] * area; i++)
            ((int *)STARPU_BCSR_GET_NZVAL(buffers[0]))[i] += 100 * row + 10 * columns[i / area];
}

BODY(number_coo) {
    for (uint32_t i = 0; i < STARPU_COO_GET_NVALUES(buffers[0]); i++)
        ((int *)STARPU_COO_GET_VALUES(buffers[0]))[i] +=
            100 * STARPU_COO_GET_ROWS(buffers[0])[i] + 10 * STARPU_COO_GET_COLUMNS(buffers[0])[i];
}

PROGRAM(sparse_csr) {
    int values[] = {1, 2, 3, 4, 5};
    uint32_t columns[] = {0, 2, 1, 0, 3}, rows[] = {0, 2, 3, 3, 5};
    starpu_data_handle_t handle;
    starpu_csr_data_register(&handle, STARPU_MAIN_RAM, 5, 4, (uintptr_t)values, columns, rows, 0,
                             sizeof(int));
    CHECK(starpu_csr_get_nnz(handle) == 5 && starpu_csr_get_local_rowptr(handle) == rows);
    run_on(handle, number_csr);
    struct starpu_data_filter halves = {.filter_func = starpu_csr_filter_vertical_block,
                                        .nchildren = 2};
    starpu_data_partition(handle, &halves);
    starpu_data_handle_t lower = starpu_data_get_child(handle, 1);
    SHOW(starpu_csr_get_nrow(lower), 2);
    SHOW(starpu_csr_get_firstentry(lower), 3);
    run_on(lower, number_csr);
    starpu_data_unpartition(handle, STARPU_MAIN_RAM);
    starpu_data_unregister(handle);
    SHOW_INTS(values, "1 22 113 404 465");
}

PROGRAM(sparse_bcsr_and_coo) {
    int values[] = {1, 2, 3, 4, 5, 6};
    uint32_t columns[] = {0, 2, 1}, starts[] = {0, 2, 3}, rows[] = {0, 1, 3};
    starpu_data_handle_t handle;
    starpu_bcsr_data_register(&handle, STARPU_MAIN_RAM, 3, 2, (uintptr_t)values, columns, starts, 0,
                              1, 2, sizeof(int));
    run_on(handle, number_bcsr);
    struct starpu_data_filter blocks = {
        .filter_func = starpu_bcsr_filter_canonical_block,
        .get_nchildren = starpu_bcsr_filter_canonical_block_get_nchildren,
        .get_child_ops = starpu_bcsr_filter_canonical_block_child_ops};
    starpu_data_partition(handle, &blocks);
    SHOW(starpu_data_get_nb_children(handle), 3);
    insert_add(starpu_data_get_child(handle, 1), 1000);
    starpu_data_unpartition(handle, STARPU_MAIN_RAM);
    starpu_data_unregister(handle);
    SHOW_INTS(values, "1 2 1023 1024 115 116");

    int entries[] = {1, 2, 3};
    starpu_coo_data_register(&handle, STARPU_MAIN_RAM, 3, 4, 3, columns, rows, (uintptr_t)entries,
                             sizeof(int));
    run_on(handle, number_coo);
    starpu_data_unregister(handle);
    SHOW_INTS(entries, "1 122 313");
}

#else

PROGRAM(sparse_csr) {
    skip("needs the sparse interfaces");
}

PROGRAM(sparse_bcsr_and_coo) {
    skip("needs the sparse interfaces");
}

#endif

PROGRAM(a_length_that_is_set_under_an_acquire_is_kept) {
    starpu_data_handle_t handle = vector(NULL, 8);
    OK(starpu_data_acquire(handle, STARPU_W));
    struct starpu_vector_interface *interface =
        starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM);
    interface->nx = 4;
    count_up((int *)starpu_vector_get_local_ptr(handle), 4);
    SHOW(starpu_vector_get_nx(handle), 4);
    starpu_data_release(handle);
    SHOW(starpu_vector_get_nx(handle), 4);
    SHOW(sum_of(handle), 6);
    starpu_data_unregister(handle);
}

BODY(fill_and_transpose_lengths) {
    struct starpu_matrix_interface *matrix = buffers[0];
    count_up((int *)matrix->ptr, 6);
    matrix->nx = matrix->ld = 2;
    matrix->ny = 3;
}

BODY(fill_one_plane) {
    struct starpu_block_interface *block = buffers[0];
    count_up((int *)block->ptr, 4);
    block->nz = 1;
}

PROGRAM(a_task_reshapes_data_without_a_home) {
    starpu_data_handle_t matrix, block;
    starpu_matrix_data_register(&matrix, -1, 0, 3, 3, 2, sizeof(int));
    starpu_block_data_register(&block, -1, 0, 2, 4, 2, 2, 2, sizeof(int));
    struct starpu_codelet matrix_cl = {.cpu_funcs = {fill_and_transpose_lengths}, .nbuffers = 1};
    struct starpu_codelet block_cl = {.cpu_funcs = {fill_one_plane}, .nbuffers = 1};
    OK(starpu_task_insert(&matrix_cl, STARPU_W, matrix, 0));
    OK(starpu_task_insert(&block_cl, STARPU_W, block, 0));
    SHOW(sum_of(matrix), 15);
    SHOW(sum_of(block), 6);
    SHOW(starpu_matrix_get_ny(matrix), 3);
    SHOW(starpu_block_get_nz(block), 1);
    starpu_data_unregister(matrix);
    starpu_data_unregister(block);
    OK(starpu_task_wait_for_all());
}
