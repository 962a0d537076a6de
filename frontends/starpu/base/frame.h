/* The frame says which body or callback of the program's a thread is running, for calls such as
 * starpu_worker_get_id that take no argument.
 *
 * A frame lives on the stack of the thread that runs that code, and no other thread sees it. Frames
 * nest, since a call that a body makes may run a callback at once. */
#ifndef RIGEL_STARPU_BASE_FRAME_H
#define RIGEL_STARPU_BASE_FRAME_H

#include "base/descriptor.h"

struct frame {
    const rigel_call *call;              /* NULL in a callback */
    const struct descriptor *descriptor; /* this and `buffers`: NULL outside a task's body */
    void **buffers;
    struct starpu_task *task; /* NULL until the body of an inserted task asks for it */
    /* If set, it is called when the task's function has returned. See tasks/current_task.c. */
    void (*on_return)(struct frame *frame);
    int worker;
    int rank;    /* in the team of a STARPU_SPMD task */
    int failure; /* what the body is to return */
    unsigned implementation;
    bool has_moved; /* a prologue has sent the task to another worker */
    uint64_t id;    /* identifies the body to data/fifo.c; 0 until that needs it */
};

extern _Thread_local struct frame *this_frame; /* NULL outside bodies and callbacks */

/* Calls the program's code in the frame. A pthread_exit there ends the program with a report. */
void frame_run(struct frame *frame, void (*run)(void *arg), void *arg);

/* Whether this thread is in the body of a task that reads or writes the handle. */
bool this_body_has(starpu_data_handle_t handle);

/* Gives 0, or -EDEADLK and a report if this thread is in a body or a callback. */
int check_may_block(call_site site);

#endif
