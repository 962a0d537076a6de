/* Starts and stops the runtime, and deals with fork and exit. Init and shutdown run on program
 * threads, and may be nested: the first init starts everything, and the last shutdown drains the
 * graph and stops everything. `mutex` serialises them, and is taken before the graph lock. */
#include "api/entry.h"

#include "api/exit_files.h"
#include "api/run_alone.h"
#include "api/unload.h"
#include "api/users.h"
#include "api/wait.h"
#include "base/arena.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/sized.h"
#include "cpu/workers.h"
#include "data/coherence.h"
#include "data/parking.h"
#include "data/pinned.h"
#include "data/transfer.h"
#include "device/host.h"
#include "drivers.h"
#include "engine/device_thread.h"
#include "engine/engine.h"
#include "engine/loss.h"
#include "engine/pager.h"
#include "graph/event.h"
#include "graph/hold.h"
#include "graph/locals.h"
#include "graph/order.h"
#include "graph/overlap.h"
#include "graph/shadows.h"
#include "policy/placement.h"
#include "profile/observe.h"
#include "profile/stats.h"
#include "replay/recording.h"
#include "sched/cpu_queues.h"
#include "sched/internal_tasks.h"
#include "sched/teams.h"
#include "taskfile/save.h"
#include "trace/buffer.h"
#include "watch/crash.h"
#include "watch/watchdog.h"

#include <stdlib.h>

/* The mutex covers the variables below. It is not held while shutdown waits for tasks. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int users;      /* a draining shutdown reads it without the mutex */
static atomic_bool has_nested; /* the latest init was not the only one; for a message */
static nanos started_at;

static void before_cuda_exits(int exit_status, void *unused);

/* ---- Start and stop -------------------------------------------------------------------------- */

static rigel_status count_cpus(void) {
    cpus.count = settings.cpu_workers == AUTOMATIC ? host_allowance() : settings.cpu_workers;
    cpus.thread_count = MAX(cpus.count, 1);
    return worker_count()
               ? RIGEL_OK
               : fail(RIGEL_ENOWORKER, "RIGEL_NCPU is 0 and there is no GPU, so nothing could run");
}

static rigel_status open_drivers(void) {
    static bool has_exit_handler;
    rigel_status status = cuda_open();
    /* CUDA has just registered the exit handler that shuts it down. Handlers run in reverse order,
     * so Rigel's runs right before CUDA's. */
    if (devices.count && !has_exit_handler)
        has_exit_handler = on_exit(before_cuda_exits, NULL) == 0;
    return status ? status : sim_open();
}

/* Stops the threads and frees everything. It is safe after a start that failed at any step. */
static void stop(void) {
    pager_close();
    engines_stop(); /* their threads, as the pager's, may still be waking a worker */
    for (int i = 0; i < cpus.count; i++)
        locals_destroy(i);
    watchdog_stop(); /* only now, since the program's destructors may get stuck */
    workers_stop();
    observe_close();
    unheld_close();
    crash_handlers_close();
    for (int i = 0; i < worker_count(); i++)
        locals_destroy(i); /* any that a destructor or a last callback has made */
    recordings_close();
    events_close();
    scopes_close();
    worker_sets_close();
    frames_close(shadows_free);
    graph_close();
    handles_close();
    stores_close();
    spans_close();
    overlap_close();
    saving_close();
    run_alone_close();
    codelets_close();
    submitters_close();
    pinned_unpin_all();
    devices_close();
    arena_free();
    cpus = (struct cpus){0};
    host_close();
    settings_free();
}

static rigel_status start(const rigel_config *config) {
    static rigel_status (*const steps[])(void) = {
        host_open,     open_drivers,       count_cpus,     memories_open,       transfers_open,
        parking_open,  graph_open,         locals_open,    placement_open,      cpu_queues_open,
        teams_open,    device_queues_open, engines_open,   observe_open,        workers_start,
        engines_start, pager_open,         watchdog_start, crash_handlers_open, unheld_open,
        saving_open,   run_alone_open};
    rigel_status status = settings_load(config);
    for (size_t i = 0; !status && i < COUNT_OF(steps); i++)
        status = steps[i]();
    if (status) {
        stop();
        return status;
    }
    log_line(LOG_INFO, "%d CPU worker%s", cpus.count, plural((size_t)cpus.count));
    for (int i = 0; i < devices.count; i++)
        log_line(LOG_INFO, "%s: %s, sm_%d, %s, %d streams", devices.at[i]->name,
                 devices.at[i]->model, devices.at[i]->capability,
                 bytes_of(devices.at[i]->memory_limit).chars, devices.at[i]->stream_count);
    rigel_machine_info machine = {0};
    cuda_describe(&machine);
    if (machine.no_cuda)
        log_line(LOG_INFO, "no GPU is in use: %s", machine.no_cuda);
    started_at = clock_now();
    thread_sample_signals();
    graph_lock();
    graph.accepting = true;
    graph_unlock();
    store_release(&runtime_state, RUNTIME_UP);
    return RIGEL_OK;
}

/* ---- Handles that are still registered ------------------------------------------------------- */

/* Brings a handle's data home, as a blocking unregister does. Nothing else runs by now, so the hold
 * needs no place in the graph. grant_dispatch sets its `go` when a copy has ended. */
static enum claim_result claim_leftover(struct handle *handle, struct cause **cause) {
    struct task hold = {.kind = TASK_HOLD};
    enum claim_result result;
    while ((result = data_claim_last(handle, handle->order.contents != CONTENTS_NONE, &hold.parked,
                                     cause)) == CLAIM_PARKED) {
        while (atomic_exchange(&hold.extra.hold.go, HOLD_SLEEPS) == HOLD_SLEEPS)
            clock_sleep(20 * MICROSECOND);
    }
    return result;
}

/* Returns the first reason why a program's buffer is left without its last value. */
static struct cause *unregister_leftovers(void) {
    struct cause *first = NULL;
    EACH_HANDLE (handle) {
        if (view_of(handle))
            continue; /* it goes with its whole */
        struct cause *cause = NULL;
        bool has_home = handle_keeps_last_value(handle);
        if (claim_leftover(handle, &cause) == CLAIM_DONE)
            handle_destroy(handle);
        if (!first && has_home)
            first = cause;
        else
            cause_drop(cause);
    }
    return first;
}

/* ---- Fork and exit --------------------------------------------------------------------------- */

/* An exit handler: moves the GPUs' data to host memory while CUDA still works. It first waits for
 * the tasks that can run, unless the program exits with an error. */
static void before_cuda_exits(int exit_status, void *unused) {
    (void)unused;
    ENTER_CALL;
    if (this_thread.is_ours || entry_lock())
        return;
    bool has_gpu = devices.count && device_is_cuda(devices.at[0]);
    if (has_gpu && exit_status == 0)
        wait_for_unblocked(
            &(struct waiter){.kind = WAIT_SOME, .call = "exit", .before = graph.last_serial + 1});
    atomic_fetch_add(&graph.finishing_calls, 1); /* holds off a shutdown */
    graph_unlock();
    for (int i = 0; i < devices.count && device_is_cuda(devices.at[i]); i++)
        engine_evacuate(&engines[i]);
    atomic_fetch_sub(&graph.finishing_calls, 1);
}

static void after_fork_in_child(void) {
    this_thread.id = 0;
    status_after_fork();
    if (load_relaxed(&runtime_state) != RUNTIME_DOWN)
        store_relaxed(&runtime_state, RUNTIME_FORKED);
}

__attribute__((constructor)) static void at_load(void) {
    pthread_atfork(NULL, NULL, after_fork_in_child);
    loader_set_unload_handler(unload_library);
}

static bool has_ended(const struct task *task) {
    return order_has_released(task) &&
           (!task->special || (!task->extra.callback && stamp_is_retired(task->extra.issue.stamp)));
}

/* Counts the tasks whose work an exit would lose. graph_in_flight alone would be too high: a task's
 * results reach the program a moment before it is counted as finished. */
static size_t count_unfinished(void) {
    /* A signal handler may call exit while its own thread has the lock, or a shard's. */
    if (graph_in_flight() == 0 || !lock_try(&graph.lock))
        return graph_in_flight();
    if (graph.open_shards && (this_thread.calls_entered || this_thread.is_ours)) {
        graph_unlock();
        return graph_in_flight();
    }
    graph_close_shards();
    size_t count = 0;
    EACH_NODE (node)
        count += node->kind == TASK_BODY && !node->is_child && !has_ended(node);
    graph_unlock();
    return count;
}

__attribute__((destructor)) static void at_exit(void) {
    if (load_acquire(&runtime_state) == RUNTIME_UP) {
        size_t pending = count_unfinished();
        if (pending)
            log_line(
                LOG_WARNING,
                "the program exits with %zu task%s pending; rigel_shutdown would wait for them%s",
                pending, plural(pending),
                has_nested ? ", once it is called as often as rigel_init" : "");
        /* Within another call, a signal has come, and this thread may hold the reports' locks. */
        if (!this_thread.calls_entered) {
            recordings_report_unended();
            exit_files_write(pending > 0);
            cause_report_uncollected();
        }
    }
    status_report_unread();
    trace_buffers_seal();
}

/* ---- The public calls ------------------------------------------------------------------------ */

/* Completes a shutdown that had to leave the runtime standing for a task that timed out. */
static rigel_status clear_wedge(void) {
    if (atomic_load(&graph.zombies))
        return fail(RIGEL_ETIMEOUT,
                    "a task that timed out before the last shutdown is still running");
    cause_drop(unregister_leftovers());
    stop();
    store_release(&runtime_state, RUNTIME_DOWN);
    return RIGEL_OK;
}

static void warn_of_second_config(const rigel_config *config, struct site site) {
    struct text differences = {0};
    settings_list_differences(config, &differences);
    if (differences.length)
        log_line(LOG_WARNING,
                 "rigel_init at %s joins a runtime that has started with other settings:%s",
                 site_of(site).chars, differences.chars);
}

static rigel_status init(const rigel_config *given, size_t size, struct site site) {
    if (load_acquire(&runtime_state) == RUNTIME_FORKED || entry_is_interruption())
        return entry_explain_state();
    if (this_thread.is_ours)
        return fail(RIGEL_ESTATE, "a task or callback must not start or stop Rigel");
    rigel_config config = {0};
    rigel_status status = given ? SIZED_READ(rigel_config, &config, given, size) : RIGEL_OK;
    pthread_mutex_lock(&mutex);
    if (!status && load_acquire(&runtime_state) == RUNTIME_WEDGED)
        status = clear_wedge();
    if (!status && load_acquire(&runtime_state) == RUNTIME_DOWN)
        status = start(&config);
    else if (!status)
        warn_of_second_config(&config, site);
    if (!status) {
        graph_lock();
        users_add(site.file);
        graph_unlock();
    }
    users += !status;
    has_nested = users > 1;
    pthread_mutex_unlock(&mutex);
    return status;
}

rigel_status rigel_init_at(const rigel_config *config, size_t config_size, const char *file,
                           int line) {
    ENTER_CALL;
    return entry_return(init(config, config_size, (struct site){file, line}), "rigel_init", file,
                        line);
}

/* Whether shutdown may stop waiting: nothing is left but its own waiter, or a new user has come. */
static bool is_quiet(const struct waiter *waiter) {
    (void)waiter;
    return users > 1 || (graph_in_flight() == 0 && hold_counts.all == 0 && waiter_count == 1 &&
                         graph.finishing_calls == 0);
}

/* Inserts the implicit tasks that gather partial results and pieces into their handles. Says
 * whether there are any to wait for. */
static bool gather_leftovers(struct site site, rigel_status *status) {
    struct implicit_tasks implicit = implicit_begin(site);
    unheld_restore(NULL);
    EACH_HANDLE (handle)
        if (!*status && handle->order.needs_implicit_tasks && !view_of(handle))
            *status = implicit_for_end(&implicit, handle);
    return entry_dispatch_implicit(&implicit) && !*status;
}

/* Waits until Rigel is quiet, and then refuses further calls, unless somebody has called init
 * meanwhile. The caller holds the mutex, which is dropped during each wait. */
static rigel_status drain(struct site site) {
    struct waiter waiter = {.kind = WAIT_SHUTDOWN, .call = "rigel_shutdown", .site = site};
    rigel_status status = RIGEL_OK;
    graph_lock();
    waiter_enter(&waiter);
    while (!status && users == 1 && (!is_quiet(&waiter) || gather_leftovers(site, &status))) {
        pthread_mutex_unlock(&mutex);
        status = wait_until(&waiter, is_quiet);
        graph_unlock();
        pthread_mutex_lock(&mutex);
        graph_lock();
    }
    waiter_leave(&waiter);
    graph.accepting = status || users > 1;
    graph_unlock();
    return status;
}

/* The rest of the last shutdown, after the drain. While a task that timed out still runs, nothing
 * can be freed, so stopping is left to clear_wedge. */
static rigel_status finish(void) {
    recordings_report_unended();
    struct cause *stale = unregister_leftovers();
    if (settings.stats)
        stats_print(clock_now() - started_at);
    bool wedged = atomic_load(&graph.zombies) > 0;
    store_release(&runtime_state, wedged ? RUNTIME_WEDGED : RUNTIME_DOWN);
    if (!wedged) {
        cause_drop(unregister_leftovers()); /* those that a zombie has let go of just now */
        stop();
    }
    status_report_unread();
    rigel_status status = cause_report_uncollected();
    if (!status && wedged)
        status = fail(RIGEL_ETIMEOUT,
                      "a task that timed out is still running, and may still touch its data");
    if (!status && stale)
        status = fail(cause_status(stale), "a handle that was still registered is poisoned: %s",
                      cause_message(stale));
    cause_drop(stale);
    return status;
}

static rigel_status shut_down(struct site site) {
    static bool draining;
    rigel_status status = entry_check_blocking("shut down from a thread of the program");
    if (status)
        return status;
    /* A failure is returned and the user still leaves, as at the last shutdown. */
    rigel_status outcome = users > 1 ? users_leave(site) : RIGEL_OK;
    if (outcome == RIGEL_EDEADLOCK)
        return outcome;
    struct text message = text_of("%s", outcome ? status_message() : "");

    pthread_mutex_lock(&mutex);
    if (users == 0 || (users == 1 && draining)) {
        status = fail(RIGEL_ESTATE, "there are more calls to rigel_shutdown than to rigel_init");
    } else if (users == 1) {
        draining = true;
        status = drain(site);
        draining = false;
    }
    if (!status) {
        graph_lock();
        users_remove();
        graph_unlock();
    }
    if (!status && --users == 0)
        status = finish();
    pthread_mutex_unlock(&mutex);
    return status || !outcome ? status : fail(outcome, "%s", message.chars);
}

rigel_status rigel_shutdown_at(const char *file, int line) {
    ENTER_CALL;
    return entry_return(shut_down((struct site){file, line}), "rigel_shutdown", file, line);
}

static bool is_turn(rigel_turn turn) {
    return turn.index >= 0 && turn.count >= 0 && turn.index < MAX(turn.count, 1);
}

rigel_status rigel_share_machine(rigel_turn cores, rigel_turn quota, rigel_turn gpus) {
    rigel_status status = RIGEL_OK;
    if (!is_turn(cores) || !is_turn(quota) || !is_turn(gpus))
        status = fail(RIGEL_EINVAL, "an index is negative, or not below its count");
    else if (load_acquire(&runtime_state) != RUNTIME_DOWN)
        status = fail(RIGEL_ESTATE, "Rigel is running, and has taken its cores and GPUs");
    else
        host_share = (struct host_share){cores, quota, gpus};
    return entry_return(status, "rigel_share_machine", NULL, 0);
}
