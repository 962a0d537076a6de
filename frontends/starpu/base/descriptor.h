/* What a body needs to know of its task. An inserted task's packet is its argument in Rigel, so it
 * costs no allocation. For a starpu_task, the argument only points to the run, which has one. */
#ifndef RIGEL_STARPU_BASE_DESCRIPTOR_H
#define RIGEL_STARPU_BASE_DESCRIPTOR_H

#include "base/layer.h"

struct run;

struct operand {
    starpu_data_handle_t handle;
    enum starpu_data_access_mode mode;
    bool is_on_host; /* wherever the body runs */
    bool bypasses;   /* sequential consistency is off for this task */
    bool is_loose;   /* it was off for the handle at submit */
};

struct descriptor {
    struct run *run;
    struct starpu_codelet *cl;
    const char *name;
    void *cl_arg;
    size_t cl_arg_size;
    double flops;
    int priority;
    bool has_values;       /* they follow the operands, and are the cl_arg */
    bool has_fixed_worker; /* to one worker */
    bool is_blocked;       /* at submit, it had end dependencies, or others that were not met */
    struct operand operands[];
};

static inline unsigned local_mode(unsigned mode) {
    return mode & STARPU_MPI_REDUX ? STARPU_RW | STARPU_COMMUTE : mode;
}

static inline void *cl_arg_of(const struct descriptor *descriptor, size_t count) {
    return descriptor->has_values ? (void *)&descriptor->operands[count] : descriptor->cl_arg;
}

#endif
