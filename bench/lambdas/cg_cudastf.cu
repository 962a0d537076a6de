#include "../../examples/cpp/solvers.hpp"

#include <cuda/experimental/stf.cuh>

using namespace cuda::experimental::stf;

void cg(std::vector<double> &solution, std::vector<double> &residual, int n, int steps,
        const monitor &report) {
    stream_ctx ctx;
    auto x = ctx.logical_data(make_slice(solution.data(), std::tuple<size_t, size_t>{n, n}, n));
    auto r = ctx.logical_data(make_slice(residual.data(), std::tuple<size_t, size_t>{n, n}, n));
    auto p = ctx.logical_data(x.shape()), q = ctx.logical_data(x.shape());
    shape_of<scalar_view<double>> one;
    auto pq = ctx.logical_data(one), rr = ctx.logical_data(one), next_rr = ctx.logical_data(one);
    reducer::sum<double> add;
    ctx.parallel_for(p.shape(), r.read(), p.write(), rr.reduce(add))
            ->*[] __device__(int i, int j, auto r, auto p, double &sum) {
                    p(i, j) = r(i, j);
                    sum += r(i, j) * r(i, j);
                };
    for (int step = 0; step < steps; step++) {
        ctx.parallel_for(q.shape(), p.read(), q.write(), pq.reduce(add))
                ->*[n] __device__(int i, int j, auto p, auto q, double &sum) {
                        q(i, j) = 4 * p(i, j) - (j > 0 ? p(i, j - 1) : 0) -
                                  (j + 1 < n ? p(i, j + 1) : 0) - (i > 0 ? p(i - 1, j) : 0) -
                                  (i + 1 < n ? p(i + 1, j) : 0);
                        sum += p(i, j) * q(i, j);
                    };
        ctx.parallel_for(r.shape(), x.rw(), r.rw(), p.read(), q.read(), rr.read(), pq.read(),
                         next_rr.reduce(add))
                ->*[] __device__(int i, int j, auto x, auto r, auto p, auto q, auto rr, auto pq,
                                 double &sum) {
                        x(i, j) += *rr / *pq * p(i, j);
                        r(i, j) -= *rr / *pq * q(i, j);
                        sum += r(i, j) * r(i, j);
                    };
        ctx.parallel_for(p.shape(), p.rw(), r.read(), next_rr.read(), rr.read())
                ->*[] __device__(int i, int j, auto p, auto r, auto next_rr, auto rr) {
                        p(i, j) = r(i, j) + *next_rr / *rr * p(i, j);
                    };
        report(ctx.wait(next_rr));
        std::swap(rr, next_rr);
    }
    ctx.finalize();
}
