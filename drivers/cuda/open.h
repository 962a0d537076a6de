/* Finds the GPUs, and makes and destroys their contexts, streams and pools. Only the thread that
 * starts and stops Rigel calls this. */
#ifndef RIGEL_CUDA_OPEN_H
#define RIGEL_CUDA_OPEN_H

#include "device/device.h"

/* Adds the GPUs that the settings ask for to the table, with `driver` as their operations. */
rigel_status gpus_open(const struct driver *driver);
void gpu_close(struct device *device);

#endif
