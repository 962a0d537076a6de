/* A launch of one kernel, in the two forms that the files of this driver pass around. No state. */
#ifndef RIGEL_DRIVERS_CUDA_KERNEL_LAUNCH_H
#define RIGEL_DRIVERS_CUDA_KERNEL_LAUNCH_H

#include "cuda/api.h"

/* Its arguments are the caller's, and last only as long as the call. */
struct kernel_launch {
    CUDA_KERNEL_NODE_PARAMS node;
    size_t argument_count;
    const size_t *sizes; /* of the arguments */
};

enum {
    MOST_SAVED_ARGUMENTS = 32,
    MOST_SAVED_WORDS = 128
};

/* It owns its arguments, each of which starts at a new word. Two that are the same launch have the
 * same bytes, as far as saved_launch_size. */
struct saved_launch {
    CUfunction function;
    unsigned grid[3], block[3], shared_bytes;
    uint16_t argument_count, word_count;
    uint8_t starts[MOST_SAVED_ARGUMENTS]; /* in `words` */
    uint64_t words[MOST_SAVED_WORDS];
};

static inline size_t saved_launch_size(const struct saved_launch *saved) {
    return offsetof(struct saved_launch, words) + saved->word_count * sizeof *saved->words;
}

/* False if the arguments are too many or too large. */
static inline bool kernel_launch_save(const struct kernel_launch *launch,
                                      struct saved_launch *saved) {
    const CUDA_KERNEL_NODE_PARAMS *node = &launch->node;
    if (launch->argument_count > MOST_SAVED_ARGUMENTS)
        return false;
    memset(saved->starts, 0, sizeof saved->starts);
    size_t used = 0;
    for (size_t i = 0; i < launch->argument_count; i++) {
        size_t words = (launch->sizes[i] - 1) / sizeof *saved->words + 1;
        if (words > MOST_SAVED_WORDS - used)
            return false;
        saved->starts[i] = (uint8_t)used;
        saved->words[used + words - 1] = 0;
        memcpy(&saved->words[used], node->kernelParams[i], launch->sizes[i]);
        used += words;
    }
    saved->function = node->func;
    memcpy(saved->grid, (unsigned[]){node->gridDimX, node->gridDimY, node->gridDimZ},
           sizeof saved->grid);
    memcpy(saved->block, (unsigned[]){node->blockDimX, node->blockDimY, node->blockDimZ},
           sizeof saved->block);
    saved->shared_bytes = node->sharedMemBytes;
    saved->argument_count = (uint16_t)launch->argument_count;
    saved->word_count = (uint16_t)used;
    return true;
}

static inline CUDA_KERNEL_NODE_PARAMS kernel_node(CUfunction function, const unsigned grid[3],
                                                  const unsigned block[3], unsigned shared_bytes,
                                                  void **arguments) {
    return (CUDA_KERNEL_NODE_PARAMS){.func = function,
                                     .gridDimX = grid[0],
                                     .gridDimY = grid[1],
                                     .gridDimZ = grid[2],
                                     .blockDimX = block[0],
                                     .blockDimY = block[1],
                                     .blockDimZ = block[2],
                                     .sharedMemBytes = shared_bytes,
                                     .kernelParams = arguments};
}

/* The result points into `arguments`, and that into the saved launch. */
static inline CUDA_KERNEL_NODE_PARAMS saved_launch_node(const struct saved_launch *saved,
                                                        void *arguments[MOST_SAVED_ARGUMENTS]) {
    for (size_t i = 0; i < saved->argument_count; i++)
        arguments[i] = (void *)&saved->words[saved->starts[i]];
    return kernel_node(saved->function, saved->grid, saved->block, saved->shared_bytes, arguments);
}

static inline CUresult kernel_node_launch(const CUDA_KERNEL_NODE_PARAMS *node, CUstream stream) {
    return cu.cuLaunchKernel(node->func, node->gridDimX, node->gridDimY, node->gridDimZ,
                             node->blockDimX, node->blockDimY, node->blockDimZ,
                             node->sharedMemBytes, stream, node->kernelParams, NULL);
}

#endif
