/* The CPUs and the memory that this process may use, and the placing of threads. drivers/cpu
 * implements this. host_open reads the machine at init, and any thread may call the other functions
 * until host_close. */
#ifndef RIGEL_DEVICE_HOST_H
#define RIGEL_DEVICE_HOST_H

#include "device/device.h"

#include <rigel/ext.h>

/* See rigel_share_machine. It changes only while Rigel is down. */
extern struct host_share { rigel_turn cores, quota, gpus; } host_share;

/* How many of `total` things this process gets by its `turn`, and which is the first. It gets at
 * least one, if there is any. */
static inline int share_of(rigel_turn turn, int total, int *first) {
    int64_t count = turn.count ? turn.count : 1;
    *first = (int)((int64_t)total * turn.index / count);
    int end = (int)((int64_t)total * (turn.index + 1) / count);
    return end > *first || total == 0 ? end - *first : 1;
}

rigel_status host_open(void);
void host_close(void);

/* Fills the fields about CPUs. */
void host_describe(rigel_machine_info *info);

/* The cores of the affinity mask, or the cgroup's quota if that is less. At least 1. */
int host_allowance(void);

struct host_memory {
    size_t physical;
    size_t quota; /* of the cgroups; 0 unless that is less */
};

struct host_memory host_memory(void);

/* How much of that quota is taken now, by all who share it, apart from what the system can drop. It
 * reads a file in memory. */
size_t host_memory_taken(void);

/* How far apart two workers' cores are, for the order of stealing; smaller is nearer. */
int host_distance(int worker, int other);

/* Places the calling thread inside the mask: on the worker's own core if RIGEL_BIND says so, and a
 * device's thread near the device. */
void host_place_worker(int worker);
void host_place_near(const struct device *device);

/* Likewise, on the cores of all the workers that pass the test. */
void host_place_team(bool (*is_member)(int worker, const void *team), const void *team);

#endif
