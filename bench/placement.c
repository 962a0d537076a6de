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
    ROUNDS = 7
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

static void compare(const struct workload *workload) {
    const rigel_config configs[] = {
        {.cuda_count = RIGEL_NONE}, {.cpu_workers = RIGEL_NONE}, {0}, {.sched = "eager"}};
    double first[COUNT_OF(configs)], usual[COUNT_OF(configs)];
    for (size_t c = 0; c < COUNT_OF(configs); c++) {
        double seconds[ROUNDS];
        must(rigel_init(&configs[c]));
        first[c] = workload->run(workload);
        size_t rounds = first[c] > 0.5 ? 1 : ROUNDS;
        for (size_t round = 0; round < rounds; round++)
            seconds[round] = workload->run(workload);
        usual[c] = median(seconds, rounds);
        must(rigel_shutdown());
    }
    printf("  %-26s", workload->name);
    for (size_t c = 0; c < COUNT_OF(configs); c++)
        printf(" %7.1f (%7.1f)", 1e3 * usual[c], 1e3 * first[c]);
    printf("  %.2f (%.2f)\n", usual[2] / (usual[0] < usual[1] ? usual[0] : usual[1]),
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
        {"101 passes, pinned", run_scale, pinned, 101, false},
        {"101 passes, with waits", run_scale, pinned, 101, true},
        {"mixed codelets", run_mixed, pinned, 0, false},
    };
    printf("Placement on %s, in ms: median (first round)\n  %-26s %17s %17s %17s %17s  both / "
           "better alone\n",
           card.name, "", "CPUs", "GPU", "both", "both, eager");
    for (size_t i = 0; i < COUNT_OF(workloads); i++)
        compare(&workloads[i]);
    free(pageable);
    return 0;
}
