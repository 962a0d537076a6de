/* What every file of the layer shares: the machine as StarPU numbers it, and reports.
 *
 * Lock order: a job's lock, then the milestones' lock; a handle's lock, then the allocations' lock.
 * data/guard.c has locks of its own, under which it takes none of these. No lock is held across a
 * call that can wait for a task.
 */
#ifndef RIGEL_STARPU_BASE_LAYER_H
#define RIGEL_STARPU_BASE_LAYER_H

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

/* ---- Calling Rigel --------------------------------------------------------------------------- */

static inline rigel_status end_call_as(rigel_status status) {
    rigel_set_call_name(NULL);
    return status;
}

/* AS(site, rigel_wait_at, event) makes that call in the name and at the site of StarPU's. */
#define AS(site, function, ...) \
    (rigel_set_call_name((site).call), end_call_as(function(__VA_ARGS__, (site).file, (site).line)))

static inline rigel_status wait_all_as(call_site site) {
    rigel_set_call_name(site.call);
    return end_call_as(rigel_wait_all_at(site.file, site.line));
}

/* Prints Rigel's message and gives an errno, negated. A deadlock ends the program. */
int report_failure(rigel_status status) COLD;
_Noreturn void die_of_failure(void) COLD;
_Noreturn void report_and_die(const char *message) COLD;

/* Whether the last report that was returned to the program has the cause of this message. */
bool was_reported(const char *message);

static inline int result_of(rigel_status status) {
    return likely(status == RIGEL_OK) ? 0 : report_failure(status);
}

static inline void require(rigel_status status) {
    if (unlikely(status))
        die_of_failure();
}

/* For a hint. Reading the message keeps Rigel from printing it at shutdown. */
static inline rigel_status tolerate(rigel_status status) {
    if (status)
        rigel_error_message();
    return status;
}

/* ---- The layer's own reports ----------------------------------------------------------------- */

/* Without its folders, as in Rigel's messages. */
const char *file_of(call_site site);

void warn(call_site site, const char *pattern, ...) PRINTS(2) COLD;

/* Prints, and gives -error. */
#define refuse(site, error, ...) (warn(site, __VA_ARGS__), -(error))

_Noreturn void die(call_site site, const char *pattern, ...) PRINTS(2) COLD;

/* For a call that cannot pass on an error which has been printed. */
_Noreturn void die_quietly(void) COLD;

static inline void die_if(int error) {
    if (error)
        die_quietly();
}

int refuse_while_down(call_site site) COLD;

static inline int check_up(call_site site) {
    return likely(layer_is_up()) ? 0 : refuse_while_down(site);
}

void require_node(call_site site, long node);

/* These end the program if there is no memory. The first clears it. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *ptr, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
