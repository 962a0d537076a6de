#include "data/interface.h"

#include "base/frame.h"

/* The interface that the running body got for the handle on that node, or NULL. It may describe
 * scratch space or a partial result. */
static void *in_this_body(const data_record *handle, unsigned node) {
    const struct frame *frame = this_frame;
    for (size_t i = 0; frame && frame->descriptor && i < frame->call->count; i++)
        if (frame->descriptor->operands[i].handle == handle &&
            starpu_task_get_current_data_node((unsigned)i) == (int)node)
            return frame->buffers[i];
    return NULL;
}

static void *held_interface(data_record *handle, unsigned node) {
    pthread_mutex_lock(&handle->lock);
    void *interface = handle->held_copies ? handle->held_copies[node].interface : NULL;
    pthread_mutex_unlock(&handle->lock);
    return interface;
}

/* Makes a plain handle's slot describe Rigel's copy on that node. */
static void *refresh(data_record *handle, unsigned node) {
    union shape fresh;
    void *interface = handle_slot(handle, node);
    if (node == STARPU_MAIN_RAM && handle->host_slot_is_held)
        return interface;
    rigel_replica_info replica = replica_of(handle, device_of(node));
    if (replica.buffer.ptr == handle->host_ptr)
        return handle->main_interface;
    pthread_mutex_lock(&handle->lock);
    shape_update(handle, interface, shape_fill(handle, &replica.buffer, &fresh));
    pthread_mutex_unlock(&handle->lock);
    return interface;
}

void *starpu_data_get_interface_on_node(starpu_data_handle_t handle, unsigned node) {
    if (!handle || !handle->ops)
        require_handle(UNSITED, handle);
    if (node >= STARPU_MAXNODES)
        die_if(check_node(UNSITED, node));
    /* Take no lock for a managed handle: its operations call this too, some of them under the
     * handle's lock. */
    if (handle->is_managed) {
        void *held = handle->held_copies ? handle->held_copies[node].interface : NULL;
        return held ? held : handle_slot(handle, node);
    }
    if (!node_exists(node))
        return handle->main_interface;
    void *interface = in_this_body(handle, node);
    if (!interface && node != STARPU_MAIN_RAM)
        interface = held_interface(handle, node);
    if (!interface && handle->main_interface == handle_slot(handle, node))
        interface = handle->main_interface;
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
    if (handle->main_interface == handle_slot(handle, STARPU_MAIN_RAM))
        return handle->main_interface;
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
