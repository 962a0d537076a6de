#ifndef RIGEL_STARPU_BASE_STATE_H
#define RIGEL_STARPU_BASE_STATE_H

#include <rigel/ext.h>
#include <starpu.h>

#include <stdatomic.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define COLD __attribute__((cold, noinline))
#define PRINTS(pattern) __attribute__((format(printf, pattern, (pattern) + 1)))

typedef starpu_rigel_site call_site;

/* For a call that has no macro to give its file and line. */
#define UNSITED ((call_site){__func__, NULL, 0})

/* Fixed from init to shutdown, except for the atomic fields. */
extern struct layer {
    atomic_bool is_up;
    atomic_bool is_paused;
    atomic_bool is_profiling;
    /* What could keep a task waiting until the program does something: its holds, end dependencies,
     * and tasks with dependencies that were not met at submit. See tasks_may_be_stuck. */
    atomic_long blockers;
    atomic_bool
        shares_handles; /* with StarPU-MPI or Rigel's own calls, whose obstacles it cannot see */
    bool has_checks;    /* RIGEL_CHECK is set */
    bool is_forked;
    bool has_simulator;
    bool has_gpu;   /* a real one */
    unsigned epoch; /* counts the starts, since events do not outlive one */
    int cpus, workers, devices;
    double started_at; /* microseconds */
    int device_of[STARPU_NMAXWORKERS];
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

/* If not, all that has been submitted will end by itself, so waiting for any of it is safe. */
static inline bool tasks_may_be_stuck(void) {
    return layer.blockers > 0 || layer.shares_handles;
}

static inline void note_shared_handle(void) {
    if (!layer.shares_handles)
        layer.shares_handles = true;
}

#endif
