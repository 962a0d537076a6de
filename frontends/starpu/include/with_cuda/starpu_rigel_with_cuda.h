/* Having this folder on the include path turns CUDA on, for builds that take only the folders from
 * pkg-config and drop its -D flags. */
#ifndef STARPU_USE_CUDA
#define STARPU_USE_CUDA 1
#endif
