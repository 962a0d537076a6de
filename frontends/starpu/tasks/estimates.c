#include "tasks/estimates.h"

#include "tasks/placement.h"

#include <math.h>

double usual_length(const struct codelet_record *codelet, int device, size_t bytes) {
    double seconds = 0;
    if (codelet->cpu || codelet->cuda)
        require(rigel_get_usual_time(&codelet->rigel, device, bytes, &seconds));
    return seconds > 0 ? 1e6 * seconds : (double)NAN;
}

double starpu_task_worker_expected_length(struct starpu_task *task, unsigned worker,
                                          unsigned context, unsigned implementation) {
    (void)implementation;
    die_if(check_worker(UNSITED, (int)worker));
    if (!task || codelet_runs_nowhere(task->cl, task))
        return 0;
    size_t bytes = 0;
    for (unsigned i = 0; i < STARPU_TASK_GET_NBUFFERS(task); i++)
        if (STARPU_TASK_GET_HANDLE(task, i))
            bytes += starpu_data_get_size(STARPU_TASK_GET_HANDLE(task, i));
    return usual_length(codelet_for_task(UNSITED, task, context), layer.device_of[worker], bytes);
}

double starpu_task_expected_length(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                   unsigned implementation) {
    int worker = arch && arch->ndevices == 1
                     ? starpu_worker_get_by_devid(arch->devices->type, arch->devices->devid)
                     : -1;
    return worker < 0 ? (double)NAN
                      : starpu_task_worker_expected_length(
                            task, (unsigned)worker, task ? task->sched_ctx : 0, implementation);
}

uint32_t starpu_task_footprint(struct starpu_perfmodel *model, struct starpu_task *task,
                               struct starpu_perfmodel_arch *arch, unsigned implementation) {
    (void)arch;
    if (model && model->footprint)
        return model->footprint(task);
    if (!model || !model->size_base)
        return starpu_task_data_footprint(task);
    size_t size = model->size_base(task, implementation);
    return starpu_hash_crc32c_be_n(&size, sizeof size, 0);
}

/* ---- Architectures: one for all the CPUs, and one for each device ---------------------------- */

struct starpu_perfmodel_arch *starpu_worker_get_perf_archtype(int worker, unsigned context) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        struct starpu_perfmodel_arch arch;
        struct starpu_perfmodel_device device;
        unsigned epoch;
    } by_node[STARPU_MAXNODES];
    (void)context;
    die_if(check_worker(UNSITED, worker));
    unsigned node = node_of(layer.device_of[worker]);
    pthread_mutex_lock(&lock);
    if (by_node[node].epoch != layer.epoch) {
        by_node[node].device = (struct starpu_perfmodel_device){
            starpu_worker_get_type(worker), starpu_memory_node_get_devid(node), 1};
        by_node[node].arch = (struct starpu_perfmodel_arch){1, &by_node[node].device};
        by_node[node].epoch = layer.epoch;
    }
    pthread_mutex_unlock(&lock);
    return &by_node[node].arch;
}

const char *starpu_perfmodel_get_archtype_name(enum starpu_worker_archtype type) {
    static const char *const names[STARPU_NARCH] = {"cpu",  "cuda",   "opencl",   "mic",
                                                    "fpga", "mpi_ms", "tcpip_ms", "hip"};
    return type < STARPU_NARCH ? names[type] : "unknown";
}

void starpu_perfmodel_get_arch_name(struct starpu_perfmodel_arch *arch, char *name, size_t room,
                                    unsigned implementation) {
    snprintf(name, room, "%s%d_impl%u", starpu_perfmodel_get_archtype_name(arch->devices->type),
             arch->devices->devid, implementation);
}
