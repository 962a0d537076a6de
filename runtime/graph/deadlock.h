/* The wait-for graph: program threads, what they wait for, and the holds and events behind that. A
 * thread searches it when it is about to block, and reports use it to describe a wait. All of this
 * needs the graph lock. */
#ifndef RIGEL_GRAPH_DEADLOCK_H
#define RIGEL_GRAPH_DEADLOCK_H

#include "graph/search.h"

enum wait_kind {
    WAIT_NODE,     /* its own acquire or unregister, or an event */
    WAIT_ALL,      /* all work */
    WAIT_SOME,     /* the work that the waiter selects */
    WAIT_SCOPE,    /* the tasks of a scope */
    WAIT_SHUTDOWN, /* all work, holds and other waiters */
    WAIT_WINDOW    /* room in the submission window */
};

/* A program thread in a blocking call. */
struct waiter {
    enum wait_kind kind;
    const char *call;
    struct site site;
    struct task *node; /* for WAIT_NODE, while its slot has `serial` */
    uint64_t serial;
    struct scope *scope;         /* for WAIT_SCOPE */
    nanos deadline;              /* when it gives up, so that it is in no deadlock; or 0 */
    bool may_give_up;            /* the call can end with RIGEL_EBUSY, if the nap hook says so */
    const struct handle *wanted; /* in place of a node, during deadlock_find_before_access */

    /* WAIT_SOME selects the work whose serial is strictly between `after` and `before`, and that
     * passes `selects`. A bound of 0 is no bound. */
    uint64_t after, before;
    bool (*selects)(const struct task *node, const struct waiter *waiter); /* may be NULL */
    const void *context;

    struct list link;
    pid_t thread;
    struct task *holds;   /* the thread's holds, which stay as they are while it waits */
    uint64_t searched_at; /* the state of the graph when no cycle was found */
    uint64_t passed_by;   /* the search that went through this thread */
};

extern struct list waiters;
extern _Atomic size_t waiter_count; /* shutdown reads it without the lock */

void waiter_enter(struct waiter *waiter);
void waiter_leave(struct waiter *waiter);

/* `rigel_unregister("v") at main.c:42` */
struct phrase waiter_label(const struct waiter *waiter);

/* RIGEL_EDEADLOCK, with the chain, if this thread's wait can never end: it is in a cycle, or behind
 * the hold of a thread that exited. */
rigel_status deadlock_find_cycle(struct waiter *waiter);

/* RIGEL_EDEADLOCK if this thread's holds would put an access in a cycle. For an access that has no
 * node yet. */
rigel_status deadlock_find_before_access(struct waiter waiter, const struct handle *handle,
                                         unsigned mode);

/* RIGEL_EDEADLOCK if the wait is behind a detached hold or an open event, and no thread is left to
 * end that. */
rigel_status deadlock_find_ownerless(const struct waiter *waiter);

/* RIGEL_EDEADLOCK if the wait is behind a task whose child waits for that task. */
rigel_status deadlock_find_among_children(const struct waiter *waiter);

/* RIGEL_EDEADLOCK if a prepared child would wait for an event that follows its parent. */
rigel_status deadlock_find_parent_wait(const struct task *child);

/* RIGEL_EDEADLOCK if a prepared task, by signalling `event`, would wait for itself. */
rigel_status deadlock_find_self_wait(const struct task *task, struct task *event);

/* RIGEL_EDEADLOCK if a task that has run would, by waiting for `node`, wait for itself. */
rigel_status deadlock_find_endless_task(struct task *task, const struct task *node);

/* Whether the node is among the work that a WAIT_SOME waits for. */
bool waiter_selects(const struct waiter *waiter, const struct task *node);
/* Marks what is behind an open event, or behind a hold that no other thread owns. */
struct search deadlock_mark_blocked(const struct waiter *waiter);

/* How much work is behind a hold or an open event. Work that waits only for external holds is left
 * out unless it `counts_external`. */
size_t deadlock_blocked_work(bool counts_external);

/* Describes the chain from the waiter to a hold or an open event; false if there is none. */
bool deadlock_describe_wait(const struct waiter *waiter, struct text *text);

/* As deadlock_describe_wait, for the access that a waiter has `wanted` and has no node for. */
bool deadlock_describe_access(const struct waiter *waiter, unsigned mode, struct text *text);
/* Adds a line for each thread that waits for something marked. */
void deadlock_list_waiters(const struct search *search, struct text *text);

#endif
