/* Hints for StarPU's heteroprio scheduler, with no effect: Rigel goes by its own timings. */
#include <starpu.h>

#ifndef RIGEL_STARPU_HETEROPRIO_H
#define RIGEL_STARPU_HETEROPRIO_H

STARPU_RIGEL_BEGIN

#define STARPU_HETEROPRIO_MAX_PRIO 100

/* The names that StarPU 1.3 has for these. */
#define STARPU_CPU_IDX STARPU_CPU_WORKER
#define STARPU_CUDA_IDX STARPU_CUDA_WORKER
#define STARPU_OPENCL_IDX STARPU_OPENCL_WORKER
#define STARPU_NB_TYPES STARPU_NARCH

void starpu_heteroprio_set_nb_prios(unsigned context, enum starpu_worker_archtype type,
                                    unsigned count);
void starpu_heteroprio_set_mapping(unsigned context, enum starpu_worker_archtype type,
                                   unsigned priority, unsigned bucket);
void starpu_heteroprio_set_faster_arch(unsigned context, enum starpu_worker_archtype type,
                                       unsigned bucket);
void starpu_heteroprio_set_arch_slow_factor(unsigned context, enum starpu_worker_archtype type,
                                            unsigned bucket, float factor);

STARPU_RIGEL_END

#endif
