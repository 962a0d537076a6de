#include "cpu/execute.h"

#include "base/settings.h"
#include "checks/operands.h"
#include "data/coherence.h"
#include "graph/body.h"
#include "graph/event.h"
#include "graph/hold.h"
#include "graph/order.h"
#include "policy/timing.h"
#include "profile/observe.h"
#include "profile/slices.h"
#include "sched/conclude.h"
#include "sched/dispatch.h"
#include "sched/grant.h"
#include "sched/internal_tasks.h"

static struct execution_place place_of(const struct cpu_worker *worker) {
    return (struct execution_place){.worker = worker->index, .name = worker->name};
}

static NEVER_INLINE int run_timed(struct cpu_worker *worker, struct task *task,
                                  const rigel_buffer *buffers) {
    struct execution_place where = place_of(worker);
    struct sample sample = {.worker = worker->index, .busy_streams = 1};
    int result;
    if (observer.is_on) {
        result = observe_body(task, buffers, &where, &sample.time);
        /* While tasks are observed, all of them are timed. Workers share the estimates, so brief
         * tasks add to those no more often than they would otherwise. */
        sample.busy_streams =
            sample.time >= BRIEF_TASK || task->special || worker->turn % BRIEF_TURN == 0;
    } else {
        nanos start = clock_now();
        result = body_call(task->codelet->key.cpu, task, buffers, &where);
        sample.time = clock_now() - start;
    }
    if (sample.busy_streams)
        worker_note_time(worker, sample.time);
    if (sample.busy_streams || task->codelet->usage) {
        sample.bytes = task_bytes(task);
        timing_add(task->codelet, NULL, sample);
    }
    return result;
}

/* A brief task is timed only on every BRIEF_TURN-th turn, or if placement waits for its time. */
static ALWAYS_INLINE int run_body(struct cpu_worker *worker, struct task *task,
                                  const rigel_buffer *buffers, const struct execution_place *where,
                                  bool is_fast_path) {
    struct codelet *codelet = task->codelet;
    owner_add(&worker->bodies, 1);
    if (likely(load_relaxed(&codelet->is_brief) && worker->turn % BRIEF_TURN != 0 &&
               !(task->special && task->extra.booking.trial)))
        return (is_fast_path ? body_call_unguarded : body_call)(codelet->key.cpu, task, buffers,
                                                                where);
    return run_timed(worker, task, buffers);
}

static rigel_status run_for_checks(void *task, const rigel_buffer *buffers, struct cause **cause) {
    struct execution_place where = place_of(this_thread.worker);
    *cause = body_outcome(run_body(this_thread.worker, task, buffers, &where, false), task, &where);
    return RIGEL_OK;
}

static struct cause *run_claimed(struct cpu_worker *worker, struct task *task) {
    struct buffers buffers;
    struct execution_place where = place_of(worker);
    struct cause *cause = buffers_open(&buffers, task, NULL);
    if (!cause && task->extra.is_implicit) { /* it is no part of the worker's counts or times */
        cause =
            body_outcome(body_call(task->codelet->key.cpu, task, buffers.at, &where), task, &where);
        slice_pass(task, cause);
    } else if (!cause && (settings.checks & CHECK_DATA) && !task->extra.has_overlapping_operands)
        checks_run(task, buffers.at, &(struct runner){&where, run_for_checks, task}, &cause);
    else if (!cause)
        run_for_checks(task, buffers.at, &cause);
    if (cause && cause_status(cause) != RIGEL_ETASK)
        slice_late_failure(task, cause);
    buffers_close(&buffers);
    return cause;
}

/* The data layer stores `plain` with release once the host's copy is complete. So after this
 * acquire, the task may use `handle->host` without the data lock. */
static bool all_plain(const struct task *task) {
    for (size_t i = 0; i < task->operand_count; i++)
        if (!load_acquire(&task->operands[i].handle->plain))
            return false;
    return true;
}

/* Runs the body, and then races with time_limit_claim for the task. False if the watchdog has won,
 * and failed the task for passing its time limit. */
static bool run_in_time(struct cpu_worker *worker, struct task *task) {
    task_mark_running(task);
    store_release(&worker->running, task);
    struct cause *cause = run_claimed(worker, task);
    if (task_finish_in_time(task)) {
        task->extra.cause = cause;
        return true;
    }
    cause_drop(cause);
    store_release(&worker->running, NULL);
    atomic_store(&worker->stuck, false);
    task_reap(task);
    return false;
}

/* The slow path of a task. A task that is parked comes here again from the start. */
static void execute_body(struct cpu_worker *worker, struct task *task) {
    struct task_extra *extra = task_extra(task);
    if (task_is(task, IN(DEFERRED) | IN(WRITING_BACK))) {
        task_conclude(task);
        return;
    }
    /* The task was placed before it had successors, which may make a device the better choice. */
    if (extra->booking.is_provisional && !extra->cause && load_acquire(&task->successors)) {
        dispatch_again(task);
        return;
    }
    if (task_park_on_events(task, NULL, NULL))
        return;
    task_may_run(task, false);
    /* A task that fails must still poison a partial result, whichever that is. */
    if (extra->has_scratch)
        task_take_scratch(task, worker ? worker->index : 0);
    bool plain = all_plain(task);
    if (!plain) {
        struct claim claim = task_claim(task);
        task_mark_fetching(task);
        if (data_claim_on_host(&claim, TO_USE) == CLAIM_PARKED)
            return;
    }
    if (!task_may_run(task, true) || !worker) {
        slice_pass(task, extra->cause);
        task_mark_finished(task);
    } else if (!run_in_time(worker, task)) {
        return;
    }
    if (!plain || extra->cause)
        task_record(task);
    task_conclude(task);
}

static void execute_hold(struct task *hold) {
    struct grant grant;
    if (!grant_try(hold, &grant))
        return;
    lock_drop(&graph.lock);
    dispatch(grant.ready);
    show_running(hold);
    grant_call_back(&grant);
    show_running(NULL);
    hold_free(hold);
    graph_count_finished();
}

void execute_node(struct cpu_worker *worker, struct task *task) {
    if (task->kind == TASK_BODY)
        execute_body(worker, task);
    else if (task->kind == TASK_HOLD)
        execute_hold(task);
    else
        dispatch(internal_task_run(task));
}

/* Fills the buffers, if the task can take the fast path. */
static inline bool is_simple(const struct task *task, rigel_buffer *buffers) {
    if (task->special || task->operand_count > RIGEL_INLINE_DATA ||
        load_relaxed(&task->serial) <= load_relaxed(&graph.cancel_through))
        return false;
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct handle *handle = task->operands[i].handle;
        if (!load_acquire(&handle->plain))
            return false;
        buffers[i] = handle->host;
    }
    return true;
}

/* Leaves the fast path after a body that failed, deferred its end or called pthread_exit. */
static NEVER_INLINE void conclude_simple(struct cpu_worker *worker, struct task *task, int result) {
    struct execution_place where = place_of(worker);
    task_mark_finished(task);
    task_extra(task)->cause = body_outcome(result, task, &where);
    if (result)
        task_record(task);
    task_conclude(task);
}

void execute_after_exit(struct cpu_worker *worker) {
    conclude_simple(worker, load_relaxed(&worker->running), body_exit_result());
}

/* The fast path: runs and ends the task without a lock. Returns the successor to run next, if
 * any. */
static inline struct task *execute_simple(struct cpu_worker *worker, struct task *task,
                                          const rigel_buffer *buffers) {
    struct execution_place where = place_of(worker);
    task_mark_running(task);
    store_release(&worker->running, task);
    const struct edge *successor = load_relaxed(&task->successors);
    __builtin_prefetch(successor);
    if (successor) /* the successor's first cache line usually lies right before its edge */
        prefetch_to_write((const char *)successor - CACHE_LINE);
    int result = run_body(worker, task, buffers, &where, true);
    if (unlikely(result || task->special)) { /* it failed, or has deferred its end */
        conclude_simple(worker, task, result);
        return NULL;
    }

    task_mark_finished(task);
    struct task *ready = order_release(task);
    store_release(&worker->running, NULL);
    task_mark_free(task, memory_order_release);

    struct task *kept = NULL;
    if (ready && ready->cpu_only && worker_may_keep(worker, ready)) {
        kept = ready;
        ready = ready->next;
    }
    if (ready)
        dispatch(ready);
    owner_add(&worker->tally->finished, 1);
    return kept;
}

void execute_chain(struct cpu_worker *worker, struct task *task) {
    rigel_buffer buffers[RIGEL_INLINE_DATA];
    for (; task; worker->turn++) {
        if (likely(is_simple(task, buffers))) {
            task = execute_simple(worker, task, buffers);
        } else {
            execute_node(worker, task);
            task = NULL;
        }
        if (task && unlikely(task->priority < load_relaxed(&cpu_queues.ranked.best))) {
            cpu_queues_push(task); /* a sibling that was just queued outranks it */
            task = NULL;
        }
    }
}
