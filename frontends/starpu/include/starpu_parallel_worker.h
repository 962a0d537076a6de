/* Parallel workers: every CPU task gets a group of cores, for OpenMP or a threaded BLAS. */
#include <starpu.h>

#ifndef RIGEL_STARPU_PARALLEL_WORKER_H
#define RIGEL_STARPU_PARALLEL_WORKER_H

STARPU_RIGEL_BEGIN

/* The list of starpu_parallel_worker_init holds these, each followed by what its comment says. */
#define STARPU_PARALLEL_WORKER_NB (3 << STARPU_MODE_SHIFT)          /* int: groups in each object */
#define STARPU_PARALLEL_WORKER_POLICY_NAME (6 << STARPU_MODE_SHIFT) /* string; a hint */
#define STARPU_PARALLEL_WORKER_TYPE (10 << STARPU_MODE_SHIFT)       /* one of those below */

/* With each of them, the size of the group becomes OpenMP's number of threads. */
enum starpu_parallel_worker_types {
    STARPU_PARALLEL_WORKER_OPENMP,
    STARPU_PARALLEL_WORKER_INTEL_OPENMP_MKL,
    STARPU_PARALLEL_WORKER_GNU_OPENMP_MKL
};

struct starpu_parallel_worker_config;

/* Makes equal groups: by default one for each object of that level that has a CPU worker, such as
 * each socket. The list ends with 0. NULL after an error. */
struct starpu_parallel_worker_config *starpu_parallel_worker_init(hwloc_obj_type_t level, ...);
int starpu_parallel_worker_shutdown(struct starpu_parallel_worker_config *config);
int starpu_parallel_worker_print(struct starpu_parallel_worker_config *config);

STARPU_RIGEL_END

#endif
