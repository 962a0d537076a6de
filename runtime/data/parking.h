/* Where work waits for a stream's task to retire, so that no thread has to. */
#ifndef RIGEL_DATA_PARKING_H
#define RIGEL_DATA_PARKING_H

#include "data/handle.h"

rigel_status parking_open(void);

/* Parks unless the stamp has retired; says whether it did. Takes the data lock. */
bool park_behind(struct stamp stamp, struct parked *parked);

/* These need the data lock. */

bool park_until_retired(struct stamp stamp, struct parked *parked); /* as park_behind */

/* Marks the stream retired up to the stamp, and returns what waited for that. */
struct parked *parking_retire(struct stamp stamp);

struct parked *parked_on(const struct stream *stream);

#endif
