/* The shapes on Taskflow, with TASKFLOW_WORKERS workers. Taskflow infers no order from data, so
 * each task names its predecessors: the fewest that imply all the others. */
#include <taskflow/taskflow.hpp>

#include "../../bench.h"
#include "../shapes.h"

#include <optional>

static std::optional<tf::Executor> executor;
static tf::AsyncTask writers[CELLS]; /* the last of each cell */

static void submit_update(int cell, uint64_t serial) {
    writers[cell] =
        executor->silent_dependent_async([=] { update_cell(cell, serial); }, writers[cell]);
}

/* The three that wrote the inputs are also those that read `cell`. */
static void submit_stencil(int cell, int left, int middle, int right, uint64_t serial) {
    /* Narrow enough for std::function to keep the closure without allocating. */
    uint16_t to = cell, a = left, b = middle, c = right;
    writers[cell] = executor->silent_dependent_async(
        [serial, to, a, b, c] { stencil_cell(to, a, b, c, serial); }, writers[left],
        writers[middle], writers[right]);
}

static void submit_receive(int cell, uint64_t serial) {
    writers[cell] =
        executor->silent_dependent_async([=] { receive_cell(cell, serial); }, writers[SOURCE]);
}

static void submit_gather(uint64_t serial) {
    writers[SOURCE] =
        executor->silent_dependent_async([=] { gather_cells(serial); }, writers, writers + WIDTH);
}

static void submit_parent(int cell, uint64_t children) {
    executor->silent_async([=] {
        tf::AsyncTask last = writers[cell];
        for (uint64_t serial = 0; serial < children; serial++)
            last = executor->silent_dependent_async([=] { update_cell(cell, serial); }, last);
    });
}

static void start() {
    executor.emplace(
        count_from_environment("TASKFLOW_WORKERS", std::thread::hardware_concurrency()));
}

static void stop() {
    executor.reset();
}

/* Gives each cell a writer that has finished. */
static void attach(int cell_count) {
    for (int i = 0; i < cell_count; i++)
        writers[i] = executor->silent_dependent_async([] {});
    executor->wait_for_all();
}

static void detach(int cell_count) {
    for (int i = 0; i < cell_count; i++)
        writers[i].reset();
}

static void run(void (*submit_all)()) {
    submit_all();
    executor->wait_for_all();
}

int main(int argc, char **argv) {
    static const runtime taskflow = {
        .start = start,
        .stop = stop,
        .attach = attach,
        .detach = detach,
        .run = run,
        .submit = {submit_update, submit_stencil, submit_receive, submit_gather, submit_parent}};
    return measure_shape(&taskflow, argc, argv);
}
