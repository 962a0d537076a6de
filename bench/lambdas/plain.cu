/* One stream, and sums by atomicAdd, which is quicker than a second kernel but not repeatable. */
#include "plain.hpp"

#include "../bench.h"

#include <utility>

namespace {

constexpr int WIDTH = 256, ROWS = 4; /* of a block's share of the square */

void check(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

struct device_array {
    double *cells = nullptr;
    size_t bytes;

    explicit device_array(size_t count) : bytes(count * sizeof(double)) {
        check(cudaMalloc(&cells, bytes));
    }
    explicit device_array(const std::vector<double> &from) : device_array(from.size()) {
        check(cudaMemcpy(cells, from.data(), bytes, cudaMemcpyHostToDevice));
    }
    ~device_array() {
        check(cudaFree(cells));
    }
    void copy_to(std::vector<double> &to) const {
        check(cudaMemcpy(to.data(), cells, bytes, cudaMemcpyDeviceToHost));
    }
};

/* Brings one number to the host, while later kernels go on. */
struct reader {
    double *pinned = nullptr;
    cudaEvent_t copied;

    reader() {
        check(cudaMallocHost(&pinned, sizeof *pinned));
        check(cudaEventCreateWithFlags(&copied, cudaEventDisableTiming));
    }
    ~reader() {
        check(cudaEventDestroy(copied));
        check(cudaFreeHost(pinned));
    }
    void begin(const double *number) {
        check(cudaMemcpyAsync(pinned, number, sizeof *pinned, cudaMemcpyDeviceToHost));
        check(cudaEventRecord(copied));
    }
    double end() {
        check(cudaGetLastError());
        check(cudaEventSynchronize(copied));
        return *pinned;
    }
};

/* Calls visit(row, column, number) for this thread's cells. */
template <typename Visit> __device__ void each_cell(int n, Visit visit) {
    int j = blockIdx.x * WIDTH + threadIdx.x;
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
        int i = blockIdx.y * ROWS + row;
        visit(i, j, i * n + j);
    }
}

__device__ double neighbours(const double *u, int n, int i, int j, int at) {
    return (i > 0 ? u[at - n] : 0) + (i + 1 < n ? u[at + n] : 0) + (j > 0 ? u[at - 1] : 0) +
           (j + 1 < n ? u[at + 1] : 0);
}

__device__ double warp_sum(double value) {
    for (int half = 16; half > 0; half /= 2)
        value += __shfl_down_sync(~0U, value, half);
    return value;
}

__device__ void add_block_sum(double value, double *sum) {
    __shared__ double of_warps[WIDTH / 32];
    value = warp_sum(value);
    if (threadIdx.x % 32 == 0)
        of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x >= 32)
        return;
    value = warp_sum(threadIdx.x < WIDTH / 32 ? of_warps[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        atomicAdd(sum, value);
}

__global__ void diffuse(int n, const double *__restrict__ u, double *__restrict__ v) {
    each_cell(n, [&](int i, int j, int at) { v[at] = 0.2 * (u[at] + neighbours(u, n, i, j, at)); });
}

__global__ void add_up(int n, const double *__restrict__ u, double *total) {
    double part = 0;
    each_cell(n, [&](int, int, int at) { part += u[at]; });
    add_block_sum(part, total);
}

__global__ void begin_cg(int n, const double *__restrict__ r, double *__restrict__ p, double *rr) {
    double part = 0;
    each_cell(n, [&](int, int, int at) {
        p[at] = r[at];
        part += r[at] * r[at];
    });
    add_block_sum(part, rr);
}

__global__ void multiply(int n, const double *__restrict__ p, double *__restrict__ q, double *pq) {
    double part = 0;
    each_cell(n, [&](int i, int j, int at) {
        q[at] = 4 * p[at] - neighbours(p, n, i, j, at);
        part += p[at] * q[at];
    });
    add_block_sum(part, pq);
}

__global__ void advance(int n, double *__restrict__ x, double *__restrict__ r,
                        const double *__restrict__ p, const double *__restrict__ q,
                        const double *rr, const double *pq, double *next_rr) {
    double part = 0, alpha = *rr / *pq;
    each_cell(n, [&](int, int, int at) {
        x[at] += alpha * p[at];
        r[at] -= alpha * q[at];
        part += r[at] * r[at];
    });
    add_block_sum(part, next_rr);
}

__global__ void turn(int n, double *__restrict__ p, const double *__restrict__ r,
                     const double *next_rr, const double *rr) {
    double beta = *next_rr / *rr;
    each_cell(n, [&](int, int, int at) { p[at] = r[at] + beta * p[at]; });
}

} // namespace

void plain_heat(std::vector<double> &plate, int n, int steps, const monitor &report) {
    const dim3 blocks(n / WIDTH, n / ROWS);
    device_array u(plate), v(plate.size()), total(1);
    reader host;
    for (int step = 1; step <= steps; step++) {
        diffuse<<<blocks, WIDTH>>>(n, u.cells, v.cells);
        std::swap(u.cells, v.cells);
        if (step % 100 == 0) {
            check(cudaMemsetAsync(total.cells, 0, total.bytes));
            add_up<<<blocks, WIDTH>>>(n, u.cells, total.cells);
            host.begin(total.cells);
            report(host.end());
        }
    }
    u.copy_to(plate);
}

void plain_cg(std::vector<double> &solution, std::vector<double> &residual, int n, int steps,
              const monitor &report) {
    const dim3 blocks(n / WIDTH, n / ROWS);
    device_array x(solution), r(residual), p(solution.size()), q(solution.size());
    /* Steps take turns at two pairs of p.q and r.r, so that one call clears a pair. */
    device_array sums(std::vector<double>(4));
    reader host;
    begin_cg<<<blocks, WIDTH>>>(n, r.cells, p.cells, sums.cells + 3);
    for (int step = 0; step < steps; step++) {
        double *pq = sums.cells + 2 * (step % 2), *next_rr = pq + 1;
        const double *rr = sums.cells + 3 - 2 * (step % 2);
        check(cudaMemsetAsync(pq, 0, 2 * sizeof *pq));
        multiply<<<blocks, WIDTH>>>(n, p.cells, q.cells, pq);
        advance<<<blocks, WIDTH>>>(n, x.cells, r.cells, p.cells, q.cells, rr, pq, next_rr);
        host.begin(next_rr);
        turn<<<blocks, WIDTH>>>(n, p.cells, r.cells, next_rr, rr);
        report(host.end());
    }
    x.copy_to(solution);
    r.copy_to(residual);
}
