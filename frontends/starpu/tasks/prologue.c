#include "tasks/prologue.h"

#include "tasks/codelet.h"

static uint32_t hash_of_handles(const struct starpu_task *task, size_t count) {
    return starpu_hash_crc32c_be_n(STARPU_TASK_GET_HANDLES(task), count * sizeof *task->handles, 0);
}

static bool may_use(struct starpu_task *task, int worker) {
    return task_names_worker(task, worker) &&
           (task->where <= 0 || ((uint32_t)task->where & worker_where(worker)));
}

int prologue_call(const struct run *run, const rigel_call *call) {
    struct starpu_task *task = run->task;
    uint32_t handles = hash_of_handles(task, call->count);
    bool was_allowed = may_use(task, call->worker); /* false for CPU work on a simulated device */
    task->prologue_callback_func(task->prologue_callback_arg);
    if (codelet_runs_nowhere(task->cl, task))
        return -1;
    if (handles != hash_of_handles(task, call->count))
        die(run->site, "a prologue changed the task's handles, which are fixed at submit");
    if (!was_allowed || may_use(task, call->worker))
        return -1;
    for (int worker = 0; can_postpone(call) && !has_private_buffers(call) && worker < layer.cpus;
         worker++)
        if (may_use(task, worker) && codelet_implementation(task, worker) >= 0)
            return worker;
    die(run->site,
        "a prologue ruled out worker %d, which has the task's data already; choose the "
        "worker before the submit",
        call->worker);
}
