/* Part of rigel.hpp: tasks. */
#ifndef RIGEL_CPP_TASK_HPP
#define RIGEL_CPP_TASK_HPP

#include <rigel/cpp/control.hpp>
#include <rigel/cpp/kernels.hpp>
#include <rigel/cpp/loops.hpp>

/* What a task can do depends on the file: whether nvcc compiles it, or it has at least included
 * rigel/cuda.h. Each case has its own namespace, so that one program may have files of all three.
 */
#if defined(__CUDACC__)
#define RIGEL_CPP_FLAVOR with_kernels
#elif defined(RIGEL_CUDA_H)
#define RIGEL_CPP_FLAVOR with_streams
#else
#define RIGEL_CPP_FLAVOR host_only
#endif

namespace rigel {

/* Values for a task's `on`. */
inline constexpr int cpu = RIGEL_ON_CPU, gpu = RIGEL_ON_GPU;
constexpr int device(int number) {
    return RIGEL_ON_DEVICE(number);
}
constexpr int worker(int number) {
    return RIGEL_ON_WORKER(number);
}

/* The base of a struct whose call operator is RIGEL_HOST_DEVICE, so that loops may run it on a GPU.
 * Under nvcc it is faster on a CPU than a lambda, which is called through a pointer there. */
struct portable {};

/* The first parameter of a lambda on a stream. It converts to a cudaStream_t. */
struct stream {
    const rigel_call *call; /* for rigel_cublas, rigel_get_local and `late_status` */

    operator CUstream_st *() const {
        return call->stream;
    }
};

namespace detail {

template <typename T, int Rank> box<Rank> cells_of(const piece<T, Rank> &all) {
    return {{}, all.shape()};
}
template <int Rank> box<Rank> cells_of(const extents<Rank> &shape) {
    return {{}, shape};
}
template <int Rank> box<Rank> cells_of(const box<Rank> &cells) {
    return cells;
}
template <typename Count, typename = std::enable_if_t<std::is_integral_v<Count>>>
box<1> cells_of(Count count) {
    return {0, count};
}

template <typename Cells, typename = void> inline constexpr int rank_of_cells = 0;
template <int Rank> inline constexpr int rank_of_cells<box<Rank>, int> = Rank;
template <typename Cells>
inline constexpr int
    rank_of_cells<Cells, std::void_t<decltype(cells_of(std::declval<const Cells &>()))>> =
        rank_of_cells<decltype(cells_of(std::declval<const Cells &>())), int>;

/* Whether the function can be called for a cell, with a result that converts to `Result`. */
template <typename Result, int Rank, typename Function, typename... Views>
constexpr bool takes_cell() {
    using F = const Function &;
    if constexpr (Rank == 1)
        return std::is_invocable_r_v<Result, F, index, const Views &...>;
    else if constexpr (Rank == 2)
        return std::is_invocable_r_v<Result, F, index, index, const Views &...>;
    else
        return std::is_invocable_r_v<Result, F, index, index, index, const Views &...>;
}

/* A loop over part of an array, such as its interior, leaves the rest as it was. For that the old
 * contents must be fetched, which a plain write does not do. */
template <typename T, int Rank, int LoopRank>
access<T, Rank> keeping_the_rest(access<T, Rank> use, [[maybe_unused]] const box<LoopRank> &cells) {
    if constexpr (Rank == LoopRank && !std::is_const_v<T>) {
        bool is_covered = true;
        for (int d = 0; d < Rank; d++)
            is_covered = is_covered && cells.first[d] <= 0 && cells.last[d] >= use.shape[d];
        rigel_handle_info info = {};
        if (use.c.mode != RIGEL_WRITE || is_covered)
            return use;
        if (rigel_get_handle(use.c.handle, &info) != RIGEL_OK)
            rigel_error_message(); /* the submit will say the same, with the task's place */
        use.c.mode = info.has_contents ? RIGEL_READ_WRITE : RIGEL_WRITE;
    }
    return use;
}

template <typename T, int Rank> const access<T, Rank> &access_of(const access<T, Rank> &use) {
    return use;
}
template <typename T, int Rank, rigel_operation Operation>
const access<T, Rank> &access_of(const merging<T, Rank, Operation> &use) {
    return use.target;
}

template <typename, typename = void> inline constexpr bool names_access = false;
template <typename Use>
inline constexpr bool
    names_access<Use, std::void_t<decltype(access_of(std::declval<const Use &>()))>> = true;

template <typename Cpu, typename Gpu> struct both_lambdas {
    Cpu on_cpu;
    Gpu on_gpu;
};
struct no_lambda {};

/* Takes the place of a wrong access, so that the compile error about that is the only one. */
struct wrong_access {
    using view_type = wrong_access;
    static constexpr int rank = 0;
};

/* With CUDA, these bind to the file's own kernels and copy of the CUDA runtime: see kernels.hpp. */
#ifdef RIGEL_CUDA_H
namespace {
#else
inline namespace host_only {
#endif

/* Where a loop's function can run. */
template <typename Function> struct sides {
#ifdef __CUDACC_EXTENDED_LAMBDA__
    static constexpr bool cpu = !__nv_is_extended_device_lambda_closure_type(Function);
    static constexpr bool gpu = !cpu ||
                                __nv_is_extended_host_device_lambda_closure_type(Function) ||
                                std::is_base_of_v<portable, Function>;
#elif defined(__CUDACC__)
    static constexpr bool cpu = true, gpu = std::is_base_of_v<portable, Function>;
#else
    static constexpr bool cpu = true, gpu = false;
#endif

    /* The host cannot look into a __device__ lambda. */
    template <typename Result, int Rank, typename... Views> static constexpr bool fits() {
        if constexpr (cpu)
            return takes_cell<Result, Rank, Function, Views...>();
        else
            return true;
    }
};

template <int Rank, typename Function, typename... Accesses> struct loop_task {
    using Argument = argument<Function, loop_extra<Rank>, Accesses...>;
    static constexpr size_t hidden_count = 0;

    static rigel_codelet bodies() {
        rigel_codelet codelet = {};
        if constexpr (sides<Function>::cpu)
            codelet.cpu = guarded<loop_on_host<Rank, Argument>>;
#ifdef __CUDACC__
        if constexpr (sides<Function>::gpu)
            codelet.cuda =
                device_loop<Rank, Function, Argument, typename Accesses::view_type...>::body();
#endif
        codelet.capturable = sides<Function>::gpu;
        return codelet;
    }
};

template <int Rank, typename T, rigel_operation Operation, typename Function, typename... Accesses>
struct reduce_task {
    using Argument = argument<Function, reduce_extra<Rank>, Accesses...>;
    static constexpr size_t hidden_count = sides<Function>::gpu ? 2 : 1;

    static rigel_codelet bodies() {
        rigel_codelet codelet = {};
        if constexpr (sides<Function>::cpu)
            codelet.cpu =
                guarded<reduce_on_host<Rank, T, Operation, sizeof...(Accesses), Argument>>;
#ifdef __CUDACC__
        if constexpr (sides<Function>::gpu)
            codelet.cuda = device_reduce<Rank, T, Operation, Function, Argument,
                                         typename Accesses::view_type...>::body();
#endif
        return codelet;
    }

    static rigel_access scratch_access([[maybe_unused]] const site &where) {
#ifdef __CUDACC__
        if constexpr (sides<Function>::gpu)
            return {reduce_scratch(where), RIGEL_SCRATCH_SPACE};
        else
#endif
            return {};
    }
};

template <typename Cpu, typename Gpu, typename... Accesses> struct stream_task {
    using Argument = argument<both_lambdas<Cpu, Gpu>, no_extra, Accesses...>;
    static constexpr size_t hidden_count = 0;

    static int on_cpu(const rigel_call *call) {
        const Argument &given = Argument::of(call);
        return given.with_views(
            call, [&](auto... views) { return call_lambda(given.function().on_cpu, views...); });
    }
    static int on_gpu(const rigel_call *call) {
        const Argument &given = Argument::of(call);
        stream own = {call};
        return given.with_views(call, [&](auto... views) {
            return call_lambda(given.function().on_gpu, own, views...);
        });
    }

    static rigel_codelet bodies() {
        rigel_codelet codelet = {};
        if constexpr (!std::is_same_v<Cpu, no_lambda>)
            codelet.cpu = guarded<on_cpu>;
#if defined(__CUDACC__)
        static const void *const kernels[] = {reinterpret_cast<const void *>(&probe_kernel<void>)};
        static const rigel_cuda_body body = RIGEL_CUDA_LAUNCHING_FIELDS(
            guarded<on_gpu>, kernels, 1, "probe (an empty one, in place of the task's own)",
            RIGEL_CUDA_BINARY);
        codelet.cuda = &body;
#elif defined(RIGEL_CUDA_H)
        static const rigel_cuda_body body =
            RIGEL_CUDA_LAUNCHING_FIELDS(guarded<on_gpu>, nullptr, 0, "", nullptr);
        codelet.cuda = &body;
#else
        static_assert(sizeof(Gpu) == 0, "a task on a stream needs nvcc, or <rigel/cuda.h> "
                                        "included before <rigel.hpp>");
#endif
        return codelet;
    }
};

} // namespace
} // namespace detail

inline namespace RIGEL_CPP_FLAVOR {

/* What rigel::task returns. Give it any options, and then a lambda, which submits it.
 *
 * The lambda gets a view for each access. It runs later, so capture by value. Its captures are
 * destroyed once the task has ended, failed or been skipped, before a wait for it returns. Only
 * after a time-out are they never destroyed. An exception from it fails the task. */
template <typename... Accesses> class task_builder {
    using list = detail::plain_tuple<Accesses...>;

  public:
    explicit task_builder(const Accesses &...accesses) : accesses_{{accesses}...} {
    }

    /* ---- Options: see rigel_task and rigel_codelet ---- */

    /* For messages and traces. The default is the function and the line, such as "solve:42". */
    [[nodiscard]] task_builder &name(const char *text) {
        options_.codelet.name = text;
        return *this;
    }
    /* rigel::cpu, rigel::gpu, rigel::device(number) or rigel::worker(number). */
    [[nodiscard]] task_builder &on(int place) {
        options_.on = place;
        return *this;
    }
    [[nodiscard]] task_builder &priority(int level) {
        options_.priority = level;
        return *this;
    }
    [[nodiscard]] task_builder &in(const scope &group) {
        options_.scope = group.handle();
        return *this;
    }
    /* May be given several times. */
    [[nodiscard]] task_builder &after(const event &earlier) {
        options_.after.push_back(earlier.c);
        return *this;
    }
    /* The submit makes `end` the event of this task's end. */
    [[nodiscard]] task_builder &done(event &end) {
        options_.done = &end.c;
        return *this;
    }
    [[nodiscard]] task_builder &cores(int count) {
        options_.codelet.cores = count;
        return *this;
    }
    /* The lambda mostly waits, for files or the network, and takes no worker. */
    [[nodiscard]] task_builder &blocks() {
        options_.codelet.blocks = true;
        return *this;
    }
    /* On a GPU, such tasks never overlap each other, so they may share a cuFFT plan or a
     * __constant__ variable. */
    [[nodiscard]] task_builder &one_stream() {
        options_.codelet.one_stream = true;
        return *this;
    }
    [[nodiscard]] task_builder &timeout(double seconds) {
        options_.codelet.timeout = seconds;
        return *this;
    }

    /* ---- Lambdas ---- */

    /* Calls function(views...) on a CPU. It may submit children, and rigel::wait for them. */
    template <typename Given> void run(Given &&function, site where = site::here()) const {
        using Function = std::decay_t<Given>;
        if constexpr (can_keep<Given>() && can_run<Function>())
            submit<detail::host_task<Function, Accesses...>>(where, std::forward<Given>(function),
                                                             detail::no_extra{}, {}, as_listed);
    }

    /* Calls function(stream, views...) on the host, with views of a GPU's memory. It queues work on
     * that stream, as a CUDA body does. Under nvcc, it stays off GPUs that its file was not built
     * for. With a lambda for the CPU before it, Rigel chooses between the two. */
    template <typename Gpu> void run_on_stream(Gpu &&on_gpu, site where = site::here()) const {
        submit_on_stream(detail::no_lambda{}, std::forward<Gpu>(on_gpu), where);
    }
    template <typename Cpu, typename Gpu,
              typename = std::enable_if_t<!std::is_same_v<std::decay_t<Gpu>, site>>>
    void run(Cpu &&on_cpu, Gpu &&on_gpu, site where = site::here()) const {
        if constexpr (can_keep<Cpu>() && can_run<std::decay_t<Cpu>>())
            submit_on_stream(std::forward<Cpu>(on_cpu), std::forward<Gpu>(on_gpu), where);
    }

    /* Calls function(indices..., views...) for each cell, in any order and perhaps at once. `cells`
     * is a count, extents, a box, or data or a piece for all of its cells.
     *
     * Under nvcc, a RIGEL_HOST_DEVICE lambda runs on a CPU or a GPU, and a __device__ one on a GPU.
     * Any other runs on a CPU, where idle cores share a large loop. */
    template <typename Cells, typename Given>
    void parallel_for(const Cells &cells, Given &&function, site where = site::here()) const {
        using Function = std::decay_t<Given>;
        constexpr int rank = detail::rank_of_cells<Cells>;
        if constexpr (can_keep<Given>() && can_loop<void, rank, Function>()) {
            const box<rank> bounds = detail::cells_of(cells);
            submit<detail::loop_task<rank, Function, Accesses...>>(
                where, std::forward<Given>(function), detail::loop_extra<rank>{bounds, where}, {},
                [&](const auto &use) { return detail::keeping_the_rest(use, bounds); });
        }
    }

    /* The same, but the function returns a term for each cell. `into` is sum(scalar), minimum or
     * maximum, perhaps inside merge(). Equal terms give the same bits on every worker. */
    template <typename Cells, typename T, int TargetRank, rigel_operation Operation, typename Given>
    void reduce(const Cells &cells, const reduction<T, TargetRank, Operation> &into,
                Given &&function, site where = site::here()) const {
        using Function = std::decay_t<Given>;
        constexpr int rank = detail::rank_of_cells<Cells>;
        static_assert(TargetRank == 0, "the target of a reduce must be a rigel::scalar");
        if constexpr (can_keep<Given>() && can_loop<T, rank, Function>()) {
            using Kind = detail::reduce_task<rank, T, Operation, Function, Accesses...>;
            const box<rank> bounds = detail::cells_of(cells);
            const bool merges = into.target.c.mode == RIGEL_REDUCTION;
            submit<Kind>(where, std::forward<Given>(function),
                         detail::reduce_extra<rank>{{bounds, where}, merges},
                         {into.target.c, Kind::scratch_access(where)},
                         [&](const auto &use) { return detail::keeping_the_rest(use, bounds); });
        }
    }

  private:
    /* Each check fails with one sentence, and its caller then instantiates nothing more. */
    static constexpr bool is_wrong = (std::is_same_v<Accesses, detail::wrong_access> || ...);
    template <typename Given> static constexpr bool can_keep() {
        constexpr bool can = std::is_constructible_v<std::decay_t<Given>, Given>;
        static_assert(can, "this lambda cannot be copied; pass it with std::move");
        return can && !is_wrong;
    }
    template <typename Function> static constexpr bool can_run() {
        constexpr bool can = std::is_invocable_v<Function &, typename Accesses::view_type &...>;
        static_assert(can || is_wrong,
                      "the lambda must take a rigel::view for each access, in order, with "
                      "const elements for a read");
        if constexpr (can)
            return returns_nothing<Function, typename Accesses::view_type &...>();
        else
            return false;
    }
    template <typename Function, typename... Parameters> static constexpr bool returns_nothing() {
        constexpr bool is_void = std::is_void_v<std::invoke_result_t<Function &, Parameters...>>;
        static_assert(is_void, "a task's lambda returns nothing; it fails by throwing");
        return is_void;
    }
    template <typename Result, int Rank, typename Function> static constexpr bool can_loop() {
        static_assert(Rank > 0, "a loop is over a count, rigel::extents, a rigel::box, or data "
                                "that is no scalar");
        constexpr bool can =
            detail::sides<Function>::template fits<Result, Rank, typename Accesses::view_type...>();
        static_assert(Rank == 0 || can || is_wrong,
                      "a loop's lambda must take an index for each dimension and then a "
                      "rigel::view for each access, with const elements for a read; it cannot be "
                      "mutable, and in a reduce it returns the term");
        return Rank > 0 && can;
    }

    static constexpr auto as_listed = [](const auto &use) -> const auto & {
        return use;
    };

    template <typename Cpu, typename Gpu>
    void submit_on_stream(Cpu &&on_cpu, Gpu &&on_gpu, const site &where) const {
        using OnCpu = std::decay_t<Cpu>;
        using OnGpu = std::decay_t<Gpu>;
        constexpr bool fits =
            std::is_invocable_v<OnGpu &, stream &, typename Accesses::view_type &...>;
        static_assert(fits || is_wrong,
                      "the lambda must take a stream, and then a rigel::view for each "
                      "access, with const elements for a read");
        if constexpr (fits && can_keep<Gpu>())
            if constexpr (returns_nothing<OnGpu, stream &, typename Accesses::view_type &...>())
                submit<detail::stream_task<OnCpu, OnGpu, Accesses...>>(
                    where,
                    detail::both_lambdas<OnCpu, OnGpu>{std::forward<Cpu>(on_cpu),
                                                       std::forward<Gpu>(on_gpu)},
                    detail::no_extra{}, {}, as_listed);
    }

    template <typename Kind, typename Given, typename Extra, typename Adjust>
    void submit(const site &where, Given &&function, const Extra &extra,
                const detail::hidden_accesses &hidden, const Adjust &adjust) const {
        detail::unpack(accesses_, [&](const Accesses &...uses) {
            detail::submit<Kind>(options_, where, std::forward<Given>(function), extra, hidden,
                                 adjust(uses)...);
        });
    }

    list accesses_;
    detail::task_options options_;
};

/* Begins a task with its list of accesses: `rigel::task(read(x), update(y)).run(lambda);` */
template <typename... Uses> [[nodiscard]] auto task(const Uses &...uses) {
    constexpr bool are_accesses = (detail::names_access<Uses> && ...);
    static_assert(are_accesses, "rigel::task takes only accesses, such as read(x), write(x) and "
                                "update(x); give the lambda to .run()");
    if constexpr (are_accesses)
        return task_builder<std::decay_t<decltype(detail::access_of(uses))>...>(
            detail::access_of(uses)...);
    else
        return task_builder<detail::wrong_access>({});
}

} // namespace RIGEL_CPP_FLAVOR
} // namespace rigel

#undef RIGEL_CPP_FLAVOR

#endif
