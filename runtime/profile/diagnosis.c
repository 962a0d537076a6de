#include "profile/diagnosis.h"

#include "base/log.h"
#include "profile/observe.h"

/* For a task that is shorter than this, the cost of scheduling or launching it is a large part of
 * the whole. */
#define SMALL_ON_CPU MICROSECOND
#define SMALL_ON_DEVICE (10 * MICROSECOND)

/* The shares of the span, in percent, from which `explain` names something as the cause. */
enum {
    BUSY_ENOUGH = 80,
    MUCH_COPYING = 25,
    LONG_PATH = 70,
    MUCH_OVERHEAD = 10 /* compared with `small_weight` */
};

struct summary {
    nanos span;       /* from the first task's begin to the last one's end */
    nanos work, path; /* the time of all bodies, and of the critical path */
    nanos cpu_work;
    uint64_t tasks, small_tasks;
    nanos small_weight;             /* the small tasks, each counted as its SMALL_ON_* limit */
    const struct codelet *smallest; /* the codelet with the most small tasks */
    uint64_t smallest_tasks;
    const struct device *starved; /* the device that waited longest for copies */
    const struct device *busiest;
};

static int percent(nanos part, nanos whole) {
    return (int)MIN(100 * (double)part / (double)whole + 0.5, 100);
}

static void measure_span(struct summary *summary) {
    nanos first = FOREVER, last = 0;
    for (int i = 0; i < worker_count(); i++) {
        const struct worker_span *span = &observer.spans[i];
        if (span->first_begin)
            first = MIN(first, span->first_begin);
        last = MAX(last, span->last_end);
        summary->path = MAX(summary->path, span->longest_path);
    }
    summary->span = last ? last - first : 0;
}

static void print_share(const char *name, nanos time, nanos span) {
    log_line(LOG_OFF, "  %-30s %10s %9d%%", name, duration_of(time).chars, percent(time, span));
}

static void print_idle_times(struct summary *summary) {
    log_line(LOG_OFF, "idle, in the %s from the first task to the last",
             duration_of(summary->span).chars);
    for (int worker = 0; worker < worker_count(); worker++) {
        struct usage usage = codelet_usage(NULL, worker, 1);
        nanos busy = usage.time;
        summary->tasks += usage.tasks;
        summary->work += busy;
        summary->cpu_work += worker < cpus.count ? busy : 0;
        print_share(worker_name(worker).chars, MAX(summary->span - busy, 0), summary->span);
    }
}

static struct occupancy occupancy_of(const struct device *device) {
    struct occupancy *occupancy = &observer.occupancies[device->index];
    LOCK_SCOPE(&occupancy->lock);
    struct occupancy copy = {.busy = occupancy->busy, .only_copying = occupancy->only_copying};
    return copy;
}

/* Prints times and no percentages, since the first copies precede the span and the last ones follow
 * it. */
static void print_copy_waits(struct summary *summary) {
    for (int i = 0; i < devices.count; i++) {
        const struct device *device = devices.at[i];
        struct occupancy occupancy = occupancy_of(device);
        log_line(LOG_OFF, "%s had tasks for %s, and waited for copies for %s", device->name,
                 duration_of(occupancy.busy).chars, duration_of(occupancy.only_copying).chars);
        if (i == 0 || occupancy.only_copying > occupancy_of(summary->starved).only_copying)
            summary->starved = device;
        if (i == 0 || occupancy.busy > occupancy_of(summary->busiest).busy)
            summary->busiest = device;
    }
}

static void print_if_small(struct summary *summary, const struct codelet *codelet, bool on_cpus) {
    struct usage usage = on_cpus ? codelet_usage(codelet, 0, cpus.count)
                                 : codelet_usage(codelet, cpus.count, devices.stream_count);
    nanos limit = on_cpus ? SMALL_ON_CPU : SMALL_ON_DEVICE;
    if (!usage.tasks || usage.time / (nanos)usage.tasks >= limit)
        return;
    log_line(LOG_OFF,
             "too small to pay: %llu task%s of %s, at %s each; a task on %s should take %s or more",
             (unsigned long long)usage.tasks, plural(usage.tasks), codelet_label(codelet).chars,
             duration_of(usage.time / (nanos)usage.tasks).chars, on_cpus ? "a CPU" : "a device",
             duration_of(limit).chars);
    summary->small_tasks += usage.tasks;
    summary->small_weight += limit * (nanos)usage.tasks;
    if (usage.tasks > summary->smallest_tasks) {
        summary->smallest = codelet;
        summary->smallest_tasks = usage.tasks;
    }
}

static void explain(const struct summary *summary, struct text *text) {
    nanos span = summary->span;
    nanos copying = summary->starved ? occupancy_of(summary->starved).only_copying : 0;
    int cpu_use = cpus.count ? percent(summary->cpu_work, span * cpus.count) : 0;
    int device_use = summary->busiest ? percent(occupancy_of(summary->busiest).busy, span) : 0;
    bool has_choice = worker_count() > 1;
    if (summary->smallest && summary->small_weight > summary->work &&
        percent(summary->small_weight, span) >= MUCH_OVERHEAD)
        text_add(
            text,
            "%d%% of the tasks are too small to pay, above all those of %s; give each more work",
            percent((nanos)summary->small_tasks, (nanos)summary->tasks),
            codelet_label(summary->smallest).chars);
    else if (summary->starved && percent(copying, span) >= MUCH_COPYING)
        text_add(text,
                 "%s waited %s for copies; keep data on it for longer, submit further ahead, or "
                 "use rigel_prefetch and rigel_alloc",
                 summary->starved->name, duration_of(copying).chars);
    else if (cpu_use >= BUSY_ENOUGH)
        text_add(text,
                 "the CPU workers were busy %d%% of the time, so only faster bodies or more "
                 "workers would help",
                 cpu_use);
    else if (has_choice && percent(summary->path, span) >= LONG_PATH)
        text_add(text,
                 "the critical path takes %d%% of the time, so more workers would not help; split "
                 "the tasks on it, or loosen their dependencies",
                 percent(summary->path, span));
    else if (summary->busiest && device_use >= BUSY_ENOUGH)
        text_add(text,
                 "%s was busy %d%% of the time, so only faster kernels or more devices would help",
                 summary->busiest->name, device_use);
    else
        text_add(
            text,
            "workers were idle though the critical path takes at most %d%% of the time: parts of "
            "the graph are narrow, the program submits late or waits between tasks, or other "
            "processes have the cores; RIGEL_TRACE shows which",
            percent(summary->path, span) + 1);
}

void diagnosis_print(void) {
    struct summary summary = {0};
    measure_span(&summary);
    if (summary.span == 0)
        return;
    print_idle_times(&summary);
    print_copy_waits(&summary);
    log_line(LOG_OFF, "critical path %s, of %s of work: room for %.1f workers on average",
             duration_of(summary.path).chars, duration_of(summary.work).chars,
             MAX((double)summary.work / (double)summary.path, 1));
    EACH_CODELET (codelet) {
        print_if_small(&summary, codelet, true);
        print_if_small(&summary, codelet, false);
    }
    struct text text = {0};
    explain(&summary, &text);
    log_line(LOG_OFF, "diagnosis: %s", text.chars);
}
