/* One kernel that applies an operation to each cell of an array, and the codelet made of it. Plain
 * CUDA launches that kernel and Rigel's bodies describe it, with the same shape.
 *
 * An operation is a struct with:
 * - `x`, the plane whose cells it runs over, and a call operator for cell (i, j);
 * - SUMS: whether that operator returns a term, to be added to `*sum`;
 * - DIVIDES: whether it has a quotient, `factor`;
 * - from(), which makes the operation of a task's operands and argument. */
#ifndef RIGEL_BENCH_CELLS_CUH
#define RIGEL_BENCH_CELLS_CUH

#include <rigel/cuda.h>

#include "../bench.h"

#include <cub/block/block_reduce.cuh>

#define ON_BOTH_SIDES __host__ __device__

/* A block's share of an array. Every array and stripe is a whole number of these. */
constexpr int BLOCK_WIDTH = 256, BLOCK_ROWS = 4;

struct plane {
    double *cells;
    int nx, ny;
    size_t ld;

    ON_BOTH_SIDES double &operator()(int i, int j) const {
        return cells[i + j * static_cast<ptrdiff_t>(ld)];
    }
};

/* A plane whose memory may go on for a row before it and a row after it. Where it does not, and
 * beyond the ends of a row, the array is zero. */
struct bordered {
    plane inner;
    bool has_before = false, has_after = false;

    ON_BOTH_SIDES double laplacian(int i, int j) const {
        double west = i > 0 ? inner(i - 1, j) : 0;
        double east = i + 1 < inner.nx ? inner(i + 1, j) : 0;
        double south = j > 0 || has_before ? inner(i, j - 1) : 0;
        double north = j + 1 < inner.ny || has_after ? inner(i, j + 1) : 0;
        return west + east + south + north - 4 * inner(i, j);
    }
};

/* The two scalars stay in the worker's memory, so each thread divides them, once. */
struct quotient {
    const double *numerator, *denominator;
    double value = 0;
};

template <typename Operation> ON_BOTH_SIDES void divide(Operation &operation) {
    if constexpr (Operation::DIVIDES)
        operation.factor.value = *operation.factor.numerator / *operation.factor.denominator;
}

template <typename Operation> __global__ void cells_kernel(Operation operation) {
    int i = blockIdx.x * BLOCK_WIDTH + threadIdx.x, first = blockIdx.y * BLOCK_ROWS;
    divide(operation);
    if constexpr (Operation::SUMS) {
        using block_reduce = cub::BlockReduce<double, BLOCK_WIDTH>;
        __shared__ typename block_reduce::TempStorage space;
        double part = 0;
        for (int row = 0; row < BLOCK_ROWS; row++)
            part += operation(i, first + row);
        part = block_reduce(space).Sum(part);
        if (threadIdx.x == 0)
            atomicAdd(operation.sum, part);
    } else {
        for (int row = 0; row < BLOCK_ROWS; row++)
            operation(i, first + row);
    }
}

static inline dim3 blocks_over(const plane &x) {
    return dim3(x.nx / BLOCK_WIDTH, x.ny / BLOCK_ROWS);
}

template <typename Operation> void launch(const Operation &operation, cudaStream_t stream) {
    cells_kernel<<<blocks_over(operation.x), BLOCK_WIDTH, 0, stream>>>(operation);
}

template <typename Operation> int cuda_body(const rigel_described_call *call) {
    Operation operation = Operation::from(call->data, call->arg);
    return rigel_launch(call, cells_kernel<Operation>, {blocks_over(operation.x), BLOCK_WIDTH},
                        operation);
}

template <typename Operation> int cpu_body(const rigel_call *call) {
    Operation operation = Operation::from(call->data, call->arg);
    divide(operation);
    [[maybe_unused]] double part = 0;
    for (int j = 0; j < operation.x.ny; j++)
        for (int i = 0; i < operation.x.nx; i++)
            if constexpr (Operation::SUMS)
                part += operation(i, j);
            else
                operation(i, j);
    if constexpr (Operation::SUMS)
        *operation.sum += part;
    return 0;
}

/* Defines OPERATION_codelet, with both bodies. */
#define CELLS_CODELET(operation)                                                                \
    RIGEL_CUDA_DESCRIBED_BODY(operation##_cuda, cuda_body<operation>, cells_kernel<operation>); \
    static const rigel_codelet operation##_codelet = {                                          \
        .name = #operation, .cpu = cpu_body<operation>, .cuda = &operation##_cuda}

static inline double *scalar_of(const rigel_buffer &buffer) {
    return static_cast<double *>(buffer.ptr);
}

static inline plane plane_of(const rigel_buffer &buffer) {
    return {scalar_of(buffer), static_cast<int>(buffer.nx), static_cast<int>(buffer.ny),
            buffer.ldy};
}

#endif
