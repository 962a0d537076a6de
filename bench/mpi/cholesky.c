/* Cholesky on the CPUs of all ranks. Rank 0 prints the Gflop/s of each round, once the last factor
 * is checked. With `whole`, one rank factors one strided matrix by cholesky_factor instead.
 *
 *     cholesky tiles|whole N ROUNDS
 */
#include "cholesky/cholesky.h"
#include "cholesky/distributed.h"
#include "cholesky/sample.h"

#include "../bench.h"

#include <string.h>

enum {
    MOST_ROUNDS = 100,
    WARMING_SIDE = 2048
};

static double factor_tiles(size_t n, size_t rounds, double *seconds) {
    cholesky_matrix matrix;
    must(cholesky_matrix_create(&matrix, n, 0));
    for (size_t round = 0; round < rounds; round++) {
        must(cholesky_matrix_fill(&matrix, cholesky_sample_entry));
        double start = seconds_now();
        must(cholesky_matrix_factor(&matrix));
        seconds[round] = seconds_now() - start;
    }
    double residual;
    must(cholesky_matrix_residual(&matrix, &residual));
    cholesky_matrix_destroy(&matrix);
    return residual;
}

static double factor_whole(size_t n, size_t rounds, double *seconds) {
    double *a = aligned_alloc(4096, (n * n * sizeof *a / 4096 + 1) * 4096);
    require(a && rigel_mpi_size() == 1, "this needs one rank, with memory for the matrix");
    for (size_t round = 0; round < rounds; round++) {
        cholesky_sample_fill(a, n, n);
        double start = seconds_now();
        must(cholesky_factor(a, n, n, 0));
        seconds[round] = seconds_now() - start;
    }
    double residual = cholesky_sample_residual(a, n, n);
    free(a);
    return residual;
}

int main(int argc, char **argv) {
    size_t n = argc == 4 ? strtoul(argv[2], NULL, 10) : 0;
    size_t rounds = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    require(n > 0 && n < 1 << 20 && rounds > 0 && rounds <= MOST_ROUNDS,
            "usage: cholesky tiles|whole N ROUNDS");
    must(rigel_mpi_init(&(rigel_mpi_config){.runtime = &(rigel_config){.cuda_count = RIGEL_NONE}}));
    double (*factor)(size_t, size_t, double *) =
        strcmp(argv[1], "whole") == 0 ? factor_whole : factor_tiles;
    double seconds[MOST_ROUNDS], side = (double)n;
    factor(WARMING_SIDE, 1, seconds);
    require(factor(n, rounds, seconds) < CHOLESKY_GOOD_RESIDUAL, "the factor is wrong");
    for (size_t round = 0; rigel_mpi_rank() == 0 && round < rounds; round++)
        printf("%.1f\n", side * side * side / 3 / seconds[round] / 1e9);
    must(rigel_mpi_shutdown());
    return 0;
}
