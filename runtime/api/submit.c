#include "api/submit.h"

#include "api/admit.h"
#include "api/entry.h"
#include "base/log.h"
#include "base/sized.h"
#include "graph/deadlock.h"
#include "graph/event.h"
#include "policy/placement.h"
#include "replay/recording.h"
#include "sched/cpu_queues.h"
#include "sched/dispatch.h"
#include "watch/watchdog.h"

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
    if (!status)
        store_release(codelet_cache_for(given), *codelet);
    return status;
}

/* The codelet's record from the cache, or NULL. The cache has no lock: submit_intern stores a
 * finished record with release, and this loads it with acquire. It goes by the codelet's address,
 * so the contents must be compared. */
static inline struct codelet *recent_codelet(const rigel_task *given) {
    const rigel_codelet *wanted = given->codelet;
    if (unlikely(!wanted || (wanted->size ? wanted->size : given->codelet_size) != sizeof *wanted))
        return NULL;
    struct codelet *codelet = load_acquire(codelet_cache_for(wanted));
    return likely(codelet && codelet_matches(codelet, wanted)) ? codelet : NULL;
}

/* Counts `.data` up to its last entry that is not all zero, so that a gap is refused and not taken
 * for the end. */
static inline size_t count_data(const rigel_task *given) {
#pragma GCC unroll 8
    for (size_t count = RIGEL_INLINE_DATA; count > 0; count--)
        if (given->data[count - 1].mode | given->data[count - 1].handle.generation)
            return count;
    return 0;
}

static inline bool has_options(const rigel_task *given) {
    return (unsigned)given->on | given->after_count | given->signals.serial |
           (uintptr_t)given->done | (uintptr_t)given->callback;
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

/* Copies the task's options into its node. This is the last step that can fail. Graph lock. */
static NEVER_INLINE rigel_status apply_options(struct task *task, const rigel_task *given,
                                               const struct privileges *privileges) {
    struct task_extra *extra = task_extra(task);
    store_relaxed(&extra->on, given->on);
    if (extra->has_overlapping_operands && !placement_allows_cpus(task->codelet, given->on))
        return fail(RIGEL_EINVAL,
                    "%s; only a CPU body can do that, so list one handle that covers both",
                    status_message());
    if (extra->has_overlapping_operands && !given->on && !task->cpu_only)
        extra->on = RIGEL_ON_CPU;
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
    bool queued = is_ready && task->cpu_only && task->priority == 0 && !this_thread.worker &&
                  ring_push(&cpu_queues.submitted, task);
    lock_drop(&graph.lock);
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

/* The fast path, for a CPU task without options. If it returns false, nothing has changed. */
static ALWAYS_INLINE bool submit_on_fast_path(const rigel_task *given, struct site site) {
    struct codelet *codelet = recent_codelet(given);
    if (unlikely(!codelet || codelet->is_special || !is_for_cpus_alone(codelet) ||
                 has_options(given) || has_unusual_arrays(given) || this_thread.recording))
        return false;
    size_t count = count_data(given);
    if (unlikely(!is_as_expected(&codelet->key, count, given->arg.size)))
        return false;
    lock_take(&graph.lock);
    struct task *task =
        likely(graph.accepting && graph.credit && accesses_suit_fast_path(given, count))
            ? task_prepare_fast(given, count, site)
            : NULL;
    if (unlikely(!task)) {
        lock_drop(&graph.lock);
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
    lock_drop(&graph.lock);
    return status;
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
    if (unlikely(this_thread.recording))
        return record(codelet, given, &request);

    if (unlikely(status = entry_lock_for_node("rigel_submit", site, true)))
        return status;
    struct task *preceding = NULL;
    struct task *task = admit_and_prepare(&request, &preceding, &status);
    if (likely(task)) {
        task->codelet = codelet;
        task->priority = given->priority;
        task->cpu_only = cpu_only && !given->on;
        if (unlikely(task->special || has_options(given) || codelet->is_special))
            status = apply_options(task, given, privileges);
    }
    if (unlikely(!task || status)) {
        lock_drop(&graph.lock);
        dispatch(preceding);
        return status;
    }
    hand_on(task, order_insert(task), preceding);
    return RIGEL_OK;
}

static COLD rigel_status submit_resized(const rigel_task *given, struct site site) {
    if (!given)
        return fail(RIGEL_EINVAL, "the task is NULL");
    if (given->size == 0)
        return fail(RIGEL_EINVAL,
                    "the task has no size; start it with RIGEL_TASK_FIELDS(&codelet)");
    rigel_task copy;
    rigel_status status = sized_read(&copy, sizeof copy, given, given->size, "rigel_task");
    return status ? status : submit_task(&copy, site, NULL);
}

static NEVER_INLINE rigel_status submit_any(const rigel_task *task, const char *file, int line) {
    struct site site = {file, line};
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
    bool is_done = likely(load_acquire(&runtime_state) == RUNTIME_UP && !entry_is_interruption() &&
                          task && task->size == sizeof *task) &&
                   submit_on_fast_path(task, (struct site){file, line});
    return likely(is_done) ? RIGEL_OK : submit_any(task, file, line);
}

rigel_status submit_internal(enum task_kind kind, rigel_access access, struct device *device,
                             const char *call, struct site site) {
    rigel_status status = entry_lock_for_node(call, site, true);
    if (status)
        return status;
    struct task *node = NULL, *ready = NULL;
    if (kind != TASK_UNREGISTER || !(status = entry_check_unregistrable(access.handle)))
        node = admit_and_prepare(
            &(struct request){.kind = kind, .site = site, .data = &access, .data_count = 1}, &ready,
            &status);
    if (node && kind == TASK_UNREGISTER) {
        struct ordering *order = &node->operands[0].handle->order;
        node->operands[0].mode = order->contents != CONTENTS_NONE ? RIGEL_READ_WRITE : RIGEL_WRITE;
        node->cpu_only = true;
        order->closing = true;
    }
    if (node)
        task_extra(node)->device = device;
    if (node && order_insert(node))
        task_push(&ready, node);
    lock_drop(&graph.lock);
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
