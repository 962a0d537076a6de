/* Keeps the calls of a thread that is recording. */
#ifndef RIGEL_REPLAY_RECORDING_H
#define RIGEL_REPLAY_RECORDING_H

#include "graph/order.h"

/* `codelet` and `task` are NULL for a discard, whose handle is in the request. */
rigel_status recording_add(struct codelet *codelet, const rigel_task *task,
                           const struct request *request);

/* A call was refused, so the recording is not what the program meant. */
void recording_spoil(void);

/* Makes a failure of each recording that some thread is still making. */
void recordings_report_unended(void);
void recordings_close(void);

#endif
