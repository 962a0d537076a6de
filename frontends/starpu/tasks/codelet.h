/* From a starpu_codelet to one of Rigel's, and to where it may run. */
#ifndef RIGEL_STARPU_TASKS_CODELET_H
#define RIGEL_STARPU_TASKS_CODELET_H

#include "base/layer.h"

#include <rigel/cuda_body.h>

/* In `flags`: the CUDA function is the layer's, or launches nothing that could be judged. */
#define CODELET_IS_OURS (1 << 30)

/* Programs edit codelets and reuse their addresses, so this is found by contents. It is the
 * context of Rigel's codelet, and lasts as long as the process. */
struct codelet_record {
    rigel_codelet rigel;
    starpu_cpu_func_t cpu, cuda;
    const char *given_name; /* a copy */
    rigel_cuda_body cuda_body;
    struct codelet_record *_Atomic next;
};

static inline starpu_cpu_func_t codelet_function(const struct starpu_codelet *cl, bool on_gpu,
                                                 int implementation) {
    starpu_cpu_func_t only = on_gpu ? cl->cuda_func : cl->cpu_func;
    starpu_cpu_func_t listed = (on_gpu ? cl->cuda_funcs : cl->cpu_funcs)[implementation];
    return listed || implementation > 0 || only == STARPU_MULTIPLE_CPU_IMPLEMENTATIONS ? listed
                                                                                       : only;
}

static inline uint32_t codelet_where(const struct starpu_codelet *cl,
                                     const struct starpu_task *task) {
    return task && task->where != -1 && task->where != 0 ? (uint32_t)task->where : cl->where;
}

/* Whether such a task only takes its place in the order. Either may be NULL. */
static inline bool codelet_runs_nowhere(const struct starpu_codelet *cl,
                                        const struct starpu_task *task) {
    return !cl || codelet_where(cl, task) == STARPU_NOWHERE;
}

/* The function of such a task. */
void codelet_do_nothing(void **buffers, void *cl_arg);

/* Of the task's codelet; NULL if it has none. */
void (*codelet_callback_of(const struct starpu_task *task))(void *);

/* Whether its `workerid` and `workerids` allow the worker. */
bool task_names_worker(const struct starpu_task *task, int worker);

/* The first implementation that can_execute allows on a worker, or -1. */
int codelet_implementation(struct starpu_task *task, int worker);

/* The node that a codelet wants an operand on, or -1 for the worker's own. */
int codelet_node(const struct starpu_codelet *cl, size_t index);

#endif
