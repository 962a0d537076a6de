#include "data/copies.h"

#include "base/cuda.h"

/* Set by starpu_interface_copy3d, for the copy_interface that this thread is in. */
static _Thread_local bool has_failed_copy;

struct method {
    starpu_rigel_copy *copy;
    starpu_rigel_stream_copy *stream_copy;
};

/* A simulated device's memory is the host's. */
static struct method method_for(const struct starpu_data_copy_methods *methods, unsigned from_node,
                                unsigned to_node) {
    if (node_is_gpu(from_node) && node_is_gpu(to_node))
        return (struct method){methods->cuda_to_cuda, methods->cuda_to_cuda_async};
    if (node_is_gpu(from_node))
        return (struct method){methods->cuda_to_ram, methods->cuda_to_ram_async};
    if (node_is_gpu(to_node))
        return (struct method){methods->ram_to_cuda, methods->ram_to_cuda_async};
    return (struct method){methods->ram_to_ram, NULL};
}

bool can_copy(const struct starpu_data_copy_methods *methods, unsigned from_node,
              unsigned to_node) {
    if (!methods || methods->any_to_any)
        return methods != NULL;
    struct method method = method_for(methods, from_node, to_node);
    return method.copy || method.stream_copy;
}

int fail_interface(const struct starpu_data_interface_ops *ops, const char *what, int number) {
    return fail_with("interface \"%.100s\": %s %d", ops->name ? ops->name : "", what, number);
}

int copy_interface(const struct starpu_data_interface_ops *ops, void *from, unsigned from_node,
                   void *to, unsigned to_node) {
    const struct starpu_data_copy_methods *methods = ops->copy_methods;
    if (methods && methods->any_to_any) {
        has_failed_copy = false;
        int result = methods->any_to_any(from, from_node, to, to_node, NULL);
        if (has_failed_copy)
            return rigel_fail(rigel_error_message());
        return result && result != -EAGAIN ? fail_interface(ops, "its any_to_any returned", result)
                                           : 0;
    }
    struct method method = methods ? method_for(methods, from_node, to_node) : (struct method){0};
    if (!method.copy && !method.stream_copy)
        return fail_interface(ops, "it has no method to copy to node", (int)to_node);
    int result = method.copy ? method.copy(from, from_node, to, to_node)
                             : method.stream_copy(from, from_node, to, to_node, NULL);
    if (result && result != -EAGAIN)
        return fail_interface(ops, "its copy method returned", result);
    /* Even cudaMemcpy may return before the data has arrived. */
    return node_is_gpu(from_node) || node_is_gpu(to_node) ? cuda_finish(NULL) : 0;
}

int starpu_interface_copy3d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, void *async_data) {
    (void)async_data;
    if (!row_bytes || !rows || !planes)
        return 0;
    /* With one row or plane, the caller's pitch may be anything. Pass 0, which is Rigel's
     * default. */
    rigel_buffer source = {
        (void *)(from + from_offset),      row_bytes, rows, planes, rows > 1 ? from_pitch : 0,
        planes > 1 ? from_plane_pitch : 0, 1};
    rigel_buffer target = {
        (void *)(to + to_offset),        row_bytes, rows, planes, rows > 1 ? to_pitch : 0,
        planes > 1 ? to_plane_pitch : 0, 1};
    rigel_status status = rigel_copy(&target, device_of(to_node), &source, device_of(from_node));
    /* Copy methods commonly take any result but 0 for "under way" and return -EAGAIN, which would
     * lose the failure. */
    if (status)
        has_failed_copy = true;
    return result_of(status);
}

int starpu_interface_copy4d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, size_t planes,
                            size_t from_plane_pitch, size_t to_plane_pitch, size_t boxes,
                            size_t from_box_pitch, size_t to_box_pitch, void *async_data) {
    int error = 0;
    for (size_t i = 0; !error && i < boxes; i++)
        error = starpu_interface_copy3d(from, from_offset + i * from_box_pitch, from_node, to,
                                        to_offset + i * to_box_pitch, to_node, row_bytes, rows,
                                        from_pitch, to_pitch, planes, from_plane_pitch,
                                        to_plane_pitch, async_data);
    return error;
}

int starpu_interface_copy2d(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t row_bytes, size_t rows,
                            size_t from_pitch, size_t to_pitch, void *async_data) {
    return starpu_interface_copy3d(from, from_offset, from_node, to, to_offset, to_node, row_bytes,
                                   rows, from_pitch, to_pitch, 1, 0, 0, async_data);
}

int starpu_interface_copy(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                          size_t to_offset, unsigned to_node, size_t bytes, void *async_data) {
    return starpu_interface_copy2d(from, from_offset, from_node, to, to_offset, to_node, bytes, 1,
                                   0, 0, async_data);
}

/* Copies as much at once as both ends have as one buffer of Rigel's, with the same axes. */
int copy_strided(const struct strided *from, unsigned from_node, const struct strided *to,
                 unsigned to_node) {
    rigel_buffer source, target;
    if (!strided_size(from))
        return 0;
    if (strided_to_buffers(from, &source, to, &target)) {
        size_t size = from->elemsize;
        return starpu_interface_copy3d(from->ptr, 0, from_node, to->ptr, 0, to_node,
                                       source.nx * size, source.ny, source.ldy * size,
                                       target.ldy * size, source.nz, source.ldz * size,
                                       target.ldz * size, NULL);
    }
    struct strided from_slice = *from, to_slice = *to;
    size_t last = to_slice.rank = --from_slice.rank;
    int error = 0;
    for (size_t i = 0; !error && i < from->lengths[last]; i++) {
        from_slice.ptr = from->ptr + i * from->strides[last] * from->elemsize;
        to_slice.ptr = to->ptr + i * to->strides[last] * to->elemsize;
        error = copy_strided(&from_slice, from_node, &to_slice, to_node);
    }
    return error;
}

/* NOLINTBEGIN(readability-non-const-parameter): StarPU's signature */
int starpu_interface_copynd(uintptr_t from, size_t from_offset, unsigned from_node, uintptr_t to,
                            size_t to_offset, unsigned to_node, size_t elemsize, size_t ndim,
                            uint32_t *nn, uint32_t *from_ldn, uint32_t *to_ldn, void *async_data) {
    (void)async_data;
    if (ndim && (!nn || !from_ldn || !to_ldn))
        die(UNSITED, "the lengths or the strides are NULL");
    struct starpu_ndim_interface end = {
        .ptr = from + from_offset, .nn = nn, .ldn = from_ldn, .ndim = ndim, .elemsize = elemsize};
    struct strided source = strided_of(STARPU_NDIM_INTERFACE_ID, &end);
    end.ptr = to + to_offset;
    end.ldn = to_ldn;
    struct strided target = strided_of(STARPU_NDIM_INTERFACE_ID, &end);
    strided_check(UNSITED, &source);
    strided_check(UNSITED, &target);
    return copy_strided(&source, from_node, &target, to_node);
}
/* NOLINTEND(readability-non-const-parameter) */

void starpu_interface_data_copy(unsigned from_node, unsigned to_node, size_t bytes) {
    (void)from_node, (void)to_node, (void)bytes;
}

void starpu_interface_start_driver_copy_async(unsigned from_node, unsigned to_node, double *start) {
    (void)from_node, (void)to_node;
    *start = starpu_timing_now();
}

void starpu_interface_end_driver_copy_async(unsigned from_node, unsigned to_node, double start) {
    (void)from_node, (void)to_node, (void)start;
}
