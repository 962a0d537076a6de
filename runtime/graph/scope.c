#include "graph/scope.h"

static struct pool table;
static size_t used;
static struct scope *first_freed, *last_freed; /* oldest first */
static uint32_t last_generation;               /* survives shutdown, as that of handles does */

static struct scope *scope_at(size_t index) {
    return pool_at(&table, index, sizeof(struct scope));
}

static void append_freed(struct scope *scope) {
    scope->next_freed = NULL;
    *(first_freed ? &last_freed->next_freed : &first_freed) = scope;
    last_freed = scope;
}

/* A freed scope that still has tasks goes to the back, so that it hides no other for long. */
static struct scope *take_unused(void) {
    for (int tried = 0; first_freed && tried < 2; tried++) {
        struct scope *scope = first_freed;
        first_freed = scope->next_freed;
        if (atomic_load(&scope->pending) == 0 && scope->waiters == 0)
            return scope;
        append_freed(scope);
    }
    if (used == table.count && !pool_grow(&table, sizeof(struct scope)))
        return NULL;
    scope_at(used)->index = (uint32_t)used;
    return scope_at(used++);
}

/* The caller gets the reference. */
static struct cause *take_failures(struct scope *scope, size_t *count) {
    LOCK_SCOPE(&scope->lock);
    struct cause *first = scope->first_failure;
    *count = scope->failures;
    scope->first_failure = NULL;
    scope->failures = 0;
    return first;
}

rigel_status scope_new(const char *name, struct site site, int worker_set, rigel_scope *value) {
    assert_held(&graph.lock);
    struct scope *scope = take_unused();
    if (!scope)
        return fail(RIGEL_ENOMEM, "out of memory for a scope");
    cause_drop(take_failures(scope, &(size_t){0}));
    if (++last_generation == 0)
        last_generation = 1;
    scope->generation = last_generation;
    scope->worker_set = worker_set;
    scope->is_inherited = true;
    scope->label = name ? quoted(name) : phrase_of("the scope of %.120s", site_of(site).chars);
    *value = (rigel_scope){scope->index, scope->generation};
    return RIGEL_OK;
}

struct scope *scope_find(rigel_scope value) {
    assert_held(&graph.lock);
    if (value.generation && value.index < used &&
        scope_at(value.index)->generation == value.generation)
        return scope_at(value.index);
    if (value.generation == 0 || value.generation > last_generation)
        fail(RIGEL_EINVAL, "the scope was never created");
    else
        fail(RIGEL_EINVAL, "the scope is stale: it was freed, or Rigel was shut down");
    return NULL;
}

void scope_free(struct scope *scope) {
    assert_held(&graph.lock);
    scope->generation = 0;
    append_freed(scope);
}

void scopes_close(void) {
    for (; used; used--)
        cause_drop(scope_at(used - 1)->first_failure);
    pool_free(&table);
    first_freed = NULL;
}

/* A wait returns only the first cause and counts the rest, so those need no other report. */
void scope_note_failure(struct scope *scope, struct cause *cause) {
    LOCK_SCOPE(&scope->lock);
    if (scope->failures++ == 0)
        cause_confine(scope->first_failure = cause_keep(cause));
    else if (cause != scope->first_failure)
        cause_collect(cause);
}

rigel_status scope_collect_failures(struct scope *scope) {
    size_t count;
    struct cause *first = take_failures(scope, &count);
    if (!first)
        return RIGEL_OK;
    rigel_status status = fail(cause_collect(first), "%s", cause_message(first));
    if (count > 1)
        fail(status, "%s\n  %zu tasks failed or were skipped in all", status_message(), count);
    cause_drop(first);
    return status;
}
