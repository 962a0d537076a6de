/* The CPU workers: where their tasks wait, how they find them, and how they sleep. */
#ifndef RIGEL_SCHED_CPU_QUEUES_H
#define RIGEL_SCHED_CPU_QUEUES_H

#include "base/thread.h"
#include "graph/graph.h"
#include "sched/queue.h"

/* What a thread is running, for the watchdog. It is cleared before the slot is freed, so under the
 * graph lock a task seen here is intact. */
typedef _Atomic(struct task *) running_task;

struct victim {
    int index;
    uint64_t seen_tail; /* of its ring, at the thief's last look */
};

struct cpu_worker {
    struct ring own;          /* what it made ready; others steal from here */
    struct shared_heap inbox; /* tasks tied to it */

    /* Written by the worker alone. */
    LINE_ALIGNED running_task running;
    _Atomic uint64_t bodies;
    _Atomic nanos recent_time; /* of the last task that it timed */
    struct tally *tally;
    int index;
    unsigned turn, looks; /* tasks run and queues searched, for what is done only now and then */
    unsigned nested_run, neglected; /* see take_neglected */
    struct victim *victims;         /* the other workers, nearest first */
    atomic_bool stuck;              /* in a task that timed out; the watchdog sets it */

    LINE_ALIGNED struct event_count wakeup;
    atomic_bool runs_tiny_tasks; /* which take less time than stealing them */
    atomic_bool asleep;          /* written under the sleepers' lock */
    struct cpu_worker *next_sleeper;
    struct thread thread;
    char name[16];
};

struct cpu_pool {
    struct ring submitted;     /* ready at submit; the graph lock makes its producers one */
    struct shared_heap ranked; /* tasks with a priority, and those readied by other threads */

    struct stack newest; /* what workers make ready while the graph is overfull */

    LINE_ALIGNED _Atomic nanos looked_at; /* when `submitted` was last left empty, and by whom */
    _Atomic int looker;

    LINE_ALIGNED _Atomic int searching;
    _Atomic int sleeping;

    /* `searching` may be zero. It changes far less often, so producers read this first. */
    LINE_ALIGNED atomic_bool may_lack_searcher;

    LINE_ALIGNED struct cpu_worker *workers;
    int count;        /* that run bodies */
    int thread_count; /* at least 1, since callbacks and unregisters need a thread too */
    atomic_bool stopping;
};

extern struct cpu_pool cpus;

rigel_status workers_open(int count);
rigel_status workers_start(void);
void workers_close(void);

void workers_wake_if_needed(void);

/* After making work visible with a sequentially consistent store. */
static inline void workers_notify(void) {
    if (atomic_load(&cpus.may_lack_searcher))
        workers_wake_if_needed();
}

/* After timing a task. */
static inline void worker_note_time(struct cpu_worker *worker, nanos time) {
    bool is_tiny = time < MICROSECOND;
    store_relaxed(&worker->recent_time, time);
    if (is_tiny != load_relaxed(&worker->runs_tiny_tasks))
        store_relaxed(&worker->runs_tiny_tasks, is_tiny);
}

/* Queues a task for any worker, or for the one that it is tied to. From any thread. */
void workers_push(struct task *task);

/* Whether the worker may run this task next, without looking at the queues. */
static inline bool worker_may_keep(struct cpu_worker *worker, const struct task *task) {
    enum {
        FAIRNESS = 256
    }; /* an endless chain must not starve the queues */
    return task->priority >= load_relaxed(&cpus.ranked.best) && task->priority >= 0 &&
           task->priority >= load_relaxed(&worker->inbox.best) && worker->turn % FAIRNESS != 0;
}

/* `worker` is this thread's, or NULL. */
static inline void worker_count_finished(struct cpu_worker *worker) {
    if (worker)
        owner_add(&worker->tally->finished, 1);
    else
        graph_count_finished();
}

/* A rough total for the tasks that are queued while no worker is idle. */
nanos workers_queued_time(void);

/* A queued task that only stuck workers could run, or NULL. */
struct task *workers_take_stranded(void);

/* For a worker of any kind: the CPUs come first, and then the streams. */
static inline const char *worker_name(int worker) {
    return worker < cpus.count ? cpus.workers[worker].name
                               : devices.streams[worker - cpus.count]->name;
}

/* These undo RIGEL_ON_DEVICE and RIGEL_ON_WORKER. */

static inline bool is_tied_to_device(int on) {
    return on > 0 && on % 4 == 3;
}

static inline int tied_device(int on) {
    return on / 4;
}

static inline bool is_tied_to_worker(int on) {
    return on > 0 && on % 4 == 0;
}

static inline int tied_worker(int on) {
    return on / 4 - 1;
}

#endif
