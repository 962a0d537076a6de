/* The CPUs that this process may use. drivers/cpu implements it. */
#ifndef RIGEL_DEVICE_HOST_H
#define RIGEL_DEVICE_HOST_H

#include "device/device.h"

#include <rigel/ext.h>

rigel_status host_open(void);
void host_close(void);

/* Fills the fields about CPUs. */
void host_describe(rigel_machine_info *info);

/* The cores of the affinity mask, or the cgroup's quota if that is less. At least 1. */
int host_allowance(void);

/* How far apart two workers' cores are, for the order of stealing; smaller is nearer. */
int host_distance(int worker, int other);

/* Places the calling thread inside the mask: on the worker's own core if RIGEL_BIND says so, and a
 * device's thread near the device. */
void host_place_worker(int worker);
void host_place_near(const struct device *device);

#endif
