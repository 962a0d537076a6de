/* The recursive programs as OpenMP tasks. One thread of the team makes the first call. */
#include "../recursion.h"

static uint64_t fib_task(int n) {
    if (n < 2)
        return (uint64_t)n;
    uint64_t first = 0, second = 0;
#pragma omp task shared(first)
    first = fib_task(n - 1);
#pragma omp task shared(second)
    second = fib_task(n - 2);
#pragma omp taskwait
    return first + second;
}

static void sort_task(uint32_t *numbers, size_t count) {
    if (count <= SORT_CUT_OFF) {
        sort_leaf(numbers, count);
        return;
    }
#pragma omp task
    sort_task(numbers, count / 2);
#pragma omp task
    sort_task(numbers + count / 2, count - count / 2);
#pragma omp taskwait
    merge_halves(numbers, count);
}

static uint64_t search_task(uint64_t seed) {
    uint64_t state = node_state(seed), sizes[BRANCHES];
    if (is_leaf(state))
        return 1;
    for (uint64_t i = 0; i < BRANCHES; i++) {
#pragma omp task shared(sizes)
        sizes[i] = search_task(state + i);
    }
#pragma omp taskwait
    return tree_size(sizes);
}

static uint64_t fib(int n) {
    uint64_t result = 0;
#pragma omp parallel
#pragma omp master
    result = fib_task(n);
    return result;
}

static void sort(uint32_t *numbers, size_t count) {
#pragma omp parallel
#pragma omp master
    sort_task(numbers, count);
}

static uint64_t search(uint64_t seed) {
    uint64_t result = 0;
#pragma omp parallel
#pragma omp master
    result = search_task(seed);
    return result;
}

int main(int argc, char **argv) {
    static const struct fork_join openmp = {.fib = fib, .sort = sort, .search = search};
    return measure_recursion(&openmp, argc, argv);
}
