/* An interface of the program's own: an array with a pointer to it. */
#include "program.h"

enum {
    LENGTH = 3,
    BYTES = LENGTH * sizeof(int)
};

struct row {
    uintptr_t values;
};

static struct starpu_data_interface_ops row_ops;
static int packings;

static struct row *row_on(starpu_data_handle_t handle, unsigned node) {
    return starpu_data_get_interface_on_node(handle, node);
}

#if SINCE_1_4
static void register_row(starpu_data_handle_t handle, int home, void *model) {
#else
static void register_row(starpu_data_handle_t handle, unsigned home, void *model) {
#endif
    for (int node = 0; node < STARPU_MAXNODES; node++)
        *row_on(handle, node) = node == (int)home ? *(struct row *)model : (struct row){0};
}

static starpu_ssize_t allocate_row(void *row, unsigned node) {
    return (((struct row *)row)->values = starpu_malloc_on_node(node, BYTES)) ? BYTES : -ENOMEM;
}

static void free_row(void *row, unsigned node) {
    starpu_free_on_node(node, ((struct row *)row)->values, BYTES);
}

static int copy_row(void *from, unsigned from_node, void *to, unsigned to_node, void *async) {
    return starpu_interface_copy(((struct row *)from)->values, 0, from_node,
                                 ((struct row *)to)->values, 0, to_node, BYTES, async);
}

static size_t row_size(starpu_data_handle_t handle) {
    (void)handle;
    return BYTES;
}

static uint32_t row_footprint(starpu_data_handle_t handle) {
    return (uint32_t)row_size(handle);
}

static int compare_rows(void *a, void *b) {
    return a && b;
}

static void *row_pointer(void *row, unsigned node) {
    (void)node;
    return (void *)((struct row *)row)->values;
}

static int pack_row(starpu_data_handle_t handle, unsigned node, void **ptr, starpu_ssize_t *count) {
    *count = BYTES;
    if (ptr) {
        *ptr = (void *)starpu_malloc_on_node_flags(node, BYTES, 0);
        memcpy(*ptr, (void *)row_on(handle, node)->values, BYTES);
        count_call(&packings);
    }
    return 0;
}

static int unpack_row(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    EQUAL(count, BYTES);
    memcpy((void *)row_on(handle, node)->values, ptr, count);
    starpu_free_on_node_flags(node, (uintptr_t)ptr, count, 0);
    return 0;
}

static starpu_data_handle_t row(int owner, starpu_mpi_tag_t tag, const int *values) {
    static struct starpu_data_copy_methods methods = {.any_to_any = copy_row};
    if (!row_ops.interface_size)
        row_ops =
            (struct starpu_data_interface_ops){.register_data_handle = register_row,
                                               .allocate_data_on_node = allocate_row,
                                               .free_data_on_node = free_row,
                                               .copy_methods = &methods,
                                               .to_pointer = row_pointer,
                                               .get_size = row_size,
                                               .footprint = row_footprint,
                                               .compare = compare_rows,
                                               .interfaceid = starpu_data_interface_get_next_id(),
                                               .interface_size = sizeof(struct row),
                                               .pack_data = pack_row,
                                               .unpack_data = unpack_row};
    starpu_data_handle_t handle;
    starpu_data_register(&handle, owner == me ? STARPU_MAIN_RAM : -1,
                         &(struct row){(uintptr_t)values}, &row_ops);
    starpu_mpi_data_register(handle, tag, owner);
    return handle;
}

BODY(add_rows_body) {
    int *to = row_pointer(buffers[0], 0), *from = row_pointer(buffers[1], 0);
    for (int i = 0; i < LENGTH; i++)
        to[i] += from[i];
}

/* Says whether this rank packed anything. */
static int add_rows_on_the_last_rank(void (*prepare)(starpu_data_handle_t)) {
    static struct starpu_codelet add_rows_cl = {
        .cpu_funcs = {add_rows_body}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}};
    int sums[LENGTH] = {1, 2, 3}, terms[LENGTH] = {10, 20, 30};
    starpu_data_handle_t sum = row(0, 1, sums), term = row(0, 2, terms);
    packings = 0;
    if (prepare)
        prepare(sum);
    starpu_mpi_barrier(WORLD);
    for (int i = 0; i < 2; i++)
        OK(starpu_mpi_task_insert(WORLD, &add_rows_cl, STARPU_RW, sum, STARPU_R, term,
                                  STARPU_EXECUTE_ON_NODE, last, 0));
    starpu_data_unregister(sum);
    starpu_data_unregister(term);
    SHOW_ON(0, 10000 * sums[0] + 100 * sums[1] + sums[2], 214263);
    return packings > 0;
}

PROGRAM(an_interface_travels_packed) {
    SHOW(add_rows_on_the_last_rank(NULL), last && (me == 0 || me == last));
}

static int make_type(starpu_data_handle_t handle, MPI_Datatype *type) {
    (void)handle;
    MPI_Type_contiguous(LENGTH, MPI_INT, type);
    return MPI_Type_commit(type);
}

static void free_type(MPI_Datatype *type) {
    MPI_Type_free(type);
}

static void give_type(starpu_data_handle_t handle) {
    OK(starpu_mpi_datatype_register(handle, make_type, free_type));
}

PROGRAM(an_interface_travels_by_its_datatype) {
    SHOW(add_rows_on_the_last_rank(give_type), 0);
    OK(starpu_mpi_interface_datatype_unregister(row_ops.interfaceid));
}
