/* A dense copy of a buffer in host memory, which can be put back. It serves a task on probation,
 * the `holds` check, and the rescue of device data at exit. For a buffer on a device, the thread
 * must have entered that device, and hold no lock. */
#ifndef RIGEL_DATA_SNAPSHOT_H
#define RIGEL_DATA_SNAPSHOT_H

#include "data/shape.h"

struct snapshot {
    rigel_buffer original;
    struct device *device; /* where the original is; NULL for the host */
    enum lane lane;
    void *copy; /* the owner frees it; NULL if there is none */
};

/* Fills `copy`, given the other fields. RIGEL_ENOMEM, without a message, if memory runs out; any
 * other failure is the device's. */
rigel_status snapshot_take(struct snapshot *snapshot);
rigel_status snapshot_restore(const struct snapshot *snapshot);

#endif
