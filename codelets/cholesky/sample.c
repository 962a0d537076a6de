#include "sample.h"

#include <math.h>
#include <stdlib.h>

enum {
    PANEL = 64 /* columns for one task */
};

static double noise(size_t i, size_t j) {
    uint64_t bits = (i * 0x9e3779b97f4a7c15U) ^ (j * 0xbf58476d1ce4e5b9U);
    bits = (bits ^ bits >> 29) * 0x94d049bb133111ebU;
    return (double)(int64_t)(bits >> 11) * 0x1p-53 - 0.5;
}

/* The diagonal dominates. */
double cholesky_sample_entry(size_t i, size_t j, size_t n) {
    return noise(i, j) + (i == j ? 1 + (double)n / 2 : 0);
}

struct panel {
    double *a;
    size_t n, ld, first;
};

static void fill_panel(const struct panel *panel) {
    for (size_t j = panel->first; j < panel->first + PANEL && j < panel->n; j++)
        for (size_t i = j; i < panel->n; i++)
            panel->a[j * panel->ld + i] = cholesky_sample_entry(i, j, panel->n);
}

static int fill_as_a_task(const rigel_call *call) {
    fill_panel(call->arg);
    return 0;
}

void cholesky_sample_fill(double *a, size_t n, size_t ld) {
    static const rigel_codelet filling = {.name = "fill", .cpu = fill_as_a_task};
    rigel_worker_info worker;
    bool has_cpus = rigel_worker_count() > 0 && !rigel_get_worker(0, &worker) && worker.device < 0;
    struct panel panel = {.n = n, .ld = ld};
    for (panel.a = a; panel.first < n; panel.first += PANEL)
        if (!has_cpus || rigel_submit(&filling, .arg = RIGEL_VALUE(panel), .on = RIGEL_ON_CPU))
            fill_panel(&panel);
    if (has_cpus)
        rigel_wait_all();
}

/* x = L L' x, without the BLAS whose work is being checked. */
static void multiply_by_factors(const double *l, size_t n, size_t ld, double *x) {
    for (size_t j = 0; j < n; j++) {
        double sum = 0;
        for (size_t i = j; i < n; i++)
            sum += l[j * ld + i] * x[i];
        x[j] = sum;
    }
    for (size_t j = n; j-- > 0;) {
        for (size_t i = j + 1; i < n; i++)
            x[i] += l[j * ld + i] * x[j];
        x[j] *= l[j * ld + j];
    }
}

double cholesky_sample_residual(const double *l, size_t n, size_t ld) {
    double *x = calloc(2 * n + 1, sizeof *x), *expected = x + n;
    if (!x)
        return HUGE_VAL;
    for (size_t i = 0; i < n; i++)
        x[i] = noise(i, n);
    for (size_t j = 0; j < n; j++) {
        double mirrored = cholesky_sample_entry(j, j, n) * x[j];
        for (size_t i = j + 1; i < n; i++) {
            double value = cholesky_sample_entry(i, j, n);
            expected[i] += value * x[j];
            mirrored += value * x[i];
        }
        expected[j] += mirrored;
    }
    multiply_by_factors(l, n, ld, x);

    double error = 0, size = 0;
    for (size_t i = 0; i < n; i++) {
        error = isnan(x[i]) ? HUGE_VAL : fmax(error, fabs(x[i] - expected[i]));
        size = fmax(size, fabs(expected[i]));
    }
    free(x);
    return error / size;
}
