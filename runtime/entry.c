#include "entry.h"

#include "base/thread.h"
#include "graph/wait.h"

_Atomic enum phase phase;

rigel_status entry_explain_phase(void) {
    if (load_acquire(&phase) == PHASE_FORKED)
        return fail(RIGEL_ESTATE, "this process was forked after rigel_init and has none of the "
                                  "workers; fork before init, or exec");
    return fail(RIGEL_ESTATE, "Rigel is not running: call rigel_init first");
}

rigel_status entry_check_blocking(const char *instead) {
    rigel_status status = entry_check();
    if (!status && this_thread.is_ours)
        return fail(RIGEL_ESTATE, "a task or callback must not block; %s", instead);
    return status;
}

rigel_status entry_await_credit(const char *call, struct site site, bool throttled) {
    rigel_status status = RIGEL_OK;
    while (!status && graph.credit == 0) {
        status = graph_renew_credit(throttled && !this_thread.is_ours);
        if (status == RIGEL_EBUSY) {
            wait_for_window(call, site);
            status = RIGEL_OK;
        }
    }
    if (status)
        lock_drop(&graph.lock);
    return status;
}

struct task *entry_prepare_access(enum task_kind kind, rigel_handle handle, rigel_mode mode,
                                  struct site site, rigel_status *status) {
    rigel_access access = {handle, mode};
    struct task *node = order_prepare(
        &(struct request){.kind = kind, .site = site, .data = &access, .data_count = 1}, status);
    if (node)
        task_extra(node);
    return node;
}

rigel_status entry_report(struct cause *cause) {
    return cause ? fail(cause_collect(cause), "%s", cause_message(cause)) : RIGEL_OK;
}
