/* Do stencils and iterative solvers run as fast on Rigel as in plain CUDA? Times the twins of each
 * row in turn, and compares their results after every run.
 *
 *     solvers [ROW]...
 */
#include "twins.cuh"

#include <algorithm>
#include <cmath>

constexpr double RUN_SECONDS = 0.1, ROW_SECONDS = 2.5;
constexpr size_t FEWEST_REPEATS = 3, MOST_REPEATS = 7;

static const struct row {
    const char *name, *description;
    twins (*make)(int side, int stripes);
    int side, stripes;
    double target; /* for Rigel's time over plain CUDA's */
} rows[] = {
    {"views", "8192^2, 4 stripes and then the whole", views_twins, 8192, 4, 1.1},
    {"reduction", "a small sum, and a kernel that uses it", reduction_twins, 256, 1, 1.5},
    {"acquire", "a kernel, and a read of its result", acquire_twins, 1, 1, 1.2},
    {"acquire-body", "the same, launched by an ordinary body", ordinary_acquire_twins, 1, 1, 1.2},
    {"cg-8", "CG on 4096^2, 8 stripes", fused_cg_twins, 4096, 8, 1.15},
    {"cg-16", "CG on 4096^2, 16 stripes", fused_cg_twins, 4096, 16, 1.15},
    {"cg-placed-8", "unfused, default placement, 8 stripes", placed_cg_twins, 4096, 8, 1.15},
    {"cg-placed-16", "unfused, default placement, 16 stripes", placed_cg_twins, 4096, 16, 1.15},
    {"cg-small-1", "CG on 512^2, 1 stripe", fused_cg_twins, 512, 1, 1.5},
    {"cg-small-8", "CG on 512^2, 8 stripes", fused_cg_twins, 512, 8, 2.5},
    {"heat", "heat on 4096^2, 8 stripes, CUB maximum", heat_twins, 4096, 8, 1.1},
};

/* Steps that come before the clock starts, in which the data settles where it is used. */
constexpr int LEADING_STEPS = 2;

struct timing {
    int steps;
    double seconds;
};

/* Takes `steps` steps, or fewer if that would last longer than `limit` seconds. */
static timing run(program &twin, int steps, double limit) {
    twin.readings.clear();
    twin.start();
    for (int index = 0; index < LEADING_STEPS; index++)
        twin.step(index);
    twin.wait();

    int taken = 0;
    double start = seconds_now();
    do
        twin.step(LEADING_STEPS + taken++);
    while (taken < steps && seconds_now() - start < limit);
    twin.wait();
    return {taken, seconds_now() - start};
}

/* The norm of the difference, relative to that of `plain`. */
static double difference(rigel_handle handle, plane plain) {
    constexpr int BAND = 64; /* rows that are copied at a time, which spares a second host array */
    std::vector<double> band(BAND * plain.ld);
    rigel_buffer buffer;
    must(rigel_acquire(handle, RIGEL_READ, &buffer));
    plane tasks = plane_of(buffer);
    double errors = 0, squares = 0;
    for (int j = 0; j < plain.ny; j++) {
        if (j % BAND == 0)
            check(cudaMemcpy(band.data(), &plain(0, j), band.size() * sizeof(double),
                             cudaMemcpyDeviceToHost));
        const double *expected = &band[j % BAND * plain.ld];
        for (int i = 0; i < plain.nx; i++) {
            double error = tasks(i, j) - expected[i];
            errors += error * error;
            squares += expected[i] * expected[i];
        }
    }
    must(rigel_release(handle));
    return std::sqrt(errors / squares);
}

/* A NaN fails too, and so do results that are both all zeros, since they give 0 / 0. */
static void require_close(double relative, double tolerance, const char *what, size_t index) {
    if (relative <= tolerance)
        return;
    char complaint[128];
    snprintf(complaint, sizeof complaint, "%s %zu differs from plain CUDA's by %.3g, above %.3g",
             what, index, relative, tolerance);
    require(0, complaint);
}

static void compare(const twins &pair) {
    const std::vector<double> &expected = pair.plain->readings, &readings = pair.tasks->readings;
    require(readings.size() == expected.size(), "the twins read different numbers of values");
    for (size_t i = 0; i < expected.size(); i++)
        require_close(std::fabs(readings[i] / expected[i] - 1), pair.tolerance, "reading", i);
    for (size_t i = 0; i < pair.plain->results.size(); i++)
        require_close(difference(pair.tasks->results[i], pair.plain->results[i]), pair.tolerance,
                      "result", i);
}

/* Microseconds a step, for each repeat. */
struct samples {
    std::vector<double> plain, tasks;
    int last_steps;
};

/* Each run sizes the next, toward RUN_SECONDS of Rigel's time. The first only warms the twins, and
 * so does one that turns out too short, as long as there is time for another. */
static samples sample(const twins &pair, double deadline) {
    samples kept = {};
    double most = pair.most_steps - LEADING_STEPS;
    int steps = 2;
    for (bool is_warm = false; kept.tasks.size() < MOST_REPEATS; is_warm = true) {
        bool is_late = seconds_now() > deadline;
        if (is_late && kept.tasks.size() >= FEWEST_REPEATS)
            break;
        timing tasks = run(*pair.tasks, steps, 2 * RUN_SECONDS);
        timing plain = run(*pair.plain, tasks.steps, INFINITY);
        compare(pair);
        if (is_warm && (is_late || steps == most || !is_too_short(tasks.seconds, RUN_SECONDS))) {
            kept.plain.push_back(1e6 * plain.seconds / plain.steps);
            kept.tasks.push_back(1e6 * tasks.seconds / tasks.steps);
            kept.last_steps = tasks.steps;
        }
        double wanted = tasks.steps * growth_toward(tasks.seconds, RUN_SECONDS);
        steps = static_cast<int>(std::clamp(wanted, 2.0, most));
    }
    return kept;
}

static void measure(const row &row) {
    printf("  %-13s %-39s", row.name, row.description);
    fflush(stdout);
    double deadline = seconds_now() + ROW_SECONDS;
    rigel_config one_gpu = {.cuda_count = 1};
    must(rigel_init(&one_gpu));
    samples kept = sample(row.make(row.side, row.stripes), deadline);
    must(rigel_shutdown());

    size_t repeats = kept.tasks.size();
    double plain = median(kept.plain.data(), repeats), tasks = median(kept.tasks.data(), repeats);
    /* scripts/bench reads the ratio and the target from these columns. */
    printf(" %9.1f %9.1f %6.3f %6.2f %6d %7zu\n", plain, tasks, tasks / plain, row.target,
           kept.last_steps, repeats);
}

static const row *row_named(const char *name) {
    for (const row &row : rows)
        if (strcmp(row.name, name) == 0)
            return &row;
    fprintf(stderr, "usage: solvers [ROW]...\nThere is no row \"%s\". The rows are:\n", name);
    for (const row &row : rows)
        fprintf(stderr, "  %-13s %s\n", row.name, row.description);
    exit(2);
}

int main(int argc, char **argv) {
    std::vector<const row *> chosen;
    for (int i = 1; i < argc; i++)
        chosen.push_back(row_named(argv[i]));
    if (chosen.empty())
        for (const row &row : rows)
            chosen.push_back(&row);

    cudaDeviceProp card;
    check(cudaGetDeviceProperties(&card, 0));
    check(cudaSetDevice(0)); /* opens the GPU outside the first row's time */
    printf("Solvers on %s, in microseconds a step: the median of the repeats\n", card.name);
    printf("  %-53s %9s %9s %6s %6s %6s %7s\n", "", "CUDA", "Rigel", "ratio", "target", "steps",
           "repeats");
    for (const row *row : chosen)
        measure(*row);
    return 0;
}
