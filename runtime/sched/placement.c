#include "sched/placement.h"

#include "base/settings.h"
#include "sched/workers.h"

#include <stdlib.h>

struct backlog {
    LINE_ALIGNED _Atomic int64_t load;
};

static struct backlog *backlogs; /* the CPUs, then each device */

rigel_status placement_open(void) {
    backlogs = calloc_lines((size_t)devices.count + 1, sizeof *backlogs);
    return backlogs ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for the scheduler");
}

void placement_close(void) {
    free(backlogs);
    backlogs = NULL;
}

static _Atomic int64_t *backlog_of(const struct device *device) {
    return &backlogs[device ? 1 + device->index : 0].load;
}

bool placement_allows_cpus(const struct codelet *codelet, int on) {
    return codelet->key.cpu && cpus.count > 0 &&
           (on == 0 || on == RIGEL_ON_CPU ||
            (is_tied_to_worker(on) && tied_worker(on) < cpus.count));
}

bool placement_allows_device(const struct codelet *codelet, int on, const struct device *device) {
    if (!codelet_runs_on(codelet, device))
        return false;
    if (is_tied_to_worker(on))
        return tied_worker(on) >= cpus.count &&
               devices.streams[tied_worker(on) - cpus.count]->device == device;
    return on == 0 || on == RIGEL_ON_GPU || on == RIGEL_ON_DEVICE(device->index);
}

static rigel_status check_tie(int on) {
    int workers = cpus.count + devices.stream_count;
    if (is_tied_to_worker(on) && tied_worker(on) >= workers)
        return fail(RIGEL_EINVAL, ".on names worker %d, but there are %d", tied_worker(on),
                    workers);
    if (on > 0 && on % 4 == 3 && on / 4 >= devices.count)
        return fail(RIGEL_EINVAL, ".on names device %d, but there %s %d", on / 4,
                    devices.count == 1 ? "is" : "are", devices.count);
    if (on < 0 || (on > RIGEL_ON_GPU && (on % 4 == 1 || on % 4 == 2)))
        return fail(RIGEL_EINVAL, ".on is %d, which is no RIGEL_ON_* value", on);
    return RIGEL_OK;
}

rigel_status placement_check(const struct codelet *codelet, int on) {
    rigel_status status = on ? check_tie(on) : RIGEL_OK;
    if (status || placement_allows_cpus(codelet, on))
        return status;
    for (int i = 0; i < devices.count; i++)
        if (placement_allows_device(codelet, on, devices.at[i]))
            return RIGEL_OK;

    struct text text;
    text_clear(&text);
    const char *cpu_reason = !codelet->key.cpu ? "the codelet has no CPU body"
                             : cpus.count == 0 ? "there is no CPU worker (RIGEL_NCPU)"
                                               : "ruled out by the task's .on";
    text_add(&text, "no worker can run codelet %s:\n  CPUs: %s", codelet_label(codelet).chars,
             cpu_reason);
    codelet_list_refusals(codelet, &text);
    for (int i = 0; i < devices.count; i++)
        if (codelet_runs_on(codelet, devices.at[i]))
            text_add(&text, "\n  %s: ruled out by the task's .on", devices.at[i]->name);
    if (devices.count == 0)
        text_add(&text, "\n  GPUs: none is in use; `rigel info` says why");
    return fail(RIGEL_ENOWORKER, "%s", text.chars);
}

void placement_forget(struct task *task) {
    if (task->extra.backlog)
        atomic_fetch_sub(task->extra.backlog, task->extra.load);
    task->extra.backlog = NULL;
}

/* Whether what the task updates is valid there already. */
static bool is_resident(const struct task *task, const struct device *device) {
    bool resident = false;
    lock_take(&data_lock);
    for (size_t i = 0; i < task->operand_count; i++) {
        struct handle *handle = task->operands[i].handle;
        if (task->operands[i].mode == RIGEL_READ_WRITE && (!device || handle->spread))
            resident = resident || (handle->spread && handle_replica(handle, device)->valid);
    }
    lock_drop(&data_lock);
    return resident;
}

/* Tasks waiting for each of its workers. Data that has a place pulls the task there. */
static double cost_on(const struct task *task, const struct device *device) {
    double queued =
        (double)load_relaxed(backlog_of(device)) / (device ? device->stream_count : cpus.count);
    return is_resident(task, device) ? queued - 1e9 : queued;
}

/* After a refusal the devices are tried in turn, from the one that refused. */
static struct device *next_willing(struct task *task) {
    int first = task->extra.device->index;
    for (int step = 1; step < devices.count && task->extra.refusals < devices.count; step++) {
        struct device *device = devices.at[(first + step) % devices.count];
        if (placement_allows_device(task->codelet, task->extra.on, device))
            return device;
        task->extra.refusals++;
    }
    return NULL;
}

void placement_refused(struct task *task) {
    struct task_extra *extra = &task->extra;
    extra->refusals++;
    bool has_cpus = placement_allows_cpus(task->codelet, extra->on);
    extra->device = has_cpus ? NULL : next_willing(task);
    if (!has_cpus && !extra->device)
        extra->cause =
            cause_new(RIGEL_ENOMEM, "%s has no room: %s", task_label(task).chars, status_message());
}

static struct device *cheapest(struct task *task) {
    const struct codelet *codelet = task->codelet;
    int on = task->extra.on;
    bool has_cpus = placement_allows_cpus(codelet, on);
    bool crosses = (settings.checks & CHECK_CROSS) && codelet->key.cuda;
    size_t bytes = task_bytes(task);
    struct device *best = NULL;
    double best_cost = has_cpus ? (crosses ? 1e20 : cost_on(task, NULL)) : 1e40;
    for (int i = 0; i < devices.count; i++) {
        struct device *device = devices.at[i];
        if (!placement_allows_device(codelet, on, device))
            continue;
        /* One that is too small is still better than none: it words the error. */
        double cost = bytes > device->memory_limit ? 1e30 : cost_on(task, device);
        if (cost < best_cost || (cost == best_cost && !best)) {
            best = device;
            best_cost = cost;
        }
    }
    if (!best && !has_cpus) {
        placement_check(codelet, on);
        task->extra.cause = cause_new(RIGEL_ENOWORKER, "%s cannot run any more: %s",
                                      task_label(task).chars, status_message());
    }
    return best;
}

struct device *placement_choose(struct task *task) {
    struct task_extra *extra = task_extra(task);
    placement_forget(task);
    extra->reserved = false;
    bool is_decided = extra->refusals && !(extra->device && device_is_lost(extra->device));
    if (extra->cause)
        extra->device = NULL;
    else if (!is_decided)
        extra->device = cheapest(task);
    extra->backlog = backlog_of(extra->device);
    extra->load = 1;
    atomic_fetch_add(extra->backlog, extra->load);
    return extra->device;
}
