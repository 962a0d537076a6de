/* Tiled Cholesky across MPI ranks. The tiles of the lower triangle are dealt out cyclically over a
 * grid of ranks, and each rank has memory for its own alone. All of these are collective, between
 * rigel_mpi_init and rigel_mpi_shutdown, and a failure is every rank's. */
#ifndef CHOLESKY_DISTRIBUTED_H
#define CHOLESKY_DISTRIBUTED_H

#include <rigel/mpi.h>

typedef struct cholesky_matrix {
    size_t n, tile, across;
    int grid_rows, grid_columns;
    rigel_handle *tiles; /* row by row; zero above the diagonal */
} cholesky_matrix;

/* `tile` is the side of a tile, or 0 to suit the workers of all ranks. Whatever this returns, the
 * matrix is to be destroyed. */
rigel_status cholesky_matrix_create(cholesky_matrix *matrix, size_t n, size_t tile);
void cholesky_matrix_destroy(cholesky_matrix *matrix);

/* Each rank asks `entry` for the elements of its tiles that have row >= column. */
rigel_status cholesky_matrix_fill(const cholesky_matrix *matrix,
                                  double (*entry)(size_t row, size_t column, size_t n));

/* As cholesky_factor, and it waits for all ranks. */
rigel_status cholesky_matrix_factor(const cholesky_matrix *matrix);

/* Collects the factor of the sample matrix, and gives rank 0 its cholesky_sample_residual. The
 * other ranks get 0. */
rigel_status cholesky_matrix_residual(const cholesky_matrix *matrix, double *residual);

#endif
