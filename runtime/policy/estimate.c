#include "policy/estimate.h"

#include "data/transfer.h"
#include "data/validity.h"
#include "policy/lookahead.h"
#include "policy/timing.h"

#define LAUNCH_COST (5 * MICROSECOND)     /* the least that a task takes of its device */
#define DEVICE_LATENCY (15 * MICROSECOND) /* from placing a task to hearing of its end */

enum {
    SAMPLES_TO_KNOW = 2,      /* the first sample includes loading the code */
    MOST_CORE_SLOWDOWN = 1000 /* one core against a whole GPU, in bandwidth or arithmetic */
};

static bool is_only_on_a_device(const struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    const struct regions *regions = regions_of(handle);
    bool was_there = regions ? regions->last_writer.stream != NULL
                             : handle->replica_set && handle->replica_set->writer.stream;
    return was_there && !is_on_host(handle);
}

struct reuse estimate_reuse(const struct task *task) {
    struct reuse reuse = {NULL, 1};
    for (size_t i = 0; !reuse.handle && i < task->operand_count; i++)
        if (!(task->operands[i].role & (RIGEL_SCRATCH_SPACE | RIGEL_REDUCTION)) &&
            (task->operands[i].mode & RIGEL_WRITE))
            reuse.handle = task->operands[i].handle;
    /* Data that is only on a device pays the full cost of leaving it, so its tasks can skip the
     * lookahead. */
    if (!reuse.handle || is_only_on_a_device(reuse.handle))
        return reuse;
    /* A loop that waits after each pass has no later tasks to count, so count its recent uses. */
    bool ends_on_host;
    reuse.uses = lookahead_count_run(task, reuse.handle, &ends_on_host);
    if (!ends_on_host)
        reuse.uses += 4U * load_relaxed(&reuse.handle->recent_uses);
    return reuse;
}

/* A wrong guess costs most on a core, so this one is pessimistic: the task is taken to be a product
 * of three square matrices of doubles at 30 Gflop/s, and no faster than 5 GB/s. A device's known
 * time caps the guess. */
static nanos guess_on_cpu(size_t bytes, nanos fastest_device) {
    double side = 1;
    while (24 * 4 * side * side < (double)bytes)
        side *= 2;
    while (24 * side * side < (double)bytes)
        side *= 1.1;
    nanos dense = (nanos)MIN(MAX(2 * side * side * side / 30, (double)bytes / 5), 1e15);
    return fastest_device ? MIN(dense, MOST_CORE_SLOWDOWN * fastest_device) : dense;
}

static void estimate_work(struct estimate *estimate, const struct task *task, size_t bytes,
                          const struct device *device, nanos fastest_device) {
    struct timing *timing = timing_for(task->codelet, device, bytes);
    unsigned samples = load_relaxed(&timing->samples);
    double scale = (double)(bytes + 1) / (double)(load_relaxed(&timing->bytes) + 1);
    estimate->work = (nanos)((double)load_relaxed(&timing->cost) * scale);
    if (samples < SAMPLES_TO_KNOW) {
        estimate->guess = timing;
        if (device)
            estimate->work = (nanos)(bytes / 1000); /* a hopeful 1 TB/s, so that it gets tried */
        else if (samples == 0)
            estimate->work = guess_on_cpu(bytes, fastest_device);
    }
    if (device)
        estimate->work = MAX(estimate->work, LAUNCH_COST);
}

static void estimate_copies(struct estimate *estimate, const struct task *task,
                            const struct device *device, struct reuse reuse) {
    const struct device *link = device ? device : devices.at[0];
    LOCK_SCOPE(&data_lock);
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = &task->operands[i];
        struct handle *handle = operand->handle;
        size_t bytes =
            operand_is_scratch(operand) || !operand->mode ? 0 : bytes_missing(handle, device);
        if (bytes == 0)
            continue;
        nanos fetch = operand->mode & RIGEL_READ
                          ? transfer_estimate(link, device ? LANE_IN : LANE_OUT, bytes)
                          : 0;
        bool must_return = device && (operand->mode & RIGEL_WRITE) && is_on_host(handle) &&
                           handle_has_home(handle);
        nanos back = must_return ? transfer_estimate(link, LANE_OUT, bytes) : 0;
        /* The copy back has a lane of its own. It still counts if the data is used only once, since
         * the two lanes slow each other, and the run cannot end before it. */
        estimate->copying += fetch + (reuse.uses == 1 ? back : 0);
        estimate->effort +=
            (fetch + back) /
            (handle == reuse.handle ? reuse.uses : 1U + load_relaxed(&handle->recent_uses));
    }
}

/* The part of the backlog that the task's priority would not overtake, by interpolation. */
static nanos ahead_of(const struct task *task, const struct backlog *backlog, nanos amount) {
    double lowest = load_relaxed(&backlog->lowest), highest = load_relaxed(&backlog->highest);
    if (task->priority <= lowest)
        return amount;
    return task->priority > highest
               ? 0
               : (nanos)((double)amount * (highest + 1 - task->priority) / (highest + 1 - lowest));
}

struct estimate estimate_on(const struct task *task, const struct device *device,
                            const struct backlog *backlog, struct reuse reuse,
                            nanos fastest_device) {
    struct estimate estimate = {0};
    estimate_work(&estimate, task, task_bytes(task), device, fastest_device);
    estimate_copies(&estimate, task, device, reuse);
    estimate.effort += estimate.work;
    nanos work = load_relaxed(&backlog->work);
    if (device) {
        nanos copying = estimate.copying ? load_relaxed(&backlog->copying) / reuse.uses : 0;
        estimate.wait = MAX(ahead_of(task, backlog, work), copying) + DEVICE_LATENCY / reuse.uses;
    } else if (load_relaxed(&backlog->tasks) >= cpus.count) {
        estimate.wait = ahead_of(task, backlog, work) / cpus.count;
    }
    return estimate;
}

nanos estimate_clear_win(const struct task *task, size_t bytes, const struct device *device,
                         const struct backlog *backlog) {
    struct estimate there = {0}, on_a_core = {0};
    estimate_work(&there, task, bytes, device, 0);
    estimate_work(&on_a_core, task, bytes, NULL, there.work);
    if (there.guess || on_a_core.work < load_relaxed(&backlog->work) + there.work + DEVICE_LATENCY)
        return 0;
    LOCK_SCOPE(&data_lock);
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct operand *operand = &task->operands[i];
        if (!operand_is_scratch(operand) && operand->mode && bytes_missing(operand->handle, device))
            return 0;
    }
    return there.work;
}
