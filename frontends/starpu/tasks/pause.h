/* starpu_pause and starpu_resume. Tasks that are submitted during a pause wait for one event, and
 * so do earlier ones when they are about to start: see admission.h.
 *
 * Any thread may call these, and one lock protects the state. `layer.is_paused` is a copy that is
 * written under the lock, and that submits and bodies test without it. Those that find it set get
 * the real answer from pause_end. */
#ifndef RIGEL_STARPU_TASKS_PAUSE_H
#define RIGEL_STARPU_TASKS_PAUSE_H

#include "base/layer.h"

/* The event that ends the current pause, or zero if there is none. */
rigel_event pause_end(void);

/* Blocks until there is no pause, for a worker that cannot postpone its task. */
void pause_block(void);

/* Ends a pause, however many calls have nested. */
void pause_cancel(call_site site);

#endif
