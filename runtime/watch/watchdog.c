#include "watch/watchdog.h"

#include "base/arena.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/user_code.h"
#include "cpu/blocking.h"
#include "data/spilling.h"
#include "engine/loss.h"
#include "engine/tickets.h"
#include "graph/deadlock.h"
#include "policy/timing.h"
#include "watch/dump.h"
#include "watch/stall.h"
#include "watch/time_limit.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>

enum {
    LOOKS_PER_LIMIT = 16,
    USUAL_TIMES_ALLOWED = 5 /* before a codelet that is known to be slow counts as stalled */
};

/* How long one place has shown the same task. Workers record no times: the watcher counts. */
struct observation {
    uint64_t identity; /* of what the place shows; 0 if it is idle */
    nanos duration;
    bool handled; /* it has been found overdue */
};

struct watcher {
    bool enforces_limits; /* or else it reports stalls */
    _Atomic nanos period;
    struct thread thread;
    struct event_count wakeup;
    atomic_bool stopping;
    struct observation *observations, *cursor; /* one for each place, and the next to be visited */
    nanos step;                                /* since the last look */
    bool has_called_exit;
};

static struct watcher reporter, enforcer = {.enforces_limits = true};
static pthread_mutex_t enforcer_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool dump_requested;
static struct sigaction previous_action;
static bool handles_signal;

/* Advances to the next place, which now shows `identity`; every look visits the places in the same
 * order. True once for each thing that passes `limit`, of which 0 is none. */
static bool is_overdue(struct watcher *watcher, uint64_t identity, nanos limit) {
    struct observation *observation = watcher->cursor++;
    if (observation->identity != identity)
        *observation = (struct observation){.identity = identity};
    else
        observation->duration += watcher->step;
    if (!identity || !limit || observation->handled || observation->duration < limit)
        return false;
    return observation->handled = true;
}

static nanos last_duration(const struct watcher *watcher) {
    return watcher->cursor[-1].duration;
}

static bool is_task_overdue(struct watcher *watcher, const struct task *task,
                            const struct device *device) {
    if (!task)
        return is_overdue(watcher, 0, 0);
    nanos limit = watcher->enforces_limits ? 0 : settings.stall_time;
    /* A callback is timed apart from its body, and has no time limit. */
    bool in_callback = !device && stall_is_in_callback(task);
    if (!in_callback && watcher->enforces_limits)
        limit = task->codelet->timeout;
    else if (!in_callback && limit)
        limit =
            MAX(limit, USUAL_TIMES_ALLOWED * timing_usual(task->codelet, device, task_bytes(task)));
    return is_overdue(watcher, 2 * load_relaxed(&task->serial) + in_callback, limit);
}

static void print_report(const struct text *report) {
    if (report->length)
        log_line(LOG_ERROR, "%s", report->chars);
}

static void look_at_thread(struct watcher *watcher, running_task *running, const char *name,
                           struct cpu_worker *worker) {
    if (!load_relaxed(running)) {
        is_overdue(watcher, 0, 0);
        return;
    }
    struct text report = {0};
    struct task *expired = NULL;
    graph_lock();
    struct task *task = load_acquire(running);
    bool overdue = is_task_overdue(watcher, task, NULL);
    if (overdue && !watcher->enforces_limits)
        stall_describe_host(&report, task, name, last_duration(watcher));
    if (overdue && watcher->enforces_limits && worker && time_limit_claim(worker, task))
        expired = task;
    graph_unlock();
    print_report(&report);
    if (expired)
        time_limit_conclude(worker, expired);
}

static void look_at_queue(struct watcher *watcher, struct engine *engine,
                          const struct stream_queue *queue) {
    struct text report = {0};
    lock_take(&engine->ready->lock);
    struct task *task = engine_running_on(engine, queue);
    uint64_t serial = task ? load_relaxed(&task->serial) : 0;
    bool overdue = is_task_overdue(watcher, task, engine->device);
    if (overdue && !watcher->enforces_limits)
        stall_describe_device(&report, engine, task, last_duration(watcher));
    lock_drop(&engine->ready->lock);
    print_report(&report);
    if (overdue && watcher->enforces_limits)
        engine_time_out(engine, queue, serial);
}

static void look_at_lane(struct watcher *watcher, struct lane_report report, const char *way,
                         const char *memory) {
    if (is_overdue(watcher, (uint64_t)report.busy_since, settings.stall_time))
        log_line(LOG_ERROR, "stall: for %s, %s has been on its way %s %s",
                 duration_of(last_duration(watcher)).chars, report.current.chars, way, memory);
}

static void look_at_driver_calls(struct watcher *watcher, const struct engine *engine) {
    const struct device *device = engine->device;
    if (is_overdue(watcher, (uint64_t)load_relaxed(&engine->in_driver_since), settings.stall_time))
        log_line(LOG_ERROR,
                 "stall: for %s, %s has been allocating or freeing memory, which can wait for any "
                 "kernel on that GPU",
                 duration_of(last_duration(watcher)).chars, device->name);
    look_at_lane(watcher, transfer_report(device, LANE_IN), "to", device->name);
    look_at_lane(watcher, transfer_report(device, LANE_OUT), "from", device->name);
}

/* Each device adds four places to its streams: callbacks, allocation and the two copy lanes. The
 * disk has two. */
static size_t place_count(void) {
    return MOST_BLOCKING + (size_t)cpus.thread_count + (size_t)devices.stream_count +
           4 * (size_t)devices.count + 2;
}

static void look(struct watcher *watcher) {
    watcher->cursor = watcher->observations;
    for (int i = 0; i < cpus.thread_count; i++)
        look_at_thread(watcher, &cpu_queues.workers[i].running, cpu_queues.workers[i].name,
                       &cpu_queues.workers[i]);
    for (int i = 0; i < MOST_BLOCKING; i++) {
        struct cpu_worker *stand_in = blocking_thread_at(i);
        if (stand_in)
            look_at_thread(watcher, &stand_in->running, stand_in->name, stand_in);
        else
            is_overdue(watcher, 0, 0);
    }
    for (int i = 0; i < devices.count; i++) {
        struct engine *engine = &engines[i];
        for (int s = 0; s < engine->device->stream_count; s++)
            look_at_queue(watcher, engine, &engine->queues[s]);
        if (!watcher->enforces_limits) {
            look_at_thread(watcher, &engine->concluding, engine->device->name, NULL);
            look_at_driver_calls(watcher, engine);
        }
    }
    if (watcher->enforces_limits) {
        time_limit_fail_stranded();
    } else if (settings.stall_time) {
        look_at_lane(watcher, spilling_report(LANE_IN), "from", "the disk");
        look_at_lane(watcher, spilling_report(LANE_OUT), "to", "the disk");
        user_code_watch(watcher->step, settings.stall_time);
    }
}

static void *exit_process(void *unused) {
    (void)unused;
    exit(0);
}

/* A process ends with its last thread, and Rigel's own must not keep it alive once the program's
 * have all left through pthread_exit. A new thread makes the call, since exit handlers may shut
 * Rigel down. */
static bool exit_if_deserted(void) {
    if (!thread_main_has_exited())
        return false;
    graph_lock();
    bool is_idle = graph.accepting && graph_in_flight() == deadlock_blocked_work(true);
    graph_unlock();
    pthread_t last;
    return is_idle && !thread_others_exist(NULL) &&
           pthread_create(&last, NULL, exit_process, NULL) == 0;
}

static void watch(void *arg) {
    struct watcher *watcher = arg;
    for (nanos last = clock_now(); !atomic_load(&watcher->stopping);) {
        uint32_t token = event_count_prepare(&watcher->wakeup);
        nanos period = atomic_load(&watcher->period);
        /* Tasks may be stranded behind a stuck worker at any time, and their waiters should not
         * sleep. */
        if (watcher->enforces_limits && atomic_load(&graph.zombies))
            period = MIN(period, 5 * MILLISECOND);
        bool dumps = !watcher->enforces_limits && atomic_exchange(&dump_requested, false);
        if (!dumps && !atomic_load(&watcher->stopping))
            event_count_wait(&watcher->wakeup, token, 0, period);
        event_count_finish(&watcher->wakeup);
        if (dumps)
            dump_pending();
        /* Time spent stopped, by Ctrl-Z or a debugger, is not the task's. */
        nanos now = clock_now();
        watcher->step = MIN(now - last, 4 * period);
        last = now;
        look(watcher);
        if (!watcher->enforces_limits && !watcher->has_called_exit)
            watcher->has_called_exit = exit_if_deserted();
    }
}

static nanos period_for(nanos limit) {
    return MIN(MAX(limit / LOOKS_PER_LIMIT, MILLISECOND), SECOND);
}

static rigel_status start(struct watcher *watcher, const char *name, nanos period) {
    atomic_store(&watcher->stopping, false);
    atomic_store(&watcher->period, period);
    return thread_start(&watcher->thread, name, watch, watcher);
}

static void stop(struct watcher *watcher) {
    atomic_store(&watcher->stopping, true);
    event_count_notify(&watcher->wakeup);
    thread_join(&watcher->thread);
    atomic_store(&watcher->period, 0);
}

rigel_status watchdog_enforce(nanos limit) {
    nanos period = period_for(limit), current = atomic_load(&enforcer.period);
    if (current && current <= period)
        return RIGEL_OK;
    rigel_status status = RIGEL_OK;
    pthread_mutex_lock(&enforcer_mutex);
    if (enforcer.thread.started)
        atomic_store(&enforcer.period, MIN(period, atomic_load(&enforcer.period)));
    else if ((status = start(&enforcer, "rigel-timeouts", period)))
        stop(&enforcer);
    pthread_mutex_unlock(&enforcer_mutex);
    event_count_notify(&enforcer.wakeup);
    return status;
}

static void request_dump(int number) {
    (void)number;
    int saved = errno;
    atomic_store(&dump_requested, true);
    event_count_notify(&reporter.wakeup);
    errno = saved;
}

rigel_status watchdog_start(void) {
    rigel_status status = ARENA_ALLOC(reporter.observations, place_count());
    if (status || (status = ARENA_ALLOC(enforcer.observations, place_count())))
        return status;
    if (settings.dump_signal) {
        struct sigaction action = {.sa_handler = request_dump, .sa_flags = SA_RESTART};
        if (sigaction(settings.dump_signal, &action, &previous_action) != 0)
            return fail(RIGEL_EINVAL, "RIGEL_DUMP_SIGNAL: signal %d cannot be caught",
                        settings.dump_signal);
        handles_signal = true;
    }
    return start(&reporter, "rigel-watchdog",
                 settings.stall_time ? period_for(settings.stall_time) : SECOND);
}

void watchdog_stop(void) {
    if (handles_signal)
        sigaction(settings.dump_signal, &previous_action, NULL);
    handles_signal = false;
    stop(&reporter);
    stop(&enforcer);
}
