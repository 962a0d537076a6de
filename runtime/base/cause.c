#include "base/cause.h"

#include "base/lock.h"
#include "base/log.h"

#include <stdlib.h>
#include <string.h>

struct cause {
    _Atomic size_t references;
    rigel_status status;
    const char *message; /* NULL in a spare */
    /* Equals `failures.era` while counted in `failures.unlisted`; failures.lock. */
    uint64_t counted_in;
    bool is_confined; /* failures.lock */
};

enum {
    CAUSES_KEPT = 8, /* any more are only counted: a million failures must not fill memory */
    MOST_GROUPS = 32,
    MOST_LISTENERS = 8
};

/* The failures from one source that no wait has taken. */
struct group {
    struct failure_source source;
    struct cause *first;
    size_t tasks;                                    /* that failed or were skipped */
    struct failure_source listeners[MOST_LISTENERS]; /* already told of the whole group */
    size_t listener_count;
};

static struct cause spares[RIGEL_ECHECK + 1]; /* one per status, for when malloc fails */

static struct {
    struct lock lock;
    struct cause *uncollected[CAUSES_KEPT]; /* each holds a reference */
    size_t kept;
    size_t unlisted;                  /* uncollected causes that did not fit into the array */
    rigel_status unlisted_status;     /* of the first such cause */
    uint64_t era;                     /* forget_all advances it, which voids every `counted_in` */
    struct group groups[MOST_GROUPS]; /* oldest first */
    size_t group_count;
} failures = {.era = 1};

static bool is_spare(const struct cause *cause) {
    return !cause->message;
}

struct cause *cause_keep(struct cause *cause) {
    atomic_fetch_add(&cause->references, 1);
    return cause;
}

void cause_drop(struct cause *cause) {
    if (cause && !is_spare(cause) && atomic_fetch_sub(&cause->references, 1) == 1)
        free(cause);
}

rigel_status cause_status(const struct cause *cause) {
    return is_spare(cause) ? (rigel_status)(cause - spares) : cause->status;
}

const char *cause_message(const struct cause *cause) {
    return is_spare(cause) ? "a task failed, and there was no memory to keep the reason"
                           : cause->message;
}

struct cause *cause_new_expected(rigel_status status, const char *message) {
    size_t size = strlen(message) + 1;
    struct cause *cause = malloc(sizeof *cause + size);
    if (!cause)
        return &spares[status];
    atomic_init(&cause->references, 1);
    cause->status = status;
    cause->counted_in = 0;
    cause->is_confined = false;
    cause->message = memcpy(cause + 1, message, size);
    return cause;
}

struct cause *cause_new(rigel_status status, const char *format, ...) {
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);

    struct cause *cause = cause_new_expected(status, text.chars);
    log_line(is_spare(cause) ? LOG_ERROR : LOG_DEBUG, "%s", text.chars);
    LOCK_SCOPE(&failures.lock);
    if (failures.kept < CAUSES_KEPT) {
        failures.uncollected[failures.kept++] = cause_keep(cause);
    } else {
        cause->counted_in = failures.era;
        if (failures.unlisted++ == 0)
            failures.unlisted_status = status;
    }
    return cause;
}

static bool is_uncollected(const struct cause *cause) {
    for (size_t i = 0; i < failures.kept; i++)
        if (failures.uncollected[i] == cause)
            return true;
    return cause->counted_in == failures.era;
}

/* Takes the cause off the uncollected ones. The caller has a reference, so the table's is not the
 * last and nothing is freed here. */
static void collect(struct cause *cause) {
    assert_held(&failures.lock);
    bool is_listed = false;
    size_t kept = 0;
    for (size_t i = 0; i < failures.kept; i++) {
        if (failures.uncollected[i] == cause && !is_listed)
            is_listed = true;
        else
            failures.uncollected[kept++] = failures.uncollected[i];
    }
    failures.kept = kept;
    if (is_listed) {
        atomic_fetch_sub(&cause->references, 1);
    } else if (cause->counted_in == failures.era) {
        cause->counted_in = 0;
        failures.unlisted--;
    }
}

rigel_status cause_collect(struct cause *cause) {
    lock_take(&failures.lock);
    collect(cause);
    lock_drop(&failures.lock);
    return cause_status(cause);
}

void cause_confine(struct cause *cause) {
    LOCK_SCOPE(&failures.lock);
    cause->is_confined = !is_spare(cause);
}

static bool is_same(struct failure_source a, struct failure_source b) {
    return a.user == b.user && a.file == b.file;
}

/* Adds to the source's group. A group that has been reported to anyone is not extended, or that
 * listener would miss the new failure. */
static void add_to_group(struct cause *cause, size_t tasks, struct failure_source source) {
    LOCK_SCOPE(&failures.lock);
    struct group *group = failures.groups, *end = group + failures.group_count;
    while (group < end && !(is_same(group->source, source) && group->listener_count == 0))
        group++;
    if (group == failures.groups + MOST_GROUPS) { /* full: the last group takes all sources */
        group--;
        *group = (struct group){.first = group->first, .tasks = group->tasks};
    } else if (group == end) {
        *group = (struct group){.source = source, .first = cause_keep(cause)};
        failures.group_count++;
    }
    group->tasks += tasks;
}

void cause_note_failure(struct cause *cause, struct failure_source source) {
    add_to_group(cause, 1, source);
}

struct cause *cause_note_loss(struct cause *cause) {
    add_to_group(cause, 0, (struct failure_source){0});
    return cause;
}

static void drop_group(struct group *group) {
    cause_drop(group->first);
    struct group *last = &failures.groups[--failures.group_count];
    memmove(group, group + 1, (size_t)(last - group) * sizeof *group);
}

static void forget_all(bool keeps_confined) {
    assert_held(&failures.lock);
    size_t kept = 0;
    for (size_t i = 0; i < failures.kept; i++) {
        if (keeps_confined && failures.uncollected[i]->is_confined)
            failures.uncollected[kept++] = failures.uncollected[i];
        else
            cause_drop(failures.uncollected[i]);
    }
    failures.kept = kept;
    while (failures.group_count)
        drop_group(failures.groups);
    failures.unlisted = 0;
    failures.era++;
}

static bool was_reported_to(const struct group *group, struct failure_source listener) {
    for (size_t i = 0; i < group->listener_count; i++)
        if (is_same(group->listeners[i], listener))
            return true;
    return false;
}

static void add_other_causes(rigel_status status, uintptr_t first) {
    for (size_t i = 0; i < failures.kept; i++)
        if ((uintptr_t)failures.uncollected[i] != first && !failures.uncollected[i]->is_confined)
            fail(status, "%s\n  also: %s", status_message(),
                 cause_message(failures.uncollected[i]));
}

rigel_status cause_collect_all(struct failure_source listener, reporting_rule *rule,
                               bool only_new) {
    rigel_status status = RIGEL_OK;
    size_t tasks = 0;
    uintptr_t first = 0; /* the returned cause's address; only compared, as it may be freed */
    LOCK_SCOPE(&failures.lock);
    for (size_t i = 0; i < failures.group_count; i++) {
        struct group *group = &failures.groups[i];
        enum reporting reporting = rule ? rule(group->source, listener) : REPORT_AND_TAKE;
        if (reporting == REPORT_NOT || was_reported_to(group, listener) ||
            (only_new && !is_uncollected(group->first)))
            continue;
        if (!first) {
            first = (uintptr_t)group->first;
            status = fail(cause_status(group->first), "%s", cause_message(group->first));
        }
        tasks += group->tasks;
        if (rule && group->source.user == listener.user)
            collect(group->first);
        if (reporting == REPORT_AND_TAKE)
            drop_group(&failures.groups[i--]);
        else if (group->listener_count < MOST_LISTENERS)
            group->listeners[group->listener_count++] = listener;
    }
    if (tasks > 1)
        fail(status, "%s\n  %zu tasks failed or were skipped in all", status_message(), tasks);
    if (first && !rule) {
        add_other_causes(status, first);
        forget_all(true);
    }
    return status;
}

void cause_forget_user(unsigned user) {
    LOCK_SCOPE(&failures.lock);
    for (size_t i = 0; i < failures.group_count; i++) {
        struct group *group = &failures.groups[i];
        size_t others = 0;
        for (size_t k = 0; k < group->listener_count; k++)
            if (group->listeners[k].user != user)
                group->listeners[others++] = group->listeners[k];
        bool was_told_of_own = group->source.user == user && others < group->listener_count;
        group->listener_count = others;
        if (was_told_of_own)
            drop_group(&failures.groups[i--]);
        else if (group->source.user == user)
            group->source.user = 0;
    }
}

rigel_status cause_report_uncollected(void) {
    rigel_status status = RIGEL_OK;
    LOCK_SCOPE(&failures.lock);
    for (size_t i = 0; i < failures.kept; i++)
        log_line(LOG_ERROR, "nobody collected this error: %s",
                 cause_message(failures.uncollected[i]));
    if (failures.unlisted)
        log_line(LOG_ERROR, "%zu more error%s that nobody collected", failures.unlisted,
                 plural(failures.unlisted));
    if (failures.kept)
        status = fail(cause_status(failures.uncollected[0]), "%s",
                      cause_message(failures.uncollected[0]));
    else if (failures.unlisted)
        status = fail(failures.unlisted_status,
                      "nobody collected %zu error%s; RIGEL_LOG=debug prints each",
                      failures.unlisted, plural(failures.unlisted));
    forget_all(false);
    return status;
}
