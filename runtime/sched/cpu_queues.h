/* The queues of tasks that are ready for a CPU: how any thread adds one, how a worker finds one,
 * and how idle workers sleep. cpu_queues.c argues why no task is left with all workers asleep. */
#ifndef RIGEL_SCHED_CPU_QUEUES_H
#define RIGEL_SCHED_CPU_QUEUES_H

#include "base/thread.h"
#include "graph/graph.h"
#include "sched/queue.h"

/* Another worker, as one thief sees it. */
struct victim {
    int index;
    uint64_t seen_tail; /* of that worker's ring, at the thief's last look */
};

struct cpu_worker {
    struct ring own;          /* what it made ready; others steal from here */
    struct shared_heap inbox; /* tasks tied to it */

    /* Written by the worker alone. */
    LINE_ALIGNED running_task running;
    _Atomic uint64_t bodies;   /* that it has called, for rigel_get_worker */
    _Atomic nanos recent_time; /* of the last task that it timed */
    int index;
    unsigned turn, looks; /* tasks run and queues searched, for what is done only now and then */
    unsigned nested_run, neglected; /* see take_neglected */
    struct tally *tally;
    struct victim *victims; /* the other workers, nearest first */
    atomic_bool stuck;      /* in a task that timed out; the watchdog sets it */

    LINE_ALIGNED struct event_count wakeup;
    atomic_bool runs_tiny_tasks; /* its last timed task took less time than a steal */
    atomic_bool asleep;          /* written under the sleepers' lock */
    struct cpu_worker *next_sleeper;
    struct thread thread;
    char name[16];
};

struct cpu_queues {
    struct ring submitted;     /* tasks that were ready at submit; the graph lock covers pushes */
    struct shared_heap ranked; /* tasks with a priority, and those readied by other threads */

    struct stack newest; /* what workers make ready while the graph is overfull */

    LINE_ALIGNED _Atomic nanos looked_at; /* when a worker last polled `submitted`, or 0 */
    _Atomic int looker;                   /* the worker that last took from it */

    /* How many idle workers poll the queues, and how many sleep. */
    LINE_ALIGNED _Atomic int searching;
    _Atomic int sleeping;

    /* Set when `searching` may be zero. It changes far less often, so producers read it first. */
    LINE_ALIGNED atomic_bool may_lack_searcher;

    LINE_ALIGNED struct cpu_worker *workers; /* as many as cpus.thread_count */
    atomic_bool stopping;
};

extern struct cpu_queues cpu_queues;

rigel_status cpu_queues_open(void);

/* For a worker's own thread: its next task, for which it sleeps if it must. NULL once
 * cpu_queues_stop has been called. */
struct task *cpu_queues_take(struct cpu_worker *worker);
void cpu_queues_stop(void);

/* The slow part of cpu_queues_notify. */
void cpu_queues_wake_if_needed(void);

/* The producer's side of the sleep protocol. Call it after publishing a task with a sequentially
 * consistent store. The other side is stop_searching in cpu_queues.c. */
static inline void cpu_queues_notify(void) {
    if (atomic_load(&cpu_queues.may_lack_searcher))
        cpu_queues_wake_if_needed();
}

/* Notes how long a task took, by which thieves and placement judge the worker's queue. */
static inline void worker_note_time(struct cpu_worker *worker, nanos time) {
    bool is_tiny = time < MICROSECOND;
    store_relaxed(&worker->recent_time, time);
    if (is_tiny != load_relaxed(&worker->runs_tiny_tasks))
        store_relaxed(&worker->runs_tiny_tasks, is_tiny);
}

/* Queues a task for any worker, or for the one that it is tied to. From any thread. */
void cpu_queues_push(struct task *task);

/* Whether the worker may run this task next, without looking at the queues. It must look every
 * FAIRNESS tasks, or an endless chain would starve them. */
static inline bool worker_may_keep(struct cpu_worker *worker, const struct task *task) {
    enum {
        FAIRNESS = 256
    };
    return task->priority >= load_relaxed(&cpu_queues.ranked.best) && task->priority >= 0 &&
           task->priority >= load_relaxed(&worker->inbox.best) && worker->turn % FAIRNESS != 0;
}

/* A rough total for the tasks that are queued while no worker is idle. */
nanos cpu_queues_time(void);

/* A queued task that only stuck workers could run, or NULL. */
struct task *cpu_queues_take_stranded(void);

#endif
