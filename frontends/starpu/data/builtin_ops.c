/* The starpu_data_interface_ops of the built-in interfaces, dense and sparse. One set of functions
 * serves them all, by seeing an interface as a short list of arrays.
 *
 * Sparse matrices are managed handles, so these allocate and copy them. Rigel moves dense data by
 * itself, and there these serve packing, starpu_data_cpy, holds on devices, and interfaces that a
 * program derives from the built-in ones. Any thread runs them, and they have no state. */
#include "data/shapes.h"

enum {
    MOST_ARRAYS = 3
};

struct layout {
    int count; /* 1 for dense data, and 3 for a sparse matrix */
    rigel_buffer arrays[MOST_ARRAYS];
    void *fields[MOST_ARRAYS]; /* where a sparse interface keeps the address of each array */
    size_t bytes;              /* of all the elements */
};

static enum starpu_data_interface_id kind_of(const void *interface) {
    return *(const enum starpu_data_interface_id *)interface;
}

static rigel_buffer elements_of(const void *interface) {
    return shape_elements(kind_of(interface), interface);
}

static void add_array(struct layout *layout, void *field, size_t bytes) {
    void *ptr;
    memcpy(&ptr, field, sizeof ptr);
    layout->fields[layout->count] = field;
    layout->arrays[layout->count++] = bytes_at(ptr, bytes);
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
        return (struct layout){
            1, {elements_of(interface)}, {NULL}, buffer_bytes(elements_of(interface))};
    }
}

/* The same elements at `ptr`, without gaps. */
static rigel_buffer packed_at(rigel_buffer buffer, void *ptr) {
    buffer.ptr = ptr;
    buffer.ldy = buffer.nx;
    buffer.ldz = buffer.nx * buffer.ny;
    return buffer;
}

/* Makes the interface find one of its arrays at `ptr`, without gaps. */
static void point(void *interface, const struct layout *layout, int index, void *ptr) {
    rigel_buffer array = packed_at(layout->arrays[index], ptr);
    if (layout->fields[index])
        memcpy(layout->fields[index], &ptr, sizeof ptr);
    else
        shape_point(kind_of(interface), interface, &array);
}

/* ---- Memory ---------------------------------------------------------------------------------- */

/* The bytes to allocate for one of the interface's arrays. */
static size_t room_for(const void *interface, rigel_buffer array) {
    return STARPU_MAX(buffer_bytes(array), shape_allocsize(kind_of(interface), interface));
}

static void register_everywhere(starpu_data_handle_t handle, int home_node, void *given) {
    for (unsigned node = 0; node < STARPU_MAXNODES; node++) {
        void *interface = starpu_data_get_interface_on_node(handle, node);
        struct layout layout = layout_of(memcpy(interface, given, handle->ops->interface_size));
        for (int i = 0; (int)node != home_node && i < layout.count; i++)
            point(interface, &layout, i, NULL);
    }
}

static void free_on(void *interface, unsigned node) {
    struct layout layout = layout_of(interface);
    for (int i = 0; i < layout.count; i++) {
        if (layout.arrays[i].ptr)
            starpu_free_on_node(node, (uintptr_t)layout.arrays[i].ptr,
                                room_for(interface, layout.arrays[i]));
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

static int copy_array(rigel_buffer from, unsigned from_node, rigel_buffer to, unsigned to_node) {
    size_t size = from.element_size;
    return starpu_interface_copy3d((uintptr_t)from.ptr, 0, from_node, (uintptr_t)to.ptr, 0, to_node,
                                   from.nx * size, from.ny, from.ldy * size, to.ldy * size, from.nz,
                                   from.ldz * size, to.ldz * size, NULL);
}

static int copy(void *from, unsigned from_node, void *to, unsigned to_node, void *async_data) {
    struct layout source = layout_of(from), target = layout_of(to);
    int error = 0;
    (void)async_data;
    /* starpu_data_cpy has compared the shapes of dense data only. */
    for (int i = 0; source.count > 1 && i < source.count; i++)
        error = source.arrays[i].nx == target.arrays[i].nx ? error : -EINVAL;
    for (int i = 0; !error && i < source.count; i++)
        error = copy_array(source.arrays[i], from_node, target.arrays[i], to_node);
    return error;
}

/* Packed data is the arrays in order, without gaps. */
static int copy_packed(const struct layout *layout, unsigned node, char *packed, bool packs) {
    int error = 0;
    for (int i = 0; !error && i < layout->count; i++) {
        rigel_buffer array = layout->arrays[i], flat = packed_at(array, packed);
        error = copy_array(packs ? array : flat, node, packs ? flat : array, node);
        packed = (char *)((uintptr_t)packed + buffer_bytes(array));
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
    for (const rigel_buffer *array = layout.arrays; array < layout.arrays + layout.count; array++) {
        size_t lengths[] = {array->nx, array->ny, array->nz, array->element_size};
        hash = starpu_hash_crc32c_be_n(lengths, sizeof lengths, hash);
    }
    return hash;
}

/* The operations from here on are for dense data alone. */

static size_t get_alloc_size(starpu_data_handle_t handle) {
    return room_for(handle->main_interface, elements_of(handle->main_interface));
}

static void *to_pointer(void *interface, unsigned node) {
    (void)node;
    return elements_of(interface).ptr;
}

/* The gaps between rows count as inside. */
static int pointer_is_inside(void *interface, unsigned node, void *ptr) {
    rigel_buffer shape = elements_of(interface);
    (void)node;
    return shape.ptr && buffer_bytes(shape) &&
           (uintptr_t)ptr - (uintptr_t)shape.ptr < buffer_span(shape);
}

static int compare(void *a, void *b) {
    rigel_buffer left = elements_of(a), right = elements_of(b);
    return left.nx == right.nx && left.ny == right.ny && left.nz == right.nz &&
           left.element_size == right.element_size;
}

static starpu_ssize_t describe(void *interface, char *text, size_t room) {
    rigel_buffer shape = elements_of(interface);
    return snprintf(text, room, "%zux%zux%zu of %zu bytes", shape.nx, shape.ny, shape.nz,
                    shape.element_size);
}

static void display(starpu_data_handle_t handle, FILE *output) {
    char text[96];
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
struct starpu_data_interface_ops starpu_interface_void_ops = {COMMON_OPS(void, VOID), DENSE_OPS};
struct starpu_data_interface_ops starpu_interface_csr_ops = {COMMON_OPS(csr, CSR)};
struct starpu_data_interface_ops starpu_interface_bcsr_ops = {COMMON_OPS(bcsr, BCSR)};
struct starpu_data_interface_ops starpu_interface_coo_ops = {COMMON_OPS(coo, COO)};
