/* A task's descriptor: what the layer's body needs in order to call the program's function.
 *
 * The descriptor of an inserted task is the argument that Rigel copies at submit, so it costs no
 * allocation. For a starpu_task, the argument is a pointer to its run, which owns the descriptor
 * (see tasks/job.h).
 *
 * The submitting thread fills it in. From then on it belongs to the worker that runs the task. */
#ifndef RIGEL_STARPU_BASE_DESCRIPTOR_H
#define RIGEL_STARPU_BASE_DESCRIPTOR_H

#include "base/layer.h"

struct run;

/* One handle of a task or a hold, and how it is accessed. */
struct operand {
    starpu_data_handle_t handle;
    enum starpu_data_access_mode mode;
    bool is_on_host; /* the function wants it in main memory, even on a device */
    bool bypasses;   /* sequential consistency is off for this task */
    bool is_loose;   /* sequential consistency was off for the handle at submit */
};

struct descriptor {
    struct run *run;           /* NULL for an inserted task; must be first, see descriptor_of */
    struct starpu_codelet *cl; /* NULL if the task has no function to run */
    const char *name;
    void *cl_arg;
    size_t cl_arg_size;
    double flops;
    int priority;
    uint8_t context;
    bool has_values; /* packed values follow the operands, and are the cl_arg */
    bool has_fixed_worker;
    bool is_blocked; /* at submit, it had end dependencies or unmet dependencies */
    struct operand operands[];
};

/* Within one process, STARPU_MPI_REDUX is a commuting write. */
static inline unsigned local_mode(unsigned mode) {
    return mode & STARPU_MPI_REDUX ? STARPU_RW | STARPU_COMMUTE : mode;
}

/* `count` is the number of operands. */
static inline void *cl_arg_of(const struct descriptor *descriptor, size_t count) {
    return descriptor->has_values ? (void *)&descriptor->operands[count] : descriptor->cl_arg;
}

#endif
