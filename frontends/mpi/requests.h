/* The queue by which other threads hand work to the progress thread, and that thread's sleep.
 *
 * Any thread may push, also from a callback of the runtime: a push never waits for the progress
 * thread's work. Only the progress thread takes requests and sleeps. Requests are served in the
 * order in which they were pushed, and none stays in the queue while that thread sleeps.
 */
#ifndef RIGEL_MPI_REQUESTS_H
#define RIGEL_MPI_REQUESTS_H

#include "world.h"

/* The pusher owns the memory, and must keep it until the request has been served. */
struct request {
    struct request *next;
    enum {
        TRANSFER_POSTED,  /* it is the `posted` of a struct transfer */
        TRANSFER_GRANTED, /* it is the `granted` of a struct transfer */
        SEND_MISTAKE,     /* see divergence_report_mistake */
        SIGNAL_WHEN_IDLE, /* see progress_wait_idle */
        STOP
    } kind;
};

/* Call this before the progress thread starts. */
void requests_open(void);

void request_push(struct request *request);

/* Empties the queue, and returns what it held as a list, oldest first. */
struct request *requests_take_all(void);

/* Sleeps until a request is pushed, or for `duration` at most. */
void requests_wait(nanos duration);

#endif
