#include "data/replica.h"

#include "base/loader.h"

#include <pthread.h>
#include <string.h>

static void *custom_descriptor(const struct replica *replica) {
    const struct custom *custom = handle_custom(replica->handle);
    if (custom->managed.copy && replica->device)
        return replica->block->ptr;
    return replica->device
               ? custom->descriptors + (1 + (size_t)replica->device->index) * custom->stride
               : replica->handle->host.ptr;
}

void custom_move(const struct replica *replica) {
    const struct custom *custom = handle_custom(replica->handle);
    if (!custom->managed.copy)
        custom_lay_out(&custom->layout, custom_descriptor(replica), replica->block->ptr);
}

void custom_place(const struct replica *replica) {
    const struct custom *custom = handle_custom(replica->handle);
    if (!custom->managed.copy)
        memcpy(custom_descriptor(replica), custom->descriptors, custom->layout.descriptor_size);
    custom_move(replica);
}

rigel_buffer replica_buffer(const struct replica *replica) {
    const struct handle *handle = replica->handle;
    if (!replica->device)
        return handle->host;
    if (replica->device == handle_home_device(handle))
        return handle->traits->home_buffer;
    return shape_dense(&handle->host,
                       handle_custom(handle) ? custom_descriptor(replica) : replica->block->ptr);
}

rigel_buffer replica_cells(const struct replica *replica, const struct box *box) {
    struct box all = replica_box(replica);
    size_t row = box_length(&all, 0), plane = row * box_length(&all, 1);
    char *start = replica->block ? replica->block->ptr : NULL;
    if (!replica->is_store &&
        (!replica->device || replica->device == handle_home_device(replica->handle))) {
        rigel_buffer own = replica_buffer(replica);
        start = own.ptr;
        row = own.ldy * own.element_size;
        plane = own.ldz * own.element_size;
    }
    size_t offset = box->low[0] - all.low[0] + (box->low[1] - all.low[1]) * row +
                    (box->low[2] - all.low[2]) * plane;
    return (rigel_buffer){(void *)((uintptr_t)start + offset),
                          box_length(box, 0),
                          box_length(box, 1),
                          box_length(box, 2),
                          row,
                          plane,
                          1};
}

static rigel_status queue_copy(const struct transfer *transfer, struct device *device,
                               enum lane lane, rigel_buffer to, rigel_buffer from, size_t *bytes) {
    struct copy copy = shape_copy(&to, !transfer->target->device, &from, !transfer->source->device);
    *bytes += shape_bytes(&to);
    return device->driver->copy(device, lane, &copy);
}

static rigel_place place_of(const struct replica *replica) {
    return replica->device ? (rigel_place){replica->device->index, replica->block->ptr}
                           : (rigel_place){RIGEL_HOST, NULL};
}

/* Calls the layout's own copy function. If that fails on a healthy device, the layout is at
 * fault. */
static rigel_status copy_managed(const struct transfer *transfer, struct device *device,
                                 size_t *bytes, struct cause **cause) {
    const struct custom *custom = handle_custom(transfer->handle);
    *bytes += custom->bytes;
    status_format("no reason was given");
    if (custom->managed.copy(custom->managed.arg, place_of(transfer->target),
                             place_of(transfer->source)) == 0)
        return RIGEL_OK;
    struct phrase reason = phrase_of("%s", status_message());
    rigel_status status = device->driver->check(device, false);
    if (!status)
        *cause = cause_new(RIGEL_ETASK, "the copy of %s %s %s failed: %s",
                           handle_label(transfer->handle).chars,
                           transfer->target->device ? "to" : "from", device->name, reason.chars);
    return status;
}

static void end_call(void *unused) {
    (void)unused;
    loader_end_call();
}

static NEVER_INLINE void ask_for_used_bytes(const struct handle *handle, size_t array,
                                            size_t *used) {
    pthread_cleanup_push(end_call, NULL); /* the function may call pthread_exit */
    *used = handle_custom(handle)->layout.used(handle->host.ptr, array);
    pthread_cleanup_pop(1);
}

static size_t used_bytes(const struct handle *handle, size_t array) {
    const struct custom *custom = handle_custom(handle);
    size_t used = custom->layout.arrays[array].capacity;
    if (custom->layout.used && loader_begin_call(&custom->is_unloaded))
        ask_for_used_bytes(handle, array, &used);
    return used;
}

/* Copies the descriptor's other fields, and the used part of each array. */
static rigel_status copy_arrays(const struct transfer *transfer, struct device *device,
                                enum lane lane, size_t *bytes, struct cause **cause) {
    const struct handle *handle = transfer->handle;
    const rigel_layout *layout = &handle_custom(handle)->layout;
    void *to = custom_descriptor(transfer->target);
    const void *from = custom_descriptor(transfer->source);
    custom_copy_fields(layout, to, from);

    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < layout->array_count; i++) {
        const rigel_array *array = &layout->arrays[i];
        size_t used = used_bytes(handle, i);
        if (used > array->capacity) {
            *cause =
                cause_new(RIGEL_EINVAL, "array %zu of %s uses %zu bytes, and its capacity is %zu",
                          i, handle_label(handle).chars, used, array->capacity);
            break;
        }
        status =
            queue_copy(transfer, device, lane, shape_of_vector(custom_array(to, array), used, 1),
                       shape_of_vector(custom_array(from, array), used, 1), bytes);
        if (!status && i == 0 && layout->used && !transfer->target->device)
            status = device->driver->drain(device, lane); /* `used` may read this array */
    }
    return status;
}

rigel_status replica_copy(const struct transfer *transfer, struct device *device, enum lane lane,
                          size_t *bytes, struct cause **cause) {
    assert_no_lock_held();
    const struct custom *custom = handle_custom(transfer->handle);
    if (!custom)
        return queue_copy(transfer, device, lane, replica_cells(transfer->target, &transfer->box),
                          replica_cells(transfer->source, &transfer->box), bytes);
    return custom->managed.copy ? copy_managed(transfer, device, bytes, cause)
                                : copy_arrays(transfer, device, lane, bytes, cause);
}
