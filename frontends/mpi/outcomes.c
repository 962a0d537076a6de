#include "outcomes.h"

#include "transfer.h"

#include <stdlib.h>
#include <string.h>

struct announcement {
    rigel_callback *callback; /* the task's own */
    void *callback_arg;
    bool keeps_failure; /* for rigel_mpi_wait_all */
    int send_count;
    struct transfer *sends[]; /* none, or one for each other rank, numbered already */
};

bool outcome_travels(const rigel_task *task, int rank) {
    return (task->done || task->signals.serial) && rank != RIGEL_MPI_EVERY_RANK && !world.prunes &&
           world.size > 1;
}

/* What a body or a callback submits has the scope of its task. */
static bool may_have_scope(const rigel_task *task) {
    return (task->size >= offsetof(rigel_task, scope) + sizeof task->scope &&
            task->scope.generation) ||
           !is_program_thread();
}

bool outcome_is_needed(const rigel_task *task, int rank) {
    return outcome_travels(task, rank) || may_have_scope(task);
}

static void announce(void *arg, rigel_status status) {
    struct announcement *announcement = arg;
    if (status && announcement->keeps_failure)
        transfers_note_failure(status, rigel_error_message());
    for (int i = 0; status && i < announcement->send_count; i++)
        transfer_fail(announcement->sends[i], status, rigel_error_message());
    if (announcement->callback)
        announcement->callback(announcement->callback_arg, status);
    for (int i = 0; i < announcement->send_count; i++)
        transfer_post(announcement->sends[i]);
    free(announcement);
}

rigel_status outcome_submit(const rigel_task *task, const struct step *step) {
    size_t size = MAX(task->size, sizeof *task); /* a newer header's struct is longer */
    rigel_task *copy = memcpy(allocate(1, size), task, task->size);
    int send_count = outcome_travels(task, step->rank) ? world.size - 1 : 0;
    struct announcement *announcement =
        allocate_bytes(sizeof *announcement + (size_t)send_count * sizeof(struct transfer *));
    announcement->callback = copy->callback;
    announcement->callback_arg = copy->callback_arg;
    announcement->keeps_failure = may_have_scope(task);
    announcement->send_count = send_count;
    for (int i = 0; i < send_count; i++)
        announcement->sends[i] = transfer_of_bytes(SEND, step, i + (i >= world.rank), NULL, 0);
    copy->size = (uint32_t)size;
    copy->callback = announce;
    copy->callback_arg = announcement;
    rigel_status status = rigel_submit_at(copy, step->site.file, step->site.line);
    free(copy);
    if (status) {
        announcement->callback = NULL;
        announcement->keeps_failure = false;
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
