/* The two bodies that Rigel calls, which call the program's functions. */
#ifndef RIGEL_STARPU_TASKS_BODY_H
#define RIGEL_STARPU_TASKS_BODY_H

#include "base/layer.h"

/* Also for a simulated device, on its memory. */
int body_on_cpu(const rigel_call *call);
int body_on_gpu(const rigel_call *call);

#endif
