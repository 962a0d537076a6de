/* What CUDA functions call. The library itself needs nothing of CUDA. */
#include <starpu.h>

#ifndef RIGEL_STARPU_CUDA_H
#define RIGEL_STARPU_CUDA_H

#if (defined(STARPU_USE_CUDA) || defined(__CUDACC__)) && !defined(STARPU_DONT_INCLUDE_CUDA_HEADERS)
#define STARPU_RIGEL_HAS_CUDA_HEADERS 1
#include <cuda.h>
#include <cuda_runtime.h>
#endif

STARPU_RIGEL_BEGIN

/* The cudaStream_t of the running CUDA function; elsewhere NULL. */
struct CUstream_st *starpu_cuda_get_local_stream(void);

/* In a body these fail the task, and return. Elsewhere they end the program. */
void starpu_cuda_report_error(const char *function, const char *file, int line, int status);
void starpu_cublas_report_error(const char *function, const char *file, int line, int status);
void starpu_cusolver_report_error(const char *function, const char *file, int line, int status);
#define STARPU_CUDA_REPORT_ERROR(status) \
    starpu_cuda_report_error(__func__, __FILE__, __LINE__, (int)(status))
#define STARPU_CUBLAS_REPORT_ERROR(status) \
    starpu_cublas_report_error(__func__, __FILE__, __LINE__, (int)(status))
#define STARPU_CUSOLVER_REPORT_ERROR(status) \
    starpu_cusolver_report_error(__func__, __FILE__, __LINE__, (int)(status))

/* Each copy of the CUDA runtime keeps its own last error, and nvcc links a static copy into every
 * program and plug-in. So each object file names the cudaGetLastError and cudaGetErrorString that
 * it is bound to, for as long as it is loaded. */
typedef void starpu_rigel_function(void);
void starpu_rigel_add_cuda_runtime(starpu_rigel_function *take_error,
                                   starpu_rigel_function *error_text);
void starpu_rigel_remove_cuda_runtime(starpu_rigel_function *take_error);

#ifdef STARPU_RIGEL_HAS_CUDA_HEADERS

#ifdef __CUDACC__
#define starpu_rigel_take_error cudaGetLastError
#define starpu_rigel_error_text cudaGetErrorString
#else
/* Weak, so that a file which makes no CUDA call needs no CUDA library. */
static cudaError_t starpu_rigel_take_error(void) __attribute__((weakref("cudaGetLastError")));
static const char *starpu_rigel_error_text(cudaError_t)
    __attribute__((weakref("cudaGetErrorString")));
#endif

__attribute__((constructor, unused)) static void starpu_rigel_on_load(void) {
    starpu_rigel_add_cuda_runtime((starpu_rigel_function *)starpu_rigel_take_error,
                                  (starpu_rigel_function *)starpu_rigel_error_text);
}

__attribute__((destructor, unused)) static void starpu_rigel_on_unload(void) {
    starpu_rigel_remove_cuda_runtime((starpu_rigel_function *)starpu_rigel_take_error);
}

/* These three go through the including file's CUDA runtime, whose version decides their types. */

static __inline__ void starpu_cuda_set_device(unsigned devid) {
    cudaError_t status = cudaSetDevice((int)devid);
    if (status != cudaSuccess)
        STARPU_CUDA_REPORT_ERROR(status);
}

/* All zero for a worker that is no real GPU. */
static __inline__ const struct cudaDeviceProp *starpu_cuda_get_device_properties(unsigned worker) {
    static __thread struct cudaDeviceProp of_node[STARPU_MAXNODES];
    unsigned node = starpu_worker_get_memory_node(worker);
    if (node != STARPU_MAIN_RAM && !of_node[node].major)
        cudaGetDeviceProperties(&of_node[node], starpu_worker_get_devid((int)worker));
    return &of_node[node];
}

/* -EAGAIN if the copy was queued on a stream, and 0 if it is done. */
static __inline__ int starpu_cuda_copy_async_sync(void *from, unsigned from_node, void *to,
                                                  unsigned to_node, size_t bytes,
                                                  cudaStream_t stream, enum cudaMemcpyKind kind) {
    cudaError_t status = cudaMemcpyAsync(to, from, bytes, kind, stream);
    (void)from_node;
    (void)to_node;
    if (status == cudaSuccess && !stream)
        status = cudaStreamSynchronize(stream);
    if (status != cudaSuccess)
        STARPU_CUDA_REPORT_ERROR(status);
    return stream ? -EAGAIN : 0;
}

#endif

STARPU_RIGEL_END

#endif
