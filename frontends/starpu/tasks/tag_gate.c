#include "tasks/tag_gate.h"

#include "base/internal_task.h"

struct gate {
    rigel_body *body; /* first, for submit_brief */
    struct tag_use use;
    int on;
};

static void signal_passed(void *arg, rigel_status status) {
    require(status ? rigel_event_signal_with(*(rigel_event *)arg, status, rigel_error_message())
                   : rigel_event_signal(*(rigel_event *)arg, RIGEL_OK));
    free(arg);
}

/* The gate's body. If a late dependency is unmet, the gate's end waits for a second gate behind
 * that dependency. It waits through a plain event, and not for that task's end, or else Rigel would
 * search the whole chain for a cycle at each gate. */
static int pass(const rigel_call *call) {
    const struct gate *gate = call->arg;
    struct late_dependency late = tag_find_late_dependency(gate->use, false);
    if (!late.event.serial)
        return 0;
    rigel_event *passed = allocate(1, sizeof *passed);
    require(
        AS(late.site, rigel_event_create_at, passed, "a tag that was declared after the submit"));
    require(rigel_defer(call, *passed));
    require(submit_brief(late.site, &(rigel_task){.arg = RIGEL_VALUE(*gate),
                                                  .on = gate->on,
                                                  .after = &late.event,
                                                  .after_count = 1,
                                                  .callback = signal_passed,
                                                  .callback_arg = passed}));
    return 0;
}

rigel_event tag_gate_submit(call_site site, struct tag_use use, int on,
                            const struct events *after) {
    struct gate gate = {pass, use, on};
    rigel_event end;
    rigel_task task = {.arg = RIGEL_VALUE(gate), .on = on, .done = &end};
    events_give_to(after, &task);
    require(submit_brief(site, &task));
    return end;
}
