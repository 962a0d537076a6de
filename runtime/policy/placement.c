#include "policy/placement.h"

#include "base/arena.h"
#include "graph/frame.h"
#include "graph/task_heap.h"
#include "policy/estimate.h"
#include "policy/timing.h"

#include <limits.h>

enum {
    /* CPUs that together would add less than a twentieth to a device's rate are left out, and so is
     * such a device: one slow task on the critical path costs more than all could gain. */
    NEGLIGIBLE = 20,
    FAR_SLOWER = 64, /* a core that is so many times slower than the device counts double */
    MOST_RECENT_USES = 32,
    ROUNDS_OF_TRIALS = 4 /* after these, tasks no longer wait for a time that never comes */
};

/* A CPU task this long is placed again if it gets a successor before it starts. */
#define WORTH_RECONSIDERING (100 * MICROSECOND)

static struct backlog *backlogs; /* the CPUs, then each device */

/* A trial is a task that is placed on a guess, so that its time gets measured. The lock covers the
 * counts of trials in each struct timing, and the tasks that are delayed until one ends. A task is
 * delayed only while some trial is under way, so placement_forget is sure to hand it back. */
static struct lock trial_lock;
static struct heap delayed;
static _Atomic int delayed_count;

rigel_status placement_open(void) {
    return ARENA_ALLOC(backlogs, devices.count + 1);
}

static struct backlog *backlog_of(const struct device *device) {
    return &backlogs[device ? 1 + device->index : 0];
}

bool placement_allows_cpus(const struct codelet *codelet, int on) {
    if (unlikely(on < 0))
        return worker_sets[tied_set(on)].has_cpus &&
               placement_allows_cpus(codelet, on_as_given(on));
    return codelet->key.cpu && cpus.count > 0 &&
           (on == 0 || on == RIGEL_ON_CPU ||
            (tied_worker(on) >= 0 && tied_worker(on) < cpus.count));
}

bool placement_allows_device(const struct codelet *codelet, int on, const struct device *device) {
    if (!codelet_runs_on(codelet, device))
        return false;
    if (unlikely(on < 0))
        return worker_set_has(tied_set(on), stream_worker(device->streams)) &&
               on_as_given(on) != RIGEL_ON_CPU;
    if (tied_worker(on) >= 0)
        return worker_stream(tied_worker(on)) && worker_stream(tied_worker(on))->device == device;
    return on == 0 || on == RIGEL_ON_GPU || on == RIGEL_ON_DEVICE(device->index);
}

static rigel_status check_tie(int on) {
    int workers = worker_count();
    if (tied_worker(on) >= workers)
        return fail(RIGEL_EINVAL, ".on names worker %d, but there are %d", tied_worker(on),
                    workers);
    if (tied_device(on) >= devices.count)
        return fail(RIGEL_EINVAL, ".on names device %d, but there %s %d", tied_device(on),
                    devices.count == 1 ? "is" : "are", devices.count);
    if (on != RIGEL_ON_CPU && on != RIGEL_ON_GPU && tied_device(on) < 0 && tied_worker(on) < 0)
        return fail(RIGEL_EINVAL, ".on is %d, which is no RIGEL_ON_* value", on);
    return RIGEL_OK;
}

static rigel_status check_workers(const struct codelet *codelet, int on) {
    if (placement_allows_cpus(codelet, on))
        return RIGEL_OK;
    for (int i = 0; i < devices.count; i++)
        if (placement_allows_device(codelet, on, devices.at[i]))
            return RIGEL_OK;

    struct text text = {0};
    const char *ruled_out = on >= 0           ? "ruled out by the task's .on"
                            : on_as_given(on) ? "ruled out by the task's .on or its scope"
                                              : "ruled out by the task's scope";
    const char *cpu_reason = !codelet->key.cpu ? "the codelet has no CPU body"
                             : cpus.count == 0 ? "there is no CPU worker (RIGEL_NCPU)"
                                               : ruled_out;
    text_add(&text, "no worker can run codelet %s:\n  CPUs: %s", codelet_label(codelet).chars,
             cpu_reason);
    codelet_list_refusals(codelet, &text);
    for (int i = 0; i < devices.count; i++)
        if (codelet_runs_on(codelet, devices.at[i]))
            text_add(&text, "\n  %s: %s", devices.at[i]->name, ruled_out);
    if (devices.count == 0)
        text_add(&text, "\n  GPUs: none is in use; `rigel info` says why");
    return fail(RIGEL_ENOWORKER, "%s", text.chars);
}

rigel_status placement_check(const struct codelet *codelet, int on) {
    rigel_status status = on ? check_tie(on) : RIGEL_OK;
    return status ? status : check_workers(codelet, on);
}

rigel_status placement_keep_within(const struct codelet *codelet, int set, int *on) {
    int worker = tied_device(*on) >= 0 ? stream_worker(devices.at[tied_device(*on)]->streams)
                                       : tied_worker(*on);
    if (worker >= 0 && !worker_set_has(set, worker))
        return fail(RIGEL_ENOWORKER,
                    ".on names %s, which is not among the workers of the task's scope",
                    worker_name(worker).chars);
    return check_workers(codelet, *on = on_within(set, *on));
}

/* ---- Backlogs and trials -------------------------------------------------------------------- */

static void book(struct task *task, struct estimate estimate) {
    struct backlog *backlog = backlog_of(task->extra.device);
    task->extra.booking = (struct booking){backlog, estimate.guess, estimate.work,
                                           task->extra.device ? estimate.copying : 0, false};
    bool was_empty = atomic_fetch_add(&backlog->tasks, 1) == 0;
    if (was_empty || task->priority < load_relaxed(&backlog->lowest))
        store_relaxed(&backlog->lowest, task->priority);
    if (was_empty || task->priority > load_relaxed(&backlog->highest))
        store_relaxed(&backlog->highest, task->priority);
    atomic_fetch_add(&backlog->work, task->extra.booking.work);
    if (task->extra.booking.copying)
        atomic_fetch_add(&backlog->copying, task->extra.booking.copying);
}

bool placement_gpus_are_busy(void) {
    for (int i = 0; i < devices.count; i++)
        if (device_is_cuda(devices.at[i]) && load_relaxed(&backlog_of(devices.at[i])->tasks))
            return true;
    return false;
}

void placement_note_arrival(struct task *task) {
    struct booking *booking = &task->extra.booking;
    if (booking->copying)
        atomic_fetch_sub(&booking->backlog->copying, booking->copying);
    booking->copying = 0;
}

struct task *placement_forget(struct task *task) {
    struct booking *booking = &task->extra.booking;
    if (!booking->backlog)
        return NULL;
    placement_note_arrival(task);
    atomic_fetch_sub(&booking->backlog->work, booking->work);
    bool runs_dry =
        atomic_fetch_sub(&booking->backlog->tasks, 1) <= 2 && booking->backlog != backlogs;
    booking->backlog = NULL;
    booking->is_provisional = false;
    if (!booking->trial && !(runs_dry && atomic_load(&delayed_count)))
        return NULL;

    struct task *first = NULL, **end = &first;
    LOCK_SCOPE(&trial_lock);
    if (booking->trial)
        booking->trial->trials_running--;
    for (; (*end = heap_pop(&delayed)); end = &(*end)->next) {
    }
    atomic_store(&delayed_count, 0);
    return first;
}

static int workers_on(const struct device *device) {
    return device ? MAX(2, device->stream_count) : MIN(cpus.count, 1024);
}

/* Sending many tasks on a guess could swamp a slow worker, so only as many go as can run at once.
 * Likewise a device gets only what keeps it busy while the CPUs are being tried. The rest are
 * delayed until a trial ends or a device runs dry. Says whether the task goes. */
static bool send_or_delay(struct task *task, struct estimate *estimate,
                          const struct timing *cpu_guess) {
    struct timing *timing = estimate->guess;
    const struct device *device = task->extra.device;
    int at_once = workers_on(device);
    LOCK_SCOPE(&trial_lock);
    if (timing && timing->trials_sent >= ROUNDS_OF_TRIALS * at_once && timing->trials_running == 0)
        timing = estimate->guess = NULL;
    bool goes = timing ? timing->trials_running < at_once
                       : !(device && cpu_guess && cpu_guess->trials_running &&
                           load_relaxed(&backlog_of(device)->tasks) >= 2 * at_once);
    if (goes && timing) {
        timing->trials_running++;
        timing->trials_sent = (unsigned short)MIN(timing->trials_sent + 1, USHRT_MAX);
    } else if (!goes) {
        heap_push(&delayed, task);
        atomic_fetch_add(&delayed_count, 1);
    }
    return goes;
}

/* ---- Choosing -------------------------------------------------------------------------------- */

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

/* A task that starts or merges partial results does too little to be worth any copy. It may run on
 * the host even if there is no CPU worker, as other implicit tasks do. */
static bool follows_its_data(const struct task *task) {
    return task->extra.is_implicit && task->codelet->key.cpu && !task->extra.on;
}

void placement_refused(struct task *task) {
    struct task_extra *extra = &task->extra;
    extra->refusals++;
    if (extra->falls_back)
        extra->on = RIGEL_ON_CPU;
    bool has_cpus = placement_allows_cpus(task->codelet, extra->on) || follows_its_data(task);
    extra->device = has_cpus ? NULL : next_willing(task);
    if (!has_cpus && !extra->device)
        extra->cause =
            cause_new(RIGEL_ENOMEM, "%s has no room: %s", task_label(task).chars, status_message());
}

/* Where a task may run. */
struct options {
    bool cpus;
    int devices;               /* how many may run the task and could hold its data */
    struct device *any_device; /* one of those, or else one that is too small, for the error */
};

static bool suits(const struct task *task, const struct device *device, size_t bytes) {
    if (!placement_allows_device(task->codelet, task->extra.on, device))
        return false;
    /* Data that was registered on the device lies in the program's own memory, and needs no
     * room. */
    for (size_t i = 0; bytes > device->memory_limit && i < task->operand_count; i++)
        if (task->operands[i].mode && !task->operands[i].role &&
            handle_home_device(task->operands[i].handle) == device)
            bytes -= handle_bytes(task->operands[i].handle);
    return bytes <= device->memory_limit;
}

static struct options options_of(const struct task *task, size_t bytes) {
    struct options options = {.cpus = placement_allows_cpus(task->codelet, task->extra.on)};
    for (int i = 0; i < devices.count; i++) {
        bool fits = suits(task, devices.at[i], bytes);
        options.devices += fits;
        if (fits || (!options.any_device &&
                     placement_allows_device(task->codelet, task->extra.on, devices.at[i])))
            options.any_device = devices.at[i];
    }
    if ((settings.checks & CHECK_CROSS) && task->codelet->key.cuda && options.devices)
        options.cpus = false; /* the check needs the device's answer */
    return options;
}

/* For RIGEL_SCHED=eager: the device with the fewest tasks for each worker, or NULL for the CPUs,
 * whatever the tasks cost and wherever the data is. */
static struct device *least_crowded(const struct task *task, struct options options, size_t bytes) {
    struct device *best = NULL;
    double fewest =
        options.cpus ? (double)load_relaxed(&backlog_of(NULL)->tasks) / cpus.count : 1e30;
    for (int i = 0; i < devices.count; i++) {
        double crowd =
            (double)load_relaxed(&backlog_of(devices.at[i])->tasks) / devices.at[i]->stream_count;
        if (suits(task, devices.at[i], bytes) && (crowd < fewest || (crowd == fewest && !best))) {
            best = devices.at[i];
            fewest = crowd;
        }
    }
    return best;
}

static bool cpus_end_first(const struct estimate *cpu, const struct estimate *device) {
    if (!device->guess && cpu->effort / cpus.count > NEGLIGIBLE * device->effort)
        return false;
    if (!cpu->guess && device->effort > NEGLIGIBLE * (cpu->effort / cpus.count + 1) &&
        device->effort > cpu->effort)
        return true;
    /* The slower is given a handicap, since being wrong there is what lengthens a run. */
    nanos handicap = cpu->effort > device->effort ? cpu->effort / 4 : -device->effort / 4;
    if (cpu->effort > FAR_SLOWER * device->effort)
        handicap = cpu->effort;
    /* The delayed tasks would queue on the device too, which may make the CPUs worth a try. */
    nanos unbooked = cpu->guess ? load_relaxed(&delayed_count) * device->effort : 0;
    return cpu->wait + cpu->effort + handicap < device->wait + unbooked + device->effort;
}

/* The time until the device tasks that write this task's operands have ended. That part of their
 * device's backlog cannot be escaped by going elsewhere. */
static nanos time_to_operands(const struct task *task) {
    nanos longest = 0;
    LOCK_SCOPE(&data_lock);
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = &task->operands[i];
        const struct replica_set *set =
            operand_is_scratch(operand) ? NULL : operand->handle->replica_set;
        if (!set || stamp_is_retired(set->writer))
            continue;
        const struct backlog *backlog = backlog_of(set->writer.stream->device);
        nanos ahead = (nanos)(set->writer.ticket - load_relaxed(&set->writer.stream->retired));
        nanos tasks = (nanos)load_relaxed(&backlog->tasks);
        nanos time = load_relaxed(&backlog->work) * ahead / MAX(tasks, ahead);
        longest = MAX(longest, time);
    }
    return longest;
}

/* Sets `extra.device` to where the task should end first. */
static struct estimate earliest_end(struct task *task, struct options options, size_t bytes,
                                    nanos cpu_queue_time, const struct timing **cpu_guess) {
    struct reuse reuse = estimate_reuse(task);
    struct estimate best = {0};
    nanos fastest_device = 0, least_wait = time_to_operands(task);
    task->extra.device = NULL;
    for (int i = 0; i < devices.count; i++) {
        if (!suits(task, devices.at[i], bytes))
            continue;
        struct estimate estimate =
            estimate_on(task, devices.at[i], backlog_of(devices.at[i]), reuse, 0);
        estimate.wait = MAX(estimate.wait, least_wait);
        if (!estimate.guess && (!fastest_device || estimate.work < fastest_device))
            fastest_device = estimate.work;
        if (!task->extra.device || estimate.wait + estimate.effort < best.wait + best.effort) {
            task->extra.device = devices.at[i];
            best = estimate;
        }
    }
    if (options.cpus) {
        struct estimate estimate = estimate_on(task, NULL, backlog_of(NULL), reuse, fastest_device);
        *cpu_guess = estimate.guess;
        if (task->priority <= 0) /* or else it overtakes what is queued */
            estimate.wait = MAX(estimate.wait, cpu_queue_time / cpus.count);
        estimate.wait = MAX(estimate.wait, least_wait);
        if (!task->extra.device || cpus_end_first(&estimate, &best)) {
            task->extra.device = NULL;
            best = estimate;
        }
    } else if (!task->extra.device) {
        task->extra.device = options.any_device; /* lost just now; its engine will say so */
    }
    return best;
}

static void note_use(const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++) {
        _Atomic unsigned char *recent_uses = &task->operands[i].handle->recent_uses;
        if (!operand_is_scratch(&task->operands[i]) && load_relaxed(recent_uses) < MOST_RECENT_USES)
            store_relaxed(recent_uses, (unsigned char)(load_relaxed(recent_uses) + 1));
    }
}

/* Fails a task that no worker can run any more. If its inputs were lost with the device that it
 * needed, that loss is the cause. Poison does not count while a device may yet replace it. */
static void give_up(struct task *task) {
    struct task_extra *extra = &task->extra;
    extra->device = NULL;
    for (size_t i = 0; i < task->operand_count; i++)
        if (data_is_settled(
                &(struct operand){.handle = task->operands[i].handle, .mode = RIGEL_READ}))
            data_inherit_poison(&task->operands[i], 1, &extra->cause);
    check_workers(task->codelet, extra->on);
    if (!extra->cause)
        extra->cause = cause_new(RIGEL_ENOWORKER, "%s cannot run any more: %s",
                                 task_label(task).chars, status_message());
}

/* Whether the only device is the only place for the task. This is the commonest case on a GPU,
 * where a task may cost little more than its launch, so it skips all estimates. */
static bool has_no_choice(const struct task *task, size_t bytes) {
    int on = task->extra.on;
    return devices.count == 1 &&
           (on == RIGEL_ON_GPU || (on == 0 && !(task->codelet->key.cpu && cpus.count > 0))) &&
           !task->extra.refusals && bytes <= devices.at[0]->memory_limit &&
           codelet_runs_on(task->codelet, devices.at[0]);
}

/* The device that has most of the operands, or NULL if more of them are on the host. */
static struct device *device_with_operands(const struct task *task, size_t bytes) {
    struct device *best = NULL;
    size_t most = 0, on_host = 0;
    LOCK_SCOPE(&data_lock);
    for (int d = 0; d < devices.count; d++) {
        size_t count = 0;
        for (size_t i = 0; i < task->operand_count; i++) {
            struct handle *handle = task->operands[i].handle;
            bool is_home = is_on_host(handle);
            on_host += d == 0 && is_home;
            count += !is_home && bytes_missing(handle, devices.at[d]) == 0;
        }
        if (count > most && suits(task, devices.at[d], bytes)) {
            best = devices.at[d];
            most = count;
        }
    }
    return most >= on_host ? best : NULL;
}

bool placement_choose(struct task *task, nanos cpu_queue_time) {
    assert(task_phase(task) == PHASE_READY);
    struct task_extra *extra = task_extra(task);
    if (extra->cause || (task->is_child && task->parent->stays_on_host && task->codelet->key.cpu) ||
        (task->codelet->device_count == 0 && placement_allows_cpus(task->codelet, extra->on))) {
        extra->device = NULL;
        return true;
    }
    size_t bytes = task_bytes(task);
    if (follows_its_data(task) || has_no_choice(task, bytes)) {
        extra->device = !follows_its_data(task) ? devices.at[0]
                        : extra->refusals       ? NULL
                                                : device_with_operands(task, bytes);
        extra->timing = timing_for(task->codelet, extra->device, bytes);
        book(task, (struct estimate){.work = load_relaxed(&extra->timing->cost)});
        return true;
    }
    struct options options = options_of(task, bytes);
    if (!options.any_device && extra->falls_back) {
        extra->on = RIGEL_ON_CPU;
        options.cpus = true;
    }
    if (!options.cpus && !options.any_device) {
        give_up(task);
        return true;
    }

    struct estimate estimate = {0};
    bool has_no_successor = !load_acquire(&task->successors);
    /* After a refusal, placement_refused has chosen the next place already. */
    bool is_decided =
        extra->refusals && (!extra->device || codelet_runs_on(task->codelet, extra->device));
    if (!is_decided && options.cpus + options.devices <= 1) {
        extra->device = options.cpus ? NULL : options.any_device;
        estimate.work = load_relaxed(&timing_for(task->codelet, extra->device, bytes)->cost);
    } else if (!is_decided && settings.eager) {
        extra->device = least_crowded(task, options, bytes);
        extra->device = extra->device || options.cpus ? extra->device : options.any_device;
    } else if (!is_decided && devices.count == 1 &&
               (estimate.work =
                    estimate_clear_win(task, bytes, devices.at[0], backlog_of(devices.at[0])))) {
        extra->device = devices.at[0];
        note_use(task);
    } else if (!is_decided) {
        const struct timing *cpu_guess = NULL;
        estimate = earliest_end(task, options, bytes, cpu_queue_time, &cpu_guess);
        if ((estimate.guess || cpu_guess) && !send_or_delay(task, &estimate, cpu_guess))
            return false;
        note_use(task);
    }
    extra->timing = timing_for(task->codelet, extra->device, bytes);
    book(task, estimate);
    extra->booking.is_provisional = has_no_successor && !extra->device && !estimate.guess &&
                                    estimate.effort > WORTH_RECONSIDERING;
    return true;
}
