/* Workers and memory nodes. CPU workers come first. A simulated device counts as a CUDA one. */
#include <starpu.h>

#ifndef RIGEL_STARPU_WORKER_H
#define RIGEL_STARPU_WORKER_H

STARPU_RIGEL_BEGIN

enum starpu_node_kind {
    STARPU_UNUSED = 0,
    STARPU_CPU_RAM = 1,
    STARPU_CUDA_RAM = 2,
    STARPU_OPENCL_RAM = 3,
    STARPU_DISK_RAM = 4,
    STARPU_MIC_RAM = 5,
    STARPU_MPI_MS_RAM = 6,
    STARPU_TCPIP_MS_RAM = 7,
    STARPU_HIP_RAM = 8,
    STARPU_NRAM = 9
};

enum starpu_worker_archtype {
    STARPU_CPU_WORKER = 0,
    STARPU_CUDA_WORKER = 1,
    STARPU_OPENCL_WORKER = 2,
    STARPU_MIC_WORKER = 3,
    STARPU_MAX_FPGA_WORKER = 4,
    STARPU_MPI_MS_WORKER = 5,
    STARPU_TCPIP_MS_WORKER = 6,
    STARPU_HIP_WORKER = 7,
    STARPU_NARCH = 8,
    STARPU_ANY_WORKER = 255
};

unsigned starpu_worker_get_count(void);
unsigned starpu_cpu_worker_get_count(void);
unsigned starpu_cuda_worker_get_count(void);
int starpu_worker_get_count_by_type(enum starpu_worker_archtype type);

/* Always 0. */
unsigned starpu_hip_worker_get_count(void);
unsigned starpu_opencl_worker_get_count(void);
unsigned starpu_mic_worker_get_count(void);
unsigned starpu_mpi_ms_worker_get_count(void);
unsigned starpu_tcpip_ms_worker_get_count(void);

/* Off a worker the first gives -1, and the second ends the program. */
int starpu_worker_get_id(void);
STARPU_RIGEL_SITED_VOID(unsigned, starpu_worker_get_id_check);
#define starpu_worker_get_id_check() STARPU_RIGEL_CALL_VOID(starpu_worker_get_id_check)

enum starpu_worker_archtype starpu_worker_get_type(int worker);
const char *starpu_worker_get_type_as_string(enum starpu_worker_archtype type);
void starpu_worker_get_name(int worker, char *name, size_t room);
void starpu_worker_display_names(FILE *output, enum starpu_worker_archtype type);

/* For a GPU, the number that cudaSetDevice takes. */
int starpu_worker_get_devid(int worker);
int starpu_worker_get_devids(enum starpu_worker_archtype type, int *devids, int room);
int starpu_worker_get_stream_workerids(unsigned devid, int *workers,
                                       enum starpu_worker_archtype type);

/* -ERANGE if there are more than `room`. */
unsigned starpu_worker_get_ids_by_type(enum starpu_worker_archtype type, int *workers,
                                       unsigned room);
/* These two give -1 if there is no such worker. */
int starpu_worker_get_by_type(enum starpu_worker_archtype type, int index);
int starpu_worker_get_by_devid(enum starpu_worker_archtype type, int devid);

/* The worker's hardware thread. One that is not pinned is given one all the same, and keeps it to
 * itself if there are enough. The caller frees the set. */
hwloc_cpuset_t starpu_worker_get_hwloc_cpuset(int worker);
hwloc_obj_t starpu_worker_get_hwloc_obj(int worker);
int starpu_worker_get_bindid(int worker);
hwloc_topology_t starpu_get_hwloc_topology(void);

/* The team of the running task, which is gathered for that task alone. So there are no lasting
 * combined workers, and a team has the id of its first worker. */
int starpu_combined_worker_get_size(void);
int starpu_combined_worker_get_rank(void);
int starpu_combined_worker_get_id(void);
unsigned starpu_combined_worker_get_count(void);
unsigned starpu_worker_is_combined_worker(int worker);

unsigned starpu_memory_nodes_get_count(void);
unsigned starpu_memory_nodes_get_numa_count(void);
unsigned starpu_worker_get_memory_node(unsigned worker);
unsigned starpu_worker_get_local_memory_node(void);
enum starpu_node_kind starpu_node_get_kind(unsigned node);
int starpu_memory_node_get_devid(unsigned node);
int starpu_memory_node_get_name(unsigned node, char *name, size_t room);

STARPU_RIGEL_END

#endif
