#include "sched/body.h"

#include "graph/graph.h"

#include <stdlib.h>

enum {
    BODY_EXPLAINED = -0x52474c /* what rigel_fail returns; no error code is near it */
};

struct cause *buffers_open(struct buffers *buffers, const struct task *task,
                           const struct device *device) {
    size_t count = task->operand_count;
    buffers->at =
        count <= COUNT_OF(buffers->few) ? buffers->few : malloc(count * sizeof *buffers->at);
    if (!buffers->at)
        return cause_new(RIGEL_ENOMEM, "out of memory for the buffers of %s",
                         task_label(task).chars);
    for (size_t i = 0; i < count; i++)
        buffers->at[i] = replica_buffer(handle_replica(task->operands[i].handle, device));
    return NULL;
}

void buffers_close(struct buffers *buffers) {
    if (buffers->at != buffers->few)
        free(buffers->at);
}

int rigel_fail(const char *message) {
    fail(RIGEL_ETASK, "%s", message ? message : "");
    return BODY_EXPLAINED;
}

struct cause *body_outcome(int result, const struct task *task, const struct venue *venue) {
    if (result == 0)
        return NULL;
    if (result == BODY_EXPLAINED)
        return cause_new(RIGEL_ETASK, "%s failed on %s: %s", task_label(task).chars, venue->name,
                         status_message());
    return cause_new(RIGEL_ETASK, "%s failed on %s: its body returned %d", task_label(task).chars,
                     venue->name, result);
}

struct cause *task_cancellation(struct task *task, bool starts) {
    bool canceled = load_relaxed(&task->serial) <= load_relaxed(&graph.cancel_through);
    if (task->extra.has_event &&
        (atomic_fetch_or(&task->state, starts ? TASK_STARTED : 0) & TASK_CANCELED))
        canceled = true;
    if (!canceled)
        return NULL;
    return cause_new_expected(RIGEL_ECANCELED,
                              phrase_of("%s was cancelled", task_label(task).chars).chars);
}
