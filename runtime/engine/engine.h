/* The thread that drives one device, with one worker for each of its streams.
 *
 * A task given to it is claimed (memory reserved, copies started), issued (launched, which releases
 * its successors) and later retired (known to be done).
 */
#ifndef RIGEL_ENGINE_ENGINE_H
#define RIGEL_ENGINE_ENGINE_H

#include "graph/body.h"
#include "sched/cpu_queues.h"

/* When a task ran, by its device's account. */
struct measurement {
    uint64_t ticket;
    nanos time, end; /* 0 if unknown */
};

/* A stream's unretired tasks, oldest first, along `next_issued`. */
struct stream_queue {
    struct execution_place where;
    struct task *first, *last;
    uint64_t issued,
        marked; /* the last ticket given out, and the last that the stream will write */
    uint64_t marked_with[STREAM_DEPTH]; /* see ticket_shared_by */
    unsigned depth;
    uint64_t *waits;     /* for each ticket modulo STREAM_DEPTH, what it waits for on each stream */
    struct heap waiting; /* claimed tasks that belong on it, while it has no room */
    /* The usual times of its tasks, summed up to each ticket and up to the last retired. */
    nanos time_through[STREAM_DEPTH], time_issued, time_retired;
    struct measurement measured; /* the latest, if tasks are observed */
    _Atomic uint64_t bodies;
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

    /* Covers this group and the tracks. It is never held across a driver call, so the watchdog can
     * take the device away from a thread that is stuck in one. */
    struct lock lock;
    struct heap unclaimed;
    struct heap claimed; /* they have their memory */
    struct stream_queue *queues;
    struct task *launching; /* the engine's thread is in its host function */
    bool launched;          /* and that function has been called */
    struct task *zombies;   /* along `next_issued` */
    uint64_t issue_count, retire_count;
    unsigned unmarked; /* issued tasks that no ticket covers yet */
    struct retired_task last_retired_tasks[TASKS_REMEMBERED];
    struct phrase copy_failure; /* empty if none */

    running_task concluding;
    _Atomic nanos in_driver_since; /* while it allocates or frees; 0 otherwise */

    /* Its own thread's. */
    uint64_t *waits;                 /* by stream */
    struct stream_queue *last_queue; /* that it issued to */
    const struct task *starved;      /* found no room; the unclaimed behind it wait too */
    uint64_t memory_changes;
    nanos next_scan_at, scan_time, probe_at;
    bool has_retired; /* since the last time that a probe was due */

    atomic_bool stopping;
    struct thread thread;
    struct copy_thread copy_threads[2];
};

extern struct engine *engines; /* by device */

rigel_status engines_open(void);
rigel_status engines_start(void);
void engines_stop(void);
void engines_close(void);

/* Queues a task on `extra.device`. False if that device is lost. */
bool engine_accept(struct task *task);

/* The device's driver is about to shut down. Gives the device up, and keeps its data: see
 * data/rescue.h. If tasks are running there, it is left to fail as after a fault. No lock held. */
void engine_evacuate(struct engine *engine);

/* Between the engine's files. */

/* Whether the task is run to its end before anything else, for a check or a probation. */
bool engine_watches(const struct engine *engine, const struct task *task);

/* A stream is kept just far enough ahead never to run dry, so that priorities still count. */
bool stream_queue_has_room(const struct stream_queue *queue);

static inline uint64_t *stream_queue_waits(const struct stream_queue *queue, uint64_t ticket) {
    return &queue->waits[ticket % STREAM_DEPTH * (size_t)queue->where.stream->device->stream_count];
}

/* Whether it is known to take about as long as its launch, and nothing needs its exact end. */
bool engine_finds_brief(const struct engine *engine, const struct task *task);

/* The track for a claimed task, given `engine->waits`; or NULL after making it wait. Lock held. */
struct stream_queue *engine_choose_queue(struct engine *engine, struct task *task, bool is_brief);

/* Issues it. Takes the lock held, and returns with it dropped. */
void engine_issue(struct engine *engine, struct stream_queue *queue, struct task *task,
                  bool is_brief);

/* These have the streams write tickets, for the tasks issued so far or as far as is due after a
 * launch. They fail if the device did. For the engine's own thread, with no lock. */
rigel_status tickets_mark(struct engine *engine, struct stream_queue *queue);
rigel_status tickets_mark_all(struct engine *engine);
rigel_status tickets_after_launch(struct engine *engine, struct stream_queue *queue, bool is_brief);

/* The ticket that will tell that an unretired one is reached: its own, or a later task's. */
uint64_t ticket_shared_by(const struct stream_queue *queue, uint64_t ticket);

/* The track whose first task is next to retire: the earliest issued among those that the device has
 * finished, or among all. NULL if there is none. Lock held. */
struct stream_queue *engine_next_to_retire(struct engine *engine, bool only_finished);

/* Takes the track's first task off it and records the outcome. Adds to `*woken`. Lock held. */
struct task *engine_retire(struct engine *engine, struct stream_queue *queue,
                           struct parked **woken);

/* The first task of the track that the device has not finished, if it can have begun. Lock held. */
struct task *engine_running_on(const struct engine *engine, const struct stream_queue *queue);

/* The task after it, if the stream cannot tell them apart; otherwise NULL. Lock held. */
struct task *engine_next_sharer(const struct stream_queue *queue, const struct task *task);

/* The device faulted, for the reason in the message. For the engine's own thread, with no lock. */
void engine_fault(struct engine *engine);

/* The task with that serial ran out of time: gives up the device while it still runs. */
void engine_time_out(struct engine *engine, const struct stream_queue *queue, uint64_t serial);

void copy_thread_main(void *arg);

#endif
