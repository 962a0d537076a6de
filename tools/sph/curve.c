#include "curve.h"

#include <math.h>
#include <stdlib.h>

bool curve_add(struct curve *curve, double time, double value) {
    if (curve->count == curve->room) {
        size_t room = 2 * curve->room + 64;
        struct sample *samples = reallocarray(curve->samples, room, sizeof *samples);
        if (!samples)
            return FAIL("out of memory for a curve of %zu points", room);
        curve->samples = samples;
        curve->room = room;
    }
    curve->samples[curve->count++] = (struct sample){time, value};
    return true;
}

void curve_free(struct curve *curve) {
    free(curve->samples);
    *curve = (struct curve){0};
}

double curve_start(const struct curve *curve) {
    return curve->samples[0].time;
}

double curve_end(const struct curve *curve) {
    return curve->samples[curve->count - 1].time;
}

static size_t first_after(const struct curve *curve, double time) {
    size_t low = 0, high = curve->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (curve->samples[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static double next_corner(const struct curve *curve, double time, double limit) {
    size_t next = first_after(curve, time);
    return next < curve->count ? fmin(curve->samples[next].time, limit) : limit;
}

double curve_at(const struct curve *curve, double time) {
    size_t next = first_after(curve, time);
    if (next == 0 || next == curve->count)
        return curve->samples[next ? next - 1 : 0].value;
    struct sample a = curve->samples[next - 1], b = curve->samples[next];
    return a.value + (b.value - a.value) * (time - a.time) / (b.time - a.time);
}

double curve_mean(const struct curve *curve, double from, double to) {
    double sum = 0, time = from;
    while (time < to) {
        double next = next_corner(curve, time, to);
        sum += (next - time) * (curve_at(curve, time) + curve_at(curve, next)) / 2;
        time = next;
    }
    return to > from ? sum / (to - from) : curve_at(curve, from);
}

double curve_rms_difference(const struct curve *a, const struct curve *b, double from, double to) {
    double sum = 0, time = from, before = curve_at(a, from) - curve_at(b, from);
    while (time < to) {
        double next = next_corner(a, time, next_corner(b, time, to));
        double after = curve_at(a, next) - curve_at(b, next);
        sum += (next - time) * (before * before + before * after + after * after) / 3;
        before = after;
        time = next;
    }
    return to > from ? sqrt(sum / (to - from)) : fabs(before);
}

double curve_reaches(const struct curve *curve, double value) {
    if (curve->samples[0].value >= value)
        return curve_start(curve);
    for (size_t i = 1; i < curve->count; i++) {
        struct sample a = curve->samples[i - 1], b = curve->samples[i];
        if (b.value >= value)
            return a.time + (b.time - a.time) * (value - a.value) / (b.value - a.value);
    }
    return NAN;
}

struct sample curve_peak(const struct curve *curve, double until) {
    struct sample peak = curve->samples[0];
    for (size_t i = 1; i < curve->count && curve->samples[i].time <= until; i++)
        if (curve->samples[i].value > peak.value)
            peak = curve->samples[i];
    return peak;
}
