#include "data/host_memory.h"

#include "data/host_limit.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A layout's descriptor is apart from its arrays, and always stays. */
static void **place_of_memory(struct handle *handle) {
    return handle_custom(handle) ? &handle_custom(handle)->host_arrays : &handle->host.ptr;
}

/* A worker's scratch copy stays, since a task that is parked may come back to another worker. */
static bool is_pageable(struct handle *handle) {
    return handle_file(handle) || (spill_folder() && handle_bytes(handle) > page_size() &&
                                   handle_origin(handle) == handle);
}

static void *allocate(struct handle *handle) {
    size_t bytes = handle_bytes(handle),
           alignment = handle_custom(handle) ? ARRAY_ALIGNMENT : CACHE_LINE;
    void *memory = NULL;
    if (!is_pageable(handle))
        return posix_memalign(&memory, alignment, MAX(bytes, 1)) == 0 ? memory : NULL;
    if (handle_open_replicas(handle) ||
        !(handle->replica_set->mapping = mapping_new(bytes, handle_file(handle))))
        return NULL;
    return handle->replica_set->mapping->memory;
}

rigel_status handle_allocate_host(struct handle *handle) {
    assert_held(&data_lock);
    if (!handle->owns_host || *place_of_memory(handle))
        return RIGEL_OK;
    void *memory = allocate(handle);
    if (!memory)
        return fail(RIGEL_ENOMEM, "out of host memory for the %s of %s",
                    bytes_of(handle_bytes(handle)).chars, handle_label(handle).chars);
    *place_of_memory(handle) = memory;
    if (handle_custom(handle))
        custom_lay_out(&handle_custom(handle)->layout, handle->host.ptr, memory);
    return RIGEL_OK;
}

/* ---- Counting resident memory ---------------------------------------------------------------- */

/* A root that is counted in part has pieces, and so a replica set. */
static size_t charge_of(const struct handle *root) {
    return root->home.is_charged ? handle_bytes(root)
           : root->replica_set   ? root->replica_set->host_charge
                                 : 0;
}

static void set_charge(struct handle *root, size_t bytes) {
    host_usage.resident += bytes - charge_of(root);
    root->home.is_charged = bytes == handle_bytes(root);
    if (root->replica_set)
        root->replica_set->host_charge = bytes;
}

size_t host_memory_charge(struct handle *handle, size_t bytes) {
    assert_held(&data_lock);
    struct handle *root = handle_root(handle);
    if (!handle_needs_host_claim(handle))
        return 0;
    size_t before = charge_of(root), added = MIN(bytes, handle_bytes(root) - before);
    set_charge(root, before + added);
    handle->home.is_charged |= bytes == handle_bytes(handle);
    return added;
}

void host_memory_refund(struct handle *handle, size_t bytes) {
    assert_held(&data_lock);
    if (bytes == 0)
        return;
    set_charge(handle_root(handle), charge_of(handle_root(handle)) - bytes);
    handle->home.is_charged = false;
}

/* ---- Giving it back -------------------------------------------------------------------------- */

struct mapping *handle_give_up_host(struct handle *handle) {
    assert_held(&data_lock);
    struct replica_set *set = handle->replica_set;
    struct mapping *mapping = set ? set->mapping : NULL;
    if (mapping) {
        *place_of_memory(handle) = NULL;
        if (handle_file(handle))
            handle->traits->file = NULL; /* it goes with the mapping */
        return host_blocks_end(mapping) ? mapping : NULL;
    }
    if (set && set->host_block)
        host_block_disown(set->host_block);
    if (handle->owns_host)
        host_usage.resident -= charge_of(handle);
    return NULL;
}

void handle_free_host(struct handle *handle, struct mapping *mapping) {
    if (mapping)
        mapping_free(mapping);
    if (handle_file(handle))
        file_range_close(handle_file(handle));
    if (handle->owns_host)
        free(*place_of_memory(handle));
    if (handle->owns_host && handle_custom(handle) && !handle_is_managed(handle))
        free(handle->host.ptr);
}

/* The addresses stay, since tasks read them without a lock. */
void host_memory_trim(struct handle *handle) {
    if (!handle->owns_host || handle_file(handle) || handle_is_managed(handle))
        return;
    uintptr_t page = page_size(), start = (uintptr_t)*place_of_memory(handle);
    uintptr_t end = (start + handle_bytes(handle)) / page * page;
    start = (start + page - 1) / page * page;
    if (start >= end)
        return;
    madvise((void *)start, end - start, MADV_DONTNEED);
    LOCK_SCOPE(&data_lock);
    if (mapping_of(handle))
        return;
    set_charge(handle, 0);
    store_release(&handle->plain, false); /* so that its next use is counted */
}
