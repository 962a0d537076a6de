/* Rigel times codelets by itself. Of a model it uses only the symbol, as a name. */
#include <starpu.h>

#ifndef RIGEL_STARPU_PERFMODEL_H
#define RIGEL_STARPU_PERFMODEL_H

STARPU_RIGEL_BEGIN

struct starpu_task;

struct starpu_perfmodel_device {
    enum starpu_worker_archtype type;
    int devid;
    int ncores;
};

struct starpu_perfmodel_arch {
    int ndevices;
    struct starpu_perfmodel_device *devices;
};

enum starpu_perfmodel_type {
    STARPU_PERFMODEL_INVALID = 0,
    STARPU_PER_ARCH,
    STARPU_COMMON,
    STARPU_HISTORY_BASED,
    STARPU_REGRESSION_BASED,
    STARPU_NL_REGRESSION_BASED,
    STARPU_MULTIPLE_REGRESSION_BASED,
    STARPU_PER_WORKER
};

struct starpu_perfmodel {
    enum starpu_perfmodel_type type;
    double (*cost_function)(struct starpu_task *task, unsigned implementation);
    double (*arch_cost_function)(struct starpu_task *task, struct starpu_perfmodel_arch *arch,
                                 unsigned implementation);
    double (*worker_cost_function)(struct starpu_task *task, unsigned worker,
                                   unsigned implementation);
    size_t (*size_base)(struct starpu_task *task, unsigned implementation);
    uint32_t (*footprint)(struct starpu_task *task);
    const char *symbol;
    unsigned is_loaded;
    unsigned benchmarking;
    unsigned is_init;
    void (*parameters)(struct starpu_task *task, double *parameters);
    const char **parameters_names;
    unsigned nparameters;
    unsigned **combinations;
    unsigned ncombinations;
};

extern struct starpu_perfmodel starpu_perfmodel_nop;

void starpu_perfmodel_init(struct starpu_perfmodel *model);

STARPU_RIGEL_END

#endif
