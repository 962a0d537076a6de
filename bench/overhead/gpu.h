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

/* Where kernels and shapes vary, the last thread of one of these does the same. */
template <int THREADS> static __global__ void varied_kernel(uint64_t *value, int serial) {
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == THREADS - 1)
        *value = advance(*value, serial);
}

struct variant {
    void (*kernel)(uint64_t *value, int serial);
    unsigned blocks, threads;
};

/* The periods are odd, so that a node of a chain seldom gets the same kernel or grid again. */
static inline variant variant_of(int serial) {
    static const variant kinds[] = {
        {varied_kernel<32>, 0, 32}, {varied_kernel<64>, 0, 64}, {varied_kernel<128>, 0, 128}};
    return {kinds[serial % 3].kernel, 1 + static_cast<unsigned>(serial) % 7,
            kinds[serial % 3].threads};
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
