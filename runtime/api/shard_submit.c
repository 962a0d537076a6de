#include "api/shard_submit.h"

#include "api/admit.h"
#include "api/children.h"
#include "sched/dispatch.h"
#include "trace/buffer.h"

/* A thread's score falls by one whenever it needs the graph lock after all, and rises as tasks go
 * through without it. The start covers the first touch of as many handles. */
enum {
    FULL_SCORE = 8192,
    SCORE_FOR_CREDIT = 16,
    COLLISIONS_NEEDED = 32
};

#define COLLISION_PERIOD MILLISECOND
#define RETRY_PAUSE (200 * MILLISECOND) /* after the score has run out */

void shard_note_collision(struct caller *caller) {
    static _Atomic unsigned turn;
    struct shard_choice *choice = &caller->shard;
    nanos now = clock_now();
    if (now < choice->counted_from || (caller->is_ours && !caller->worker))
        return;
    if (now - choice->counted_from > COLLISION_PERIOD) {
        choice->counted_from = now;
        choice->collisions = 0;
    }
    if (++choice->collisions < COLLISIONS_NEEDED)
        return;
    choice->score = FULL_SCORE;
    if (!caller->worker && !choice->number)
        choice->number = 1 + atomic_fetch_add(&turn, 1) % PROGRAM_SHARDS;
}

static void note_miss(struct shard_choice *choice) {
    if (choice->score > 0 && --choice->score == 0)
        choice->counted_from = clock_now() + RETRY_PAUSE;
}

enum attempt {
    SUBMITTED,
    NEEDS_GRAPH_LOCK,
    DECLINED
};

/* Only a copy is passed to a function that is not inlined, so that it lives in registers. */
struct submission {
    struct fast_task task;
    struct running_body *body;
    struct caller *caller;
    struct shard *shard;
    struct handle **handles;
    struct frame *parent;
    struct task *ready; /* for the caller to queue */
    bool is_fed;        /* it is in the shard's feed instead */
};

/* Another shard may be changing the handle's order, so its owner is looked at before its contents.
 */
static ALWAYS_INLINE enum attempt check_access(const struct handle *handle, unsigned mode,
                                               const struct shard *shard, bool has_graph_lock) {
    const struct ordering *order = &handle->order;
    if (order->closing || order->needs_implicit_tasks || order->needs_admission ||
        order->has_access_check)
        return DECLINED;
    if (!has_graph_lock && load_relaxed(&order->shard) != shard->number)
        return NEEDS_GRAPH_LOCK;
    return admit_is_needless(handle, mode) ? SUBMITTED : DECLINED;
}

/* Fills in the handles and the parent. */
static ALWAYS_INLINE enum attempt resolve(struct submission *submission, bool has_graph_lock) {
    struct running_body *body = submission->body;
    struct frame *frame = !body         ? NULL
                          : body->frame ? body->frame
                                        : children_open(body, submission->caller);
    if (body && unlikely(!frame))
        return DECLINED;
    size_t count = submission->task.count, others = 0;
    for (size_t i = 0; i < count; i++) {
        rigel_access access = submission->task.given->data[i];
        struct use use = {STANDING_OTHER, frame ? NULL : handle_find(access.handle)};
        if (!access_is_basic(access.mode))
            return DECLINED;
        rigel_status status =
            frame ? shadows_resolve(frame, access, has_graph_lock ? NULL : submission->shard, &use)
                  : RIGEL_OK;
        if (unlikely(status || !use.handle || use.standing == STANDING_EXCESS))
            return status == RIGEL_EBUSY ? NEEDS_GRAPH_LOCK : DECLINED;
        enum attempt result =
            check_access(use.handle, access.mode, submission->shard, has_graph_lock);
        if (unlikely(result != SUBMITTED))
            return result;
        others += use.standing == STANDING_OTHER;
        submission->handles[i] = use.handle;
    }
    submission->parent = others ? NULL : frame;
    if (submission->parent)
        return unlikely(children_are_too_deep(frame, submission->caller)) ? DECLINED : SUBMITTED;
    return frame && (others < count || frame->scope) ? DECLINED : SUBMITTED;
}

/* A trace that falls behind pauses the submitter only on the ordinary path. */
static bool renew_credit(struct shard *shard, struct caller *caller) {
    if (trace_buffers_are_behind() || !shard_renew_credit(shard, !caller->is_ours))
        return false;
    if (caller->shard.score)
        caller->shard.score = MIN(caller->shard.score + SCORE_FOR_CREDIT, FULL_SCORE);
    return true;
}

static inline bool has_queue(const struct submission *submission) {
    return submission->caller->worker ||
           submission->shard->number < load_relaxed(&cpu_queues.feed_count);
}

static ALWAYS_INLINE enum attempt attempt(struct submission *submission, bool has_graph_lock,
                                          bool is_timed) {
    const struct fast_task *fast = &submission->task;
    struct shard *shard = submission->shard;
    struct cpu_worker *worker = submission->caller->worker;
    const struct submitter *submitter = submitter_look_up(fast->site.file, submission->caller);
    if (has_graph_lock && !submitter)
        submitter = submitter_here(fast->site.file);
    if (unlikely(!submitter || !has_queue(submission)))
        return has_graph_lock ? DECLINED : NEEDS_GRAPH_LOCK;
    enum attempt result = resolve(submission, has_graph_lock);
    if (unlikely(result != SUBMITTED))
        return result;
    if (!submission->parent && unlikely(shard->credit == 0) &&
        !renew_credit(shard, submission->caller))
        return DECLINED;
    struct task *task = shard_take_slot(shard, worker ? &worker->recent_slots : NULL);
    if (unlikely(!task))
        return DECLINED;
    shard->credit -= !submission->parent;
    bool is_bare = fast->count == 0 && submission->parent;
    if (is_bare)
        task_prepare_bare_child(task, fast->given->arg, submission->parent);
    else
        task_prepare_in_shard(task, fast->given, submission->handles, fast->count,
                              submission->parent);
    task->codelet = fast->codelet;
    task->priority = fast->given->priority;
    task->submitter = submitter;
    task->line = fast->site.line;
    if (is_timed)
        child_note_path(task);
    submission->ready = is_bare || order_insert_in_shard(task, shard) ? task : NULL;
    for (size_t i = 0; has_graph_lock && i < fast->count; i++)
        shard_adopt(shard, submission->handles[i]);
    submission->is_fed = submission->ready && !worker && fast->given->priority == 0 &&
                         ring_push(&cpu_queues.submitted[shard->number], task);
    return SUBMITTED;
}

/* A task that lacks nothing but its handles closes only the shards that have those, and its own,
 * which so gets serials above theirs. */
static void close_shards_for(const struct submission *submission) {
    const struct fast_task *task = &submission->task;
    if (submission->body || !has_queue(submission) ||
        !submitter_look_up(task->site.file, submission->caller)) {
        graph_close_shards();
        return;
    }
    graph_close_shard(submission->shard);
    for (size_t i = 0; i < task->count; i++) {
        const struct handle *handle = handle_find(task->given->data[i].handle);
        if (handle)
            shards_close_around(handle);
    }
}

static NEVER_INLINE enum attempt attempt_with_graph_lock(struct submission *submission) {
    struct shard *shard = submission->shard;
    note_miss(&submission->caller->shard);
    LOCK_SCOPE(&graph.lock);
    close_shards_for(submission);
    lock_take(&shard->lock);
    bool is_open = shard_open(shard) &&
                   (submission->caller->worker || !cpu_queues_open_feeds(shard->number + 1U));
    enum attempt result = is_open ? attempt(submission, true, settings.stats) : DECLINED;
    lock_drop(&shard->lock);
    return result;
}

static ALWAYS_INLINE bool submit(struct fast_task task, struct running_body *body,
                                 struct caller *caller, bool is_timed) {
    struct cpu_worker *worker = caller->worker;
    struct handle *handles[RIGEL_INLINE_DATA];
    struct submission submission = {
        task,    body, caller, body || worker ? worker->shard : &graph.shards[caller->shard.number],
        handles, NULL, NULL,   false};
    if (body)
        children_prepare(body);
    if (unlikely(!task_fits_slot(task.count, task.given->arg.size)))
        return false;
    if (unlikely(!shard_try_lock(submission.shard))) {
        note_miss(&caller->shard);
        if (!shard_lock_slowly(submission.shard))
            return false;
    }
    enum attempt result = attempt(&submission, false, is_timed);
    lock_drop(&submission.shard->lock);
    if (unlikely(result == NEEDS_GRAPH_LOCK)) {
        struct submission copy = submission;
        result = attempt_with_graph_lock(&copy);
        submission = copy;
    }
    if (unlikely(result != SUBMITTED))
        return false;

    if (submission.is_fed)
        cpu_queues_notify();
    else if (submission.ready && body && submission.parent)
        cpu_queues_push_child(worker, submission.ready);
    else if (submission.ready)
        cpu_queues_push(submission.ready);
    if (body && submission.parent)
        children_throttle_if_due(body, caller);
    else if (body)
        children_note_outsider(body, task.site);
    return true;
}

bool shard_submit(const struct fast_task *task, struct running_body *body, struct caller *caller) {
    return submit(*task, body, caller, false);
}

bool shard_submit_timed(const struct fast_task *task, struct running_body *body,
                        struct caller *caller) {
    return submit(*task, body, caller, true);
}

bool shard_submit_without_data(const rigel_task *given, struct codelet *codelet, struct site site,
                               struct caller *caller) {
    struct running_body *body = caller->body;
    if (!body || !caller->worker)
        __builtin_unreachable();
    return submit((struct fast_task){given, codelet, 0, site}, body, caller, false);
}
