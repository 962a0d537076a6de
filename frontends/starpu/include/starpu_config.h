/* The version that Rigel's StarPU layer reports, and its limits. */
#ifndef RIGEL_STARPU_CONFIG_H
#define RIGEL_STARPU_CONFIG_H

#include <sys/types.h>

/* Defined here and by no real StarPU. */
#define STARPU_RIGEL 1

#define STARPU_MAJOR_VERSION 1
#define STARPU_MINOR_VERSION 4
#define STARPU_RELEASE_VERSION 0

#define STARPU_USE_CPU 1
#define STARPU_PARALLEL_WORKER 1
#ifdef __has_include
#if __has_include(<starpu_rigel_with_cuda.h>)
#include <starpu_rigel_with_cuda.h>
#endif
#if __has_include(<starpu_rigel_with_mpi.h>)
#include <starpu_rigel_with_mpi.h>
#endif
#endif
#ifdef STARPU_USE_CUDA
#define STARPU_HAVE_CURAND 1
#define STARPU_HAVE_LIBCUBLASLT 1
#define STARPU_HAVE_LIBCUSOLVER 1
#endif

#define STARPU_MAXNODES 16
#define STARPU_MAXNUMANODES 1
#define STARPU_MAXCUDADEVS 15
#define STARPU_MAXOPENCLDEVS 0
#define STARPU_MAXCPUS 512
#define STARPU_NMAXWORKERS 512
#define STARPU_NMAXBUFS 8
#define STARPU_MAXIMPLEMENTATIONS 4
#define STARPU_NMAX_SCHED_CTXS 10

#define STARPU_LINUX_SYS 1
#define STARPU_HAVE_CXX11 1
#define STARPU_HAVE_HWLOC 1
#define STARPU_HAVE_MALLOC_H 1
#define STARPU_HAVE_MEMALIGN 1
#define STARPU_HAVE_MPI_COMM_CREATE_GROUP 1
#define STARPU_HAVE_NEARBYINTF 1
#define STARPU_HAVE_POSIX_MEMALIGN 1
#define STARPU_HAVE_PTHREAD_BARRIER 1
#define STARPU_HAVE_RINTF 1
#define STARPU_HAVE_SETENV 1
#define STARPU_HAVE_UNISTD_H 1
#define STARPU_HAVE_UNSETENV 1
#define STARPU_USE_DRAND48 1
#define STARPU_USE_ERAND48_R 1

typedef ssize_t starpu_ssize_t;

#define __starpu_func__ __func__
#define __starpu_inline __inline__

#endif
