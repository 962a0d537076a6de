/* A cuBLASLt handle for each CUDA worker, as in starpu_cublas.h. */
#include <starpu.h>

#ifndef RIGEL_STARPU_CUBLASLT_H
#define RIGEL_STARPU_CUBLASLT_H

#ifdef STARPU_RIGEL_HAS_CUDA_HEADERS
#include <cublasLt.h>
#endif

STARPU_RIGEL_BEGIN

struct cublasLtContext *starpu_cublasLt_get_local_handle(void);

STARPU_RIGEL_END

#endif
