/* The operations that a kind of device must supply. Coherence, eviction and the loop of the device
 * thread are the runtime's job, and not a driver's.
 *
 * An operation that fails sets the thread's message. Any of them may block for as long as a kernel
 * runs, so none is called under a lock or from the watchdog. */
#ifndef RIGEL_DEVICE_DRIVER_H
#define RIGEL_DEVICE_DRIVER_H

#include "base/text.h"

#include <rigel/cuda_body.h>

#include <stdbool.h>

struct device;
struct stream;

enum {
    STREAM_DEPTH = 128, /* the most unretired tickets on one stream */
    SMALL_RESULT = 4096 /* bytes: see engine/delivery.h */
};

/* Each lane is a queue of copies with one thread feeding it. */
enum lane {
    LANE_IN,    /* to the device */
    LANE_OUT,   /* to the host */
    LANE_OWN,   /* the device thread's, for checks and probation */
    LANE_GUEST, /* for any other thread, and several at once */
    LANE_COUNT
};

struct copy_end {
    char *ptr;
    size_t row_pitch, plane_pitch; /* bytes */
    bool on_host;
};

/* A copy of `planes` planes, each of `rows` rows of `row_bytes` bytes. */
struct copy {
    struct copy_end to, from;
    size_t row_bytes, rows, planes;
};

struct launch {
    const rigel_cuda_body *cuda;
    /* Calls the body and returns what it returned. A real device calls it at once, to enqueue
     * kernels; a simulated one calls it when the stream gets there. */
    int (*call)(void *context);
    void *context;
    bool timed;      /* `time_of` will be asked about it */
    bool may_wait;   /* the kernels that it describes need not be launched before the next mark */
    int *cuda_error; /* if not NULL, gets the CUDA error that the body left, or else its result */
};

/* When a timed launch ran. Either field is 0 if it is unknown. */
struct launch_time {
    nanos duration;
    nanos end; /* by the host's clock */
};

/* RIGEL_SUM or its kin. A zeroed one stands for a reduction of the program's own. */
struct builtin_reduction {
    rigel_operation operation;
    rigel_type type;
};

enum {
    MOST_MERGED = 64 /* partial results in one struct reduce */
};

/* A step of a built-in reduction, on dense buffers of `count` values in a device's memory. It
 * combines each of `from` in turn into `into`, and sets each of them to the identity. Without any,
 * it sets `into` to the identity. */
struct reduce {
    struct builtin_reduction builtin;
    uint64_t identity; /* its bytes */
    size_t count, width;
    void *into;
    size_t from_count;
    void *from[MOST_MERGED];
};

/* An executable CUDA graph. */
struct cuda_graph;

/* The work to capture: `call` queues each step in turn, and returns 0 if that went well. */
struct capture {
    size_t steps;
    int (*call)(void *context, size_t step, struct CUstream_st *stream);
    void *context;
    /* Step i follows the steps in after[first_after[i]] up to after[first_after[i + 1]], which may
     * repeat. If `after` is NULL, each step follows the one before it. */
    const unsigned *first_after, *after;
    /* Every step describes its launches. The graph is then built directly, and `stream` is NULL. */
    bool is_described;
};

enum capture_result {
    CAPTURED,
    CAPTURE_EMPTY,       /* nothing was queued on the stream */
    CAPTURE_NEEDS_CHAIN, /* the steps cannot branch, but may work with `after` left NULL */
    CAPTURE_IMPOSSIBLE,  /* no graph was made, but the same work may be launched */
    CAPTURE_FAILED       /* a step failed; with a message */
};

/* The operations that are marked optional may be NULL. */
struct driver {
    bool runs_cpu_bodies; /* true for a simulated device */

    /* ---- Any thread may call these at any time ---- */

    /* Makes the device current on the calling thread, and restores what was. Optional. */
    rigel_status (*enter)(struct device *device);
    void (*leave)(struct device *device);
    void (*close)(struct device *device);

    /* RIGEL_ENOWORKER, with the reason, if the body's kernels cannot run on the device. */
    rigel_status (*accepts)(struct device *device, const rigel_cuda_body *cuda);
    /* Checks that the program's buffer is on the device, and orders Rigel's work behind whatever
     * fills it. Optional. */
    rigel_status (*adopt)(struct device *device, const void *ptr);
    /* Pins host memory, or with 0 bytes unpins it. RIGEL_EBUSY if it is pinned already.
     * Optional. */
    rigel_status (*pin)(struct device *device, void *ptr, size_t bytes);

    /* ---- The rest are for a thread that has entered the device ---- */

    /* The memory is usable at once, and is freed only when nothing uses it any more. */
    rigel_status (*allocate)(struct device *device, size_t bytes, void **ptr);
    void (*free)(struct device *device, void *ptr);
    /* Gives the system what `free` has left in a pool. Optional. */
    void (*trim)(struct device *device);

    rigel_status (*copy)(struct device *device, enum lane lane, const struct copy *copy);
    rigel_status (*drain)(struct device *device, enum lane lane); /* waits for the lane's copies */
    /* Lets the device's lanes copy straight from a peer of the same driver, if the hardware can. */
    bool (*connect)(struct device *device, struct device *peer);

    /* A task is any number of waits, a launch, and a mark that stores its ticket in
     * `stream->reached` once everything before it is done. */
    rigel_status (*wait)(struct stream *stream, struct stream *other, uint64_t ticket);
    rigel_status (*launch)(struct stream *stream, uint64_t ticket, const struct launch *launch);
    rigel_status (*mark)(struct stream *stream, uint64_t ticket);
    /* Takes a kernel from the described body that is being launched or captured. If CUDA refuses
     * it, this is RIGEL_ELAUNCH, with `*cuda_error` set or else a message. Optional. */
    rigel_status (*describe)(struct device *device, const rigel_cuda_body *cuda,
                             const rigel_launch_description *launch, int *cuda_error);
    /* Copies as part of a task: within the device before its launch, or to the host behind its
     * body, and then from the thread that called that. */
    rigel_status (*copy_on_stream)(struct stream *stream, const struct copy *copy);
    /* When a timed launch ran. The end costs more to find than the duration, so it may be left 0
     * unless it is wanted. */
    struct launch_time (*time_of)(struct stream *stream, uint64_t ticket, bool wants_end);

    /* For built-in reductions, unless the device runs CPU bodies. `reduce` is queued as part of a
     * task. It can merge only the types that `load_merges` has succeeded for. */
    rigel_status (*load_merges)(struct device *device, rigel_type type);
    rigel_status (*reduce)(struct stream *stream, const struct reduce *step);

    /* Fails if the device has faulted. With `waits`, it first waits for all work on the device,
     * whoever launched it. */
    rigel_status (*check)(struct device *device, bool waits);

    /* Optional, and called inside a launch. `capture` replaces `*graph`; if `graph` is NULL, it
     * only finds out what would happen. Any thread may free a graph. */
    enum capture_result (*capture)(struct device *device, const struct capture *work,
                                   struct cuda_graph **graph);
    rigel_status (*launch_graph)(struct stream *stream, struct cuda_graph *graph);
    void (*free_graph)(struct cuda_graph *graph);
};

#endif
