#include "graph/task.h"

_Static_assert(offsetof(struct task, submitter) == CACHE_LINE,
               "completion touches one line of a successor");
_Static_assert(sizeof(struct task) <= 12 * (size_t)CACHE_LINE, "a full window must stay small");

size_t task_bytes(const struct task *task) {
    size_t bytes = 0;
    for (size_t i = 0; i < task->operand_count; i++)
        if (task->operands[i].mode)
            bytes += handle_bytes(task->operands[i].handle);
    return bytes;
}

const char *task_kind_name(enum task_kind kind) {
    static const char *const names[] = {
        [TASK_HOLD] = "acquire",          [TASK_DISCARD] = "discard",
        [TASK_UNREGISTER] = "unregister", [TASK_EVENT] = "event",
        [TASK_HINT] = "prefetch",         [TASK_SWITCH] = "change of view",
        [TASK_FILL] = "filling of gaps"};
    return names[kind];
}

struct phrase task_label(const struct task *task) {
    struct phrase site = site_of(task_site(task));
    if (task->kind == TASK_BODY && !codelet_is_rigels(task->codelet))
        return phrase_of("task %.90s (submitted at %s)", codelet_label(task->codelet).chars,
                         site.chars);
    if (task->kind == TASK_EVENT && task->arg)
        return phrase_of("event %.90s (created at %s)", quoted(task->arg).chars, site.chars);
    if (task->kind == TASK_EVENT)
        return phrase_of("the event created at %s", site.chars);
    const char *call =
        task->kind == TASK_BODY ? codelet_name(task->codelet) : task_kind_name(task->kind);
    return phrase_of("the %s of %.90s at %s", call, handle_label(task->operands[0].handle).chars,
                     site.chars);
}

struct phrase task_label_of_parked(struct parked *parked) {
    return task_label(CONTAINER_OF(parked, struct task, parked));
}
