/* The shapes on StarPU. It fills the task struct directly and passes the serial in place of a
 * pointer, which is StarPU's fastest way to submit. */
#include <starpu.h>

#include "../../bench.h"
#include "../shapes.h"

static starpu_data_handle_t handles[CELLS];

static uint64_t *cell_of(void *buffer) {
    return (uint64_t *)STARPU_VARIABLE_GET_PTR(buffer);
}

static void update_task(void *buffers[], void *serial) {
    update_body(cell_of(buffers[0]), (uintptr_t)serial);
}

static void stencil_task(void *buffers[], void *serial) {
    stencil_body(cell_of(buffers[0]), *cell_of(buffers[1]), *cell_of(buffers[2]),
                 *cell_of(buffers[3]), (uintptr_t)serial);
}

static void receive_task(void *buffers[], void *serial) {
    receive_body(cell_of(buffers[0]), *cell_of(buffers[1]), (uintptr_t)serial);
}

static void gather_task(void *buffers[], void *serial) {
    uint64_t input = (uintptr_t)serial;
    for (int i = 0; i < WIDTH; i++)
        input = blend(input, *cell_of(buffers[1 + i]));
    update_body(cell_of(buffers[0]), input);
}

static struct starpu_task *new_task(struct starpu_codelet *codelet, uint64_t argument) {
    struct starpu_task *task = starpu_task_create();
    task->cl = codelet;
    task->cl_arg = (void *)(uintptr_t)argument;
    return task;
}

static void submit(struct starpu_task *task) {
    require(starpu_task_submit(task) == 0, "StarPU refuses a task");
}

static void submit_update(int cell, uint64_t serial) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {update_task}, .nbuffers = 1, .modes = {STARPU_RW}};
    struct starpu_task *task = new_task(&codelet, serial);
    task->handles[0] = handles[cell];
    submit(task);
}

static void submit_stencil(int cell, int left, int middle, int right, uint64_t serial) {
    static struct starpu_codelet codelet = {.cpu_funcs = {stencil_task},
                                            .nbuffers = 4,
                                            .modes = {STARPU_RW, STARPU_R, STARPU_R, STARPU_R}};
    struct starpu_task *task = new_task(&codelet, serial);
    task->handles[0] = handles[cell];
    task->handles[1] = handles[left];
    task->handles[2] = handles[middle];
    task->handles[3] = handles[right];
    submit(task);
}

static void submit_receive(int cell, uint64_t serial) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {receive_task}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}};
    struct starpu_task *task = new_task(&codelet, serial);
    task->handles[0] = handles[cell];
    task->handles[1] = handles[SOURCE];
    submit(task);
}

static enum starpu_data_access_mode gather_modes[1 + WIDTH];

static void submit_gather(uint64_t serial) {
    static struct starpu_codelet codelet = {
        .cpu_funcs = {gather_task}, .nbuffers = 1 + WIDTH, .dyn_modes = gather_modes};
    struct starpu_task *task = new_task(&codelet, serial);
    task->dyn_handles = malloc((1 + WIDTH) * sizeof *task->dyn_handles); /* StarPU frees it */
    require(task->dyn_handles != NULL, "out of memory");
    task->dyn_handles[0] = handles[SOURCE];
    for (int i = 0; i < WIDTH; i++)
        task->dyn_handles[1 + i] = handles[i];
    submit(task);
}

static void parent_task(void *buffers[], void *argument) {
    (void)buffers;
    uint64_t packed = (uintptr_t)argument;
    for (uint64_t serial = 0; serial < packed / CELLS; serial++)
        submit_update((int)(packed % CELLS), serial);
}

static void submit_parent(int cell, uint64_t children) {
    static struct starpu_codelet codelet = {.cpu_funcs = {parent_task}};
    submit(new_task(&codelet, children * CELLS + (uint64_t)cell));
}

static void start(void) {
    for (int i = 0; i <= WIDTH; i++)
        gather_modes[i] = i == 0 ? STARPU_RW : STARPU_R;
    require(starpu_init(NULL) == 0, "StarPU does not start");
}

static void attach(int cell_count) {
    for (int i = 0; i < cell_count; i++)
        starpu_variable_data_register(&handles[i], STARPU_MAIN_RAM, (uintptr_t)&cells[i].value,
                                      sizeof cells[i].value);
}

static void detach(int cell_count) {
    for (int i = 0; i < cell_count; i++)
        starpu_data_unregister(handles[i]);
}

static void run(void (*submit_all)(void)) {
    submit_all();
    require(starpu_task_wait_for_all() == 0, "StarPU cannot wait");
}

int main(int argc, char **argv) {
    static const struct runtime starpu = {
        .start = start,
        .stop = starpu_shutdown,
        .attach = attach,
        .detach = detach,
        .run = run,
        .submit = {submit_update, submit_stencil, submit_receive, submit_gather, submit_parent}};
    return measure_shape(&starpu, argc, argv);
}
