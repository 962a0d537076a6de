/* The loop of each device's thread: it retires, claims and issues tasks, probes for faults, and
 * rests. It goes on until shutdown or until the device is lost. The two functions here are for the
 * thread that starts and stops Rigel, and also start and stop the copy threads. */
#ifndef RIGEL_ENGINE_DEVICE_THREAD_H
#define RIGEL_ENGINE_DEVICE_THREAD_H

#include <rigel.h>

rigel_status engines_start(void);
void engines_stop(void);

#endif
