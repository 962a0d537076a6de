#include "watch/time_limit.h"

#include "base/log.h"
#include "cpu/execute.h"
#include "profile/slices.h"
#include "sched/conclude.h"

bool time_limit_claim(struct cpu_worker *worker, struct task *task) {
    assert_held(&graph.lock);
    /* The other side is run_in_time in cpu/execute.c, which clears `stuck` if it loses the race for
     * the phase. So `stuck` must be set before that race. */
    atomic_store(&worker->stuck, true);
    if (task_time_out(task, PHASE_RUNNING))
        return true;
    atomic_store(&worker->stuck, false);
    return false;
}

void time_limit_conclude(const struct cpu_worker *worker, struct task *task) {
    struct cause *cause =
        cause_new(RIGEL_ETIMEOUT, "%s passed its time limit of %s on %s, and may still be running",
                  task_label(task).chars, duration_of(task->codelet->timeout).chars, worker->name);
    log_line(LOG_ERROR, "%s", cause_message(cause));
    slice_late_failure(task, cause);
    task->extra.cause = cause;
    task_seize(task, cause);
    task_record(task);
    task_conclude(task);
}

void time_limit_fail_stranded(void) {
    struct cause *cause = NULL;
    for (struct task *task; (task = cpu_queues_take_stranded());) {
        if (task->kind == TASK_BODY && !task_extra(task)->cause) {
            if (!cause)
                cause = cause_new_expected(
                    RIGEL_ETIMEOUT,
                    phrase_of("%.90s has no worker left: they are stuck in tasks that timed out",
                              task_label(task).chars)
                        .chars);
            task->extra.cause = cause_keep(cause);
        }
        execute_node(NULL, task);
    }
    cause_drop(cause);
}
