/* Times a runtime on a recursive program and checks the result. The sequential parts are here too,
 * so that every runtime runs the same machine code. */
#include "recursion.h"

#include "../bench.h"

#include <string.h>

static const char usage[] =
    "usage: PROGRAM WORK LENGTH\n"
    "  WORK is fib, sort or search.\n"
    "  LENGTH is how long to repeat it, such as 0.2s. It runs at least once.\n"
    "  Prints the mean: ms for a sort, and otherwise ns per task.";

enum {
    FIB_30 = 832040,
    FIB_30_TASKS = 2692537,
    SORT_COUNT = 1 << 22,
    INSERTION_COUNT = 8, /* so few numbers are sorted by insertion */
    HASH_ROUNDS = 80,    /* for 100 to 200 ns a node */
    /* This tree is 1,856 nodes deep. recursion_sequential confirms its size. */
    TREE_SEED = 13422,
    TREE_NODES = 4073433
};

/* A merge uses the part of `spare` that lies where its numbers lie in `all_numbers`. */
static uint32_t all_numbers[SORT_COUNT], spare[SORT_COUNT];

static uint64_t scramble(uint64_t value, int rounds) {
    for (int i = 0; i < rounds; i++)
        value = ((value ^ value >> 29) + 1) * 0x9e3779b97f4a7c15U;
    return value;
}

uint64_t node_state(uint64_t seed) {
    return scramble(seed, HASH_ROUNDS);
}

void merge_halves(uint32_t *numbers, size_t count) {
    uint32_t *left = memcpy(spare + (numbers - all_numbers), numbers, count / 2 * sizeof *numbers);
    const uint32_t *left_end = left + count / 2, *right = numbers + count / 2;
    const uint32_t *right_end = numbers + count;
    while (left < left_end && right < right_end) {
        bool from_right = *right < *left;
        *numbers++ = from_right ? *right : *left;
        right += from_right;
        left += !from_right;
    }
    memcpy(numbers, left, (size_t)(left_end - left) * sizeof *numbers);
}

static void insertion_sort(uint32_t *numbers, size_t count) {
    for (size_t i = 1; i < count; i++) {
        uint32_t number = numbers[i];
        size_t place = i;
        for (; place > 0 && numbers[place - 1] > number; place--)
            numbers[place] = numbers[place - 1];
        numbers[place] = number;
    }
}

void sort_leaf(uint32_t *numbers, size_t count) {
    if (count <= INSERTION_COUNT) {
        insertion_sort(numbers, count);
        return;
    }
    sort_leaf(numbers, count / 2);
    sort_leaf(numbers + count / 2, count - count / 2);
    merge_halves(numbers, count);
}

/* The same for any order of the same numbers. */
static uint64_t checksum(void) {
    uint64_t sum = 0;
    for (size_t i = 0; i < SORT_COUNT; i++)
        sum += scramble(all_numbers[i], 2);
    return sum;
}

/* These three do the work once, check it, and return the seconds that it took. */

static double time_fib(const struct fork_join *runtime) {
    double start = seconds_now();
    uint64_t result = runtime->fib(30);
    double elapsed = seconds_now() - start;
    require(result == FIB_30, "fib(30) is wrong");
    return elapsed;
}

static double time_sort(const struct fork_join *runtime) {
    /* Writing to `spare` keeps its page faults out of the time. */
    for (size_t i = 0; i < SORT_COUNT; i++)
        spare[i] = all_numbers[i] = (uint32_t)(scramble(i, 3) >> 32);
    uint64_t before = checksum();
    double start = seconds_now();
    runtime->sort(all_numbers, SORT_COUNT);
    double elapsed = seconds_now() - start;
    for (size_t i = 1; i < SORT_COUNT; i++)
        require(all_numbers[i - 1] <= all_numbers[i], "the numbers are not in order");
    require(checksum() == before, "the sort has changed the numbers");
    return elapsed;
}

static double time_search(const struct fork_join *runtime) {
    double start = seconds_now();
    uint64_t nodes = runtime->search(TREE_SEED);
    double elapsed = seconds_now() - start;
    require(nodes == TREE_NODES, "the count of nodes differs from a sequential run's");
    return elapsed;
}

static const struct work {
    const char *name;
    double (*time)(const struct fork_join *runtime);
    double scale; /* from seconds to the figure that is printed */
} works[] = {
    {"fib", time_fib, 1e9 / FIB_30_TASKS},
    {"sort", time_sort, 1e3},
    {"search", time_search, 1e9 / TREE_NODES},
};

int measure_recursion(const struct fork_join *runtime, int argc, char **argv) {
    require(argc == 3, usage);
    const struct work *work = NULL;
    for (size_t i = 0; i < COUNT_OF(works); i++)
        if (strcmp(argv[1], works[i].name) == 0)
            work = &works[i];
    char *unit = NULL;
    double length = strtod(argv[2], &unit);
    require(work && strcmp(unit, "s") == 0 && length >= 0 && length <= 1e6, usage);

    if (runtime->start)
        runtime->start();
    require(runtime->fib(24) == 46368, "fib(24) is wrong"); /* wakes the threads */
    double elapsed = 0;
    int runs = 0;
    do {
        elapsed += work->time(runtime);
        runs++;
    } while (elapsed < length);
    if (runtime->stop)
        runtime->stop();
    printf("%.2f\n", work->scale * elapsed / runs);
    return 0;
}
