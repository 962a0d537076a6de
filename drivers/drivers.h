/* The drivers that the runtime opens, on the thread that starts Rigel. After that it reaches them
 * only through `struct driver`. */
#ifndef RIGEL_DRIVERS_H
#define RIGEL_DRIVERS_H

#include "device/driver.h"

#include <rigel/ext.h>

/* Each of these two functions adds the devices that the settings ask for to the table. */
rigel_status cuda_open(void);
rigel_status sim_open(void);

/* Fills the fields about CUDA. */
void cuda_describe(rigel_machine_info *info);

#endif
