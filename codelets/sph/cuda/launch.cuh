/* What the CUDA bodies share. The host never learns how many particles a list has, so kernels are
 * launched over its capacity and read the count themselves. */
#ifndef SPH_CUDA_LAUNCH_CUH
#define SPH_CUDA_LAUNCH_CUH

#include "sph/bodies.h"

#include <rigel/cuda.h>

enum {
    THREADS = 128,
    WHOLE_WARP = 0xffffffff
};

static inline unsigned blocks_for(size_t items) {
    return (unsigned)(items / THREADS + 1);
}

static __device__ __forceinline__ int32_t thread_index() {
    return (int32_t)(blockIdx.x * THREADS + threadIdx.x);
}

static inline const sph_job &job_of(const rigel_call *call) {
    return *static_cast<const sph_job *>(call->arg);
}

template <typename T> static inline T *operand(const rigel_call *call, size_t index) {
    return static_cast<T *>(call->data[index].ptr);
}

template <typename T> static inline T *take(sph_arena *arena, size_t count) {
    return static_cast<T *>(sph_take(arena, count * sizeof(T)));
}

/* Runs a CUB algorithm in what is left of the arena. Returns as a body does. */
template <typename Algorithm> static inline int run_cub(sph_arena arena, Algorithm algorithm) {
    size_t bytes = 0;
    cudaError_t error = algorithm(nullptr, bytes);
    if (error == cudaSuccess && bytes > arena.left)
        return sph_fail_for_scratch();
    return error != cudaSuccess ? error : algorithm(arena.next, bytes);
}

/* Replaces each number by the sum of those before it. */
int sph_scan(int32_t *numbers, size_t count, sph_arena arena, cudaStream_t stream);

#endif
