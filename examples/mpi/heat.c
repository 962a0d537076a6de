/* Heat spreads round a ring of blocks, and the total stays. Any number of ranks prints the same.
 *
 *     mpirun -n 4 heat
 */
#include <rigel/mpi.h>

#include <stdio.h>
#include <stdlib.h>

enum {
    BLOCKS = 8,
    LENGTH = 16,
    STEPS = 200
};

static int light_cpu(const rigel_call *call) {
    double *cells = call->data[0].ptr;
    for (int i = 0; i < LENGTH; i++)
        cells[i] = *(const int *)call->arg == 0 ? 1 : 0;
    return 0;
}

static int spread_cpu(const rigel_call *call) {
    const double *left = call->data[0].ptr, *old = call->data[1].ptr, *right = call->data[2].ptr;
    double *cells = call->data[3].ptr;
    for (int i = 0; i < LENGTH; i++)
        cells[i] = ((i ? old[i - 1] : left[LENGTH - 1]) + 2 * old[i] +
                    (i + 1 < LENGTH ? old[i + 1] : right[0])) /
                   4;
    return 0;
}

static int measure_cpu(const rigel_call *call) {
    const double *cells = call->data[0].ptr;
    double *sums = call->data[1].ptr;
    for (int i = 0; i < LENGTH; i++) {
        sums[0] += cells[i];
        sums[1] += cells[i] * cells[i];
    }
    return 0;
}

static const rigel_codelet light = {.name = "light", .cpu = light_cpu};
static const rigel_codelet spread = {.name = "spread", .cpu = spread_cpu};
static const rigel_codelet measure = {.name = "measure", .cpu = measure_cpu};

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "heat: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

int main(void) {
    must(rigel_mpi_init(NULL));
    rigel_handle blocks[2][BLOCKS], sums;
    for (int b = 0; b < BLOCKS; b++) {
        for (int age = 0; age < 2; age++) {
            must(rigel_register_vector(&blocks[age][b], "block", NULL, LENGTH, sizeof(double)));
            must(rigel_mpi_set_owner(blocks[age][b], b * rigel_mpi_size() / BLOCKS));
        }
        must(rigel_mpi_submit(&light, .data = {RIGEL_W(blocks[0][b])}, .arg = RIGEL_VALUE(b)));
    }

    for (int step = 0; step < STEPS; step++) {
        const rigel_handle *old = blocks[step % 2], *next = blocks[1 - step % 2];
        for (int b = 0; b < BLOCKS; b++)
            must(rigel_mpi_submit(&spread,
                                  .data = {RIGEL_R(old[(b + BLOCKS - 1) % BLOCKS]), RIGEL_R(old[b]),
                                           RIGEL_R(old[(b + 1) % BLOCKS]), RIGEL_W(next[b])}));
    }

    must(rigel_register_vector(&sums, "sums", NULL, 2, sizeof(double)));
    must(rigel_set_reduction(sums, RIGEL_SUM, RIGEL_DOUBLE));
    must(rigel_mpi_set_owner(sums, 0));
    for (int b = 0; b < BLOCKS; b++)
        must(rigel_mpi_submit(&measure,
                              .data = {RIGEL_R(blocks[STEPS % 2][b]), RIGEL_REDUCE(sums)}));

    rigel_buffer result;
    must(rigel_mpi_acquire(sums, RIGEL_READ, &result));
    const double *totals = result.ptr;
    if (rigel_mpi_rank() == 0)
        printf("heat %.6f, sum of squares %.6f\n", totals[0], totals[1]);
    must(rigel_release(sums));
    must(rigel_mpi_shutdown());
    return 0;
}
