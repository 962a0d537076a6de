/* Acquire and release: the program's own access to data.
 *
 * An acquire takes a hold in main memory, and the handle's guard (data/guard.h). With sequential
 * consistency the hold is one of Rigel's, detached so that any thread may release it. Without, a
 * proxy task provides it (data/proxy_task.h). An acquire on a device also makes a copy there, which
 * is written back at the release.
 *
 * This runs on the program's threads, and on one of Rigel's when an acquire with a callback is
 * granted. The handle's lock protects its held copies. Each hold counts in `layer.blockers` from
 * its acquire to its release. */
#include "base/frame.h"
#include "base/internal_task.h"
#include "base/sites.h"
#include "data/fifo.h"
#include "data/interface.h"
#include "data/proxy_task.h"
#include "data/refresh.h"
#include "data/replicas.h"
#include "tasks/submit.h"

struct request {
    call_site site;
    data_record *handle;
    int node; /* negative for no node: the hold only takes a place in the order */
    rigel_mode mode;
    void (*callback)(void *arg);
    void *arg;
};

/* ---- Held copies on devices ------------------------------------------------------------------ */

/* Allocates a copy on the node, and fills it from `host` if the hold reads. The caller has the
 * handle's lock. Returns as a body does. */
static int make_held_copy(data_record *handle, unsigned node, void *host, bool reads) {
    void *interface =
        interface_allocate(handle, handle->is_managed ? handle_slot(handle, node) : host, node);
    if (!interface)
        return 1;
    int failure = reads ? copy_interface(handle->ops, host, STARPU_MAIN_RAM, interface, node) : 0;
    if (failure)
        interface_free(handle, interface, node);
    else
        handle->held_copies[node].interface = interface;
    return failure;
}

/* Gives a granted hold its memory on the node that was asked for. Returns as a body does. */
static int prepare_memory(const struct request *request) {
    data_record *handle = request->handle;
    bool writes = request->mode & RIGEL_WRITE;
    if (request->node < 0 || (request->node == STARPU_MAIN_RAM && !handle->is_managed && !writes))
        return 0;
    void *host = host_interface(handle);
    if (request->node == STARPU_MAIN_RAM && host && host != handle->main_interface)
        handle->host_slot_is_held = true;
    if (!host || request->node == STARPU_MAIN_RAM)
        return !host;
    pthread_mutex_lock(&handle->lock);
    if (!handle->held_copies)
        handle->held_copies = allocate(STARPU_MAXNODES, sizeof *handle->held_copies);
    struct held_copy *copy = &handle->held_copies[request->node];
    int failure = copy->holds ? 0
                              : make_held_copy(handle, (unsigned)request->node, host,
                                               request->mode & RIGEL_READ);
    if (!failure) {
        copy->holds++;
        copy->writes = writes;
    }
    pthread_mutex_unlock(&handle->lock);
    return failure;
}

/* Writes a held copy back to main memory if it was held to write, and frees it after its last
 * hold. */
static void release_held_copy(call_site site, data_record *handle, unsigned node, bool ends) {
    void *host = host_interface(handle);
    pthread_mutex_lock(&handle->lock);
    struct held_copy *copy = handle->held_copies ? &handle->held_copies[node] : NULL;
    if (!copy || !copy->holds)
        die(site, "the handle is not held on node %u", node);
    if (copy->writes && copy_interface(handle->ops, copy->interface, node, host, STARPU_MAIN_RAM))
        die(site, "%s", rigel_error_message());
    copy->writes = false;
    if (ends && --copy->holds == 0) {
        interface_free(handle, copy->interface, node);
        copy->interface = NULL;
    }
    pthread_mutex_unlock(&handle->lock);
}

/* ---- Acquiring ------------------------------------------------------------------------------- */

/* Also sets the request's mode, and has data that is read before any write initialised. */
static int check_request(struct request *request, enum starpu_data_access_mode mode) {
    int error = check_handle(request->site, request->handle);
    if (error)
        return error;
    bool has_no_node = request->node < 0 && request->node >= STARPU_ACQUIRE_NO_NODE_LOCK_ALL;
    if (!has_no_node && (error = check_node(request->site, request->node)))
        return error;
    if (!(mode & STARPU_RW) || (mode & (STARPU_SCRATCH | STARPU_REDUX)))
        return refuse(request->site, EINVAL, "the mode must be STARPU_R, STARPU_W or STARPU_RW");
    request->mode = (rigel_mode)(mode & STARPU_RW);
    data_record *handle = request->handle;
    if (mode & STARPU_W)
        handle_note_write(request->site, handle);
    if (!(handle_flags(handle) & IS_UNINITIALIZED)) {
        /* A hold on no node cannot write, so the contents must survive a STARPU_W. */
        if (request->node < 0 &&
            (!(handle->whole || handle->was_cut) || has_contents(handle->rigel)))
            request->mode |= RIGEL_READ;
        return request->mode & RIGEL_READ ? submit_missing_contents(request->site, handle) : 0;
    }
    if (request->node < 0)
        request->mode = RIGEL_WRITE; /* it only wants a place in the order */
    return request->mode & RIGEL_READ ? submit_init_if_needed(request->site, handle) : 0;
}

static void note_write(const struct request *request) {
    if ((request->mode & RIGEL_WRITE) && (handle_flags(request->handle) & IS_UNINITIALIZED))
        handle_set_flag(request->handle, IS_UNINITIALIZED, false);
}

static struct operand operand_of(const struct request *request, bool bypasses) {
    return (struct operand){.handle = request->handle,
                            .mode = (enum starpu_data_access_mode)request->mode,
                            .bypasses = bypasses};
}

/* Whether the hold would have to wait for no access without sequential consistency, and for no
 * other hold. */
static bool is_available(call_site site, struct operand hold) {
    struct events earlier = {0};
    fifo_predecessors(site, &hold, &earlier);
    free(earlier.at);
    return !earlier.count && guard_is_free((struct guarded){&hold, 1, true});
}

/* Makes the coming hold follow the handle's FIFO. Rigel's holds cannot wait for events, so an empty
 * task that writes the handle waits for them, just ahead of the hold. */
static void follow_fifo(const struct request *request) {
    struct operand hold = operand_of(request, false);
    struct events earlier = {0};
    fifo_predecessors(request->site, &hold, &earlier);
    rigel_task task = {.data = {{request->handle->rigel, request->mode | RIGEL_WRITE}},
                       .on = layer.cpus ? RIGEL_ON_CPU : 0};
    events_give_to(&earlier, &task);
    if (earlier.count)
        tolerate(submit_empty(request->site, &task)); /* if it fails, so will the hold */
    free(earlier.at);
}

static int acquire_in_order(const struct request *request) {
    follow_fifo(request);
    int error =
        result_of(AS(request->site, rigel_acquire_at, request->handle->rigel, request->mode, NULL));
    if (error)
        return error;
    require(AS(request->site, rigel_detach_at, request->handle->rigel));
    hold_take_guard(request->site, operand_of(request, false));
    return 0;
}

static int try_in_order(const struct request *request) {
    struct operand hold = operand_of(request, false);
    if (!is_available(request->site, hold))
        return -EAGAIN;
    rigel_status status =
        AS(request->site, rigel_try_acquire_at, request->handle->rigel, request->mode, NULL);
    if (status)
        return status == RIGEL_EBUSY ? -EAGAIN : report_failure(status);
    require(AS(request->site, rigel_detach_at, request->handle->rigel));
    hold_take_guard(request->site, hold);
    return 0;
}

static int take_hold(const struct request *request, bool waits) {
    if (!(handle_flags(request->handle) & IS_LOOSE))
        return waits ? acquire_in_order(request) : try_in_order(request);
    /* Prefer a hold of Rigel's, if it is free, in two cases. A try should not wait for the worker
     * that a proxy task needs. And without CPU workers the proxy runs on a device, so Rigel would
     * not know that the program writes in main memory. */
    if (!waits || (!layer.cpus && (request->mode & RIGEL_WRITE))) {
        int error = try_in_order(request);
        if (error != -EAGAIN)
            return error;
    }
    struct operand hold = operand_of(request, false);
    if (!waits && !(is_available(request->site, hold) && proxy_can_overtake(request->handle)))
        return -EAGAIN;
    return proxy_acquire(request->site, hold);
}

static int acquire(struct request request, enum starpu_data_access_mode mode, bool waits) {
    int error = check_request(&request, mode);
    if (error || (error = check_may_block(request.site)))
        return error;
    layer.blockers++;
    if ((error = take_hold(&request, waits))) {
        layer.blockers--;
        return error;
    }
    note_write(&request);
    if (!prepare_memory(&request))
        return 0;
    error = refuse(request.site, ENOMEM, "%s", rigel_error_message());
    starpu_data_release_at(request.site, request.handle);
    return error;
}

int starpu_data_acquire_on_node_at(call_site site, starpu_data_handle_t handle, int node,
                                   enum starpu_data_access_mode mode) {
    return acquire((struct request){.site = site, .handle = handle, .node = node}, mode, true);
}

int starpu_data_acquire_at(call_site site, starpu_data_handle_t handle,
                           enum starpu_data_access_mode mode) {
    return starpu_data_acquire_on_node_at(site, handle, STARPU_MAIN_RAM, mode);
}

int starpu_data_acquire_on_node_try_at(call_site site, starpu_data_handle_t handle, int node,
                                       enum starpu_data_access_mode mode) {
    return acquire((struct request){.site = site, .handle = handle, .node = node}, mode, false);
}

int starpu_data_acquire_try_at(call_site site, starpu_data_handle_t handle,
                               enum starpu_data_access_mode mode) {
    return starpu_data_acquire_on_node_try_at(site, handle, STARPU_MAIN_RAM, mode);
}

/* A failure ends the program, since StarPU's callback has no way to hear of it. */
static void on_granted(void *arg, rigel_status status) {
    struct request request = *(struct request *)arg;
    free(arg);
    if (status == RIGEL_ECANCELED) {
        layer.blockers--;
        return;
    }
    if (status || prepare_memory(&request))
        die(request.site, "%s", rigel_error_message());
    struct frame frame = {.worker = rigel_this_cpu_worker()};
    if (request.callback)
        frame_run(&frame, request.callback, request.arg);
}

static void on_acquired_in_order(void *arg, rigel_status status, const rigel_buffer *buffer) {
    const struct request *request = arg;
    (void)buffer;
    if (status)
        on_granted(arg, status);
    else
        hold_take_guard_async(request->site, operand_of(request, false), on_granted, arg);
}

int starpu_data_acquire_on_node_cb_sequential_consistency_at(call_site site,
                                                             starpu_data_handle_t handle, int node,
                                                             enum starpu_data_access_mode mode,
                                                             void (*callback)(void *), void *arg,
                                                             int consistent) {
    struct request request = {site_keep(site), handle, node, 0, callback, arg};
    int error = check_request(&request, mode);
    if (error)
        return error;
    struct request *kept = HEAP_COPY(request);
    note_write(&request);
    bool bypasses = !consistent && must_bypass();
    layer.blockers++;
    if (bypasses || (handle_flags(handle) & IS_LOOSE)) {
        error = proxy_acquire_async(request.site, operand_of(&request, bypasses), on_granted, kept);
    } else {
        follow_fifo(&request);
        error = result_of(AS(site, rigel_acquire_async_at, handle->rigel, request.mode,
                             on_acquired_in_order, kept));
    }
    if (error) {
        layer.blockers--;
        free(kept);
    }
    return error;
}

int starpu_data_acquire_on_node_cb_at(call_site site, starpu_data_handle_t handle, int node,
                                      enum starpu_data_access_mode mode, void (*callback)(void *),
                                      void *arg) {
    return starpu_data_acquire_on_node_cb_sequential_consistency_at(site, handle, node, mode,
                                                                    callback, arg, true);
}

int starpu_data_acquire_cb_at(call_site site, starpu_data_handle_t handle,
                              enum starpu_data_access_mode mode, void (*callback)(void *),
                              void *arg) {
    return starpu_data_acquire_on_node_cb_at(site, handle, STARPU_MAIN_RAM, mode, callback, arg);
}

int starpu_data_acquire_cb_sequential_consistency_at(call_site site, starpu_data_handle_t handle,
                                                     enum starpu_data_access_mode mode,
                                                     void (*callback)(void *), void *arg,
                                                     int consistent) {
    return starpu_data_acquire_on_node_cb_sequential_consistency_at(
        site, handle, STARPU_MAIN_RAM, mode, callback, arg, consistent);
}

/* ---- Releasing ------------------------------------------------------------------------------- */

/* Keeps the lengths that the program has changed in the interface during a write hold, as
 * tasks/body.c does after a task. A change in the main interface itself needs checking only if
 * devices have to follow it. */
static void keep_changes(call_site site, data_record *handle) {
    void *host = handle_slot(handle, STARPU_MAIN_RAM);
    if (handle->is_managed ||
        !(handle->host_slot_is_held || (layer.devices && host == handle->main_interface)))
        return;
    rigel_replica_info replica = replica_of(handle, RIGEL_HOST);
    const char *change = shape_keep_changes(handle, host, &replica.buffer);
    if (change)
        die(site, "the program changed %s in the handle's interface; " SHAPE_ADVICE, change);
    handle->host_slot_is_held = false;
}

void starpu_data_release_to_on_node_at(call_site site, starpu_data_handle_t handle,
                                       enum starpu_data_access_mode mode, int node) {
    require_handle(site, handle);
    if (mode & STARPU_W)
        return; /* a hold that may still write keeps everyone out, as before */
    bool ends = !(mode & STARPU_R);
    if (node > STARPU_MAIN_RAM) {
        die_if(check_node(site, node));
        release_held_copy(site, handle, (unsigned)node, ends);
    }
    if (handle->guard.write_holds)
        keep_changes(site, handle);
    /* Once the hold ends, another thread may unregister the handle. So read these first. */
    rigel_handle held = handle->rigel;
    uint32_t mask = handle_flags(handle) & WRITES_THROUGH ? handle->write_through_mask : 0;
    if (!proxy_release(site, handle, ends)) {
        if (handle->guard.write_holds)
            publish_hold(handle, STARPU_MAIN_RAM);
        hold_drop_guard(handle, ends);
        require(AS(site, (ends ? rigel_release_at : rigel_weaken_at), held));
    }
    layer.blockers -= ends;
    write_through(site, held, mask);
}

void starpu_data_release_to_at(call_site site, starpu_data_handle_t handle,
                               enum starpu_data_access_mode mode) {
    starpu_data_release_to_on_node_at(site, handle, mode, STARPU_MAIN_RAM);
}

void starpu_data_release_on_node_at(call_site site, starpu_data_handle_t handle, int node) {
    starpu_data_release_to_on_node_at(site, handle, STARPU_NONE, node);
}

void starpu_data_release_at(call_site site, starpu_data_handle_t handle) {
    starpu_data_release_on_node_at(site, handle, STARPU_MAIN_RAM);
}
