/* The queues of tasks that are ready for a CPU: how any thread adds one, how a worker finds one,
 * and how idle workers sleep. cpu_queues.c argues why no task is left with all workers asleep. */
#ifndef RIGEL_SCHED_CPU_QUEUES_H
#define RIGEL_SCHED_CPU_QUEUES_H

#include "base/thread.h"
#include "graph/shard.h"
#include "sched/deque.h"
#include "sched/queue.h"

/* Why a worker is wanted between two tasks. */
enum summons {
    SUMMONED_FOR_TEAM = 1, /* see sched/teams.h */
    SUMMONED_FOR_TURN = 2  /* see cpu/turns.h */
};

/* Another worker, as one thief sees it. */
struct victim {
    int index;
    uint64_t seen_tail; /* of that worker's ring, at the thief's last look */
};

struct cpu_worker {
    struct ring own;          /* what it made ready; others steal from here */
    struct deque children;    /* the same for children */
    struct shared_heap inbox; /* tasks tied to it */
    LINE_ALIGNED _Atomic unsigned summons;
    _Atomic uint64_t sets; /* that it is in; bit 0 is set 1 */

    /* Written by the worker alone, which is one thread at a time. */
    LINE_ALIGNED running_task running;
    _Atomic uint64_t bodies;   /* that it has called, for rigel_get_worker */
    _Atomic nanos recent_time; /* of the last task that it timed */
    int index;
    unsigned turn, looks; /* tasks run and queues searched, for what is done only now and then */
    unsigned nested_run, neglected; /* see take_neglected */
    bool owes_turn;                 /* likewise */
    unsigned feed;                  /* that it took from last */
    struct shard *shard;
    struct frame_stock frames;
    struct tally *tally;
    struct victim *victims; /* the other workers, nearest first */
    atomic_bool stuck;      /* in a task that timed out; the watchdog sets it */

    struct recent_slots recent_slots;

    LINE_ALIGNED struct event_count wakeup;
    atomic_bool runs_tiny_tasks; /* its last timed task took less time than a steal */
    atomic_bool asleep;          /* written under the sleepers' lock */
    struct cpu_worker *next_sleeper;
    char name[16];
};

struct cpu_queues {
    /* The feeds: tasks that were ready when a program thread submitted them, by the number of its
     * shard. That one's lock covers pushes, and for number 0 the graph lock does. */
    struct ring submitted[1 + PROGRAM_SHARDS];
    struct shared_heap ranked;   /* tasks with a priority, and those readied by other threads */
    struct shared_heap children; /* the same for children */
    struct shared_heap of_sets[MOST_WORKER_SETS]; /* and for tasks that are kept to a set */

    struct stack newest; /* what workers make ready while the graph is overfull */

    LINE_ALIGNED _Atomic nanos looked_at; /* when a worker last polled `submitted`, or 0 */
    _Atomic int looker;                   /* the worker that last took from it */

    /* How many idle workers poll the queues, and how many sleep. */
    LINE_ALIGNED _Atomic int searching;
    _Atomic int sleeping;

    /* Set when `searching` may be zero. It changes far less often, so producers read it first. */
    LINE_ALIGNED atomic_bool may_lack_searcher;

    LINE_ALIGNED struct cpu_worker *workers; /* as many as cpus.thread_count */
    _Atomic unsigned feed_count;
    atomic_bool stopping;
};

extern struct cpu_queues cpu_queues;

rigel_status cpu_queues_open(void);

void cpu_queues_close(void);

/* These two need the graph lock. */
rigel_status cpu_queues_open_feeds(unsigned count);
void cpu_queues_add_set(int set);

/* For a worker's own thread: its next task, for which it sleeps if it must. NULL if it is summoned,
 * or cpu_queues_stop has been called. */
struct task *cpu_queues_take(struct cpu_worker *worker);
/* The same, but it never waits, and ignores a summons. */
struct task *cpu_queues_poll(struct cpu_worker *worker);
void cpu_queues_stop(void);

/* The slow part of cpu_queues_take_descendant. */
struct task *cpu_queues_find_descendant(struct cpu_worker *worker, const struct frame *frame);

/* For a worker whose body waits for its children: one of their tasks, or NULL. */
static inline struct task *cpu_queues_take_descendant(struct cpu_worker *worker,
                                                      const struct frame *frame) {
    if (likely(deque_newest(&worker->children) == frame && !worker->owes_turn &&
               load_relaxed(&cpu_queues.children.best) <= 0))
        return deque_pop(&worker->children);
    return cpu_queues_find_descendant(worker, frame);
}

/* Whether a task waits that the worker could run, and that no idle worker is about to. */
bool cpu_queues_need(struct cpu_worker *worker);

/* Raises or lowers a summons. From any thread. */
void cpu_queues_summon(struct cpu_worker *worker, enum summons summons, bool is_wanted);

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

/* The same for a child without options, that the worker has just submitted. */
static inline void cpu_queues_push_child(struct cpu_worker *worker, struct task *child) {
    if (unlikely(child->priority || load_relaxed(&child->parent->worker_set) ||
                 !deque_push(&worker->children, child)))
        cpu_queues_push(child);
    else
        cpu_queues_notify();
}

/* The highest priority in the heaps that the worker takes from. */
int64_t cpu_queues_best_priority(struct cpu_worker *worker);

/* Whether the worker may run this task next, without looking at the queues. It must look every
 * FAIRNESS tasks, or an endless chain would starve them. */
static inline bool worker_may_keep(struct cpu_worker *worker, const struct task *task) {
    enum {
        FAIRNESS = 256
    };
    if (unlikely(load_relaxed(&worker->summons) | load_relaxed(&worker->sets)) &&
        (load_relaxed(&worker->summons) || task->priority < cpu_queues_best_priority(worker)))
        return false;
    return task->priority >= load_relaxed(&cpu_queues.ranked.best) && task->priority >= 0 &&
           task->priority >= load_relaxed(&cpu_queues.children.best) &&
           task->priority >= load_relaxed(&worker->inbox.best) && worker->turn % FAIRNESS != 0;
}

/* A rough total for the tasks that are queued while no worker is idle. */
nanos cpu_queues_time(void);

/* A queued task that only stuck workers could run, or NULL. */
struct task *cpu_queues_take_stranded(void);

#endif
