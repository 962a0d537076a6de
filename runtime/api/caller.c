/* The public calls with which a front end asks who is calling and how busy the runtime is, or
 * adjusts how its own calls are named, throttled and reported. Any thread may make them. */
#include "api/entry.h"

#include "api/wait.h"
#include "base/settings.h"
#include "engine/pager.h"
#include "graph/body.h"
#include "replay/recording.h"
#include "sched/teams.h"
#include "watch/stall.h"

const char *rigel_set_call_name(const char *call) {
    const char *before = this_thread.call_name;
    this_thread.call_name = call;
    return before;
}

rigel_status rigel_refuse(rigel_status status, const char *message) {
    if (!status)
        return status;
    fail(status, "%s", message ? message : "");
    recording_spoil();
    return entry_return(status, NULL, NULL, 0);
}

bool rigel_is_recording(void) {
    return this_thread.recording != NULL;
}

int rigel_this_cpu_worker(void) {
    const struct cpu_worker *worker = this_thread.worker;
    return worker && worker->index < cpus.count ? worker->index : -1;
}

void rigel_get_team(const rigel_call *call, int *workers) {
    int count = 1;
    workers[0] = call->worker;
    for (int i = 0; count < call->cores && i < cpus.count; i++)
        if (i != call->worker && teams_has_member(i, this_thread.worker))
            workers[count++] = i;
}

size_t rigel_pending_count(void) {
    ENTER_CALL;
    if (entry_lock())
        return 0;
    size_t count = graph_in_flight();
    graph_unlock();
    return count;
}

rigel_status rigel_set_window(int tasks) {
    ENTER_CALL;
    rigel_status status =
        tasks < 0 ? fail(RIGEL_EINVAL, "a window cannot hold %d tasks", tasks) : entry_lock();
    if (!status) {
        graph.window = graph.usual_window = (size_t)(tasks ? tasks : settings.window);
        graph.credit = 0; /* so the next submit counts against the new window */
        graph_unlock();
    }
    return entry_return(status, "rigel_set_window", NULL, 0);
}

void rigel_set_nap_hook(bool (*hook)(void)) {
    atomic_store(&nap_hook, hook);
}

rigel_status rigel_set_spill_dir(const char *folder, uint64_t most_bytes) {
    ENTER_CALL;
    rigel_status status = folder ? entry_check() : fail(RIGEL_EINVAL, "the folder is NULL");
    return entry_return(status ? status : pager_spill_to(folder, most_bytes), "rigel_set_spill_dir",
                        NULL, 0);
}

static rigel_status defer(const rigel_call *call, rigel_event event) {
    struct task *task = body_running_here();
    if (!call || !task)
        return fail(RIGEL_ESTATE, "only a task's body can defer its end");
    rigel_status status = entry_lock();
    if (status)
        return status;
    struct task *node = slot_of_event(event, &status);
    if (!status)
        task_extra(task)->ends_after = (struct after){.node = node, .serial = event.serial};
    graph_unlock();
    return status;
}

rigel_status rigel_defer(const rigel_call *call, rigel_event event) {
    ENTER_CALL;
    return entry_return(defer(call, event), "rigel_defer", NULL, 0);
}

void rigel_adopt_thread(void) {
    this_thread.is_ours = true;
}

int rigel_idle_count(void) {
    return load_relaxed(&cpu_queues.searching) + load_relaxed(&cpu_queues.sleeping);
}

void rigel_set_reporter(void (*describe_outside)(char *text, size_t room)) {
    atomic_store(&outside_describer, describe_outside);
}
