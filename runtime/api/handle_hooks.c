/* The public calls with which a front end looks into a handle, manages its replicas and attaches
 * callbacks to it. They run on the calling thread, under the graph lock, and insert no node. */
#include "api/entry.h"

#include "api/admit.h"
#include "base/sized.h"
#include "data/coherence.h"
#include "data/custom.h"
#include "data/transfer.h"
#include "graph/reduction.h"
#include "graph/rights.h"

bool rigel_locate_halo(rigel_handle value, rigel_buffer *host) {
    assert_held(&graph.lock);
    const struct handle *handle = handle_find(value);
    if (!handle || !handle_is_halo(handle))
        return false;
    *host = handle->host; /* a piece's address never changes */
    return true;
}

rigel_status rigel_ask_access_checks(rigel_use use, const rigel_access *access) {
    assert_held(&graph.lock);
    const struct handle *handle = handle_find(access->handle);
    return handle && !handle->order.closing ? admit_ask_front_ends(handle, use, access) : RIGEL_OK;
}

static rigel_handle_info describe(struct handle *handle) {
    const struct handle *whole = view_of(handle) ? view_of(handle)->whole : NULL;
    const struct custom *custom = handle_custom(handle);
    const rigel_buffer *host = &handle->host; /* whose `ptr` needs the data lock */
    rigel_buffer shape = {NULL, host->nx, host->ny, host->nz, 0, 0, host->element_size};
    struct reduction_methods reduction =
        reduction_of(handle) ? reduction_of(handle)->methods : (struct reduction_methods){0};
    return (rigel_handle_info){
        .name = handle->name,
        .shape = shape_dense(&shape, NULL),
        .layout = custom && !custom->managed.copy ? &custom->layout : NULL,
        .managed = handle_is_managed(handle),
        .has_contents = handle_contents(handle) == CONTENTS_FULL,
        .combine = reduction.combine,
        .combine_arg = reduction.arg,
        .whole = whole ? handle_value(whole) : (rigel_handle){0},
        .is_halo = handle_is_halo(handle),
        .type = handle_type(handle),
        .is_shared = rights_apply(handle_root(handle)),
        .order_shows = reduction_of(handle) && reduction_rounds(reduction_of(handle)),
        .lanes = reduction_of(handle) ? reduction_of(handle)->lane_count : 0};
}

rigel_status rigel_get_handle_sized(rigel_handle value, rigel_handle_info *info, size_t size) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, false, &handle);
    if (!status) {
        rigel_handle_info ours = describe(handle);
        graph_unlock();
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_handle", NULL, 0);
}

rigel_status rigel_get_replica_sized(rigel_handle value, int index, rigel_replica_info *info,
                                     size_t size) {
    ENTER_CALL;
    struct handle *handle;
    struct device *device;
    rigel_status status = entry_find_memory(index, &device);
    if (!status && !(status = entry_lock_handle(value, false, &handle))) {
        rigel_replica_info ours = data_describe(handle, device);
        graph_unlock();
        status = sized_write(info, size, &ours, sizeof ours);
    }
    return entry_return(status, "rigel_get_replica", NULL, 0);
}

rigel_status rigel_evict(rigel_handle value, int index) {
    ENTER_CALL;
    struct handle *handle;
    struct device *device;
    rigel_status status = entry_find_memory(index, &device);
    if (!status && !(status = entry_lock_handle(value, false, &handle))) {
        status = device ? data_evict(handle, device)
                        : fail(RIGEL_EINVAL, "the host's copy cannot be evicted");
        graph_unlock();
    }
    return entry_return(status, "rigel_evict", NULL, 0);
}

rigel_status rigel_suspend_copies(rigel_handle value) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, false, &handle);
    if (!status) {
        status = transfers_suspend(handle);
        graph_unlock();
    }
    if (!status) /* the caller's task or hold keeps the handle alive */
        transfers_await(handle);
    return entry_return(status, "rigel_suspend_copies", NULL, 0);
}

rigel_status rigel_resume_copies(rigel_handle value) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, false, &handle);
    if (!status) {
        status = transfers_resume(handle);
        graph_unlock();
    }
    return entry_return(status, "rigel_resume_copies", NULL, 0);
}

rigel_status rigel_ensure_host_buffer(rigel_handle value, rigel_buffer *buffer) {
    ENTER_CALL;
    struct handle *handle = NULL;
    rigel_status status = buffer ? entry_lock_handle(value, false, &handle)
                                 : fail(RIGEL_EINVAL, "the place for the buffer is NULL");
    if (!status) {
        if (!(status = data_allocate_host(handle)))
            *buffer =
                handle_is_managed(handle) && handle->owns_host
                    ? shape_of_vector(handle_custom(handle)->host_arrays, handle_bytes(handle), 1)
                    : handle->host;
        graph_unlock();
    }
    return entry_return(status, "rigel_ensure_host_buffer", NULL, 0);
}

rigel_status rigel_set_name(rigel_handle value, const char *name) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, false, &handle);
    if (!status) {
        if (name && !handle->name) {
            handle->name = strdup(name);
            status = handle->name ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for a name");
        }
        graph_unlock();
    }
    return entry_return(status, "rigel_set_name", NULL, 0);
}

/* entry_lock_handle for a call that sets one of the handle's features: it also allocates those. */
static rigel_status lock_features(rigel_handle value, struct handle **handle) {
    rigel_status status = entry_lock_handle(value, false, handle);
    if (status || handle_features(*handle))
        return status;
    graph_unlock();
    return RIGEL_ENOMEM;
}

rigel_status rigel_set_end_callback(rigel_handle value, void (*ended)(void *arg), void *arg) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = lock_features(value, &handle);
    if (!status) {
        handle->features->ended = ended;
        handle->features->ended_arg = arg;
        graph_unlock();
    }
    return entry_return(status, "rigel_set_end_callback", NULL, 0);
}

rigel_status rigel_set_access_check(rigel_handle value, rigel_access_check *check, void *arg) {
    ENTER_CALL;
    struct handle *handle;
    rigel_status status = lock_features(value, &handle);
    if (!status) {
        handle->features->access_check = check;
        handle->features->access_check_arg = arg;
        handle->order.has_access_check = true;
        graph_unlock();
    }
    return entry_return(status, "rigel_set_access_check", NULL, 0);
}

static rigel_status trim(rigel_handle value) {
    struct handle *handle;
    rigel_status status = entry_lock_handle(value, false, &handle);
    if (status)
        return status;
    if (!handle->holds || !(handle->holds->operands[0].mode & RIGEL_WRITE))
        status = fail(RIGEL_EINVAL, "%s is not held for writing", handle_label(handle).chars);
    graph_unlock();
    if (!status)
        data_trim(handle);
    return status;
}

rigel_status rigel_trim(rigel_handle handle) {
    ENTER_CALL;
    return entry_return(trim(handle), "rigel_trim", NULL, 0);
}
