// y += a * x, a hundred times, on whichever workers suit. A task then checks y against a limit,
// which is the first argument: `saxpy 100` shows its exception coming out of the wait.
#include <rigel.hpp>

#include <algorithm>
#include <iostream>
#include <string>

using in = rigel::view<const float>;
using out = rigel::view<float>;

static void saxpy(float a, const rigel::data<float> &x, rigel::data<float> &y) {
    rigel::task(read(x), update(y))
        .name("saxpy")
        .parallel_for(y,
                      [a] RIGEL_HOST_DEVICE(rigel::index i, in xs, out ys) { ys[i] += a * xs[i]; });
}

// The task runs after this has returned.
static void check_bound(const rigel::data<float> &y, float limit) {
    rigel::task(read(y)).name("bound").run([limit](in values) {
        if (*std::max_element(values.begin(), values.end()) > limit)
            throw std::range_error("an element is above the limit");
    });
}

static void print_workers() {
    for (int i = 0; i < rigel_worker_count(); i++) {
        rigel_worker_info worker;
        rigel::check(rigel_get_worker(i, &worker));
        if (worker.tasks > 0)
            std::cout << worker.name << " ran " << worker.tasks << '\n';
    }
}

static void run(float limit) {
    const size_t count = 1 << 16;
    rigel::runtime runtime;
    rigel::data x(std::vector<float>(count, 2), "x"), y(std::vector<float>(count, 1), "y");

    for (int step = 1; step <= 100; step++)
        saxpy(static_cast<float>(step), x, y);
    check_bound(y, limit);
    rigel::wait();

    rigel::hold result(read(y));
    auto [least, most] = std::minmax_element(result.begin(), result.end());
    std::cout << "y lies between " << *least << " and " << *most << '\n';
    print_workers();
}

int main(int argc, char **argv) try {
    run(argc > 1 ? std::stof(argv[1]) : 1e6F);
} catch (const std::range_error &) {
    std::cerr << "saxpy: " << rigel::last_failure() << '\n'; // this also names the task
    return 1;
} catch (const std::exception &thrown) {
    std::cerr << "saxpy: " << thrown.what() << '\n';
    return 1;
}
