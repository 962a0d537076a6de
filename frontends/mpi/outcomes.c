#include "outcomes.h"

#include "transfer.h"

#include <stdlib.h>
#include <string.h>

struct announcement {
    rigel_callback *callback; /* the task's own */
    void *callback_arg;
    struct transfer *sends[]; /* one for each other rank, numbered already */
};

bool outcome_travels(const rigel_task *task, int rank) {
    return (task->done || task->signals.serial) && rank != RIGEL_MPI_EVERY_RANK && !world.prunes &&
           world.size > 1;
}

static void announce(void *arg, rigel_status status) {
    struct announcement *announcement = arg;
    for (int i = 0; status && i < world.size - 1; i++)
        transfer_fail(announcement->sends[i], status, rigel_error_message());
    if (announcement->callback)
        announcement->callback(announcement->callback_arg, status);
    for (int i = 0; i < world.size - 1; i++)
        transfer_post(announcement->sends[i]);
    free(announcement);
}

rigel_status outcome_submit(const rigel_task *task, const struct step *step) {
    size_t size = MAX(task->size, sizeof *task); /* a newer header's struct is longer */
    rigel_task *copy = memcpy(allocate(1, size), task, task->size);
    struct announcement *announcement =
        allocate_bytes(sizeof *announcement + (size_t)(world.size - 1) * sizeof(struct transfer *));
    announcement->callback = copy->callback;
    announcement->callback_arg = copy->callback_arg;
    for (int i = 0; i < world.size - 1; i++)
        announcement->sends[i] = transfer_of_bytes(SEND, step, i + (i >= world.rank), NULL, 0);
    copy->size = (uint32_t)size;
    copy->callback = announce;
    copy->callback_arg = announcement;
    rigel_status status = rigel_submit_at(copy, step->site.file, step->site.line);
    free(copy);
    if (status) {
        announcement->callback = NULL;
        announce(announcement, status);
    }
    return status;
}

static void signal_event(void *event, rigel_status status) {
    const char *cause = status ? rigel_error_message() : NULL;
    rigel_status refusal = rigel_event_signal_with(*(rigel_event *)event, status, cause);
    if (refusal)
        transfers_note_failure(refusal, rigel_error_message());
    free(event);
}

void outcome_expect(const rigel_task *task, const struct step *step) {
    struct transfer *receive = transfer_of_bytes(RECEIVE, step, step->rank, NULL, 0);
    if (task->done)
        *task->done = transfer_make_event(receive, "the end of a task on another rank");
    if (task->signals.serial) {
        receive->callback = signal_event;
        receive->callback_arg = HEAP_COPY(task->signals);
    }
    transfer_post(receive);
}
