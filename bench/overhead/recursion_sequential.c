/* The recursive programs as plain calls, which shows what the work costs without tasks. */
#include "recursion.h"

static uint64_t fib(int n) {
    return n < 2 ? (uint64_t)n : fib(n - 1) + fib(n - 2);
}

static uint64_t search(uint64_t seed) {
    uint64_t state = node_state(seed), sizes[BRANCHES];
    if (is_leaf(state))
        return 1;
    for (uint64_t i = 0; i < BRANCHES; i++)
        sizes[i] = search(state + i);
    return tree_size(sizes);
}

int main(int argc, char **argv) {
    static const struct fork_join calls = {.fib = fib, .sort = sort_leaf, .search = search};
    return measure_recursion(&calls, argc, argv);
}
