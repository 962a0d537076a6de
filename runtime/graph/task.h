/* The nodes of the task graph. Holds, events, discards and unregisters are nodes too.
 *
 * Rules of the fast path (a CPU task without options, on plain handles):
 * - submit takes the graph lock, allocates nothing, and does one compare-and-swap per predecessor;
 * - completion takes no lock, and writes only its own slot, its successors and its worker's tally;
 * - neither touches `struct task_extra`. Whoever writes there sets `special` first.
 */
#ifndef RIGEL_GRAPH_TASK_H
#define RIGEL_GRAPH_TASK_H

#include "data/handle.h"
#include "graph/codelet.h"
#include "graph/submitter.h"

#include <sys/types.h>

enum task_kind {
    TASK_BODY,
    TASK_HOLD, /* also the node of a blocking unregister */
    TASK_DISCARD,
    TASK_UNREGISTER,
    TASK_EVENT,
    TASK_HINT,   /* a prefetch to `extra.device`, or a write-back */
    TASK_SWITCH, /* these two: see graph/implicit.h */
    TASK_MERGE
};

/* Bits of `state`. A free slot has none. */
enum {
    TASK_LIVE = 1 << 0,
    TASK_STARTED = 1 << 1, /* these three only if it has an event */
    TASK_CANCELED = 1 << 2,
    TASK_WATCHED = 1 << 3,
    TASK_RETURNED = 1 << 4, /* these two only if it has a time limit: whichever comes first wins */
    TASK_EXPIRED = 1 << 5,
    TASK_ENDED = 1 << 6,    /* concluded, though its slot is still in use */
    TASK_HALF_FREE = 1 << 7 /* one of two parties has let go of the slot */
};

/* An entry in a predecessor's list of successors. It lives in the successor's slot. */
struct edge {
    struct edge *next;
    struct task *successor;
};

/* The readers of one version of a handle. They count down from zero as they finish; the next writer
 * adds their number, and whoever then reaches zero releases it. */
struct readers {
    LINE_ALIGNED _Atomic int64_t outstanding;
    struct task *closer; /* that writer */
    union {              /* graph lock */
        struct readers *next_free;
        struct task *marked_reader;
    };
    uint64_t mark;
};

/* The graph's side of an operand. */
struct link {
    struct edge edge;
    struct readers *readers; /* that it joined, or that it closed */
};

/* An entry of rigel_task.after. */
struct after {
    struct edge edge;
    struct task *node; /* if its slot still has this serial */
    uint64_t serial;
};

/* A granted hold's place in a list, from which it can be taken without a walk. */
struct hold_link {
    struct task *next;
    struct task **from;
};

enum hold_list {
    ON_HANDLE,
    ON_THREAD
};

/* Graph lock, except for `go`. */
struct hold {
    struct hold_link links[2];
    pid_t owner; /* 0 if detached */
    bool granted;
    bool orphaned;  /* its owner exited */
    bool withdrawn; /* its call failed, and it only keeps its place in the order */
    atomic_bool go; /* tells the blocked owner to look again */
    unsigned lane;  /* these two: slices.c */
    nanos path;
    rigel_acquired *callback;
};

/* What placing a task added to the books of policy/placement.c. */
struct booking {
    struct backlog *backlog; /* NULL if there is no booking */
    struct timing *probe;    /* the estimate that it is to supply */
    nanos work, copying;
    bool is_provisional; /* made before any successor was submitted, which may change the choice */
};

struct task_extra {
    /* Fixed at submit. */
    struct after *after;
    uint32_t after_count;
    _Atomic int on; /* placement may change it while the lookahead reads it: see `falls_back` */
    rigel_callback *callback;
    void *callback_arg;
    void *context; /* if its codelet `shares_contexts` */
    struct task *signals;
    void (*finalize)(const struct task *task); /* once nothing can call its body any more */
    bool has_event;
    bool has_privates, commutes, is_unordered;
    bool has_overlapping_operands; /* so it must work in the program's memory, and not in copies */
    bool writes_held_memory; /* through another handle, so its data must be home when it ends */
    bool falls_back;         /* to the CPUs, if the device that `on` names is lost or has no room */

    /* These belong to whichever thread has the task. */
    bool recorded;       /* its outcome is in its handles */
    bool passed_gate;    /* of the `serial` check */
    bool reserved;       /* its operands are pinned on `device` */
    bool timed, is_cold; /* a cold one made a library handle, so its time says little */
    bool has_large_output;
    bool found_idle; /* it was ready at submit, as after a wait */
    bool is_zombie;
    bool called_fail;    /* see rigel_fail */
    bool is_ending;      /* its body has run, and it waits or has waited for `ends_after` */
    bool is_coming_home; /* its body has run: see `writes_held_memory` */
    bool runs_again;     /* it failed its probation, and its data is as before */
    bool has_exclusion;  /* for its commuting writes */
    unsigned char exclusion_retries; /* see exclusion.c */
    unsigned short tied_stream;      /* 1 + the stream that it must run on, or 0 */
    unsigned short refusals;         /* by devices that had no room */
    struct cause *cause;
    struct device *device; /* where it is placed; NULL for the host */
    union {
        struct { /* a body's */
            struct booking booking;
            struct timing *timing;   /* of its kind and size on `device` */
            struct after ends_after; /* see rigel_defer */
        };
        struct hold hold; /* graph lock */
    };

    /* Fixed at issue; device lock. */
    struct stamp stamp;

    uint64_t issue_number;
    struct task *next_issued;

    /* For holds and events; graph lock. */
    struct list open;
};

enum {
    TASK_PAYLOAD = 304 /* seven operands and a small argument */
};

struct task {
    LINE_ALIGNED _Atomic(struct edge *) successors;
    _Atomic uint32_t pending;
    _Atomic uint8_t state;
    uint8_t kind : 7;
    bool cpu_only : 1; /* any CPU worker, with no placement */
    bool special;
    bool closed_readers;     /* graph lock */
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

    /* Graph lock. These outlive the task. */
    uint32_t slot;
    uint32_t extension_size;
    char *extension; /* a payload that does not fit above */
    uint64_t mark;   /* these three: see search.h */
    struct task *blocker, *next_marked;
};

static inline struct link *task_links(const struct task *task) {
    return (struct link *)(task->operands + task->operand_count);
}

static inline struct site task_site(const struct task *task) {
    return (struct site){task->submitter->file, task->line};
}

static inline struct failure_source task_source(const struct task *task) {
    return (struct failure_source){task->submitter->user, task->submitter->file};
}

static inline struct task_extra *task_extra(struct task *task) {
    if (!task->special)
        task->special = true;
    return &task->extra;
}

static inline void *task_context(const struct task *task) {
    return unlikely(task->special) && task->codelet->shares_contexts ? task->extra.context
                                                                     : task->codelet->key.context;
}

/* See rigel_lend. Any other hold with a callback goes to a CPU worker. */
static inline bool hold_is_external(const struct task *hold) {
    return hold->extra.hold.callback && !hold->cpu_only;
}

/* Whether rigel_wait_all waits for it. */
static inline bool task_is_work(const struct task *task) {
    if (task->kind == TASK_HOLD)
        return task->extra.hold.callback && !task->extra.hold.granted;
    return task->kind != TASK_EVENT;
}

/* Whether a report would name them the same, as it does the tasks of a loop. */
static inline bool tasks_look_alike(const struct task *task, const struct task *other) {
    return task->codelet == other->codelet && task->submitter->file == other->submitter->file &&
           task->line == other->line;
}

size_t task_bytes(const struct task *task);

/* `task "scale" (submitted at main.c:45)`, and the like for the other kinds. */
struct phrase task_label(const struct task *task);

const char *mode_name(unsigned mode);

/* For any kind but TASK_BODY. */
const char *task_kind_name(enum task_kind kind);

/* The mode that the program gave, as far as the operand still tells; and its name. */
static inline unsigned operand_access(const struct operand *operand) {
    unsigned role = operand->role & (RIGEL_SCRATCH_SPACE | RIGEL_REDUCTION | RIGEL_COMMUTING_WRITE);
    return role ? role : operand->mode;
}

const char *access_name(unsigned access);

#endif
