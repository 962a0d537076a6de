/* The loops of rigel.hpp, on CPUs and devices. nvcc compiles this file if there is one. Each lambda
 * is a kernel to compile, so the tests share them. */
#include <cmath>

#include "common.hpp"

using rigel::view;
using std::vector;

namespace {

using cell = rigel::index;

#define DEVICES(count, settings)          \
    require_kernels();                    \
    set_devices(count, "256M", settings); \
    rigel::runtime runtime

void require_kernels() {
#ifndef __CUDACC__
    if (on_real_gpu)
        skip_test("needs the CUDA toolkit");
#endif
}

/* Adds a number to each cell of the box that tells which cell it is. */
void stamp(const rigel::piece<int, 3> &x, const rigel::box<3> &cells, int on, int base) {
    rigel::task(write(x)).on(on).parallel_for(
        cells, [base] RIGEL_HOST_DEVICE(cell i, cell j, int k, view<int, 3> v) {
            v(i, j, k) += base + static_cast<int>((i * v.extent(1) + j) * v.extent(2) + k);
        });
}

/* A loop that covers the inner cells of each dimension of more than two. */
void check_stamps(rigel::extents<3> shape, int on) {
    rigel::box<3> inner = {{}, shape};
    for (int d = 0; d < 3; d++)
        if (shape[d] > 2)
            inner.first[d]++, inner.last[d]--;
    vector<int> values(static_cast<size_t>(shape.product()), 1);
    stamp(rigel::data(values, shape), inner, on, 5);
    for (size_t number = 0; number < values.size(); number++) {
        bool is_inside = true;
        cell rest = static_cast<cell>(number);
        for (int d = 2; d >= 0; rest /= shape[d--])
            is_inside &= rest % shape[d] >= inner.first[d] && rest % shape[d] < inner.last[d];
        assert_int_equal(values[number], is_inside ? 6 + number : 1);
    }
}

void check_many_stamps(int on) {
    for (rigel::extents<3> shape :
         {rigel::extents(1, 1, 3), rigel::extents(5, 7, 300), rigel::extents(3000, 2, 1),
          rigel::extents(40, 600, 3), rigel::extents(3, 140, 33000), rigel::extents(17000, 5, 140)})
        check_stamps(shape, on);
}

template <typename Into> void add_up(const rigel::piece<double, 2> &x, const Into &into, int on) {
    rigel::task(read(x)).on(on).reduce(
        x, into,
        [] RIGEL_HOST_DEVICE(cell i, cell j, view<const double, 2> v) { return v(i, j) * 0.1; });
}

vector<double> random_values(cell count) {
    uint64_t seed = 20;
    vector<double> values(static_cast<size_t>(count));
    for (double &value : values)
        value = std::ldexp(static_cast<double>(random_below(&seed, 2001)) - 1000,
                           -static_cast<int>(random_below(&seed, 30)));
    return values;
}

void smooth(const rigel::piece<const int, 2> &from, const rigel::piece<int, 2> &to) {
    rigel::task(read(from), write(to))
        .parallel_for(to,
                      [] RIGEL_HOST_DEVICE(cell i, cell j, view<const int, 2> u, view<int, 2> v) {
                          int beyond = u.contains(i + 2, j - 1) ? u(i + 2, j - 1) : 1000;
                          v(i, j) = (u.or_zero(i - 2, j) + 2 * u.or_zero(i, j + 1) + 3 * beyond +
                                     static_cast<int>(5 * (v.origin(0) + i) + u.origin(1) + j)) %
                                    1009;
                      });
}

vector<int> smoothed(const vector<int> &u, int rows, int columns) {
    vector<int> v(u.size());
    auto at = [&](int i, int j, int outside) {
        return i >= 0 && i < rows && j >= 0 && j < columns ? u[i * columns + j] : outside;
    };
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            v[i * columns + j] =
                (at(i - 2, j, 0) + 2 * at(i, j + 1, 0) + 3 * at(i + 2, j - 1, 1000) + 5 * i + j) %
                1009;
    return v;
}

} // namespace

TEST(cores_share_a_loop_and_visit_each_cell_once) {
    RUNTIME("RIGEL_NCPU=3");
    await(rigel_idle_count() == 3);
    check_stamps({50, 50, 50}, rigel::cpu);
    assert_true(tasks_run_on(-1) > 1);
    check_many_stamps(rigel::cpu);
}

DEVICE_TEST(a_loop_visits_each_cell_of_its_box_once_and_keeps_the_rest) {
    DEVICES(1, "RIGEL_NCPU=1");
    check_many_stamps(rigel::gpu);
    vector<int> values(27, 1);
    stamp(rigel::data(values, rigel::extents(3, 3, 3)), {{0, 2, 0}, {3, 1, 3}}, rigel::gpu, 5);
    assert_true(values == vector<int>(27, 1));
    assert_int_equal(tasks_run_on(0), 7);
}

DEVICE_TEST(a_sum_has_the_same_bits_on_every_worker) {
    DEVICES(1, "RIGEL_NCPU=2");
    for (rigel::extents<2> shape : {rigel::extents(0, 5), rigel::extents(3, 5),
                                    rigel::extents(700, 9), rigel::extents(1100, 1030)}) {
        vector<double> values = random_values(shape.product());
        long double exact = std::accumulate(values.begin(), values.end(), 0.0L) / 10;
        rigel::data x(std::move(values), shape);
        rigel::scalar<double> on_cpu, on_gpu;
        add_up(x, sum(on_cpu), rigel::cpu);
        for (int round = 0; round < 10; round++)
            add_up(x, sum(on_gpu), rigel::gpu);
        assert_true(value_of(on_cpu) == value_of(on_gpu));
        assert_true(std::fabs(value_of(on_gpu) - static_cast<double>(exact)) < 1e-8);
    }
}

DEVICE_TEST(pieces_merge_their_sums_into_the_target) {
    DEVICES(2, "RIGEL_NCPU=1");
    rigel::data x(random_values(36000), rigel::extents(900, 40));
    rigel::partition stripes(x, {70, 1});
    rigel::scalar<double> whole, parts;
    add_up(x, sum(whole), rigel::cpu);
    double first = 0;
    for (int round = 0; round < 3; round++) {
        parts.discard();
        for (size_t s = 0; s < stripes.size(); s++)
            add_up(stripes[s], merge(sum(parts)),
                   round ? rigel::device(s * round / 4 % 2) : rigel::cpu);
        first = round ? first : value_of(parts);
        assert_true(value_of(parts) == first);
    }
    assert_true(std::fabs(first - value_of(whole)) < 1e-8);
    add_up(x, merge(sum(parts)), rigel::gpu);
    assert_true(value_of(parts) == first + value_of(whole));
}

DEVICE_TEST(minimum_and_maximum_pass_every_check) {
    DEVICES(1, "RIGEL_NCPU=0 RIGEL_CHECK=all");
    capture_stderr();
    vector<float> values(5000, -2);
    values[4321] = -7;
    values[17] = -1;
    rigel::data x(values);
    rigel::scalar<float> least;
    rigel::scalar<short> most;
    rigel::task(read(x)).reduce(
        x, minimum(least), [] RIGEL_HOST_DEVICE(size_t i, view<const float> v) { return v[i]; });
    rigel::task(read(x), read(least))
        .reduce(5000, maximum(most), [] RIGEL_HOST_DEVICE(int i, view<const float> v, float low) {
            return static_cast<short>(v[i] + low);
        });
    assert_true(value_of(least) == -7 && value_of(most) == -8);
    assert_string_equal(captured(), "");
}

TEST(a_nan_wins_a_minimum_and_a_loop_may_throw) {
    RUNTIME("");
    rigel::scalar<float> least;
    for (cell odd : {0, 300, 99999}) {
        auto term = [odd](cell i) { return i == odd ? NAN : 1.0F; };
        rigel::task().reduce(100000, minimum(least), term);
        assert_true(std::isnan(value_of(least)));
    }
    rigel::task().parallel_for(100000, [](cell i) {
        if (i == 77777)
            throw std::domain_error("that cell");
    });
    must_throw(std::domain_error, rigel::wait(), "that cell");
}

DEVICE_TEST(halos_are_indexed_as_their_pieces_and_replayed) {
    DEVICES(1, "RIGEL_NCPU=0");
    const int rows = 23, columns = 37;
    for (rigel::extents<2> parts :
         {rigel::extents(1, 1), rigel::extents(15, 1), rigel::extents(3, 4)}) {
        vector<int> values(size_t{rows} * columns);
        std::iota(values.begin(), values.end(), 0);
        vector<int> wanted = values;
        rigel::data<int, 2> u(values, {rows, columns}), v({rows, columns});
        rigel::partition us(u, parts, {2, 1}), vs(v, parts, {2, 1});
        auto two_steps = [&] {
            for (size_t p = 0; p < us.size(); p++)
                smooth(us.halo(p), vs[p]);
            for (size_t p = 0; p < us.size(); p++)
                smooth(vs.halo(p), us[p]);
        };
        two_steps();
        {
            rigel::recording steps(two_steps);
            for (int i = 0; i < 4; i++)
                steps.replay();
        }
        for (int step = 0; step < 10; step++)
            wanted = smoothed(wanted, rows, columns);
        rigel::hold result(read(u));
        assert_true(values == wanted);
        rigel::hold last(read(us(parts[0] - 1, parts[1] - 1)));
        assert_true(&last(0, 0) == &result(last.origin(0), last.origin(1)));
    }
}

DEVICE_TEST(one_function_serves_two_files_and_children) {
    DEVICES(1, "RIGEL_NCPU=1");
    rigel::data x(vector<int>(1000));
    rigel::data<double, 2> ones(vector<double>(1000, 10), {10, 100});
    rigel::scalar<double> total;
    rigel::task(read(ones), write(total))
        .on(rigel::cpu)
        .run([ones = ones.whole(), total = total.whole()](auto, auto) {
            add_up(ones, sum(total), rigel::gpu);
        });
    assert_true(value_of(total) == 1000);
    add_up(ones, sum(total), rigel::gpu);
    for (int i = 0; i < 500; i++)
        rigel::task(update(x)).on(rigel::gpu).parallel_for(x, add_one());
    add_one_from_the_host_file(x);
    for (int value : rigel::hold(read(x)))
        assert_int_equal(value, 501);
}

DEVICE_TEST(the_example_solvers_are_right) {
    require_kernels();
    set_devices(1, "64M", "RIGEL_NCPU=0");
    int status = 0;
    must_have(run_command(wrapped(built("examples/cpp/solvers")), &status), {"Both are right"});
    assert_int_equal(status, 0);
}

#ifdef __CUDACC__

static __global__ void triple_kernel(view<int> x) {
    x[threadIdx.x] *= 3;
}

static void triple(const rigel::piece<int> &x, unsigned threads, int on,
                   const std::shared_ptr<int> &token) {
    rigel::task(update(x)).name("triple").on(on).run(
        [](view<int> v) { std::for_each(v.begin(), v.end(), [](int &value) { value *= 3; }); },
        [threads, token](cudaStream_t stream, view<int> v) {
            triple_kernel<<<1, threads, 0, stream>>>(v);
        });
}

static void add_on_gpu_alone(const rigel::piece<int> &x, int amount) {
    rigel::task(update(x)).parallel_for(x, [amount] __device__(auto i, auto v) { v[i] += amount; });
}

TEST(a_lambda_stays_off_a_card_that_its_file_was_not_built_for) {
    RUNTIME("RIGEL_SIM=sm_35");
    capture_stderr();
    rigel::data x(vector<int>{1});
    rigel::data cube(vector<int>(27), rigel::extents(3, 3, 3));
    must_throw(rigel::error, stamp(cube, {}, rigel::gpu, 0), "loops.cpp:", "built only for");
    must_throw(rigel::error, triple(x, 1, rigel::gpu, nullptr), "built only for");
    must_throw(rigel::error, add_on_gpu_alone(x, 1), "built only for");
    triple(x, 1, 0, nullptr);
    assert_int_equal(rigel::hold(read(x))[0], 3);
    must_have(captured(), {"\"triple\" will run only on the CPUs"});
}

GPU_TEST(lambdas_on_a_stream_and_for_the_device_alone_keep_their_order) {
    DEVICES(1, "RIGEL_NCPU=1");
    auto token = std::make_shared<int>(0);
    rigel::data x(vector<int>(32, 1));
    rigel::task(write(x)).run_on_stream([](auto stream, auto v) {
        if (cudaMemsetAsync(v.data(), 0, v.size() * sizeof(int), stream) != cudaSuccess)
            throw std::runtime_error("no memset");
    });
    int wanted = 0;
    for (int i = 0; i < 10; i++, wanted = 3 * (wanted + i)) {
        add_on_gpu_alone(x, i + 1);
        triple(x, 32, i == 5 ? rigel::cpu : rigel::gpu, token);
    }
    assert_int_equal(rigel::hold(read(x))[31], wanted);
    triple(x, 2048, rigel::gpu, token);
    must_throw(rigel::error, rigel::wait(), "\"triple\"", "loops.cpp:", "CUDA error");
    rigel::task().run_on_stream([](cudaStream_t) { throw std::domain_error("on the stream"); });
    must_throw(std::domain_error, rigel::wait(), "on the stream");
    assert_int_equal(token.use_count(), 1);
}

#endif
