/* The public calls that register data, allocate or pin host memory, and submit hints, discards and
 * unregisters that do not wait. Any thread may make them. A new handle is set up completely under
 * the graph lock, so no other call finds it half made. */
#include "api/entry.h"

#include "api/submit.h"
#include "base/loader.h"
#include "base/settings.h"
#include "base/sized.h"
#include "checks/unheld.h"
#include "data/coherence.h"
#include "data/custom.h"
#include "data/home_file.h"
#include "data/pinned.h"
#include "engine/pager.h"
#include "graph/body.h"
#include "graph/overlap.h"
#include "replay/recording.h"
#include "sched/cpu_queues.h"
#include "sched/internal_tasks.h"

#include <stdlib.h>

static rigel_status note_registered_by_body(struct handle *handle) {
    if (!handle_features(handle))
        return RIGEL_ENOMEM;
    handle->features->registered_by = load_relaxed(&this_thread.body->task->serial);
    store_relaxed(&handle->order.shard, this_thread.worker ? this_thread.worker->shard->number : 0);
    this_thread.body->has_registered = true;
    return RIGEL_OK;
}

static rigel_status set_up_traits(struct handle *handle, void *own_host) {
    const struct traits *traits = handle->traits;
    if (own_host)
        handle->host.ptr = own_host;
    if (traits->home_device || (traits->file && (traits->file->mode & RIGEL_READ)))
        handle->order.contents = CONTENTS_FULL;
    if (handle_is_managed(handle) && !traits->custom->managed.has_contents) {
        handle->owns_host = traits->custom->managed.has_host_block;
        handle->order.contents = CONTENTS_NONE;
        handle->home.valid = false;
    }
    store_relaxed(&handle->plain, handle->home.valid);
    if (traits->file) {
        handle->home.valid = traits->file->mode & RIGEL_READ;
        handle->order.needs_admission = traits->file->mode == RIGEL_READ;
    }
    return traits->home_device        ? data_adopt_device_buffer(handle)
           : own_host || traits->file ? data_allocate_host(handle)
                                      : RIGEL_OK;
}

/* The handle owns `traits`, and `own_host` if that is not NULL, also if this fails. Traits that are
 * all zero make an alias, whose memory is not listed. */
static rigel_status add_handle(rigel_handle *value, const char *name, rigel_buffer shape,
                               const struct traits *traits, void *own_host, struct site site) {
    char *copy = name ? strdup(name) : NULL;
    struct traits *kept = traits ? malloc(sizeof *kept) : NULL;
    rigel_status status = (name && !copy) || (traits && !kept)
                              ? fail(RIGEL_ENOMEM, "out of memory for a handle")
                              : entry_lock();
    struct handle *handle = status ? NULL : handle_new(&shape, copy, entry_keep_site(site));
    if (!handle) {
        if (!status)
            graph_unlock();
        free(copy);
        free(kept);
        free(traits ? traits->custom : NULL);
        file_range_close(traits ? traits->file : NULL);
        free(own_host);
        return status ? status : fail(RIGEL_ENOMEM, "out of memory for a handle");
    }
    if (kept) {
        *kept = *traits;
        handle->traits = kept;
        status = set_up_traits(handle, own_host);
    }
    bool is_alias = kept && !kept->custom && !kept->home_device && !kept->file;
    if (!status && !is_alias)
        status = overlap_register(handle);
    if (!status && (settings.checks & CHECK_HOLDS)) {
        handle->order.needs_admission = true;
        unheld_restore(handle);
    }
    if (!status && this_thread.body)
        status = note_registered_by_body(handle);
    if (!status)
        *value = handle_value(handle);
    handle->order.closing = status != RIGEL_OK;
    graph_unlock();
    pinned_count_user(handle, true);
    if (status)
        handle_destroy(handle);
    return status;
}

static rigel_status begin_registering(rigel_handle *value) {
    if (!value)
        return fail(RIGEL_EINVAL, "the place for the handle is NULL");
    *value = (rigel_handle){0};
    return entry_check();
}

static rigel_status end_registering(rigel_status status, const char *name, const char *file,
                                    int line) {
    if (status == RIGEL_EINVAL && name)
        fail(status, "%s: %s", quoted(name).chars, status_message());
    return entry_return(status, "rigel_register", file, line);
}

rigel_status rigel_register_at(rigel_handle *handle, const char *name, void *ptr, size_t nx,
                               size_t ny, size_t nz, size_t ldy, size_t ldz, size_t element_size,
                               const char *file, int line) {
    ENTER_CALL;
    rigel_buffer shape = {ptr, nx, ny, nz, ldy, ldz, element_size};
    rigel_status status = begin_registering(handle);
    if (!status && !(status = shape_check(&shape)))
        status = add_handle(handle, name, shape, NULL, NULL, (struct site){file, line});
    return end_registering(status, name, file, line);
}

rigel_status rigel_register_alias_at(rigel_handle *handle, const rigel_buffer *buffer,
                                     const char *file, int line) {
    ENTER_CALL;
    rigel_buffer shape = buffer ? *buffer : (rigel_buffer){0};
    rigel_status status = begin_registering(handle);
    if (!status)
        status = shape.ptr ? shape_check(&shape) : fail(RIGEL_EINVAL, "the buffer is NULL");
    if (!status)
        status =
            add_handle(handle, NULL, shape, &(struct traits){0}, NULL, (struct site){file, line});
    return end_registering(status, NULL, file, line);
}

static rigel_status register_on_device(rigel_handle *value, const char *name, int index,
                                       const rigel_buffer *buffer, struct site site) {
    rigel_status status = begin_registering(value);
    if (status || (status = entry_check_device(index)))
        return status;
    struct device *device = devices.at[index];
    if (!buffer || !buffer->ptr)
        return fail(RIGEL_EINVAL, "the device buffer is NULL");
    if (device_is_lost(device))
        return fail(RIGEL_EDEVICE, "%s is lost", device->name);
    struct traits traits = {.home_device = device, .home_buffer = *buffer};
    traits.home_buffer.ny = MAX(buffer->ny, 1);
    traits.home_buffer.nz = MAX(buffer->nz, 1);
    if ((status = shape_check(&traits.home_buffer)) ||
        (device->driver->adopt && (status = device->driver->adopt(device, buffer->ptr))))
        return status;
    return add_handle(value, name, shape_dense(&traits.home_buffer, NULL), &traits, NULL, site);
}

rigel_status rigel_register_on_device_at(rigel_handle *handle, const char *name, int device,
                                         const rigel_buffer *buffer, const char *file, int line) {
    ENTER_CALL;
    return end_registering(
        register_on_device(handle, name, device, buffer, (struct site){file, line}), name, file,
        line);
}

static rigel_status register_file(rigel_handle *value, const char *name, const char *path,
                                  uint64_t offset, rigel_mode mode, const rigel_buffer *given,
                                  struct site site) {
    rigel_status status = begin_registering(value);
    if (!status && (!path || !given))
        return fail(RIGEL_EINVAL, "the path or the shape is NULL");
    if (!status && !access_is_basic(mode))
        return fail(RIGEL_EINVAL, "the mode must be RIGEL_READ, RIGEL_WRITE or RIGEL_READ_WRITE");
    if (status)
        return status;
    rigel_buffer shape = *given;
    shape.ny = MAX(shape.ny, 1);
    shape.nz = MAX(shape.nz, 1);
    if ((status = shape_check(&shape)))
        return status;
    if (shape.ptr || !shape_is_dense(&shape))
        return fail(RIGEL_EINVAL, "data in a file has no pointer and no gaps; for a part of an "
                                  "array, register all of it and use rigel_partition");
    struct traits traits = {0};
    if ((status = pager_start()) ||
        (status = file_range_open(path, offset, shape_bytes(&shape), mode, site, &traits.file)))
        return status;
    return add_handle(value, name, shape, &traits, NULL, site);
}

rigel_status rigel_register_file_at(rigel_handle *handle, const char *name, const char *path,
                                    uint64_t offset, rigel_mode mode, const rigel_buffer *shape,
                                    const char *file, int line) {
    ENTER_CALL;
    return end_registering(
        register_file(handle, name, path, offset, mode, shape, (struct site){file, line}), name,
        file, line);
}

static rigel_status register_custom(rigel_handle *value, const char *name, void *descriptor,
                                    const rigel_layout *given, size_t size, struct site site) {
    rigel_status status = begin_registering(value);
    if (!status && (!descriptor || !given))
        return fail(RIGEL_EINVAL, "the descriptor or the layout is NULL");
    rigel_layout layout;
    struct traits traits = {0};
    void *own_host = NULL;
    if (status || (status = SIZED_READ(rigel_layout, &layout, given, size)) ||
        (status = custom_new(&layout, descriptor, &traits.custom, &own_host)))
        return status;
    loader_watch((uintptr_t)layout.used);
    rigel_buffer shape = shape_of_vector(own_host ? NULL : descriptor, 1, layout.descriptor_size);
    return add_handle(value, name, shape, &traits, own_host, site);
}

rigel_status rigel_register_custom_at(rigel_handle *handle, const char *name, void *descriptor,
                                      const rigel_layout *layout, size_t layout_size,
                                      const char *file, int line) {
    ENTER_CALL;
    return end_registering(
        register_custom(handle, name, descriptor, layout, layout_size, (struct site){file, line}),
        name, file, line);
}

rigel_status rigel_register_managed_at(rigel_handle *handle, const char *name,
                                       const rigel_managed *managed, size_t managed_size,
                                       const char *file, int line) {
    ENTER_CALL;
    struct traits traits = {0};
    rigel_buffer shape;
    rigel_status status = begin_registering(handle);
    if (!status)
        status = managed ? custom_new_managed(managed, managed_size, &traits.custom, &shape)
                         : fail(RIGEL_EINVAL, "the layout is NULL");
    if (!status)
        status = add_handle(handle, name, shape, &traits, NULL, (struct site){file, line});
    return end_registering(status, name, file, line);
}

rigel_status rigel_unregister_async_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    const char *call = "rigel_unregister_async";
    rigel_status status = entry_check_not_recording();
    if (!status)
        status = submit_internal(TASK_UNREGISTER, (rigel_access)RIGEL_W(handle), NULL, call,
                                 (struct site){file, line});
    return entry_return(status, call, file, line);
}

rigel_status rigel_discard_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    return entry_return(submit_discard(handle, (struct site){file, line}), "rigel_discard", file,
                        line);
}

/* Submits a prefetch to `device`, or a write-back for NULL. A recording leaves hints out. */
static rigel_status hint(rigel_handle handle, struct device *device, const char *call,
                         struct site site) {
    return this_thread.recording
               ? RIGEL_OK
               : submit_internal(TASK_HINT, (rigel_access)RIGEL_R(handle), device, call, site);
}

rigel_status rigel_prefetch_at(rigel_handle handle, int device, const char *file, int line) {
    ENTER_CALL;
    rigel_status status = entry_check();
    if (!status && !(status = entry_check_device(device)))
        status = hint(handle, devices.at[device], "rigel_prefetch", (struct site){file, line});
    return entry_return(status, "rigel_prefetch", file, line);
}

rigel_status rigel_write_back_at(rigel_handle handle, const char *file, int line) {
    ENTER_CALL;
    return entry_return(hint(handle, NULL, "rigel_write_back", (struct site){file, line}),
                        "rigel_write_back", file, line);
}

rigel_status rigel_alloc(void **ptr, size_t bytes) {
    ENTER_CALL;
    rigel_status status =
        ptr ? entry_check() : fail(RIGEL_EINVAL, "the place for the pointer is NULL");
    if (ptr)
        *ptr = NULL;
    return entry_return(status ? status : pinned_allocate(ptr, bytes), "rigel_alloc", NULL, 0);
}

/* rigel_unpin and rigel_free also work after shutdown, so they test this in place of
 * entry_check. */
static bool cannot_take_locks(void) {
    return load_acquire(&runtime_state) == RUNTIME_FORKED || entry_is_interruption();
}

rigel_status rigel_pin(void *ptr, size_t bytes) {
    ENTER_CALL;
    rigel_status status = ptr || !bytes ? entry_check() : fail(RIGEL_EINVAL, "the memory is NULL");
    return entry_return(status || !ptr ? status : pinned_pin(ptr, bytes), "rigel_pin", NULL, 0);
}

rigel_status rigel_unpin(void *ptr) {
    ENTER_CALL;
    if (!ptr)
        return RIGEL_OK;
    return entry_return(cannot_take_locks() ? entry_explain_state() : pinned_unpin(ptr),
                        "rigel_unpin", NULL, 0);
}

rigel_status rigel_free(void *ptr) {
    ENTER_CALL;
    if (!ptr)
        return RIGEL_OK;
    return entry_return(cannot_take_locks() ? entry_explain_state() : pinned_free(ptr),
                        "rigel_free", NULL, 0);
}
