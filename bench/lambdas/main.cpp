/* Times the solvers that it is linked with, Rigel's or CUDASTF's, beside the plain ones, and checks
 * them against those. Each line has a solver, a side, and the two times for a step in microseconds.
 *
 * A step's time is taken from the median gap between two reports, in the later half of the run. So
 * it leaves out the start, and the copies at both ends, for every runtime alike. */
#include "plain.hpp"

#include "../bench.h"

#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <exception>

namespace {

using cells = std::vector<double>;

struct run {
    cells result, reports, times;

    monitor listener() {
        return [this](double value) {
            times.push_back(seconds_now());
            reports.push_back(value);
        };
    }

    double microseconds_for_a_step(int steps) const {
        cells gaps;
        for (size_t i = times.size() / 2; i < times.size(); i++)
            gaps.push_back(times[i] - times[i - 1]);
        return 1e6 * median(gaps.data(), gaps.size()) * static_cast<double>(times.size()) / steps;
    }
};

/* Rough, and different along the two axes. */
cells pattern(int n) {
    cells values(static_cast<size_t>(n) * static_cast<size_t>(n));
    for (size_t i = 0; i < values.size(); i++)
        values[i] = 1 + static_cast<double>(i * 2654435761U % 1000) / 1000;
    return values;
}

/* The sums are added in different orders, and conjugate gradients lets that grow. */
bool agree(const cells &found, const cells &wanted) {
    double largest = 0;
    for (double value : wanted)
        largest = std::max(largest, std::fabs(value));
    auto is_near = [&](double a, double b) { return std::fabs(a - b) <= 1e-6 * largest; };
    return largest > 0 &&
           std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(), is_near);
}

run run_heat(decltype(heat) solver, int n, int steps) {
    run made = {pattern(n), {}, {}};
    solver(made.result, n, steps, made.listener());
    return made;
}

run run_cg(decltype(cg) solver, int n, int steps) {
    cells residual = pattern(n);
    run made = {cells(residual.size()), {}, {}};
    solver(made.result, residual, n, steps, made.listener());
    return made;
}

bool compare(const char *name, int n, int steps, const run &own, const run &plain) {
    if (!agree(own.result, plain.result) || !agree(own.reports, plain.reports)) {
        fprintf(stderr, "benchmark failed: %s on %d cells a side differs from plain CUDA's\n", name,
                n);
        return false;
    }
    printf("%s %d %.2f %.2f\n", name, n, own.microseconds_for_a_step(steps),
           plain.microseconds_for_a_step(steps));
    fflush(stdout);
    return true;
}

} // namespace

int main() try {
    /* Rigel is to use one GPU and no core, as the others do. */
    setenv("RIGEL_NCPU", "0", 0);
    setenv("RIGEL_NCUDA", "1", 0);
    /* CUDASTF pins each array, so no two may share a page. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    bool is_right = true;
    for (int n : {512, 4096}) {
        const int heat_steps = n == 512 ? 6000 : 800, cg_steps = n == 512 ? 400 : 100;
        run plain = run_heat(plain_heat, n, heat_steps);
        is_right &= compare("heat", n, heat_steps, run_heat(heat, n, heat_steps), plain);
        plain = run_cg(plain_cg, n, cg_steps);
        is_right &= compare("cg", n, cg_steps, run_cg(cg, n, cg_steps), plain);
    }
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception &thrown) {
    require(false, thrown.what());
}
