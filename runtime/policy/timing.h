/* How long codelets take, learnt as they run. */
#ifndef RIGEL_POLICY_TIMING_H
#define RIGEL_POLICY_TIMING_H

#include "graph/task.h"

/* Below this, reading the clock around every task would show. */
#define BRIEF_TASK (10 * MICROSECOND)

enum {
    BRIEF_TURN = 509 /* such tasks are timed this seldom; prime, so that cycles all get a turn */
};

struct sample {
    int worker;
    size_t bytes;
    nanos time;
    int sharers; /* streams that were busy meanwhile; 0 if the time is not typical */
};

/* `device` is NULL for the CPUs. */
struct timing *timing_for(const struct codelet *codelet, const struct device *device, size_t bytes);
void timing_add(struct codelet *codelet, const struct device *device, struct sample sample);

/* The usual time of a task of that size; 0 if none like it has run there. */
nanos timing_usual(const struct codelet *codelet, const struct device *device, size_t bytes);

#endif
