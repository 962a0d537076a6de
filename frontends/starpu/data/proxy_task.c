#include "data/proxy_task.h"

#include "base/cuda.h"
#include "base/internal_task.h"
#include "data/fifo.h"
#include "data/interface.h"
#include "data/refresh.h"
#include "data/unregister.h"

struct proxy {
    call_site site;
    struct operand operand;
    rigel_event release;   /* the task ends when this is signalled */
    rigel_event write_end; /* signalled when it stops writing; zero for a reader */
    rigel_callback *callback;
    void *arg;
    bool is_awaited, has_run; /* awaited: it comes from proxy_acquire */

    /* Without CPU workers the task runs on a device, and the data is copied to main memory for the
     * program. These describe the device's copy. */
    unsigned node;
    void *local, *memory;
    union shape shape;

    struct proxy *next; /* in the handle's `proxies` */
};

static _Atomic size_t awaited_holds;

size_t proxy_count(void) {
    return awaited_holds;
}

/* ---- Granting -------------------------------------------------------------------------------- */

static void hand_over(void *arg, rigel_status status) {
    struct proxy *hold = arg;
    data_record *handle = hold->operand.handle;
    require(status);
    awaited_holds += hold->is_awaited;
    pthread_mutex_lock(&handle->lock);
    hold->next = handle->proxies;
    handle->proxies = hold;
    pthread_mutex_unlock(&handle->lock);
    hold->callback(hold->arg, RIGEL_OK);
}

static void take_guard(void *arg, rigel_status status) {
    struct proxy *hold = arg;
    require(status);
    hold_take_guard_async(hold->site, hold->operand, hand_over, hold);
}

static int bring_from_device(struct proxy *hold, void *host) {
    data_record *handle = hold->operand.handle;
    struct guarded access = {&hold->operand, 1, true};
    guard_take_or_block(access);
    /* A reader too writes main memory here, which a write-back of Rigel's must not do beside it. */
    require(rigel_suspend_copies(handle->rigel));
    int failure = refresh_on_device(&hold->operand, hold->node, hold->local);
    if (!failure && (hold->operand.mode & STARPU_R) &&
        !starpu_data_is_on_node(handle, STARPU_MAIN_RAM))
        failure = copy_interface(handle->ops, hold->local, hold->node, host, STARPU_MAIN_RAM);
    if (failure)
        guard_drop(access);
    else
        guard_suspend_copies(access);
    require(rigel_resume_copies(handle->rigel));
    return failure;
}

/* The body of the proxy task. */
static int grant(const rigel_call *call) {
    struct proxy *hold = *(struct proxy *const *)call->arg;
    data_record *handle = hold->operand.handle;
    hold->node = node_of(call->device);
    hold->memory = call->data->ptr;
    hold->local = interface_for(handle, call->data, call->device, &hold->shape);
    void *host = !hold->local ? NULL
                 : hold->node ? host_interface_from_device(handle)
                              : host_interface(handle);
    if (!host)
        return rigel_fail(rigel_error_message());
    int failure = hold->node ? bring_from_device(hold, host) : 0;
    if (failure)
        return failure;
    require(rigel_defer(call, hold->release));
    hold->has_run = true;
    if (hold->node)
        hand_over(hold, RIGEL_OK);
    else if (!layer.has_checks)
        take_guard(hold, RIGEL_OK);
    else /* RIGEL_CHECK may give the body a copy, so wait until that has been written back */
        require(submit_empty(hold->site, &(rigel_task){.on = RIGEL_ON_WORKER(call->worker),
                                                       .callback = take_guard,
                                                       .callback_arg = hold}));
    return 0;
}

/* Signals the end of writing, and perhaps the release. After the release the hold may be freed at
 * any moment. */
static void signal_end(call_site site, struct proxy *hold, bool is_released) {
    rigel_event write_end = hold->write_end, release = hold->release;
    hold->write_end = (rigel_event){0};
    if (write_end.serial)
        require(AS(site, rigel_event_signal_at, write_end, RIGEL_OK));
    if (is_released)
        require(AS(site, rigel_event_signal_at, release, RIGEL_OK));
}

static void on_end(void *arg, rigel_status status) {
    struct proxy *hold = arg;
    if (!hold->has_run) {
        signal_end(hold->site, hold, true);
        hold->callback(hold->arg, status);
    }
    free(hold);
}

/* ---- Acquiring ------------------------------------------------------------------------------- */

static rigel_cuda_body cuda_body;

__attribute__((constructor)) static void describe_body(void) {
    cuda_body = cuda_body_of(grant);
}

static int submit(struct proxy wanted, rigel_event *done) {
    static const rigel_codelet codelet = {.name = "a hold",
                                          .cpu = grant,
                                          .cuda = &cuda_body,
                                          .settled = true,
                                          .no_children = true,
                                          .packing = &never_saved};
    call_site site = wanted.site;
    data_record *handle = wanted.operand.handle;
    bool bypasses = wanted.operand.bypasses;
    guard_start(handle);
    rigel_event noted, end = {0};
    require(AS(site, rigel_event_create_at, &wanted.release, "starpu_data_release"));
    if (wanted.operand.mode & STARPU_W)
        require(AS(site, rigel_event_create_at, &wanted.write_end, "starpu_data_release"));
    if (bypasses) {
        require(AS(site, rigel_event_create_at, &end, "the end of a hold"));
        handle_note_bypass(handle, end);
    }
    struct events after = {0};
    fifo_predecessors(site, &wanted.operand, &after);
    /* The task must not start, and perhaps end, before it is in the FIFO. */
    require(AS(site, rigel_event_create_at, &noted, "its submit is complete"));
    events_add(&after, noted);

    struct proxy *hold = HEAP_COPY(wanted);
    rigel_task task = {RIGEL_TASK_FIELDS(&codelet),
                       .data = {{handle->rigel, (rigel_mode)wanted.operand.mode |
                                                    (bypasses ? RIGEL_BYPASS : RIGEL_LOOSE)}},
                       .arg = RIGEL_VALUE(hold),
                       .priority = INT_MAX,
                       .on = layer.cpus ? RIGEL_ON_CPU : 0,
                       .signals = end,
                       .done = done,
                       .callback = on_end,
                       .callback_arg = hold};
    events_give_to(&after, &task);
    int error = result_of(AS(site, rigel_submit_at, &task));
    free(after.at);
    if (error) {
        signal_end(site, hold, true);
        require(bypasses ? rigel_event_signal(end, RIGEL_OK) : RIGEL_OK);
        free(hold);
    } else {
        if (wanted.write_end.serial)
            fifo_add(handle, true, wanted.write_end);
        fifo_add(handle, false, wanted.release);
    }
    require(rigel_event_signal(noted, RIGEL_OK));
    return error;
}

int proxy_acquire_async(call_site site, struct operand hold, rigel_callback *granted, void *arg) {
    return submit((struct proxy){.site = site, .operand = hold, .callback = granted, .arg = arg},
                  NULL);
}

static void wake(void *granted, rigel_status status) {
    require(rigel_event_signal(*(const rigel_event *)granted, status));
}

int proxy_acquire(call_site site, struct operand hold) {
    /* Rigel does not know of the copy that a proxy task makes from a device, and would write the
     * program's buffer again at the unregister. So let Rigel bring the data home, if it can now. */
    if (!layer.cpus && (hold.mode & STARPU_R) &&
        !tolerate(AS(site, rigel_try_acquire_at, hold.handle->rigel, RIGEL_READ, NULL)))
        require(AS(site, rigel_release_at, hold.handle->rigel));
    rigel_event granted, done;
    require(AS(site, rigel_event_create_at, &granted, "the hold is granted"));
    int error = submit(
        (struct proxy){
            .site = site, .operand = hold, .callback = wake, .arg = &granted, .is_awaited = true},
        &done);
    if (error) {
        wake(&granted, RIGEL_OK);
        return error;
    }
    rigel_status status = tolerate(AS(site, rigel_wait_at, granted));
    /* If the grant has failed, wait for the task, whose own failure names the cause. */
    return result_of(status && status != RIGEL_EDEADLOCK ? AS(site, rigel_wait_at, done) : status);
}

bool proxy_can_overtake(data_record *handle) {
    pthread_mutex_lock(&handle->lock);
    bool is_held_in_order = handle->guard.read_holds && !handle->proxies;
    pthread_mutex_unlock(&handle->lock);
    return (handle_flags(handle) & IS_GUARDED) && !is_held_in_order;
}

/* ---- Releasing ------------------------------------------------------------------------------- */

static void return_to_device(call_site site, const struct proxy *hold) {
    data_record *handle = hold->operand.handle;
    /* Rigel takes the body for finished, so a task that bypasses the hold may have made the
     * device's copy stale, and Rigel may have evicted it then. */
    if (replica_of(handle, device_of(hold->node)).buffer.ptr != hold->memory ||
        starpu_data_is_on_node(handle, STARPU_MAIN_RAM))
        die(site, "the data left its device while it was acquired to write, without "
                  "sequential consistency; start at least one CPU worker");
    if (copy_interface(handle->ops, host_interface(handle), STARPU_MAIN_RAM, hold->local,
                       hold->node))
        die(site, "%s", rigel_error_message());
}

bool proxy_release(call_site site, data_record *handle, bool ends) {
    pthread_mutex_lock(&handle->lock);
    struct proxy *hold = handle->proxies;
    if (hold && ends)
        handle->proxies = hold->next;
    pthread_mutex_unlock(&handle->lock);
    if (!hold)
        return false;
    if (hold->write_end.serial && hold->node)
        return_to_device(site, hold);
    if (hold->write_end.serial)
        publish_hold(handle, hold->node);
    hold_drop_guard(handle, ends);
    awaited_holds -= ends && hold->is_awaited;
    signal_end(site, hold, ends);
    return true;
}
