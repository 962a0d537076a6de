/* kernels.cu is built twice: for any GPU, and for compute capability 8 alone. All data is floats.
 */
#ifndef RIGEL_TESTS_STARPU_KERNELS_H
#define RIGEL_TESTS_STARPU_KERNELS_H

#include <starpu.h>

struct cuda_functions {
    starpu_cuda_func_t scale_async; /* doubles a vector, and tests nothing */
    starpu_cuda_func_t scale_sync;  /* the same on the default stream; it tests and waits */
    starpu_cuda_func_t scale_pair;  /* doubles both halves of a pair */
    starpu_cuda_func_t refused_unchecked, refused_checked;
    starpu_cuda_func_t clear, add; /* variable = 0; variable += variable */
    /* Doubles a vector after a while, on the stream that cl_arg points to, and does not wait. */
    starpu_cuda_func_t scale_late;
    int (*has_scaled_late)(void); /* whether the last one's kernels have ended */
    int (*is_pinned)(const void *memory);
};

/* An interface of the program's own. */
struct pair {
    float *halves[2];
    unsigned count;
};

#endif
