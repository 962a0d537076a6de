/* A dense cuSOLVER handle for each CUDA worker, as in starpu_cublas.h. */
#include <starpu.h>

#ifndef RIGEL_STARPU_CUSOLVER_H
#define RIGEL_STARPU_CUSOLVER_H

#ifdef STARPU_RIGEL_HAS_CUDA_HEADERS
#include <cusolverDn.h>
#endif

STARPU_RIGEL_BEGIN

void starpu_cusolver_init(void);
void starpu_cusolver_shutdown(void);
struct cusolverDnContext *starpu_cusolverDn_get_local_handle(void);

STARPU_RIGEL_END

#endif
