/* The body or callback that this thread is in. */
#ifndef RIGEL_STARPU_BASE_FRAME_H
#define RIGEL_STARPU_BASE_FRAME_H

#include "base/descriptor.h"

struct frame {
    const rigel_call *call;              /* NULL in a callback */
    const struct descriptor *descriptor; /* these two: NULL outside a task's body */
    void **buffers;
    struct starpu_task *task; /* NULL until the body of an inserted task asks for it */
    void (*on_return)(struct frame *frame);
    int worker;
    int failure; /* what the body is to return */
    unsigned implementation;
    bool has_moved; /* a prologue has sent the task to another worker */
    uint64_t id;    /* 0 until data/arrivals.c needs one */
};

extern _Thread_local struct frame *this_frame;

/* Calls the program's code in the frame. A pthread_exit there ends the program with a report. */
void frame_run(struct frame *frame, void (*run)(void *arg), void *arg);

/* Whether this thread is in the body of a task that has the handle. */
bool this_body_has(starpu_data_handle_t handle);

/* -EDEADLK, with a report, inside a body or a callback. */
int check_may_block(call_site site);

#endif
