/* What the CUDA driver's files share. */
#ifndef RIGEL_DRIVERS_CUDA_GPU_H
#define RIGEL_DRIVERS_CUDA_GPU_H

#include "cuda/api.h"
#include "device/device.h"

/* Events are indexed by ticket modulo STREAM_DEPTH. */
struct gpu_stream {
    CUstream native;
    CUdeviceptr ticket_address;
    CUevent done[STREAM_DEPTH];
    CUevent joint; /* between this stream and the engine's per-thread default stream */
    CUevent began[STREAM_DEPTH], ended[STREAM_DEPTH]; /* for timed launches; made on first use */
};

/* Pinned memory that one stream writes and the host reads. */
struct mailbox {
    LINE_ALIGNED _Atomic uint32_t ticket;
    LINE_ALIGNED int late_statuses[STREAM_DEPTH];
};

struct gpu_lane {
    CUstream stream;
    struct staging *staging; /* of the lanes that have a thread; may be NULL */
    double best_nanos_per_byte;
    size_t bytes_queued;
};

/* An event whose time on the host's clock is known, and a spare. The engine's thread's. */
struct gpu_clock {
    CUevent events[2];
    bool current;
    nanos fixed_at; /* 0 until there is one */
    nanos renew_at;
};

/* Where graphs are captured. */
struct green_context {
    void *handle; /* NULL if there is none */
    CUstream stream;
    CUdevice device;
    unsigned long long primary; /* the id of the primary context, which cudaDeviceReset changes */
    bool is_kept;               /* after shutdown */
};

struct gpu {
    int ordinal;
    CUdevice handle;
    CUcontext context; /* the primary one, which the program's CUDA runtime uses too */
    CUmemoryPool pool; /* NULL where the device has no pools */
    CUstream memory_stream;
    struct gpu_lane lanes[LANE_COUNT];
    struct mailbox *mailboxes; /* by stream */
    size_t largest_pitch;
    bool lacks_memory_operations; /* found out by the engine's thread */
    struct gpu_clock clock;
    struct green_context green; /* these two: graphs.c, on the engine's thread */
    bool has_tried_capture;
    int stream_count;
    struct gpu_stream streams[];
};

/* Leaves NULL on failure. */
static inline CUresult gpu_make_event(CUevent *event, unsigned flags) {
    CUresult result = cu.cuEventCreate(event, flags);
    if (result != CUDA_SUCCESS)
        *event = NULL;
    return result;
}

#endif
