/* Where nodes wait for a stream's task to retire, so that no thread has to. Any thread may park a
 * node, and whoever retires the task gets it back. Both hold the data lock, so a node is never
 * parked on a task that has retired. */
#ifndef RIGEL_DATA_PARKING_H
#define RIGEL_DATA_PARKING_H

#include "data/handle.h"

rigel_status parking_open(void);

/* Parks `parked` unless the stamp has retired; says whether it did. Takes the data lock. */
bool park_behind(struct stamp stamp, struct parked *parked);

/* These need the data lock. */

bool park_until_retired(struct stamp stamp, struct parked *parked); /* as park_behind */

/* Marks the stream retired up to the stamp, and returns what waited for that. */
struct parked *parking_retire(struct stamp stamp);

/* The list of all that is parked on the stream, for stall reports. */
struct parked *parked_on(const struct stream *stream);

#endif
