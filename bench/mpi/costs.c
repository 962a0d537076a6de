/* What a task costs across two ranks. Rank 0 prints one figure, once the result is checked.
 *
 *     costs hop HOPS   microseconds a hop, in a chain that alternates between the ranks
 *     costs passed     nanoseconds that a task of three handles costs a rank it does not concern
 *     costs pruned     the same with `prunes`, where the rank still makes the call
 *     costs own        nanoseconds to submit that task on the rank that runs it
 *     costs message    nanoseconds a message, when a rank streams small values to another
 *     costs idle       percent of a core that a rank takes while it waits for a message
 */
#include <rigel/mpi.h>

#include "../bench.h"

#include <string.h>
#include <unistd.h>

enum {
    TASKS = 500000,
    MESSAGES = 100000,
    HANDLES = 64
};

static int follow_cpu(const rigel_call *call) {
    *(uint64_t *)call->data[call->count - 1].ptr = *(const uint64_t *)call->data[0].ptr + 1;
    return 0;
}

static int count_cpu(const rigel_call *call) {
    ++*(uint64_t *)call->data[call->count - 1].ptr;
    return 0;
}

static const rigel_codelet follow = {.name = "follow", .cpu = follow_cpu};
static const rigel_codelet count = {.name = "count", .cpu = count_cpu};

static rigel_handle counter_on(int rank) {
    static uint64_t values[2 * HANDLES];
    static size_t used;
    rigel_handle handle;
    must(rigel_register_variable(
        &handle, "counter", rank == rigel_mpi_rank() ? &values[used++] : NULL, sizeof *values));
    must(rigel_mpi_set_owner(handle, rank));
    return handle;
}

static uint64_t sum_of(const rigel_handle *handles, size_t length) {
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++) {
        rigel_buffer buffer;
        must(rigel_mpi_acquire(handles[i], RIGEL_READ, &buffer));
        sum += *(const uint64_t *)buffer.ptr;
        must(rigel_release(handles[i]));
    }
    return sum;
}

static double measure_hop(int hops) {
    require(hops > 0 && hops % 20 == 0, "HOPS must be a multiple of 20");
    rigel_handle ends[2];
    for (int rank = 0; rank < 2; rank++)
        ends[rank] = counter_on(rank);
    double start = 0;
    for (int hop = -hops / 10; hop < hops; hop++) { /* the first ones warm up */
        if (hop == 0) {
            must(rigel_mpi_wait_all());
            start = seconds_now();
        }
        must(rigel_mpi_submit(&follow, .data = {RIGEL_R(ends[hop & 1]), RIGEL_W(ends[~hop & 1])}));
    }
    must(rigel_mpi_wait_all());
    double elapsed = seconds_now() - start;
    require(sum_of(ends, 1) == (uint64_t)hops / 10 * 11, "the chain's result is wrong");
    return 1e6 * elapsed / hops;
}

/* It leaves out pauses for the window. */
static double thread_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static double measure_submission(int runner) {
    rigel_handle handles[HANDLES];
    for (size_t i = 0; i < HANDLES; i++)
        handles[i] = counter_on(runner);
    must(rigel_mpi_wait_all());
    double start = thread_seconds();
    for (size_t i = 0; i < TASKS; i++)
        must(rigel_mpi_submit(&count, .data = {RIGEL_R(handles[0]), RIGEL_R(handles[1]),
                                               RIGEL_RW(handles[2 + i % (HANDLES - 2)])}));
    double elapsed = thread_seconds() - start;
    require(sum_of(handles, HANDLES) == TASKS, "some tasks did not run");
    return 1e9 * elapsed / TASKS;
}

static double measure_message(void) {
    rigel_handle sources[HANDLES], sinks[HANDLES];
    for (size_t i = 0; i < HANDLES; i++) {
        sources[i] = counter_on(0);
        sinks[i] = counter_on(1);
    }
    must(rigel_mpi_wait_all());
    double start = seconds_now();
    for (size_t i = 0; i < MESSAGES; i++) {
        must(rigel_mpi_submit(&count, .data = {RIGEL_RW(sources[i % HANDLES])}));
        must(rigel_mpi_submit(
            &follow, .data = {RIGEL_R(sources[i % HANDLES]), RIGEL_W(sinks[i % HANDLES])}));
    }
    must(rigel_mpi_wait_all());
    double elapsed = seconds_now() - start;
    require(sum_of(sinks, HANDLES) == MESSAGES + HANDLES, "some messages did not arrive");
    return 1e9 * elapsed / MESSAGES;
}

static double measure_idle(void) {
    rigel_handle late = counter_on(1);
    if (rigel_mpi_rank() == 1)
        sleep(3);
    double start = seconds_now();
    clock_t used = clock();
    require(sum_of(&late, 1) == 0, "the value is wrong");
    return 100 * (double)(clock() - used) / CLOCKS_PER_SEC / (seconds_now() - start);
}

static double measure(const char *what, const char *amount) {
    if (strcmp(what, "hop") == 0)
        return measure_hop((int)strtol(amount, NULL, 10));
    if (strcmp(what, "message") == 0)
        return measure_message();
    if (strcmp(what, "idle") == 0)
        return measure_idle();
    require(strcmp(what, "own") == 0 || strcmp(what, "passed") == 0 || strcmp(what, "pruned") == 0,
            "usage: costs hop HOPS|passed|pruned|own|message|idle");
    return measure_submission(strcmp(what, "own") != 0);
}

int main(int argc, char **argv) {
    const char *what = argc > 1 ? argv[1] : "";
    must(rigel_mpi_init(
        &(rigel_mpi_config){.runtime = &(rigel_config){.cpu_workers = 1, .cuda_count = RIGEL_NONE},
                            .prunes = strcmp(what, "pruned") == 0}));
    require(rigel_mpi_size() == 2, "this needs two ranks");
    double figure = measure(what, argc > 2 ? argv[2] : "");
    if (rigel_mpi_rank() == 0)
        printf("%.2f\n", figure);
    must(rigel_mpi_shutdown());
    return 0;
}
