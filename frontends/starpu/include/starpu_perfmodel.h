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
/* Nothing is loaded for a model, so these have nothing to free. */
int starpu_perfmodel_unload_model(struct starpu_perfmodel *model);
void starpu_perfmodel_free_sampling(void);

/* All CPU workers have the same one. It lasts until shutdown. */
struct starpu_perfmodel_arch *starpu_worker_get_perf_archtype(int worker, unsigned context);
const char *starpu_perfmodel_get_archtype_name(enum starpu_worker_archtype type);
void starpu_perfmodel_get_arch_name(struct starpu_perfmodel_arch *arch, char *name, size_t room,
                                    unsigned implementation);

typedef double (*starpu_perfmodel_per_arch_cost_function)(struct starpu_task *task,
                                                          struct starpu_perfmodel_arch *arch,
                                                          unsigned implementation);
typedef size_t (*starpu_perfmodel_per_arch_size_base)(struct starpu_task *task,
                                                      struct starpu_perfmodel_arch *arch,
                                                      unsigned implementation);

struct starpu_perfmodel_per_arch {
    starpu_perfmodel_per_arch_cost_function cost_function;
    starpu_perfmodel_per_arch_size_base size_base;
};

/* Hints, with no effect. The first gives a place to write them, which all models share. */
struct starpu_perfmodel_per_arch *
starpu_perfmodel_get_model_per_devices(struct starpu_perfmodel *model, int implementation, ...);
int starpu_perfmodel_set_per_devices_cost_function(struct starpu_perfmodel *model,
                                                   int implementation,
                                                   starpu_perfmodel_per_arch_cost_function function,
                                                   ...);
int starpu_perfmodel_set_per_devices_size_base(struct starpu_perfmodel *model, int implementation,
                                               starpu_perfmodel_per_arch_size_base function, ...);

STARPU_RIGEL_END

#endif
