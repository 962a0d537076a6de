/* Finding a handle's interface on a node, and what its operations say about it. */
#include "data/interface.h"

#include "base/frame.h"
#include "data/managed.h"
#include "data/shapes.h"
#include "tasks/packet.h"

/* What the running body got for it: perhaps scratch space, or a partial result. */
static void *in_this_body(const data_record *handle, unsigned node) {
    const struct frame *frame = this_frame;
    for (size_t i = 0; frame && frame->packet && i < frame->call->count; i++)
        if (frame->packet->operands[i].handle == handle &&
            starpu_task_get_current_data_node((unsigned)i) == (int)node)
            return frame->buffers[i];
    return NULL;
}

static void *on_loan(data_record *handle, unsigned node) {
    pthread_mutex_lock(&handle->lock);
    void *interface = handle->loans ? handle->loans[node].interface : NULL;
    pthread_mutex_unlock(&handle->lock);
    return interface;
}

/* It writes only what has changed, since other threads may be reading the interface. */
static void *refresh(data_record *handle, unsigned node) {
    rigel_replica_info replica;
    union shape fresh;
    void *interface = handle_slot(handle, node);
    require(rigel_get_replica(handle->rigel, device_of(node), &replica));
    if (replica.buffer.ptr == handle->host_ptr)
        return handle->model;
    pthread_mutex_lock(&handle->lock);
    shape_fill(handle, &replica.buffer, &fresh);
    if (memcmp(interface, &fresh, handle->ops->interface_size) != 0)
        memcpy(interface, &fresh, handle->ops->interface_size);
    pthread_mutex_unlock(&handle->lock);
    return interface;
}

void *starpu_data_get_interface_on_node(starpu_data_handle_t handle, unsigned node) {
    if (!handle || !handle->ops)
        require_handle(UNSITED, handle);
    if (node >= STARPU_MAXNODES)
        require_node(UNSITED, node);
    /* The program's operations come here too, some of them under the handle's lock. */
    if (handle->is_managed) {
        void *lent = handle->loans ? handle->loans[node].interface : NULL;
        return lent ? lent : handle_slot(handle, node);
    }
    if (!node_exists(node))
        return handle->model;
    void *interface = in_this_body(handle, node);
    if (!interface && node != STARPU_MAIN_RAM)
        interface = on_loan(handle, node);
    if (!interface && handle->model == handle_slot(handle, node))
        interface = handle->model;
    return interface ? interface : refresh(handle, node);
}

static unsigned local_node(const data_record *handle) {
    unsigned node = starpu_worker_get_local_memory_node();
    return node && in_this_body(handle, STARPU_MAIN_RAM) ? STARPU_MAIN_RAM : node;
}

void *local_interface(data_record *handle) {
    return starpu_data_get_interface_on_node(handle, local_node(handle));
}

void *host_interface(data_record *handle) {
    if (handle->is_managed)
        return managed_interface(handle, STARPU_MAIN_RAM, NULL);
    if (handle->model == handle_slot(handle, STARPU_MAIN_RAM))
        return handle->model;
    rigel_buffer buffer;
    return rigel_ensure_host_buffer(handle->rigel, &buffer) ? NULL
                                                            : refresh(handle, STARPU_MAIN_RAM);
}

void *starpu_data_handle_to_pointer(starpu_data_handle_t handle, unsigned node) {
    void *interface = starpu_data_get_interface_on_node(handle, node);
    if (handle->is_managed && !starpu_data_test_if_allocated_on_node(handle, node))
        return NULL;
    if (handle->ops->to_pointer)
        return handle->ops->to_pointer(interface, node);
    return handle->ops->handle_to_pointer ? handle->ops->handle_to_pointer(handle, node) : NULL;
}

int starpu_data_pointer_is_inside(starpu_data_handle_t handle, unsigned node, void *ptr) {
    void *interface = starpu_data_get_interface_on_node(handle, node);
    if (!handle->ops->pointer_is_inside)
        return -1;
    return starpu_data_test_if_allocated_on_node(handle, node) &&
           handle->ops->pointer_is_inside(interface, node, ptr);
}

void *starpu_data_get_local_ptr(starpu_data_handle_t handle) {
    return starpu_data_handle_to_pointer(handle, local_node(handle));
}

struct starpu_data_interface_ops *starpu_data_get_interface_ops(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops;
}

enum starpu_data_interface_id starpu_data_get_interface_id(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops->interfaceid;
}

int starpu_data_get_home_node(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->home_node;
}

size_t starpu_data_get_size(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops->get_size ? handle->ops->get_size(handle) : 0;
}

size_t starpu_data_get_alloc_size(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    return handle->ops->get_alloc_size ? handle->ops->get_alloc_size(handle)
                                       : starpu_data_get_size(handle);
}

/* ---- Packing --------------------------------------------------------------------------------- */

int starpu_data_pack_node(starpu_data_handle_t handle, unsigned node, void **ptr,
                          starpu_ssize_t *count) {
    int error = check_handle(UNSITED, handle);
    if (!error && !handle->ops->pack_data)
        return refuse(UNSITED, ENOSYS, "the interface has no pack_data");
    return error ? error : handle->ops->pack_data(handle, node, ptr, count);
}

int starpu_data_peek_node(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    int error = check_handle(UNSITED, handle);
    if (!error && !handle->ops->peek_data)
        return refuse(UNSITED, ENOSYS, "the interface has no peek_data");
    return error ? error : handle->ops->peek_data(handle, node, ptr, count);
}

int starpu_data_unpack_node(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    int error = check_handle(UNSITED, handle);
    if (!error && !handle->ops->unpack_data)
        return refuse(UNSITED, ENOSYS, "the interface has no unpack_data");
    return error ? error : handle->ops->unpack_data(handle, node, ptr, count);
}

int starpu_data_pack(starpu_data_handle_t handle, void **ptr, starpu_ssize_t *count) {
    return starpu_data_pack_node(handle, local_node(handle), ptr, count);
}

int starpu_data_peek(starpu_data_handle_t handle, void *ptr, size_t count) {
    return starpu_data_peek_node(handle, local_node(handle), ptr, count);
}

int starpu_data_unpack(starpu_data_handle_t handle, void *ptr, size_t count) {
    return starpu_data_unpack_node(handle, local_node(handle), ptr, count);
}

/* ---- Copies for the program's any_to_any ----------------------------------------------------- */

int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, void *async_data) {
    (void)async_data;
    if (!row_bytes || !rows || !planes)
        return 0;
    /* A pitch of 0 is Rigel's default, and one that leads nowhere may be anything. */
    rigel_buffer source = {
        (void *)(from + from_offset),      row_bytes, rows, planes, rows > 1 ? from_pitch : 0,
        planes > 1 ? from_plane_pitch : 0, 1};
    rigel_buffer target = {
        (void *)(to + to_offset),        row_bytes, rows, planes, rows > 1 ? to_pitch : 0,
        planes > 1 ? to_plane_pitch : 0, 1};
    rigel_status status = rigel_copy(&target, device_of(to_node), &source, device_of(from_node));
    /* Copy methods take any other result for "under way", and lose it. */
    if (status)
        note_copy_failure();
    return result_of(status);
}

int starpu_interface_copy4d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, size_t boxes,
                            size_t from_box_pitch, size_t to_box_pitch, void *async_data) {
    int error = 0;
    for (size_t i = 0; !error && i < boxes; i++)
        error = starpu_interface_copy3d(from, from_offset + i * from_box_pitch, from_node, to,
                                        to_offset + i * to_box_pitch, to_node, row_bytes, rows,
                                        from_pitch, to_pitch, planes, from_plane_pitch,
                                        to_plane_pitch, async_data);
    return error;
}

int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, void *async_data) {
    return starpu_interface_copy3d(from, from_offset, from_node, to, to_offset, to_node, row_bytes,
                                   rows, from_pitch, to_pitch, 1, 0, 0, async_data);
}

int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void *async_data) {
    return starpu_interface_copy2d(from, from_offset, from_node, to, to_offset, to_node, bytes, 1,
                                   0, 0, async_data);
}

void starpu_interface_data_copy(unsigned from_node, unsigned to_node, size_t bytes) {
    (void)from_node, (void)to_node, (void)bytes;
}

void starpu_interface_start_driver_copy_async(unsigned from_node, unsigned to_node, double *start) {
    (void)from_node, (void)to_node;
    *start = starpu_timing_now();
}

void starpu_interface_end_driver_copy_async(unsigned from_node, unsigned to_node, double start) {
    (void)from_node, (void)to_node, (void)start;
}
