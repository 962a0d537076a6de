#include "cholesky.h"

#include "tiles.h"

#include <cblas.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_TILES_ACROSS = 1024
};

struct tiling {
    size_t across;
    rigel_handle *handles; /* column by column; those above the diagonal stay zero */
};

static rigel_handle *tile_at(const struct tiling *tiling, size_t row, size_t column) {
    return &tiling->handles[column * tiling->across + row];
}

static size_t clamp(size_t value, size_t least, size_t most) {
    return value < least ? least : value > most ? most : value;
}

/* Large enough for BLAS to run at its best, and small enough to keep every worker busy. */
size_t cholesky_default_tile(size_t n) {
    rigel_device_info device;
    if (cholesky_gemm.cuda && rigel_device_count() > 0 && !rigel_get_device(0, &device) &&
        device.cuda_ordinal >= 0) {
        size_t tile = clamp(n / 16 / 256 * 256, 512, 2048);
        while (tile > 128 && 3 * tile * tile * sizeof(double) > device.memory_limit)
            tile /= 2;
        return tile;
    }
    return clamp(n / 20 / 64 * 64, 128, 768);
}

static rigel_status register_tiles(const struct tiling *tiling, double *a, size_t n, size_t ld,
                                   size_t tile) {
    rigel_status status = RIGEL_OK;
    for (size_t j = 0; !status && j < tiling->across; j++) {
        for (size_t i = j; !status && i < tiling->across; i++) {
            char name[48];
            snprintf(name, sizeof name, "A(%zu,%zu)", i, j);
            status = rigel_register_matrix(
                tile_at(tiling, i, j), name, a + j * tile * ld + i * tile,
                clamp(n - i * tile, 0, tile), clamp(n - j * tile, 0, tile), ld, sizeof *a);
            if (!status)
                status = rigel_set_type(*tile_at(tiling, i, j), RIGEL_DOUBLE);
        }
    }
    return status;
}

/* Left-looking: a tile gets all its updates in a row, so it crosses to a GPU once even when the
 * matrix does not fit there. Earlier columns go first, and in each the diagonal, which all await.
 */
static rigel_status submit_column(const struct tiling *tiling, size_t j) {
    int priority = 2 * (int)(tiling->across - j);
    rigel_handle diagonal = *tile_at(tiling, j, j);
    rigel_status status = RIGEL_OK;
    for (size_t k = 0; !status && k < j; k++)
        status = rigel_submit(&cholesky_syrk,
                              .data = {RIGEL_R(*tile_at(tiling, j, k)), RIGEL_RW(diagonal)},
                              .priority = priority + 1);
    if (!status)
        status =
            rigel_submit(&cholesky_potrf, .data = {RIGEL_RW(diagonal)}, .priority = priority + 1);
    for (size_t i = j + 1; !status && i < tiling->across; i++) {
        rigel_handle below = *tile_at(tiling, i, j);
        for (size_t k = 0; !status && k < j; k++)
            status = rigel_submit(&cholesky_gemm,
                                  .data = {RIGEL_R(*tile_at(tiling, i, k)),
                                           RIGEL_R(*tile_at(tiling, j, k)), RIGEL_RW(below)},
                                  .priority = priority);
        if (!status)
            status = rigel_submit(&cholesky_trsm, .data = {RIGEL_R(diagonal), RIGEL_RW(below)},
                                  .priority = priority);
    }
    return status;
}

/* Returns the first failure, with its message. */
static rigel_status unregister_tiles(const struct tiling *tiling, rigel_status status) {
    char first[1024];
    snprintf(first, sizeof first, "%s", status ? rigel_error_message() : "");
    for (size_t i = 0; i < tiling->across * tiling->across; i++) {
        rigel_status outcome =
            tiling->handles[i].generation ? rigel_unregister(tiling->handles[i]) : RIGEL_OK;
        const char *message = outcome ? rigel_error_message() : "";
        if (outcome && !status) {
            status = outcome;
            snprintf(first, sizeof first, "tile \"A(%zu,%zu)\": %s", i % tiling->across,
                     i / tiling->across, message);
        }
    }
    if (status)
        rigel_fail(first);
    return status;
}

static rigel_status refuse(rigel_status status, const char *reason) {
    rigel_fail(reason);
    return status;
}

rigel_status cholesky_factor(double *a, size_t n, size_t ld, size_t tile) {
    if (!a || ld < n || ld > INT_MAX)
        return refuse(RIGEL_EINVAL, "cholesky_factor needs a matrix, with n <= ld < 2^31");
    tile = tile ? tile : cholesky_default_tile(n);
    struct tiling tiling = {.across = n / tile + (n % tile != 0)};
    if (tiling.across > MOST_TILES_ACROSS)
        return refuse(RIGEL_EINVAL,
                      "cholesky_factor takes at most 1024 tiles across; use larger tiles");
    if (!(tiling.handles = calloc(tiling.across * tiling.across + 1, sizeof *tiling.handles)))
        return refuse(RIGEL_ENOMEM, "cholesky_factor is out of memory");

    int blas_threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    rigel_status status = register_tiles(&tiling, a, n, ld, tile);
    for (size_t j = 0; !status && j < tiling.across; j++)
        status = submit_column(&tiling, j);
    status = unregister_tiles(&tiling, status);
    openblas_set_num_threads(blas_threads);
    free(tiling.handles);
    return status;
}
