/* What Rigel knows about the calling thread. Each thread reads and writes only its own record. */
#ifndef RIGEL_BASE_CALLER_H
#define RIGEL_BASE_CALLER_H

#include "base/clock.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct caller {
    bool is_ours; /* one of Rigel's threads, so user code here is a body or a callback */
    pid_t id;     /* cached by thread_id */

    /* On any thread that calls Rigel. */
    unsigned calls_entered;      /* public calls under way; more than one means a signal handler */
    unsigned user;               /* see api/users.h; a body has its submitter's */
    const char *call_name;       /* see rigel_set_call_name */
    struct recording *recording; /* the recording that its submits go into */
    struct task *holds;          /* the granted holds that it owns, latest first; graph lock */
    struct task **later_external_holds; /* see sched/grant.c */
    struct shard_choice {               /* see api/shard_submit.c */
        int score;                      /* it submits on its shard while this is positive */
        unsigned number;                /* of a program thread's shard, or 0 */
        unsigned collisions;            /* at the graph lock, since `counted_from` */
        nanos counted_from;
    } shard;

    /* On a CPU worker. */
    struct cpu_worker *worker;
    struct tally *tally;               /* where it counts finished work */
    struct trace_writer *trace_writer; /* NULL unless tasks are observed */
    struct worker_thread *turn;        /* see cpu/turns.h */
    bool is_guest;                     /* it is not the worker's first thread */
    uintptr_t stack_floor;             /* below this address, a body may have no children */

    /* On a thread that calls bodies. */
    _Atomic(struct task *) *running; /* holds the task whose body or callback it is in */
    struct running_body *body;       /* the body that it is in, but not a callback; or NULL */
    nanos waited;                    /* for children so far, if tasks are observed */
    /* While a timed body runs its own code, the critical path that leads to this moment is the
     * trace's time minus this. Otherwise it is 0. */
    nanos path_origin;
    size_t locals_asked;   /* counts its calls of rigel_get_local */
    uint64_t open_signals; /* the signals that it does not block; bit 0 is signal 1 */

    const struct device *drives;     /* on a device thread: its device */
    const struct device *copies_for; /* on a copy thread: its device, and below its enum lane */
    int lane;
};

extern _Thread_local struct caller this_thread;

/* The same, for code that uses it often. Finding it takes a call in a shared library, which the
 * compiler would repeat unless it loses track of the pointer. */
static inline struct caller *caller_here(void) {
    struct caller *caller = &this_thread;
    __asm__("" : "+r"(caller));
    return caller;
}

/* The kernel's id of the calling thread. */
pid_t thread_id(void);

#endif
