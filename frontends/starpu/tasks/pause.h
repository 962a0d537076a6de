/* starpu_pause. Tasks that are submitted during it wait for one event, and so do earlier ones
 * when they are about to start: see admission.h. */
#ifndef RIGEL_STARPU_TASKS_PAUSE_H
#define RIGEL_STARPU_TASKS_PAUSE_H

#include "base/layer.h"

/* Zero if there is no pause. */
rigel_event pause_end(void);

/* For a worker that cannot put its task aside. */
void pause_block(void);

/* Ends a pause, however deep. */
void pause_cancel(call_site site);

#endif
