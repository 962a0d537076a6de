/* Factors a sample matrix across the ranks, and checks the factor on rank 0.
 *
 *     mpirun -n 4 cholesky [N [TILE]]
 */
#include "cholesky/distributed.h"
#include "cholesky/sample.h"

#include <stdio.h>
#include <stdlib.h>

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "cholesky: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

static size_t size_argument(const char *word) {
    char *end;
    long value = strtol(word, &end, 10);
    if (!*end && value > 0 && value < 1 << 30)
        return (size_t)value;
    fprintf(stderr, "usage: cholesky [N [TILE]], with positive whole numbers; not %s\n", word);
    exit(2);
}

int main(int argc, char **argv) {
    size_t n = argc > 1 ? size_argument(argv[1]) : 4096;
    size_t tile = argc > 2 ? size_argument(argv[2]) : 0;
    cholesky_matrix matrix;
    must(rigel_mpi_init(NULL));
    must(cholesky_matrix_create(&matrix, n, tile));
    must(cholesky_matrix_fill(&matrix, cholesky_sample_entry));

    double start = MPI_Wtime();
    must(cholesky_matrix_factor(&matrix));
    double seconds = MPI_Wtime() - start, side = (double)n, residual;

    must(cholesky_matrix_residual(&matrix, &residual));
    bool is_right = residual < CHOLESKY_GOOD_RESIDUAL;
    if (rigel_mpi_rank() == 0)
        printf("n = %zu in tiles of %zu on %d x %d ranks: %.3f s, %.1f Gflop/s; residual %.1e, "
               "which is %s\n",
               n, matrix.tile, matrix.grid_rows, matrix.grid_columns, seconds,
               side * side * side / 3 / seconds / 1e9, residual, is_right ? "right" : "WRONG");
    cholesky_matrix_destroy(&matrix);
    must(rigel_mpi_shutdown());
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
