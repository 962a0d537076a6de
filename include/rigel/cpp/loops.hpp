/* Part of rigel.hpp: the shape of a loop, and how a CPU runs one.
 *
 * A loop's cells are dealt to blocks of 256 threads, in a way that depends only on its bounds. In a
 * reduction each thread adds its terms in order, each block adds its threads' sums in a tree, and
 * one more block adds up the blocks' sums. A CPU makes the same additions as a GPU. So equal terms
 * give the same bits wherever the task runs, and however many cores share it. */
#ifndef RIGEL_CPP_LOOPS_HPP
#define RIGEL_CPP_LOOPS_HPP

#include <rigel/cpp/submit.hpp>

namespace rigel::detail {

inline constexpr int BLOCK_BITS = 8, BLOCK_THREADS = 1 << BLOCK_BITS;
inline constexpr int MOST_REDUCING_BLOCKS = 4096, MOST_LOOP_BLOCKS = 16384;

/* A loop always has three dimensions here; the first ones may have a single index. A block covers a
 * tile of 2^bits cells along each, and then the tiles that lie `blocks` tiles further on. */
struct tiling {
    index first[3], last[3];
    int bits[3], blocks[3];

    index length(int d) const {
        return std::max<index>(last[d] - first[d], 0);
    }
    index cell_count() const {
        return length(0) * length(1) * length(2);
    }
    int block_count() const {
        return blocks[0] * blocks[1] * blocks[2];
    }
    RIGEL_HOST_DEVICE index step(int d) const {
        return static_cast<index>(blocks[d]) << bits[d];
    }
};

template <int Rank> tiling tile(const box<Rank> &cells, int most_blocks) {
    tiling tiles = {};
    int bits_left = BLOCK_BITS;
    for (int d = 2; d >= 0; d--) {
        const int own = d - (3 - Rank);
        tiles.first[d] = own < 0 ? 0 : cells.first[own];
        tiles.last[d] = own < 0 ? 1 : cells.last[own];
        /* The loop's first dimension takes all the threads that are left. */
        while (bits_left > 0 && (own == 0 || (index{1} << tiles.bits[d]) < tiles.length(d))) {
            tiles.bits[d]++;
            bits_left--;
        }
        const index needed = (std::max<index>(tiles.length(d) - 1, 0) >> tiles.bits[d]) + 1;
        tiles.blocks[d] = static_cast<int>(std::min<index>(needed, most_blocks));
        most_blocks /= tiles.blocks[d];
    }
    return tiles;
}

/* The lambda may take its indices as int or size_t. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
template <int Rank, typename Function, typename... Views>
auto call_at(const Function &function, [[maybe_unused]] index i, [[maybe_unused]] index j, index k,
             const Views &...views) {
    if constexpr (Rank == 1)
        return function(k, views...);
    else if constexpr (Rank == 2)
        return function(j, k, views...);
    else
        return function(i, j, k, views...);
}
#pragma GCC diagnostic pop

template <rigel_operation Operation, typename T> RIGEL_HOST_DEVICE T combine(T a, T b) {
    if constexpr (Operation != RIGEL_SUM) {
        const bool is_nan = b != b; // NOLINT(misc-redundant-expression)
        return is_nan || (Operation == RIGEL_MIN ? b < a : b > a) ? b : a;
#ifdef __CUDA_ARCH__
        /* A plain + could be fused with a product in the term, and round otherwise than on a CPU.
         */
    } else if constexpr (std::is_same_v<T, double>) {
        return __dadd_rn(a, b);
    } else if constexpr (std::is_same_v<T, float>) {
        return __fadd_rn(a, b);
#endif
    } else {
        return static_cast<T>(a + b);
    }
}

/* ---- Sharing a loop among cores -------------------------------------------------------------- */

/* Calls work(first, last) for parts of the numbers below `count`. If the loop is large and workers
 * are idle, the parts are children of the task, and this waits for them. */
template <typename Work>
void share_out(const rigel_call *call, index count, index cells, const site &where,
               const Work &work) {
    constexpr index LEAST_CELLS = 1 << 15, PARTS_FOR_A_WORKER = 4;
    const bool may_share = cells >= 2 * LEAST_CELLS && call->device < 0 && call->cores == 1 &&
                           rigel_this_cpu_worker() >= 0;
    const index idle = may_share ? rigel_idle_count() : 0;
    const index parts = std::min({(idle + 1) * PARTS_FOR_A_WORKER, cells / LEAST_CELLS, count});
    if (idle == 0 || parts < 2) {
        work(0, count);
        return;
    }
    /* The children use this stack, so they must have ended before anything is thrown. */
    std::exception_ptr refusal;
    try {
        for (index part = 0; part < parts; part++) {
            auto child = [&work, first = count * part / parts, last = count * (part + 1) / parts] {
                work(first, last);
            };
            submit<host_task<decltype(child)>>({}, where, child, no_extra{}, {});
        }
    } catch (const std::exception &) {
        refusal = std::current_exception();
    }
    check(rigel_wait_children_at(where.file, where.line));
    if (refusal)
        std::rethrow_exception(refusal);
}

/* What a loop's task carries besides its lambda. */
template <int Rank> struct loop_extra {
    box<Rank> cells;
    site where;
};

/* ---- The bodies ------------------------------------------------------------------------------ */

/* The views are copies, so that the compiler knows that no store changes them. */
template <int Rank, typename Function, typename... Views>
void visit_cells(const tiling tiles, const Function &function, const Views... views) {
    for (index i = tiles.first[0]; i < tiles.last[0]; i++)
        for (index j = tiles.first[1]; j < tiles.last[1]; j++)
            for (index k = tiles.first[2]; k < tiles.last[2]; k++)
                call_at<Rank>(function, i, j, k, views...);
}

template <int Rank, typename Argument> int loop_on_host(const rigel_call *call) {
    const Argument &given = Argument::of(call);
    const tiling tiles = tile(given.extra().cells, 1);
    int cut = 0; /* the first dimension that is long enough, or else the longest */
    for (int d = 1; d < 3 && tiles.length(cut) < 64; d++)
        cut = tiles.length(d) > tiles.length(cut) ? d : cut;
    auto work = [&](index first, index last) {
        tiling part = tiles;
        part.first[cut] = tiles.first[cut] + first;
        part.last[cut] = tiles.first[cut] + last;
        given.with_views(call, [&](const auto &...views) {
            visit_cells<Rank>(part, given.function(), views...);
        });
    };
    share_out(call, tiles.length(cut), tiles.cell_count(), given.extra().where, work);
    return 0;
}

/* The threads of one block, each with its result so far. */
template <typename T, rigel_operation Operation> struct host_block {
    T threads[BLOCK_THREADS];

    host_block() {
        std::fill_n(threads, BLOCK_THREADS, identity<T, Operation>());
    }

    void add(index thread, T term) {
        threads[thread] = combine<Operation>(threads[thread], term);
    }

    template <int Rank, typename Function, typename... Views>
    void add_tile(const tiling &tiles, const index (&corner)[3], const Function &function,
                  const Views... views) {
        index lengths[3];
        for (int d = 0; d < 3; d++)
            lengths[d] = std::min(index{1} << tiles.bits[d], tiles.last[d] - corner[d]);
        for (index i = 0; i < lengths[0]; i++)
            for (index j = 0; j < lengths[1]; j++) {
                const index row = ((i << tiles.bits[1]) + j) << tiles.bits[2];
                for (index k = 0; k < lengths[2]; k++)
                    add(row + k,
                        static_cast<T>(call_at<Rank>(function, corner[0] + i, corner[1] + j,
                                                     corner[2] + k, views...)));
            }
    }

    template <int Rank, typename... Rest>
    void add_tiles(const tiling &tiles, index block, const Rest &...rest) {
        index start[3];
        for (int d = 2; d >= 0; block /= tiles.blocks[d--])
            start[d] = tiles.first[d] + ((block % tiles.blocks[d]) << tiles.bits[d]);
        for (index i = start[0]; i < tiles.last[0]; i += tiles.step(0))
            for (index j = start[1]; j < tiles.last[1]; j += tiles.step(1))
                for (index k = start[2]; k < tiles.last[2]; k += tiles.step(2))
                    add_tile<Rank>(tiles, {i, j, k}, rest...);
    }

    T total() {
        for (int half = BLOCK_THREADS / 2; half > 0; half /= 2)
            for (int thread = 0; thread < half; thread++)
                add(thread, threads[thread + half]);
        return threads[0];
    }
};

template <int Rank> struct reduce_extra : loop_extra<Rank> { bool merges; };

/* The target is the operand after the `Count` that the lambda sees. */
template <int Rank, typename T, rigel_operation Operation, size_t Count, typename Argument>
int reduce_on_host(const rigel_call *call) {
    const Argument &given = Argument::of(call);
    const tiling tiles = tile(given.extra().cells, MOST_REDUCING_BLOCKS);
    T totals[MOST_REDUCING_BLOCKS];
    auto work = [&](index first, index last) {
        given.with_views(call, [&](const auto &...views) {
            for (index number = first; number < last; number++) {
                host_block<T, Operation> block;
                block.template add_tiles<Rank>(tiles, number, given.function(), views...);
                totals[number] = block.total();
            }
        });
    };
    share_out(call, tiles.block_count(), tiles.cell_count(), given.extra().where, work);

    host_block<T, Operation> last_block;
    for (int number = 0; number < tiles.block_count(); number++)
        last_block.add(number % BLOCK_THREADS, totals[number]);
    T &target = *static_cast<T *>(call->data[Count].ptr);
    target =
        given.extra().merges ? combine<Operation>(target, last_block.total()) : last_block.total();
    return 0;
}

} // namespace rigel::detail

#endif
