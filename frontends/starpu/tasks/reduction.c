#include "tasks/reduction.h"

#include "base/internal_task.h"
#include "tasks/body.h"
#include "tasks/placement.h"

bool reduction_has_methods(const data_record *handle) {
    return handle->merge_cl && handle->init_cl && !unload_has_happened(handle->methods_unload);
}

/* Rigel places these tasks by their bodies alone. A simulated device runs the CPU function, so
 * nothing could keep that from CPU workers which `where` rules out. */
static bool suits_rigel(struct placement placement) {
    if (!placement.codelet->cpu)
        return placement.codelet->cuda && layer.has_gpu;
    return placement.on != RIGEL_ON_GPU || !layer.cpus;
}

static bool accepts_no_device(const rigel_device_info *device) {
    (void)device;
    return false;
}

/* Fills in the reducer, and gives the codelet that has it as its context. */
static rigel_codelet set_reducer(struct reducer *reducer, data_record *handle,
                                 struct placement placement, struct starpu_codelet *cl, void *arg) {
    const struct codelet_record *record = placement.codelet;
    reducer->codelet = record;
    reducer->cl = cl;
    reducer->arg = arg;
    reducer->handle = handle;
    reducer->cpu = (uintptr_t)record->cpu;
    reducer->cuda = (uintptr_t)record->cuda;
    bool is_for_cpus = placement.on == RIGEL_ON_CPU;
    rigel_codelet codelet = record->rigel;
    codelet.cpu = record->cpu ? reducer_on_cpu : NULL;
    codelet.cuda = record->cuda && !is_for_cpus ? &record->cuda_reducer : NULL;
    codelet.accepts = is_for_cpus ? accepts_no_device : NULL;
    codelet.context = reducer;
    codelet.packing = &never_saved;
    return codelet;
}

bool reduction_make_native(call_site site, data_record *handle) {
    if (handle->is_managed || handle->reducers_unload)
        return false;
    struct placement init = place_codelet(handle->init_cl), merge = place_codelet(handle->merge_cl);
    if (!suits_rigel(init) || !suits_rigel(merge))
        return false;
    /* Rigel takes a handle's reduction only once. */
    if (handle->has_reducers)
        return handle->init.codelet == init.codelet && handle->init.arg == handle->init_arg &&
               handle->merge.codelet == merge.codelet && handle->merge.arg == handle->merge_arg;
    rigel_codelet starting =
        set_reducer(&handle->init, handle, init, handle->init_cl, handle->init_arg);
    rigel_codelet merging =
        set_reducer(&handle->merge, handle, merge, handle->merge_cl, handle->merge_arg);
    /* If no GPU can run a codelet that has no CPU function, the task of a temporary handle gets the
     * same refusal, and reports it. */
    if (tolerate(AS(site, rigel_set_reduction_codelets_at, handle->rigel, &starting, &merging,
                    sizeof(rigel_codelet))))
        return false;
    /* Stored last: another submitter that sees it above may rely on the other fields, and on Rigel
     * having the reduction. */
    handle->has_reducers = true;
    return true;
}
