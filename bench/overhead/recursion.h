/* The recursive programs on which task runtimes are compared, and their sequential parts. A
 * runtime's program fills a `struct fork_join` and hands it to measure_recursion, which times and
 * checks it. In all three programs, each call is a task and waits for its children. */
#ifndef RIGEL_BENCH_RECURSION_H
#define RIGEL_BENCH_RECURSION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    SORT_CUT_OFF = 2048, /* a task with at most so many numbers has no children */
    BRANCHES = 8         /* the children of a node that is no leaf */
};

/* `start` and `stop` are not timed, and may be NULL. */
struct fork_join {
    void (*start)(void);
    void (*stop)(void);
    /* Has two children unless n < 2. */
    uint64_t (*fib)(int n);
    /* Calls sort_leaf, or has a child for each half and then calls merge_halves. */
    void (*sort)(uint32_t *numbers, size_t count);
    /* Counts the nodes of a tree. A node's state is the hash of its seed, and the seed of its i-th
     * child is that state plus i. */
    uint64_t (*search)(uint64_t seed);
};

int measure_recursion(const struct fork_join *runtime, int argc, char **argv);

/* Both take a part of the array that `sort` was given. Every count is a power of two. */
void sort_leaf(uint32_t *numbers, size_t count);
void merge_halves(uint32_t *numbers, size_t count);

uint64_t node_state(uint64_t seed);

/* One node in BRANCHES has children, so a subtree neither tends to grow nor to shrink. Most end at
 * once and a few are huge, and only a search can tell which. */
static inline bool is_leaf(uint64_t state) {
    return state > UINT64_MAX / BRANCHES;
}

static inline uint64_t tree_size(const uint64_t subtree_sizes[BRANCHES]) {
    uint64_t size = 1;
    for (int i = 0; i < BRANCHES; i++)
        size += subtree_sizes[i];
    return size;
}

#ifdef __cplusplus
}
#endif

#endif
