/* A mock of libcuda.so.1. Its device memory is the host's, and it does all work at once. It
 * shows how Rigel treats versions, entry points and return codes, and nothing about a real GPU.
 *
 * Each cuInit starts it afresh from these variables:
 *
 *     MOCK_CUDA_VERSION=12040        the driver's; by default the header's
 *     MOCK_CUDA_DEVICES=2            1 by default
 *     MOCK_CUDA_POOLS=0              the devices have no memory pools
 *     MOCK_CUDA_PITCH=64             their largest pitch
 *     MOCK_CUDA_MODE=2               their compute mode
 *     MOCK_CUDA_BRIEF=1              kernels seem to take microseconds, and not milliseconds
 *     MOCK_CUDA_MISSING=cuInit       a symbol that the library lacks
 *     MOCK_CUDA_FAIL=cuMemFree:3:1   that function's third call gives the error 1
 *     MOCK_CUDA_FOR=ever             and so do its later calls; with `all`, every function's
 *     MOCK_CUDA_LOG=file             gets a line for each call: the thread's name and the function
 *
 * A call that breaks the rules of cuda.h, such as one with a dead handle, aborts.
 */
#ifndef RIGEL_TESTS_DRIVERS_MOCK_H
#define RIGEL_TESTS_DRIVERS_MOCK_H

#include <stddef.h>

struct CUstream_st;

enum {
    MOCK_PARAMETERS = 6,
    MOCK_PARAMETER_BYTES = 512
};

/* The address of one of these serves as a CUfunction. */
struct mock_kernel {
    void (*run)(void **arguments);
    size_t sizes[MOCK_PARAMETERS + 1]; /* of its parameters, up to the first 0 */
    unsigned largest_block;
    int shared_limit, cluster_width;
};

/* The library exports one of these, as `mock_cuda`. */
struct mock_cuda {
    const char *(*function)(size_t index); /* those called so far; NULL past the last */
    int (*calls)(const char *function);
    /* Destroys what is left, as a reset does: objects, references to contexts, this thread's stack.
     * Counts all that, except green contexts and their streams. */
    int (*sweep_up)(void);
    /* Stands for a launch. The stream may be capturing. */
    void (*launch)(struct CUstream_st *stream, void (*kernel)(void *), void *arg);
};

#endif
