#include "policy/timing.h"

#include "profile/observe.h"

/* A kernel is timed between two events, where an empty one takes 5 µs or more. */
#define TINY_KERNEL (11 * MICROSECOND)

bool timing_is_tiny(const struct timing *timing) {
    return load_relaxed(&timing->samples) > 0 && load_relaxed(&timing->time) < TINY_KERNEL;
}

struct timing *timing_for(const struct codelet *codelet, const struct device *device,
                          size_t bytes) {
    int size_class = bytes ? 64 - __builtin_clzll(bytes) : 0;
    return &codelet->timings[device ? 1 + device->index : 0][MIN(size_class, SIZE_CLASSES - 1)];
}

/* The first run pays for loading and cold caches, so the second replaces it if it is faster. From
 * then on a sample counts as at most double or half, so that one outlier moves little. */
static nanos blend(nanos usual, nanos sample, unsigned samples) {
    if (samples == 0)
        return sample;
    if (samples <= 2 && sample < usual)
        return sample;
    return usual + (MIN(MAX(sample, usual / 2), 2 * usual) - usual) / 4;
}

void timing_add(struct codelet *codelet, const struct device *device, struct sample sample) {
    if (codelet->usage && sample.worker >= 0) {
        struct usage *usage = &codelet->usage[sample.worker];
        usage->tasks++;
        usage->bytes += sample.bytes;
        usage->time += sample.time;
    }
    if (sample.time <= 0 || sample.busy_streams == 0)
        return;
    struct timing *timing = timing_for(codelet, device, sample.bytes);
    unsigned samples = load_relaxed(&timing->samples);
    store_relaxed(&timing->time, blend(load_relaxed(&timing->time), sample.time, samples));
    store_relaxed(&timing->cost, blend(load_relaxed(&timing->cost),
                                       sample.time / sample.busy_streams + 1, samples));
    store_relaxed(&timing->bytes, sample.bytes);
    store_relaxed(&timing->samples, MIN(samples + 1, 1000));

    bool brief = sample.time < BRIEF_TASK && !observer.is_on;
    if (!device && (brief || !sample.is_parent) && brief != load_relaxed(&codelet->is_brief))
        store_relaxed(&codelet->is_brief, brief);
}

nanos timing_usual(const struct codelet *codelet, const struct device *device, size_t bytes) {
    return load_relaxed(&timing_for(codelet, device, bytes)->time);
}
