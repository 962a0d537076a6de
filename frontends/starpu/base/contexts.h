/* Scheduling contexts, as Rigel's scopes. A scope's workers are fixed, so a context gets a new
 * scope when its workers change, and keeps the earlier ones for its waits. Context 0 has no scope.
 *
 * Any thread may call this. One lock guards the table, and is not held across a wait. A program
 * that uses neither contexts nor parallel tasks never comes here: see `layer.is_divided`. */
#ifndef RIGEL_STARPU_BASE_CONTEXTS_H
#define RIGEL_STARPU_BASE_CONTEXTS_H

#include "base/layer.h"

#define THREADS_CONTEXT STARPU_NMAX_SCHED_CTXS

/* What a task needs to know of its context. */
struct context_view {
    unsigned id;
    rigel_scope scope;
    int cpus;              /* its CPU workers */
    int cores;             /* that each CPU task gets; 0 to go by the codelet */
    bool combines_workers; /* its policy gives a parallel codelet several workers */
};

/* `scheduler` is the policy of context 0, or NULL. */
void contexts_open(const char *scheduler);
void contexts_close(void);

/* Gives 0, or a negative errno and a report if there is no such context or it has no worker. */
int context_look_up(call_site site, unsigned id, struct context_view *view);

/* Gives every task of context 0 so many cores; 0 ends that. */
void contexts_set_cores(int cores);

/* These wait for the tasks of one context other than 0, or of all those. They give 0 or a negative
 * errno. The last wait leaves out dropped tasks, and a failure that another call has returned. */
int context_wait(call_site site, unsigned id, bool is_last);
int contexts_wait(call_site site, bool is_last);

/* The context that an id stands for, which must exist. */
unsigned context_resolve(call_site site, unsigned id);

#endif
