/* The state of one device's engine, which the modules of this folder share.
 *
 * The device's own thread does nearly all the work. It claims a task (claim.c: memory is reserved
 * and copies start), issues it to a stream (issue.c and launch.c, which releases its successors),
 * and retires it when the stream's ticket says that it is done (tickets.c and retire.c). The
 * watchdog reads this state, and may give the device up (loss.c). Two copy threads move the data.
 */
#ifndef RIGEL_ENGINE_ENGINE_H
#define RIGEL_ENGINE_ENGINE_H

#include "graph/body.h"
#include "policy/lookahead.h"
#include "sched/device_queues.h"

/* The unretired tasks of one stream, oldest first, along `issue.next`. Arrays are by ticket modulo
 * STREAM_DEPTH. */
struct stream_queue {
    struct execution_place where;
    struct task *first, *last;
    unsigned depth;
    uint64_t issued;                    /* the last ticket given out */
    uint64_t marked;                    /* the last ticket that the stream has been told to write */
    uint64_t marked_with[STREAM_DEPTH]; /* see ticket_shared_by */
    uint64_t *waits;                    /* see stream_queue_waits */
    uint64_t *waited;    /* by stream: the latest ticket that this one has waited for */
    struct heap waiting; /* claimed tasks that belong here, while there is no room */
    /* Its tasks' usual times, summed up to each ticket, the last issued and the last retired. */
    nanos time_through[STREAM_DEPTH], time_issued, time_retired;
    struct launch_time measured; /* if tasks are observed: the time of `measured_ticket` */
    uint64_t measured_ticket;
    _Atomic uint64_t bodies; /* issued so far, for rigel_get_worker */
};

/* What is remembered of a retired task, for the report of a fault. */
struct retired_task {
    const struct codelet *codelet;
    struct site site;
    const struct stream *stream;
};

enum {
    TASKS_REMEMBERED = 6
};

struct copy_thread {
    struct engine *engine;
    enum lane lane;
    struct thread thread;
};

struct engine {
    struct device *device;
    struct device_queue *ready; /* its lock is "the engine's lock" */

    /* ---- The engine's lock ---- */
    struct stream_queue *queues; /* by stream */
    struct task *launching;      /* the device thread is issuing it */
    bool launched;               /* and has got as far as its body */
    struct task *zombies;        /* tasks that timed out, along `issue.next` */
    uint64_t issue_count, retire_count;
    unsigned unmarked; /* issued tasks that no ticket covers yet */
    struct retired_task last_retired_tasks[TASKS_REMEMBERED];
    struct phrase copy_failure; /* from a copy thread; empty if there is none */

    /* ---- Written by the device thread, for the watchdog ---- */
    running_task concluding;       /* the task whose callback it may be in */
    _Atomic nanos in_driver_since; /* while it allocates or frees; 0 otherwise */

    /* ---- The device thread's alone ---- */
    uint64_t *waits;                 /* by stream: the tickets that the claimed task must follow */
    struct stream_queue *last_queue; /* that it issued to */
    const struct task *starved;      /* found no room; the unclaimed tasks behind it wait too */
    uint64_t memory_changes;         /* the memory's count of changes when `starved` was set */
    struct lookahead_pace lookahead;
    nanos probe_at;   /* when to ask the driver next whether the device has faulted */
    bool has_retired; /* since the last time that a probe was due */
    struct postponed_outputs postponed;

    atomic_bool stopping;
    struct thread thread;
    struct copy_thread copy_threads[2];
};

extern struct engine *engines; /* by device */

rigel_status engines_open(void);

static inline struct stream_queue *queue_of(const struct stream *stream) {
    return &engines[stream->device->index].queues[stream->index];
}

/* By stream of the device: the tickets that this ticket's task must follow, or 0. */
static inline uint64_t *stream_queue_waits(const struct stream_queue *queue, uint64_t ticket) {
    return &queue->waits[ticket % STREAM_DEPTH * (size_t)queue->where.stream->device->stream_count];
}

/* Whether the task is run to its end before anything else, for a check, a probation or its file. */
static inline bool engine_watches(const struct engine *engine, const struct task *task) {
    return (settings.checks & (CHECK_SYNC | CHECK_DATA)) || task->extra.is_chosen ||
           task->codelet->verdicts[engine->device->index].is_on_probation;
}

#endif
