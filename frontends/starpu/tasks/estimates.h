/* The expected lengths of tasks, from Rigel's timings. Any thread may ask. */
#ifndef RIGEL_STARPU_TASKS_ESTIMATES_H
#define RIGEL_STARPU_TASKS_ESTIMATES_H

#include "tasks/codelet.h"

/* In microseconds, on a device or with RIGEL_HOST on a CPU. NAN if no such task has been timed. */
double usual_length(const struct codelet_record *codelet, int device, size_t bytes);

#endif
