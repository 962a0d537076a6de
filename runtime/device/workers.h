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

#endif
