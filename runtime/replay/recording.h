/* Recordings: the calls that a thread makes between rigel_record_begin and rigel_record_end, kept
 * so that they can be submitted again and again. One that is being made belongs to its thread, as
 * `this_thread.recording`. A finished one is found by its id from any thread. */
#ifndef RIGEL_REPLAY_RECORDING_H
#define RIGEL_REPLAY_RECORDING_H

#include "replay/captured_graph.h"

struct recording {
    uint64_t id;         /* once it is finished */
    struct list unended; /* while its thread makes it; the lock of recording.c */
    struct site begun_at;
    uint64_t run; /* the run of Rigel that it began in, and whose codelets it points to */
    struct step *steps;
    size_t count, room;
    size_t *task_steps; /* the step of each task, as discards are not numbered */
    size_t task_count, task_room;
    struct phrase spoiled_by; /* the message of the first call that was refused, or empty */
};

/* The next four functions are for the calling thread's recording. */

rigel_status recording_begin(struct site site);

/* `codelet` and `task` are NULL for a discard, whose handle is in the request. Graph lock. */
rigel_status recording_add(struct codelet *codelet, const rigel_task *task,
                           const struct request *request);

/* Notes that a call was refused, so that the recording is not what the program meant. Does nothing
 * if the thread is not recording. */
void recording_spoil(void);

/* Ends the recording. It is kept, and `made` filled, only if `status` is RIGEL_OK and no call in it
 * was refused. */
rigel_status recording_end(rigel_status status, rigel_recording *made);

/* NULL with a message if there is no such recording. After `removes`, the caller destroys it. */
struct recording *recording_find(rigel_recording value, bool removes);
void recording_destroy(void *recording);

/* Makes a failure of each recording that some thread is still making. */
void recordings_report_unended(void);

void recordings_close(void);

#endif
