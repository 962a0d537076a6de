/* Scheduling contexts: groups of tasks with their own workers and their own wait.
 *
 * Context 0 has all workers. STARPU_NMAX_SCHED_CTXS stands for the calling thread's context, or for
 * 0 if it has none. Any other number that is no context ends the program. */
#include <starpu.h>

#ifndef RIGEL_STARPU_SCHED_CTX_H
#define RIGEL_STARPU_SCHED_CTX_H

STARPU_RIGEL_BEGIN

/* The list of starpu_sched_ctx_create holds these, each followed by what its comment says. */
#define STARPU_SCHED_CTX_POLICY_NAME (1 << 16)     /* string, or NULL for the default */
#define STARPU_SCHED_CTX_POLICY_MIN_PRIO (3 << 16) /* int */
#define STARPU_SCHED_CTX_POLICY_MAX_PRIO (4 << 16) /* int */
#define STARPU_SCHED_CTX_USER_DATA (9 << 16)       /* pointer */

/* A `count` of -1 means all workers. The list ends with 0. Without a policy in it, each task has
 * all the context's CPU workers at once, for its own threads. */
unsigned starpu_sched_ctx_create(int *workers, int count, const char *name, ...);

/* Waits for the context's tasks, and gives its workers to its inheritor. */
void starpu_sched_ctx_delete(unsigned context);

/* These concern the tasks that are submitted afterwards. */
void starpu_sched_ctx_add_workers(int *workers, unsigned count, unsigned context);
void starpu_sched_ctx_remove_workers(int *workers, unsigned count, unsigned context);

void starpu_sched_ctx_set_inheritor(unsigned context, unsigned inheritor);
unsigned starpu_sched_ctx_get_inheritor(unsigned context);
/* Lets the inheritor use the context's workers too. */
void starpu_sched_ctx_finished_submit(unsigned context);

/* The context of the tasks that this thread submits without naming one. The pointer may
 * be NULL for none. */
void starpu_sched_ctx_set_context(unsigned *context);
unsigned starpu_sched_ctx_get_context(void);

int starpu_task_submit_to_ctx(struct starpu_task *task, unsigned context);
int starpu_task_wait_for_all_in_ctx(unsigned context);

unsigned starpu_sched_ctx_get_nworkers(unsigned context);
/* Gives the count. The caller frees the list. */
unsigned starpu_sched_ctx_get_workers_list(unsigned context, int **workers);
unsigned starpu_sched_ctx_get_nshared_workers(unsigned context, unsigned other);
unsigned starpu_sched_ctx_contains_worker(int worker, unsigned context);
unsigned starpu_sched_ctx_contains_type_of_worker(enum starpu_worker_archtype type,
                                                  unsigned context);
void starpu_sched_ctx_display_workers(unsigned context, FILE *output);

void *starpu_sched_ctx_get_user_data(unsigned context);
void starpu_sched_ctx_set_user_data(unsigned context, void *data);

/* As for starpu_sched_get_min_priority, the bounds are only remembered. */
int starpu_sched_ctx_get_min_priority(unsigned context);
int starpu_sched_ctx_get_max_priority(unsigned context);
int starpu_sched_ctx_set_min_priority(unsigned context, int priority);
int starpu_sched_ctx_set_max_priority(unsigned context, int priority);
int starpu_sched_ctx_min_priority_is_set(unsigned context);
int starpu_sched_ctx_max_priority_is_set(unsigned context);

/* Calls the function while all the context's CPU workers stand by, and gives its result. */
void *starpu_sched_ctx_exec_parallel_code(void *(*function)(void *), void *arg, unsigned context);

/* The hardware threads of the context's CPU workers. The caller frees the list. */
void starpu_sched_ctx_get_available_cpuids(unsigned context, int **cpuids, int *count);
void starpu_sched_ctx_bind_current_thread_to_cpuid(unsigned cpuid);

STARPU_RIGEL_END

#endif
