/* Tasks with an empty body, which order things or carry a callback. */
#ifndef RIGEL_STARPU_NOTHING_H
#define RIGEL_STARPU_NOTHING_H

#include "base/layer.h"

/* Fills in the codelet and submits the task. No pause holds it back. */
rigel_status submit_nothing(call_site site, rigel_task *task);

#endif
