#include "cells.h"

struct box box_of(enum starpu_data_interface_id kind, size_t rank, const uint32_t *nn,
                  unsigned gaps) {
    struct box box = {.kind = kind, .rank = rank};
    for (uint32_t axis = 0, stride = 1; axis < rank; stride *= nn[axis++]) {
        box.nn[axis] = nn[axis];
        box.ldn[axis] = stride += gaps >> axis & 1;
    }
    return box;
}

struct box narrowed(struct box box, size_t axis, uint32_t first, uint32_t length) {
    box.first += (size_t)first * box.ldn[axis];
    box.nn[axis] = length;
    return box;
}

size_t cell_count(const struct box *box) {
    size_t count = 1;
    for (size_t axis = 0; axis < box->rank; axis++)
        count *= box->nn[axis];
    return count;
}

size_t cell_number(const struct box *box, size_t index) {
    size_t number = box->first;
    for (size_t axis = 0; axis < box->rank; index /= box->nn[axis++])
        number += index % box->nn[axis] * box->ldn[axis];
    return number;
}

int *numbered(const struct box *box) {
    size_t count = cell_number(box, cell_count(box) - 1) + 1;
    int *memory = malloc(count * sizeof *memory);
    assert_non_null(memory);
    for (size_t i = 0; i < count; i++)
        memory[i] = (int)i;
    return memory;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): tasks write it */
starpu_data_handle_t register_box(struct box box, int *memory) {
    starpu_data_handle_t handle;
    int home = memory ? STARPU_MAIN_RAM : -1;
    uintptr_t ptr = (uintptr_t)memory;
    uint32_t *n = box.nn, *ld = box.ldn;
    if (box.kind == KIND(VECTOR))
        starpu_vector_data_register(&handle, home, ptr, n[0], sizeof(int));
    else if (box.kind == KIND(MATRIX))
        starpu_matrix_data_register(&handle, home, ptr, ld[1], n[0], n[1], sizeof(int));
    else if (box.kind == KIND(BLOCK))
        starpu_block_data_register(&handle, home, ptr, ld[1], ld[2], n[0], n[1], n[2], sizeof(int));
    else if (box.kind == KIND(TENSOR))
        starpu_tensor_data_register(&handle, home, ptr, ld[1], ld[2], ld[3], n[0], n[1], n[2], n[3],
                                    sizeof(int));
    else
        starpu_ndim_data_register(&handle, home, ptr, ld, n, box.rank, sizeof(int));
    return handle;
}

#define OF(kind, field) STARPU_##kind##_GET_##field(interface)

struct box box_in(void *interface, int **ptr) {
    enum starpu_data_interface_id kind = *(enum starpu_data_interface_id *)interface;
    *ptr = (int *)OF(VARIABLE, PTR);
    switch (kind) {
    case KIND(VARIABLE): return (struct box){.kind = kind};
    case KIND(VECTOR): return (struct box){kind, 1, {OF(VECTOR, NX)}, {1}, 0};
    case KIND(MATRIX):
        return (struct box){kind, 2, {OF(MATRIX, NX), OF(MATRIX, NY)}, {1, OF(MATRIX, LD)}, 0};
    case KIND(BLOCK):
        return (struct box){kind,
                            3,
                            {OF(BLOCK, NX), OF(BLOCK, NY), OF(BLOCK, NZ)},
                            {1, OF(BLOCK, LDY), OF(BLOCK, LDZ)},
                            0};
    case KIND(TENSOR):
        assert_int_equal(OF(TENSOR, ELEMSIZE), sizeof(int));
        assert_int_equal(OF(TENSOR, DEV_HANDLE) + OF(TENSOR, OFFSET), OF(TENSOR, PTR));
        return (struct box){kind,
                            4,
                            {OF(TENSOR, NX), OF(TENSOR, NY), OF(TENSOR, NZ), OF(TENSOR, NT)},
                            {1, OF(TENSOR, LDY), OF(TENSOR, LDZ), OF(TENSOR, LDT)},
                            0};
    default: break;
    }
    struct box box = {.kind = kind, .rank = OF(NDIM, NDIM)};
    assert_int_equal(OF(NDIM, ELEMSIZE), sizeof(int));
    assert_int_equal(OF(NDIM, DEV_HANDLE) + OF(NDIM, OFFSET), OF(NDIM, PTR));
    memcpy(box.nn, OF(NDIM, NN), box.rank * sizeof *box.nn);
    memcpy(box.ldn, OF(NDIM, LDN), box.rank * sizeof *box.ldn);
    return box;
}

static struct box box_like(const struct box *wanted, void *interface, int **ptr) {
    struct box box = box_in(interface, ptr);
    assert_int_equal(box.kind, wanted->kind);
    assert_int_equal(box.rank, wanted->rank);
    assert_memory_equal(box.nn, wanted->nn, box.rank * sizeof *box.nn);
    return box;
}

void set_cells(void *interface, const struct box *box, int marks) {
    int *ptr;
    struct box local = box_like(box, interface, &ptr);
    for (size_t i = 0, count = cell_count(box); i < count; i++)
        ptr[cell_number(&local, i)] = (int)cell_number(box, i) + marks * MARK;
}

void check_cells(void *interface, const struct box *box, int marks) {
    int *ptr;
    struct box local = box_like(box, interface, &ptr);
    for (size_t i = 0, count = cell_count(box); i < count; i++)
        assert_int_equal(ptr[cell_number(&local, i)], (int)cell_number(box, i) + marks * MARK);
}

BODY(check_or_set) {
    struct box box;
    int marks, mode;
    starpu_codelet_unpack_args(cl_arg, &box, &marks, &mode);
    if (mode & STARPU_R)
        check_cells(buffers[0], &box, marks++);
    if (mode & STARPU_W)
        set_cells(buffers[0], &box, marks);
}

int worker_on(unsigned node) {
    return node ? starpu_worker_get_by_type(STARPU_CUDA_WORKER, (int)node - 1) : 0;
}

static void insert(int mode, unsigned node, starpu_data_handle_t handle, struct box box,
                   int marks) {
    static struct starpu_codelet cl = {.cpu_funcs = {check_or_set},
                                       .nbuffers = STARPU_VARIABLE_NBUFFERS};
    OK(starpu_task_insert(&cl, mode, handle, STARPU_VALUE, &box, sizeof box, STARPU_VALUE, &marks,
                          sizeof marks, STARPU_VALUE, &mode, sizeof mode, STARPU_EXECUTE_ON_WORKER,
                          worker_on(node), 0));
}

void insert_set(unsigned node, starpu_data_handle_t handle, struct box box, int marks) {
    insert(STARPU_W, node, handle, box, marks);
}

void insert_check(unsigned node, starpu_data_handle_t handle, struct box box, int marks) {
    insert(STARPU_R, node, handle, box, marks);
}

void insert_mark(unsigned node, starpu_data_handle_t handle, struct box box, int marks) {
    insert(STARPU_RW, node, handle, box, marks);
}

void acquire_and_check(starpu_data_handle_t handle, struct box box, int marks) {
    OK(starpu_data_acquire(handle, STARPU_R));
    check_cells(starpu_data_get_interface_on_node(handle, STARPU_MAIN_RAM), &box, marks);
    starpu_data_release(handle);
}

/* ---- Sums ------------------------------------------------------------------------------------ */

_Atomic int init_calls;

BODY(clear_cells) {
    int *ptr;
    struct box box = box_in(buffers[0], &ptr);
    for (size_t i = 0; i < cell_count(&box); i++)
        ptr[cell_number(&box, i)] = 0;
    init_calls++;
}

BODY(add_cells) {
    int *sum, *term;
    struct box of_sum = box_in(buffers[0], &sum), of_term = box_like(&of_sum, buffers[1], &term);
    for (size_t i = 0; i < cell_count(&of_sum); i++)
        sum[cell_number(&of_sum, i)] += term[cell_number(&of_term, i)];
}

void set_sum_methods(starpu_data_handle_t handle) {
    static struct starpu_codelet clear = {
        .cpu_funcs = {clear_cells}, .nbuffers = 1, .modes = {STARPU_W}};
    static struct starpu_codelet add = {
        .cpu_funcs = {add_cells}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}};
    starpu_data_set_reduction_methods(handle, &add, &clear);
}
