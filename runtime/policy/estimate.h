/* Estimates how long a task would wait, copy and work, on the CPUs or on one device. It runs on the
 * thread that places the task, which must hold no lock: it takes the graph and data locks in turn.
 * Backlogs and timings change while they are read, which can only make a choice worse, not
 * wrong. */
#ifndef RIGEL_POLICY_ESTIMATE_H
#define RIGEL_POLICY_ESTIMATE_H

#include "graph/task.h"

/* What is placed on the CPUs, or on one device, and not done. */
struct backlog {
    LINE_ALIGNED _Atomic nanos work;
    _Atomic nanos copying;
    _Atomic int tasks;
    _Atomic int lowest, highest; /* of the priorities, since the backlog was last empty */
};

struct estimate {
    nanos work, copying; /* what the task would add to the backlog */
    nanos effort;        /* the work, and its fair share of the copies there and back */
    nanos wait;          /* for the work that is ahead of the task */
    /* Unless this is NULL, `work` is a guess, which running the task would settle. */
    struct timing *guess;
};

/* How often the task's data should be used again, which spreads the cost of moving it. */
struct reuse {
    const struct handle *handle; /* the first that the task writes, or NULL */
    unsigned uses;
};

struct reuse estimate_reuse(const struct task *task);

/* `device` is NULL for the CPUs. `fastest_device` is the least known work on one, or 0. */
struct estimate estimate_on(const struct task *task, const struct device *device,
                            const struct backlog *backlog, struct reuse reuse,
                            nanos fastest_device);

/* The task's work on the device, if that clearly beats any core: the device has all the data, and
 * will end its whole backlog and the task before a core could do the work alone. Otherwise 0. This
 * decides most tasks of a solver, for a third of the cost of the estimates. */
nanos estimate_clear_win(const struct task *task, size_t bytes, const struct device *device,
                         const struct backlog *backlog);

#endif
