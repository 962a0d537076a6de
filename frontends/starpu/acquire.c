/* The program's own access to data. An acquire is a detached hold of Rigel's, which is on the host.
 * On a device it also borrows memory there, and what was written comes back at the release. */
#include "base/frame.h"
#include "base/internal_task.h"
#include "base/sites.h"
#include "data/fifo.h"
#include "data/interface.h"
#include "data/managed.h"
#include "data/proxy_task.h"
#include "data/refresh.h"
#include "tasks/reduction.h"

struct visit {
    call_site site;
    data_record *handle;
    int node;
    rigel_mode mode;
    void (*callback)(void *arg);
    void *arg;
};

/* ---- Loans ----------------------------------------------------------------------------------- */

/* Handle's lock. Returns as a body does. */
static int borrow(data_record *handle, unsigned node, void *host, bool reads) {
    const struct starpu_data_interface_ops *ops = handle->ops;
    void *interface = allocate(1, handle->interface_stride + 1);
    memcpy(interface, handle->is_managed ? handle_slot(handle, node) : host, ops->interface_size);
    if (!ops->allocate_data_on_node || ops->allocate_data_on_node(interface, node) < 0) {
        free(interface);
        return rigel_fail("the data cannot be allocated on that node");
    }
    int failure = reads ? copy_interface(ops, host, STARPU_MAIN_RAM, interface, node) : 0;
    if (!failure) {
        handle->loans[node].interface = interface;
        return 0;
    }
    if (ops->free_data_on_node)
        ops->free_data_on_node(interface, node);
    free(interface);
    return failure;
}

/* Completes a hold that Rigel has granted. Returns as a body does. */
static int furnish(const struct visit *visit) {
    data_record *handle = visit->handle;
    bool writes = visit->mode & RIGEL_WRITE;
    if (visit->node < 0 || (visit->node == STARPU_MAIN_RAM && !handle->is_managed && !writes))
        return 0;
    void *host = host_interface(handle);
    if (visit->node == STARPU_MAIN_RAM && host && host != handle->model)
        handle->host_slot_is_held = true;
    if (!host || visit->node == STARPU_MAIN_RAM)
        return !host;
    pthread_mutex_lock(&handle->lock);
    if (!handle->loans)
        handle->loans = allocate(STARPU_MAXNODES, sizeof *handle->loans);
    struct loan *loan = &handle->loans[visit->node];
    int failure =
        loan->holds ? 0 : borrow(handle, (unsigned)visit->node, host, visit->mode & RIGEL_READ);
    if (!failure) {
        loan->holds++;
        loan->writes = writes;
    }
    pthread_mutex_unlock(&handle->lock);
    return failure;
}

static void settle_loan(call_site site, data_record *handle, unsigned node, bool ends) {
    void *host = host_interface(handle);
    pthread_mutex_lock(&handle->lock);
    struct loan *loan = handle->loans ? &handle->loans[node] : NULL;
    if (!loan || !loan->holds)
        die(site, "the handle is not held on node %u", node);
    if (loan->writes && copy_interface(handle->ops, loan->interface, node, host, STARPU_MAIN_RAM))
        die(site, "%s", rigel_error_message());
    loan->writes = false;
    if (ends && --loan->holds == 0) {
        if (handle->ops->free_data_on_node)
            handle->ops->free_data_on_node(loan->interface, node);
        free(loan->interface);
        loan->interface = NULL;
    }
    pthread_mutex_unlock(&handle->lock);
}

/* ---- Acquiring ------------------------------------------------------------------------------- */

static int plan(struct visit *visit, enum starpu_data_access_mode mode) {
    int error = check_handle(visit->site, visit->handle);
    if (error)
        return error;
    if (visit->node < STARPU_ACQUIRE_NO_NODE_LOCK_ALL || visit->node > layer.devices)
        return refuse(visit->site, EINVAL, "there is no memory node %d among the %d", visit->node,
                      layer.devices + 1);
    if (!(mode & STARPU_RW) || (mode & (STARPU_SCRATCH | STARPU_REDUX)))
        return refuse(visit->site, EINVAL, "the mode must be STARPU_R, STARPU_W or STARPU_RW");
    visit->mode = (rigel_mode)(mode & STARPU_RW);
    if (!(handle_traits(visit->handle) & IS_BLANK)) {
        /* On no node it writes nothing, so the contents must stay. */
        if (visit->node < 0 && !visit->handle->whole && !visit->handle->view_count)
            visit->mode |= RIGEL_READ;
        return 0;
    }
    if (visit->node < 0)
        visit->mode = RIGEL_WRITE; /* it only wants a place in the order */
    return visit->mode & RIGEL_READ ? reduction_fill_blank(visit->site, visit->handle) : 0;
}

static void note_write(const struct visit *visit) {
    if ((visit->mode & RIGEL_WRITE) && (handle_traits(visit->handle) & IS_BLANK))
        atomic_fetch_and(&visit->handle->traits, ~(unsigned)IS_BLANK);
}

static struct operand operand_of(const struct visit *visit, bool bypasses) {
    return (struct operand){.handle = visit->handle,
                            .mode = (enum starpu_data_access_mode)visit->mode,
                            .bypasses = bypasses};
}

/* Whether no access that is ready or under way is in the way. */
static bool access_is_at_hand(call_site site, struct operand hold) {
    struct events earlier = {0};
    arrivals_before(site, &hold, &earlier);
    free(earlier.at);
    return !earlier.count && guard_is_free((struct guarded){&hold, 1, true});
}

/* Rigel's holds cannot wait for events, so an empty task ahead of the hold does. */
static void follow_arrivals(const struct visit *visit) {
    struct operand hold = operand_of(visit, false);
    struct events earlier = {0};
    arrivals_before(visit->site, &hold, &earlier);
    rigel_task task = {.data = {{visit->handle->rigel, visit->mode | RIGEL_WRITE}},
                       .on = layer.cpus ? RIGEL_ON_CPU : 0};
    events_give_to(&earlier, &task);
    if (earlier.count)
        tolerate(submit_nothing(visit->site, &task)); /* the hold is refused for the same reason */
    free(earlier.at);
}

static int acquire_in_order(const struct visit *visit) {
    follow_arrivals(visit);
    int error =
        result_of(AS(visit->site, rigel_acquire_at, visit->handle->rigel, visit->mode, NULL));
    if (error)
        return error;
    require(AS(visit->site, rigel_detach_at, visit->handle->rigel));
    hold_take_guard(visit->site, operand_of(visit, false));
    return 0;
}

static int try_in_order(const struct visit *visit) {
    struct operand hold = operand_of(visit, false);
    if (!access_is_at_hand(visit->site, hold))
        return -EAGAIN;
    rigel_status status =
        AS(visit->site, rigel_try_acquire_at, visit->handle->rigel, visit->mode, NULL);
    if (status)
        return status == RIGEL_EBUSY ? -EAGAIN : report_failure(status);
    require(AS(visit->site, rigel_detach_at, visit->handle->rigel));
    hold_take_guard(visit->site, hold);
    return 0;
}

static int take_hold(const struct visit *visit, bool waits) {
    if (!(handle_traits(visit->handle) & IS_LOOSE))
        return waits ? acquire_in_order(visit) : try_in_order(visit);
    /* A stand-in needs a worker, which a try should not wait for. Without CPU workers it runs on a
     * device, where Rigel does not know that the program writes in main memory. */
    if (!waits || (!layer.cpus && (visit->mode & RIGEL_WRITE))) {
        int error = try_in_order(visit);
        if (error != -EAGAIN)
            return error;
    }
    struct operand hold = operand_of(visit, false);
    if (!waits && !(access_is_at_hand(visit->site, hold) && stand_in_can_pass(visit->handle)))
        return -EAGAIN;
    return stand_in_acquire(visit->site, hold);
}

static int acquire(struct visit visit, enum starpu_data_access_mode mode, bool waits) {
    int error = plan(&visit, mode);
    if (error || (error = check_may_block(visit.site)))
        return error;
    layer.obstacles++;
    if ((error = take_hold(&visit, waits))) {
        layer.obstacles--;
        return error;
    }
    note_write(&visit);
    if (!furnish(&visit))
        return 0;
    error = refuse(visit.site, ENOMEM, "%s", rigel_error_message());
    starpu_data_release_at(visit.site, visit.handle);
    return error;
}

int starpu_data_acquire_on_node_at(call_site site, starpu_data_handle_t handle, int node,
                                   enum starpu_data_access_mode mode) {
    return acquire((struct visit){.site = site, .handle = handle, .node = node}, mode, true);
}

int starpu_data_acquire_at(call_site site, starpu_data_handle_t handle,
                           enum starpu_data_access_mode mode) {
    return starpu_data_acquire_on_node_at(site, handle, STARPU_MAIN_RAM, mode);
}

int starpu_data_acquire_on_node_try_at(call_site site, starpu_data_handle_t handle, int node,
                                       enum starpu_data_access_mode mode) {
    return acquire((struct visit){.site = site, .handle = handle, .node = node}, mode, false);
}

int starpu_data_acquire_try_at(call_site site, starpu_data_handle_t handle,
                               enum starpu_data_access_mode mode) {
    return starpu_data_acquire_on_node_try_at(site, handle, STARPU_MAIN_RAM, mode);
}

/* StarPU's callback has no way to hear of an error. */
static void on_granted(void *arg, rigel_status status) {
    struct visit visit = *(struct visit *)arg;
    free(arg);
    if (status == RIGEL_ECANCELED) {
        layer.obstacles--;
        return;
    }
    if (status || furnish(&visit))
        die(visit.site, "%s", rigel_error_message());
    struct frame frame = {.worker = rigel_this_cpu_worker()};
    if (visit.callback)
        frame_run(&frame, visit.callback, visit.arg);
}

static void on_acquired_in_order(void *arg, rigel_status status, const rigel_buffer *buffer) {
    const struct visit *visit = arg;
    (void)buffer;
    if (status)
        on_granted(arg, status);
    else
        hold_take_guard_async(visit->site, operand_of(visit, false), on_granted, arg);
}

int starpu_data_acquire_on_node_cb_sequential_consistency_at(call_site site,
                                                             starpu_data_handle_t handle, int node,
                                                             enum starpu_data_access_mode mode,
                                                             void (*callback)(void *), void *arg,
                                                             int consistent) {
    struct visit visit = {site_keep(site), handle, node, 0, callback, arg};
    int error = plan(&visit, mode);
    if (error)
        return error;
    struct visit *kept = allocate(1, sizeof *kept);
    *kept = visit;
    note_write(&visit);
    bool bypasses = !consistent && must_bypass();
    layer.obstacles++;
    if (bypasses || (handle_traits(handle) & IS_LOOSE)) {
        error = stand_in_acquire_async(visit.site, operand_of(&visit, bypasses), on_granted, kept);
    } else {
        follow_arrivals(&visit);
        error = result_of(AS(site, rigel_acquire_async_at, handle->rigel, visit.mode,
                             on_acquired_in_order, kept));
    }
    if (error) {
        layer.obstacles--;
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

/* As after a task. The program's own interface needs nothing unless there are devices. */
static void keep_changes(call_site site, data_record *handle) {
    void *host = handle_slot(handle, STARPU_MAIN_RAM);
    if (handle->is_managed ||
        !(handle->host_slot_is_held || (layer.devices && host == handle->model)))
        return;
    rigel_replica_info replica;
    require(rigel_get_replica(handle->rigel, RIGEL_HOST, &replica));
    const char *change = shape_keep_changes(handle, host, &replica.buffer);
    if (change)
        die(site, "the program changed %s in the handle's interface; " SHAPE_ADVICE, change);
    handle->host_slot_is_held = false;
}

void starpu_data_release_to_on_node_at(call_site site, starpu_data_handle_t handle,
                                       enum starpu_data_access_mode mode, int node) {
    require_handle(site, handle);
    if (mode & STARPU_W)
        return; /* a hold that may write keeps everyone out, whether or not it reads */
    bool ends = !(mode & STARPU_R);
    if (node > STARPU_MAIN_RAM) {
        require_node(site, node);
        settle_loan(site, handle, (unsigned)node, ends);
    }
    if (handle->guard.write_holds)
        keep_changes(site, handle);
    /* Another thread may unregister it from here on. */
    rigel_handle held = handle->rigel;
    uint32_t mask = handle_traits(handle) & IS_MIRRORED ? handle->mirror_mask : 0;
    if (!stand_in_release(site, handle, ends)) {
        if (handle->guard.write_holds)
            publish_hold(handle, STARPU_MAIN_RAM);
        hold_drop_guard(handle, ends);
        require(AS(site, (ends ? rigel_release_at : rigel_weaken_at), held));
    }
    layer.obstacles -= ends;
    handle_mirror(site, held, mask);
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
