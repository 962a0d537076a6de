/* starpu_pause. Tasks that are submitted during it wait for one event. */
#ifndef RIGEL_STARPU_PAUSE_H
#define RIGEL_STARPU_PAUSE_H

#include "base/layer.h"

/* Zero if there is no pause. */
rigel_event pause_end(void);

/* Ends a pause, however deep. */
void pause_cancel(call_site site);

#endif
