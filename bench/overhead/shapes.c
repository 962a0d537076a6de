/* Builds the graphs, times a runtime on one, and checks the result against a sequential run. */
#include "shapes.h"

#include "../bench.h"

#include <pthread.h>
#include <string.h>

static const char usage[] =
    "usage: PROGRAM SHAPE LENGTH [TASK_NS]\n"
    "  SHAPE is chain, round-robin, stencil, broadcast or nested. Rigel also has nested-listed,\n"
    "  and threads, in which each of SUBMITTING_THREADS threads submits a chain of its own.\n"
    "  LENGTH is a number of tasks, such as 1e6, or about how long to run, such as 0.2s.\n"
    "  Prints ns per task, the number of tasks, and the process's peak memory in MiB.";

struct cell cells[CELLS];
alignas(128) long spin_rounds;

/* Each round waits for the last, so a round takes the same time in every program. */
__attribute__((noinline)) void spin(long rounds) {
    uint64_t value = 3;
    for (long i = 0; i < rounds; i++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static long rounds_for(double nanoseconds) {
    const long rounds = 100000;
    double least = 1;
    for (int trial = 0; trial < 30; trial++) {
        double start = seconds_now();
        spin(rounds);
        double elapsed = seconds_now() - start;
        least = elapsed < least ? elapsed : least;
    }
    return (long)(1e-9 * nanoseconds * (double)rounds / least + 0.5);
}

static void chain(const struct submitters *submit, uint64_t tasks) {
    for (uint64_t serial = 0; serial < tasks; serial++)
        submit->update(0, serial);
}

static void round_robin(const struct submitters *submit, uint64_t tasks) {
    for (uint64_t serial = 0; serial < tasks; serial++)
        submit->update((int)(serial % CELLS), serial);
}

/* Two periodic rows, each updated from the other in turn. */
static void stencil(const struct submitters *submit, uint64_t tasks) {
    for (uint64_t serial = 0; serial < tasks; serial++) {
        int x = (int)(serial % WIDTH), to = serial / WIDTH % 2 ? WIDTH : 0, from = WIDTH - to;
        submit->stencil(to + x, from + (x + WIDTH - 1) % WIDTH, from + x, from + (x + 1) % WIDTH,
                        serial);
    }
}

static void broadcast(const struct submitters *submit, uint64_t tasks) {
    for (uint64_t serial = 0; serial < tasks;) {
        for (int cell = 0; cell < WIDTH; cell++)
            submit->receive(cell, serial++);
        submit->gather(serial++);
    }
}

static void nested(const struct submitters *submit, uint64_t tasks) {
    for (int cell = 0; cell < CELLS; cell++)
        submit->parent(cell, tasks / CELLS - 1);
}

static void nested_listed(const struct submitters *submit, uint64_t tasks) {
    require(submit->listing_parent != NULL, "this runtime has no parents that list data");
    for (int cell = 0; cell < CELLS; cell++)
        submit->listing_parent(cell, tasks / CELLS - 1);
}

struct own_chain {
    pthread_t thread;
    const struct submitters *submit;
    int cell;
    uint64_t tasks;
};

static void *submit_own_chain(void *arg) {
    const struct own_chain *own = arg;
    for (uint64_t serial = 0; serial < own->tasks; serial++)
        own->submit->update(own->cell, serial);
    return NULL;
}

static void threads(const struct submitters *submit, uint64_t tasks) {
    struct own_chain chains[WIDTH];
    size_t count = count_from_environment("SUBMITTING_THREADS", 1);
    require(count <= WIDTH, "SUBMITTING_THREADS must be at most 64");
    for (size_t i = 0; i < count; i++) {
        chains[i] =
            (struct own_chain){.submit = submit, .cell = (int)i, .tasks = (tasks + i) / count};
        require(pthread_create(&chains[i].thread, NULL, submit_own_chain, &chains[i]) == 0,
                "a thread cannot start");
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(chains[i].thread, NULL);
}

static const struct shape {
    const char *name;
    void (*build)(const struct submitters *submit, uint64_t tasks);
    int cell_count;
    int period; /* the number of tasks is a multiple of this */
} shapes[] = {
    {"chain", chain, 1, 1},
    {"round-robin", round_robin, CELLS, 1},
    {"stencil", stencil, 2 * WIDTH, WIDTH},
    {"broadcast", broadcast, WIDTH + 1, WIDTH + 1},
    {"nested", nested, CELLS, 2 * CELLS},
    {"nested-listed", nested_listed, CELLS, 2 * CELLS},
    {"threads", threads, WIDTH, 1},
};

static void update_repeatedly(int cell, uint64_t children) {
    for (uint64_t serial = 0; serial < children; serial++)
        update_cell(cell, serial);
}

static const struct submitters at_once = {update_cell,  stencil_cell,      receive_cell,
                                          gather_cells, update_repeatedly, update_repeatedly};

static struct {
    const struct runtime *runtime;
    const struct shape *shape;
    uint64_t tasks;
} current;

static void submit_all(void) {
    current.shape->build(&current.runtime->submit, current.tasks);
}

static void reset_cells(void) {
    for (int i = 0; i < CELLS; i++)
        cells[i].value = blend((uint64_t)i, 1);
}

static void check_cells(void) {
    uint64_t found[CELLS];
    for (int i = 0; i < CELLS; i++)
        found[i] = cells[i].value;
    long rounds = spin_rounds;
    spin_rounds = 0;
    reset_cells();
    current.shape->build(&at_once, current.tasks);
    spin_rounds = rounds;
    for (int i = 0; i < CELLS; i++)
        require(found[i] == cells[i].value, "the result differs from a sequential run's");
}

/* Runs at least that many tasks, and returns the seconds from the first submit to the wait's end.
 */
static double timed_run(double tasks) {
    const struct runtime *runtime = current.runtime;
    uint64_t period = (uint64_t)current.shape->period;
    current.tasks = ((uint64_t)tasks + period - 1) / period * period;
    reset_cells();
    if (runtime->attach)
        runtime->attach(current.shape->cell_count);
    double start = seconds_now();
    runtime->run(submit_all);
    double elapsed = seconds_now() - start;
    if (runtime->detach)
        runtime->detach(current.shape->cell_count);
    check_cells();
    return elapsed;
}

/* One interruption can make a small run look long enough, so a run that is far slower for each task
 * than the one before it is repeated, once. */
static double run_for(double seconds) {
    double elapsed = timed_run(4 * WIDTH), expected = 0;
    for (;;) {
        if (!is_too_short(elapsed, seconds) && elapsed > 2 * expected)
            elapsed = timed_run((double)current.tasks);
        if (!is_too_short(elapsed, seconds))
            return elapsed;
        double growth = growth_toward(elapsed, seconds);
        expected = growth * elapsed;
        elapsed = timed_run(growth * (double)current.tasks);
    }
}

int measure_shape(const struct runtime *runtime, int argc, char **argv) {
    require(argc == 3 || argc == 4, usage);
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        if (strcmp(argv[1], shapes[i].name) == 0)
            current.shape = &shapes[i];
    char *unit = NULL, *rest = NULL;
    double length = strtod(argv[2], &unit), task_ns = strtod(argc == 4 ? argv[3] : "0", &rest);
    int by_time = strcmp(unit, "s") == 0;
    require(current.shape && (by_time ? length > 0 : !*unit && length >= 1) && length <= 1e12 &&
                !*rest && task_ns >= 0 && task_ns <= 1e9,
            usage);
    current.runtime = runtime;
    spin_rounds = task_ns > 0 ? rounds_for(task_ns) : 0;

    if (runtime->start)
        runtime->start();
    timed_run(4 * WIDTH); /* wakes the threads */
    double elapsed = by_time ? run_for(length) : timed_run(length);
    if (runtime->stop)
        runtime->stop();
    printf("%.1f %llu %.1f\n", 1e9 * elapsed / (double)current.tasks,
           (unsigned long long)current.tasks, peak_bytes() / (1 << 20));
    return 0;
}
