/* The layer's global state: whether it runs, and the machine as StarPU numbers it.
 *
 * CPU workers come first, as in Rigel. Memory node 0 is main memory, and node i + 1 is Rigel's
 * device i.
 *
 * Any thread reads the state without a lock. starpu_init writes the plain fields before it stores
 * `is_up`, and layer_is_up loads that with acquire order. So a thread that sees the layer up also
 * sees those fields, which stay fixed until shutdown. */
#ifndef RIGEL_STARPU_BASE_STATE_H
#define RIGEL_STARPU_BASE_STATE_H

#include "base/call_site.h"

#include <rigel/ext.h>
#include <starpu.h>

#include <stdatomic.h>

extern struct layer {
    atomic_bool is_up;
    atomic_bool is_paused;
    atomic_bool is_profiling;
    atomic_bool is_bounding; /* see tasks/bound.h */
    atomic_bool is_divided;  /* there have been contexts, or tasks may get several cores */
    atomic_bool has_disk;
    /* Counts what could keep a task waiting until the program acts: its holds, unreleased end
     * dependencies, and tasks whose dependencies were unmet at submit and that have not started. */
    atomic_long blockers;
    /* StarPU-MPI or Rigel's own API has a handle, so there may be blockers that are not counted. */
    atomic_bool shares_handles;
    bool has_checks;       /* RIGEL_CHECK is set */
    bool checks_unwritten; /* it has `unwritten` */
    bool is_forked;        /* this process is a child that was forked after init */
    bool has_simulator;
    bool has_gpu; /* not a simulated one */
    /* Counts the calls that started the layer. An event from an earlier epoch is no longer
     * valid. */
    unsigned epoch;
    int cpus, workers, devices;
    double started_at;                 /* on the monotonic clock, in microseconds */
    int device_of[STARPU_NMAXWORKERS]; /* by worker; -1 for a CPU */
    int cuda_ordinal[STARPU_MAXNODES]; /* by device; -1 if simulated */
} layer;

static inline unsigned node_of(int device) {
    return (unsigned)(device + 1);
}

static inline int device_of(unsigned node) {
    return (int)node - 1;
}

static inline bool node_exists(long node) {
    return node >= 0 && node <= layer.devices;
}

/* It follows the others, and has no copies that the program could ask for. */
static inline int disk_node(void) {
    return layer.devices + 1;
}

static inline bool node_is_gpu(unsigned node) {
    return node != STARPU_MAIN_RAM && layer.cuda_ordinal[device_of(node)] >= 0;
}

static inline bool worker_is_gpu(int worker) {
    return node_is_gpu(node_of(layer.device_of[worker]));
}

/* The worker's bit in the `where` of a codelet or a task. */
static inline uint32_t worker_where(int worker) {
    return worker < layer.cpus ? STARPU_CPU : STARPU_CUDA;
}

static inline bool layer_is_up(void) {
    return atomic_load_explicit(&layer.is_up, memory_order_acquire);
}

/* Whether some task could be waiting for the program to act. If not, everything that has been
 * submitted will end by itself, so making a new access wait for it cannot cause a deadlock. */
static inline bool tasks_may_be_stuck(void) {
    return layer.blockers > 0 || layer.shares_handles;
}

/* It reads first, so that frequent calls do not keep taking the cache line from its readers. */
static inline void note_shared_handle(void) {
    if (!layer.shares_handles)
        layer.shares_handles = true;
}

#endif
