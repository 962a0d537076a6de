/* The state of an open GPU, which the files of the CUDA driver share. It has no lock. Most fields
 * are fixed once open.c has set them, and each of the others belongs to one thread: a lane's to the
 * thread that feeds it, and the rest to the device thread. */
#ifndef RIGEL_DRIVERS_CUDA_GPU_H
#define RIGEL_DRIVERS_CUDA_GPU_H

#include "base/index_map.h"
#include "cuda/backlog.h"
#include "cuda/ptx.h"
#include "device/device.h"

/* Events are indexed by ticket modulo STREAM_DEPTH. */
struct gpu_stream {
    CUstream native;
    CUdeviceptr ticket_address; /* the mailbox's ticket, as the device addresses it */
    CUevent done[STREAM_DEPTH]; /* recorded after each ticket, for other streams to wait on */
    CUevent join_event; /* orders this stream with the device thread's per-thread default stream */
    CUevent began[STREAM_DEPTH], ended[STREAM_DEPTH]; /* for timed launches; made on first use */
    struct launch_backlog backlog;
};

/* Pinned memory that one stream writes and the host reads. */
struct mailbox {
    LINE_ALIGNED _Atomic uint32_t ticket;
    LINE_ALIGNED int late_statuses[STREAM_DEPTH];
    LINE_ALIGNED char results[STREAM_DEPTH][SMALL_RESULT];
};

struct gpu_lane {
    CUstream stream;
    struct staging *staging;    /* only for the lanes that have a copy thread; may be NULL */
    double best_nanos_per_byte; /* 0 until a large copy has been timed */
    size_t bytes_queued;        /* since the last drain */
};

/* The anchor of clock.c: an event whose time on the host's clock is known, and a spare event for
 * the next one. Only the device thread uses it. */
struct gpu_clock {
    CUevent events[2];
    bool current;      /* the anchor's index in `events` */
    nanos anchored_at; /* the anchor's time; 0 until there is one */
    nanos renew_at;
};

/* The context and stream in which graphs.c captures graphs. */
struct green_context {
    void *handle; /* NULL if there is none */
    CUstream stream;
    CUdevice device;
    unsigned long long primary; /* the id of the primary context, which cudaDeviceReset changes */
    bool is_kept;               /* becomes a spare at shutdown */
};

/* The kernels that bodies have described; see described.c. */
struct known_kernels {
    struct known_kernel **all;
    size_t count, room;
    struct index_map by_address;
    unsigned unloads; /* loader_unload_count when they were found */
};

struct gpu {
    int ordinal;
    CUdevice handle;
    CUcontext context;      /* the primary one, which the program's CUDA runtime uses too */
    CUmemoryPool pool;      /* NULL where the device has no pools */
    CUstream memory_stream; /* for the pool and the clock; never runs a kernel or a copy */
    struct gpu_lane lanes[LANE_COUNT];
    struct mailbox *mailboxes; /* by stream */
    size_t largest_pitch;
    bool lacks_memory_operations; /* found out by the device thread */
    struct gpu_clock clock;
    struct ptx_kernel merges[RIGEL_BYTE + 1]; /* by type; see reduce.c */
    struct ptx_kernel small_copy;
    struct green_context green; /* this and the next: for graphs.c, on the device thread */
    bool has_tried_capture;
    struct known_kernels kernels;
    /* Where described launches go: into the graph that is being made, or else on that stream. */
    struct graph_builder *builder;
    struct stream *launching_on;
    int stream_count;
    struct gpu_stream streams[];
};

static inline struct launch_backlog *launch_backlog_of(const struct stream *stream) {
    return &((struct gpu_stream *)stream->state)->backlog;
}

/* Sets `*event` to NULL on failure. */
static inline CUresult gpu_make_event(CUevent *event, unsigned flags) {
    CUresult result = cu.cuEventCreate(event, flags);
    if (result != CUDA_SUCCESS)
        *event = NULL;
    return result;
}

#endif
