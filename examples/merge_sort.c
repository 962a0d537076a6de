/* Sorts random numbers with tasks inside tasks, and checks the result.
 *
 *     merge_sort [N [SMALLEST]]
 *
 * A body cuts its data in two, submits a child on each half, waits for them, and merges. Up to
 * SMALLEST numbers are sorted by one task.
 */
#include <rigel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A body gets its data as memory. To cut that, it needs the handle too. */
struct job {
    rigel_handle numbers;
    size_t smallest;
};

static rigel_status submit_sort(struct job job);

static int compare(const void *one, const void *other) {
    uint32_t a = *(const uint32_t *)one, b = *(const uint32_t *)other;
    return (a > b) - (a < b);
}

static int merge(uint32_t *x, size_t middle, size_t n) {
    uint32_t *left = malloc(middle * sizeof *left);
    if (!left)
        return rigel_fail("out of memory for a merge");
    memcpy(left, x, middle * sizeof *left);
    for (size_t i = 0, j = middle, next = 0; i < middle; next++)
        x[next] = j < n && x[j] < left[i] ? x[j++] : left[i++];
    free(left);
    return 0;
}

static int sort_cpu(const rigel_call *call) {
    const struct job *job = call->arg;
    uint32_t *x = call->data[0].ptr;
    size_t n = call->data[0].nx;
    if (n <= job->smallest) {
        qsort(x, n, sizeof *x, compare);
        return 0;
    }
    rigel_handle halves[2];
    if (rigel_partition(job->numbers, halves, &(rigel_grid){.parts = {2}}) ||
        submit_sort((struct job){halves[0], job->smallest}) ||
        submit_sort((struct job){halves[1], job->smallest}) || rigel_wait_children() ||
        rigel_unpartition(halves[0]))
        return rigel_fail(rigel_error_message());
    return merge(x, (n + 1) / 2, n); /* the first half has taken the remainder */
}

static rigel_status submit_sort(struct job job) {
    static const rigel_codelet sort = {.name = "sort", .cpu = sort_cpu};
    return rigel_submit(&sort, .data = {RIGEL_RW(job.numbers)}, .arg = RIGEL_VALUE(job));
}

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "merge_sort: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

static size_t size_argument(const char *word) {
    char *end;
    long value = strtol(word, &end, 10);
    if (!*end && value > 0 && value < 1 << 30)
        return (size_t)value;
    fprintf(stderr, "usage: merge_sort [N [SMALLEST]], with positive whole numbers; not %s\n",
            word);
    exit(2);
}

int main(int argc, char **argv) {
    size_t n = argc > 1 ? size_argument(argv[1]) : 1000000;
    struct job job = {.smallest = argc > 2 ? size_argument(argv[2]) : 8192};
    uint32_t *x = malloc(2 * n * sizeof *x), random = 1;
    if (!x) {
        fprintf(stderr, "merge_sort: out of memory for %zu numbers\n", n);
        return EXIT_FAILURE;
    }
    uint32_t *wanted = x + n;
    for (size_t i = 0; i < n; i++)
        wanted[i] = x[i] = random = random * 1664525 + 1013904223;
    qsort(wanted, n, sizeof *wanted, compare);

    must(rigel_init(NULL));
    must(rigel_register_vector(&job.numbers, "numbers", x, n, sizeof *x));
    must(rigel_set_type(job.numbers, RIGEL_INT32)); /* for RIGEL_CHECK */
    must(submit_sort(job));
    must(rigel_unregister(job.numbers));
    must(rigel_shutdown());

    bool is_right = memcmp(x, wanted, n * sizeof *x) == 0;
    printf("%zu numbers are %s\n", n, is_right ? "sorted" : "WRONG");
    free(x);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
