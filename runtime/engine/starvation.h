/* Decides what becomes of the claims that lack room on the host when nothing more can be evicted.
 * They wait for as long as room is sure to come, from a task that will end or an unregister that is
 * under way. If none can come they fail at once. If it depends on the program, as with a hold that
 * some thread may yet release, they fail once nothing has moved for the stall time.
 *
 * The pager calls this, with no lock held. */
#ifndef RIGEL_ENGINE_STARVATION_H
#define RIGEL_ENGINE_STARVATION_H

#include "base/clock.h"

/* What the pager remembers from call to call. Zeroed at first. */
struct starvation {
    uint64_t changes; /* of the host's memory */
    nanos since;      /* from when no room has been sure to come, and that count has stood; or 0 */
    nanos next_look_at;
};

void starvation_check(struct starvation *starvation);

#endif
