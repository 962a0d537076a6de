/* For front ends: device memory and copies outside any task, and a look at a handle's replicas. */
#include "entry.h"

#include "base/sized.h"
#include "base/thread.h"
#include "data/coherence.h"

#include <stdlib.h>

/* Gives NULL for RIGEL_HOST. */
static rigel_status find_memory(int index, struct device **device) {
    rigel_status status = entry_check();
    if (!status && index != RIGEL_HOST)
        status = entry_check_device(index);
    *device = status || index == RIGEL_HOST ? NULL : devices.at[index];
    return status;
}

static rigel_status enter(struct device *device) {
    if (!device)
        return fail(RIGEL_EINVAL, "the host is not a device");
    if (device_is_lost(device))
        return fail(RIGEL_EDEVICE, "%s is lost", device->name);
    return device->driver->enter ? device->driver->enter(device) : RIGEL_OK;
}

static void leave(struct device *device) {
    if (device->driver->leave)
        device->driver->leave(device);
}

rigel_status rigel_alloc_on_device(void **ptr, int index, size_t bytes) {
    struct device *device = NULL;
    rigel_status status =
        ptr ? find_memory(index, &device) : fail(RIGEL_EINVAL, "the place for the pointer is NULL");
    if (!status && !(status = enter(device))) {
        status = device->driver->allocate(device, MAX(bytes, 1), ptr);
        leave(device);
    }
    if (status && ptr)
        *ptr = NULL;
    return entry_return(status, "rigel_alloc_on_device", NULL, 0);
}

rigel_status rigel_free_on_device(void *ptr, int index) {
    struct device *device;
    rigel_status status = find_memory(index, &device);
    /* A lost GPU may never answer, and its memory goes with its context. */
    bool is_gone = device && device_is_lost(device) && device->driver->enter;
    if (!status && ptr && !is_gone &&
        !(status = device && !device->driver->enter ? RIGEL_OK : enter(device))) {
        device->driver->free(device, ptr);
        leave(device);
    }
    return entry_return(status, "rigel_free_on_device", NULL, 0);
}

/* At most one device takes part. */
static rigel_status copy_once(const rigel_buffer *to, struct device *to_device,
                              const rigel_buffer *from, struct device *from_device) {
    struct copy copy = shape_copy(to, !to_device, from, !from_device);
    struct device *device = to_device ? to_device : from_device;
    if (!device) {
        copy_on_host(&copy);
        return RIGEL_OK;
    }
    enum lane lane = this_thread.moves_for == device ? (enum lane)this_thread.lane : LANE_GUEST;
    rigel_status status = enter(device);
    if (status)
        return status;
    if (!(status = device->driver->copy(device, lane, &copy)))
        status = device->driver->drain(device, lane);
    leave(device);
    return status;
}

static rigel_status copy_between(rigel_buffer to, int to_index, rigel_buffer from, int from_index) {
    struct device *to_device, *from_device;
    rigel_status status = find_memory(to_index, &to_device);
    if (status || (status = find_memory(from_index, &from_device)) || (status = shape_check(&to)) ||
        (status = shape_check(&from)))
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
    return entry_return(to && from ? copy_between(*to, to_device, *from, from_device)
                                   : fail(RIGEL_EINVAL, "a buffer is NULL"),
                        "rigel_copy", NULL, 0);
}

/* On success the graph lock is held, which keeps the handle. An unregister may be under way. */
static rigel_status lock_handle(rigel_handle value, int index, struct handle **handle,
                                struct device **device) {
    rigel_status status = find_memory(index, device);
    if (status || (status = entry_lock()))
        return status;
    if ((*handle = handle_find(value)))
        return RIGEL_OK;
    lock_drop(&graph.lock);
    return RIGEL_EINVAL;
}

rigel_status rigel_get_replica_sized(rigel_handle value, int index, rigel_replica_info *info,
                                     size_t size) {
    struct handle *handle;
    struct device *device;
    rigel_status status = lock_handle(value, index, &handle, &device);
    if (!status) {
        rigel_replica_info ours = data_describe(handle, device);
        lock_drop(&graph.lock);
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_replica", NULL, 0);
}

rigel_status rigel_evict(rigel_handle value, int index) {
    struct handle *handle;
    struct device *device;
    rigel_status status = lock_handle(value, index, &handle, &device);
    if (!status) {
        status = device ? data_evict(handle, device)
                        : fail(RIGEL_EINVAL, "the host's copy cannot be evicted");
        lock_drop(&graph.lock);
    }
    return entry_return(status, "rigel_evict", NULL, 0);
}

rigel_status rigel_ensure_host_buffer(rigel_handle value, rigel_buffer *buffer) {
    struct handle *handle = NULL;
    struct device *none;
    rigel_status status = buffer ? lock_handle(value, RIGEL_HOST, &handle, &none)
                                 : fail(RIGEL_EINVAL, "the place for the buffer is NULL");
    if (!status) {
        if (!(status = data_allocate_host(handle)))
            *buffer = handle->host;
        lock_drop(&graph.lock);
    }
    return entry_return(status, "rigel_ensure_host_buffer", NULL, 0);
}

rigel_status rigel_set_name(rigel_handle value, const char *name) {
    struct handle *handle;
    struct device *none;
    rigel_status status = lock_handle(value, RIGEL_HOST, &handle, &none);
    if (!status) {
        if (name && !handle->name) {
            handle->name = strdup(name);
            status = handle->name ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for a name");
        }
        lock_drop(&graph.lock);
    }
    return entry_return(status, "rigel_set_name", NULL, 0);
}

rigel_status rigel_set_end_callback(rigel_handle value, void (*ended)(void *arg), void *arg) {
    struct handle *handle;
    struct device *none;
    rigel_status status = lock_handle(value, RIGEL_HOST, &handle, &none);
    if (!status) {
        struct features *features = handle_features(handle);
        if (features) {
            features->ended = ended;
            features->ended_arg = arg;
        }
        lock_drop(&graph.lock);
        status = features ? RIGEL_OK : RIGEL_ENOMEM;
    }
    return entry_return(status, "rigel_set_end_callback", NULL, 0);
}
