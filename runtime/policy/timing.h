/* Learns how long codelets take, for each kind of worker and size of task. CPU workers and device
 * threads add samples without a lock, so a race may lose one. */
#ifndef RIGEL_POLICY_TIMING_H
#define RIGEL_POLICY_TIMING_H

#include "graph/task.h"

/* A task is brief if reading the clock around it would add noticeably to its cost. */
#define BRIEF_TASK (10 * MICROSECOND)

enum {
    BRIEF_TURN = 509 /* one in so many is timed; prime, so each task of a loop gets a turn */
};

struct sample {
    int worker;
    size_t bytes;
    nanos time;
    int busy_streams; /* streams that were busy meanwhile; 0 if the time is not typical */
    bool is_parent;   /* its time may include its descendants', so it says nothing of being brief */
};

/* `device` is NULL for the CPUs. */
struct timing *timing_for(const struct codelet *codelet, const struct device *device, size_t bytes);
void timing_add(struct codelet *codelet, const struct device *device, struct sample sample);

/* Whether a device's tasks with this timing are known to take less than a hop between streams. */
bool timing_is_tiny(const struct timing *timing);

/* The usual time of a task of that size; 0 if none like it has run there. */
nanos timing_usual(const struct codelet *codelet, const struct device *device, size_t bytes);

#endif
