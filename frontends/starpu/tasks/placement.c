#include "tasks/placement.h"

#include "base/contexts.h"
#include "tasks/codelet_table.h"

static inline int first_implementation(const struct starpu_codelet *cl, bool on_gpu) {
    for (int i = 0; i < STARPU_MAXIMPLEMENTATIONS; i++)
        if (codelet_function(cl, on_gpu, i))
            return i;
    return 0;
}

static COLD int refuse_codelet(call_site site, const struct codelet_key *key, const char *reason) {
    return refuse(site, ENODEV,
                  "no worker can run codelet \"%.100s\": %s; there are %d CPU and %d CUDA workers",
                  key->name, reason, layer.cpus, layer.workers - layer.cpus);
}

static bool is_allowed(struct starpu_task *task, const struct codelet_key *key, int on,
                       int worker) {
    const struct starpu_codelet *cl = task->cl;
    if (!task_names_worker(task, worker) ||
        (!task->execute_on_a_specific_worker &&
         on == (worker < layer.cpus ? RIGEL_ON_GPU : RIGEL_ON_CPU)))
        return false;
    if (key->cpu == codelet_do_nothing)
        return true;
    for (size_t i = 0; cl->specific_nodes && i < STARPU_TASK_GET_NBUFFERS(task); i++)
        if (codelet_node(cl, i) > 0 && codelet_node(cl, i) != (int)node_of(layer.device_of[worker]))
            return false;
    return (worker_is_gpu(worker) ? key->cuda : key->cpu) &&
           !(worker < layer.cpus && on == RIGEL_ON_GPU) &&
           codelet_implementation(task, worker) >= 0;
}

/* Sets `on` from the workers that are allowed, and returns false if none is. Rigel can choose among
 * all workers or all of one kind. For any other set, tasks are dealt out round-robin. */
static bool narrow_workers(struct starpu_task *task, const struct codelet_key *key,
                           unsigned context, int *on) {
    static _Atomic unsigned round_robin;
    int allowed[STARPU_NMAXWORKERS], count = 0, cpus = 0;
    for (int worker = 0; worker < layer.workers; worker++) {
        if (is_allowed(task, key, *on, worker) &&
            (!context || starpu_sched_ctx_contains_worker(worker, context))) {
            allowed[count++] = worker;
            cpus += worker < layer.cpus;
        }
    }
    if (count == 0 || count == layer.workers)
        return count > 0;
    int chosen = allowed[round_robin++ % (unsigned)count];
    if (chosen < layer.cpus)
        *on = cpus == layer.cpus ? RIGEL_ON_CPU : RIGEL_ON_WORKER(chosen);
    else
        *on = count - cpus == layer.workers - layer.cpus ? RIGEL_ON_GPU : RIGEL_ON_WORKER(chosen);
    return true;
}

/* Clears the functions that `where` rules out, and gives a value for `on`. A simulated device runs
 * the CPU function, and takes the CPUs' tasks if there are no CPU workers. */
static int apply_where(uint32_t where, struct codelet_key *key) {
    if (!(where & STARPU_CUDA))
        key->cuda = NULL;
    if (where & STARPU_CPU)
        return !key->cuda && layer.has_simulator && layer.cpus ? RIGEL_ON_CPU : 0;
    if (!key->cuda || layer.has_gpu)
        key->cpu = NULL;
    return RIGEL_ON_GPU;
}

static bool has_worker(const struct codelet_key *key, int on) {
    return (key->cuda && layer.has_gpu) ||
           (key->cpu && (layer.has_simulator || (layer.cpus && on != RIGEL_ON_GPU)));
}

static const char *name_of(const struct starpu_codelet *cl) {
    if (cl->name)
        return cl->name;
    return cl->model && cl->model->symbol ? cl->model->symbol : "";
}

/* Fills in the key, and gives a value for `on`. */
static inline int read_codelet(const struct starpu_codelet *cl, const struct starpu_task *task,
                               struct codelet_key *key) {
    *key = (struct codelet_key){
        codelet_do_nothing, codelet_do_nothing, cl ? name_of(cl) : "no codelet", true, true, 0};
    if (unlikely(codelet_runs_nowhere(cl, task)))
        return layer.cpus && layer.devices ? RIGEL_ON_CPU : 0;
    int implementation = layer.devices ? first_implementation(cl, true) : 0;
    key->cpu = codelet_function(cl, false, first_implementation(cl, false));
    key->cuda = layer.devices ? codelet_function(cl, true, implementation) : NULL;
    key->is_ours = cl->flags & CODELET_IS_OURS;
    int on = codelet_where(cl, task) ? apply_where(codelet_where(cl, task), key) : 0;
    key->is_settled = !key->cuda || !(cl->cuda_flags[implementation] & STARPU_CUDA_ASYNC) ||
                      cl->specific_nodes || (cl->can_execute && cl->cuda_funcs[1]);
    return on;
}

struct placement place_codelet(const struct starpu_codelet *cl) {
    struct codelet_key key;
    int on = read_codelet(cl, NULL, &key);
    return (struct placement){codelet_intern(&key), on, 0};
}

static int cores_for(const struct starpu_codelet *cl, const struct context_view *context) {
    if (cl->flags & CODELET_HAS_ALL_CORES)
        return context->cpus;
    if (cl->flags & CODELET_IS_OURS)
        return 1;
    return cl->type != STARPU_SEQ && context->combines_workers
               ? STARPU_MIN(cl->max_parallelism, context->cpus)
               : context->cores;
}

/* Gives the task its cores, and turns `*context` into a number that stands for no other. */
static COLD int apply_context(call_site site, const struct starpu_codelet *cl,
                              const struct starpu_task *task, unsigned *context,
                              struct codelet_key *key, int *on) {
    struct context_view view;
    int error = context_look_up(site, *context, &view);
    if (error)
        return error;
    *context = view.id;
    if (key->cpu == codelet_do_nothing)
        *on = view.cpus ? *on : 0;
    else if (key->cpu && !(task && task->execute_on_a_specific_worker))
        key->cores = cores_for(cl, &view);
    if (key->cores <= 1)
        key->cores = 0; /* so that it is the same codelet as outside a context */
    return 0;
}

const struct codelet_record *codelet_for_task(call_site site, const struct starpu_task *task,
                                              unsigned context) {
    struct codelet_key key;
    int on = read_codelet(task->cl, task, &key);
    die_if(apply_context(site, task->cl, task, &context, &key, &on));
    return codelet_intern(&key);
}

int place_task(call_site site, const struct starpu_codelet *cl, struct starpu_task *task,
               unsigned context, struct placement *placement) {
    struct codelet_key key;
    int on = read_codelet(cl, task, &key), error;
    if (likely(!atomic_load_explicit(&layer.is_divided, memory_order_relaxed) &&
               (context == THREADS_CONTEXT || context == 0)))
        context = 0;
    else if ((error = apply_context(site, cl, task, &context, &key, &on)))
        return error;
    if (unlikely(!has_worker(&key, on)))
        return refuse_codelet(site, &key, "it has no function for them that its `where` allows");
    bool is_narrowed = task && (task->execute_on_a_specific_worker || task->workerids ||
                                (cl && (cl->can_execute || cl->specific_nodes)));
    if (unlikely(is_narrowed) && !narrow_workers(task, &key, context, &on))
        return refuse_codelet(
            site, &key, "can_execute, its nodes, or the task's workerid or context rule all out");
    *placement = (struct placement){codelet_intern(&key), on, context};
    return 0;
}
