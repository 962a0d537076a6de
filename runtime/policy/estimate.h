/* When a task should end on each worker that may run it. */
#ifndef RIGEL_POLICY_ESTIMATE_H
#define RIGEL_POLICY_ESTIMATE_H

#include "graph/task.h"

/* What is placed on the CPUs, or on one device, and not done. */
struct backlog {
    LINE_ALIGNED _Atomic nanos work;
    _Atomic nanos copying;
    _Atomic int tasks;
    _Atomic int lowest, highest; /* priorities since it was last empty */
};

struct estimate {
    nanos work, copying; /* what the task would add to the backlog */
    nanos effort;        /* the work, and its fair share of the copies there and back */
    nanos wait;          /* for what is ahead of it */
    struct timing
        *guess; /* unless NULL, the work is a guess, which running the task would settle */
};

/* How often the task's data should be used again, which spreads the cost of moving it. */
struct reuse {
    const struct handle *handle; /* the first that it writes */
    unsigned uses;
};

struct reuse estimate_reuse(const struct task *task);

/* `device` is NULL for the CPUs. `fastest_device` is the least known work on one, or 0. */
struct estimate estimate_on(const struct task *task, const struct device *device,
                            const struct backlog *backlog, struct reuse reuse,
                            nanos fastest_device);

#endif
