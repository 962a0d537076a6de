/* Scales a long vector in pieces on whatever workers there are, checks every element, and shows
 * where the tasks ran. */
#include "vector_scale/vector_scale.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    PIECES = 64,
    PIECE_LENGTH = (1 << 18) + 3, /* odd, so that the pieces start at every alignment */
    PASSES = 10
};

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "demo: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

static float first_value(size_t index) {
    return 1 + (float)(index % 1009);
}

static float factor_of(int pass) {
    return 1 + (float)(pass + 1) / 64;
}

static void scale_in_pieces(float *x) {
    rigel_handle pieces[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        must(rigel_register_vector(&pieces[i], "piece", x + i * PIECE_LENGTH, PIECE_LENGTH,
                                   sizeof *x));
        must(rigel_set_type(pieces[i], RIGEL_FLOAT));
    }
    for (int pass = 0; pass < PASSES; pass++) {
        float factor = factor_of(pass);
        for (size_t i = 0; i < PIECES; i++)
            must(rigel_submit(&vector_scale, .data = {RIGEL_RW(pieces[i])},
                              .arg = RIGEL_VALUE(factor)));
    }
    for (size_t i = 0; i < PIECES; i++)
        must(rigel_unregister(pieces[i]));
}

/* Multiplication rounds alike on every worker, so the comparison is exact. */
static size_t count_wrong(const float *x, size_t length) {
    size_t wrong = 0;
    for (size_t i = 0; i < length; i++) {
        float expected = first_value(i);
        for (int pass = 0; pass < PASSES; pass++)
            expected *= factor_of(pass);
        wrong += x[i] != expected;
    }
    return wrong;
}

static void show_workers(void) {
    for (int i = 0; i < rigel_worker_count(); i++) {
        rigel_worker_info worker;
        rigel_device_info device = {.model = "CPU core"};
        must(rigel_get_worker(i, &worker));
        if (worker.device >= 0)
            must(rigel_get_device(worker.device, &device));
        printf("  %-8s %4llu tasks  %s\n", worker.name, (unsigned long long)worker.tasks,
               device.model);
    }
}

int main(void) {
    size_t length = (size_t)PIECES * PIECE_LENGTH;
    void *memory;
    must(rigel_init(NULL));
    must(rigel_alloc(&memory, length * sizeof(float)));
    float *x = memory;
    for (size_t i = 0; i < length; i++)
        x[i] = first_value(i);

    scale_in_pieces(x);

    size_t wrong = count_wrong(x, length);
    printf("Scaled %zu floats %d times, in %d tasks:\n", length, PASSES, PIECES * PASSES);
    show_workers();
    if (wrong)
        printf("%zu elements are WRONG.\n", wrong);
    else
        printf("Every element is right.\n");
    must(rigel_free(memory));
    must(rigel_shutdown());
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
