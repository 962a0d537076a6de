/* How workers are numbered: the CPU workers first, and then one for each stream of each device.
 * Fixed while Rigel runs, so any thread may read it. */
#ifndef RIGEL_DEVICE_WORKERS_H
#define RIGEL_DEVICE_WORKERS_H

#include "device/device.h"

extern struct cpus {
    LINE_ALIGNED int count; /* the workers that run bodies */
    int thread_count;       /* at least 1, since callbacks and unregisters need a thread too */
} cpus;

static inline int worker_count(void) {
    return cpus.count + devices.stream_count;
}

static inline int stream_worker(const struct stream *stream) {
    return cpus.count + stream->id;
}

/* NULL for a CPU worker. */
static inline struct stream *worker_stream(int worker) {
    return worker < cpus.count ? NULL : devices.streams[worker - cpus.count];
}

static inline struct phrase worker_name(int worker) {
    return worker_stream(worker) ? phrase_of("%s", worker_stream(worker)->name)
                                 : phrase_of("cpu%d", worker);
}

/* The next two functions decode a task's `.on`. They return -1 unless RIGEL_ON_DEVICE or
 * RIGEL_ON_WORKER, respectively, made it. */

static inline int tied_device(int on) {
    return on > 0 && on % 4 == 3 ? on / 4 : -1;
}

static inline int tied_worker(int on) {
    return on > 0 && on % 4 == 0 ? on / 4 - 1 : -1;
}

/* The workers that a scope is kept to. Sets are added under the graph lock, and never change. */
struct worker_set {
    bool *has; /* by worker; a device's streams are all in or all out */
    bool has_cpus;
};

enum {
    MOST_WORKER_SETS = 64
};

/* By number, from 1. The number 0 stands for all workers. */
extern struct worker_set worker_sets[1 + MOST_WORKER_SETS];

static inline bool worker_set_has(int set, int worker) {
    return set == 0 || worker_sets[set].has[worker];
}

/* Finds or adds the set of those workers. */
rigel_status worker_set_find(const int *workers, size_t count, int *set);
void worker_sets_close(void);

/* Inside Rigel, `.on` can also keep a task to a set. Such a value is negative, and holds the set
 * and what the program gave: 0, RIGEL_ON_CPU or RIGEL_ON_GPU. */

static inline int on_within(int set, int on) {
    return set && on <= RIGEL_ON_GPU ? -(4 * set + on) : on;
}

static inline int tied_set(int on) {
    return on < 0 ? -on / 4 : 0;
}

static inline int on_as_given(int on) {
    return on < 0 ? -on % 4 : on;
}

#endif
