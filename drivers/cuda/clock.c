/* Puts a GPU's times on the host's clock.
 *
 * CUDA tells only the time between two events, as a float. So now and then an event is recorded on
 * an idle stream while the host watches, and tasks are measured from that anchor. The anchor is
 * renewed often enough that neither the drift of the clocks nor the float's 24 bits show. */
#include "cuda/clock.h"

#include "cuda/gpu.h"

#define ANCHOR_LIFETIME (100 * MILLISECOND)
#define RETRY_PAUSE (20 * MILLISECOND)
/* The round trip of the anchor's event bounds its error. Streams can share a hardware queue, so
 * even an idle one may wait behind a kernel. After such a slow trip the old anchor is kept, unless
 * it is stale. */
#define LONGEST_TRIP (60 * MICROSECOND)
#define LONGEST_TRIP_IF_STALE MILLISECOND
#define STALE_AGE (10 * SECOND)

enum {
    TRIES = 3
};

/* Records the event and polls it. Returns how long it took to be seen done, or FOREVER on an error
 * or after `patience`. */
static nanos time_trip(CUevent *event, CUstream stream, nanos patience, nanos *start) {
    if (!*event && gpu_make_event(event, CU_EVENT_DEFAULT) != CUDA_SUCCESS)
        return FOREVER;
    *start = clock_now();
    if (cu.cuEventRecord(*event, stream) != CUDA_SUCCESS)
        return FOREVER;
    for (;;) {
        CUresult result = cu.cuEventQuery(*event);
        nanos trip = clock_now() - *start;
        if (trip > patience || (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY))
            return FOREVER;
        if (result == CUDA_SUCCESS)
            return trip;
    }
}

static void renew_anchor(struct gpu *gpu) {
    struct gpu_clock *clock = &gpu->clock;
    bool is_stale = !clock->anchored_at || clock_now() - clock->anchored_at > STALE_AGE;
    nanos patience = is_stale ? LONGEST_TRIP_IF_STALE : LONGEST_TRIP, best = FOREVER;
    for (int i = 0; i < TRIES; i++) {
        nanos start = 0;
        nanos trip =
            time_trip(&clock->events[!clock->current], gpu->memory_stream, patience, &start);
        patience = trip == FOREVER ? LONGEST_TRIP : trip; /* only a faster trip is of use */
        if (trip >= best)
            continue;
        best = trip;
        clock->current = !clock->current;
        clock->anchored_at = start + trip / 2;
    }
    clock->renew_at = clock_now() + (best == FOREVER ? RETRY_PAUSE : ANCHOR_LIFETIME);
}

static bool time_between(CUevent first, CUevent second, nanos *time) {
    float milliseconds = 0;
    if (!first || !second || cu.elapsed_time(&milliseconds, first, second) != CUDA_SUCCESS)
        return false;
    *time = (nanos)((double)milliseconds * (double)MILLISECOND);
    return true;
}

static nanos host_time_of(struct gpu *gpu, CUevent ended) {
    if (clock_now() >= gpu->clock.renew_at)
        renew_anchor(gpu);
    if (!gpu->clock.anchored_at)
        return 0;
    CUevent anchor = gpu->clock.events[gpu->clock.current];
    nanos time = 0;
    if (time_between(anchor, ended, &time) && time > 0)
        return gpu->clock.anchored_at + time;
    return time_between(ended, anchor, &time) ? gpu->clock.anchored_at - time : 0;
}

struct launch_time gpu_time_of(struct stream *stream, uint64_t ticket, bool wants_end) {
    const struct gpu_stream *own = stream->state;
    CUevent ended = own->ended[ticket % STREAM_DEPTH];
    struct launch_time time = {0};
    time_between(own->began[ticket % STREAM_DEPTH], ended, &time.duration);
    time.end = wants_end ? host_time_of(stream->device->state, ended) : 0;
    return time;
}
