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
 *
 * A body that only launches kernels can describe them instead, and leave the launching to Rigel:
 *
 *     static int scale_launch(const rigel_described_call *call) {
 *         return rigel_launch(call, scale_kernel, {blocks, threads}, ...);
 *     }
 *     RIGEL_CUDA_DESCRIBED_BODY(scale_cuda, scale_launch, scale_kernel);
 *
 * Rigel launches a backlog of short kernels as one CUDA graph, which costs less than launching
 * each, and a lone kernel at once. Such a body gets no stream, and must queue no work by CUDA's own
 * calls.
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

static inline int rigel_cuda_find_kernel(const void *kernel, void **function) {
    cudaFunction_t found = NULL;
    cudaError_t error = cudaGetFuncBySymbol(&found, kernel);
    *function = found;
    return (int)error;
}

static inline int rigel_call_described(int (*body)(const rigel_described_call *),
                                       const rigel_call *call) {
    const rigel_described_call described = {call->data,     call->count,  call->arg,
                                            call->arg_size, call->device, call->late_status,
                                            call->context};
    return body(&described);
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

/* The initialisers of a rigel_cuda_body, for a body that launches and for one that describes. */
/* clang-format off */
#define RIGEL_CUDA_FIELDS(body, kernels, count, names, binary, per_thread, find_kernel)  \
    {sizeof(rigel_cuda_body), body, kernels, count, names, binary, rigel_cuda_take_error, \
     rigel_cuda_error_text, rigel_cuda_query_kernel, NULL, per_thread, find_kernel}
/* clang-format on */
#define RIGEL_CUDA_LAUNCHING_FIELDS(body, kernels, count, names, binary) \
    RIGEL_CUDA_FIELDS(body, kernels, count, names, binary, RIGEL_CUDA_PER_THREAD, NULL)
#define RIGEL_CUDA_DESCRIBING_FIELDS(body, kernels, count, names, binary) \
    RIGEL_CUDA_FIELDS(body, kernels, count, names, binary, false, rigel_cuda_find_kernel)

/* Defines `name` for a body that launches no kernel of its own, such as a cuBLAS call. It also
 * works in C, without nvcc. */
#define RIGEL_CUDA_LIBRARY_BODY(name, body)         \
    RIGEL_CUDA_LINKAGE const rigel_cuda_body name = \
        RIGEL_CUDA_LAUNCHING_FIELDS(body, NULL, 0, "", NULL)

/* Defines `name` for `body`, which takes a rigel_described_call and may describe launches of the
 * kernels listed after it. It also works without nvcc, given the declarations of kernels that are
 * `extern "C"`. */
#define RIGEL_CUDA_DESCRIBED_BODY(name, body, ...)                                \
    static int rigel_body_of_##name(const rigel_call *call) {                     \
        return rigel_call_described(body, call);                                  \
    }                                                                             \
    RIGEL_CUDA_KERNELS(name##_kernels, __VA_ARGS__);                              \
    RIGEL_CUDA_LINKAGE const rigel_cuda_body name = RIGEL_CUDA_DESCRIBING_FIELDS( \
        rigel_body_of_##name, RIGEL_CUDA_ADDRESSES(name##_kernels),               \
        sizeof name##_kernels / sizeof name##_kernels[0], #__VA_ARGS__, RIGEL_CUDA_BINARY)

#ifdef __cplusplus
extern "C++" {

/* Lets a list of kernels of any signature, template instances included, become addresses. */
struct rigel_kernel_address {
    const void *address;
    template <typename... Parameters>
    rigel_kernel_address(void (*kernel)(Parameters...)) // NOLINT(google-explicit-constructor)
        : address(reinterpret_cast<const void *>(kernel)) {
    }
};
#define RIGEL_CUDA_KERNELS(list, ...) static const rigel_kernel_address list[] = {__VA_ARGS__}
#define RIGEL_CUDA_ADDRESSES(list) &(list)[0].address

struct rigel_launch_shape {
    unsigned blocks, threads;
};

/* A dim3, or one to three integers of any type. One that is out of range is refused at the launch,
 * rather than cut short. */
struct rigel_launch_extent : dim3 {
    rigel_launch_extent(dim3 extent) : dim3(extent) { // NOLINT(google-explicit-constructor)
    }
    template <typename CountX, typename CountY = int, typename CountZ = int>
    rigel_launch_extent(CountX count_x, CountY count_y = 1,
                        CountZ count_z = 1) // NOLINT(google-explicit-constructor)
        : dim3(to_unsigned(static_cast<size_t>(count_x)), to_unsigned(static_cast<size_t>(count_y)),
               to_unsigned(static_cast<size_t>(count_z))) {
    }
    static unsigned to_unsigned(size_t count) {
        return count < UINT32_MAX ? static_cast<unsigned>(count) : UINT32_MAX;
    }
};

/* What would stand between <<< and >>>, or the result of rigel_cuda_shape. */
struct rigel_launch_config {
    dim3 grid, block;
    size_t shared_bytes;
    template <typename Bytes = size_t>
    rigel_launch_config(rigel_launch_extent blocks, rigel_launch_extent threads,
                        Bytes dynamic_shared_bytes = 0)
        : grid(blocks), block(threads), shared_bytes(static_cast<size_t>(dynamic_shared_bytes)) {
    }
    rigel_launch_config(rigel_launch_shape shape) // NOLINT(google-explicit-constructor)
        : rigel_launch_config(shape.blocks, shape.threads) {
    }
};

template <typename... Parameters> struct rigel_typed_launch {
    static int describe(rigel_kernel_address kernel, const rigel_launch_config &config,
                        const Parameters &...values) {
        const rigel_value arguments[] = {{&values, sizeof values}..., {NULL, 0}};
        const rigel_launch_description launch = {sizeof launch,
                                                 kernel.address,
                                                 {config.grid.x, config.grid.y, config.grid.z},
                                                 {config.block.x, config.block.y, config.block.z},
                                                 config.shared_bytes,
                                                 arguments,
                                                 sizeof...(values),
                                                 true};
        return rigel_describe_launch(&launch);
    }
};

/* rigel_launch(call, kernel, {blocks, threads}, arguments...)
 *
 * Describes kernel<<<blocks, threads>>>(arguments...). The arguments are converted and copied now.
 * A body may describe any number of launches, which run in that order. Returns 0, or what the body
 * should return; a launch that CUDA refuses fails the task either way. Described bodies. */
template <typename... Parameters, typename... Arguments>
static inline int rigel_launch(const rigel_described_call *, void (*kernel)(Parameters...),
                               const rigel_launch_config &config, const Arguments &...arguments) {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments),
                  "rigel_launch takes one argument for each parameter of the kernel");
    return rigel_typed_launch<Parameters...>::describe(kernel, config, arguments...);
}

} /* extern "C++" */
#else

#define RIGEL_CUDA_KERNELS(list, ...) __extension__ static const void *const list[] = {__VA_ARGS__}
#define RIGEL_CUDA_ADDRESSES(list) list

/* What would stand between <<< and >>>. A `y` or `z` of 0 is 1. */
typedef struct rigel_launch_config {
    dim3 grid, block;
    size_t shared_bytes;
} rigel_launch_config;

static inline int rigel_launch_macro(const rigel_described_call *call, const void *kernel,
                                     rigel_launch_config config, const rigel_value *arguments,
                                     size_t count) {
    const dim3 grid = config.grid, block = config.block;
    (void)call;
    return rigel_describe_launch(
        &(rigel_launch_description){sizeof(rigel_launch_description),
                                    kernel,
                                    {grid.x, grid.y ? grid.y : 1, grid.z ? grid.z : 1},
                                    {block.x, block.y ? block.y : 1, block.z ? block.z : 1},
                                    config.shared_bytes,
                                    arguments,
                                    count,
                                    false});
}

/* rigel_launch(call, kernel, config, RIGEL_VALUE(x), RIGEL_VALUE(n))
 *
 * The same in C, where each argument is a variable of its parameter's type. With a driver for CUDA
 * 12.4 or later, a wrong number or size of them fails the task. Described bodies. */
#define rigel_launch(call, kernel, config, ...)                           \
    rigel_launch_macro(call, __extension__(const void *)(kernel), config, \
                       (const rigel_value[]){__VA_ARGS__},                \
                       sizeof((const rigel_value[]){__VA_ARGS__}) / sizeof(rigel_value))

#endif /* __cplusplus */

#ifndef __CUDACC__
#define RIGEL_CUDA_BINARY NULL
#else

#include <cuda_runtime.h>

/* nvcc gives each file's fat binary this local label. The weak reference is null if it ever stops
 * doing so, and Rigel then reads the whole executable or library instead. */
#ifdef __CUDA_ARCH__
#define RIGEL_CUDA_BINARY NULL
#else
static unsigned long long rigel_cuda_binary __attribute__((weakref("fatbinData"), unused));
#define RIGEL_CUDA_BINARY &rigel_cuda_binary
#endif

/* Defines `name` for `body`, which may launch the kernels listed after it. This macro and the other
 * two of its kind define a variable, so they stand outside any function. */
#define RIGEL_CUDA_BODY(name, body, ...)                                         \
    RIGEL_CUDA_KERNELS(name##_kernels, __VA_ARGS__);                             \
    RIGEL_CUDA_LINKAGE const rigel_cuda_body name = RIGEL_CUDA_LAUNCHING_FIELDS( \
        body, RIGEL_CUDA_ADDRESSES(name##_kernels),                              \
        sizeof name##_kernels / sizeof name##_kernels[0], #__VA_ARGS__, RIGEL_CUDA_BINARY)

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
