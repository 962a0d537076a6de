#include "api/entry.h"

#include "api/wait.h"
#include "data/memory.h"
#include "graph/body.h"
#include "graph/holdings.h"
#include "sched/dispatch.h"
#include "sched/internal_tasks.h"
#include "trace/buffer.h"

_Atomic enum runtime_state runtime_state;

rigel_status entry_explain_state(void) {
    if (entry_is_interruption())
        return fail(RIGEL_ESTATE,
                    "a signal handler has interrupted another call of Rigel's on this thread; let "
                    "the handler set a flag, and end the program outside it");
    if (load_acquire(&runtime_state) == RUNTIME_FORKED)
        return fail(RIGEL_ESTATE, "this process was forked after rigel_init and has none of the "
                                  "workers; fork before init, or exec");
    return fail(RIGEL_ESTATE, "Rigel is not running: call rigel_init first");
}

rigel_status entry_check_blocking(const char *instead) {
    trace_buffers_throttle(); /* a wait adds to the trace, though it takes no credit */
    rigel_status status = entry_check();
    if (!status && this_thread.is_ours)
        return fail(RIGEL_ESTATE, "a task or callback must not block; %s", instead);
    return status ? status : entry_check_not_recording();
}

rigel_status entry_check_not_recording(void) {
    if (!this_thread.recording)
        return RIGEL_OK;
    return fail(RIGEL_ESTATE,
                "this thread is recording, so its tasks have not run; call rigel_record_end first");
}

rigel_status entry_await_credit(const char *call, struct site site, bool throttled) {
    graph_unlock();
    trace_buffers_throttle();
    thread_sample_signals();
    rigel_status status = entry_lock();
    if (status)
        return status;
    while (!status && graph.credit == 0) {
        status = graph_renew_credit(throttled && !this_thread.is_ours);
        if (status == RIGEL_EBUSY) {
            throttled = wait_for_window(call, site);
            status = RIGEL_OK;
        }
    }
    if (status)
        graph_unlock();
    return status;
}

void entry_unlock_and_finish(struct task *ready, struct handle *ended) {
    if (!ready && !ended) {
        graph_unlock();
        return;
    }
    atomic_fetch_add(&graph.finishing_calls, 1);
    graph_unlock();
    if (ended)
        handle_destroy(ended);
    dispatch(ready);
    if (ended)
        memories_give_back();
    atomic_fetch_sub(&graph.finishing_calls, 1);
}

bool entry_dispatch_implicit(const struct implicit_tasks *implicit) {
    if (implicit->ready) {
        entry_unlock_and_finish(implicit->ready, NULL);
        graph_lock();
    }
    return graph.last_serial != implicit->began_at;
}

rigel_status entry_lock_handle(rigel_handle value, bool must_be_open, struct handle **found) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    struct handle *handle = *found = handle_find(value);
    if (handle && !(must_be_open && (handle->order.closing || handle_root(handle)->order.closing)))
        return RIGEL_OK;
    /* The program may have asked to end data that a body is still to work on. */
    if (handle && this_thread.body && holdings_keep_alive(this_thread.body->task, handle))
        return RIGEL_OK;
    if (handle)
        fail(RIGEL_EINVAL, "%s is being unregistered", handle_label(handle).chars);
    graph_unlock();
    return RIGEL_EINVAL;
}

rigel_status entry_check_unregistrable(rigel_handle value) {
    const struct handle *handle = handle_find(value);
    if (handle && view_of(handle))
        return fail(RIGEL_EINVAL, "%s is a piece; it ends with the whole, or by rigel_unpartition",
                    handle_label(handle).chars);
    return handle ? RIGEL_OK : RIGEL_EINVAL;
}

rigel_status entry_check_device(int device) {
    if (device >= 0 && device < devices.count)
        return RIGEL_OK;
    if (devices.count == 0)
        return fail(RIGEL_EINVAL,
                    "there is no device %d, since no GPU is in use; see rigel_device_count",
                    device);
    return fail(RIGEL_EINVAL, "there is no device %d among the %d", device, devices.count);
}

rigel_status entry_find_memory(int index, struct device **device) {
    rigel_status status = entry_check();
    if (!status && index != RIGEL_HOST)
        status = entry_check_device(index);
    *device = status || index == RIGEL_HOST ? NULL : devices.at[index];
    return status;
}

rigel_status entry_check_outcome(rigel_status *outcome) {
    if ((unsigned)*outcome > RIGEL_ECHECK)
        return fail(RIGEL_EINVAL, "%d is not a rigel_status", (int)*outcome);
    /* Returned from a wait, these statuses would mean that the wait is not over. */
    if (*outcome == RIGEL_EBUSY || *outcome == RIGEL_EDEADLOCK)
        *outcome = RIGEL_ETASK;
    return RIGEL_OK;
}

rigel_status entry_report(struct cause *cause) {
    return cause ? fail(cause_collect(cause), "%s", cause_message(cause)) : RIGEL_OK;
}
