/* The loop of each device's thread: retire, claim and issue, probe for faults, and rest. These two
 * also start and stop the copy threads. For the thread that starts and stops Rigel. */
#ifndef RIGEL_ENGINE_DEVICE_THREAD_H
#define RIGEL_ENGINE_DEVICE_THREAD_H

#include <rigel.h>

rigel_status engines_start(void);
void engines_stop(void);

#endif
