#include "cholesky.h"

#include "tiles.h"

#include <cblas.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* Handles that are not in use stay zero. */
struct tiling {
    size_t across;
    size_t block; /* the side of the squares of tiles that are finished one after the other */
    bool on_gpu;
    int steps;              /* so far: see next_priority */
    rigel_handle *tiles;    /* row by row */
    rigel_handle *inverses; /* by column; these three only if trsm goes by inverses */
    rigel_handle identities, scratch;
    double *identity_values;
};

static rigel_handle *tile_at(const struct tiling *tiling, size_t row, size_t column) {
    return &tiling->tiles[row * tiling->across + column];
}

static size_t clamp(size_t value, size_t least, size_t most) {
    return value < least ? least : value > most ? most : value;
}

/* What Rigel may take of the first GPU; 0 if the tiles would not run on one. */
static size_t gpu_memory(void) {
    rigel_device_info device;
    bool has_gpu = cholesky_gemm.cuda && rigel_device_count() > 0 &&
                   !rigel_get_device(0, &device) && device.cuda_ordinal >= 0;
    return has_gpu ? device.memory_limit : 0;
}

/* Large enough for BLAS to run at its best, and small enough to keep every worker busy. */
size_t cholesky_tile_for(size_t n, size_t processes) {
    size_t memory = gpu_memory(), across = 16;
    if (memory) {
        size_t tile = clamp(n / across / 256 * 256, 512, 2048);
        while (tile > 128 && 3 * tile * tile * sizeof(double) > memory)
            tile /= 2;
        return tile;
    }
    while (across * across < 64 * processes * (size_t)rigel_worker_count())
        across++;
    return clamp(n / across / 64 * 64, 128, 1024);
}

size_t cholesky_default_tile(size_t n) {
    return cholesky_tile_for(n, 1);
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

/* One kernel fills a GPU, so it takes the tasks in the order of submission, which needs the fewest
 * tiles to have arrived. Cores need many tasks at a time, right to the end, and that is column by
 * column. */
static int next_priority(struct tiling *tiling, size_t i, size_t j) {
    return tiling->on_gpu ? -tiling->steps++ : priority_by_column(i, j);
}

/* Takes from tile (i, j) what column k of the factor contributes. */
static rigel_status submit_update(const struct tiling *tiling, size_t i, size_t j, size_t k,
                                  int priority) {
    rigel_handle left = *tile_at(tiling, i, k), tile = *tile_at(tiling, i, j);
    if (i == j)
        return rigel_submit(&cholesky_syrk, .data = {RIGEL_R(left), RIGEL_RW(tile)},
                            .priority = priority);
    return rigel_submit(&cholesky_gemm,
                        .data = {RIGEL_R(left), RIGEL_R(*tile_at(tiling, j, k)), RIGEL_RW(tile)},
                        .priority = priority);
}

static rigel_status submit_solve(const struct tiling *tiling, size_t i, size_t j, int priority) {
    rigel_handle diagonal = *tile_at(tiling, j, j), below = *tile_at(tiling, i, j);
    if (!tiling->inverses[j].generation)
        return rigel_submit(&cholesky_trsm, .data = {RIGEL_R(diagonal), RIGEL_RW(below)},
                            .priority = priority);
    return rigel_submit(&cholesky_trsm_by_inverses,
                        .data = {RIGEL_R(diagonal), RIGEL_RW(below), RIGEL_R(tiling->inverses[j]),
                                 RIGEL_SCRATCH(tiling->scratch)},
                        .priority = priority);
}

static rigel_status submit_factor(const struct tiling *tiling, size_t j, int priority) {
    rigel_handle diagonal = *tile_at(tiling, j, j);
    rigel_status status =
        rigel_submit(&cholesky_potrf, .data = {RIGEL_RW(diagonal)}, .priority = priority);
    if (status || !tiling->inverses[j].generation)
        return status;
    return rigel_submit(
        &cholesky_invert,
        .data = {RIGEL_R(diagonal), RIGEL_W(tiling->inverses[j]), RIGEL_R(tiling->identities)},
        .priority = priority);
}

/* Finishes a tile that has the updates of the columns before `first`. */
static rigel_status submit_tile(struct tiling *tiling, size_t i, size_t j, size_t first) {
    int priority = next_priority(tiling, i, j);
    rigel_status status = RIGEL_OK;
    for (size_t k = first; !status && k < j; k++)
        status = submit_update(tiling, i, j, k, priority);
    if (status)
        return status;
    return i == j ? submit_factor(tiling, j, priority) : submit_solve(tiling, i, j, priority);
}

/* Finishes the block whose first tile is (top, left). The columns to its left stream past it, each
 * once, while it stays on the GPU. So every tile is written back only once, and a block of side s
 * fetches 2s tiles for s * s products. */
static rigel_status submit_block(struct tiling *tiling, size_t top, size_t left) {
    size_t bottom = clamp(top + tiling->block, 0, tiling->across), right = left + tiling->block;
    rigel_status status = RIGEL_OK;
    for (size_t k = 0; !status && k < left; k++) {
        int priority = next_priority(tiling, top, left);
        for (size_t i = top; !status && i < bottom; i++)
            for (size_t j = left; !status && j < right && j <= i; j++)
                status = submit_update(tiling, i, j, k, priority);
    }
    for (size_t i = top; !status && i < bottom; i++)
        for (size_t j = left; !status && j < right && j <= i; j++)
            status = submit_tile(tiling, i, j, left);
    return status;
}

/* The whole matrix is one block if it fits. Otherwise a block takes up to a quarter of the room,
 * which leaves enough for the columns that stream past it and for the next block's first tiles. */
static size_t block_side(size_t across, size_t tile) {
    size_t room = gpu_memory() / (tile * tile * sizeof(double)), side = 1;
    if (!gpu_memory() || room >= across * (across + 1) / 2)
        return across;
    while (4 * (side + 1) * (side + 1) <= room)
        side++;
    return side;
}

static rigel_status prepare_inversion(struct tiling *tiling, size_t tile) {
    bool pays = tiling->across > 1 && tile > 2 * (size_t)INVERTED_BLOCK &&
                gpu_memory() / 16 >= tile * tile * sizeof(double);
    double *values = tiling->identity_values =
        pays ? calloc(INVERTED_BLOCK * tile, sizeof(double)) : NULL;
    if (!values)
        return RIGEL_OK;
    for (size_t column = 0; column < tile; column++)
        values[column * INVERTED_BLOCK + column % INVERTED_BLOCK] = 1;
    rigel_status status = rigel_register_matrix(&tiling->identities, "identities", values,
                                                INVERTED_BLOCK, tile, 0, sizeof(double));
    for (size_t j = 0; !status && j + 1 < tiling->across; j++)
        if (!(status = rigel_register_matrix(&tiling->inverses[j], "inverses", NULL, INVERTED_BLOCK,
                                             tile, 0, sizeof(double))))
            status = rigel_set_type(tiling->inverses[j], RIGEL_DOUBLE);
    return status ? status
                  : rigel_register_matrix(&tiling->scratch, "scratch", NULL, tile, tile, 0,
                                          sizeof(double));
}

/* Its poison, if any, came from a tile, which has reported it. */
static void unregister_helper(rigel_handle helper) {
    if (helper.generation && rigel_unregister(helper))
        rigel_error_message();
}

/* Returns the first failure, with its message. */
static rigel_status unregister_all(const struct tiling *tiling, rigel_status status) {
    char first[1024];
    snprintf(first, sizeof first, "%s", status ? rigel_error_message() : "");
    for (size_t i = 0; i < tiling->across * tiling->across; i++) {
        rigel_status outcome =
            tiling->tiles[i].generation ? rigel_unregister(tiling->tiles[i]) : RIGEL_OK;
        const char *message = outcome ? rigel_error_message() : "";
        if (outcome && !status) {
            status = outcome;
            snprintf(first, sizeof first, "tile \"A(%zu,%zu)\": %s", i / tiling->across,
                     i % tiling->across, message);
        }
    }
    for (size_t j = 0; j < tiling->across; j++)
        unregister_helper(tiling->inverses[j]);
    unregister_helper(tiling->identities);
    unregister_helper(tiling->scratch);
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
    struct tiling tiling = {.across = n / tile + (n % tile != 0), .on_gpu = gpu_memory() > 0};
    if (tiling.across > MOST_TILES_ACROSS)
        return refuse(RIGEL_EINVAL,
                      "cholesky_factor takes at most 1024 tiles across; use larger tiles");
    if (!(tiling.tiles = calloc(tiling.across * (tiling.across + 1) + 1, sizeof *tiling.tiles)))
        return refuse(RIGEL_ENOMEM, "cholesky_factor is out of memory");

    tiling.inverses = tiling.tiles + tiling.across * tiling.across;
    tiling.block = block_side(tiling.across, tile);

    int blas_threads = openblas_get_num_threads();
    openblas_set_num_threads(1);
    rigel_status status = register_tiles(&tiling, a, n, ld, tile);
    if (!status)
        status = prepare_inversion(&tiling, tile);
    for (size_t left = 0; !status && left < tiling.across; left += tiling.block)
        for (size_t top = left; !status && top < tiling.across; top += tiling.block)
            status = submit_block(&tiling, top, left);
    status = unregister_all(&tiling, status);
    openblas_set_num_threads(blas_threads);
    free(tiling.identity_values);
    free(tiling.tiles);
    return status;
}
