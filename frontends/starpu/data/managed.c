#include "data/managed.h"

#include "data/copies.h"
#include "data/memory.h"

enum {
    /* Extra bytes in a block, so that a few arrays fit when aligned. */
    SLACK = 4 * DEVICE_ALIGNMENT,
    /* Only an array of at least one such part of the whole lies in the host's block. A smaller one
     * may be a table of pointers, which free_data_on_node reads after the block has gone. */
    SPILLED_SHARE = 8
};

static int copy(void *arg, rigel_place to, rigel_place from) {
    data_record *handle = arg;
    if (has_lost_ops(handle))
        return rigel_fail("the library with the handle's interface was unloaded");
    void *source = managed_interface(handle, node_of(from.device), from.memory);
    void *target = source ? managed_interface(handle, node_of(to.device), to.memory) : NULL;
    if (!target)
        return rigel_fail(rigel_error_message());
    return copy_interface(handle->ops, source, node_of(from.device), target, node_of(to.device));
}

/* ---- Memory ---------------------------------------------------------------------------------- */

static void free_on_node(data_record *handle, unsigned node) {
    if (handle->memories[node].is_allocated && handle->ops->free_data_on_node)
        handle->ops->free_data_on_node(handle_slot(handle, node), node);
    handle->memories[node].is_allocated = false;
}

void *managed_interface(data_record *handle, unsigned node, void *block) {
    void *interface = handle_slot(handle, node);
    if (node == STARPU_MAIN_RAM && handle->host_ptr)
        return interface;
    if (node == STARPU_MAIN_RAM)
        block = handle->host_block;
    struct node_memory *memory = &handle->memories[node];
    pthread_mutex_lock(&handle->lock);
    if (memory->block != block)
        free_on_node(handle, node);
    if (!memory->is_allocated && handle->ops->allocate_data_on_node) {
        size_t bytes = block ? handle->block_bytes : 0;
        struct arena arena = {node, block, bytes,
                              node == STARPU_MAIN_RAM ? bytes / SPILLED_SHARE : 0};
        memory_set_arena(&arena);
        *memory =
            (struct node_memory){block, handle->ops->allocate_data_on_node(interface, node) >= 0};
        memory_set_arena(NULL);
    }
    bool has_memory = memory->is_allocated;
    pthread_mutex_unlock(&handle->lock);
    if (!has_memory)
        fail_interface(handle->ops, "allocate_data_on_node is missing, or failed on node",
                       (int)node);
    return has_memory ? interface : NULL;
}

void managed_end(data_record *handle) {
    if (!has_lost_ops(handle)) {
        for (unsigned node = 0; node < STARPU_MAXNODES; node++)
            free_on_node(handle, node);
        if (handle->ops->unregister_data_handle)
            handle->ops->unregister_data_handle(handle);
    }
    free(handle->memories);
}

/* ---- Registering ----------------------------------------------------------------------------- */

static rigel_managed describe(call_site site, data_record *handle, bool has_host) {
    const struct starpu_data_interface_ops *ops = handle->ops;
    if (ops->is_multiformat)
        die(site, "multiformat interfaces are not supported");
    handle->host_ptr = has_host ? handle : NULL;
    handle->memories = allocate(STARPU_MAXNODES, sizeof *handle->memories);
    bool may_spill = !has_host && can_spill() && (ops->get_alloc_size || ops->get_size);
    size_t bytes = layer.devices || may_spill ? starpu_data_get_alloc_size(handle) : 0;
    handle->block_bytes = SLACK + bytes;
    for (unsigned node = 1; node_exists(node); node++)
        if (!ops->allocate_data_on_node || !can_copy(ops->copy_methods, STARPU_MAIN_RAM, node) ||
            !can_copy(ops->copy_methods, node, STARPU_MAIN_RAM))
            handle->flags |= STAYS_ON_HOST;
    return (rigel_managed){.size = sizeof(rigel_managed),
                           .arg = handle,
                           .block_bytes = handle->block_bytes,
                           .has_contents = has_host,
                           .copy = copy,
                           .has_host_block = may_spill && bytes > (size_t)sysconf(_SC_PAGESIZE)};
}

void managed_register(call_site site, data_record *handle, void *interface) {
    if (!handle->ops->register_data_handle)
        die(site, "the interface has no register_data_handle");
    if (handle->home_node > STARPU_MAIN_RAM)
        die(site, "an interface of the program's own cannot have its home on a device");
    handle->ops->register_data_handle(handle, handle->home_node, interface);
    rigel_managed managed = describe(site, handle, handle->home_node == STARPU_MAIN_RAM);
    handle->flags |= managed.has_contents ? 0 : IS_UNINITIALIZED;
    require(AS(site, rigel_register_managed_at, &handle->rigel, NULL, &managed, sizeof managed));
    rigel_buffer block = {0};
    if (managed.has_host_block)
        require(rigel_ensure_host_buffer(handle->rigel, &block));
    handle->host_block = block.ptr;
}

rigel_managed managed_describe_piece(call_site site, data_record *piece) {
    return describe(site, piece, true);
}
