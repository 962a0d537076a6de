#include "data/shapes.h"

/* An address that is no buffer's. Empty data is registered here, so that Rigel counts it as having
 * contents. It is also the `host_ptr` of a handle without a host buffer. */
static char nothing;

bool shape_suits_rigel(enum starpu_data_interface_id kind, const void *interface) {
    if (!has_many_axes(kind))
        return true;
    struct strided array = strided_of(kind, interface);
    return strided_to_buffer(&array, &(rigel_buffer){0});
}

/* ---- Storing an interface -------------------------------------------------------------------- */

void shape_init_ndim(void *interface) {
    ((struct starpu_ndim_interface *)interface)->id = STARPU_NDIM_INTERFACE_ID;
}

static bool is_ndim(const struct starpu_data_interface_ops *ops) {
    return ops->init == shape_init_ndim;
}

size_t shape_room(const struct starpu_data_interface_ops *ops) {
    return ops->interface_size + (is_ndim(ops) ? sizeof(struct ndim_axes) : 0);
}

void shape_own_axes(const struct starpu_data_interface_ops *ops, void *interface) {
    if (likely(!is_ndim(ops)))
        return;
    struct starpu_ndim_interface *ndim = interface;
    struct ndim_axes *axes = (void *)((char *)interface + ops->interface_size);
    struct strided array = strided_of(STARPU_NDIM_INTERFACE_ID, ndim);
    for (size_t axis = 0; axis < array.rank; axis++) {
        axes->nn[axis] = (uint32_t)array.lengths[axis];
        axes->ldn[axis] = (uint32_t)array.strides[axis];
    }
    ndim->nn = axes->nn;
    ndim->ldn = axes->ldn;
}

void *shape_copy(const struct starpu_data_interface_ops *ops, void *to, const void *from) {
    shape_own_axes(ops, memcpy(to, from, ops->interface_size));
    return to;
}

/* ---- Interfaces and buffers ------------------------------------------------------------------ */

static rigel_buffer merged_elements(enum starpu_data_interface_id kind, const void *interface) {
    struct strided array = strided_of(kind, interface);
    rigel_buffer buffer = {0};
    strided_to_buffer(&array, &buffer);
    return buffer;
}

rigel_buffer shape_elements(enum starpu_data_interface_id kind, const void *interface) {
    const struct starpu_variable_interface *variable = interface;
    const struct starpu_vector_interface *vector = interface;
    const struct starpu_matrix_interface *matrix = interface;
    const struct starpu_block_interface *block = interface;
    switch (kind) {
    case STARPU_VARIABLE_INTERFACE_ID:
        return (rigel_buffer){(void *)variable->ptr, 1, 1, 1, 1, 1, variable->elemsize};
    case STARPU_VECTOR_INTERFACE_ID:
        return (rigel_buffer){(void *)vector->ptr, vector->nx,      1, 1, vector->nx,
                              vector->nx,          vector->elemsize};
    case STARPU_MATRIX_INTERFACE_ID:
        return (rigel_buffer){(void *)matrix->ptr, matrix->nx,
                              matrix->ny,          1,
                              matrix->ld,          (size_t)matrix->ld * matrix->ny,
                              matrix->elemsize};
    case STARPU_BLOCK_INTERFACE_ID:
        return (rigel_buffer){(void *)block->ptr, block->nx,  block->ny,      block->nz,
                              block->ldy,         block->ldz, block->elemsize};
    case STARPU_TENSOR_INTERFACE_ID:
    case STARPU_NDIM_INTERFACE_ID: return merged_elements(kind, interface);
    default: return (rigel_buffer){.element_size = 1};
    }
}

size_t shape_allocsize(enum starpu_data_interface_id kind, const void *interface) {
    if (kind == STARPU_VECTOR_INTERFACE_ID)
        return STARPU_VECTOR_GET_ALLOCSIZE(interface);
    return kind == STARPU_MATRIX_INTERFACE_ID ? STARPU_MATRIX_GET_ALLOCSIZE(interface) : 0;
}

/* The buffer that Rigel is to keep and move for one of the handle's interfaces. For a flat handle
 * that is the whole allocation. */
static rigel_buffer shape_buffer(const data_record *handle, const void *interface) {
    enum starpu_data_interface_id kind = handle->ops->interfaceid;
    rigel_buffer buffer = shape_elements(kind, interface);
    if (handle->is_flat)
        return bytes_at(buffer.ptr, shape_allocsize(kind, interface));
    if (!buffer.nx || !buffer.ny || !buffer.nz || !buffer.element_size)
        return bytes_at(buffer.ptr, 0);
    /* StarPU ignores the stride of a single row or plane, and of data without memory, so programs
     * leave anything there. */
    if (buffer.ny == 1 || !buffer.ptr)
        buffer.ldy = buffer.nx;
    if (buffer.nz == 1 || !buffer.ptr)
        buffer.ldz = buffer.ldy * buffer.ny;
    return buffer;
}

/* Sets `ptr` and `dev_handle`, and clears `offset`. */
static void set_pointer(void *interface, void *ptr) {
    struct starpu_variable_interface start = {.ptr = (uintptr_t)ptr, .dev_handle = (uintptr_t)ptr};
    size_t from = offsetof(struct starpu_variable_interface, ptr);
    memcpy((char *)interface + from, (char *)&start + from,
           offsetof(struct starpu_variable_interface, elemsize) - from);
}

/* Gives an interface of that kind the buffer's address and strides. */
static void shape_point(enum starpu_data_interface_id kind, void *interface,
                        const rigel_buffer *buffer) {
    if (has_many_axes(kind)) {
        struct strided array = strided_of(kind, interface);
        strided_follow(&array, buffer);
        strided_point(&array, kind, interface);
        return;
    }
    if (kind != STARPU_VOID_INTERFACE_ID)
        set_pointer(interface, buffer->ptr);
    if (kind == STARPU_MATRIX_INTERFACE_ID)
        STARPU_MATRIX_GET_LD(interface) = (uint32_t)buffer->ldy;
    if (kind == STARPU_BLOCK_INTERFACE_ID) {
        STARPU_BLOCK_GET_LDY(interface) = (uint32_t)buffer->ldy;
        STARPU_BLOCK_GET_LDZ(interface) = (uint32_t)buffer->ldz;
    }
}

void *shape_fill(const data_record *handle, const rigel_buffer *buffer, union shape *shape) {
    shape_copy(handle->ops, shape, handle->main_interface);
    if (handle->keeps_strides)
        set_pointer(shape, buffer->ptr);
    else
        shape_point(handle->ops->interfaceid, shape, buffer);
    return shape;
}

static bool have_same_axes(enum starpu_data_interface_id kind, const void *one, const void *other) {
    struct strided left = strided_of(kind, one), right = strided_of(kind, other);
    return strided_have_one_shape(&left, &right) &&
           memcmp(left.strides, right.strides, sizeof left.strides) == 0;
}

#define SAME(member) (one->member == other->member)

/* Not memcmp: the structs have padding, which a program's copy may leave unset. */
static bool have_same_fields(enum starpu_data_interface_id kind, const union shape *one,
                             const union shape *other) {
    if (kind == STARPU_VOID_INTERFACE_ID)
        return SAME(variable.id);
    if (!(SAME(variable.id) && SAME(variable.ptr) && SAME(variable.dev_handle) &&
          SAME(variable.offset)))
        return false;
    switch (kind) {
    case STARPU_VECTOR_INTERFACE_ID:
        return SAME(vector.nx) && SAME(vector.elemsize) && SAME(vector.slice_base) &&
               SAME(vector.allocsize);
    case STARPU_MATRIX_INTERFACE_ID:
        return SAME(matrix.nx) && SAME(matrix.ny) && SAME(matrix.ld) && SAME(matrix.elemsize) &&
               SAME(matrix.allocsize);
    case STARPU_BLOCK_INTERFACE_ID:
        return SAME(block.nx) && SAME(block.ny) && SAME(block.nz) && SAME(block.ldy) &&
               SAME(block.ldz) && SAME(block.elemsize);
    case STARPU_TENSOR_INTERFACE_ID:
    case STARPU_NDIM_INTERFACE_ID: return have_same_axes(kind, one, other);
    default: return SAME(variable.elemsize);
    }
}

void shape_update(const data_record *handle, void *interface, const union shape *shape) {
    if (!have_same_fields(handle->ops->interfaceid, interface, shape))
        shape_copy(handle->ops, interface, shape);
}

/* Whether the elements `now` lie within the buffer `room`, with strides that other copies share. */
static bool fits(const data_record *handle, rigel_buffer now, const rigel_buffer *room) {
    size_t size = now.element_size, room_size = room->element_size;
    if (!now.nx || !now.ny || !now.nz)
        return true;
    if (handle->keeps_strides)
        return buffer_span(now) <= buffer_bytes(*room);
    return now.nx * size <= room->nx * room_size && now.ny <= room->ny && now.nz <= room->nz &&
           (now.ny == 1 || now.ldy * size == room->ldy * room_size) &&
           (now.nz == 1 || now.ldz * size == room->ldz * room_size);
}

/* No length or stride may change here, since the way in which axes are merged depends on all. */
static const char *find_change_of_axes(const data_record *handle, const void *interface,
                                       const rigel_buffer *buffer) {
    enum starpu_data_interface_id kind = handle->ops->interfaceid;
    if (!buffer->nx)
        return NULL;
    if (strided_of(kind, interface).ptr != (uintptr_t)buffer->ptr)
        return "the pointer";
    rigel_buffer now = shape_elements(kind, interface);
    union shape given;
    bool is_same = interface == handle->main_interface
                       ? now.nx == buffer->nx && now.ny == buffer->ny && now.nz == buffer->nz &&
                             buffer_span(now) == buffer_span(*buffer)
                       : have_same_axes(kind, interface, shape_fill(handle, buffer, &given));
    return is_same ? NULL : "the lengths or strides of a tensor or an n-dimensional array";
}

const char *shape_keep_changes(data_record *handle, const void *interface,
                               const rigel_buffer *buffer) {
    enum starpu_data_interface_id kind = handle->ops->interfaceid;
    if (has_many_axes(kind))
        return find_change_of_axes(handle, interface, buffer);
    rigel_buffer now = shape_elements(kind, interface);
    if (kind == STARPU_VOID_INTERFACE_ID || !now.element_size)
        return NULL;
    if (now.ptr && now.ptr != buffer->ptr && buffer->nx)
        return "the pointer";
    if (!fits(handle, now, buffer))
        return "the lengths or strides, beyond what was registered,";
    if (interface == handle->main_interface)
        return NULL;
    union shape kept;
    memcpy(&kept, interface, handle->ops->interface_size);
    rigel_buffer model = shape_elements(kind, handle->main_interface);
    if (!handle->keeps_strides)
        shape_point(kind, &kept, &model);
    /* Write only the lengths, and only after a change: the program may be reading `main_interface`.
     */
    size_t from = offsetof(struct starpu_variable_interface, elemsize);
    memcpy(&kept, handle->main_interface, from);
    if (!have_same_fields(kind, handle->main_interface, &kept))
        memcpy((char *)handle->main_interface + from, (char *)&kept + from,
               handle->ops->interface_size - from);
    return NULL;
}

/* ---- Registering ----------------------------------------------------------------------------- */

static bool has_spare_room(enum starpu_data_interface_id kind, const void *interface) {
    rigel_buffer elements = shape_elements(kind, interface);
    size_t room = shape_allocsize(kind, interface);
    return room > buffer_bytes(elements) && room >= elements.ldz * elements.element_size;
}

static void set_kind(const data_record *handle) {
    *(enum starpu_data_interface_id *)handle->main_interface = handle->ops->interfaceid;
}

void *shape_accept(call_site site, const data_record *handle, const void *interface,
                   union shape *shape) {
    enum starpu_data_interface_id kind = handle->ops->interfaceid;
    const struct starpu_ndim_interface *ndim = interface;
    if (kind == STARPU_NDIM_INTERFACE_ID && ndim->ndim > MOST_AXES)
        die(site, "the array has %zu dimensions, and at most %d are supported", ndim->ndim,
            MOST_AXES);
    if (kind == STARPU_NDIM_INTERFACE_ID && ndim->ndim && (!ndim->nn || !ndim->ldn))
        die(site, "the lengths (nn) or the strides (ldn) are NULL");
    struct strided array = strided_of(kind, interface);
    if (handle->home_node == -1 || !array.ptr)
        array = strided_packed(array, NULL);
    strided_check(site, &array);
    strided_describe(&array, kind, shape_copy(handle->ops, shape, interface));
    if (handle->home_node > STARPU_MAIN_RAM && !shape_suits_rigel(kind, shape))
        die(site, "an array whose home is a device may have gaps along at most two dimensions");
    return shape;
}

void shape_register(call_site site, data_record *handle, const void *interface) {
    enum starpu_data_interface_id kind = handle->ops->interfaceid;
    bool has_host = handle->home_node == STARPU_MAIN_RAM && shape_elements(kind, interface).ptr;
    handle->main_interface = handle_slot(handle, has_host ? 0 : handle->interface_count - 1);
    shape_copy(handle->ops, handle->main_interface, interface);
    set_kind(handle);
    handle->is_flat = has_spare_room(kind, interface);
    rigel_buffer home = shape_buffer(handle, interface), given = shape_elements(kind, interface);
    handle->keeps_strides =
        handle->is_flat || (kind != STARPU_VOID_INTERFACE_ID && given.ldy == given.nx &&
                            given.ldz == given.nx * given.ny);
    if (!has_host && kind != STARPU_VOID_INTERFACE_ID)
        set_pointer(handle->main_interface, NULL);

    if (handle->home_node > STARPU_MAIN_RAM) {
        handle->host_ptr = &nothing;
        require(AS(site, rigel_register_on_device_at, &handle->rigel, NULL,
                   device_of((unsigned)handle->home_node), &home));
        return;
    }
    handle->host_ptr = has_host ? home.ptr : &nothing;
    if (!has_host) {
        home = shape_buffer(handle, handle->main_interface);
        home.ptr = home.nx ? NULL : &nothing;
        handle->flags |= home.nx ? IS_UNINITIALIZED : 0;
    }
    require(AS(site, rigel_register_at, &handle->rigel, NULL, home.ptr, home.nx, home.ny, home.nz,
               home.ldy, home.ldz, home.element_size));
}

rigel_buffer shape_of_piece(data_record *piece) {
    set_kind(piece);
    rigel_buffer buffer = shape_buffer(piece, piece->main_interface);
    if (!buffer.ptr && !buffer.nx)
        buffer.ptr = &nothing;
    piece->host_ptr = buffer.ptr;
    return buffer;
}
