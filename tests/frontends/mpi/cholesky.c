#include "launch.h"

#include "cholesky/distributed.h"
#include "cholesky/sample.h"

static void factor_and_check(size_t n, size_t tile) {
    cholesky_matrix matrix;
    double residual;
    must(cholesky_matrix_create(&matrix, n, tile));
    must(cholesky_matrix_fill(&matrix, cholesky_sample_entry));
    must(cholesky_matrix_residual(&matrix, &residual));
    assert_true(me != 0 || n == 1 ||
                residual > 1); /* the check does see a matrix that is no factor */
    must(cholesky_matrix_factor(&matrix));
    must(cholesky_matrix_residual(&matrix, &residual));
    assert_true(residual < CHOLESKY_GOOD_RESIDUAL);
    cholesky_matrix_destroy(&matrix);
}

static double indefinite(size_t i, size_t j, size_t n) {
    return i == 40 && j == 40 ? -1 : cholesky_sample_entry(i, j, n);
}

MPI_TEST(cholesky_on_a_grid_of_ranks, UNLESS_RACE_CHECKED(4)) {
    start_ranks("", USUAL);
    factor_and_check(1, 0);
    factor_and_check(301, 32);
    assert_true(tasks_run_on(-1) > 30 && traffic().messages_sent > 10);
    factor_and_check(400, 0);

    cholesky_matrix matrix;
    must_fail(cholesky_matrix_create(&matrix, 2000, 1), RIGEL_EINVAL, "1024 tiles across");
    cholesky_matrix_destroy(&matrix);
    must(cholesky_matrix_create(&matrix, 100, 32));
    must(cholesky_matrix_fill(&matrix, indefinite));
    must_fail(cholesky_matrix_factor(&matrix), RIGEL_ETASK, "\"potrf\"",
              me == 3 ? "" : "on rank 3");
    cholesky_matrix_destroy(&matrix);
    must(rigel_mpi_shutdown());

    start_ranks("RIGEL_NCPU=0 RIGEL_SIM=sm_90:1M", USUAL);
    factor_and_check(200, 32);
    must(rigel_mpi_shutdown());
}

#ifdef HAVE_CUDA_BLAS
MPI_GPU_TEST(cholesky_on_two_ranks_that_share_a_card, 2) {
    start_ranks("RIGEL_NCPU=0", USUAL);
    factor_and_check(3000, 512);
    assert_true(tasks_run_on(0) > 10);
    must(rigel_mpi_shutdown());
}
#endif
