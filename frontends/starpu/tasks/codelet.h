/* Reading a starpu_codelet: its functions, its nodes, and the workers that may run it.
 *
 * Submitters and bodies both call these. They have no state, and never write the codelet. Those on
 * the path of every task are inline. */
#ifndef RIGEL_STARPU_TASKS_CODELET_H
#define RIGEL_STARPU_TASKS_CODELET_H

#include "base/layer.h"

#include <rigel/cuda_body.h>

/* A bit of a codelet's `flags`, for the layer's own codelets. Rigel then does not judge by the
 * binary that holds the CUDA function whether a GPU can run it. */
#define CODELET_IS_OURS (1 << 30)
/* Another: the task gets all the CPU workers of its context. */
#define CODELET_HAS_ALL_CORES (1 << 29)

/* Rigel's codelet for a pair of the program's functions, and the `context` that its bodies get.
 * codelet_table.h makes these. Only `next` changes afterwards. */
struct codelet_record {
    rigel_codelet rigel;
    starpu_cpu_func_t cpu, cuda;
    const char *given_name;                  /* the name that it is looked up by; may be empty */
    rigel_cuda_body cuda_body, cuda_reducer; /* around body_on_gpu and reducer_on_gpu */
    struct codelet_record *_Atomic next;
};

/* NULL if there is no such implementation. The deprecated single fields count as the first. */
static inline starpu_cpu_func_t codelet_function(const struct starpu_codelet *cl, bool on_gpu,
                                                 int implementation) {
    starpu_cpu_func_t only = on_gpu ? cl->cuda_func : cl->cpu_func;
    starpu_cpu_func_t listed = (on_gpu ? cl->cuda_funcs : cl->cpu_funcs)[implementation];
    return listed || implementation > 0 || only == STARPU_MULTIPLE_CPU_IMPLEMENTATIONS ? listed
                                                                                       : only;
}

/* The task's `where` overrides the codelet's. `task` may be NULL. */
static inline uint32_t codelet_where(const struct starpu_codelet *cl,
                                     const struct starpu_task *task) {
    return task && task->where != -1 && task->where != 0 ? (uint32_t)task->where : cl->where;
}

/* Whether the task has no function to run, and only takes its place in the order. Either argument
 * may be NULL. */
static inline bool codelet_runs_nowhere(const struct starpu_codelet *cl,
                                        const struct starpu_task *task) {
    return !cl || codelet_where(cl, task) == STARPU_NOWHERE;
}

/* The function that such a task runs. */
void codelet_do_nothing(void **buffers, void *cl_arg);

/* The callback of the task's codelet, or NULL. */
void (*codelet_callback_of(const struct starpu_task *task))(void *);

/* Whether the task's `workerid` and `workerids` allow the worker. */
bool task_names_worker(const struct starpu_task *task, int worker);

/* The first implementation that can_execute allows on a worker, or -1. */
int codelet_implementation(struct starpu_task *task, int worker);

/* The node that a codelet wants an operand on, or -1 for the worker's own. */
int codelet_node(const struct starpu_codelet *cl, size_t index);

#endif
