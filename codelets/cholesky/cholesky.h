/* Tiled Cholesky factorisation in double precision, on CPUs and GPUs. */
#ifndef CHOLESKY_H
#define CHOLESKY_H

#include <rigel.h>

/* Overwrites the lower triangle of the column-major matrix with L, where A = L L'. `tile` is the
 * side of a tile, or 0 to suit the workers. Rigel must be running, and OpenBLAS is held to one
 * thread meanwhile.
 *
 * If A is not positive definite, a "potrf" task fails with RIGEL_ETASK and reports LAPACK's `info`
 * within its tile. The columns of tiles before that one are still right. */
rigel_status cholesky_factor(double *a, size_t n, size_t ld, size_t tile);

size_t cholesky_default_tile(size_t n);

/* The same for that many processes like this one. */
size_t cholesky_tile_for(size_t n, size_t processes);

#endif
