/* A refused launch must fail its own task, but a backlog is launched after its tasks have released
 * their successors. So the first launch of a kernel with each size of block is made at once, and
 * CUDA's answer is remembered. Only launches like one that CUDA has accepted go to the backlog.
 * None with dynamic shared memory does, since the next body may lower the kernel's limit for that.
 */
#include "cuda/described.h"

#include "base/loader.h"
#include "base/status.h"
#include "cuda/graphs.h"

#include <limits.h>
#include <stdlib.h>

enum {
    MOST_ARGUMENTS = 256,
    BLOCKS_REMEMBERED = 16,
    LARGEST_GRID_YZ = 65535
};

struct known_kernel {
    CUfunction function;
    bool has_clusters;                       /* then CUDA accepts only some grids */
    unsigned accepted[BLOCKS_REMEMBERED][3]; /* sizes of blocks */
    size_t accepted_count;                   /* so far; a new one replaces the oldest */
    size_t parameter_count;
    size_t sizes[]; /* of the parameters; 0 where the driver is too old to tell */
};

void described_clear(struct gpu *gpu) {
    struct known_kernels *known = &gpu->kernels;

    for (size_t i = 0; i < known->count; i++)
        free(known->all[i]);
    free(known->all);
    index_map_clear(&known->by_address);
    *known = (struct known_kernels){0};
}

/* ---- Kernels --------------------------------------------------------------------------------- */

static rigel_status refuse_count(const rigel_launch_description *launch, size_t parameter_count) {
    return fail(RIGEL_ELAUNCH, "its kernel has %s parameters than the %zu given to rigel_launch",
                parameter_count < launch->argument_count ? "fewer" : "more",
                launch->argument_count);
}

/* The driver shows where the parameters end only by an error, which compute-sanitizer would print.
 * So that is asked only if no compiler has counted them. */
static rigel_status read_parameters(struct known_kernel *kernel,
                                    const rigel_launch_description *launch) {
    size_t offset, size;
    kernel->parameter_count = launch->argument_count;
    for (size_t i = 0; cu.parameter_info && i < launch->argument_count; i++)
        if (cu.parameter_info(kernel->function, i, &offset, &kernel->sizes[i]))
            return refuse_count(launch, i);
    if (cu.parameter_info && !launch->is_typed &&
        !cu.parameter_info(kernel->function, launch->argument_count, &offset, &size))
        return refuse_count(launch, launch->argument_count + 1);
    return RIGEL_OK;
}

static bool remember(struct known_kernels *known, const void *address,
                     struct known_kernel *kernel) {
    if (known->count == known->room) {
        size_t room = 2 * known->room + 16;
        struct known_kernel **all = realloc(known->all, room * sizeof(struct known_kernel *));
        if (!all)
            return false;
        known->all = all;
        known->room = room;
    }
    if (!index_map_put(&known->by_address, (uintptr_t)address, known->count))
        return false;
    known->all[known->count++] = kernel;
    return true;
}

static rigel_status learn(struct gpu *gpu, const rigel_cuda_body *cuda,
                          const rigel_launch_description *launch, struct known_kernel **learnt,
                          int *cuda_error) {
    void *function = NULL;
    int cluster_width = 0;
    /* The body may have called cudaSetDevice. */
    if ((*cuda_error = (int)cu.cuCtxSetCurrent(gpu->context)) ||
        (*cuda_error = cuda->find_kernel(launch->kernel, &function)) ||
        (*cuda_error = (int)cu.cuFuncGetAttribute(
             &cluster_width, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, function)))
        return RIGEL_ELAUNCH;
    struct known_kernel *kernel =
        calloc(1, sizeof *kernel + launch->argument_count * sizeof(size_t));
    if (!kernel)
        return fail(RIGEL_ENOMEM, "out of memory for a kernel");
    kernel->function = function;
    kernel->has_clusters = cluster_width > 0;
    rigel_status status = read_parameters(kernel, launch);
    if (!status && !remember(&gpu->kernels, launch->kernel, kernel))
        status = fail(RIGEL_ENOMEM, "out of memory for a kernel");
    if (status)
        free(kernel);
    else
        *learnt = kernel;
    return status;
}

/* Once a library is unloaded, its addresses and its functions' handles may mean other kernels. */
static rigel_status find_kernel(struct gpu *gpu, const rigel_cuda_body *cuda,
                                const rigel_launch_description *launch, struct known_kernel **found,
                                int *cuda_error) {
    struct known_kernels *known = &gpu->kernels;
    unsigned unloads = loader_unload_count();
    if (unlikely(known->unloads != unloads)) {
        described_clear(gpu);
        known->unloads = unloads;
    }
    size_t index = index_map_get(&known->by_address, (uintptr_t)launch->kernel);
    if (unlikely(index >= known->count)) /* as NO_INDEX is */
        return learn(gpu, cuda, launch, found, cuda_error);
    *found = known->all[index];
    return RIGEL_OK;
}

/* ---- Launches -------------------------------------------------------------------------------- */

static rigel_status gather_arguments(const struct known_kernel *kernel,
                                     const rigel_launch_description *launch, void **values,
                                     size_t *sizes) {
    if (launch->argument_count != kernel->parameter_count)
        return refuse_count(launch, kernel->parameter_count);
    for (size_t i = 0; i < launch->argument_count; i++) {
        const rigel_value *given = &launch->arguments[i];
        values[i] = (void *)given->ptr;
        sizes[i] = kernel->sizes[i] ? kernel->sizes[i] : given->size;
        if (!given->ptr || given->size == 0)
            return fail(RIGEL_ELAUNCH,
                        "argument %zu of rigel_launch is empty; give RIGEL_VALUE(variable)", i + 1);
        if (given->size < sizes[i] || (given->size > sizes[i] && !launch->is_typed))
            return fail(
                RIGEL_ELAUNCH,
                "argument %zu of rigel_launch has %zu bytes, and the kernel's parameter has %zu",
                i + 1, given->size, sizes[i]);
    }
    return RIGEL_OK;
}

static bool was_accepted(const struct known_kernel *kernel, const unsigned block[3]) {
    for (size_t i = 0; i < MIN(kernel->accepted_count, BLOCKS_REMEMBERED); i++)
        if (memcmp(kernel->accepted[i], block, sizeof *kernel->accepted) == 0)
            return true;
    return false;
}

static bool will_be_accepted(const struct known_kernel *kernel,
                             const rigel_launch_description *launch) {
    const unsigned *grid = launch->grid;
    return !kernel->has_clusters && grid[0] && grid[0] <= INT_MAX && grid[1] &&
           grid[1] <= LARGEST_GRID_YZ && grid[2] && grid[2] <= LARGEST_GRID_YZ &&
           launch->shared_bytes == 0 && was_accepted(kernel, launch->block);
}

static rigel_status give_to_stream(struct stream *stream, struct known_kernel *kernel,
                                   const rigel_launch_description *described,
                                   const struct kernel_launch *launch, int *cuda_error) {
    bool is_added = false;
    rigel_status status = will_be_accepted(kernel, described)
                              ? backlog_add(launch_backlog_of(stream), launch, &is_added)
                              : RIGEL_OK;
    if (status || is_added || (status = backlog_flush(launch_backlog_of(stream))))
        return status;
    if ((*cuda_error = (int)kernel_node_launch(&launch->node, stream->native)))
        return RIGEL_ELAUNCH;
    if (!was_accepted(kernel, described->block))
        memcpy(kernel->accepted[kernel->accepted_count++ % BLOCKS_REMEMBERED], described->block,
               sizeof described->block);
    return RIGEL_OK;
}

rigel_status gpu_describe(struct device *device, const rigel_cuda_body *cuda,
                          const rigel_launch_description *launch, int *cuda_error) {
    struct gpu *gpu = device->state;
    if (!launch->kernel)
        return fail(RIGEL_ELAUNCH, "the kernel given to rigel_launch is NULL");
    if (launch->argument_count > MOST_ARGUMENTS)
        return fail(RIGEL_ELAUNCH, "rigel_launch takes at most %d arguments; put them in a struct",
                    MOST_ARGUMENTS);
    if (launch->shared_bytes > INT_MAX) {
        *cuda_error = CUDA_ERROR_INVALID_VALUE;
        return RIGEL_ELAUNCH;
    }
    struct known_kernel *kernel;
    void *values[MOST_ARGUMENTS];
    size_t sizes[MOST_ARGUMENTS];
    rigel_status status = find_kernel(gpu, cuda, launch, &kernel, cuda_error);
    if (status || (status = gather_arguments(kernel, launch, values, sizes)))
        return status;
    struct kernel_launch ready = {kernel_node(kernel->function, launch->grid, launch->block,
                                              (unsigned)launch->shared_bytes, values),
                                  launch->argument_count, sizes};
    if (!gpu->builder)
        return give_to_stream(gpu->launching_on, kernel, launch, &ready, cuda_error);
    *cuda_error = (int)graphs_add_kernel(gpu->builder, &ready.node);
    return *cuda_error ? RIGEL_ELAUNCH : RIGEL_OK;
}
