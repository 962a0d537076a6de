#include "data/fifo.h"

#include "base/frame.h"
#include "base/internal_task.h"
#include "data/guard.h"

enum {
    FEW_READS = 8
};

bool must_bypass(void) {
    return tasks_may_be_stuck() || (this_frame && this_frame->packet);
}

/* Takes the handle's lock. */
static struct arrivals *lock_arrivals(data_record *handle) {
    static _Atomic uint64_t last_id;
    pthread_mutex_lock(&handle->lock);
    if (!this_body_has(handle))
        return &handle->arrivals;
    struct arrivals *arrivals = &handle->arrivals_from_a_body;
    if (!this_frame->id)
        this_frame->id = ++last_id;
    if (arrivals->submitter != this_frame->id) {
        arrivals->submitter = this_frame->id;
        arrivals->write = (rigel_event){0};
        arrivals->reads.count = 0;
    }
    return arrivals;
}

void arrivals_add(data_record *handle, bool writes, rigel_event end) {
    struct arrivals *arrivals = lock_arrivals(handle);
    if (writes) {
        arrivals->write = end;
        arrivals->reads.count = 0;
    } else {
        events_add_and_prune(&arrivals->reads, end);
    }
    pthread_mutex_unlock(&handle->lock);
}

void arrivals_before(call_site site, const struct operand *operand, struct events *after) {
    data_record *handle = operand->handle;
    bool writes = operand->mode & STARPU_W;
    if (!(operand->mode & STARPU_RW) || !(handle_traits(handle) & IS_GUARDED))
        return;
    if (!writes && handle->guard.read_holds)
        return; /* as in StarPU, a reader joins a read hold ahead of the writers that wait for it */
    if (operand->bypasses) /* ordinary holds are no arrivals */
        events_add(after, guard_end_of_holds(site, operand));
    struct arrivals *arrivals = lock_arrivals(handle);
    if (!event_is_pending(arrivals->write))
        arrivals->write = (rigel_event){0};
    events_add(after, arrivals->write);
    struct events many = {0};
    if (writes) {
        events_prune(&arrivals->reads);
        if (arrivals->reads.count > FEW_READS) {
            many = arrivals->reads;
            arrivals->reads = (struct events){0};
        }
        for (size_t i = 0; i < arrivals->reads.count; i++)
            events_add(after, arrivals->reads.at[i]);
    }
    pthread_mutex_unlock(&handle->lock);
    if (!many.count)
        return;

    /* One task stands for them all, or else each of many writers would list each of many readers.
     */
    rigel_event all;
    require(submit_nothing(
        site, &(rigel_task){.after = many.at, .after_count = many.count, .done = &all}));
    free(many.at);
    events_add(after, all);
    arrivals_add(handle, false, all);
}
