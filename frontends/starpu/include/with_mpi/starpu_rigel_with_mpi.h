/* A StarPU prefix has this header if it has StarPU-MPI. */
#ifndef STARPU_USE_MPI
#define STARPU_USE_MPI 1
#endif
