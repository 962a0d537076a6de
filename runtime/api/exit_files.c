#include "api/exit_files.h"

#include "api/entry.h"
#include "api/submit.h"
#include "api/wait.h"
#include "base/log.h"
#include "data/home_file.h"

static bool may_write_file(const struct handle *handle) {
    return handle_file(handle) && (handle_file(handle)->mode & RIGEL_WRITE);
}

/* Graph lock, which it drops for each handle. */
static void submit_ends(void) {
    EACH_HANDLE (handle) {
        if (handle->order.closing || !may_write_file(handle))
            continue;
        rigel_access access = RIGEL_W(handle_value(handle));
        graph_unlock();
        submit_internal(TASK_UNREGISTER, access, NULL, "exit", (struct site){0});
        graph_lock();
    }
}

void exit_files_write(bool has_pending_tasks) {
    ENTER_CALL;
    if (!file_ranges_exist() || this_thread.is_ours || entry_lock())
        return;
    if (!has_pending_tasks) {
        submit_ends();
        wait_for_unblocked(
            &(struct waiter){.kind = WAIT_SOME, .call = "exit", .before = graph.last_serial + 1});
    }
    struct phrase left = {""};
    EACH_HANDLE (handle)
        if (may_write_file(handle))
            left = handle_label(handle);
    graph_unlock();
    if (*left.chars)
        log_line(LOG_WARNING,
                 "the program exits while %s is in use, so its file may lack the last value",
                 left.chars);
}
