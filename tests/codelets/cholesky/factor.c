#include "cholesky/cholesky.h"
#include "cholesky/sample.h"
#include "support/harness.h"

enum {
    GAP = 3 /* between columns */
};

static void start_cholesky_devices(int count, const char *memory, const char *variables) {
#ifndef HAVE_CUDA_BLAS
    if (on_real_gpu)
        skip_test("needs cuBLAS and cuSOLVER");
#endif
    start_devices(count, memory, variables);
}

static double *sample(size_t n) {
    double *a = calloc(n * (n + GAP), sizeof *a);
    cholesky_sample_fill(a, n, n + GAP);
    return a;
}

static void factor_and_check(size_t n, size_t tile) {
    double *a = sample(n);
    must(cholesky_factor(a, n, n + GAP, tile));
    assert_true(cholesky_sample_residual(a, n, n + GAP) < CHOLESKY_GOOD_RESIDUAL);
    for (size_t j = 0; j < n; j++)
        assert_true(a[j * (n + GAP) + n] == 0 && (j == 0 || a[j * (n + GAP)] == 0));
    free(a);
}

TEST(the_factor_is_right_for_any_size_and_tile) {
    static const size_t cases[][2] = {{1, 0}, {5, 1}, {64, 64}, {100, 200}, {301, 64}, {500, 0}};
    start("RIGEL_NCPU=3");
    for (size_t i = 0; i < COUNT(cases); i++)
        factor_and_check(cases[i][0], cases[i][1]);
    must(rigel_shutdown());
}

TEST(the_residual_shows_one_slightly_wrong_element) {
    enum {
        N = 300
    };
    start("");
    double *a = sample(N);
    must(cholesky_factor(a, N, N + GAP, 64));
    a[100 * (N + GAP) + 200] += 1e-6;
    assert_true(cholesky_sample_residual(a, N, N + GAP) > CHOLESKY_GOOD_RESIDUAL);
    must_fail(cholesky_factor(a, N, N - 1, 0), RIGEL_EINVAL, "n <= ld");
    free(a);
    must(rigel_shutdown());
}

/* A tile takes 32 KiB, and the largest task has three. */
DEVICE_TEST(the_factor_is_right_at_any_cap_that_holds_one_task) {
    static const char *const caps[] = {"96K", "128K", "200K", "900K", "64M"};
    static const char *const variables[] = {"RIGEL_NCPU=0", "RIGEL_NCPU=2 RIGEL_SCHED=eager",
                                            "RIGEL_NCPU=2 RIGEL_SCHED=auto"};
    for (size_t i = 0; i < COUNT(caps) * COUNT(variables); i++) {
        start_cholesky_devices(1 + (int)(i % 2), caps[i / COUNT(variables)],
                               variables[i % COUNT(variables)]);
        factor_and_check(600, 64);
        must(rigel_shutdown());
    }
}

GPU_TEST(large_uneven_tiles_are_solved_by_inverses) {
    for (int cpus = 0; cpus <= 2; cpus += 2) {
        capture_stderr();
        start_cholesky_devices(1, "1G",
                               format("RIGEL_NCPU=%d RIGEL_SCHED=eager RIGEL_STATS=1", cpus));
        factor_and_check(3000, 700);
        must(rigel_shutdown());
        must_contain(captured(), "\"trsm by inverses\" on cuda0");
    }
}

DEVICE_TEST(the_factorisation_passes_every_check) {
    start_cholesky_devices(1, "64M", "RIGEL_CHECK=all");
    factor_and_check(200, 64);
    assert_true(tasks_run_on(0) > 0);
    must(rigel_shutdown());
}

DEVICE_TEST(a_matrix_that_is_not_positive_definite_fails_cleanly) {
    enum {
        N = 300,
        BAD = 2 * 64 + 9
    };
    for (int cpus = 0; cpus < 2; cpus++) {
        start_cholesky_devices(1, cpus ? "1K" : "64M", format("RIGEL_NCPU=%d", cpus));
        double *a = sample(N);
        a[BAD * (N + GAP) + BAD] = -1;
        must_fail(cholesky_factor(a, N, N + GAP, 64), RIGEL_ETASK, "\"A(2,2)\"", "\"potrf\"",
                  "status 10");
        must_fail(rigel_wait_all(), RIGEL_ETASK, "\"potrf\"");
        free(a);
        factor_and_check(N, 64);
        must(rigel_shutdown());
    }
}
