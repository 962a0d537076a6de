/* A square plate cools through its edges. Each step reads the halos of one array's stripes and
 * writes the stripes of another, and a reduction then finds the highest temperature.
 *
 * The plate starts as a product of sines, which each step only scales by a known factor. The exit
 * status is 1 if a cell or the last peak differs from that.
 */
#include "cells.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SIDE = 63, /* odd, so that one cell is at the centre */
    STRIPES = 4,
    STEPS = 50
};

static const double PI = 3.14159265358979323846, TOLERANCE = 1e-12;

/* Data: W a stripe, R its halo in the other array. Argument: the halo's rows before the stripe. */
static int diffuse_cpu(const rigel_call *call) {
    const rigel_buffer *next = &call->data[0], *halo = &call->data[1];
    size_t rows_before = *(const size_t *)call->arg;
    for (size_t j = 0; j < next->ny; j++)
        for (size_t i = 0; i < next->nx; i++)
            *cell(next, i, j) = diffused(halo, i, rows_before + j);
    return 0;
}

/* Data: R a stripe, REDUCE the peak. */
static int peak_cpu(const rigel_call *call) {
    const rigel_buffer *stripe = &call->data[0];
    double *peak = call->data[1].ptr;
    for (size_t j = 0; j < stripe->ny; j++)
        for (size_t i = 0; i < stripe->nx; i++)
            *peak = fmax(*peak, *cell(stripe, i, j));
    return 0;
}

#ifdef HAVE_CUDA
extern const rigel_cuda_body heat_diffuse_cuda, heat_peak_cuda;
#define IF_CUDA(body) (body)
#else
#define IF_CUDA(body) NULL
#endif

static const rigel_codelet diffuse = {
    .name = "diffuse", .cpu = diffuse_cpu, .cuda = IF_CUDA(&heat_diffuse_cuda)};
static const rigel_codelet find_peak = {
    .name = "peak", .cpu = peak_cpu, .cuda = IF_CUDA(&heat_peak_cuda)};

typedef struct plate {
    rigel_handle stripe[STRIPES], halo[STRIPES];
} plate;

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "heat: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

static plate register_plate(const char *name, double *cells) {
    rigel_handle whole;
    plate pieces;
    must(rigel_register_matrix(&whole, name, cells, SIDE, SIDE, SIDE, sizeof *cells));
    must(rigel_set_type(whole, RIGEL_DOUBLE)); /* for RIGEL_CHECK */
    must(rigel_partition(whole, pieces.stripe, &(rigel_grid){.parts = {1, STRIPES}}));
    for (int s = 0; s < STRIPES; s++)
        must(rigel_halo(&pieces.halo[s], pieces.stripe[s], 0, 1, 0));
    return pieces;
}

static void submit_step(const plate *next, const plate *old, rigel_handle peak) {
    must(rigel_discard(peak)); /* or the previous peak would count too */
    for (int s = 0; s < STRIPES; s++) {
        size_t rows_before = s > 0 ? 1 : 0; /* the first halo is clipped at the plate's edge */
        must(rigel_submit(&diffuse, .data = {RIGEL_W(next->stripe[s]), RIGEL_R(old->halo[s])},
                          .arg = RIGEL_VALUE(rows_before)));
        must(rigel_submit(&find_peak, .data = {RIGEL_R(next->stripe[s]), RIGEL_REDUCE(peak)}));
    }
}

static double exact(int k, int steps) {
    double angle = PI / (SIDE + 1);
    int i = k % SIDE, j = k / SIDE;
    return pow(1 - 4 * RATE * (1 - cos(angle)), steps) * sin((i + 1) * angle) *
           sin((j + 1) * angle);
}

int main(void) {
    static double cells[2][SIDE * SIDE];
    for (int k = 0; k < SIDE * SIDE; k++)
        cells[0][k] = exact(k, 0);

    double highest = 0;
    rigel_handle peak;
    must(rigel_init(NULL));
    must(rigel_register_variable(&peak, "peak", &highest, sizeof highest));
    must(rigel_set_reduction(peak, RIGEL_MAX, RIGEL_DOUBLE));
    plate plates[2] = {register_plate("even", cells[0]), register_plate("odd", cells[1])};
    for (int step = 1; step <= STEPS; step++)
        submit_step(&plates[step % 2], &plates[1 - step % 2], peak);
    must(rigel_shutdown()); /* which brings the plates and the peak home */

    bool is_right = fabs(highest - exact(SIDE * SIDE / 2, STEPS)) <= TOLERANCE;
    for (int k = 0; k < SIDE * SIDE; k++)
        is_right = is_right && fabs(cells[STEPS % 2][k] - exact(k, STEPS)) <= TOLERANCE;
    printf("%s after %d steps: the peak is %.6f\n", is_right ? "Right" : "Wrong", STEPS, highest);
    return is_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
