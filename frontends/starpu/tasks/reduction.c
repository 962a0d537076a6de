#include "tasks/reduction.h"

#include "base/frame.h"
#include "data/shapes.h"
#include "tasks/codelet.h"

struct reducer_call {
    const struct reducer *reducer;
    void **buffers;
};

static void call_reducer(void *arg) {
    const struct reducer_call *call = arg;
    call->reducer->function(call->buffers, call->reducer->arg);
}

static void call_on_host(const data_record *handle, const struct reducer *reducer, void **buffers) {
    if (unload_has_happened(handle->reducers_unload)) {
        if (handle_flags(handle) & IS_ABANDONED)
            return;
        die((call_site){.call = "a reduction"},
            "the library with a handle's reduction methods was unloaded before the partial results "
            "were merged; acquire or unregister the handle first");
    }
    /* Rigel may call this inside a submit that a body makes. A new frame keeps the function from
     * seeing that body's task as its own. */
    struct frame frame = {.worker = starpu_worker_get_id()};
    frame_run(&frame, call_reducer, &(struct reducer_call){reducer, buffers});
}

static void identity(const rigel_buffer *buffer, void *arg) {
    data_record *handle = arg;
    union shape shape;
    void *buffers[STARPU_NMAXBUFS] = {shape_fill(handle, buffer, &shape)};
    call_on_host(handle, &handle->init, buffers);
}

static void combine(const rigel_buffer *into, const rigel_buffer *from, void *arg) {
    data_record *handle = arg;
    union shape result, contribution;
    void *buffers[STARPU_NMAXBUFS] = {shape_fill(handle, into, &result),
                                      shape_fill(handle, from, &contribution)};
    call_on_host(handle, &handle->merge, buffers);
}

bool reduction_has_methods(const data_record *handle) {
    return handle->merge_cl && handle->init_cl && !unload_has_happened(handle->methods_unload);
}

static starpu_cpu_func_t host_function_of(const struct starpu_codelet *cl) {
    return cl->where && !(cl->where & STARPU_CPU) ? NULL : codelet_function(cl, false, 0);
}

bool reduction_make_native(call_site site, data_record *handle) {
    starpu_cpu_func_t merge = host_function_of(handle->merge_cl);
    starpu_cpu_func_t init = host_function_of(handle->init_cl);
    if (handle->is_managed || !merge || !init || handle->reducers_unload)
        return false;
    /* Rigel takes a handle's reduction only once. */
    if (handle->merge.function)
        return handle->merge.function == merge && handle->merge.arg == handle->merge_arg &&
               handle->init.function == init && handle->init.arg == handle->init_arg;
    handle->merge.arg = handle->merge_arg;
    handle->init.arg = handle->init_arg;
    handle->init.function = init;
    require(AS(site, rigel_set_custom_reduction_at, handle->rigel, identity, combine, handle));
    /* Stored last: another submitter that sees it above may rely on the other fields, and on Rigel
     * having the reduction. */
    handle->merge.function = merge;
    return true;
}
