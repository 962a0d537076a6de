/* Registering data, and the calls on a handle that do not wait. */
#include "entry.h"

#include "data/pinned.h"
#include "sched/dispatch.h"

#include <stdlib.h>

static rigel_status register_data(rigel_handle *value, const char *name, rigel_buffer shape,
                                  struct site site) {
    if (!value)
        return fail(RIGEL_EINVAL, "the place for the handle is NULL");
    *value = (rigel_handle){0};
    if (shape_check(&shape))
        return name ? fail(RIGEL_EINVAL, "%s: %s", quoted(name).chars, status_message())
                    : RIGEL_EINVAL;
    char *copy = name ? strdup(name) : NULL;
    rigel_status status =
        name && !copy ? fail(RIGEL_ENOMEM, "out of memory for a handle") : entry_lock();
    if (status) {
        free(copy);
        return status;
    }
    struct handle *handle = handle_new(&shape, copy, site);
    if (handle)
        *value = (rigel_handle){handle->index, handle->generation};
    lock_drop(&graph.lock);
    if (handle)
        return RIGEL_OK;
    free(copy);
    return fail(RIGEL_ENOMEM, "out of memory for a handle");
}

rigel_status rigel_register_at(rigel_handle *handle, const char *name, void *ptr, size_t nx,
                               size_t ny, size_t nz, size_t ldy, size_t ldz, size_t element_size,
                               const char *file, int line) {
    rigel_buffer shape = {ptr, nx, ny, nz, ldy, ldz, element_size};
    return entry_return(register_data(handle, name, shape, (struct site){file, line}),
                        "rigel_register", file, line);
}

static rigel_status set_type(struct handle *handle, rigel_type type) {
    if (!handle)
        return RIGEL_EINVAL;
    if ((unsigned)type > RIGEL_BYTE)
        return fail(RIGEL_EINVAL, "%d is not a rigel_type", (int)type);
    if (handle->host.element_size % type_width(type) != 0)
        return fail(RIGEL_EINVAL,
                    "the elements of %s have %zu bytes, which is no multiple of the type's %zu",
                    handle_label(handle).chars, handle->host.element_size, type_width(type));
    store_relaxed(&handle->type, (unsigned char)type);
    return RIGEL_OK;
}

rigel_status rigel_set_type_at(rigel_handle handle, rigel_type type, const char *file, int line) {
    rigel_status status = entry_lock();
    if (!status) {
        status = set_type(handle_find(handle), type);
        lock_drop(&graph.lock);
    }
    return entry_return(status, "rigel_set_type", file, line);
}

static rigel_status queue_node(enum task_kind kind, rigel_handle value, const char *call,
                               struct site site) {
    rigel_status status = entry_lock_for_node(call, site, true);
    if (status)
        return status;
    struct task *node = entry_prepare_access(kind, value, RIGEL_WRITE, site, &status);
    if (node && kind == TASK_UNREGISTER) {
        struct ordering *order = &node->operands[0].handle->order;
        node->operands[0].mode = order->has_contents ? RIGEL_READ_WRITE : RIGEL_WRITE;
        node->cpu_only = true;
        order->closing = true;
    }
    bool ready = node && order_insert(node);
    lock_drop(&graph.lock);
    if (ready) {
        node->next = NULL;
        dispatch(node);
    }
    return status;
}

rigel_status rigel_unregister_async_at(rigel_handle handle, const char *file, int line) {
    const char *call = "rigel_unregister_async";
    return entry_return(queue_node(TASK_UNREGISTER, handle, call, (struct site){file, line}), call,
                        file, line);
}

rigel_status rigel_discard_at(rigel_handle handle, const char *file, int line) {
    const char *call = "rigel_discard";
    return entry_return(queue_node(TASK_DISCARD, handle, call, (struct site){file, line}), call,
                        file, line);
}

rigel_status rigel_alloc(void **ptr, size_t bytes) {
    rigel_status status =
        ptr ? entry_check() : fail(RIGEL_EINVAL, "the place for the pointer is NULL");
    if (ptr)
        *ptr = NULL;
    return entry_return(status ? status : pinned_allocate(ptr, bytes), "rigel_alloc", NULL, 0);
}

rigel_status rigel_free(void *ptr) {
    if (!ptr)
        return RIGEL_OK;
    return entry_return(load_acquire(&phase) == PHASE_FORKED ? entry_explain_phase()
                                                             : pinned_free(ptr),
                        "rigel_free", NULL, 0);
}
