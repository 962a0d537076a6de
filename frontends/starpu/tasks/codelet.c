#include "tasks/codelet.h"

struct starpu_codelet starpu_codelet_nop = {.where = STARPU_NOWHERE,
                                            .nbuffers = STARPU_VARIABLE_NBUFFERS,
                                            .model = &starpu_perfmodel_nop,
                                            .name = "nop"};

void starpu_codelet_init(struct starpu_codelet *cl) {
    memset(cl, 0, sizeof *cl);
}

void (*codelet_callback_of(const struct starpu_task *task))(void *) {
    return task->cl ? task->cl->callback_func : NULL;
}

int codelet_node(const struct starpu_codelet *cl, size_t index) {
    if (!cl || !cl->specific_nodes || (!cl->dyn_nodes && index >= STARPU_NMAXBUFS))
        return -1;
    int node = STARPU_CODELET_GET_NODE(cl, index);
    if (node == STARPU_SPECIFIC_NODE_CPU || node == STARPU_SPECIFIC_NODE_SLOW)
        return STARPU_MAIN_RAM;
    return node < 0 ? -1 : node;
}

int starpu_worker_can_execute_task(unsigned worker, struct starpu_task *task,
                                   unsigned implementation) {
    die_if(check_worker(UNSITED, (int)worker));
    const struct starpu_codelet *cl = task->cl;
    if (!cl || implementation >= STARPU_MAXIMPLEMENTATIONS)
        return 0;
    uint32_t where = codelet_where(cl, task);
    return (!where || (where & worker_where((int)worker))) &&
           codelet_function(cl, worker_is_gpu((int)worker), (int)implementation) &&
           (!cl->can_execute || cl->can_execute(worker, task, implementation));
}

int codelet_implementation(struct starpu_task *task, int worker) {
    const struct starpu_codelet *cl = task->cl;
    for (int i = 0; i < STARPU_MAXIMPLEMENTATIONS; i++)
        if (codelet_function(cl, worker_is_gpu(worker), i) &&
            (!cl->can_execute || cl->can_execute((unsigned)worker, task, (unsigned)i)))
            return i;
    return -1;
}

void codelet_do_nothing(void **buffers, void *cl_arg) {
    (void)buffers, (void)cl_arg;
}

bool task_names_worker(const struct starpu_task *task, int worker) {
    unsigned word = (unsigned)worker / 32;
    return (!task->execute_on_a_specific_worker || task->workerid == (unsigned)worker) &&
           (!task->workerids ||
            (word < task->workerids_len && (task->workerids[word] >> worker % 32 & 1)));
}

const char *starpu_task_get_model_name(struct starpu_task *task) {
    const struct starpu_codelet *cl = task ? task->cl : NULL;
    if (!cl)
        return NULL;
    return cl->model && cl->model->symbol ? cl->model->symbol : cl->name;
}

const char *starpu_task_get_name(struct starpu_task *task) {
    return task && task->name ? task->name : starpu_task_get_model_name(task);
}
