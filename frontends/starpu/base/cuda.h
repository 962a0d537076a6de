/* The layer's access to CUDA, which it does not link: it uses the copies of the CUDA runtime that
 * the program's files have registered, and opens the driver when needed. Errors are cudaError_t
 * values.
 *
 * This runs mostly in bodies, on a device's thread. The error that a body has reported is
 * thread-local, and a read-write lock protects the list of runtimes. */
#ifndef RIGEL_STARPU_BASE_CUDA_H
#define RIGEL_STARPU_BASE_CUDA_H

#include "base/layer.h"

#include <rigel/cuda_body.h>

/* The first error that this thread's body has reported, or that a copy of the CUDA runtime holds
 * for this thread. The error is kept, so Rigel still finds it and fails the task. */
int cuda_peek_error(void);

/* Wraps a body for use on a GPU, so that Rigel asks every copy of the CUDA runtime for its
 * errors. */
rigel_cuda_body cuda_body_of(rigel_body *body);

/* Waits for a stream of the current GPU; NULL is its default stream. Returns as a body does. */
int cuda_finish(struct CUstream_st *stream);

/* The GPU that this thread's CUDA calls go to, as cudaGetDevice numbers it. */
int cuda_current_ordinal(void);

/* Finds a function among those that the process has loaded, or else in the first of `libraries`
 * that has it. That list ends with NULL. Gives NULL if none has it. */
starpu_rigel_function *find_function(const char *const *libraries, const char *name);

#endif
