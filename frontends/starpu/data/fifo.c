#include "data/fifo.h"

#include "base/frame.h"
#include "base/internal_task.h"
#include "data/guard.h"

enum {
    FEW_READS = 8
};

bool must_bypass(void) {
    return tasks_may_be_stuck() || (this_frame && this_frame->descriptor);
}

/* Takes the handle's lock, and gives the FIFO for this thread's accesses. The nested FIFO serves
 * one body at a time, and is emptied when another body uses it. */
static struct fifo *lock_fifo(data_record *handle) {
    static _Atomic uint64_t last_id;
    pthread_mutex_lock(&handle->lock);
    if (!this_body_has(handle))
        return &handle->fifo;
    struct fifo *fifo = &handle->nested_fifo;
    if (!this_frame->id)
        this_frame->id = ++last_id;
    if (fifo->submitter != this_frame->id) {
        fifo->submitter = this_frame->id;
        fifo->write = (rigel_event){0};
        fifo->reads.count = 0;
    }
    return fifo;
}

void fifo_add(data_record *handle, bool writes, rigel_event end) {
    struct fifo *fifo = lock_fifo(handle);
    if (writes) {
        fifo->write = end;
        fifo->reads.count = 0;
    } else {
        events_add_and_prune(&fifo->reads, end);
    }
    pthread_mutex_unlock(&handle->lock);
}

void fifo_predecessors(call_site site, const struct operand *operand, struct events *after) {
    data_record *handle = operand->handle;
    bool writes = operand->mode & STARPU_W;
    if (!(operand->mode & STARPU_RW) || !(handle_flags(handle) & IS_GUARDED))
        return;
    if (!writes && handle->guard.read_holds)
        return; /* as in StarPU, a reader joins a read hold ahead of the writers that wait for it */
    if (operand->bypasses) /* ordinary holds are not in the FIFO */
        events_add(after, guard_end_of_holds(site, operand));
    struct fifo *fifo = lock_fifo(handle);
    if (!event_is_pending(fifo->write))
        fifo->write = (rigel_event){0};
    events_add(after, fifo->write);
    struct events many = {0};
    if (writes) {
        events_prune(&fifo->reads);
        if (fifo->reads.count > FEW_READS) {
            many = fifo->reads;
            fifo->reads = (struct events){0};
        }
        for (size_t i = 0; i < fifo->reads.count; i++)
            events_add(after, fifo->reads.at[i]);
    }
    pthread_mutex_unlock(&handle->lock);
    if (!many.count)
        return;

    /* Join many readers in one empty task, or else each of many writers would list them all. */
    rigel_event all;
    require(submit_empty(site,
                         &(rigel_task){.after = many.at, .after_count = many.count, .done = &all}));
    free(many.at);
    events_add(after, all);
    fifo_add(handle, false, all);
}
