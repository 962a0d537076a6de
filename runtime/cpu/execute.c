#include "cpu/execute.h"

#include "base/settings.h"
#include "checks/operands.h"
#include "cpu/blocking.h"
#include "cpu/idle_wait.h"
#include "cpu/turns.h"
#include "data/coherence.h"
#include "graph/body.h"
#include "graph/event.h"
#include "graph/hold.h"
#include "graph/order.h"
#include "policy/timing.h"
#include "profile/observe.h"
#include "profile/slices.h"
#include "sched/children.h"
#include "sched/conclude.h"
#include "sched/dispatch.h"
#include "sched/grant.h"
#include "sched/internal_tasks.h"
#include "sched/teams.h"
#include "taskfile/save.h"

static void await_slowly(struct caller *caller, struct frame *frame, int64_t most, bool goes_on);

/* ---- Calling a body -------------------------------------------------------------------------- */

static struct execution_place place_of(const struct cpu_worker *worker) {
    return (struct execution_place){.worker = worker->index, .name = worker->name};
}

static NEVER_INLINE int run_timed(struct cpu_worker *worker, struct task *task,
                                  const rigel_buffer *buffers) {
    struct execution_place where = place_of(worker);
    struct sample sample = {.worker = worker->index, .busy_streams = 1};
    int result;
    if (observer.is_on) {
        nanos waited_before = this_thread.waited;
        result = observe_body(task, buffers, &where, &sample.time);
        sample.time = MAX(sample.time - (this_thread.waited - waited_before), 1);
        /* While tasks are observed, all of them are timed. Workers share the estimates, so brief
         * tasks add to those no more often than they would otherwise. */
        sample.busy_streams =
            sample.time >= BRIEF_TASK || task->special || worker->turn % BRIEF_TURN == 0;
    } else {
        nanos start = clock_now();
        result = body_call(task->codelet->key.cpu, task, buffers, &where);
        sample.time = clock_now() - start;
    }
    sample.is_parent = load_relaxed(&task->frame) != NULL;
    if (sample.busy_streams)
        worker_note_time(worker, sample.time);
    if (sample.busy_streams || task->codelet->usage) {
        sample.bytes = task_bytes(task);
        timing_add(task->codelet, NULL, sample);
    }
    return result;
}

/* A brief task is timed only on every BRIEF_TURN-th turn, or if placement waits for its time.
 * `fast_caller` is this thread on the fast path, and otherwise NULL. */
static ALWAYS_INLINE int run_body(struct cpu_worker *worker, struct task *task,
                                  const rigel_buffer *buffers, const struct execution_place *where,
                                  struct caller *fast_caller, bool *has_frame) {
    struct codelet *codelet = task->codelet;
    owner_add(&worker->bodies, 1);
    bool is_untimed = load_relaxed(&codelet->is_brief) && worker->turn % BRIEF_TURN != 0 &&
                      !(task->special && task->extra.booking.trial);
    if (likely(is_untimed && fast_caller))
        return body_call_unguarded(codelet->key.cpu, task, buffers, where, fast_caller, has_frame);
    int result = is_untimed ? body_call(codelet->key.cpu, task, buffers, where)
                            : run_timed(worker, task, buffers);
    *has_frame = load_relaxed(&task->frame) != NULL;
    return result;
}

/* What becomes of a body's result. A frame keeps the cause until the children have ended, unless
 * the checks are about to look at the buffers, and need those to have ended now. */
static struct cause *outcome_of(int result, struct task *task,
                                const struct execution_place *where) {
    struct frame *frame = load_relaxed(&task->frame);
    if (!frame)
        return body_outcome(result, task, where);
    children_note_result(frame, result, where);
    if (!(settings.checks & CHECK_DATA) || task->operand_count == 0)
        return NULL;
    if (task->codelet->key.cores > 1 && this_thread.worker)
        teams_end(this_thread.worker, task); /* the children may need its workers */
    await_slowly(&this_thread, frame, 0, false);
    return children_end(frame, this_thread.worker);
}

struct host_run {
    struct cpu_worker *worker;
    struct task *task;
};

static rigel_status run_for_checks(void *context, const rigel_buffer *buffers,
                                   struct cause **cause) {
    const struct host_run *run = context;
    struct execution_place where = place_of(run->worker);
    int result = run_body(run->worker, run->task, buffers, &where, NULL, &(bool){false});
    *cause = outcome_of(result, run->task, &where);
    return RIGEL_OK;
}

static struct cause *run_claimed(struct cpu_worker *worker, struct task *task) {
    struct buffers buffers;
    struct execution_place where = place_of(worker);
    struct host_run run = {worker, task};
    struct cause *cause = buffers_open(&buffers, task, NULL);
    if (unlikely(task->extra.is_chosen) && !cause)
        saving_save(task, buffers.at, &where);
    if (!cause && task->extra.is_implicit) { /* it is no part of the worker's counts or times */
        cause =
            outcome_of(body_call(task->codelet->key.cpu, task, buffers.at, &where), task, &where);
        slice_pass(task, cause);
    } else if (!cause && task_is_checked(task)) {
        children_take_out_scratch(task, worker->index);
        checks_run(task, buffers.at, &(struct runner){&where, run_for_checks, &run}, &cause);
        children_put_back_scratch(task, worker->index);
    } else if (!cause) {
        run_for_checks(&run, buffers.at, &cause);
    }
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

/* ---- After the body -------------------------------------------------------------------------- */

/* Races with time_limit_claim for a task whose body has returned. False if the watchdog has won,
 * and failed the task; it is then dealt with. */
static bool returns_in_time(struct cpu_worker *worker, struct task *task) {
    struct frame *frame = load_relaxed(&task->frame);
    if (likely(task_return_in_time(task, task->codelet->timeout ||
                                             (frame && load_relaxed(&graph.has_time_limits)))))
        return true;
    graph_lock(); /* the watchdog may still be failing the bodies beneath this one */
    graph_unlock();
    if (frame) {
        await_slowly(&this_thread, frame, 0, false);
        cause_drop(children_end(frame, this_thread.worker));
    }
    store_release(&worker->running, NULL);
    atomic_store(&worker->stuck, false);
    task_reap(task);
    return false;
}

/* The end of the fast path, which takes no lock. `waiting` is the frame that this thread waits in,
 * or NULL. Returns the task to run next, if any. */
static ALWAYS_INLINE struct task *end_simple(struct cpu_worker *worker, struct task *task,
                                             struct frame *waiting) {
    task_mark_finished(task);
    struct frame *parent = task_parent(task);
    unsigned shard = parent ? task->shard : 0;
    struct task *ready = !parent || task->operand_count ? order_release(task) : NULL;
    store_release(&worker->running, NULL);
    task_mark_free(task, memory_order_release);

    struct task *kept = NULL;
    if (ready && ready->cpu_only && worker_may_keep(worker, ready)) {
        kept = ready;
        ready = ready->next;
    }
    if (ready)
        dispatch(ready);
    if (!parent) {
        owner_add(&worker->tally->finished, 1);
        return kept;
    }
    struct recent_slots *recent = &worker->recent_slots;
    if (likely(shard == worker->shard->number && recent->count < RECENT_SLOTS))
        recent->at[recent->count++] = task;
    else if (shard == 0)
        atomic_fetch_sub(&graph.other_slots, 1);
    if (likely(parent == waiting)) {
        parent->unjoined--;
        return kept;
    }
    struct task *resumed = frame_count_finished(parent);
    if (kept && resumed)
        cpu_queues_push(kept);
    return resumed ? resumed : kept;
}

/* For a task in PHASE_JOINING: ends it if its children have. Returns the task to run next, if any.
 */
static struct task *end_parent(struct cpu_worker *worker, struct task *task,
                               struct frame *waiting) {
    struct frame *frame = load_relaxed(&task->frame);
    if (!children_join(frame))
        return NULL;
    struct cause *cause = children_end(frame, worker && worker->index >= 0 ? worker : NULL);
    if (likely(!cause && !task->special && worker))
        return end_simple(worker, task, waiting);
    task_mark_finished(task);
    task_extra(task)->cause = cause;
    if (cause || !all_plain(task))
        task_record(task);
    task_conclude(task);
    return NULL;
}

/* ---- The slow path --------------------------------------------------------------------------- */

static void execute_body(struct cpu_worker *worker, struct task *task, bool has_own_thread);

static void execute_on_own_thread(struct cpu_worker *worker, struct task *task) {
    execute_body(worker, task, true);
    if (worker->index >= 0)
        teams_end(worker, task); /* unless it has run */
}

/* Hands a task that blocks or has several cores to its thread; says whether it did. */
static bool hand_to_own_thread(struct task *task) {
    const rigel_codelet *key = &task->codelet->key;
    if (key->cores > 1)
        teams_request(task);
    return key->cores > 1 || (key->blocks && blocking_start(execute_on_own_thread, task));
}

static void run_and_end(struct cpu_worker *worker, struct task *task, bool was_plain) {
    task_mark_running(task);
    store_release(&worker->running, task);
    if (unlikely(task->codelet->key.cores > 1))
        teams_observe(worker);
    struct cause *cause = run_claimed(worker, task);
    if (unlikely(task->codelet->key.cores > 1))
        teams_end(worker, task);
    if (!returns_in_time(worker, task)) {
        cause_drop(cause);
    } else if (task_phase(task) == PHASE_JOINING) {
        struct frame *frame = load_relaxed(&task->frame);
        if (frame_pending(frame) || frame->shadow_count)
            children_let_others_run(frame);
        end_parent(worker, task, NULL);
    } else {
        task->extra.cause = cause;
        if (unlikely(task->extra.is_chosen) && !cause && !task->extra.ends_after.serial)
            saving_note_success(task);
        if (!was_plain || cause)
            task_record(task);
        task_conclude(task);
    }
}

/* A task that is parked, or handed to a thread of its own, comes here again from the start. */
static void execute_body(struct cpu_worker *worker, struct task *task, bool has_own_thread) {
    struct task_extra *extra = task_extra(task);
    if (task_phase(task) == PHASE_JOINING) {
        end_parent(worker, task, NULL);
        return;
    }
    if (task_is(task, IN(DEFERRED) | IN(WRITING_BACK))) {
        task_conclude(task);
        return;
    }
    /* The task was placed before it had successors, which may make a device the better choice. */
    if (extra->booking.is_provisional && !extra->cause && !extra->room &&
        load_acquire(&task->successors)) {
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
        claim.depth = task->is_child ? 1 + load_relaxed(&task->parent->depth) : 0;
        task_mark_fetching(task);
        if (data_claim_on_host(&claim, TO_USE) == CLAIM_PARKED)
            return;
    }
    if (worker && !extra->cause && !has_own_thread && hand_to_own_thread(task))
        return;
    if (task_may_run(task, true) && worker) {
        run_and_end(worker, task, plain);
        return;
    }
    slice_pass(task, extra->cause);
    task_mark_finished(task);
    if (!plain || extra->cause)
        task_record(task);
    task_conclude(task);
}

static void execute_hold(struct task *hold) {
    struct grant grant;
    if (!grant_try(hold, &grant))
        return;
    graph_unlock();
    dispatch(grant.ready);
    show_running(hold);
    grant_call_back(&grant);
    show_running(NULL);
    hold_free(hold);
    graph_count_finished();
}

void execute_node(struct cpu_worker *worker, struct task *task) {
    if (task->kind == TASK_BODY)
        execute_body(worker, task, false);
    else if (task->kind == TASK_HOLD)
        execute_hold(task);
    else
        dispatch(internal_task_run(task));
}

bool execute_in_team(struct cpu_worker *worker, const struct task *own) {
    graph_announce_idle();
    struct task *task = teams_attend(worker);
    if (task && task != own)
        turn_run_for_team(worker, execute_on_own_thread, task);
    return task && task == own;
}

/* ---- The fast path --------------------------------------------------------------------------- */

/* Fills the buffers, if the task can take the fast path. */
static ALWAYS_INLINE bool is_simple(const struct task *task, rigel_buffer *buffers) {
    if (task->special || task->operand_count > RIGEL_INLINE_DATA ||
        task_phase(task) == PHASE_JOINING || task_is_cancelled(task))
        return false;
    for (size_t i = 0; i < task->operand_count; i++) {
        const struct handle *handle = task->operands[i].handle;
        if (!load_acquire(&handle->plain))
            return false;
        buffers[i] = handle->host;
    }
    return true;
}

/* Leaves the fast path after a body that has submitted, failed, deferred its end or called
 * pthread_exit. Returns the task to run next, if any. */
static NEVER_INLINE struct task *conclude_simple(struct cpu_worker *worker, struct task *task,
                                                 int result, struct frame *waiting) {
    struct execution_place where = place_of(worker);
    struct frame *frame = load_relaxed(&task->frame);
    if (frame) {
        if (unlikely(result))
            children_note_result(frame, result, &where);
        return returns_in_time(worker, task) ? end_parent(worker, task, waiting) : NULL;
    }
    task_mark_finished(task);
    task_extra(task)->cause = body_outcome(result, task, &where);
    if (result)
        task_record(task);
    task_conclude(task);
    return NULL;
}

void execute_after_exit(struct cpu_worker *worker) {
    struct task *next =
        conclude_simple(worker, load_relaxed(&worker->running), body_exit_result(), NULL);
    if (next)
        cpu_queues_push(next);
}

/* Runs and ends the task without a lock. Returns the task to run next, if any. */
static ALWAYS_INLINE struct task *execute_simple(struct cpu_worker *worker, struct task *task,
                                                 const rigel_buffer *buffers, struct frame *waiting,
                                                 struct caller *caller) {
    struct execution_place where = place_of(worker);
    task_mark_running(task);
    store_release(&worker->running, task);
    const struct edge *successor = load_relaxed(&task->successors);
    __builtin_prefetch(successor);
    if (successor) /* the successor's first cache line usually lies right before its edge */
        prefetch_to_write((const char *)successor - CACHE_LINE);
    bool has_frame;
    int result = run_body(worker, task, buffers, &where, caller, &has_frame);
    if (unlikely(result || task->special) ||
        (has_frame && !children_end_quickly(load_relaxed(&task->frame), worker)))
        return conclude_simple(worker, task, result, waiting);
    return end_simple(worker, task, waiting);
}

/* Whether the worker should queue the task that it has just made ready, and not run it: one that
 * was just queued outranks it, or the body beneath must not wait for it. */
static inline bool must_queue(const struct task *task, const struct frame *waiting) {
    if (!task->is_child)
        return waiting || task->priority < load_relaxed(&cpu_queues.ranked.best);
    return task->priority < load_relaxed(&cpu_queues.children.best) ||
           (waiting && task->parent != waiting && !frame_descends_from(task->parent, waiting));
}

static ALWAYS_INLINE void run_chain(struct cpu_worker *worker, struct task *task,
                                    struct frame *waiting, struct caller *caller) {
    rigel_buffer buffers[RIGEL_INLINE_DATA];
    for (; task; worker->turn++) {
        if (likely(is_simple(task, buffers))) {
            task = execute_simple(worker, task, buffers, waiting, caller);
        } else if (task_phase(task) == PHASE_JOINING) {
            task = end_parent(worker, task, waiting);
        } else {
            execute_node(worker, task);
            task = NULL;
        }
        if (task && unlikely(must_queue(task, waiting))) {
            cpu_queues_push(task);
            task = NULL;
        }
    }
}

void execute_chain(struct cpu_worker *worker, struct task *task) {
    run_chain(worker, task, NULL, caller_here());
}

/* ---- Waiting for children -------------------------------------------------------------------- */

struct children_wait {
    struct cpu_worker *worker;
    struct frame *frame;
    int64_t most;
    struct caller *caller;
};

/* The body could not go on before a task that it leads has ended, so it leaves any but a descendant
 * to another thread. */
static COLD void answer_summons(const struct children_wait *wait) {
    struct cpu_worker *worker = wait->worker;
    bool is_for_team = atomic_load(&worker->summons) & SUMMONED_FOR_TEAM;
    bool lends = !is_for_team || teams_would_lead_stranger(worker, wait->frame);
    if (!(lends && idle_wait_lend(worker, wait->frame, wait->most)) && is_for_team)
        execute_in_team(worker, NULL);
}

static void run_descendants(void *arg) {
    const struct children_wait *wait = arg;
    struct cpu_worker *worker = wait->worker;
    struct frame *frame = wait->frame;
    for (nanos idle_since = 0; frame_pending(frame) > wait->most;) {
        if (unlikely(load_relaxed(&worker->summons)))
            answer_summons(wait);
        struct task *task = cpu_queues_take_descendant(worker, frame);
        if (likely(task)) {
            run_chain(worker, task, frame, wait->caller);
            idle_since = 0;
        } else if (frame_pending(frame) > wait->most) {
            idle_since = idle_since ? idle_since : clock_now();
            idle_wait_step(worker, frame, wait->most, idle_since);
        }
    }
}

/* The body's team has been dismissed, so that its workers could run the children. */
static COLD void gather_team_again(struct cpu_worker *worker, struct task *task) {
    if (task_has_timed_out(task))
        return;
    teams_request_again(task, worker);
    do {
        while (!(atomic_load(&worker->summons) & SUMMONED_FOR_TEAM))
            WAIT_UNLESS(atomic_load(&worker->summons) & SUMMONED_FOR_TEAM, &worker->wakeup, 0,
                        FOREVER);
    } while (!execute_in_team(worker, task));
    teams_observe(worker);
}

/* Descendants run as if no body lay beneath them, and leave the thread as they found it. */
static ALWAYS_INLINE void run_descendants_above(struct caller *caller, struct frame *frame,
                                                int64_t most) {
    struct cpu_worker *worker = caller->worker;
    struct task *task = frame->task;
    struct running_body *body = caller->body;
    const char *call_name = caller->call_name;
    unsigned calls_entered = caller->calls_entered, user = caller->user;
    uint32_t fp_mode = fp_mode_get();
    bool has_team = unlikely(task->codelet->key.cores > 1) && body;
    caller->body = NULL;
    caller->call_name = NULL;
    caller->calls_entered = 0;
    store_release(&worker->running, NULL);
    if (has_team)
        teams_end(worker, task);

    while (
        !thread_survive_here(run_descendants, &(struct children_wait){worker, frame, most, caller}))
        execute_after_exit(worker);

    if (has_team)
        gather_team_again(worker, task);
    store_release(&worker->running, task);
    if (unlikely(fp_mode_get() != fp_mode))
        fp_mode_set(fp_mode);
    thread_take_program_signals(caller);
    caller->user = user;
    caller->calls_entered = calls_entered;
    caller->call_name = call_name;
    caller->body = body;
}

static ALWAYS_INLINE void await_fewer(struct caller *caller, struct frame *frame, int64_t most) {
    if (frame_pending(frame) <= most)
        return;
    if (likely(caller->worker))
        run_descendants_above(caller, frame, most);
    else
        children_sleep(frame, most);
}

static NEVER_INLINE void await_slowly(struct caller *caller, struct frame *frame, int64_t most,
                                      bool goes_on) {
    struct observed_wait wait =
        observer.is_on ? observe_begin_wait(most == 0) : (struct observed_wait){0};
    bool was_alone = children_let_others_run(frame);
    do
        await_fewer(caller, frame, most);
    while (most == 0 && children_close(frame, goes_on));
    if (was_alone && children_ask_to_run_alone(frame))
        await_fewer(caller, frame, 0);
    if (wait.begin)
        observe_end_wait(frame, &wait);
}

/* The descendants may call rigel_fail on this thread too. */
static COLD NEVER_INLINE void await_after_failure(struct caller *caller, struct frame *frame,
                                                  int64_t most) {
    struct text failure = *body_last_failure();
    await_slowly(caller, frame, settings.checks & CHECK_SERIAL ? 0 : most, true);
    *body_last_failure() = failure;
}

void execute_children(struct frame *frame, struct caller *caller, int64_t most) {
    if (unlikely(frame->task->special) && frame->task->extra.called_fail) {
        await_after_failure(caller, frame, most);
        return;
    }
    bool is_usual = !(observer.is_on || settings.checks || most);
    if (likely(is_usual))
        await_fewer(caller, frame, 0);
    if (unlikely(!is_usual || children_close(frame, true)))
        await_slowly(caller, frame, settings.checks & CHECK_SERIAL ? 0 : most, true);
}
