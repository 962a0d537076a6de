/* Launches several kernels at once, as a chain: an instantiated CUDA graph whose nodes run one
 * after another. That pays from two kernels on, and nothing is captured, so
 * the program's own CUDA calls are safe. Each stream has its own chains. For the device thread. */
#ifndef RIGEL_DRIVERS_CUDA_CHAINS_H
#define RIGEL_DRIVERS_CUDA_CHAINS_H

#include "cuda/kernel_launch.h"

enum {

    LONGEST_CHAIN = 32,
    CHAINS_OF_A_LENGTH = 4
};

/* A zeroed one has no chains. */
struct chains {
    struct same_length {
        struct chain *chains[CHAINS_OF_A_LENGTH]; /* NULL from the first that is not made */
        unsigned regret;                          /* the work that one more could have saved */
    } by_length[LONGEST_CHAIN + 1];
    unsigned unloads; /* loader_unload_count when they were made */
};

/* Launches at most LONGEST_CHAIN kernels in order: as chains where that pays and works, and
 * otherwise one by one. */
CUresult chains_launch(struct chains *chains, const struct saved_launch *launches, size_t count,
                       CUstream stream);

/* Launches that are under way finish first. */
void chains_clear(struct chains *chains);

#endif
