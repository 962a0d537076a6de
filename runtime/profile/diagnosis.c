#include "profile/diagnosis.h"

#include "base/log.h"
#include "profile/observe.h"

/* Below these, the cost of a task or of a launch is a large part of the whole. */
#define SMALL_ON_CPU MICROSECOND
#define SMALL_ON_DEVICE (10 * MICROSECOND)

/* Shares of the span, in percent, from which something counts as the cause. */
enum {
    BUSY_ENOUGH = 80,
    MUCH_COPYING = 25,
    LONG_PATH = 70,
    MUCH_OVERHEAD = 10 /* for small tasks, each counted at its limit */
};

struct account {
    nanos span; /* from the first task's begin to the last one's end */
    nanos work, path;
    nanos cpu_work;
    uint64_t tasks, small_tasks;
    nanos small_weight;
    const struct codelet *smallest; /* that has the most small tasks */
    uint64_t smallest_tasks;
    const struct device *starved; /* that waited longest for copies */
    const struct device *busiest;
};

static int percent(nanos part, nanos whole) {
    return (int)MIN(100 * (double)part / (double)whole + 0.5, 100);
}

static void measure_span(struct account *account) {
    nanos first = FOREVER, last = 0;
    for (int i = 0; i < worker_count(); i++) {
        const struct effort *effort = &observer.efforts[i];
        if (effort->first_begin)
            first = MIN(first, effort->first_begin);
        last = MAX(last, effort->last_end);
        account->path = MAX(account->path, effort->longest_path);
    }
    account->span = last ? last - first : 0;
}

static void print_share(const char *name, nanos time, nanos span) {
    log_line(LOG_OFF, "  %-30s %10s %9d%%", name, duration_of(time).chars, percent(time, span));
}

static void print_idle_times(struct account *account) {
    log_line(LOG_OFF, "idle, in the %s from the first task to the last",
             duration_of(account->span).chars);
    for (int worker = 0; worker < worker_count(); worker++) {
        struct usage usage = codelet_usage(NULL, worker, 1);
        nanos busy = usage.time;
        account->tasks += usage.tasks;
        account->work += busy;
        account->cpu_work += worker < cpus.count ? busy : 0;
        print_share(worker_name(worker).chars, MAX(account->span - busy, 0), account->span);
    }
}

static struct occupancy occupancy_of(const struct device *device) {
    struct occupancy *occupancy = &observer.occupancies[device->index];
    LOCK_SCOPE(&occupancy->lock);
    struct occupancy copy = {.busy = occupancy->busy, .only_copying = occupancy->only_copying};
    return copy;
}

/* The first copies precede the span and the last ones follow it, so it is no whole to take from. */
static void print_copy_waits(struct account *account) {
    for (int i = 0; i < devices.count; i++) {
        const struct device *device = devices.at[i];
        struct occupancy occupancy = occupancy_of(device);
        log_line(LOG_OFF, "%s had tasks for %s, and waited for copies for %s", device->name,
                 duration_of(occupancy.busy).chars, duration_of(occupancy.only_copying).chars);
        if (i == 0 || occupancy.only_copying > occupancy_of(account->starved).only_copying)
            account->starved = device;
        if (i == 0 || occupancy.busy > occupancy_of(account->busiest).busy)
            account->busiest = device;
    }
}

static void print_if_small(struct account *account, const struct codelet *codelet, bool on_cpus) {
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
    account->small_tasks += usage.tasks;
    account->small_weight += limit * (nanos)usage.tasks;
    if (usage.tasks > account->smallest_tasks) {
        account->smallest = codelet;
        account->smallest_tasks = usage.tasks;
    }
}

static void explain(const struct account *account, struct text *text) {
    nanos span = account->span;
    nanos copying = account->starved ? occupancy_of(account->starved).only_copying : 0;
    int cpu_use = cpus.count ? percent(account->cpu_work, span * cpus.count) : 0;
    int device_use = account->busiest ? percent(occupancy_of(account->busiest).busy, span) : 0;
    bool has_choice = worker_count() > 1;
    if (account->smallest && account->small_weight > account->work &&
        percent(account->small_weight, span) >= MUCH_OVERHEAD)
        text_add(
            text,
            "%d%% of the tasks are too small to pay, above all those of %s; give each more work",
            percent((nanos)account->small_tasks, (nanos)account->tasks),
            codelet_label(account->smallest).chars);
    else if (account->starved && percent(copying, span) >= MUCH_COPYING)
        text_add(text,
                 "%s waited %s for copies; keep data on it for longer, submit further ahead, or "
                 "use rigel_prefetch and rigel_alloc",
                 account->starved->name, duration_of(copying).chars);
    else if (cpu_use >= BUSY_ENOUGH)
        text_add(text,
                 "the CPU workers were busy %d%% of the time, so only faster bodies or more "
                 "workers would help",
                 cpu_use);
    else if (has_choice && percent(account->path, span) >= LONG_PATH)
        text_add(text,
                 "the critical path takes %d%% of the time, so more workers would not help; split "
                 "the tasks on it, or loosen their dependencies",
                 percent(account->path, span));
    else if (account->busiest && device_use >= BUSY_ENOUGH)
        text_add(text,
                 "%s was busy %d%% of the time, so only faster kernels or more devices would help",
                 account->busiest->name, device_use);
    else
        text_add(
            text,
            "workers were idle though the critical path takes at most %d%% of the time: parts of "
            "the graph are narrow, the program submits late or waits between tasks, or other "
            "processes have the cores; RIGEL_TRACE shows which",
            percent(account->path, span) + 1);
}

void diagnosis_print(void) {
    struct account account = {0};
    measure_span(&account);
    if (account.span == 0)
        return;
    print_idle_times(&account);
    print_copy_waits(&account);
    log_line(LOG_OFF, "critical path %s, of %s of work: room for %.1f workers on average",
             duration_of(account.path).chars, duration_of(account.work).chars,
             MAX((double)account.work / (double)account.path, 1));
    EACH_CODELET (codelet) {
        print_if_small(&account, codelet, true);
        print_if_small(&account, codelet, false);
    }
    struct text text = {0};
    explain(&account, &text);
    log_line(LOG_OFF, "diagnosis: %s", text.chars);
}
