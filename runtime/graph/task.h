/* The nodes of the task graph. Holds, events and internal tasks are nodes too, so the graph orders
 * them all alike. phase.h says where a node is in its life, and who owns it.
 *
 * Rules of the fast path (a CPU task without options, on plain handles):
 * - submit takes one lock, allocates nothing, and does one compare-and-swap per predecessor;
 * - completion takes no lock, and writes only its own slot, its successors and its worker's tally;
 * - neither touches `struct task_extra`. Whoever writes there sets `special` first.
 */
#ifndef RIGEL_GRAPH_TASK_H
#define RIGEL_GRAPH_TASK_H

#include "data/coherence.h"
#include "graph/access.h"
#include "graph/codelet.h"
#include "graph/submitter.h"

#include <sys/types.h>

enum task_kind {
    TASK_BODY,
    TASK_HOLD, /* also the node of a blocking unregister */
    TASK_EVENT,
    /* The internal tasks: see sched/internal_tasks.h. */
    TASK_DISCARD,
    TASK_FILL, /* see rigel_fill_gaps */
    TASK_UNREGISTER,
    TASK_HINT,  /* a prefetch to `extra.device`, or a write-back */
    TASK_SWITCH /* always implicit: see graph/implicit.h */
};

/* An entry in a predecessor's list of successors. It lives in the successor's slot. */
struct edge {
    struct edge *next;
    struct task *successor;
};

/* The graph's side of an operand. */
struct link {
    struct edge edge;
    /* The counter that the operand joined as a reader, or closed as a writer. */
    struct readers *readers;
};

/* An entry of rigel_task.after. */
struct after {
    struct edge edge;
    struct task *node; /* the event's node, if its slot still has this serial */
    uint64_t serial;
};

/* A granted hold's place in a list, from which it can be taken without a walk. */
struct hold_link {
    struct task *next;
    struct task **from; /* the pointer that points to this hold */
};

enum hold_list {
    ON_HANDLE,
    ON_THREAD
};

enum hold_call {
    HOLD_SLEEPS,
    HOLD_MAY_GO,
    HOLD_ABANDONED /* its owner's time is up, and it is to be withdrawn */
};

/* The state of a TASK_HOLD. Graph lock, except for `go`. */
struct hold {
    struct hold_link links[2]; /* by enum hold_list */
    pid_t owner;               /* 0 if detached */
    bool orphaned;             /* its owner exited */
    bool withdrawn;            /* its call failed, and it only keeps its place in the order */
    /* Tells the blocked owner to try its claim. grant_dispatch sets it and then notifies the node's
     * event count, on which the owner sleeps in api/acquire.c. The owner clears it before each
     * claim. */
    _Atomic uint8_t go; /* enum hold_call */
    unsigned lane;      /* this and `path` are for profile/slices.c */
    nanos path;
    rigel_acquired *callback; /* NULL for a blocking acquire */
};

/* What policy/placement.c added to a backlog for a task, so that it can be taken off again. */
struct booking {
    struct backlog *backlog; /* NULL if there is no booking */
    struct timing *trial;    /* the unknown time that this task was sent to measure, or NULL */
    nanos work, copying;
    bool is_provisional; /* made before any successor was submitted, which may change the choice */
};

/* Set when a task is issued to a stream, under the engine lock of its device. */
struct issue {
    struct stamp stamp;
    uint64_t number;          /* in the order of issue on its device */
    struct task *next;        /* on the same stream */
    struct handle *delivered; /* see engine/delivery.h; or NULL */
    bool is_timed;
    bool is_cold;          /* it made a library handle, so its time is not typical */
    bool has_large_output; /* worth writing back before anybody asks */
    bool runs_again;       /* it failed its probation, and its data is as before */
};

/* rigel_cancel (in api/wait_all.c) and task_may_run each try to leave MAY_BE_CANCELED by
 * compare-and-swap, so a task is either cancelled or started, and never both. */
enum cancellation {
    MAY_BE_CANCELED,
    CANCELED,
    TOO_LATE_TO_CANCEL
};

/* The fields that a task on the fast path does without, grouped by who may write them. */
struct task_extra {
    /* ---- Set by the submitter, and then fixed ---- */
    struct after *after;
    rigel_callback *callback;
    void *callback_arg;
    void *context;                             /* if its codelet `shares_contexts` */
    struct task *signals;                      /* the event that its end completes */
    struct scope *scope;                       /* that counts it; a child usually has none */
    void (*finalize)(const struct task *task); /* called once nothing can call its body any more */
    uint64_t number;                           /* see identity.h; 0 if it has none */
    uint32_t after_count;
    bool has_event;
    bool is_chosen;       /* by RIGEL_SAVE_TASK */
    bool may_be_followed; /* by an edge from a relative's node, for which a trace needs an arrow */
    bool is_implicit;     /* Rigel has inserted it: see graph/insertion.h */
    bool starts_partials; /* see operand_starts_partial */
    bool has_scratch, commutes, is_unordered; /* some operand has such a role */
    bool has_overlapping_operands; /* so it must work in the program's memory, and not in copies */
    bool writes_held_memory; /* through another handle, so its data must be home when it ends */
    bool falls_back;         /* to the CPUs, if the device that `on` names is lost or has no room */
    bool was_ready_at_submit; /* as the first task after a wait is */

    /* ---- Shared between threads ---- */
    _Atomic int on;               /* `falls_back` changes it while the lookahead reads it */
    _Atomic uint8_t cancellation; /* only if it has an event */
    atomic_bool is_half_free;     /* see slot_let_go */
    atomic_bool has_file;         /* taskfile/save.c has saved it */

    /* ---- The owner's ---- */
    bool called_fail;                /* see rigel_fail */
    unsigned char exclusions;        /* the kinds that it owns: see sched/exclusion.h */
    unsigned char exclusion_retries; /* see sched/exclusion.c */
    unsigned short tied_stream;      /* 1 + the index of the stream that it must run on, or 0 */
    unsigned short refusals;         /* by devices that had no room for it */
    unsigned short team_size, team_leader; /* see sched/teams.c; the second is 1 + a worker */
    struct cause *cause;                   /* why it fails; NULL while all is well */
    struct device *device;                 /* where it is placed; NULL for the host */
    struct host_claim *room;               /* its pins on host memory: see data/host_claims.h */
    struct operand *seized_above;          /* of a child that has timed out: see task_seize */
    struct task *timed_out_with;           /* see watch/time_limit.c */
    union {
        struct { /* of a body */
            struct booking booking;
            struct timing *timing;   /* of its codelet and size on `device` */
            struct after ends_after; /* see rigel_defer */
        };
        struct hold hold; /* graph lock */
    };

    /* ---- The device thread's ---- */
    struct issue issue;

    /* ---- Graph lock ---- */
    struct list open; /* of a hold or an event, in `graph.open` */
};

enum {
    TASK_PAYLOAD = 304 /* seven operands and a small argument */
};

struct task {
    LINE_ALIGNED _Atomic(struct edge *) successors; /* this and `pending`: see order.h */
    _Atomic uint32_t pending;                       /* predecessors that have not released it */
    _Atomic uint8_t phase;                          /* only through phase.h */
    uint8_t kind : 6;                               /* enum task_kind */
    bool is_child : 1;                              /* so `parent` is set */
    bool cpu_only : 1;                              /* any CPU worker, with no placement */
    bool special;            /* `extra` is in use, so the node is off the fast path */
    bool closed_readers;     /* its links have counters to recycle; graph lock */
    _Atomic uint64_t serial; /* in submission order; never reused */
    struct codelet *codelet;
    struct operand *operands; /* followed by as many links */
    void *arg;
    uint32_t operand_count;
    uint32_t arg_size;
    struct task *next; /* in a ready list or a heap */

    const struct submitter *submitter;
    int line;
    int priority;
    char payload[TASK_PAYLOAD]; /* operands, links, afters and the argument, if they fit */

    struct task_extra extra; /* zero unless `special` */
    struct parked parked;
    struct task *heap_child;

    _Atomic(struct frame *) frame; /* from its body's first submit until its children have ended */
    struct frame *parent;
    nanos path_at_submit; /* of a child, under RIGEL_STATS: see child_note_path */

    /* Graph lock. These belong to the slot, and outlive the task. */
    uint32_t slot; /* its index in the slots of the graph, or of its shard */
    uint8_t shard; /* 0 for the graph's own */
    uint32_t extension_size;
    char *extension; /* a payload that does not fit above */
    uint64_t mark;   /* these three: see search.h */
    struct task *blocker, *next_marked;
};

/* Where a thread publishes the task whose body or callback it is in, for the watchdog. The thread
 * clears it before the slot is freed, so under the graph lock a task seen here is intact. */
typedef _Atomic(struct task *) running_task;

/* Puts a node at the front of a list along `next`. */
static inline void task_push(struct task **first, struct task *task) {
    task->next = *first;
    *first = task;
}

/* NULL unless the node is a child. */
static inline struct frame *task_parent(const struct task *task) {
    return task->is_child ? task->parent : NULL;
}

static inline struct link *task_links(const struct task *task) {
    return (struct link *)(task->operands + task->operand_count);
}

static inline struct site task_site(const struct task *task) {
    return (struct site){task->submitter->file, task->line};
}

static inline struct failure_source task_source(const struct task *task) {
    return (struct failure_source){task->submitter->user, task->submitter->file};
}

/* Returns `extra` for writing, which takes the node off the fast path. */
static inline struct task_extra *task_extra(struct task *task) {
    if (!task->special)
        task->special = true;
    return &task->extra;
}

/* A claim of all the task's operands, which parks the task itself if it has to wait. A hold may be
 * given up and leave the data as it was, so only a body's pure write overwrites. */
struct phrase task_label_of_parked(struct parked *parked);

static inline struct claim task_claim(struct task *task) {
    return (struct claim){.operands = task->operands,
                          .count = task->operand_count,
                          .parked = &task->parked,
                          .cause = &task_extra(task)->cause,
                          .priority = task->priority,
                          .serial = load_relaxed(&task->serial),
                          .room = &task->extra.room,
                          .may_overwrite = task->kind == TASK_BODY,
                          .label_of = task->kind == TASK_BODY ? task_label_of_parked : NULL};
}

static inline void task_leave_host(struct task *task) {
    if (unlikely(task->extra.room))
        data_leave_host(&task->extra.room);
}

static inline void *task_context(const struct task *task) {
    return unlikely(task->special) && task->codelet->shares_contexts ? task->extra.context
                                                                     : task->codelet->key.context;
}

/* See rigel_lend. Any other hold with a callback goes to a CPU worker. */
static inline bool hold_is_external(const struct task *hold) {
    return hold->extra.hold.callback && !hold->cpu_only;
}

/* Whether a report would give two tasks the same label, as it does those of a loop. */
static inline bool tasks_look_alike(const struct task *task, const struct task *other) {
    return task->codelet == other->codelet && task->submitter->file == other->submitter->file &&
           task->line == other->line;
}

size_t task_bytes(const struct task *task);

/* `task "scale" (submitted at main.c:45)`, and the like for the other kinds. */
struct phrase task_label(const struct task *task);

/* For any kind but TASK_BODY. */
const char *task_kind_name(enum task_kind kind);

#endif
