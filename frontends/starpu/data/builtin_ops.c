/* The starpu_data_interface_ops of the built-in interfaces, dense and sparse. One set of functions
 * serves them all, by seeing an interface as a short list of arrays.
 *
 * They allocate and copy managed handles, such as sparse matrices. Rigel moves plain data by
 * itself, and there these serve packing, starpu_data_cpy, holds on devices, and interfaces that a
 * program derives from the built-in ones. Any thread runs them, and they have no state. */
#include "data/copies.h"
#include "data/shapes.h"

enum {
    MOST_ARRAYS = 3,
    LENGTHS_ROOM = MOST_AXES * sizeof "4294967295"
};

struct layout {
    int count; /* 1 for dense data, and 3 for a sparse matrix */
    struct strided arrays[MOST_ARRAYS];
    void *fields[MOST_ARRAYS]; /* where a sparse interface keeps the address of each array */
    size_t bytes;              /* of all the elements */
};

static enum starpu_data_interface_id kind_of(const void *interface) {
    return *(const enum starpu_data_interface_id *)interface;
}

static struct strided elements_of(const void *interface) {
    return strided_of(kind_of(interface), interface);
}

static void add_array(struct layout *layout, void *field, size_t bytes) {
    void *ptr;
    memcpy(&ptr, field, sizeof ptr);
    layout->fields[layout->count] = field;
    layout->arrays[layout->count++] = strided_bytes_at(ptr, bytes);
    layout->bytes += bytes;
}

static struct layout layout_of(void *interface) {
    struct starpu_csr_interface *csr = interface;
    struct starpu_bcsr_interface *bcsr = interface;
    struct starpu_coo_interface *coo = interface;
    const size_t index = sizeof(uint32_t);
    struct layout layout = {0};
    switch (kind_of(interface)) {
    case STARPU_CSR_INTERFACE_ID:
        add_array(&layout, &csr->nzval, csr->elemsize * csr->nnz);
        add_array(&layout, &csr->colind, index * csr->nnz);
        add_array(&layout, &csr->rowptr, index * csr->nrow + index);
        return layout;
    case STARPU_BCSR_INTERFACE_ID:
        add_array(&layout, &bcsr->nzval, bcsr->elemsize * bcsr->nnz * bcsr->r * bcsr->c);
        add_array(&layout, &bcsr->colind, index * bcsr->nnz);
        add_array(&layout, &bcsr->rowptr, index * bcsr->nrow + index);
        return layout;
    case STARPU_COO_INTERFACE_ID:
        add_array(&layout, &coo->values, coo->elemsize * coo->n_values);
        add_array(&layout, &coo->columns, index * coo->n_values);
        add_array(&layout, &coo->rows, index * coo->n_values);
        return layout;
    default:
        layout.arrays[layout.count++] = elements_of(interface);
        layout.bytes = strided_size(layout.arrays);
        return layout;
    }
}

/* Makes the interface find one of its arrays at `ptr`, without gaps. */
static void point(void *interface, const struct layout *layout, int index, void *ptr) {
    struct strided array = strided_packed(layout->arrays[index], ptr);
    if (layout->fields[index])
        memcpy(layout->fields[index], &ptr, sizeof ptr);
    else
        strided_point(&array, kind_of(interface), interface);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

/* The bytes to allocate for one of the interface's arrays. */
static size_t room_for(const void *interface, struct strided array) {
    return STARPU_MAX(strided_size(&array), shape_allocsize(kind_of(interface), interface));
}

static void register_everywhere(starpu_data_handle_t handle, int home_node, void *given) {
    if (kind_of(given) == STARPU_NDIM_INTERFACE_ID && handle->ops->init != shape_init_ndim)
        die((call_site){.call = "starpu_data_register"},
            "operations that are derived from starpu_interface_ndim_ops must keep its init");
    for (unsigned node = 0; node < STARPU_MAXNODES; node++) {
        void *interface = starpu_data_get_interface_on_node(handle, node);
        struct layout layout = layout_of(shape_copy(handle->ops, interface, given));
        for (int i = 0; (int)node != home_node && i < layout.count; i++)
            point(interface, &layout, i, NULL);
    }
}

static void free_on(void *interface, unsigned node) {
    struct layout layout = layout_of(interface);
    for (int i = 0; i < layout.count; i++) {
        if (layout.arrays[i].ptr)
            starpu_free_on_node(node, layout.arrays[i].ptr, room_for(interface, layout.arrays[i]));
        point(interface, &layout, i, NULL);
    }
}

static starpu_ssize_t allocate_on(void *interface, unsigned node) {
    struct layout layout = layout_of(interface);
    size_t total = 0;
    bool has_all = true;
    for (int i = 0; i < layout.count; i++) {
        size_t room = room_for(interface, layout.arrays[i]);
        uintptr_t address = starpu_malloc_on_node(node, room);
        point(interface, &layout, i, (void *)address);
        has_all = has_all && address;
        total += room;
    }
    if (!has_all)
        free_on(interface, node);
    return has_all ? (starpu_ssize_t)total : -ENOMEM;
}

/* ---- Copying and packing --------------------------------------------------------------------- */

static int copy(void *from, unsigned from_node, void *to, unsigned to_node, void *async_data) {
    struct layout source = layout_of(from), target = layout_of(to);
    int error = 0;
    (void)async_data;
    for (int i = 0; i < source.count; i++)
        error = strided_have_one_shape(&source.arrays[i], &target.arrays[i]) ? error : -EINVAL;
    for (int i = 0; !error && i < source.count; i++)
        error = copy_strided(&source.arrays[i], from_node, &target.arrays[i], to_node);
    return error;
}

/* Packed data is the arrays in order, without gaps. */
static int copy_packed(const struct layout *layout, unsigned node, char *packed, bool packs) {
    int error = 0;
    for (int i = 0; !error && i < layout->count; i++) {
        const struct strided *array = &layout->arrays[i], flat = strided_packed(*array, packed);
        error = copy_strided(packs ? array : &flat, node, packs ? &flat : array, node);
        packed = (char *)((uintptr_t)packed + strided_size(array));
    }
    return error;
}

static int pack(starpu_data_handle_t handle, unsigned node, void **ptr, starpu_ssize_t *count) {
    struct layout layout = layout_of(starpu_data_get_interface_on_node(handle, node));
    *count = (starpu_ssize_t)layout.bytes;
    if (ptr && !(*ptr = (void *)starpu_malloc_on_node_flags(node, layout.bytes, 0)))
        return -ENOMEM;
    return ptr ? copy_packed(&layout, node, *ptr, true) : 0;
}

static int peek(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    struct layout layout = layout_of(starpu_data_get_interface_on_node(handle, node));
    if (count != layout.bytes)
        return refuse((call_site){.call = "starpu_data_unpack"}, EINVAL,
                      "the buffer has %zu bytes and the data has %zu", count, layout.bytes);
    return copy_packed(&layout, node, ptr, false);
}

static int unpack(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    int error = peek(handle, node, ptr, count);
    starpu_free_on_node_flags(node, (uintptr_t)ptr, count, 0);
    return error;
}

/* ---- Describing ------------------------------------------------------------------------------ */

static size_t get_size(starpu_data_handle_t handle) {
    return layout_of(handle->main_interface).bytes;
}

static uint32_t footprint(starpu_data_handle_t handle) {
    struct layout layout = layout_of(handle->main_interface);
    uint32_t hash = 0;
    for (int i = 0; i < layout.count; i++) {
        const struct strided *array = &layout.arrays[i];
        hash = starpu_hash_crc32c_be_n(array->lengths, array->rank * sizeof *array->lengths, hash);
        hash = starpu_hash_crc32c_be_n(&array->elemsize, sizeof array->elemsize, hash);
    }
    return hash;
}

/* The operations from here on are for dense data alone. */

static size_t get_alloc_size(starpu_data_handle_t handle) {
    return room_for(handle->main_interface, elements_of(handle->main_interface));
}

static void *to_pointer(void *interface, unsigned node) {
    (void)node;
    return (void *)elements_of(interface).ptr;
}

/* The gaps between rows count as inside. */
static int pointer_is_inside(void *interface, unsigned node, void *ptr) {
    struct strided array = elements_of(interface);
    (void)node;
    return array.ptr && (uintptr_t)ptr - array.ptr < strided_span(&array);
}

static int compare(void *a, void *b) {
    struct strided left = elements_of(a), right = elements_of(b);
    return strided_have_one_shape(&left, &right);
}

/* It gives at least three lengths. */
static starpu_ssize_t describe(void *interface, char *text, size_t room) {
    struct strided array = elements_of(interface);
    char lengths[LENGTHS_ROOM];
    for (size_t axis = 0, used = 0; axis < STARPU_MAX(array.rank, 3); axis++)
        used += (size_t)snprintf(lengths + used, sizeof lengths - used, "%s%zu", axis ? "x" : "",
                                 axis < array.rank ? array.lengths[axis] : 1);
    return snprintf(text, room, "%s of %zu bytes", lengths, array.elemsize);
}

static void display(starpu_data_handle_t handle, FILE *output) {
    char text[2 * LENGTHS_ROOM];
    describe(handle->main_interface, text, sizeof text);
    fputs(text, output);
}

/* ---- The tables ------------------------------------------------------------------------------ */

/* Programs never see this interface. Its id lets the functions above serve void handles too. */
struct starpu_void_interface {
    enum starpu_data_interface_id id;
};

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy};

#define COMMON_OPS(kind, KIND)                                                         \
    .register_data_handle = register_everywhere, .allocate_data_on_node = allocate_on, \
    .free_data_on_node = free_on, .copy_methods = &copy_methods, .get_size = get_size, \
    .footprint = footprint, .interfaceid = STARPU_##KIND##_INTERFACE_ID,               \
    .interface_size = sizeof(struct starpu_##kind##_interface), .pack_data = pack,     \
    .peek_data = peek, .unpack_data = unpack, .name = "STARPU_" #KIND "_INTERFACE"
#define DENSE_OPS                                                     \
    .to_pointer = to_pointer, .pointer_is_inside = pointer_is_inside, \
    .get_alloc_size = get_alloc_size, .compare = compare, .display = display, .describe = describe

struct starpu_data_interface_ops starpu_interface_variable_ops = {COMMON_OPS(variable, VARIABLE),
                                                                  DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_vector_ops = {COMMON_OPS(vector, VECTOR),
                                                                DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_matrix_ops = {COMMON_OPS(matrix, MATRIX),
                                                                DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_block_ops = {COMMON_OPS(block, BLOCK), DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_tensor_ops = {COMMON_OPS(tensor, TENSOR),
                                                                DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_ndim_ops = {COMMON_OPS(ndim, NDIM),
                                                              .init = shape_init_ndim, DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_void_ops = {COMMON_OPS(void, VOID), DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_csr_ops = {COMMON_OPS(csr, CSR)};
struct starpu_data_interface_ops starpu_interface_bcsr_ops = {COMMON_OPS(bcsr, BCSR)};
struct starpu_data_interface_ops starpu_interface_coo_ops = {COMMON_OPS(coo, COO)};
