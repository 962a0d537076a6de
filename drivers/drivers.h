/* The drivers that the runtime opens. */
#ifndef RIGEL_DRIVERS_H
#define RIGEL_DRIVERS_H

#include "device/driver.h"

#include <rigel/ext.h>

extern const struct driver gpu_driver;
extern const struct driver sim_driver;

/* Fills the fields about CUDA. */
void cuda_describe(rigel_machine_info *info);

#endif
