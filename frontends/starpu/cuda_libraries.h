/* A handle of cuBLAS, cuBLASLt and cuSOLVER for each CUDA worker, and one on each GPU for all other
 * threads. The layer links none of those libraries. */
#ifndef RIGEL_STARPU_CUDA_LIBRARIES_H
#define RIGEL_STARPU_CUDA_LIBRARIES_H

/* Destroys the other threads' handles. Those of the workers end with the workers. */
void libraries_close(void);

#endif
