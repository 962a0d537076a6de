/* A hold is a node that the program completes, by releasing it. A granted hold is on its handle's
 * list, and on its thread's list if it has an owner; release and the deadlock search find it there.
 * Any thread may call these, under the graph lock. */
#ifndef RIGEL_GRAPH_HOLD_H
#define RIGEL_GRAPH_HOLD_H

#include "graph/graph.h"

struct hold_counts {
    _Atomic size_t all;      /* granted or not; shutdown reads it without the lock */
    size_t orphaned;         /* granted to a thread that has exited */
    uint64_t external_ended; /* while this grows, a wait is no stall */
};

extern struct hold_counts hold_counts;

/* Inserts a prepared node, owned by this thread unless it has a callback. Says if it is ready. */
bool hold_insert(struct task *hold);

/* Only for sched/grant.c, which brings the data first. */
void hold_grant(struct task *hold);

/* The granted hold that this thread would release or, with `own_only`, detach; else NULL, with a
 * message that says whose hold it is. */
struct task *hold_find(struct handle *handle, bool own_only);

/* A granted external hold on the handle; else NULL, with a message. If there are several, all are
 * read holds, so any will do. */
struct task *hold_find_external(struct handle *handle);

/* A granted hold that this thread owns on the handle, or NULL. */
struct task *hold_find_own(const struct handle *handle);

/* Takes a granted hold from its thread, so that any thread may end it. */

void hold_detach(struct task *hold);

/* Ends a hold that was ready, granted or not. Returns the nodes that became ready. */
struct task *hold_end(struct task *hold);

/* Ends a hold that is still blocked, given its handle's ordering from before its insertion. If
 * later nodes depend on its place, it stays in the graph and ends by itself in its turn. */
void hold_withdraw(struct task *hold, const struct ordering *before);

/* The same for a hold that may become ready or be woken at any moment. It always stays in the
 * graph. False if its owner may go on after all. */
bool hold_abandon(struct task *hold, enum contents before);

/* Frees the slot of a withdrawn hold or an ended one. Needs no lock. */
void hold_free(struct task *hold);

/* `a read hold that this thread took at main.c:40`; `name_handle` adds `on "v"`. */
struct phrase hold_label(const struct task *hold, bool name_handle);

#endif
