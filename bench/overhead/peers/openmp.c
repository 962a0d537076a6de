/* The shapes as OpenMP tasks with `depend` clauses. One thread of the team submits them all. */
#include "../shapes.h"

static void submit_update(int cell, uint64_t serial) {
#pragma omp task depend(inout : cells[cell])
    update_cell(cell, serial);
}

static void submit_stencil(int cell, int left, int middle, int right, uint64_t serial) {
#pragma omp task depend(inout : cells[cell]) depend(in : cells[left], cells[middle], cells[right])
    stencil_cell(cell, left, middle, right, serial);
}

static void submit_receive(int cell, uint64_t serial) {
#pragma omp task depend(inout : cells[cell]) depend(in : cells[SOURCE])
    receive_cell(cell, serial);
}

static void submit_gather(uint64_t serial) {
#pragma omp task depend(inout : cells[SOURCE]) depend(iterator(i = 0 : WIDTH), in : cells[i])
    gather_cells(serial);
}

static void submit_parent(int cell, uint64_t children) {
#pragma omp task
    for (uint64_t serial = 0; serial < children; serial++)
        submit_update(cell, serial);
}

static void run(void (*submit_all)(void)) {
#pragma omp parallel
#pragma omp master
    submit_all();
}

int main(int argc, char **argv) {
    static const struct runtime openmp = {
        .run = run,
        .submit = {submit_update, submit_stencil, submit_receive, submit_gather, submit_parent}};
    return measure_shape(&openmp, argc, argv);
}
