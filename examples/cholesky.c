/* Factors a sample matrix on whatever workers there are, and checks the factor.
 *
 *     cholesky [N [TILE]]
 *
 * The time includes loading the GPU's libraries; bench/cholesky leaves that out.
 */
#include "cholesky/cholesky.h"
#include "cholesky/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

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
    void *a;
    must(rigel_init(NULL));
    must(rigel_alloc(&a, n * n * sizeof(double)));
    cholesky_sample_fill(a, n, n);

    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    must(cholesky_factor(a, n, n, tile));
    clock_gettime(CLOCK_MONOTONIC, &end);

    double seconds =
        (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec);
    double residual = cholesky_sample_residual(a, n, n), side = (double)n;
    printf("n = %zu in tiles of %zu: %.3f s, %.1f Gflop/s; residual %.1e, which is %s\n", n,
           tile ? tile : cholesky_default_tile(n), seconds, side * side * side / 3 / seconds / 1e9,
           residual, residual < CHOLESKY_GOOD_RESIDUAL ? "right" : "WRONG");
    must(rigel_free(a));
    must(rigel_shutdown());
    return residual < CHOLESKY_GOOD_RESIDUAL ? EXIT_SUCCESS : EXIT_FAILURE;
}
