#include "../../examples/cpp/solvers.hpp"

#include <cuda/experimental/stf.cuh>

using namespace cuda::experimental::stf;

void heat(std::vector<double> &plate, int n, int steps, const monitor &report) {
    stream_ctx ctx;
    auto u = ctx.logical_data(make_slice(plate.data(), std::tuple<size_t, size_t>{n, n}, n));
    auto v = ctx.logical_data(u.shape());
    auto total = ctx.logical_data(shape_of<scalar_view<double>>());
    for (int step = 1; step <= steps; step++) {
        ctx.parallel_for(v.shape(), u.read(), v.write())
                ->*[n] __device__(int i, int j, auto u, auto v) {
                        v(i, j) = 0.2 * (u(i, j) + (j > 0 ? u(i, j - 1) : 0) +
                                         (j + 1 < n ? u(i, j + 1) : 0) + (i > 0 ? u(i - 1, j) : 0) +
                                         (i + 1 < n ? u(i + 1, j) : 0));
                    };
        std::swap(u, v);
        if (step % 100 == 0) {
            ctx.parallel_for(u.shape(), u.read(), total.reduce(reducer::sum<double>{}))
                    ->*[] __device__(int i, int j, auto u, double &sum) { sum += u(i, j); };
            report(ctx.wait(total));
        }
    }
    ctx.finalize();
}
