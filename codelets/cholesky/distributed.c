#include "distributed.h"

#include "cholesky.h"
#include "sample.h"
#include "tiles.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rigel_handle tile_at(const cholesky_matrix *matrix, size_t row, size_t column) {
    return matrix->tiles[row * matrix->across + column];
}

static int owner_of(const cholesky_matrix *matrix, size_t row, size_t column) {
    return (int)(row % (size_t)matrix->grid_rows) * matrix->grid_columns +
           (int)(column % (size_t)matrix->grid_columns);
}

static size_t side_of(const cholesky_matrix *matrix, size_t index) {
    size_t left = matrix->n - index * matrix->tile;
    return left < matrix->tile ? left : matrix->tile;
}

static rigel_status refuse(rigel_status status, const char *reason) {
    rigel_fail(reason);
    return status;
}

/* ---- Creating -------------------------------------------------------------------------------- */

/* Ranks may have different workers, so rank 0 decides. */
static rigel_status choose_tile(size_t n, size_t *tile) {
    *tile = cholesky_tile_for(n, (size_t)rigel_mpi_size());
    rigel_handle choice;
    rigel_status status = rigel_register_variable(&choice, "tile size", tile, sizeof *tile);
    if (status || (status = rigel_mpi_set_owner(choice, 0)) ||
        (status = rigel_mpi_fetch(choice, RIGEL_MPI_EVERY_RANK)))
        return status;
    return rigel_mpi_unregister(choice);
}

static rigel_status register_tile(const cholesky_matrix *matrix, size_t i, size_t j) {
    rigel_handle *tile = &matrix->tiles[i * matrix->across + j];
    char name[48];
    snprintf(name, sizeof name, "A(%zu,%zu)", i, j);
    rigel_status status = rigel_register_matrix(tile, name, NULL, side_of(matrix, i),
                                                side_of(matrix, j), 0, sizeof(double));
    if (status || (status = rigel_set_type(*tile, RIGEL_DOUBLE)))
        return status;
    return rigel_mpi_set_owner(*tile, owner_of(matrix, i, j));
}

rigel_status cholesky_matrix_create(cholesky_matrix *matrix, size_t n, size_t tile) {
    *matrix = (cholesky_matrix){.n = n, .tile = tile, .grid_columns = 1};
    rigel_status status = tile ? rigel_mpi_agree(RIGEL_OK) : choose_tile(n, &matrix->tile);
    if (status)
        return status;
    int ranks = rigel_mpi_size();
    for (int columns = 1; columns * columns <= ranks; columns++) /* as square as it can be */
        matrix->grid_columns = ranks % columns ? matrix->grid_columns : columns;
    matrix->grid_rows = ranks / matrix->grid_columns;
    size_t across = n / matrix->tile + (n % matrix->tile != 0);
    if (across > MOST_TILES_ACROSS)
        return refuse(RIGEL_EINVAL, "a matrix has at most 1024 tiles across; use larger tiles");
    if (!(matrix->tiles = calloc(across * across + 1, sizeof *matrix->tiles)))
        status = refuse(RIGEL_ENOMEM, "out of memory for the list of tiles");
    matrix->across = status ? 0 : across;
    for (size_t i = 0; !status && i < across; i++)
        for (size_t j = 0; !status && j <= i; j++)
            status = register_tile(matrix, i, j);
    return rigel_mpi_agree(status);
}

void cholesky_matrix_destroy(cholesky_matrix *matrix) {
    for (size_t i = 0; i < matrix->across * matrix->across; i++)
        if (matrix->tiles[i].generation && rigel_mpi_unregister(matrix->tiles[i]))
            rigel_error_message(); /* its poison, which has been reported */
    free(matrix->tiles);
    *matrix = (cholesky_matrix){0};
}

/* ---- Filling --------------------------------------------------------------------------------- */

struct filling {
    double (*entry)(size_t row, size_t column, size_t n);
    size_t n, first_row, first_column;
};

static int fill_tile(const rigel_call *call) {
    const struct filling *filling = call->arg;
    struct tile tile = tile_of(call, 0);
    for (int y = 0; y < tile.columns; y++) {
        for (int x = 0; x < tile.rows; x++) {
            size_t row = filling->first_row + (size_t)x, column = filling->first_column + (size_t)y;
            *element_at(tile, x, y) = row >= column ? filling->entry(row, column, filling->n) : 0;
        }
    }
    return 0;
}

/* Without a CPU worker, this thread does it. */
static rigel_status fill_own(rigel_access tile, const struct filling *filling) {
    static const rigel_codelet fill = {.name = "fill", .cpu = fill_tile};
    rigel_worker_info first;
    if (!rigel_get_worker(0, &first) && first.device < 0)
        return rigel_submit(&fill, .data = {tile}, .arg = RIGEL_VALUE(*filling),
                            .on = RIGEL_ON_CPU);
    rigel_buffer buffer;
    rigel_status status = rigel_acquire(tile.handle, RIGEL_WRITE, &buffer);
    if (status)
        return status;
    fill_tile(&(rigel_call){.data = &buffer, .count = 1, .arg = filling});
    return rigel_release(tile.handle);
}

rigel_status cholesky_matrix_fill(const cholesky_matrix *matrix,
                                  double (*entry)(size_t row, size_t column, size_t n)) {
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < matrix->across; i++) {
        for (size_t j = 0; !status && j <= i; j++) {
            struct filling filling = {entry, matrix->n, i * matrix->tile, j * matrix->tile};
            rigel_access tile = RIGEL_W(tile_at(matrix, i, j));
            rigel_mpi_plan plan = {
                .name = "fill", .data = &tile, .count = 1, .rank = RIGEL_MPI_NO_RANK};
            if (!(status = rigel_mpi_before_task(&plan)))
                status = rigel_mpi_after_task(&plan,
                                              plan.runs_here ? fill_own(tile, &filling) : RIGEL_OK);
        }
    }
    return status ? status : rigel_mpi_wait_all();
}

/* ---- Factoring ------------------------------------------------------------------------------- */

static rigel_status submit_panel(const cholesky_matrix *matrix, size_t k) {
    rigel_handle diagonal = tile_at(matrix, k, k);
    rigel_status status = rigel_mpi_submit(&cholesky_potrf, .data = {RIGEL_RW(diagonal)},
                                           .priority = priority_by_column(k, k));
    for (size_t i = k + 1; !status && i < matrix->across; i++)
        status = rigel_mpi_submit(&cholesky_trsm,
                                  .data = {RIGEL_R(diagonal), RIGEL_RW(tile_at(matrix, i, k))},
                                  .priority = priority_by_column(i, k));
    return status ? status : rigel_mpi_flush(diagonal);
}

/* Column j is the last to need the panel's tile j, so its copies can go. */
static rigel_status submit_update(const cholesky_matrix *matrix, size_t j, size_t k) {
    rigel_handle top = tile_at(matrix, j, k);
    rigel_status status =
        rigel_mpi_submit(&cholesky_syrk, .data = {RIGEL_R(top), RIGEL_RW(tile_at(matrix, j, j))},
                         .priority = priority_by_column(j, j));
    for (size_t i = j + 1; !status && i < matrix->across; i++)
        status = rigel_mpi_submit(
            &cholesky_gemm,
            .data = {RIGEL_R(tile_at(matrix, i, k)), RIGEL_R(top), RIGEL_RW(tile_at(matrix, i, j))},
            .priority = priority_by_column(i, j));
    return status ? status : rigel_mpi_flush(top);
}

rigel_status cholesky_matrix_factor(const cholesky_matrix *matrix) {
    int blas_threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    rigel_status status = RIGEL_OK;
    for (size_t k = 0; !status && k < matrix->across; k++) {
        status = submit_panel(matrix, k);
        for (size_t j = k + 1; !status && j < matrix->across; j++)
            status = submit_update(matrix, j, k);
    }
    if (!status)
        status = rigel_mpi_wait_all();
    openblas_set_num_threads(blas_threads);
    return status;
}

/* ---- Collecting ------------------------------------------------------------------------------ */

static rigel_status copy_tile(const cholesky_matrix *matrix, size_t i, size_t j, double *a,
                              size_t ld) {
    rigel_buffer tile;
    rigel_status status = rigel_acquire(tile_at(matrix, i, j), RIGEL_READ, &tile);
    if (status)
        return status;
    double *corner = a + (j * ld + i) * matrix->tile;
    for (size_t y = 0; y < tile.ny; y++) {
        size_t x = i == j ? y : 0;
        memcpy(corner + y * ld + x, (double *)tile.ptr + y * tile.ldy + x,
               (tile.nx - x) * sizeof *a);
    }
    return rigel_release(tile_at(matrix, i, j));
}

/* Copies the lower triangle into rank 0's column-major `a`; the other ranks' is ignored. It goes a
 * row of tiles at a time, so that rank 0 needs little memory besides. */
static rigel_status cholesky_matrix_collect(const cholesky_matrix *matrix, double *a, size_t ld) {
    bool is_root = rigel_mpi_rank() == 0;
    rigel_status status =
        rigel_mpi_agree(is_root && (!a || ld < matrix->n)
                            ? refuse(RIGEL_EINVAL, "rank 0 needs a matrix, with n <= ld")
                            : RIGEL_OK);
    for (size_t i = 0; !status && i < matrix->across; i++) {
        status = rigel_mpi_gather(&matrix->tiles[i * matrix->across], i + 1, 0);
        for (size_t j = 0; is_root && a && !status && j <= i; j++)
            status = copy_tile(matrix, i, j, a, ld);
        if (!(status = rigel_mpi_agree(status)))
            status = rigel_mpi_flush_all();
    }
    return status;
}

rigel_status cholesky_matrix_residual(const cholesky_matrix *matrix, double *residual) {
    size_t n = matrix->n;
    bool is_root = rigel_mpi_rank() == 0;
    double *a = is_root ? calloc(n + 1, (n + 1) * sizeof *a) : NULL;
    rigel_status status = rigel_mpi_agree(
        is_root && !a ? refuse(RIGEL_ENOMEM, "no memory to collect the factor") : RIGEL_OK);
    if (!status)
        status = cholesky_matrix_collect(matrix, a, n);
    *residual = a && !status ? cholesky_sample_residual(a, n, n) : 0;
    free(a);
    return status;
}
