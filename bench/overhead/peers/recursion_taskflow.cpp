/* The recursive programs on Taskflow's task groups, with TASKFLOW_WORKERS workers. Each closure is
 * narrow enough for std::function to keep it without allocating. */
#include <taskflow/taskflow.hpp>

#include "../../bench.h"
#include "../recursion.h"

#include <optional>

static std::optional<tf::Executor> executor;

static uint64_t fib_task(int n) {
    if (n < 2)
        return n;
    uint64_t first = 0, second = 0;
    tf::TaskGroup children = executor->task_group();
    children.silent_async([&first, n] { first = fib_task(n - 1); });
    children.silent_async([&second, n] { second = fib_task(n - 2); });
    children.corun();
    return first + second;
}

static void sort_task(uint32_t *numbers, size_t count) {
    if (count <= SORT_CUT_OFF)
        return sort_leaf(numbers, count);
    tf::TaskGroup children = executor->task_group();
    children.silent_async([=] { sort_task(numbers, count / 2); });
    children.silent_async([=] { sort_task(numbers + count / 2, count - count / 2); });
    children.corun();
    merge_halves(numbers, count);
}

static uint64_t search_task(uint64_t seed) {
    uint64_t state = node_state(seed), sizes[BRANCHES];
    if (is_leaf(state))
        return 1;
    tf::TaskGroup children = executor->task_group();
    for (int i = 0; i < BRANCHES; i++)
        children.silent_async([size = &sizes[i], seed = state + i] { *size = search_task(seed); });
    children.corun();
    return tree_size(sizes);
}

static uint64_t fib(int n) {
    return executor->async([=] { return fib_task(n); }).get();
}

static void sort(uint32_t *numbers, size_t count) {
    executor->async([=] { sort_task(numbers, count); }).get();
}

static uint64_t search(uint64_t seed) {
    return executor->async([=] { return search_task(seed); }).get();
}

static void start() {
    executor.emplace(
        count_from_environment("TASKFLOW_WORKERS", std::thread::hardware_concurrency()));
}

static void stop() {
    executor.reset();
}

int main(int argc, char **argv) {
    static const fork_join taskflow = {
        .start = start, .stop = stop, .fib = fib, .sort = sort, .search = search};
    return measure_recursion(&taskflow, argc, argv);
}
