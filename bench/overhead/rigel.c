/* The shapes on Rigel, with default settings and no GPU. */
#include <rigel.h>

#include "../bench.h"
#include "shapes.h"

static rigel_handle handles[CELLS];

static uint64_t *cell_of(const rigel_call *call, int access) {
    return call->data[access].ptr;
}

static uint64_t serial_of(const rigel_call *call) {
    return *(const uint64_t *)call->arg;
}

static int update_task(const rigel_call *call) {
    update_body(cell_of(call, 0), serial_of(call));
    return 0;
}

static int stencil_task(const rigel_call *call) {
    stencil_body(cell_of(call, 0), *cell_of(call, 1), *cell_of(call, 2), *cell_of(call, 3),
                 serial_of(call));
    return 0;
}

static int receive_task(const rigel_call *call) {
    receive_body(cell_of(call, 0), *cell_of(call, 1), serial_of(call));
    return 0;
}

static int gather_task(const rigel_call *call) {
    uint64_t input = serial_of(call);
    for (int i = 0; i < WIDTH; i++)
        input = blend(input, *cell_of(call, 1 + i));
    update_body(cell_of(call, 0), input);
    return 0;
}

static void submit_update(int cell, uint64_t serial) {
    static const rigel_codelet codelet = {.name = "update", .cpu = update_task};
    must(rigel_submit(&codelet, .data = {RIGEL_RW(handles[cell])}, .arg = RIGEL_VALUE(serial)));
}

static void submit_stencil(int cell, int left, int middle, int right, uint64_t serial) {
    static const rigel_codelet codelet = {.name = "stencil", .cpu = stencil_task};
    must(rigel_submit(&codelet,
                      .data = {RIGEL_RW(handles[cell]), RIGEL_R(handles[left]),
                               RIGEL_R(handles[middle]), RIGEL_R(handles[right])},
                      .arg = RIGEL_VALUE(serial)));
}

static void submit_receive(int cell, uint64_t serial) {
    static const rigel_codelet codelet = {.name = "receive", .cpu = receive_task};
    must(rigel_submit(&codelet, .data = {RIGEL_RW(handles[cell]), RIGEL_R(handles[SOURCE])},
                      .arg = RIGEL_VALUE(serial)));
}

static void submit_gather(uint64_t serial) {
    static const rigel_codelet codelet = {.name = "gather", .cpu = gather_task};
    rigel_access inputs[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        inputs[i] = (rigel_access)RIGEL_R(handles[i]);
    must(rigel_submit(&codelet, .data = {RIGEL_RW(handles[SOURCE])}, .more_data = inputs,
                      .more_count = WIDTH, .arg = RIGEL_VALUE(serial)));
}

struct family {
    int cell;
    uint64_t children;
};

static int parent_task(const rigel_call *call) {
    const struct family *family = call->arg;
    for (uint64_t serial = 0; serial < family->children; serial++)
        submit_update(family->cell, serial);
    return 0;
}

static const rigel_codelet parent_codelet = {.name = "parent", .cpu = parent_task};

/* The updates are not this task's children, so they join the order of all other tasks. */
static void submit_parent(int cell, uint64_t children) {
    struct family family = {cell, children};
    must(rigel_submit(&parent_codelet, .arg = RIGEL_VALUE(family)));
}

/* The updates are this task's children, so they are ordered only among themselves. */
static void submit_listing_parent(int cell, uint64_t children) {
    struct family family = {cell, children};
    must(rigel_submit(&parent_codelet, .data = {RIGEL_RW(handles[cell])},
                      .arg = RIGEL_VALUE(family)));
}

static void start(void) {
    must(rigel_init(&(rigel_config){.cuda_count = RIGEL_NONE}));
}

static void stop(void) {
    must(rigel_shutdown());
}

static void attach(int cell_count) {
    for (int i = 0; i < cell_count; i++)
        must(rigel_register_variable(&handles[i], NULL, &cells[i].value, sizeof cells[i].value));
}

static void detach(int cell_count) {
    for (int i = 0; i < cell_count; i++)
        must(rigel_unregister(handles[i]));
}

static void run(void (*submit_all)(void)) {
    submit_all();
    must(rigel_wait_all());
}

int main(int argc, char **argv) {
    static const struct runtime rigel = {.start = start,
                                         .stop = stop,
                                         .attach = attach,
                                         .detach = detach,
                                         .run = run,
                                         .submit = {submit_update, submit_stencil, submit_receive,
                                                    submit_gather, submit_parent,
                                                    submit_listing_parent}};
    return measure_shape(&rigel, argc, argv);
}
