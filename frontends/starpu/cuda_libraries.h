/* Handles of cuBLAS, cuBLASLt and cuSOLVER. The layer links none of those libraries, and finds
 * their functions at run time.
 *
 * Each CUDA worker has its own handles, bound to its stream, which Rigel keeps as rigel_local
 * values. All other threads share one handle for each library and GPU, in a list under a lock. */
#ifndef RIGEL_STARPU_CUDA_LIBRARIES_H
#define RIGEL_STARPU_CUDA_LIBRARIES_H

/* Destroys the shared handles, at shutdown. Rigel destroys those of the workers. */
void libraries_close(void);

#endif
