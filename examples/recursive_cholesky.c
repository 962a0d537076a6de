/* Factors a sample matrix in tiles of two sizes, and checks the factor.
 *
 *     recursive_cholesky [N [LARGE [SMALL]]]
 *
 * The products of large tiles go to the GPU, if there is one. A diagonal tile has little work for a
 * GPU and too much for one core, so its task cuts it into small tiles, and factors those with
 * children on the cores. The same function submits both levels.
 */
#include "cholesky/sample.h"
#include "cholesky/tiles.h"

#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

struct level {
    rigel_handle matrix;
    size_t tile;       /* the longest side of a tile */
    size_t small_tile; /* the same within diagonal tiles, or 0 if those are not cut */
    int on;
};

static rigel_status factor(struct level level, size_t n);

/* The body need not wait: its task ends when its children have. */
static int cut_cpu(const rigel_call *call) {
    const struct level *level = call->arg;
    return factor(*level, call->data[0].nx) ? rigel_fail(rigel_error_message()) : 0;
}

static rigel_status submit_diagonal(struct level level, rigel_handle tile, int priority) {
    static const rigel_codelet cut = {.name = "cut", .cpu = cut_cpu};
    if (!level.small_tile)
        return rigel_submit(&cholesky_potrf, .data = {RIGEL_RW(tile)}, .on = level.on,
                            .priority = priority);
    struct level inner = {.matrix = tile, .tile = level.small_tile, .on = RIGEL_ON_CPU};
    return rigel_submit(&cut, .data = {RIGEL_RW(tile)}, .arg = RIGEL_VALUE(inner),
                        .on = RIGEL_ON_CPU, .priority = priority);
}

/* Finishes tile (i, j), once the tiles to its left and above it are submitted. */
static rigel_status submit_tile(struct level level, const rigel_handle *tiles, size_t across,
                                size_t i, size_t j) {
    rigel_handle tile = tiles[j * across + i], diagonal = tiles[j * across + j];
    int priority = priority_by_column(i, j);
    for (size_t k = 0; k < j; k++) {
        rigel_handle a = tiles[k * across + i], b = tiles[k * across + j];
        rigel_status status =
            i == j ? rigel_submit(&cholesky_syrk, .data = {RIGEL_R(a), RIGEL_RW(tile)},
                                  .on = level.on, .priority = priority)
                   : rigel_submit(&cholesky_gemm, .data = {RIGEL_R(a), RIGEL_R(b), RIGEL_RW(tile)},
                                  .on = level.on, .priority = priority);
        if (status)
            return status;
    }
    return i == j ? submit_diagonal(level, tile, priority)
                  : rigel_submit(&cholesky_trsm, .data = {RIGEL_R(diagonal), RIGEL_RW(tile)},
                                 .on = level.on, .priority = priority);
}

static rigel_status factor(struct level level, size_t n) {
    size_t across = (n + level.tile - 1) / level.tile;
    rigel_handle *tiles = calloc(across * across, sizeof *tiles);
    if (!tiles) {
        rigel_fail("out of memory for the tiles' handles");
        return RIGEL_ENOMEM;
    }
    rigel_status status =
        rigel_partition(level.matrix, tiles, &(rigel_grid){.parts = {across, across}});
    for (size_t j = 0; !status && j < across; j++)
        for (size_t i = j; !status && i < across; i++)
            status = submit_tile(level, tiles, across, i, j);
    if (!status)
        status = rigel_unpartition(tiles[0]);
    free(tiles);
    return status;
}

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "recursive_cholesky: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

static size_t size_argument(const char *word) {
    char *end;
    long value = strtol(word, &end, 10);
    if (!*end && value > 0 && value < 1 << 30)
        return (size_t)value;
    fprintf(stderr,
            "usage: recursive_cholesky [N [LARGE [SMALL]]], with positive whole numbers; not %s\n",
            word);
    exit(2);
}

/* A simulated device runs CPU bodies; a real one needs a build with cuBLAS. */
static bool has_gpu(void) {
    rigel_device_info device;
    for (int i = 0; i < rigel_device_count(); i++) {
        must(rigel_get_device(i, &device));
        if (cholesky_gemm.cuda || device.cuda_ordinal < 0)
            return true;
    }
    return false;
}

static bool has_cores(void) {
    rigel_worker_info first;
    must(rigel_get_worker(0, &first));
    return first.device < 0;
}

int main(int argc, char **argv) {
    size_t n = argc > 1 ? size_argument(argv[1]) : 4096;
    struct level top = {.tile = argc > 2 ? size_argument(argv[2]) : 1024,
                        .small_tile = argc > 3 ? size_argument(argv[3]) : 128};
    void *a;
    openblas_set_num_threads(1);
    must(rigel_init(NULL));
    must(rigel_alloc(&a, n * n * sizeof(double)));
    cholesky_sample_fill(a, n, n);
    top.on = has_gpu() ? RIGEL_ON_GPU : RIGEL_ON_CPU;
    if (!has_cores())
        top.small_tile = 0;

    must(rigel_register_matrix(&top.matrix, "A", a, n, n, n, sizeof(double)));
    must(factor(top, n));
    must(rigel_unregister(top.matrix));

    double residual = cholesky_sample_residual(a, n, n);
    printf("n = %zu, with the large tiles on the %s: residual %.1e, which is %s\n", n,
           top.on == RIGEL_ON_GPU ? "GPU" : "cores", residual,
           residual < CHOLESKY_GOOD_RESIDUAL ? "right" : "WRONG");
    must(rigel_free(a));
    must(rigel_shutdown());
    return residual < CHOLESKY_GOOD_RESIDUAL ? EXIT_SUCCESS : EXIT_FAILURE;
}
