#include "solvers.hpp"

#include <rigel.hpp>

using in = rigel::view<const double, 2>;
using out = rigel::view<double, 2>;

void heat(std::vector<double> &plate, int n, int steps, const monitor &report) {
    rigel::runtime runtime;
    rigel::data<double, 2> u(plate, {n, n}), v({n, n});
    rigel::scalar<double> total;
    for (int step = 1; step <= steps; step++) {
        rigel::task(read(u), write(v))
            .parallel_for(v, [] RIGEL_HOST_DEVICE(int i, int j, in u, out v) {
                v(i, j) = 0.2 * (u(i, j) + u.or_zero(i - 1, j) + u.or_zero(i + 1, j) +
                                 u.or_zero(i, j - 1) + u.or_zero(i, j + 1));
            });
        std::swap(u, v);
        if (step % 100 == 0) {
            rigel::task(read(u)).reduce(
                u, sum(total), [] RIGEL_HOST_DEVICE(int i, int j, in u) { return u(i, j); });
            report(value_of(total));
        }
    }
}
