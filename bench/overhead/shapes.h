/* The graphs on which task runtimes are compared, and the bodies of their tasks. A runtime's
 * program fills a `struct runtime` and hands it to measure_shape, which times and checks it. */
#ifndef RIGEL_BENCH_SHAPES_H
#define RIGEL_BENCH_SHAPES_H

#include <stdalign.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    CELLS = 1024,
    WIDTH = 64,    /* of the stencil and the broadcast */
    SOURCE = WIDTH /* the cell that is broadcast to those before it, and gathers from them */
};

/* The data of one handle. It takes two cache lines, since processors fetch them in pairs. */
struct cell {
    alignas(128) uint64_t value;
};

extern struct cell cells[CELLS];

/* Each function submits one task, which reads and writes `cell` and reads the others. Tasks are
 * numbered by `serial`, which their bodies get by value. */
struct submitters {
    void (*update)(int cell, uint64_t serial);
    void (*stencil)(int cell, int left, int middle, int right, uint64_t serial);
    void (*receive)(int cell, uint64_t serial); /* reads SOURCE */
    void (*gather)(uint64_t serial);            /* updates SOURCE from the WIDTH cells before it */
    /* This task touches no data. It submits updates of `cell`, with serials from 0. */
    void (*parent)(int cell, uint64_t children);
    /* The same, but the task lists `cell` as data that it reads and writes. It may be NULL. */
    void (*listing_parent)(int cell, uint64_t children);
};

/* Only `run` is timed. The functions before it may be NULL. */
struct runtime {
    void (*start)(void);
    void (*stop)(void);
    void (*attach)(int cell_count);
    void (*detach)(int cell_count);
    void (*run)(void (*submit_all)(void)); /* calls it, and waits for every task */
    struct submitters submit;
};

int measure_shape(const struct runtime *runtime, int argc, char **argv);

extern long spin_rounds;
void spin(long rounds);

/* Updates do not commute, and no input cancels out, so a missed dependency changes the result. */
static inline uint64_t blend(uint64_t value, uint64_t input) {
    return ((value ^ value >> 29) + input) * 0x9e3779b97f4a7c15U;
}

static inline void update_body(uint64_t *cell, uint64_t input) {
    uint64_t result = blend(*cell, input);
    if (spin_rounds)
        spin(spin_rounds);
    *cell = result;
}

static inline void stencil_body(uint64_t *cell, uint64_t left, uint64_t middle, uint64_t right,
                                uint64_t serial) {
    update_body(cell, left + 3 * middle + 5 * right + serial);
}

static inline void receive_body(uint64_t *cell, uint64_t source, uint64_t serial) {
    update_body(cell, source + serial);
}

/* The same bodies for runtimes that hand a task no buffers. */
static inline void update_cell(int cell, uint64_t serial) {
    update_body(&cells[cell].value, serial);
}

static inline void stencil_cell(int cell, int left, int middle, int right, uint64_t serial) {
    stencil_body(&cells[cell].value, cells[left].value, cells[middle].value, cells[right].value,
                 serial);
}

static inline void receive_cell(int cell, uint64_t serial) {
    receive_body(&cells[cell].value, cells[SOURCE].value, serial);
}

static inline void gather_cells(uint64_t serial) {
    for (int i = 0; i < WIDTH; i++)
        serial = blend(serial, cells[i].value);
    update_cell(SOURCE, serial);
}

#ifdef __cplusplus
}
#endif

#endif
