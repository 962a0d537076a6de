/* Finding out that a launcher started the program, and loading librigel-mpi only then. So one
 * program serves both ways, and runs alone on a machine that has no MPI. A program that always runs
 * under mpirun needs none of this: it links `pkg-config rigel-mpi`. */
#ifndef SPH_LAUNCHER_H
#define SPH_LAUNCHER_H

#include <rigel.h>

#define SPH_EVERY_RANK (-2)
#define SPH_WHERE_IT_WRITES (-1) /* as a task's rank */

/* The calls of rigel/mpi.h, and MPI_Finalize. */
struct sph_mpi {
    rigel_status (*init)(const rigel_config *config);
    rigel_status (*shutdown)(const char *file, int line);
    int (*finalize)(void);
    int (*rank)(void);
    int (*size)(void);
    rigel_status (*set_owner)(rigel_handle handle, int rank, const char *file, int line);
    rigel_status (*submit)(const rigel_task *task, int rank, const char *file, int line);
    rigel_status (*fetch)(rigel_handle handle, int rank, const char *file, int line);
    rigel_status (*discard)(rigel_handle handle, const char *file, int line);
    rigel_status (*unregister)(rigel_handle handle, const char *file, int line);
    rigel_status (*unregister_async)(rigel_handle handle, const char *file, int line);
    rigel_status (*agree)(rigel_status status, const char *file, int line);
    rigel_status (*wait_all)(const char *file, int line);
};

/* Whether the environment makes this one of several ranks; if so, sets `rank`. */
bool sph_is_launched(int *rank);

/* Initialises MPI. Sets `mpi` only if that succeeds. */
rigel_status sph_start_mpi(const struct sph_mpi **mpi);

#endif
