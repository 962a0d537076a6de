#include "base/workers.h"

#include "base/frame.h"

static int
    bindids[STARPU_NMAXWORKERS]; /* by worker, or -1 if it is not pinned; written during init */

static pthread_mutex_t topology_lock = PTHREAD_MUTEX_INITIALIZER;
static hwloc_topology_t topology; /* loaded on demand, since few programs ask */

int workers_open(call_site site) {
    int workers = rigel_worker_count(), devices = rigel_device_count();
    if (workers > STARPU_NMAXWORKERS || devices >= STARPU_MAXNODES)
        return refuse(site, EINVAL,
                      "there are %d workers and %d devices, and the limits are %d and %d; set "
                      "STARPU_NCPU or STARPU_NCUDA",
                      workers, devices, STARPU_NMAXWORKERS, STARPU_MAXNODES - 1);
    layer.workers = workers;
    layer.devices = devices;
    for (int i = 0; i < workers; i++) {
        rigel_worker_info worker;
        require(rigel_get_worker(i, &worker));
        layer.device_of[i] = worker.device;
        layer.cpus += worker.device < 0;
        bindids[i] = -1;
    }
    for (int i = 0; i < devices; i++) {
        rigel_device_info device;
        require(rigel_get_device(i, &device));
        layer.cuda_ordinal[i] = device.cuda_ordinal;
        layer.has_simulator |= device.cuda_ordinal < 0;
        layer.has_gpu |= device.cuda_ordinal >= 0;
    }
    return 0;
}

void workers_close(void) {
    layer.workers = layer.cpus = layer.devices = 0;
    layer.has_gpu = layer.has_simulator = false;
    layer.has_disk = false;
    if (topology)
        hwloc_topology_destroy(topology);
    topology = NULL;
}

/* ---- Counts ---------------------------------------------------------------------------------- */

unsigned starpu_worker_get_count(void) {
    return (unsigned)layer.workers;
}

unsigned starpu_cpu_worker_get_count(void) {
    return (unsigned)layer.cpus;
}

unsigned starpu_cuda_worker_get_count(void) {
    return (unsigned)(layer.workers - layer.cpus);
}

unsigned starpu_hip_worker_get_count(void) {
    return 0;
}

unsigned starpu_opencl_worker_get_count(void) {
    return 0;
}

unsigned starpu_mic_worker_get_count(void) {
    return 0;
}

unsigned starpu_mpi_ms_worker_get_count(void) {
    return 0;
}

unsigned starpu_tcpip_ms_worker_get_count(void) {
    return 0;
}

int starpu_worker_get_count_by_type(enum starpu_worker_archtype type) {
    switch (type) {
    case STARPU_CPU_WORKER: return layer.cpus;
    case STARPU_CUDA_WORKER: return layer.workers - layer.cpus;
    case STARPU_ANY_WORKER: return layer.workers;
    default: return 0;
    }
}

/* ---- One worker ------------------------------------------------------------------------------ */

int starpu_worker_get_id(void) {
    return this_frame ? this_frame->worker : rigel_this_cpu_worker();
}

unsigned starpu_worker_get_id_check_at(call_site site) {
    int worker = starpu_worker_get_id();
    if (worker < 0)
        die(site, "this thread is no worker");
    return (unsigned)worker;
}

enum starpu_worker_archtype starpu_worker_get_type(int worker) {
    die_if(check_worker(UNSITED, worker));
    return worker < layer.cpus ? STARPU_CPU_WORKER : STARPU_CUDA_WORKER;
}

const char *starpu_worker_get_type_as_string(enum starpu_worker_archtype type) {
    static const char *const names[STARPU_NARCH] = {
        "STARPU_CPU_WORKER",      "STARPU_CUDA_WORKER",     "STARPU_OPENCL_WORKER",
        "STARPU_MIC_WORKER",      "STARPU_MAX_FPGA_WORKER", "STARPU_MPI_MS_WORKER",
        "STARPU_TCPIP_MS_WORKER", "STARPU_HIP_WORKER"};
    if (type == STARPU_ANY_WORKER)
        return "STARPU_ANY_WORKER";
    return type < STARPU_NARCH ? names[type] : "STARPU_UNKNOWN_WORKER";
}

int starpu_worker_get_devid(int worker) {
    die_if(check_worker(UNSITED, worker));
    return worker < layer.cpus ? worker
                               : starpu_memory_node_get_devid(node_of(layer.device_of[worker]));
}

void starpu_worker_get_name(int worker, char *name, size_t room) {
    int devid = starpu_worker_get_devid(worker);
    if (worker < layer.cpus) {
        snprintf(name, room, "CPU %d", devid);
        return;
    }
    int first = worker;
    while (first > 0 && layer.device_of[first - 1] == layer.device_of[worker])
        first--;
    rigel_device_info device;
    require(rigel_get_device(layer.device_of[worker], &device));
    snprintf(name, room, "CUDA %d.%d (%s)", devid, worker - first, device.model);
}

/* ---- The team of a parallel task ------------------------------------------------------------- */

int starpu_combined_worker_get_size(void) {
    return starpu_worker_get_id() < 0       ? -1
           : this_frame && this_frame->call ? this_frame->call->cores
                                            : 1;
}

int starpu_combined_worker_get_rank(void) {
    return starpu_worker_get_id() < 0 ? -1 : this_frame ? this_frame->rank : 0;
}

int starpu_combined_worker_get_id(void) {
    return this_frame && this_frame->rank ? this_frame->call->worker : starpu_worker_get_id();
}

unsigned starpu_combined_worker_get_count(void) {
    return 0;
}

unsigned starpu_worker_is_combined_worker(int worker) {
    return worker >= layer.workers;
}

/* ---- Finding workers ------------------------------------------------------------------------- */

int starpu_worker_get_by_type(enum starpu_worker_archtype type, int index) {
    if (index < 0 || index >= starpu_worker_get_count_by_type(type))
        return -1;
    return type == STARPU_CUDA_WORKER ? layer.cpus + index : index;
}

unsigned starpu_worker_get_ids_by_type(enum starpu_worker_archtype type, int *workers,
                                       unsigned room) {
    unsigned count = (unsigned)starpu_worker_get_count_by_type(type);
    for (unsigned i = 0; i < STARPU_MIN(count, room); i++)
        workers[i] = starpu_worker_get_by_type(type, (int)i);
    return count > room ? (unsigned)-ERANGE : count;
}

int starpu_worker_get_by_devid(enum starpu_worker_archtype type, int devid) {
    for (int i = 0, worker; (worker = starpu_worker_get_by_type(type, i)) >= 0; i++)
        if (starpu_worker_get_devid(worker) == devid)
            return worker;
    return -1;
}

int starpu_worker_get_devids(enum starpu_worker_archtype type, int *devids, int room) {
    int count = 0;
    for (int i = 0, worker; count < room && (worker = starpu_worker_get_by_type(type, i)) >= 0; i++)
        if (starpu_worker_get_by_devid(type, starpu_worker_get_devid(worker)) == worker)
            devids[count++] = starpu_worker_get_devid(worker);
    return count;
}

int starpu_worker_get_stream_workerids(unsigned devid, int *workers,
                                       enum starpu_worker_archtype type) {
    int count = 0;
    for (int i = 0, worker; (worker = starpu_worker_get_by_type(type, i)) >= 0; i++)
        if (starpu_worker_get_devid(worker) == (int)devid)
            workers[count++] = worker;
    return count;
}

void starpu_worker_display_names(FILE *output, enum starpu_worker_archtype type) {
    int count = starpu_worker_get_count_by_type(type);
    const char *kind = starpu_worker_get_type_as_string(type);
    if (count == 0)
        fprintf(output, "No %s worker\n", kind);
    else
        fprintf(output, "%d %s worker%s:\n", count, kind, count == 1 ? "" : "s");
    for (int i = 0; i < count; i++) {
        char name[128];
        starpu_worker_get_name(starpu_worker_get_by_type(type, i), name, sizeof name);
        fprintf(output, "\t%s\n", name);
    }
}

/* ---- Memory nodes ---------------------------------------------------------------------------- */

unsigned starpu_memory_nodes_get_count(void) {
    return 1 + (unsigned)layer.devices;
}

unsigned starpu_memory_nodes_get_numa_count(void) {
    return 1;
}

unsigned starpu_worker_get_memory_node(unsigned worker) {
    die_if(check_worker(UNSITED, (int)worker));
    return node_of(layer.device_of[worker]);
}

unsigned starpu_worker_get_local_memory_node(void) {
    return this_frame && this_frame->call ? node_of(this_frame->call->device) : STARPU_MAIN_RAM;
}

enum starpu_node_kind starpu_node_get_kind(unsigned node) {
    if (!node_exists(node))
        return layer.has_disk && (int)node == disk_node() ? STARPU_DISK_RAM : STARPU_UNUSED;
    return node == STARPU_MAIN_RAM ? STARPU_CPU_RAM : STARPU_CUDA_RAM;
}

int starpu_memory_node_get_devid(unsigned node) {
    die_if(check_node(UNSITED, node));
    if (node == STARPU_MAIN_RAM)
        return 0;
    return node_is_gpu(node) ? layer.cuda_ordinal[device_of(node)] : device_of(node);
}

int starpu_memory_node_get_name(unsigned node, char *name, size_t room) {
    return snprintf(name, room, "%s %d", node == STARPU_MAIN_RAM ? "NUMA" : "CUDA",
                    starpu_memory_node_get_devid(node));
}

/* ---- Cores ----------------------------------------------------------------------------------- */

hwloc_topology_t starpu_get_hwloc_topology(void) {
    pthread_mutex_lock(&topology_lock);
    if (!topology && (hwloc_topology_init(&topology) || hwloc_topology_load(topology)))
        die(UNSITED, "hwloc cannot describe this machine");
    pthread_mutex_unlock(&topology_lock);
    return topology;
}

static hwloc_obj_t hardware_thread(unsigned bindid) {
    hwloc_topology_t machine = starpu_get_hwloc_topology();
    unsigned count = (unsigned)hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PU);
    return hwloc_get_obj_by_type(machine, HWLOC_OBJ_PU, bindid % count);
}

bool worker_bind(unsigned bindid) {
    hwloc_obj_t thread = hardware_thread(bindid);
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    bool binds = allowed && !hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_THREAD) &&
                 hwloc_bitmap_isincluded(thread->cpuset, allowed) &&
                 !hwloc_set_cpubind(topology, thread->cpuset, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(allowed);
    if (binds)
        bindids[starpu_worker_get_id()] = (int)thread->logical_index;
    return binds;
}

void starpu_sched_ctx_bind_current_thread_to_cpuid(unsigned cpuid) {
    hwloc_obj_t thread = hardware_thread(cpuid);
    if (hwloc_set_cpubind(topology, thread->cpuset, HWLOC_CPUBIND_THREAD))
        warn(UNSITED, "the thread stays where it is, since it may not use hardware thread %u",
             cpuid);
}

/* Programs use the answer as an index, so a worker that is not pinned still gets a hardware thread:
 * the workers are spread evenly over those that the process may use. */
int starpu_worker_get_bindid(int worker) {
    die_if(check_worker(UNSITED, worker));
    if (bindids[worker] >= 0)
        return bindids[worker];
    rigel_machine_info info;
    require(rigel_get_machine(&info));
    hwloc_topology_t machine = starpu_get_hwloc_topology();
    hwloc_cpuset_t allowed = hwloc_bitmap_alloc();
    if (!allowed)
        die(UNSITED, "out of memory");
    hwloc_bitmap_list_sscanf(allowed, info.allowed_cpus);
    int count = hwloc_get_nbobjs_inside_cpuset_by_type(machine, allowed, HWLOC_OBJ_PU);
    int stride = STARPU_MAX(count / layer.workers, 1);
    hwloc_obj_t thread =
        count > 0 ? hwloc_get_obj_inside_cpuset_by_type(machine, allowed, HWLOC_OBJ_PU,
                                                        (unsigned)(worker * stride % count))
                  : NULL;
    hwloc_bitmap_free(allowed);
    return thread ? (int)thread->logical_index : -1;
}

hwloc_obj_t starpu_worker_get_hwloc_obj(int worker) {
    int bindid = starpu_worker_get_bindid(worker);
    return hardware_thread((unsigned)STARPU_MAX(bindid, 0));
}

hwloc_cpuset_t starpu_worker_get_hwloc_cpuset(int worker) {
    return hwloc_bitmap_dup(starpu_worker_get_hwloc_obj(worker)->cpuset);
}

void starpu_topology_print(FILE *output) {
    rigel_machine_info machine;
    require(rigel_get_machine(&machine));
    fprintf(output, "%s: %d cores, %d hardware threads, of which %s may be used\n",
            machine.cpu_model, machine.cores, machine.threads, machine.allowed_cpus);
    for (int i = 0; i < layer.workers; i++) {
        char name[128];
        starpu_worker_get_name(i, name, sizeof name);
        fprintf(output, "worker %d: %s, on memory node %u\n", i, name, node_of(layer.device_of[i]));
    }
}
