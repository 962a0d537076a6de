/* Bodies that describe their launches, on one uint32_t. */
#ifndef RIGEL_TESTS_DESCRIBED_H
#define RIGEL_TESTS_DESCRIBED_H

#include "../../support/arithmetic.h"

enum step_kernel {
    PLAIN_STEP,
    BOUNDED_STEP,   /* its blocks have at most 128 threads */
    BULKY_STEP,     /* its argument is too large to wait in a backlog */
    CLUSTERED_STEP, /* from compute capability 9.0, it needs an even number of blocks */
    STEP_KERNELS
};

/* The argument of the bodies. Each launch advances the task's first operand once. */
struct step_plan {
    uint32_t salt;
    enum step_kernel kernel;
    unsigned blocks, threads, shared_bytes;
    int more_launches;
    int milliseconds; /* that it first waits */
    bool faults;
    int late_status;
};

EVERYWHERE uint32_t stepped(uint32_t value, uint32_t salt, int kernel) {
    return scramble(value, salt, (size_t)kernel);
}

#ifndef __CUDACC__
/* The second launches the same kernels itself. The last two are built for sm_75 alone, and
 * the last does not list its kernel. */
extern const rigel_cuda_body step_cuda, ordinary_step_cuda, misfit_step_cuda, unlisted_step_cuda;
#endif

#endif
