/* Preconditioned conjugate gradients for Poisson's equation on a square grid that is cut into
 * strips. It solves A x = 1, where A is the five-point stencil and the boundary is zero.
 *
 *     cg [SIDE [MOST_ITERATIONS]]
 *
 * Plain code then checks the residual, and the exit status is 1 if it is too large.
 */
#include "cells.h"
#include "codelets.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    STRIPS = 4,
    LARGEST_SIDE = 2048
};

static const double TOLERANCE = 1e-7; /* of the residual, relative to the right-hand side */

/* The neighbours' weight in A, and in 8 I - A. The latter is the start of the Neumann series for
 * the inverse of A, up to a factor, and as a preconditioner it halves the iterations. */
static const double POISSON = -1, PRECONDITIONER = 1;

typedef struct grid {
    rigel_handle strip[STRIPS];
    rigel_handle halo[STRIPS]; /* each strip with the row before it and the row after it */
} grid;

static void must(rigel_status status) {
    if (status == RIGEL_OK)
        return;
    fprintf(stderr, "cg: %s\n", rigel_error_message());
    exit(EXIT_FAILURE);
}

/* With no `cells`, Rigel allocates the memory. */
static grid register_grid(const char *name, double *cells, size_t side) {
    rigel_handle whole;
    grid pieces;
    must(rigel_register_matrix(&whole, name, cells, side, side, side, sizeof(double)));
    must(rigel_partition(whole, pieces.strip, &(rigel_grid){.parts = {1, STRIPS}}));
    for (int s = 0; s < STRIPS; s++)
        must(rigel_halo(&pieces.halo[s], pieces.strip[s], 0, 1, 0));

    /* For RIGEL_CHECK. Where a cell's terms cancel, rounding is all that is left to compare. */
    must(rigel_set_type(whole, RIGEL_DOUBLE));
    must(rigel_set_tolerance(whole, 1e-9));
    return pieces;
}

static rigel_handle register_sum(const char *name) {
    rigel_handle sum;
    must(rigel_register_variable(&sum, name, NULL, sizeof(double)));
    must(rigel_set_reduction(sum, RIGEL_SUM, RIGEL_DOUBLE));
    return sum;
}

static void stencil(grid y, double weight, grid x) {
    for (int s = 0; s < STRIPS; s++) {
        stencil_settings with = {.weight = weight, .rows_before = s > 0 ? 1 : 0};
        must(rigel_submit(&cg_stencil, .data = {RIGEL_W(y.strip[s]), RIGEL_R(x.halo[s])},
                          .arg = RIGEL_VALUE(with)));
    }
}

static void dot(rigel_handle sum, grid x, grid y) {
    must(rigel_discard(sum)); /* or the reduction would add to the previous value */
    for (int s = 0; s < STRIPS; s++)
        must(rigel_submit(&cg_dot,
                          .data = {RIGEL_R(x.strip[s]), RIGEL_R(y.strip[s]), RIGEL_REDUCE(sum)}));
}

/* The scalars are operands and not arguments, so the program does not wait for them. */
static void axpy(grid y, double sign, rigel_handle numerator, rigel_handle denominator, grid x) {
    for (int s = 0; s < STRIPS; s++)
        must(rigel_submit(&cg_axpy,
                          .data = {RIGEL_RW(y.strip[s]), RIGEL_R(x.strip[s]), RIGEL_R(numerator),
                                   RIGEL_R(denominator)},
                          .arg = RIGEL_VALUE(sign)));
}

static double wait_for(rigel_handle sum) {
    rigel_buffer buffer;
    must(rigel_acquire(sum, RIGEL_READ, &buffer));
    double value = *(const double *)buffer.ptr;
    must(rigel_release(sum));
    return value;
}

/* x starts as zero and r as the right-hand side. Returns the number of iterations. */
static size_t solve(grid x, grid r, size_t side, size_t most_iterations) {
    grid p = register_grid("p", NULL, side), q = register_grid("q", NULL, side);
    grid z = register_grid("z", NULL, side);
    rigel_handle rz = register_sum("r.z"), next_rz = register_sum("next r.z");
    rigel_handle pq = register_sum("p.q"), rr = register_sum("r.r");

    dot(rr, r, r);
    stencil(p, PRECONDITIONER, r);
    dot(rz, r, p);
    double target = TOLERANCE * sqrt(wait_for(rr));

    /* The only wait is for r.r, and the tasks submitted after it keep the workers busy. */
    size_t iterations = 0;
    for (; iterations < most_iterations && sqrt(wait_for(rr)) > target; iterations++) {
        stencil(q, POISSON, p);
        dot(pq, p, q);
        axpy(r, -1, rz, pq, q);
        dot(rr, r, r);
        axpy(x, 1, rz, pq, p);
        stencil(z, PRECONDITIONER, r);
        dot(next_rz, r, z);
        axpy(z, 1, next_rz, rz, p);

        /* z is now the next direction. Handles are values, so swapping them moves no data. */
        grid spare_grid = p;
        p = z;
        z = spare_grid;
        rigel_handle spare_sum = rz;
        rz = next_rz;
        next_rz = spare_sum;
    }
    return iterations;
}

/* |1 - A x| / |1|, with none of the solver's code. */
static double residual_of(const double *x, size_t side) {
    double squares = 0;
    for (size_t k = 0; k < side * side; k++) {
        size_t i = k % side, j = k / side;
        double r = 1 - 4 * x[k] + (i > 0 ? x[k - 1] : 0) + (i + 1 < side ? x[k + 1] : 0) +
                   (j > 0 ? x[k - side] : 0) + (j + 1 < side ? x[k + side] : 0);
        squares += r * r;
    }
    return sqrt(squares) / (double)side;
}

static size_t parse(const char *text, const char *what, long least, long most) {
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < least || value > most) {
        fprintf(stderr, "cg: %s must be a whole number from %ld to %ld, not \"%s\"\n", what, least,
                most, text);
        exit(2);
    }
    return (size_t)value;
}

int main(int argc, char **argv) {
    if (argc > 3) {
        fprintf(stderr, "usage: cg [SIDE [MOST_ITERATIONS]]\n");
        return 2;
    }
    size_t side = argc > 1 ? parse(argv[1], "SIDE", STRIPS, LARGEST_SIDE) : 256;
    size_t most_iterations = argc > 2 ? parse(argv[2], "MOST_ITERATIONS", 1, 1000000) : 4 * side;

    size_t cells = side * side;
    double *x = calloc(2 * cells, sizeof *x);
    if (!x) {
        perror("cg");
        return EXIT_FAILURE;
    }
    double *r = x + cells;
    for (size_t k = 0; k < cells; k++)
        r[k] = 1;

    must(rigel_init(NULL));
    size_t iterations =
        solve(register_grid("x", x, side), register_grid("r", r, side), side, most_iterations);
    must(rigel_shutdown()); /* which brings x home */

    /* Rounding lets the true residual drift from the one that the solver updates. */
    double residual = residual_of(x, side);
    bool is_solved = residual <= 2 * TOLERANCE;
    printf("%s after %zu iterations: the residual is %.1e\n", is_solved ? "Solved" : "Not solved",
           iterations, residual);
    free(x);
    return is_solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
