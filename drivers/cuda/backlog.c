#include "cuda/backlog.h"

#include "cuda/gpu.h"

rigel_status backlog_flush(struct stream *stream) {
    struct backlog *backlog = backlog_of(stream);
    if (backlog->count && !backlog->error) {
        size_t chained = 0;
        backlog->error = chains_launch(&backlog->chains, backlog->launches, backlog->count,
                                       stream->native, &chained);
        owner_add(&stream->device->chained_kernels, chained);
    }
    backlog->count = 0;
    return cuda_check(backlog->error, "launch a kernel that was queued") ? RIGEL_EDEVICE : RIGEL_OK;
}

/* A stream that has run dry gets its first kernel at once. The batches then grow, each of them
 * gathered while the one before it runs. */
rigel_status backlog_add(struct stream *stream, const struct kernel_launch *launch,
                         bool *is_added) {
    struct backlog *backlog = backlog_of(stream);
    *is_added = kernel_launch_save(launch, &backlog->launches[backlog->count]);
    if (!*is_added)
        return RIGEL_OK;
    if (backlog->is_marked && stamp_is_reached((struct stamp){stream, backlog->ticket}))
        backlog->limit = 1;
    backlog->is_marked = false;
    if (++backlog->count < backlog->limit)
        return RIGEL_OK;
    backlog->limit = MIN(MAX(2 * backlog->limit, SHORTEST_CHAIN), LONGEST_CHAIN);
    return backlog_flush(stream);
}

void backlog_note_mark(struct stream *stream, uint64_t ticket) {
    backlog_of(stream)->is_marked = true;
    backlog_of(stream)->ticket = ticket;
}
