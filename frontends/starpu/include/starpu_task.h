/* Codelets and tasks. */
#include <starpu.h>

#ifndef RIGEL_STARPU_TASK_H
#define RIGEL_STARPU_TASK_H

STARPU_RIGEL_BEGIN

/* Bits of `where`. Only the first three can run anything. */
#define STARPU_NOWHERE (1ULL << 0)
#define STARPU_CPU (1ULL << 1)
#define STARPU_CUDA (1ULL << 3)
#define STARPU_OPENCL (1ULL << 6)
#define STARPU_MIC (1ULL << 7)
#define STARPU_MPI_MS (1ULL << 9)
#define STARPU_HIP (1ULL << 10)

/* The function only queues work on its stream, so it may be called before its inputs are done. */
#define STARPU_CUDA_ASYNC (1 << 0)
#define STARPU_HIP_ASYNC (1 << 0)
#define STARPU_OPENCL_ASYNC (1 << 0)

/* Bits of a codelet's flags, with no effect. */
#define STARPU_CODELET_SIMGRID_EXECUTE (1 << 0)
#define STARPU_CODELET_SIMGRID_EXECUTE_AND_INJECT (1 << 1)
#define STARPU_CODELET_NOPLANS (1 << 2)

#define STARPU_VARIABLE_NBUFFERS (-1)

/* For a codelet's nodes, besides the number of one. */
#define STARPU_SPECIFIC_NODE_LOCAL (-1)
#define STARPU_SPECIFIC_NODE_CPU (-2)
#define STARPU_SPECIFIC_NODE_SLOW (-3)
#define STARPU_SPECIFIC_NODE_FAST (-4)
#define STARPU_SPECIFIC_NODE_LOCAL_OR_CPU (-5)

typedef uint64_t starpu_tag_t;

typedef void (*starpu_cpu_func_t)(void **buffers, void *cl_arg);
typedef void (*starpu_cuda_func_t)(void **buffers, void *cl_arg);
typedef void (*starpu_hip_func_t)(void **buffers, void *cl_arg);
typedef void (*starpu_opencl_func_t)(void **buffers, void *cl_arg);

/* In cpu_func and its like, these point to the array instead. */
#define STARPU_MULTIPLE_CPU_IMPLEMENTATIONS ((starpu_cpu_func_t)-1)
#define STARPU_MULTIPLE_CUDA_IMPLEMENTATIONS ((starpu_cuda_func_t)-1)
#define STARPU_MULTIPLE_HIP_IMPLEMENTATIONS ((starpu_hip_func_t)-1)
#define STARPU_MULTIPLE_OPENCL_IMPLEMENTATIONS ((starpu_opencl_func_t)-1)

/* Under the schedulers peager and pheft, a task of the last two types gets up to `max_parallelism`
 * CPU workers. Its function is called on each of them, or once for all. */
enum starpu_codelet_type {
    STARPU_SEQ = 0,
    STARPU_SPMD,
    STARPU_FORKJOIN
};

enum starpu_task_status {
    STARPU_TASK_INIT,
    STARPU_TASK_BLOCKED, /* from submit until it runs */
    STARPU_TASK_READY,
    STARPU_TASK_RUNNING,
    STARPU_TASK_FINISHED,
    STARPU_TASK_BLOCKED_ON_TAG,
    STARPU_TASK_BLOCKED_ON_TASK,
    STARPU_TASK_BLOCKED_ON_DATA,
    STARPU_TASK_STOPPED
};
#define STARPU_TASK_INVALID STARPU_TASK_INIT

struct starpu_task;

/* Zero is a valid start. Of several implementations, the first that can_execute allows is used. */
struct starpu_codelet {
    uint32_t where;
    int (*can_execute)(unsigned worker, struct starpu_task *task, unsigned implementation);
    enum starpu_codelet_type type;
    int max_parallelism;
    starpu_cpu_func_t cpu_func;
    starpu_cuda_func_t cuda_func;
    starpu_opencl_func_t opencl_func;
    starpu_cpu_func_t cpu_funcs[STARPU_MAXIMPLEMENTATIONS];
    starpu_cuda_func_t cuda_funcs[STARPU_MAXIMPLEMENTATIONS];
    char cuda_flags[STARPU_MAXIMPLEMENTATIONS];
    starpu_hip_func_t hip_funcs[STARPU_MAXIMPLEMENTATIONS];
    char hip_flags[STARPU_MAXIMPLEMENTATIONS];
    starpu_opencl_func_t opencl_funcs[STARPU_MAXIMPLEMENTATIONS];
    char opencl_flags[STARPU_MAXIMPLEMENTATIONS];
    const char *cpu_funcs_name[STARPU_MAXIMPLEMENTATIONS];
    int nbuffers;
    enum starpu_data_access_mode modes[STARPU_NMAXBUFS];
    enum starpu_data_access_mode *dyn_modes;
    unsigned specific_nodes;
    int nodes[STARPU_NMAXBUFS];
    int *dyn_nodes;
    struct starpu_perfmodel *model;
    struct starpu_perfmodel *energy_model;
    const char *name;
    unsigned color;
    void (*callback_func)(void *); /* for tasks that have none */
    int flags;
    int checked;
};

/* Takes any handles, and does nothing. */
extern struct starpu_codelet starpu_codelet_nop;

struct starpu_data_descr {
    starpu_data_handle_t handle;
    enum starpu_data_access_mode mode;
};

struct starpu_task {
    const char *name;
    const char *file; /* if set, these two replace the site of the submit in reports */
    int line;
    struct starpu_codelet *cl;
    int32_t where; /* -1 for the codelet's */
    int nbuffers;
    starpu_data_handle_t *dyn_handles; /* starpu_task_clean frees this and dyn_modes */
    void **dyn_interfaces;
    enum starpu_data_access_mode *dyn_modes;
    starpu_data_handle_t handles[STARPU_NMAXBUFS];
    void *interfaces[STARPU_NMAXBUFS]; /* while the task runs */
    enum starpu_data_access_mode modes[STARPU_NMAXBUFS];
    unsigned char *handles_sequential_consistency;
    void *cl_arg;
    size_t cl_arg_size;
    void (*epilogue_callback_func)(void *); /* before the successors are released */
    void *epilogue_callback_arg;
    void (*callback_func)(void *); /* after they are */
    void *callback_arg;
    void (*prologue_callback_func)(void *); /* these two: on a worker, just before the body */
    void *prologue_callback_arg;
    void (*prologue_callback_pop_func)(void *);
    void *prologue_callback_pop_arg;
    starpu_tag_t tag_id;
    unsigned cl_arg_free : 1;
    unsigned callback_arg_free : 1;
    unsigned epilogue_callback_arg_free : 1;
    unsigned prologue_callback_arg_free : 1;
    unsigned prologue_callback_pop_arg_free : 1;
    unsigned use_tag : 1;
    unsigned sequential_consistency : 1;
    unsigned synchronous : 1;
    unsigned execute_on_a_specific_worker : 1;
    unsigned detach : 1;
    unsigned destroy : 1;
    unsigned regenerate : 1;
    unsigned no_submitorder : 1;
    unsigned workerid;
    unsigned workerorder;
    uint32_t *workerids; /* a bit for each worker that may run it */
    unsigned workerids_len;
    int priority;
    enum starpu_task_status status;
    int magic;
    unsigned type;
    unsigned color;
    unsigned sched_ctx;
    int hypervisor_tag;
    unsigned possibly_parallel;
    struct starpu_profiling_task_info *profiling_info;
    double flops;
    struct starpu_task *prev; /* these two: for starpu_task_list */
    struct starpu_task *next;
    void *starpu_private;
    void *sched_data;
};

#define STARPU_RIGEL_MAGIC 42

#define STARPU_TASK_INITIALIZER                                                             \
    {                                                                                       \
        .where = -1, .sequential_consistency = 1, .detach = 1, .magic = STARPU_RIGEL_MAGIC, \
        .sched_ctx = STARPU_NMAX_SCHED_CTXS                                                 \
    }

#define STARPU_CODELET_GET_MODE(cl, i) (((cl)->dyn_modes ? (cl)->dyn_modes : (cl)->modes)[i])
#define STARPU_CODELET_SET_MODE(cl, mode, i) ((void)(STARPU_CODELET_GET_MODE(cl, i) = (mode)))
#define STARPU_CODELET_GET_NODE(cl, i) (((cl)->dyn_nodes ? (cl)->dyn_nodes : (cl)->nodes)[i])
#define STARPU_CODELET_SET_NODE(cl, node, i) ((void)(STARPU_CODELET_GET_NODE(cl, i) = (node)))

#define STARPU_TASK_GET_NBUFFERS(task)                                              \
    ((unsigned)((task)->cl->nbuffers == STARPU_VARIABLE_NBUFFERS ? (task)->nbuffers \
                                                                 : (task)->cl->nbuffers))
#define STARPU_TASK_GET_HANDLES(task) ((task)->dyn_handles ? (task)->dyn_handles : (task)->handles)
#define STARPU_TASK_GET_HANDLE(task, i) (STARPU_TASK_GET_HANDLES(task)[i])
#define STARPU_TASK_SET_HANDLE(task, handle, i) ((void)(STARPU_TASK_GET_HANDLE(task, i) = (handle)))
#define STARPU_TASK_GET_MODE(task, i)                                            \
    (((task)->dyn_modes                                  ? (task)->dyn_modes     \
      : (task)->cl->nbuffers == STARPU_VARIABLE_NBUFFERS ? (task)->modes         \
      : (task)->cl->dyn_modes                            ? (task)->cl->dyn_modes \
                                                         : (task)->cl->modes)[i])
#define STARPU_TASK_SET_MODE(task, mode, i) ((void)(STARPU_TASK_GET_MODE(task, i) = (mode)))

void starpu_codelet_init(struct starpu_codelet *cl);
/* Prints how many tasks of the codelet at that address each worker has run. */
void starpu_codelet_display_stats(struct starpu_codelet *cl);
void starpu_task_init(struct starpu_task *task);
struct starpu_task *starpu_task_create(void);
struct starpu_task *starpu_task_dup(struct starpu_task *task);
void starpu_task_clean(struct starpu_task *task);
void starpu_task_destroy(struct starpu_task *task);
/* Has the task destroyed when it has ended, which may be now. */
void starpu_task_set_destroy(struct starpu_task *task);

/* -ENODEV if no worker can run it. */
STARPU_RIGEL_SITED(int, starpu_task_submit, struct starpu_task *task);
#define starpu_task_submit(...) STARPU_RIGEL_CALL(starpu_task_submit, __VA_ARGS__)

/* The waits give -EIO after a failure, and -EDEADLK inside a task or callback. */
STARPU_RIGEL_SITED(int, starpu_task_wait, struct starpu_task *task);
#define starpu_task_wait(...) STARPU_RIGEL_CALL(starpu_task_wait, __VA_ARGS__)
STARPU_RIGEL_SITED(int, starpu_task_wait_array, struct starpu_task **tasks, unsigned count);
#define starpu_task_wait_array(...) STARPU_RIGEL_CALL(starpu_task_wait_array, __VA_ARGS__)
/* If this thread has a context, it waits only for that one's tasks. */
STARPU_RIGEL_SITED_VOID(int, starpu_task_wait_for_all);
#define starpu_task_wait_for_all() STARPU_RIGEL_CALL_VOID(starpu_task_wait_for_all)
STARPU_RIGEL_SITED(int, starpu_task_wait_for_n_submitted, unsigned count);
#define starpu_task_wait_for_n_submitted(...) \
    STARPU_RIGEL_CALL(starpu_task_wait_for_n_submitted, __VA_ARGS__)
int starpu_task_finished(struct starpu_task *task);
int starpu_task_nsubmitted(void);

/* Submit pauses at the maximum, and resumes just below it. The minimum is a hint. */
void starpu_set_limit_max_submitted_tasks(int limit);
void starpu_set_limit_min_submitted_tasks(int limit);

/* In a body or a callback; elsewhere NULL and -1. */
struct starpu_task *starpu_task_get_current(void);
int starpu_task_get_current_data_node(unsigned index);

const char *starpu_task_get_name(struct starpu_task *task);
const char *starpu_task_get_model_name(struct starpu_task *task);
/* A number from 1 that no other task has, given when it is first asked for. */
unsigned long starpu_task_get_job_id(struct starpu_task *task);
unsigned starpu_task_get_implementation(struct starpu_task *task);

/* Tasks without a codelet. */
STARPU_RIGEL_SITED(void, starpu_create_sync_task, starpu_tag_t tag, unsigned count,
                   starpu_tag_t *after, void (*callback)(void *), void *arg);
#define starpu_create_sync_task(...) STARPU_RIGEL_CALL(starpu_create_sync_task, __VA_ARGS__)
STARPU_RIGEL_SITED(void, starpu_create_callback_task, void (*callback)(void *), void *arg);
#define starpu_create_callback_task(...) STARPU_RIGEL_CALL(starpu_create_callback_task, __VA_ARGS__)

/* Hints, with no effect. */
void starpu_iteration_push(unsigned long iteration);
void starpu_iteration_pop(void);
void starpu_do_schedule(void);

STARPU_RIGEL_END

#endif
