/* Part of rigel.hpp, for nvcc alone: the kernels of loops, and the bodies that describe their
 * launches. loops.hpp explains the shape.
 *
 * Each source file has its own GPU code, which may be built for other cards than the next file's.
 * So all of this is private to the file, and the linker cannot mix two files' bodies and kernels.
 */
#ifndef RIGEL_CPP_KERNELS_HPP
#define RIGEL_CPP_KERNELS_HPP

#ifdef __CUDACC__

#include <rigel/cpp/loops.hpp>
#include <rigel/cuda.h>

namespace rigel::detail {
namespace {

/* As call_at. Were that one marked for both sides, nvcc would only warn of a function that has no
 * device code, and leave the call out of the kernel. */
template <int Rank, typename Function, typename... Views>
__device__ __forceinline__ auto call_on_device(const Function &function, [[maybe_unused]] index i,
                                               [[maybe_unused]] index j, index k,
                                               const Views &...views) {
    if constexpr (Rank == 1)
        return function(k, views...);
    else if constexpr (Rank == 2)
        return function(j, k, views...);
    else
        return function(i, j, k, views...);
}

/* Calls visit(i, j, k) for each of this thread's cells. */
template <int Rank, typename Visit>
__device__ __forceinline__ void visit_own_cells(const tiling &tiles, const Visit &visit) {
    const unsigned blocks[] = {blockIdx.z, blockIdx.y, blockIdx.x};
    unsigned thread = threadIdx.x;
    index start[3] = {};
#pragma unroll
    for (int d = 2; d >= 3 - Rank; d--) {
        start[d] = tiles.first[d] + (static_cast<index>(blocks[d]) << tiles.bits[d]) +
                   (thread & ((1U << tiles.bits[d]) - 1));
        thread >>= tiles.bits[d];
    }
    /* Most threads have few cells. Unrolling would first count them, by a slow division. */
#pragma unroll 1
    for (index i = start[0]; i<(Rank > 2 ? tiles.last[0] : 1); i += Rank> 2 ? tiles.step(0) : 1)
#pragma unroll 1
        for (index j = start[1]; j<(Rank > 1 ? tiles.last[1] : 1); j += Rank> 1 ? tiles.step(1) : 1)
#pragma unroll 1
            for (index k = start[2]; k < tiles.last[2]; k += tiles.step(2))
                visit(i, j, k);
}

/* The bound makes every kernel fit its block, however many registers the lambda would like. */
template <int Rank, typename Function, typename... Views>
__global__ void __launch_bounds__(BLOCK_THREADS)
    loop_kernel(const tiling tiles, const Function function, const Views... views) {
    visit_own_cells<Rank>(tiles, [&](index i, index j, index k) {
        call_on_device<Rank>(function, i, j, k, views...);
    });
}

/* Where a block puts its total. */
template <typename T> struct block_output {
    T *totals;
    T identity;
    bool merges;
};

/* Adds up the threads' values as host_block::total does, and stores the result. */
template <rigel_operation Operation, typename T>
__device__ __forceinline__ void store_total(T value, const block_output<T> &output) {
    __shared__ T values[BLOCK_THREADS];
    const unsigned thread = threadIdx.x;
    values[thread] = value;
    __syncthreads();
    if (thread >= 32)
        return;
    /* The first warp makes the tree's first three levels alone, so that the rest need not wait. */
    T column[BLOCK_THREADS / 32];
#pragma unroll
    for (int i = 0; i < BLOCK_THREADS / 32; i++)
        column[i] = values[thread + 32 * i];
#pragma unroll
    for (int half = BLOCK_THREADS / 64; half > 0; half /= 2)
#pragma unroll
        for (int i = 0; i < half; i++)
            column[i] = combine<Operation>(column[i], column[i + half]);
    value = column[0];
#pragma unroll
    for (int half = 16; half > 0; half /= 2)
        value = combine<Operation>(value, static_cast<T>(__shfl_down_sync(~0U, +value, half)));
    if (thread > 0)
        return;
    T &total = output.totals[(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x];
    total = output.merges ? combine<Operation>(total, value) : value;
}

template <int Rank, rigel_operation Operation, typename T, typename Function, typename... Views>
__global__ void __launch_bounds__(BLOCK_THREADS)
    reduce_kernel(const tiling tiles, const block_output<T> output, const Function function,
                  const Views... views) {
    T value = output.identity;
    visit_own_cells<Rank>(tiles, [&](index i, index j, index k) {
        value = combine<Operation>(
            value, static_cast<T>(call_on_device<Rank>(function, i, j, k, views...)));
    });
    store_total<Operation>(value, output);
}

template <rigel_operation Operation, typename T>
__global__ void __launch_bounds__(BLOCK_THREADS)
    total_kernel(const T *totals, int count, const block_output<T> output) {
    T value = output.identity;
    for (int number = static_cast<int>(threadIdx.x); number < count; number += BLOCK_THREADS)
        value = combine<Operation>(value, totals[number]);
    store_total<Operation>(value, output);
}

/* Stands for the kernels that a body on a stream launches: a GPU can load all of a file's, or none.
 */
template <typename> __global__ void probe_kernel() {
}

/* ---- Bodies ---------------------------------------------------------------------------------- */

/* A kernel takes as many bytes of each value as the device's type has. The host's form of a lambda
 * begins with those, so it is passed where it lies: a copy would allocate. */
template <typename... Values>
int describe(const void *kernel, const int (&blocks)[3], const Values &...values) {
    const rigel_value arguments[] = {{std::addressof(values), sizeof values}...};
    const rigel_launch_description launch = {sizeof launch,
                                             kernel,
                                             {static_cast<unsigned>(blocks[2]),
                                              static_cast<unsigned>(blocks[1]),
                                              static_cast<unsigned>(blocks[0])},
                                             {BLOCK_THREADS, 1, 1},
                                             0,
                                             arguments,
                                             sizeof...(values),
                                             true};
    return rigel_describe_launch(&launch);
}

template <int Rank, typename Function, typename Argument, typename... Views> struct device_loop {
    static const void *kernel() {
        return reinterpret_cast<const void *>(&loop_kernel<Rank, Function, Views...>);
    }

    static int run(const rigel_call *call) {
        const Argument &given = Argument::of(call);
        const tiling tiles = tile(given.extra().cells, MOST_LOOP_BLOCKS);
        return given.with_views(call, [&](const Views &...views) {
            return describe(kernel(), tiles.blocks, tiles, given.function(), views...);
        });
    }

    static const rigel_cuda_body *body() {
        static const void *const kernels[] = {kernel()};
        static const rigel_cuda_body made =
            RIGEL_CUDA_DESCRIBING_FIELDS(run, kernels, 1, "parallel_for", RIGEL_CUDA_BINARY);
        return &made;
    }
};

/* After the operands that the lambda sees come the target, and scratch space for the blocks'
 * totals.
 */
template <int Rank, typename T, rigel_operation Operation, typename Function, typename Argument,
          typename... Views>
struct device_reduce {
    static const void *first_kernel() {
        return reinterpret_cast<const void *>(
            &reduce_kernel<Rank, Operation, T, Function, Views...>);
    }
    static const void *second_kernel() {
        return reinterpret_cast<const void *>(&total_kernel<Operation, T>);
    }

    /* Its padding is cleared, since a launch with the same bytes as an earlier one costs less. */
    static void fill(block_output<T> &output, const rigel_buffer &buffer, bool merges) {
        std::memset(&output, 0, sizeof output);
        output.totals = static_cast<T *>(buffer.ptr);
        output.identity = identity<T, Operation>();
        output.merges = merges;
    }

    static int run(const rigel_call *call) {
        const Argument &given = Argument::of(call);
        const tiling tiles = tile(given.extra().cells, MOST_REDUCING_BLOCKS);
        const int count = tiles.block_count();
        block_output<T> target, between;
        fill(target, call->data[sizeof...(Views)], given.extra().merges);
        fill(between, call->data[sizeof...(Views) + 1], false);
        int result = given.with_views(call, [&](const Views &...views) {
            return describe(first_kernel(), tiles.blocks, tiles, count == 1 ? target : between,
                            given.function(), views...);
        });
        return result || count == 1
                   ? result
                   : describe(second_kernel(), {1, 1, 1}, between.totals, count, target);
    }

    static const rigel_cuda_body *body() {
        static const void *const kernels[] = {first_kernel(), second_kernel()};
        static const rigel_cuda_body made =
            RIGEL_CUDA_DESCRIBING_FIELDS(run, kernels, 2, "reduce, total", RIGEL_CUDA_BINARY);
        return &made;
    }
};

} // namespace

/* The handle of that scratch space. It is registered on first use, and ends with the runtime. */
inline rigel_handle reduce_scratch(const site &where) {
    static std::atomic<uint64_t> current{0}; /* the handle's two halves */
    if (uint64_t known = current.load())
        return {static_cast<uint32_t>(known), static_cast<uint32_t>(known >> 32)};
    rigel_handle made = {};
    auto forget = [](void *) { current.store(0); };
    check(rigel_register_at(&made, "the blocks' totals of a reduce", nullptr, MOST_REDUCING_BLOCKS,
                            1, 1, 0, 0, sizeof(double), where.file, where.line));
    check(rigel_set_type_at(made, RIGEL_BYTE, where.file, where.line));
    check(rigel_set_end_callback(made, forget, nullptr));
    /* If threads race, the others' handles also last until shutdown. */
    current.store(made.index | static_cast<uint64_t>(made.generation) << 32);
    return made;
}

} // namespace rigel::detail

#endif /* __CUDACC__ */
#endif
