#include "data/interface.h"

#include "base/frame.h"
#include "data/halos.h"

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
    rigel_replica_info replica = replica_or_halo(handle, device_of(node));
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

void *host_interface_from_device(data_record *handle) {
    if (!handle_may_spill(handle))
        return host_interface(handle);
    rigel_fail("data without a home may be spilled to disk, so devices need its sequential "
               "consistency on; turn that on, or give the data a home");
    return NULL;
}

void *interface_allocate(const data_record *handle, const void *model, unsigned node) {
    const struct starpu_data_interface_ops *ops = handle->ops;
    void *interface = shape_copy(ops, allocate(1, handle->interface_stride + 1), model);
    if (ops->allocate_data_on_node && ops->allocate_data_on_node(interface, node) >= 0)
        return interface;
    free(interface);
    rigel_fail("the data cannot be allocated on that node");
    return NULL;
}

void interface_free(const data_record *handle, void *interface, unsigned node) {
    if (handle->ops->free_data_on_node)
        handle->ops->free_data_on_node(interface, node);
    free(interface);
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

/* Programs pack and unpack data that no task is using without acquiring it. */
static bool needs_hold(data_record *handle, unsigned node) {
    return node == STARPU_MAIN_RAM && !this_frame && handle_may_be_on_disk(handle);
}

int starpu_data_pack_node(starpu_data_handle_t handle, unsigned node, void **ptr,
                          starpu_ssize_t *count) {
    int error = check_handle(UNSITED, handle);
    if (error || !handle->ops->pack_data)
        return error ? error : refuse(UNSITED, ENOSYS, "the interface has no pack_data");
    bool holds = ptr && needs_hold(handle, node);
    if (holds &&
        (error = result_of(AS(UNSITED, rigel_acquire_at, handle->rigel, RIGEL_READ, NULL))))
        return error;
    error = handle->ops->pack_data(handle, node, ptr, count);
    require(holds ? rigel_release(handle->rigel) : RIGEL_OK);
    return error;
}

static int fill_from(call_site site, data_record *handle, unsigned node, void *ptr, size_t count,
                     bool frees) {
    int error = check_handle(site, handle);
    if (error)
        return error;
    int (*method)(data_record *, unsigned, void *, size_t) =
        frees ? handle->ops->unpack_data : handle->ops->peek_data;
    if (!method)
        return refuse(site, ENOSYS, "the interface has no %s_data", frees ? "unpack" : "peek");
    handle_note_write(site, handle);
    if (!needs_hold(handle, node))
        return method(handle, node, ptr, count);
    /* The contents must survive a buffer that is refused. */
    rigel_mode mode = has_contents(handle->rigel) ? RIGEL_READ_WRITE : RIGEL_WRITE;
    if ((error = result_of(AS(site, rigel_acquire_at, handle->rigel, mode, NULL))))
        return error;
    handle_set_flag(handle, IS_UNINITIALIZED, false);
    error = method(handle, node, ptr, count);
    require(rigel_release(handle->rigel));
    return error;
}

int starpu_data_peek_node(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    return fill_from(UNSITED, handle, node, ptr, count, false);
}

int starpu_data_unpack_node(starpu_data_handle_t handle, unsigned node, void *ptr, size_t count) {
    return fill_from(UNSITED, handle, node, ptr, count, true);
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
