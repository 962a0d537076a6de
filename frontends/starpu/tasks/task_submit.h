#ifndef RIGEL_STARPU_TASKS_TASK_SUBMIT_H
#define RIGEL_STARPU_TASKS_TASK_SUBMIT_H

#include "base/layer.h"

int task_submit(call_site site, struct starpu_task *task, rigel_event *end);

#endif
