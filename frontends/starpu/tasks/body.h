/* The two bodies that Rigel calls, which call the program's functions. */
#ifndef RIGEL_STARPU_TASKS_BODY_H
#define RIGEL_STARPU_TASKS_BODY_H

#include "base/frame.h"

/* Also for a simulated device, on its memory. */
int body_on_cpu(const rigel_call *call);
int body_on_gpu(const rigel_call *call);

bool body_has_succeeded(struct frame *frame, bool waits);

void body_show_interfaces(struct starpu_task *task, const struct frame *frame);

#endif
