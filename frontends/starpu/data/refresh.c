#include "data/refresh.h"

#include "base/cuda.h"
#include "base/internal_task.h"
#include "data/interface.h"

enum {
    POLL_MICROSECONDS = 50
};

bool may_have_stale_copies(const data_record *handle) {
    return layer.devices && (handle_flags(handle) & IS_GUARDED);
}

/* The device with the last write if main memory lacks that, or else RIGEL_HOST. */
static int device_with_last_write(const struct operand *operand) {
    if (!(operand->mode & STARPU_RW) || !may_have_stale_copies(operand->handle) ||
        replica_of(operand->handle, RIGEL_HOST).valid)
        return RIGEL_HOST;
    for (int device = 0; device < layer.devices; device++)
        if (replica_of(operand->handle, device).valid)
            return device;
    return RIGEL_HOST;
}

bool is_current_on_host(struct guarded access) {
    for (size_t i = 0; i < access.count; i++)
        if (device_with_last_write(&access.operands[i]) != RIGEL_HOST)
            return false;
    return true;
}

/* Starts the fetches, and says whether all the data is in main memory. It fetches by evicting,
 * because a write-back would take a place in the handle's order. An eviction is refused while a
 * task uses the copy, so this has to be polled. */
static bool try_to_fetch(struct guarded access) {
    for (size_t i = 0; i < access.count; i++) {
        int device = device_with_last_write(&access.operands[i]);
        if (device != RIGEL_HOST)
            tolerate(rigel_evict(access.operands[i].handle->rigel, device));
    }
    starpu_usleep(POLL_MICROSECONDS);
    return is_current_on_host(access);
}

void fetch_to_host_or_block(struct guarded access) {
    while (!try_to_fetch(access)) {
    }
}

struct fetch {
    rigel_event end;
    size_t count;
    struct operand operands[];
};

static int poll_fetch(const rigel_call *call);

static void submit_poll(struct fetch *fetch) {
    static const rigel_codelet codelet = {.size = sizeof codelet,
                                          .name = "a fetch",
                                          .cpu = poll_fetch,
                                          .no_children = true,
                                          .packing = &never_saved};
    require(submit_internal((call_site){.call = "a fetch"}, &(rigel_task){.codelet = &codelet,
                                                                          .arg = RIGEL_VALUE(fetch),
                                                                          .priority = INT_MIN,
                                                                          .on = RIGEL_ON_CPU}));
}

static int poll_fetch(const rigel_call *call) {
    struct fetch *fetch = *(struct fetch *const *)call->arg;
    if (try_to_fetch((struct guarded){fetch->operands, fetch->count, false})) {
        require(rigel_event_signal(fetch->end, RIGEL_OK));
        free(fetch);
    } else {
        submit_poll(fetch);
    }
    return 0;
}

rigel_event fetch_to_host(call_site site, struct guarded access) {
    if (!layer.cpus) { /* so no task with guards needs this thread, and it may block */
        fetch_to_host_or_block(access);
        return (rigel_event){0};
    }
    size_t bytes = access.count * sizeof *access.operands;
    struct fetch *fetch = allocate(1, sizeof *fetch + bytes);
    rigel_event end;
    require(AS(site, rigel_event_create_at, &end, "its data is in main memory"));
    fetch->end = end;
    fetch->count = access.count;
    memcpy(fetch->operands, access.operands, bytes);
    submit_poll(fetch);
    return end;
}

int refresh_on_device(const struct operand *operand, unsigned node, void *interface) {
    data_record *handle = operand->handle;
    uint32_t bit = UINT32_C(1) << node;
    if (!(operand->mode & STARPU_R) || !(handle->guard.stale_nodes & bit))
        return 0;
    /* Readers on several streams share the copy, and none may begin before it is complete. The bit
     * is cleared only after the copy, so a reader that finds it clear above needs no lock. Only a
     * writer sets it, and the guard keeps writers out meanwhile. */
    static pthread_mutex_t copying = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&copying);
    int failure = 0;
    if (handle->guard.stale_nodes & bit) {
        require(rigel_suspend_copies(handle->rigel)); /* which may use either end of this one */
        void *host = host_interface_from_device(handle);
        failure = host ? copy_interface(handle->ops, host, STARPU_MAIN_RAM, interface, node)
                       : rigel_fail(rigel_error_message());
        require(rigel_resume_copies(handle->rigel));
    }
    if (!failure)
        handle->guard.stale_nodes &= ~bit;
    pthread_mutex_unlock(&copying);
    return failure;
}

/* Rigel invalidated all other copies when the write began. So one that is valid again, or that a
 * task has claimed, was fetched too early. This evicts such copies. If any must stay, it marks all
 * nodes but the writer's as stale, since they could be copied from it, and returns true. */
static bool mark_stale_copies(data_record *handle, int writer) {
    bool any = false;
    for (int device = 0; device < layer.devices; device++) {
        if (device == writer)
            continue;
        rigel_replica_info replica = replica_of(handle, device);
        bool is_claimed = replica.buffer.ptr && !replica.evictable;
        any |= is_claimed || (replica.valid && tolerate(rigel_evict(handle->rigel, device)));
    }
    handle->guard.stale_nodes = any ? ~(UINT32_C(1) << node_of(writer)) : 0;
    return any;
}

void publish_hold(data_record *handle, unsigned node) {
    if (may_have_stale_copies(handle))
        mark_stale_copies(handle, device_of(node));
}

int publish_from_body(data_record *handle, const rigel_call *call, void *interface) {
    unsigned node = node_of(call->device);
    if (!may_have_stale_copies(handle))
        return 0;
    /* Rigel keeps the copy of the writer that it launched last, which may have run first. Then this
     * write would be lost. */
    if (node != STARPU_MAIN_RAM && !replica_of(handle, call->device).valid)
        return rigel_fail(
            "a task on another device wrote one of its handles at the same time, and one "
            "of the two has sequential consistency off; declare a dependency between "
            "them, or turn consistency off for the handle instead");
    if (!mark_stale_copies(handle, call->device) || node == STARPU_MAIN_RAM)
        return 0;
    /* Stale copies are refreshed from main memory. */
    void *host = host_interface_from_device(handle);
    int failure = !host               ? rigel_fail(rigel_error_message())
                  : node_is_gpu(node) ? cuda_finish(call->stream)
                                      : 0;
    return failure ? failure : copy_interface(handle->ops, interface, node, host, STARPU_MAIN_RAM);
}
