/* Waiting for many tasks, and limiting how many are pending. The waits run on the program's
 * threads, with no lock held. */
#include "base/contexts.h"
#include "base/frame.h"
#include "base/internal_task.h"
#include "data/proxy_task.h"
#include "tasks/tags.h"

#include <float.h>

#define STALL_MICROSECONDS 10e6

int starpu_task_wait_array_at(call_site site, struct starpu_task **tasks, unsigned count) {
    int first = 0;
    for (unsigned i = 0; i < count; i++) {
        int error = starpu_task_wait_at(site, tasks[i]);
        first = first ? first : error;
    }
    return first;
}

/* Rigel's count without the proxy tasks of holds, which are no tasks to StarPU. */
static size_t pending_tasks(size_t (*count)(void)) {
    size_t holds = proxy_count(), pending = count();
    /* Another thread may take or release a hold meanwhile, so subtract the smaller of the counts
     * before and after. Subtracting too many could end a wait early. */
    size_t holds_now = proxy_count();
    holds = STARPU_MIN(holds, holds_now);
    return pending - STARPU_MIN(holds, pending);
}

int starpu_task_nsubmitted(void) {
    size_t pending = layer_is_up() ? pending_tasks(pending_without_internal_tasks) : 0;
    return (int)STARPU_MIN(pending, INT_MAX);
}

/* Rigel cannot wait for a count, so this polls, and reports a stall by itself. */
static void await_at_most(call_site site, size_t count) {
    double last_change = starpu_timing_now();
    for (size_t pending, before = 0; (pending = pending_tasks(count ? pending_without_internal_tasks
                                                                    : rigel_pending_count)) > count;
         before = pending) {
        if (pending != before)
            last_change = starpu_timing_now();
        if (starpu_timing_now() - last_change > STALL_MICROSECONDS) {
            warn(site, "stall: %zu tasks have been pending for 10 s; the wait goes on", pending);
            rigel_dump();
            last_change = DBL_MAX;
        }
        starpu_usleep(100);
    }
}

/* Context 0 has no scope, so its wait is one for all tasks. */
static int wait_in_context(call_site site, unsigned context) {
    int error = check_up(site);
    if (error || (error = check_may_block(site)))
        return error;
    if ((context = context_resolve(site, context)))
        return context_wait(site, context, false);
    /* With a proxy task pending, rigel_wait_all would also wait for the hold's release. So poll
     * instead, which leaves any failure for a later call to report. */
    if (proxy_count())
        await_at_most(site, 0);
    else
        error = result_of(AS(site, rigel_wait_all_at));
    int in_contexts = contexts_wait(site, false);
    tags_note_wait_for_all();
    return error ? error : in_contexts;
}

int starpu_task_wait_for_all_at(call_site site) {
    return wait_in_context(site, THREADS_CONTEXT);
}

int starpu_task_wait_for_all_in_ctx(unsigned context) {
    return wait_in_context(UNSITED, context);
}

int starpu_task_wait_for_n_submitted_at(call_site site, unsigned count) {
    if (count == 0 || this_frame || !layer_is_up())
        return starpu_task_wait_for_all_at(site);
    await_at_most(site, count);
    return 0;
}

void starpu_set_limit_max_submitted_tasks(int limit) {
    if (layer_is_up() && !getenv("RIGEL_WINDOW"))
        require(rigel_set_window(STARPU_MAX(limit, 0)));
}

void starpu_set_limit_min_submitted_tasks(int limit) {
    (void)limit;
}
