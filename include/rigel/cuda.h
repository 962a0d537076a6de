/* CUDA bodies for Rigel. In the .cu file that holds the kernels:
 *
 *     static int scale_launch(const rigel_call *call) {
 *         scale_kernel<<<blocks, threads, 0, call->stream>>>(...);
 *         return 0;
 *     }
 *     RIGEL_CUDA_BODY(scale_cuda, scale_launch, scale_kernel);
 *
 * and in any C or C++ file:
 *
 *     extern const rigel_cuda_body scale_cuda;    (extern "C" in C++)
 *     const rigel_codelet scale = {.name = "scale", .cuda = &scale_cuda};
 *
 * When a codelet is first submitted, Rigel asks each GPU's driver whether it can load all the
 * listed kernels, and keeps the codelet off those that cannot. That question may have to wait for a
 * running kernel. A GPU is also left out, with the reason, if its driver is older than CUDA 12.0,
 * or of an older major version than the toolkit that built the bodies.
 *
 * After each call of the body, Rigel reads the last error of the CUDA runtime that the body's file
 * uses, and fails the task if there is one. It cannot see an error that the body has read and
 * dropped, or one inside a library with its own copy of the runtime; return non-zero for those.
 *
 * A body may also use the default stream, as Thrust, cudaMemcpy, a launch without a stream and a
 * library's handle without one do. Such work keeps its order, at a cost. Work on the legacy default
 * stream waits for all the workers' streams, and they wait for it. With --default-stream
 * per-thread, a task may wait for earlier ones on other streams, and within a body that stream is
 * not ordered with call->stream.
 */
#ifndef RIGEL_CUDA_H
#define RIGEL_CUDA_H

#include <rigel/cuda_body.h>

#include <cuda_runtime_api.h>

/* Each copy of the CUDA runtime has its own last error and its own kernel table, and nvcc links a
 * static copy into every program and plug-in. These are static so that they bind to the copy that
 * the including file uses. */
static inline int rigel_cuda_take_error(void) {
    return (int)cudaGetLastError();
}

static inline const char *rigel_cuda_error_text(int error) {
    return cudaGetErrorString((cudaError_t)error);
}

static inline int rigel_cuda_query_kernel(const void *kernel, rigel_kernel_limits *limits) {
    struct cudaFuncAttributes attributes;
    cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
    if (error != cudaSuccess)
        return (int)error;
    limits->registers = attributes.numRegs;
    limits->largest_block = attributes.maxThreadsPerBlock;
    limits->static_shared_bytes = (int)attributes.sharedSizeBytes;
    limits->dynamic_shared_limit = attributes.maxDynamicSharedSizeBytes;
    return 0;
}

#ifdef __cplusplus
#define RIGEL_CUDA_LINKAGE extern "C"
#else
#define RIGEL_CUDA_LINKAGE
#endif

/* nvcc's --default-stream per-thread defines this macro. A file that nvcc does not compile cannot
 * tell how the launchers that it calls were compiled, so it is taken to use that stream. If none
 * does, it may define RIGEL_CUDA_NO_PER_THREAD_STREAM before any header of Rigel's, for speed. */
#if defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) || \
    !(defined(__CUDACC__) || defined(RIGEL_CUDA_NO_PER_THREAD_STREAM))
#define RIGEL_CUDA_PER_THREAD true
#else
#define RIGEL_CUDA_PER_THREAD false
#endif

#define RIGEL_CUDA_DEFINE(name, body, kernels, count, names, binary)          \
    RIGEL_CUDA_LINKAGE const rigel_cuda_body name = {sizeof(rigel_cuda_body), \
                                                     body,                    \
                                                     kernels,                 \
                                                     count,                   \
                                                     names,                   \
                                                     binary,                  \
                                                     rigel_cuda_take_error,   \
                                                     rigel_cuda_error_text,   \
                                                     rigel_cuda_query_kernel, \
                                                     NULL,                    \
                                                     RIGEL_CUDA_PER_THREAD}

/* Defines `name` for a body that launches no kernel of its own, such as a cuBLAS call. It also
 * works in C, without nvcc. */
#define RIGEL_CUDA_LIBRARY_BODY(name, body) RIGEL_CUDA_DEFINE(name, body, NULL, 0, "", NULL)

#ifdef __CUDACC__

#include <cuda_runtime.h>

/* nvcc gives each file's fat binary this local label. The weak reference is null if it ever stops
 * doing so, and Rigel then reads the whole executable or library instead. */
#ifdef __CUDA_ARCH__
#define RIGEL_CUDA_BINARY NULL
#else
static unsigned long long rigel_cuda_binary __attribute__((weakref("fatbinData"), unused));
#define RIGEL_CUDA_BINARY &rigel_cuda_binary
#endif

/* Lets a list of kernels of any signature, template instances included, become addresses. */
struct rigel_kernel_address {
    const void *address;
    template <typename... Parameters>
    rigel_kernel_address(void (*kernel)(Parameters...)) // NOLINT(google-explicit-constructor)
        : address(reinterpret_cast<const void *>(kernel)) {
    }
};

/* Defines `name` for `body`, which may launch the kernels listed after it. This macro and
 * RIGEL_CUDA_LIBRARY_BODY define a variable, so they stand outside any function. */
#define RIGEL_CUDA_BODY(name, body, ...)                                              \
    static const rigel_kernel_address name##_kernels[] = {__VA_ARGS__};               \
    RIGEL_CUDA_DEFINE(name, body, &name##_kernels[0].address,                         \
                      sizeof name##_kernels / sizeof name##_kernels[0], #__VA_ARGS__, \
                      RIGEL_CUDA_BINARY)

struct rigel_launch_shape {
    unsigned blocks, threads;
};

/* A one-dimensional launch of `kernel` with a thread for each of `items`, in blocks that the
 * current device accepts and fills well. It has at least one block, and at most 2^31 - 1. If no
 * block size fits, both counts are 0, so the launch is refused and the task fails. CUDA bodies. */
template <typename Kernel>
static inline rigel_launch_shape rigel_cuda_shape(Kernel kernel, size_t items,
                                                  size_t dynamic_shared_bytes = 0) {
    int filling_blocks = 0, threads = 0;
    cudaError_t error =
        cudaOccupancyMaxPotentialBlockSize(&filling_blocks, &threads, kernel, dynamic_shared_bytes);
    if (error != cudaSuccess || threads == 0)
        return {0, 0};
    size_t blocks = items == 0 ? 1 : (items - 1) / (size_t)threads + 1;
    return {blocks < 0x7fffffff ? (unsigned)blocks : 0x7fffffffU, (unsigned)threads};
}

#endif /* __CUDACC__ */

#endif
