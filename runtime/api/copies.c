/* The public calls with which a front end allocates device memory and copies data outside any task.
 * They run on the calling thread, hold no lock across the driver, and are not ordered by the
 * graph. */
#include "api/entry.h"

#include "data/eviction.h"

#include <stdlib.h>

static rigel_status enter(struct device *device) {
    return device ? device_enter(device) : fail(RIGEL_EINVAL, "the host is not a device");
}

rigel_status rigel_alloc_on_device(void **ptr, int index, size_t bytes) {
    ENTER_CALL;
    struct device *device = NULL;
    rigel_status status = ptr ? entry_find_memory(index, &device)
                              : fail(RIGEL_EINVAL, "the place for the pointer is NULL");
    if (!status && !(status = enter(device))) {
        status = memory_allocate(device, MAX(bytes, 1), ptr);
        device_leave(device);
    }
    if (status && ptr)
        *ptr = NULL;
    return entry_return(status, "rigel_alloc_on_device", NULL, 0);
}

rigel_status rigel_free_on_device(void *ptr, int index) {
    ENTER_CALL;
    struct device *device;
    rigel_status status = entry_find_memory(index, &device);
    /* A lost GPU may never answer, and its memory goes with its context. */
    bool is_gone = device && device_is_lost(device) && device_is_cuda(device);
    /* For the host, `enter` only supplies the refusal. */
    if (!status && ptr && !is_gone &&
        !(status = device ? device_make_current(device) : enter(device))) {
        memory_free_outside(device, ptr);
        device_leave(device);
    }
    return entry_return(status, "rigel_free_on_device", NULL, 0);
}

rigel_status rigel_make_room(int index, size_t bytes) {
    ENTER_CALL;
    struct device *device = NULL;
    rigel_status status = entry_find_memory(index, &device);
    if (!status && !(status = enter(device))) {
        eviction_shed(device, bytes);
        device_leave(device);
    }
    return entry_return(status, "rigel_make_room", NULL, 0);
}

void rigel_set_shortage_hook(void (*hook)(int device)) {
    atomic_store(&shortage_hook, hook);
}

/* Copies within the host, within one device, or between the two. */
static rigel_status copy_once(const rigel_buffer *to, struct device *to_device,
                              const rigel_buffer *from, struct device *from_device) {
    struct copy copy = shape_copy(to, !to_device, from, !from_device);
    struct device *device = to_device ? to_device : from_device;
    if (!device)
        return copy_now(NULL, LANE_GUEST, copy);
    /* A layout's function may call this on a copy thread, whose own lane keeps the copies in
     * order. */
    enum lane lane = this_thread.copies_for == device ? (enum lane)this_thread.lane : LANE_GUEST;
    rigel_status status = enter(device);
    if (status)
        return status;
    status = copy_now(device, lane, copy);
    device_leave(device);
    return status;
}

static rigel_status copy_between(rigel_buffer to, int to_index, rigel_buffer from, int from_index) {
    struct device *to_device, *from_device;
    rigel_status status = entry_find_memory(to_index, &to_device);
    if (status || (status = entry_find_memory(from_index, &from_device)) ||
        (status = shape_check(&to)) || (status = shape_check(&from)))
        return status;
    if (to.nx * to.element_size != from.nx * from.element_size || to.ny != from.ny ||
        to.nz != from.nz)
        return fail(RIGEL_EINVAL, "the buffers differ in shape");
    if (shape_bytes(&to) == 0)
        return RIGEL_OK;
    if (!to.ptr || !from.ptr)
        return fail(RIGEL_EINVAL, "a buffer's pointer is NULL");
    if (!to_device || !from_device || to_device == from_device)
        return copy_once(&to, to_device, &from, from_device);
    rigel_buffer stage = shape_dense(&from, malloc(shape_bytes(&from)));
    if (!stage.ptr)
        return fail(RIGEL_ENOMEM, "out of host memory to pass %s between devices",
                    bytes_of(shape_bytes(&from)).chars);
    if (!(status = copy_once(&stage, NULL, &from, from_device)))
        status = copy_once(&to, to_device, &stage, NULL);
    free(stage.ptr);
    return status;
}

rigel_status rigel_copy(const rigel_buffer *to, int to_device, const rigel_buffer *from,
                        int from_device) {
    ENTER_CALL;
    return entry_return(to && from ? copy_between(*to, to_device, *from, from_device)
                                   : fail(RIGEL_EINVAL, "a buffer is NULL"),
                        "rigel_copy", NULL, 0);
}
