/* StarPU calls that are made of ordinary tasks: tasks that only synchronise, a call on each worker,
 * and copying a handle. They run on the caller's thread, and have no state. */
#include "base/frame.h"
#include "data/copies.h"
#include "data/registry.h"
#include "data/snapshots.h"
#include "tasks/codelet.h"

/* ---- Tasks without a codelet ----------------------------------------------------------------- */

static struct starpu_task *empty_task(void (*callback)(void *), void *arg) {
    struct starpu_task *task = starpu_task_create();
    task->callback_func = callback;
    task->callback_arg = arg;
    return task;
}

void starpu_create_callback_task_at(call_site site, void (*callback)(void *), void *arg) {
    die_if(starpu_task_submit_at(site, empty_task(callback, arg)));
}

void starpu_create_sync_task_at(call_site site, starpu_tag_t tag, unsigned count,
                                starpu_tag_t *after, void (*callback)(void *), void *arg) {
    struct starpu_task *task = empty_task(callback, arg);
    task->use_tag = 1;
    task->tag_id = tag;
    starpu_tag_declare_deps_array_at(site, tag, count, after);
    die_if(starpu_task_submit_at(site, task));
}

/* ---- A call on each worker ------------------------------------------------------------------- */

struct worker_call {
    void (*function)(void *arg);
    void *arg;
};

static void call_on_worker(void **buffers, void *cl_arg) {
    const struct worker_call *worker_call = cl_arg;
    (void)buffers;
    worker_call->function(worker_call->arg);
}

void starpu_execute_on_specific_workers_at(call_site site, void (*function)(void *), void *arg,
                                           unsigned count, unsigned *workers, const char *name) {
    die_if(check_up(site) || check_may_block(site));
    struct worker_call worker_call = {function, arg};
    struct starpu_codelet cl = {.cpu_funcs = {call_on_worker},
                                .cuda_funcs = {call_on_worker},
                                .name = name ? name : site.call,
                                .flags = CODELET_IS_OURS};
    struct starpu_task **tasks = allocate(count, sizeof *tasks);
    for (unsigned i = 0; i < count; i++) {
        die_if(check_worker(site, (int)workers[i]));
        struct starpu_task *task = tasks[i] = starpu_task_create();
        task->cl = &cl;
        task->cl_arg = &worker_call;
        task->execute_on_a_specific_worker = 1;
        task->workerid = workers[i];
        task->detach = 0;
        task->sched_ctx = 0;
        die_if(starpu_task_submit_at(site, task));
    }
    die_if(starpu_task_wait_array_at(site, tasks, count));
    free(tasks);
}

void starpu_execute_on_each_worker_ex_at(call_site site, void (*function)(void *), void *arg,
                                         uint32_t where, const char *name) {
    unsigned workers[STARPU_NMAXWORKERS], count = 0;
    for (int worker = 0; worker < layer.workers; worker++)
        if (where & worker_where(worker))
            workers[count++] = (unsigned)worker;
    starpu_execute_on_specific_workers_at(site, function, arg, count, workers, name);
}

void starpu_execute_on_each_worker_at(call_site site, void (*function)(void *), void *arg,
                                      uint32_t where) {
    starpu_execute_on_each_worker_ex_at(site, function, arg, where, NULL);
}

/* ---- A call on all the workers of a context ---------------------------------------------------
 */

struct parallel_call {
    void *(*function)(void *arg);
    void *arg, *result;
};

static void call_in_parallel(void **buffers, void *cl_arg) {
    struct parallel_call *call = cl_arg;
    (void)buffers;
    call->result = call->function(call->arg);
}

void *starpu_sched_ctx_exec_parallel_code(void *(*function)(void *), void *arg, unsigned context) {
    struct parallel_call call = {function, arg, NULL};
    struct starpu_codelet cl = {.cpu_funcs = {call_in_parallel},
                                .name = __func__,
                                .flags = CODELET_IS_OURS | CODELET_HAS_ALL_CORES};
    struct starpu_task *task = starpu_task_create();
    task->cl = &cl;
    task->cl_arg = &call;
    task->synchronous = 1;
    task->sched_ctx = context;
    die_if(starpu_task_submit_at(UNSITED, task));
    return call.result;
}

/* ---- Copying a handle ------------------------------------------------------------------------ */

static void copy_data(void **buffers, void *cl_arg) {
    unsigned node = starpu_worker_get_local_memory_node();
    this_frame->failure = copy_interface(cl_arg, buffers[1], node, buffers[0], node);
}

static bool have_one_shape(const data_record *a, const data_record *b) {
    if (a->ops->interfaceid != b->ops->interfaceid)
        return false;
    return !is_built_in_dense(a->ops) || a->ops->compare(a->main_interface, b->main_interface);
}

int starpu_data_cpy_priority_at(call_site site, starpu_data_handle_t to, starpu_data_handle_t from,
                                int async, void (*callback)(void *), void *arg, int priority) {
    static struct starpu_codelet cl = {.cpu_funcs = {copy_data},
                                       .cuda_funcs = {copy_data},
                                       .nbuffers = 2,
                                       .modes = {STARPU_W, STARPU_R},
                                       .name = "starpu_data_cpy",
                                       .flags = CODELET_IS_OURS};
    int error = check_handle(site, to);
    if (error || (error = check_handle(site, from)))
        return error;
    if (!have_one_shape(to, from))
        return refuse(site, EINVAL, "the handles differ in interface or shape");
    const struct starpu_data_copy_methods *methods = to->ops->copy_methods;
    struct starpu_task *task = empty_task(callback, arg);
    task->cl = to == from ? NULL : &cl;
    task->cl_arg = to->ops;
    task->handles[0] = to;
    task->handles[1] = from;
    task->priority = priority;
    task->detach = async != 0;
    if (methods && !methods->any_to_any && !methods->cuda_to_cuda && !methods->cuda_to_cuda_async)
        task->where = STARPU_CPU;
    if ((error = async ? 0 : check_may_block(site)) ||
        (error = starpu_task_submit_at(site, task))) {
        starpu_task_destroy(task);
        return error;
    }
    return async ? 0 : starpu_task_wait_at(site, task);
}

int starpu_data_cpy_at(call_site site, starpu_data_handle_t to, starpu_data_handle_t from,
                       int async, void (*callback)(void *), void *arg) {
    return starpu_data_cpy_priority_at(site, to, from, async, callback, arg, STARPU_DEFAULT_PRIO);
}

int starpu_data_dup_ro_at(call_site site, starpu_data_handle_t *copy, starpu_data_handle_t from,
                          int async) {
    int error = check_handle(site, from);
    if (error)
        return error;
    if (!copy)
        return refuse(site, EINVAL, "the place for the handle is NULL");
    if (!async && (error = check_may_block(site)))
        return error;
    if ((*copy = snapshot_share(from))) /* its own copy may still be under way */
        return async ? 0 : result_of(acquire_and_release(site, *copy, RIGEL_READ));
    starpu_data_register_same_at(site, copy, from);
    starpu_data_set_sequential_consistency_flag(*copy, 1);
    if (!(error = starpu_data_cpy_at(site, *copy, from, async, NULL, NULL)))
        snapshot_note(from, *copy);
    return error;
}
