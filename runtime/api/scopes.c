/* The public calls that make, wait for, cancel and free scopes. They run on the calling thread,
 * under the graph lock. */
#include "api/entry.h"

#include "api/wait.h"
#include "graph/scope.h"
#include "sched/cpu_queues.h"

static rigel_status create(rigel_scope *scope, const char *name, const int *workers, size_t count,
                           struct site site) {
    if (!scope)
        return fail(RIGEL_EINVAL, "the place for the scope is NULL");
    *scope = (rigel_scope){0};
    if (!workers != !count)
        return fail(RIGEL_EINVAL, workers ? "the list of workers is empty; for all, give NULL"
                                          : "the workers have a count and no array");
    rigel_status status = entry_lock();
    if (status)
        return status;
    int set = 0;
    if (workers && !(status = worker_set_find(workers, count, &set)))
        cpu_queues_add_set(set);
    if (!status)
        status = scope_new(name, site, set, scope);
    graph_unlock();
    return status;
}

rigel_status rigel_scope_create_at(rigel_scope *scope, const char *name, const int *workers,
                                   size_t count, const char *file, int line) {
    ENTER_CALL;
    return entry_return(create(scope, name, workers, count, (struct site){file, line}),
                        "rigel_scope_create", file, line);
}

/* On success the graph lock is held. */
static rigel_status lock_scope(rigel_scope value, struct scope **scope) {
    rigel_status status = entry_lock();
    if (status || (*scope = scope_find(value)))
        return status;
    graph_unlock();
    return RIGEL_EINVAL;
}

static bool has_no_tasks(const struct waiter *waiter) {
    return atomic_load(&waiter->scope->pending) == 0;
}

static rigel_status wait_for(rigel_scope value, double seconds, struct waiter *waiter) {
    rigel_status status =
        entry_check_blocking("a body can wait for its own children, with rigel_wait_children");
    if (status || (status = wait_set_limit(waiter, seconds)) ||
        (status = lock_scope(value, &waiter->scope)))
        return status;
    struct scope *scope = waiter->scope;
    waiter->may_give_up = true;
    waiter_enter(waiter);
    scope->waiters++;
    status = wait_until(waiter, has_no_tasks);
    scope->waiters--;
    waiter_leave(waiter);
    if (status == RIGEL_EBUSY)
        fail(status, "%s still has tasks, and the time is up", scope->label.chars);
    if (!status) {
        entry_watch_buffers();
        status = scope_collect_failures(scope);
    }
    graph_unlock();
    return status;
}

rigel_status rigel_scope_wait_for_at(rigel_scope scope, double seconds, const char *file,
                                     int line) {
    ENTER_CALL;
    const char *call = seconds >= RIGEL_NO_LIMIT ? "rigel_scope_wait" : "rigel_scope_wait_for";
    struct waiter waiter = {.kind = WAIT_SCOPE, .call = call, .site = {file, line}};
    return entry_return(wait_for(scope, seconds, &waiter), call, file, line);
}

rigel_status rigel_scope_cancel_at(rigel_scope value, const char *file, int line) {
    ENTER_CALL;
    struct scope *scope;
    rigel_status status = lock_scope(value, &scope);
    if (!status) {
        atomic_store(&scope->cancel_through, graph.last_serial);
        graph_unlock();
    }
    return entry_return(status, "rigel_scope_cancel", file, line);
}

rigel_status rigel_scope_stop_inheritance(rigel_scope value) {
    ENTER_CALL;
    struct scope *scope;
    rigel_status status = lock_scope(value, &scope);
    if (!status) {
        scope->is_inherited = false;
        graph_unlock();
    }
    return entry_return(status, "rigel_scope_stop_inheritance", NULL, 0);
}

rigel_status rigel_scope_free_at(rigel_scope value, const char *file, int line) {
    ENTER_CALL;
    struct scope *scope;
    rigel_status status = lock_scope(value, &scope);
    if (!status) {
        scope_free(scope);
        graph_unlock();
    }
    return entry_return(status, "rigel_scope_free", file, line);
}
