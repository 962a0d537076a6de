/* cuBLAS. A worker's handle is made on first use, and ends with starpu_shutdown. */
#include <starpu.h>

#ifndef RIGEL_STARPU_CUBLAS_H
#define RIGEL_STARPU_CUBLAS_H

STARPU_RIGEL_BEGIN

/* Makes the handles now, so that no task pays for that. Does nothing without a GPU. */
void starpu_cublas_init(void);
void starpu_cublas_shutdown(void);
void starpu_cublasLt_init(void);
void starpu_cublasLt_shutdown(void);

/* There are no HIP workers, so these have nothing to do. */
void starpu_hipblas_init(void);
void starpu_hipblas_shutdown(void);

/* Points the handle-less cuBLAS interface at the running function's stream. */
void starpu_cublas_set_stream(void);

STARPU_RIGEL_END

#endif
