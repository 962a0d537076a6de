/* Tiny GPU tasks, in batches that go round-robin over one handle or WIDE of them. A program fills a
 * `struct gpu_method` for each way in which it can run a batch. */
#ifndef RIGEL_BENCH_GPU_H
#define RIGEL_BENCH_GPU_H

#include <stddef.h>
#include <stdint.h>

#ifdef __CUDACC__
#define ON_BOTH_SIDES __host__ __device__
#else
#define ON_BOTH_SIDES
#endif

enum {
    BATCH = 1024,
    WIDE = 64,
    STRIDE = 16 /* values from one handle's to the next, which puts each on its own cache line */
};

/* Task `serial` of a batch does this to handle `serial % handles`. The order matters. */
static inline ON_BOTH_SIDES uint64_t advance(uint64_t value, int serial) {
    return ((value ^ value >> 29) + (uint64_t)serial) * 0x9e3779b97f4a7c15U;
}

#ifdef __CUDACC__
static __global__ void advance_kernel(uint64_t *value, int serial) {
    *value = advance(*value, serial);
}
#endif

struct gpu_method {
    const char *name;
    void (*begin)(uint64_t *values, int handles); /* they are in host memory */
    void (*submit_batch)(void);
    void (*wait)(void);
    void (*end)(uint64_t *values); /* leaves the results there */
};

#ifdef __cplusplus
extern "C"
#endif
    int
    measure_gpu(const struct gpu_method *methods, size_t count, int argc, char **argv);

#endif
