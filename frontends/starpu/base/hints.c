/* Calls that advise StarPU's scheduler, traces and statistics, and have no effect on Rigel. Any
 * thread may call them. The bounds of priorities are kept only to be read back. */
#include "base/layer.h"

#include <starpu_heteroprio.h>

/* ---- Priorities ------------------------------------------------------------------------------ */

static _Atomic int lowest_priority = INT_MIN, highest_priority = INT_MAX;

int starpu_sched_get_min_priority(void) {
    return lowest_priority;
}

int starpu_sched_get_max_priority(void) {
    return highest_priority;
}

int starpu_sched_set_min_priority(int priority) {
    lowest_priority = priority;
    return 0;
}

int starpu_sched_set_max_priority(int priority) {
    highest_priority = priority;
    return 0;
}

void starpu_heteroprio_set_nb_prios(unsigned context, enum starpu_worker_archtype type,
                                    unsigned count) {
    (void)context, (void)type, (void)count;
}

void starpu_heteroprio_set_mapping(unsigned context, enum starpu_worker_archtype type,
                                   unsigned priority, unsigned bucket) {
    (void)context, (void)type, (void)priority, (void)bucket;
}

void starpu_heteroprio_set_faster_arch(unsigned context, enum starpu_worker_archtype type,
                                       unsigned bucket) {
    (void)context, (void)type, (void)bucket;
}

void starpu_heteroprio_set_arch_slow_factor(unsigned context, enum starpu_worker_archtype type,
                                            unsigned bucket, float factor) {
    (void)context, (void)type, (void)bucket, (void)factor;
}

/* ---- Models, arbiters and traces ------------------------------------------------------------- */

struct starpu_perfmodel starpu_perfmodel_nop = {.type = STARPU_PER_ARCH};

void starpu_perfmodel_init(struct starpu_perfmodel *model) {
    model->is_init = 1;
}

int starpu_perfmodel_unload_model(struct starpu_perfmodel *model) {
    model->is_init = 0;
    return 0;
}

void starpu_perfmodel_free_sampling(void) {
}

struct starpu_perfmodel_per_arch *
starpu_perfmodel_get_model_per_devices(struct starpu_perfmodel *model, int implementation, ...) {
    static _Thread_local struct starpu_perfmodel_per_arch unread;
    (void)model, (void)implementation;
    return &unread;
}

int starpu_perfmodel_set_per_devices_cost_function(struct starpu_perfmodel *model,
                                                   int implementation,
                                                   starpu_perfmodel_per_arch_cost_function function,
                                                   ...) {
    (void)model, (void)implementation, (void)function;
    return 0;
}

int starpu_perfmodel_set_per_devices_size_base(struct starpu_perfmodel *model, int implementation,
                                               starpu_perfmodel_per_arch_size_base function, ...) {
    (void)model, (void)implementation, (void)function;
    return 0;
}

starpu_arbiter_t starpu_arbiter_create(void) {
    return allocate(1, 1);
}

void starpu_data_assign_arbiter(starpu_data_handle_t handle, starpu_arbiter_t arbiter) {
    (void)handle, (void)arbiter;
}

void starpu_arbiter_destroy(starpu_arbiter_t arbiter) {
    free(arbiter);
}

void starpu_do_schedule(void) {
}

void starpu_iteration_push(unsigned long iteration) {
    (void)iteration;
}

void starpu_iteration_pop(void) {
}

void starpu_fxt_autostart_profiling(int autostart) {
    (void)autostart;
}

void starpu_fxt_start_profiling(void) {
}

void starpu_fxt_stop_profiling(void) {
}

void starpu_fxt_trace_user_event(unsigned long code) {
    (void)code;
}

void starpu_fxt_trace_user_event_string(const char *text) {
    (void)text;
}

void starpu_hipblas_init(void) {
}

void starpu_hipblas_shutdown(void) {
}

int starpu_asynchronous_copy_disabled(void) {
    return 0;
}

int starpu_asynchronous_cuda_copy_disabled(void) {
    return 0;
}

int starpu_asynchronous_opencl_copy_disabled(void) {
    return 0;
}
