/* The kernels that a stream has been given but that are not launched yet, so that they can go as
 * one chain. Every other operation on the stream first calls backlog_flush, and the engine marks a
 * stream as soon as it has nothing more to issue. So nothing overtakes a kernel here, and none
 * waits for work that has yet to come. The kernels of a task that is not brief stay only until its
 * body returns. For the device thread.
 *
 * The tasks of these kernels have released their successors. So a kernel comes here only if CUDA is
 * known to accept it, and a launch that fails all the same loses the device. */
#ifndef RIGEL_DRIVERS_CUDA_BACKLOG_H
#define RIGEL_DRIVERS_CUDA_BACKLOG_H

#include "cuda/chains.h"
#include "device/device.h"

struct launch_backlog {
    struct stream *stream;
    size_t count;
    size_t limit;   /* the count at which it is flushed */
    bool is_marked; /* nothing has been added since `ticket` was queued */
    uint64_t ticket;
    CUresult error; /* of a flush; every later one fails too */
    struct chains chains;
    struct saved_launch launches[LONGEST_CHAIN];
};

/* These two fail with RIGEL_EDEVICE. */
rigel_status backlog_flush(struct launch_backlog *backlog);
/* Sets `*is_added`, unless the launch's arguments are too large to keep. */
rigel_status backlog_add(struct launch_backlog *backlog, const struct kernel_launch *launch,
                         bool *is_added);

void backlog_note_mark(struct launch_backlog *backlog, uint64_t ticket);

#endif
