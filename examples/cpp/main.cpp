// Runs both solvers on sine waves, for which the answers are known.
#include "solvers.hpp"

#include <cmath>
#include <cstdio>
#include <exception>

static const int SIDE = 300, STEPS = 200;
static const double ANGLE = M_PI / (SIDE + 1);

static std::vector<double> wave(int periods) {
    std::vector<double> cells;
    for (int i = 1; i <= SIDE; i++)
        for (int j = 1; j <= SIDE; j++)
            cells.push_back(std::sin(periods * i * ANGLE) * std::sin(periods * j * ANGLE));
    return cells;
}

// Poisson's operator multiplies such a wave by this.
static double eigenvalue(int periods) {
    return 4 - 4 * std::cos(periods * ANGLE);
}

static bool is_near(const std::vector<double> &found, const std::vector<double> &wanted) {
    for (size_t i = 0; i < wanted.size(); i++)
        if (!(std::fabs(found[i] - wanted[i]) < 1e-9))
            return false;
    return true;
}

static bool plate_cools() {
    std::vector<double> plate = wave(1), wanted = plate;
    heat(plate, SIDE, STEPS, [](double total) { std::printf("total heat %.3f\n", total); });
    for (double &cell : wanted)
        cell *= std::pow(1 - 0.2 * eigenvalue(1), STEPS);
    return is_near(plate, wanted);
}

// The sum of two waves takes two steps.
static bool equation_is_solved() {
    std::vector<double> wanted = wave(40), residual = wave(90), solution(wanted.size());
    for (size_t i = 0; i < wanted.size(); i++) {
        double fast = residual[i];
        residual[i] = eigenvalue(40) * wanted[i] + eigenvalue(90) * fast;
        wanted[i] += fast;
    }
    cg(solution, residual, SIDE, 2,
       [](double rr) { std::printf("residual %.3f\n", std::sqrt(rr)); });
    return is_near(solution, wanted);
}

int main() try {
    bool is_right = plate_cools() && equation_is_solved();
    std::puts(is_right ? "Both are right." : "One is wrong.");
    return is_right ? 0 : 1;
} catch (const std::exception &thrown) {
    std::fprintf(stderr, "%s\n", thrown.what());
    return 1;
}
