/* The operations of the built-in interfaces. Rigel moves such data by itself. These serve packing
 * and copying, and interfaces that a program derives from them. */
#include "data/shapes.h"

typedef enum starpu_data_interface_id shape_kind;

static shape_kind kind_of(const void *interface) {
    return *(const shape_kind *)interface;
}

static rigel_buffer elements_of(const void *interface) {
    return shape_elements(kind_of(interface), interface);
}

static size_t bytes_of(rigel_buffer buffer) {
    return buffer.nx * buffer.ny * buffer.nz * buffer.element_size;
}

static rigel_buffer dense(rigel_buffer buffer, void *ptr) {
    buffer.ptr = ptr;
    buffer.ldy = buffer.nx;
    buffer.ldz = buffer.nx * buffer.ny;
    return buffer;
}

static size_t room_of(void *interface) {
    size_t bytes = bytes_of(elements_of(interface));
    if (kind_of(interface) == STARPU_VECTOR_INTERFACE_ID)
        return STARPU_MAX(bytes, STARPU_VECTOR_GET_ALLOCSIZE(interface));
    if (kind_of(interface) == STARPU_MATRIX_INTERFACE_ID)
        return STARPU_MAX(bytes, STARPU_MATRIX_GET_ALLOCSIZE(interface));
    return bytes;
}

static void point_densely(void *interface, void *ptr) {
    rigel_buffer buffer = dense(elements_of(interface), ptr);
    shape_point(kind_of(interface), interface, &buffer);
}

static void register_everywhere(starpu_data_handle_t handle, int home_node, void *given) {
    for (unsigned node = 0; node < STARPU_MAXNODES; node++) {
        void *interface = starpu_data_get_interface_on_node(handle, node);
        memcpy(interface, given, handle->ops->interface_size);
        if ((int)node != home_node)
            point_densely(interface, NULL);
    }
}

static starpu_ssize_t allocate_on(void *interface, unsigned node) {
    uintptr_t address = starpu_malloc_on_node(node, room_of(interface));
    point_densely(interface, (void *)address);
    return address ? (starpu_ssize_t)room_of(interface) : -ENOMEM;
}

static void free_on(void *interface, unsigned node) {
    starpu_free_on_node(node, (uintptr_t)elements_of(interface).ptr, room_of(interface));
    point_densely(interface, NULL);
}

static int copy_elements(rigel_buffer from, unsigned from_node, rigel_buffer to, unsigned to_node) {
    size_t size = from.element_size;
    return starpu_interface_copy3d((uintptr_t)from.ptr, 0, from_node, (uintptr_t)to.ptr, 0, to_node,
                                   from.nx * size, from.ny, from.ldy * size, to.ldy * size, from.nz,
                                   from.ldz * size, to.ldz * size, NULL);
}

static int copy(void *from, unsigned from_node, void *to, unsigned to_node, void *async_data) {
    (void)async_data;
    return copy_elements(elements_of(from), from_node, elements_of(to), to_node);
}

static void *to_pointer(void *interface, unsigned node) {
    (void)node;
    return elements_of(interface).ptr;
}

/* The gaps between rows count as inside. */
static int pointer_is_inside(void *interface, unsigned node, void *ptr) {
    rigel_buffer shape = elements_of(interface);
    (void)node;
    if (!shape.ptr || !bytes_of(shape))
        return 0;
    size_t span = (shape.nz - 1) * shape.ldz + (shape.ny - 1) * shape.ldy + shape.nx;
    return (uintptr_t)ptr - (uintptr_t)shape.ptr < span * shape.element_size;
}

static size_t get_size(starpu_data_handle_t handle) {
    return bytes_of(elements_of(handle->main_interface));
}

static size_t get_alloc_size(starpu_data_handle_t handle) {
    return room_of(handle->main_interface);
}

static uint32_t footprint(starpu_data_handle_t handle) {
    rigel_buffer shape = elements_of(handle->main_interface);
    size_t lengths[] = {shape.nx, shape.ny, shape.nz, shape.element_size};
    return starpu_hash_crc32c_be_n(lengths, sizeof lengths, 0);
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

static int pack(starpu_data_handle_t handle, unsigned node, void **ptr, starpu_ssize_t *count) {
    rigel_buffer elements = elements_of(starpu_data_get_interface_on_node(handle, node));
    *count = (starpu_ssize_t)bytes_of(elements);
    if (!ptr)
        return 0;
    if (!(*ptr = (void *)starpu_malloc_on_node_flags(node, bytes_of(elements), 0)))
        return -ENOMEM;
    return copy_elements(elements, node, dense(elements, *ptr), node);
}

static int peek(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    rigel_buffer elements = elements_of(starpu_data_get_interface_on_node(handle, node));
    if (count != bytes_of(elements))
        return refuse((call_site){.call = "starpu_data_unpack"}, EINVAL,
                      "the buffer has %zu bytes and the data has %zu", count, bytes_of(elements));
    return copy_elements(dense(elements, ptr), node, elements, node);
}

static int unpack(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    int error = peek(handle, node, ptr, count);
    starpu_free_on_node_flags(node, (uintptr_t)ptr, count, 0);
    return error;
}

static const struct starpu_data_copy_methods copy_methods = {.any_to_any = copy};

#define OPERATIONS(kind, KIND)                                         \
    struct starpu_data_interface_ops starpu_interface_##kind##_ops = { \
        .register_data_handle = register_everywhere,                   \
        .allocate_data_on_node = allocate_on,                          \
        .free_data_on_node = free_on,                                  \
        .copy_methods = &copy_methods,                                 \
        .to_pointer = to_pointer,                                      \
        .pointer_is_inside = pointer_is_inside,                        \
        .get_size = get_size,                                          \
        .get_alloc_size = get_alloc_size,                              \
        .footprint = footprint,                                        \
        .compare = compare,                                            \
        .display = display,                                            \
        .describe = describe,                                          \
        .interfaceid = STARPU_##KIND##_INTERFACE_ID,                   \
        .interface_size = sizeof(struct starpu_##kind##_interface),    \
        .pack_data = pack,                                             \
        .peek_data = peek,                                             \
        .unpack_data = unpack,                                         \
        .name = "STARPU_" #KIND "_INTERFACE"}

OPERATIONS(variable, VARIABLE);
OPERATIONS(vector, VECTOR);
OPERATIONS(matrix, MATRIX);
OPERATIONS(block, BLOCK);

/* Programs never see it; its id lets the operations above serve. */
struct starpu_void_interface {
    shape_kind id;
};

OPERATIONS(void, VOID);
