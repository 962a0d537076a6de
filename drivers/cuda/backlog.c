#include "cuda/backlog.h"

enum {
    FIRST_BATCH = 4
};

rigel_status backlog_flush(struct launch_backlog *backlog) {
    if (backlog->count && !backlog->error)
        backlog->error = chains_launch(&backlog->chains, backlog->launches, backlog->count,
                                       backlog->stream->native);
    backlog->count = 0;
    return cuda_check(backlog->error, "launch a kernel that was queued") ? RIGEL_EDEVICE : RIGEL_OK;
}

/* A stream that has run dry soon gets its first kernels. The batches then grow, each of them
 * gathered while the one before it runs. */
rigel_status backlog_add(struct launch_backlog *backlog, const struct kernel_launch *launch,
                         bool *is_added) {
    *is_added = kernel_launch_save(launch, &backlog->launches[backlog->count]);
    if (!*is_added)
        return RIGEL_OK;
    if (backlog->is_marked && stamp_is_reached((struct stamp){backlog->stream, backlog->ticket}))
        backlog->limit = FIRST_BATCH;
    backlog->is_marked = false;
    if (++backlog->count < backlog->limit)
        return RIGEL_OK;
    backlog->limit = MIN(MAX(2 * backlog->limit, FIRST_BATCH), LONGEST_CHAIN);
    return backlog_flush(backlog);
}

void backlog_note_mark(struct launch_backlog *backlog, uint64_t ticket) {
    backlog->is_marked = true;
    backlog->ticket = ticket;
}
