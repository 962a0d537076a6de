#include "data/replicas.h"

#include "base/frame.h"
#include "base/internal_task.h"
#include "data/halos.h"

static void send_to(call_site site, rigel_handle handle, unsigned node) {
    tolerate(node == STARPU_MAIN_RAM ? AS(site, rigel_write_back_at, handle)
                                     : AS(site, rigel_prefetch_at, handle, device_of(node)));
}

void write_through(call_site site, rigel_handle handle, uint32_t mask) {
    for (unsigned node = 0; mask && node_exists(node); node++)
        if (mask >> node & 1)
            send_to(site, handle, node);
}

int starpu_data_fetch_on_node_at(call_site site, starpu_data_handle_t handle, unsigned node,
                                 unsigned async) {
    int error = check_handle(site, handle);
    if (error || (error = check_node(site, node)) ||
        (handle_flags(handle) & (IS_UNINITIALIZED | STAYS_ON_HOST)) || layer.devices == 0)
        return error;
    if (async) {
        send_to(site, node == STARPU_MAIN_RAM ? handle->rigel : halo_or_own(handle), node);
        return 0;
    }
    if ((error = check_may_block(site)))
        return error;
    if (handle_fill_gaps(site, handle))
        return 0; /* there is nothing to fetch */
    if (node == STARPU_MAIN_RAM)
        return result_of(acquire_and_release(site, handle, RIGEL_READ));
    rigel_event done;
    error = result_of(submit_empty(site, &(rigel_task){.data = {RIGEL_R(halo_or_own(handle))},
                                                       .on = RIGEL_ON_DEVICE(device_of(node)),
                                                       .done = &done}));
    return error ? error : result_of(AS(site, rigel_wait_at, done));
}

/* Rigel has one kind of prefetch, and orders copies by the priorities of tasks. */

int starpu_data_prefetch_on_node_at(call_site site, starpu_data_handle_t handle, unsigned node,
                                    unsigned async) {
    return starpu_data_fetch_on_node_at(site, handle, node, async);
}

int starpu_data_idle_prefetch_on_node_at(call_site site, starpu_data_handle_t handle, unsigned node,
                                         unsigned async) {
    return starpu_data_fetch_on_node_at(site, handle, node, async);
}

int starpu_data_prefetch_on_node_prio_at(call_site site, starpu_data_handle_t handle, unsigned node,
                                         unsigned async, int priority) {
    (void)priority;
    return starpu_data_fetch_on_node_at(site, handle, node, async);
}

int starpu_data_idle_prefetch_on_node_prio_at(call_site site, starpu_data_handle_t handle,
                                              unsigned node, unsigned async, int priority) {
    (void)priority;
    return starpu_data_fetch_on_node_at(site, handle, node, async);
}

void starpu_data_wont_use(starpu_data_handle_t handle) {
    require_handle(UNSITED, handle);
    for (unsigned i = 0; i < handle->child_count; i++)
        starpu_data_wont_use(handle->children[i]);
    /* On a partitioned whole or a planned piece, the hint would force a change of view. */
    bool is_in_view = !handle->view_count && (!handle->whole || handle->whole->child_count);
    if (layer.devices && handle->home_node >= 0 && is_in_view)
        send_to(UNSITED, handle->rigel, (unsigned)handle->home_node);
}

void starpu_data_advise_as_important(starpu_data_handle_t handle, unsigned is_important) {
    (void)is_important;
    require_handle(UNSITED, handle);
}

/* ---- Asking ---------------------------------------------------------------------------------- */

static rigel_replica_info replica_on(call_site site, data_record *handle, unsigned node) {
    rigel_replica_info replica = {0};
    require_handle(site, handle);
    if (!node_exists(node))
        return replica;
    replica = replica_or_halo(handle, device_of(node));
    pthread_mutex_lock(&handle->lock);
    if (handle->is_managed && node == STARPU_MAIN_RAM && !handle->host_ptr &&
        !handle->memories[node].is_allocated)
        replica.buffer.ptr = NULL;
    if (handle->held_copies && handle->held_copies[node].holds)
        replica =
            (rigel_replica_info){.buffer.ptr = handle->held_copies[node].interface, .valid = true};
    pthread_mutex_unlock(&handle->lock);
    return replica;
}

unsigned starpu_data_is_on_node(starpu_data_handle_t handle, unsigned node) {
    return replica_on(UNSITED, handle, node).valid;
}

unsigned starpu_data_test_if_allocated_on_node(starpu_data_handle_t handle, unsigned node) {
    /* Answer without asking Rigel where possible: a managed handle's operations assert this, even
     * before Rigel knows the handle and while Rigel is ending it. */
    if (handle && handle->ops && handle->is_managed && node < STARPU_MAXNODES &&
        (node == STARPU_MAIN_RAM || !handle->rigel.generation))
        return node == STARPU_MAIN_RAM && (handle->host_ptr || handle->memories[node].is_allocated);
    return replica_on(UNSITED, handle, node).buffer.ptr != NULL;
}

void starpu_data_query_status(starpu_data_handle_t handle, int node, int *is_allocated,
                              int *is_valid, int *is_requested) {
    rigel_replica_info replica = replica_on(UNSITED, handle, (unsigned)node);
    if (is_allocated)
        *is_allocated = replica.buffer.ptr != NULL;
    if (is_valid)
        *is_valid = replica.valid;
    if (is_requested)
        *is_requested = replica.buffer.ptr && !replica.valid && !replica.evictable && node;
}

int starpu_data_can_evict(starpu_data_handle_t handle, unsigned node,
                          enum starpu_is_prefetch urgency) {
    (void)urgency;
    rigel_replica_info replica = replica_on(UNSITED, handle, node);
    return node != STARPU_MAIN_RAM && (int)node != handle->home_node && replica.buffer.ptr &&
           replica.evictable;
}

int starpu_data_evict_from_node(starpu_data_handle_t handle, unsigned node) {
    if (!starpu_data_can_evict(handle, node, STARPU_FETCH))
        return -1;
    if (handle->halo && tolerate(rigel_evict(handle->halo->rigel, device_of(node))))
        return -1;
    if (tolerate(rigel_evict(handle->rigel, device_of(node))) == RIGEL_OK)
        return 0;
    /* It was the only valid copy. Unless a writer is in the way, wait until the host has one
     * too. */
    if (tolerate(rigel_try_acquire(handle->rigel, RIGEL_READ, NULL)))
        return -1;
    require(rigel_release(handle->rigel));
    return tolerate(rigel_evict(handle->rigel, device_of(node))) ? -1 : 0;
}
