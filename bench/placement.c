/* Do CPUs and a GPU together keep up with the better of them alone? Each workload starts and ends
 * in host memory, on a fresh runtime, whose first round is shown apart: it has no timings yet. */
#include "vector_scale/vector_scale.h"

#include "bench.h"
#include "mixed.h"

#include <cuda_runtime_api.h>

enum {
    PIECES = 128,
    PIECE_LENGTH = 1 << 22, /* 16 MiB */
    MIXED_ITEMS = 64,
    MIXED_PASSES = 10,
    TURNS = 5,
    ROUNDS = 3
};

static const size_t length = (size_t)PIECES * PIECE_LENGTH;

struct workload {
    const char *name;
    double (*run)(const struct workload *workload); /* checks the result, and returns seconds */
    float *x;
    int passes;
    bool waits; /* after each pass */
};

static float first_value(size_t index) {
    return 1 + (float)(index % 1021);
}

/* Each run changes the sign of the vector, and nothing else. */
static double run_scale(const struct workload *workload) {
    float sign = -workload->x[0];
    rigel_handle pieces[PIECES];
    double start = seconds_now();
    for (size_t i = 0; i < PIECES; i++)
        must(rigel_register_vector(&pieces[i], NULL, workload->x + i * PIECE_LENGTH, PIECE_LENGTH,
                                   sizeof(float)));
    for (int pass = 0; pass < workload->passes; pass++) {
        float factor = pass == 0 ? -1 : pass % 2 ? 2 : 0.5F;
        for (size_t i = 0; i < PIECES; i++)
            must(rigel_submit(&vector_scale, .data = {RIGEL_RW(pieces[i])},
                              .arg = RIGEL_VALUE(factor)));
        if (workload->waits)
            must(rigel_wait_all());
    }
    for (size_t i = 0; i < PIECES; i++)
        must(rigel_unregister(pieces[i]));
    double seconds = seconds_now() - start;
    for (size_t i = 0; i < length; i += 1009)
        require(workload->x[i] == sign * first_value(i), "an element is wrong");
    return seconds;
}

static double run_mixed(const struct workload *workload) {
    static uint32_t expected[2]; /* of item 0, from the first run, which is on the CPUs */
    const rigel_codelet *codelets[2] = {&wide_work, &serial_work};
    uint32_t *data = (uint32_t *)(void *)workload->x;
    rigel_handle items[2 * MIXED_ITEMS];
    for (size_t i = 0; i < COUNT_OF(items) * MIXED_LENGTH; i++)
        data[i] = (uint32_t)(i % MIXED_LENGTH);
    double start = seconds_now();
    for (size_t i = 0; i < COUNT_OF(items); i++)
        must(rigel_register_vector(&items[i], NULL, data + i * MIXED_LENGTH, MIXED_LENGTH,
                                   sizeof *data));
    for (int pass = 0; pass < MIXED_PASSES; pass++)
        for (size_t i = 0; i < COUNT_OF(items); i++)
            must(rigel_submit(codelets[i % 2], .data = {RIGEL_RW(items[i])}));
    for (size_t i = 0; i < COUNT_OF(items); i++)
        must(rigel_unregister(items[i]));
    double seconds = seconds_now() - start;
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        uint32_t last = data[(i + 1) * MIXED_LENGTH - 1];
        expected[i % 2] = expected[i % 2] ? expected[i % 2] : last;
        require(last == expected[i % 2], "the workers disagree");
    }
    return seconds;
}

static const rigel_config configs[] = {
    {.cuda_count = RIGEL_NONE}, {.cpu_workers = RIGEL_NONE}, {0}};

/* The settings take turns, since the machine's speed drifts. One that is far behind runs once. */
static void compare(const struct workload *workload) {
    double firsts[COUNT_OF(configs)][TURNS], laters[COUNT_OF(configs)][TURNS * ROUNDS];
    size_t turns[COUNT_OF(configs)] = {0}, rounds[COUNT_OF(configs)] = {0};
    for (size_t step = 0; step < TURNS * COUNT_OF(configs); step++) {
        size_t c = step % COUNT_OF(configs);
        if (turns[c] && firsts[c][0] > 0.3)
            continue;
        must(rigel_init(&configs[c]));
        firsts[c][turns[c]++] = workload->run(workload);
        for (int round = 0; round < (firsts[c][0] > 0.3 ? 1 : ROUNDS); round++)
            laters[c][rounds[c]++] = workload->run(workload);
        must(rigel_shutdown());
    }
    double first[COUNT_OF(configs)], later[COUNT_OF(configs)];
    printf("  %-26s", workload->name);
    for (size_t c = 0; c < COUNT_OF(configs); c++) {
        first[c] = median(firsts[c], turns[c]);
        later[c] = median(laters[c], rounds[c]);
        printf(" %7.1f (%7.1f)", 1e3 * later[c], 1e3 * first[c]);
    }
    printf("  %.2f (%.2f)\n", later[2] / (later[0] < later[1] ? later[0] : later[1]),
           first[2] / (first[0] < first[1] ? first[0] : first[1]));
    fflush(stdout);
}

int main(void) {
    struct cudaDeviceProp card;
    float *pinned, *pageable = malloc(length * sizeof(float));
    require(!cudaGetDeviceProperties(&card, 0) &&
                !cudaMallocHost((void **)&pinned, length * sizeof(float)) && pageable,
            "there is no GPU, or no memory");
    for (size_t i = 0; i < length; i++)
        pinned[i] = pageable[i] = first_value(i);
    const struct workload workloads[] = {
        {"one pass, pinned", run_scale, pinned, 1, false},
        {"one pass, pageable", run_scale, pageable, 1, false},
        {"51 passes, pinned", run_scale, pinned, 51, false},
        {"51 passes, with waits", run_scale, pinned, 51, true},
        {"mixed codelets", run_mixed, pinned, 0, false},
    };
    printf("Placement on %s, in ms: median (first round)\n  %-26s %17s %17s %17s  both / "
           "better alone\n",
           card.name, "", "CPUs", "GPU", "both");
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        compare(&workloads[i]);
    free(pageable);
    return 0;
}
