#include "api/submit.h"

#include "api/admit.h"
#include "api/children.h"
#include "api/entry.h"
#include "api/shard_submit.h"
#include "base/log.h"
#include "base/sized.h"
#include "graph/deadlock.h"
#include "graph/event.h"
#include "graph/identity.h"
#include "policy/placement.h"
#include "replay/recording.h"
#include "sched/cpu_queues.h"
#include "sched/dispatch.h"
#include "taskfile/save.h"
#include "watch/watchdog.h"

void (*submit_interceptor)(struct codelet *, const rigel_call *, struct request *);

rigel_status submit_intern(const rigel_codelet *given, size_t header_size,
                           struct codelet **codelet) {
    if (!given)
        return fail(RIGEL_EINVAL, "the codelet is NULL");
    rigel_codelet copy;
    rigel_status status = SIZED_READ(rigel_codelet, &copy, given, header_size);
    if (!status)
        status = codelet_intern(&copy, codelet);
    if (!status && (*codelet)->timeout)
        status = watchdog_enforce((*codelet)->timeout);
    if (!status && (*codelet)->timeout)
        atomic_store(&graph.has_time_limits, true);
    if (!status)
        store_release(codelet_cache_for(given), *codelet);
    return status;
}

/* For a program that was compiled against another release. */
static NEVER_INLINE bool matches_resized(const struct codelet *codelet, const rigel_codelet *given,
                                         size_t size) {
    rigel_codelet copy;
    return !sized_read(&copy, sizeof copy, given, size, "rigel_codelet") &&
           codelet_matches(codelet, &copy);
}

/* The codelet's record from the cache, or NULL. The cache has no lock: submit_intern stores a
 * finished record with release, and this loads it with acquire. It goes by the codelet's address,
 * so the contents must be compared. */
static ALWAYS_INLINE struct codelet *recent_codelet(const rigel_task *given) {
    const rigel_codelet *wanted = given->codelet;
    if (unlikely(!wanted))
        return NULL;
    struct codelet *codelet = load_acquire(codelet_cache_for(wanted));
    size_t size = wanted->size ? wanted->size : given->codelet_size;
    if (unlikely(size != sizeof *wanted))
        return codelet && matches_resized(codelet, wanted, size) ? codelet : NULL;
    return likely(codelet && codelet_matches(codelet, wanted)) ? codelet : NULL;
}

/* Counts `.data` up to its last entry that is not all zero, so that a gap is refused and not taken
 * for the end. */
static inline size_t count_data(const rigel_task *given) {
#pragma GCC unroll 8
    for (size_t count = RIGEL_INLINE_DATA; count > 0; count--) {
        uint64_t generation_and_mode;
        memcpy(&generation_and_mode,
               (const char *)&given->data[count - 1] + offsetof(rigel_access, handle.generation),
               sizeof generation_and_mode);
        if (generation_and_mode)
            return count;
    }
    return 0;
}

static inline bool has_options(const rigel_task *given) {
    return (unsigned)given->on | given->after_count | given->signals.serial |
           (uintptr_t)given->done | (uintptr_t)given->callback | given->scope.generation |
           given->scope.index;
}

static inline bool is_as_expected(const rigel_codelet *codelet, size_t count, size_t arg_size) {
    if (likely(!(codelet->data_count | codelet->arg_size)))
        return true;
    return (!codelet->data_count || codelet->data_count == count) &&
           (!codelet->arg_size || codelet->arg_size == arg_size);
}

static COLD rigel_status refuse_unexpected(const struct codelet *codelet, size_t count,
                                           size_t arg_size) {
    const rigel_codelet *key = &codelet->key;
    if (key->data_count && key->data_count != count)
        return fail(RIGEL_EINVAL, "codelet %s takes %zu handle%s, and the task has %zu",
                    codelet_label(codelet).chars, key->data_count, plural(key->data_count), count);
    return fail(RIGEL_EINVAL, "codelet %s takes an argument of %zu byte%s, and the task's has %zu",
                codelet_label(codelet).chars, key->arg_size, plural(key->arg_size), arg_size);
}

/* `.after` without a count is only warned of: in a task that was filled field by field, the list
 * may be meant to be empty. */
static COLD void warn_of_uncounted_events(struct codelet *codelet, struct site site) {
    if (!atomic_exchange(&codelet->warned_of_after, true))
        log_line(LOG_WARNING,
                 "task %s (submitted at %s) has .after but no .after_count, so it waits for no "
                 "event; for an empty list, give NULL",
                 codelet_label(codelet).chars, site_of(site).chars);
}

static COLD rigel_status check_arrays(const rigel_task *given) {
    if (given->data[RIGEL_INLINE_DATA].mode)
        return fail(RIGEL_EINVAL,
                    ".data holds %d handles; give further ones in .more_data and .more_count",
                    RIGEL_INLINE_DATA);
    if (given->arg.size > RIGEL_MAX_ARG_SIZE)
        return fail(RIGEL_EINVAL,
                    "the argument has %zu bytes and the limit is %d; register it as data",
                    given->arg.size, RIGEL_MAX_ARG_SIZE);
    if (given->arg.size && !given->arg.ptr)
        return fail(RIGEL_EINVAL, "the argument has a size and no pointer");
    if (given->arg.ptr && !given->arg.size)
        return fail(RIGEL_EINVAL, "the argument has no size; write .arg = RIGEL_VALUE(variable)");
    if ((given->more_count && !given->more_data) || (given->after_count && !given->after))
        return fail(RIGEL_EINVAL, "%s has a count and no array",
                    given->more_count && !given->more_data ? "more_data" : "after");
    if (given->after_count == RIGEL_UNCOUNTED)
        return fail(RIGEL_EINVAL, ".after needs .after_count, the number of its events");
    if (given->more_count > MOST_EDGES || given->after_count > MOST_EDGES)
        return fail(RIGEL_EINVAL, "a task can list at most %d handles and as many events",
                    MOST_EDGES);
    return RIGEL_OK;
}

static inline bool has_unusual_arrays(const rigel_task *given) {
    return given->arg.size > RIGEL_MAX_ARG_SIZE || !given->arg.ptr != !given->arg.size ||
           (given->more_count | given->after_count | (uintptr_t)given->after |
            given->data[RIGEL_INLINE_DATA].mode);
}

/* Where a task belongs, apart from its place in the order. */
struct belonging {
    struct frame *parent; /* NULL unless it is a child */
    struct scope *scope;  /* that is to count it, or NULL */
    int on;               /* the task's, within the workers of its scope */
    bool cpu_only;
};

/* The scope of the task whose body or callback this thread is in. */
static struct scope *inherited_scope(void) {
    const struct task *task = body_running_here();
    struct scope *scope = task && !task_has_timed_out(task) ? task_scope(task) : NULL;
    return scope && scope->is_inherited ? scope : NULL;
}

/* Completes `belonging`, whose parent is known. Graph lock. */
static NEVER_INLINE rigel_status find_belonging(const rigel_task *given,
                                                const struct codelet *codelet,
                                                struct belonging *belonging) {
    const struct frame *parent = belonging->parent;
    if (given->scope.generation || given->scope.index) {
        if (!(belonging->scope = scope_find(given->scope)))
            return RIGEL_EINVAL;
    } else if (!parent) {
        belonging->scope = inherited_scope();
    }
    if (parent && parent->stays_on_host && codelet->key.cpu) {
        belonging->on =
            tied_worker(given->on) < cpus.count && tied_worker(given->on) >= 0 ? given->on : 0;
        belonging->cpu_only = true;
        return RIGEL_OK;
    }
    const struct scope *scope = belonging->scope || !parent ? belonging->scope : parent->scope;
    if (!scope || !scope->worker_set)
        return RIGEL_OK;
    belonging->cpu_only = false;
    return placement_keep_within(codelet, scope->worker_set, &belonging->on);
}

static rigel_status check_operands(struct task *task, const struct belonging *belonging) {
    struct task_extra *extra = &task->extra;
    if (extra->has_scratch && task->codelet->key.blocks)
        return fail(RIGEL_EINVAL,
                    "a body that `blocks` runs on no worker, so it has no scratch space");
    if (!extra->has_overlapping_operands || task->cpu_only)
        return RIGEL_OK;
    if (!placement_allows_cpus(task->codelet, belonging->on))
        return fail(RIGEL_EINVAL,
                    "%s; only a CPU body can do that, so list one handle that covers both",
                    status_message());
    if (!on_as_given(belonging->on))
        extra->on = on_within(tied_set(belonging->on), RIGEL_ON_CPU);
    return RIGEL_OK;
}

/* Copies the task's options into its node. This is the last step that can fail. Graph lock. */
static NEVER_INLINE rigel_status apply_options(struct task *task, const rigel_task *given,
                                               const struct belonging *belonging,
                                               const struct privileges *privileges) {
    struct task_extra *extra = task_extra(task);
    store_relaxed(&extra->on, belonging->on);
    rigel_status status = check_operands(task, belonging);
    if (status || (task->is_child && (status = deadlock_find_parent_wait(task))))
        return status;
    if (given->signals.serial) {
        struct task *event = event_find_unsignalled(given->signals);
        if (!event)
            return fail(RIGEL_EINVAL, "signals: %s", status_message());
        if (deadlock_find_self_wait(task, event))
            return RIGEL_EDEADLOCK;
        event_claim(event);
        extra->signals = event;
    }
    if (privileges) {
        extra->finalize = privileges->finalize;
        extra->falls_back = privileges->falls_back;
    }
    task->cpu_only = task->cpu_only && !extra->commutes;
    extra->context = task->codelet->shares_contexts ? given->codelet->context : NULL;
    extra->callback = given->callback;
    extra->callback_arg = given->callback_arg;
    extra->has_event = given->done != NULL;
    if (given->done)
        *given->done = event_of(task);
    if ((extra->scope = belonging->scope))
        atomic_fetch_add(&extra->scope->pending, 1);
    if (settings.checks & CHECK_SERIAL) {
        task->cpu_only = false;
        task->priority = 0;
    }
    return RIGEL_OK;
}

/* Drops the graph lock, and queues the task if it is ready, after the implicit tasks in
 * `preceding`. The push to `cpu_queues.submitted` comes under the lock, as that ring allows only
 * one producer. */
static ALWAYS_INLINE void hand_on(struct task *task, bool is_ready, struct task *preceding) {
    bool queued = is_ready && task->cpu_only && !task->is_child && task->priority == 0 &&
                  !this_thread.worker && ring_push(cpu_queues.submitted, task);
    graph_unlock();
    if (unlikely(preceding))
        dispatch(preceding);
    if (queued) {
        cpu_queues_notify();
    } else if (is_ready) {
        if (!task->cpu_only)
            task_extra(task)->was_ready_at_submit = true;
        task->next = NULL;
        dispatch(task);
    }
}

static inline bool is_for_cpus_alone(const struct codelet *codelet) {
    return load_relaxed(&codelet->device_count) == 0 && codelet->key.cpu && cpus.count > 0;
}

/* Whether all the accesses may take the fast path. Graph lock. */
static ALWAYS_INLINE bool accesses_suit_fast_path(const rigel_task *given, size_t count) {
    bool has_check = false;
    for (size_t i = 0; i < count; i++) {
        const struct handle *handle = handle_find(given->data[i].handle);
        if (unlikely(!handle || !admit_is_needless(handle, given->data[i].mode)))
            return false;
        has_check |= handle->order.has_access_check;
    }
    for (size_t i = 0; unlikely(has_check) && i < count; i++)
        if (admit_ask_front_ends(handle_at(given->data[i].handle.index), RIGEL_USE_TASK,
                                 &given->data[i]))
            return false;
    return true;
}

/* Whether a task with data, from a body or a callback, surely is no child and has no scope. */
static inline bool is_surely_apart(const struct running_body *body, size_t count) {
    const struct task *task = body ? body->task : body_running_here();
    if (task && (task->is_child || (task->special && task->extra.scope)))
        return false;
    return !body || (count > 0 && body->task->operand_count == 0 && !body->has_registered);
}

/* The fast path, for a CPU task without options. If it returns false, nothing has changed. */
static ALWAYS_INLINE bool submit_on_fast_path(const rigel_task *given, struct site site,
                                              struct caller *caller, enum fast_path path) {
    struct codelet *codelet = recent_codelet(given);
    if (unlikely(!codelet || codelet->fast_path != path || has_options(given) ||
                 has_unusual_arrays(given) || caller->recording))
        return false;
    size_t count = count_data(given);
    if (unlikely(!is_as_expected(&codelet->key, count, given->arg.size)))
        return false;
    if (caller->is_ours) {
        struct running_body *body = calling_body(caller);
        if (body && caller->worker && count == 0 && path == FAST_PATH)
            return shard_submit_without_data(given, codelet, site, caller);
        if (body && caller->worker && (count == 0 || !is_surely_apart(body, count)))
            return (path == FAST_PATH ? shard_submit : shard_submit_timed)(
                &(struct fast_task){given, codelet, count, site}, body, caller);
        if (!is_surely_apart(body, count))
            return false;
        if (body)
            children_note_outsider(body, site);
    }
    if (unlikely(caller->shard.score) &&
        shard_submit(&(struct fast_task){given, codelet, count, site}, NULL, caller))
        return true;
    bool has_collided = !lock_try(&graph.lock);
    if (unlikely(has_collided))
        lock_take_contended(&graph.lock);
    if (unlikely(has_collided || graph.open_shards)) {
        graph_close_shards();
        shard_note_collision(caller);
    }
    struct task *task =
        likely(graph.accepting && graph.credit && accesses_suit_fast_path(given, count))
            ? task_prepare_fast(given, count, site)
            : NULL;
    if (unlikely(!task)) {
        graph_unlock();
        return false;
    }
    task->codelet = codelet;
    task->priority = given->priority;
    task->cpu_only = true;
    hand_on(task, order_insert_fast(task), NULL);
    return true;
}

static rigel_status record(struct codelet *codelet, const rigel_task *task,
                           const struct request *request) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    status = recording_add(codelet, task, request);
    graph_unlock();
    return status;
}

/* Admits, prepares and inserts a task, and drops the graph lock. */
static ALWAYS_INLINE rigel_status insert_task(const rigel_task *given, struct codelet *codelet,
                                              struct request *request, struct belonging *belonging,
                                              const struct privileges *privileges,
                                              const struct caller *caller) {
    bool may_belong = caller->is_ours || given->scope.generation || given->scope.index;
    rigel_status status =
        unlikely(may_belong) ? find_belonging(given, codelet, belonging) : RIGEL_OK;
    request->on = belonging->cpu_only && belonging->parent ? RIGEL_ON_CPU : request->on;
    struct task *preceding = NULL;
    graph.adopter = belonging->parent;
    struct task *task = status ? NULL : admit_and_prepare(request, &preceding, &status);
    graph.adopter = NULL;
    if (likely(task)) {
        task->codelet = codelet;
        task->priority = given->priority;
        task->cpu_only = belonging->cpu_only;
        if (unlikely(task->special || has_options(given) || codelet->is_special ||
                     belonging->scope || belonging->on))
            status = apply_options(task, given, belonging, privileges);
    }
    if (unlikely(!task || status)) {
        graph_unlock();
        dispatch(preceding);
        return status;
    }
    if (codelet->fast_path == NO_FAST_PATH) {
        identity_number(task);
        if (unlikely(codelet->is_chosen))
            saving_choose(task);
    }
    hand_on(task, order_insert(task), preceding);
    return RIGEL_OK;
}

/* The same for what a body submits. */
static NEVER_INLINE rigel_status insert_from_body(struct running_body *body,
                                                  const rigel_task *given, struct codelet *codelet,
                                                  struct request *request,
                                                  struct belonging *belonging,
                                                  const struct privileges *privileges) {
    struct adoption adoption;
    rigel_status status = children_adopt(body, request, &adoption);
    belonging->parent = adoption.parent;
    if (status)
        graph_unlock();
    else
        status = insert_task(given, codelet, request, belonging, privileges, &this_thread);
    adoption_end(&adoption);
    if (!status && adoption.parent)
        children_throttle_if_due(body, &this_thread);
    return status;
}

/* For RIGEL_SAVE_TASK and RIGEL_RUN_TASK. */
static COLD void show_chosen(const rigel_task *given, struct codelet *codelet,
                             struct request *request) {
    rigel_call call = {.count = request_count(request),
                       .arg = given->arg.ptr,
                       .arg_size = given->arg.size,
                       .context = codelet->shares_contexts ? given->codelet->context
                                                           : codelet->key.context};
    if (submit_interceptor)
        submit_interceptor(codelet, &call, request);
    else
        saving_note_submit(codelet, &call);
}

rigel_status submit_task(const rigel_task *given, struct site site,
                         const struct privileges *privileges) {
    struct codelet *codelet = recent_codelet(given);
    rigel_status status =
        likely(codelet) ? RIGEL_OK : submit_intern(given->codelet, given->codelet_size, &codelet);
    if (unlikely(status))
        return status;
    bool cpu_only = is_for_cpus_alone(codelet);
    if (unlikely(!cpu_only || given->on) && (status = placement_check(codelet, given->on)))
        return status;
    if (unlikely(has_unusual_arrays(given)) && (status = check_arrays(given)))
        return status;
    if (unlikely(given->after && !given->after_count))
        warn_of_uncounted_events(codelet, site);
    struct request request = {.kind = TASK_BODY,
                              .site = site,
                              .data = given->data,
                              .more_data = given->more_data,
                              .data_count = count_data(given),
                              .more_count = given->more_count,
                              .after = given->after,
                              .after_count = given->after_count,
                              .arg = given->arg,
                              .on = given->on || codelet->key.cpu ? given->on : RIGEL_ON_GPU,
                              .is_unregister = false}; /* naming every field spares a slow memset */
    size_t count = request_count(&request);
    if (unlikely(!is_as_expected(&codelet->key, count, given->arg.size)))
        return refuse_unexpected(codelet, count, given->arg.size);
    struct caller *caller = caller_here();
    if (unlikely(caller->recording))
        return record(codelet, given, &request);
    if (unlikely(codelet->is_chosen))
        show_chosen(given, codelet, &request);

    struct running_body *body = calling_body(caller);
    if (body)
        children_prepare(body);
    if (unlikely(status = entry_lock_for_node("rigel_submit", site, true)))
        return status;
    struct belonging belonging = {.on = given->on, .cpu_only = cpu_only && !given->on};
    return body ? insert_from_body(body, given, codelet, &request, &belonging, privileges)
                : insert_task(given, codelet, &request, &belonging, privileges, caller);
}

static NEVER_INLINE rigel_status submit_resized(const rigel_task *given, struct site site) {
    if (!given)
        return fail(RIGEL_EINVAL, "the task is NULL");
    if (given->size == 0)
        return fail(RIGEL_EINVAL,
                    "the task has no size; start it with RIGEL_TASK_FIELDS(&codelet)");
    rigel_task copy;
    rigel_status status = sized_read(&copy, sizeof copy, given, given->size, "rigel_task");
    return status || submit_on_fast_path(&copy, site, caller_here(), FAST_PATH)
               ? status
               : submit_task(&copy, site, NULL);
}

static ALWAYS_INLINE bool may_be_fast(const rigel_task *task, const struct caller *caller) {
    return load_acquire(&runtime_state) == RUNTIME_UP && caller->calls_entered == 1 && task &&
           task->size == sizeof *task;
}

static NEVER_INLINE bool submit_timed(const rigel_task *task, struct site site) {
    return submit_on_fast_path(task, site, caller_here(), TIMED_FAST_PATH);
}

static NEVER_INLINE rigel_status submit_any(const rigel_task *task, const char *file, int line) {
    struct site site = {file, line};
    if (unlikely(settings.stats) && may_be_fast(task, &this_thread) && submit_timed(task, site))
        return RIGEL_OK;
    rigel_status status = entry_check();
    if (likely(!status))
        status = likely(task && task->size == sizeof *task) ? submit_task(task, site, NULL)
                                                            : submit_resized(task, site);
    if (unlikely(status))
        recording_spoil();
    return entry_return(status, "rigel_submit", file, line);
}

rigel_status rigel_submit_at(const rigel_task *task, const char *file, int line) {
    ENTER_CALL;
    bool is_done = likely(may_be_fast(task, entered)) &&
                   submit_on_fast_path(task, (struct site){file, line}, entered, FAST_PATH);
    return likely(is_done) ? RIGEL_OK : submit_any(task, file, line);
}

/* Admits and inserts an internal task. Nodes that are ready go into `*ready`. Graph lock. */
static rigel_status insert_internal(const struct request *request, struct device *device,
                                    struct frame *parent, struct task **ready) {
    rigel_status status = RIGEL_OK;
    graph.adopter = parent;
    struct task *node = admit_and_prepare(request, ready, &status);
    graph.adopter = NULL;
    if (!node)
        return status;
    if (request->kind == TASK_UNREGISTER) {
        struct ordering *order = &node->operands[0].handle->order;
        node->operands[0].mode = order->contents != CONTENTS_NONE ? RIGEL_READ_WRITE : RIGEL_WRITE;
        /* A body's own data may lie on its stack, where the next body registers its own. */
        node->cpu_only = !parent;
        order->closing = true;
    }
    if (request->kind == TASK_FILL)
        node->operands[0].mode = RIGEL_READ_WRITE; /* admission would have refused the read */
    task_extra(node)->device = device;
    if (order_insert(node))
        task_push(ready, node);
    return RIGEL_OK;
}

/* An unregister of the parent's own data is no child: it must follow the parent. */
static rigel_status insert_internal_from_body(struct running_body *body, struct request *request,
                                              struct device *device, struct task **ready) {
    rigel_status status = RIGEL_OK;
    if (request->kind == TASK_UNREGISTER) {
        struct deferred_end end = {.handle = request->data->handle, .site = request->site};
        if (children_defer_end(end, ready, &status))
            return status;
        if (!body->frame || shadows_standing(body->frame, handle_find(end.handle)) != STANDING_OWN)
            return insert_internal(request, device, NULL, ready);
    }
    struct adoption adoption;
    status = children_adopt(body, request, &adoption);
    bool is_useless = device && adoption.parent && adoption.parent->stays_on_host;
    if (!status && !is_useless)
        status = insert_internal(request, device, adoption.parent, ready);
    adoption_end(&adoption);
    return status;
}

rigel_status submit_internal(enum task_kind kind, rigel_access access, struct device *device,
                             const char *call, struct site site) {
    struct running_body *body = calling_body(&this_thread);
    if (body)
        children_prepare(body);
    rigel_status status = entry_lock_for_node(call, site, true);
    if (status)
        return status;
    struct request request = {.kind = kind, .site = site, .data = &access, .data_count = 1};
    struct task *ready = NULL;
    if (kind != TASK_UNREGISTER || !(status = entry_check_unregistrable(access.handle)))
        status = body ? insert_internal_from_body(body, &request, device, &ready)
                      : insert_internal(&request, device, NULL, &ready);
    graph_unlock();
    dispatch(ready);
    return status;
}

rigel_status submit_discard(rigel_handle handle, struct site site) {
    rigel_access access = RIGEL_W(handle);
    if (!this_thread.recording)
        return submit_internal(TASK_DISCARD, access, NULL, "rigel_discard", site);
    rigel_status status = record(
        NULL, NULL,
        &(struct request){.kind = TASK_DISCARD, .site = site, .data = &access, .data_count = 1});
    if (status)
        recording_spoil();
    return status;
}
