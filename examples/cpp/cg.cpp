#include "solvers.hpp"

#include <rigel.hpp>

using in = rigel::view<const double, 2>;
using out = rigel::view<double, 2>;

void cg(std::vector<double> &solution, std::vector<double> &residual, int n, int steps,
        const monitor &report) {
    rigel::runtime runtime;
    rigel::data<double, 2> x(solution, {n, n}), r(residual, {n, n}), p({n, n}), q({n, n});
    rigel::scalar<double> pq, rr, next_rr;
    rigel::task(read(r), write(p))
        .reduce(p, sum(rr), [] RIGEL_HOST_DEVICE(int i, int j, in r, out p) {
            p(i, j) = r(i, j);
            return r(i, j) * r(i, j);
        });
    for (int step = 0; step < steps; step++) {
        rigel::task(read(p), write(q))
            .reduce(q, sum(pq), [] RIGEL_HOST_DEVICE(int i, int j, in p, out q) {
                q(i, j) = 4 * p(i, j) - p.or_zero(i - 1, j) - p.or_zero(i + 1, j) -
                          p.or_zero(i, j - 1) - p.or_zero(i, j + 1);
                return p(i, j) * q(i, j);
            });
        rigel::task(update(x), update(r), read(p), read(q), read(rr), read(pq))
            .reduce(
                r, sum(next_rr),
                [] RIGEL_HOST_DEVICE(int i, int j, out x, out r, in p, in q, double rr, double pq) {
                    x(i, j) += rr / pq * p(i, j);
                    r(i, j) -= rr / pq * q(i, j);
                    return r(i, j) * r(i, j);
                });
        rigel::task(update(p), read(r), read(next_rr), read(rr))
            .parallel_for(
                p, [] RIGEL_HOST_DEVICE(int i, int j, out p, in r, double next_rr, double rr) {
                    p(i, j) = r(i, j) + next_rr / rr * p(i, j);
                });
        report(value_of(next_rr));
        std::swap(rr, next_rr);
    }
}
