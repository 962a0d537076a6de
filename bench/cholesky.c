/* Cholesky against the vendors' own, each factor checked.
 *
 *     cholesky cpu|gpu N [TILE]
 *
 * Every setting first factors a matrix of four tiles across, which loads the libraries.
 */
#include "cholesky/cholesky.h"
#include "cholesky/sample.h"

#include "bench.h"

#include <lapacke.h>
#include <string.h>
#include <unistd.h>

#ifdef HAVE_CUDA_BLAS
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#endif

enum {
    ROUNDS = 3
};

static size_t n, tile;
static double *a;

static double rate_of(double seconds) {
    return (double)n * (double)n * (double)n / 3 / seconds / 1e9;
}

/* With a runtime of its own, since the one being measured may have no CPU worker. */
static void refill(void) {
    bool is_up = rigel_worker_count() > 0;
    if (!is_up)
        must(rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE}));
    cholesky_sample_fill(a, n, n);
    if (!is_up)
        must(rigel_shutdown());
}

static void check_factor(void) {
    require(cholesky_sample_residual(a, n, n) < CHOLESKY_GOOD_RESIDUAL, "the factor is wrong");
    usleep(300000); /* OpenBLAS's threads spin for a while after a call */
}

static double report(const char *setting, double *rates, double baseline) {
    double first = rates[0], middle = median(rates, ROUNDS);
    printf("  %-34s %8.0f Gflop/s (%.0f-%.0f; first %.0f)  %.3f\n", setting, middle, rates[0],
           rates[ROUNDS - 1], first, baseline > 0 ? middle / baseline : 1);
    fflush(stdout);
    return middle;
}

static double measure_rigel(const char *setting, rigel_config config, double baseline) {
    must(rigel_init(&config));
    size_t side = tile ? tile : cholesky_default_tile(n), small = 4 * side < n ? 4 * side : n;
    cholesky_sample_fill(a, small, n);
    must(cholesky_factor(a, small, n, side));
    double rates[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        refill();
        double start = seconds_now();
        must(cholesky_factor(a, n, n, tile));
        rates[round] = rate_of(seconds_now() - start);
        check_factor();
    }
    must(rigel_shutdown());
    return report(setting, rates, baseline);
}

static void compare_on_cpus(void) {
    require((a = aligned_alloc(4096, (n * n * sizeof *a / 4096 + 1) * 4096)) != NULL,
            "out of memory");
    double rates[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        refill();
        double start = seconds_now();
        require(LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', (int)n, a, (int)n) == 0,
                "DPOTRF failed");
        rates[round] = rate_of(seconds_now() - start);
        check_factor();
    }
    printf("Cholesky, n = %zu, on %ld cores:\n", n, sysconf(_SC_NPROCESSORS_ONLN));
    double baseline = report("threaded OpenBLAS DPOTRF", rates, 0);
    measure_rigel("Rigel, CPUs", (rigel_config){.cuda_count = RIGEL_NONE}, baseline);
}

#ifdef HAVE_CUDA_BLAS
static void must_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static double measure_cusolver(void) {
    cusolverDnHandle_t solver;
    double *resident, *workspace, rates[1 + ROUNDS]; /* the first warms up */
    int *info, length = 0, side = (int)n;
    must_cuda(cudaMalloc((void **)&resident, n * n * sizeof *a));
    require(!cusolverDnCreate(&solver) &&
                !cusolverDnDpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, side, resident, side,
                                             &length),
            "cuSOLVER does not start");
    must_cuda(cudaMalloc((void **)&workspace, ((size_t)length + 1) * sizeof *a));
    must_cuda(cudaMalloc((void **)&info, sizeof *info));
    refill();
    for (int round = 0; round <= ROUNDS; round++) {
        must_cuda(cudaMemcpy(resident, a, n * n * sizeof *a, cudaMemcpyHostToDevice));
        must_cuda(cudaDeviceSynchronize());
        double start = seconds_now();
        require(!cusolverDnDpotrf(solver, CUBLAS_FILL_MODE_LOWER, side, resident, side, workspace,
                                  length, info),
                "DPOTRF failed");
        must_cuda(cudaDeviceSynchronize());
        rates[round] = rate_of(seconds_now() - start);
    }
    must_cuda(cudaMemcpy(a, resident, n * n * sizeof *a, cudaMemcpyDeviceToHost));
    check_factor();
    must_cuda(cudaFree(resident));
    return report("cuSOLVER DPOTRF, resident", rates + 1, 0);
}

static void compare_on_gpu(void) {
    struct cudaDeviceProp card;
    must_cuda(cudaGetDeviceProperties(&card, 0));
    must_cuda(cudaMallocHost((void **)&a, n * n * sizeof *a));
    printf("Cholesky, n = %zu, on %s; Rigel from pinned host memory and back:\n", n, card.name);
    double baseline = measure_cusolver();
    measure_rigel("Rigel, default settings", (rigel_config){0}, baseline);
    measure_rigel("Rigel, GPU alone", (rigel_config){.cpu_workers = RIGEL_NONE}, baseline);

    must(rigel_init(NULL));
    size_t side = tile ? tile : cholesky_default_tile(n), across = (n + side - 1) / side;
    must(rigel_shutdown());
    size_t half = across * (across + 1) / 4 * side * side * sizeof *a;
    measure_rigel("Rigel, room for half the tiles", (rigel_config){.cuda_memory = half}, baseline);
}
#else
static void compare_on_gpu(void) {
    require(0, "this build has no cuSOLVER");
}
#endif

int main(int argc, char **argv) {
    n = argc > 2 ? strtoul(argv[2], NULL, 10) : 0;
    tile = argc > 3 ? strtoul(argv[3], NULL, 10) : 0;
    require(n > 0 && n < 1 << 20, "usage: cholesky cpu|gpu N [TILE]");
    if (strcmp(argv[1], "gpu") == 0)
        compare_on_gpu();
    else
        compare_on_cpus();
    return 0;
}
