/* What the macros of rigel/cuda.h hand to the library. It needs no CUDA header, so that the
 * runtime and front ends can read it. Programs do not fill these by hand. */
#ifndef RIGEL_CUDA_BODY_H
#define RIGEL_CUDA_BODY_H

#include <rigel.h>

typedef struct rigel_kernel_limits {
    int registers; /* per thread */
    int largest_block;
    int static_shared_bytes;
    int dynamic_shared_limit;
} rigel_kernel_limits;

struct rigel_cuda_body {
    size_t size;
    rigel_body *body;
    const void *const *kernels;
    size_t kernel_count;
    const char *kernel_names; /* the list as it was written, with commas */
    const void *binary;       /* the fat binary of the defining file, or NULL */

    /* That file's copy of the CUDA runtime. Errors are cudaError_t values. */
    int (*take_error)(void);
    const char *(*error_text)(int error);
    int (*query_kernel)(const void *kernel, rigel_kernel_limits *limits);

    /* For a front end whose body calls a host function with unlisted kernels: that function. The
     * fat binaries of the file that holds it decide which devices may run it. Where they cannot,
     * its first task on a device runs on probation: if CUDA finds no code for the device, the
     * task's data is put back, the codelet is kept off that device, and the task runs elsewhere or
     * fails. `query_kernel` may be NULL. A body that has taken the CUDA error itself returns it. */
    const void *host_function;
    /* Its default stream may be the per-thread one, which Rigel must then order with the worker's.
     */
    bool may_use_per_thread_stream;

    /* Only for a body that queues all its work through rigel_describe_launch: gives the driver's
     * function for a kernel's address, on the current device. */
    int (*find_kernel)(const void *kernel, void **function);
};

/* What a described body receives: a rigel_call without a stream. */
typedef struct rigel_described_call {
    const rigel_buffer *data;
    size_t count;
    const void *arg;
    size_t arg_size;
    int device;
    int *late_status;
    void *context;
} rigel_described_call;

typedef struct rigel_launch_description {
    size_t size;
    const void *kernel;
    unsigned grid[3], block[3];
    size_t shared_bytes;
    const rigel_value *arguments;
    size_t argument_count;
    /* A compiler has matched the arguments with the kernel's parameters. Rigel then leaves their
     * sizes unchecked, since a lambda is larger on the host than on the device. */
    bool is_typed;
} rigel_launch_description;

#ifdef __cplusplus
extern "C" {
#endif

/* The function behind rigel_launch of rigel/cuda.h. Task bodies. */
int rigel_describe_launch(const rigel_launch_description *launch);

#ifdef __cplusplus
}
#endif

#endif
