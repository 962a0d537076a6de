#include "base/cause.h"

#include "base/lock.h"
#include "base/log.h"

#include <stdlib.h>
#include <string.h>

struct cause {
    _Atomic size_t references;
    rigel_status status;
    const char *message; /* NULL in a spare */
    uint64_t counted_in; /* the ledger's era while it is among `beyond`; the ledger's lock */
};

enum {
    CAUSES_KEPT = 8 /* beyond these, only a count: a million failures must not fill memory */
};

static struct cause spares[RIGEL_ECHECK + 1]; /* one per status, for when malloc fails */

static struct {
    struct lock lock;
    struct cause *uncollected[CAUSES_KEPT];
    size_t kept;
    size_t beyond;
    rigel_status beyond_status;  /* of the first of those */
    uint64_t era;                /* moves on when all is forgotten */
    struct cause *first_failure; /* since the last cause_collect_all */
    size_t failed_tasks;
} ledger = {.era = 1};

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
    cause->message = memcpy(cause + 1, message, size);
    return cause;
}

struct cause *cause_new(rigel_status status, const char *format, ...) {
    struct text text;
    text_clear(&text);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);

    struct cause *cause = cause_new_expected(status, text.chars);
    log_line(is_spare(cause) ? LOG_ERROR : LOG_DEBUG, "%s", text.chars);
    lock_take(&ledger.lock);
    if (ledger.kept < CAUSES_KEPT) {
        ledger.uncollected[ledger.kept++] = cause_keep(cause);
    } else {
        cause->counted_in = ledger.era;
        if (ledger.beyond++ == 0)
            ledger.beyond_status = status;
    }
    lock_drop(&ledger.lock);
    return cause;
}

rigel_status cause_collect(struct cause *cause) {
    rigel_status status = cause_status(cause);
    struct cause *found = NULL;
    lock_take(&ledger.lock);
    size_t kept = 0;
    for (size_t i = 0; i < ledger.kept; i++) {
        if (ledger.uncollected[i] == cause && !found)
            found = cause;
        else
            ledger.uncollected[kept++] = ledger.uncollected[i];
    }
    ledger.kept = kept;
    if (!found && cause->counted_in == ledger.era) {
        cause->counted_in = 0;
        ledger.beyond--;
    }
    lock_drop(&ledger.lock);
    cause_drop(found);
    return status;
}

static void note(struct cause *cause, size_t tasks) {
    lock_take(&ledger.lock);
    if (!ledger.first_failure)
        ledger.first_failure = cause_keep(cause);
    ledger.failed_tasks += tasks;
    lock_drop(&ledger.lock);
}

void cause_note_failure(struct cause *cause) {
    note(cause, 1);
}

void cause_note_loss(struct cause *cause) {
    note(cause, 0);
}

static void forget_all(void) {
    assert_held(&ledger.lock);
    while (ledger.kept)
        cause_drop(ledger.uncollected[--ledger.kept]);
    cause_drop(ledger.first_failure);
    ledger.first_failure = NULL;
    ledger.beyond = ledger.failed_tasks = 0;
    ledger.era++;
}

rigel_status cause_collect_all(void) {
    rigel_status status = RIGEL_OK;
    lock_take(&ledger.lock);
    struct cause *first = ledger.first_failure;
    if (first) {
        status = fail(cause_status(first), "%s", cause_message(first));
        if (ledger.failed_tasks > 1)
            fail(status, "%s\n  %zu tasks failed or were skipped in all", status_message(),
                 ledger.failed_tasks);
        for (size_t i = 0; i < ledger.kept; i++)
            if (ledger.uncollected[i] != first)
                fail(status, "%s\n  also: %s", status_message(),
                     cause_message(ledger.uncollected[i]));
        forget_all();
    }
    lock_drop(&ledger.lock);
    return status;
}

rigel_status cause_report_uncollected(void) {
    rigel_status status = RIGEL_OK;
    lock_take(&ledger.lock);
    for (size_t i = 0; i < ledger.kept; i++)
        log_line(LOG_ERROR, "nobody collected this error: %s",
                 cause_message(ledger.uncollected[i]));
    if (ledger.beyond)
        log_line(LOG_ERROR, "%zu more error%s that nobody collected", ledger.beyond,
                 plural(ledger.beyond));
    if (ledger.kept)
        status =
            fail(cause_status(ledger.uncollected[0]), "%s", cause_message(ledger.uncollected[0]));
    else if (ledger.beyond)
        status =
            fail(ledger.beyond_status, "nobody collected %zu error%s; RIGEL_LOG=debug prints each",
                 ledger.beyond, plural(ledger.beyond));
    forget_all();
    lock_drop(&ledger.lock);
    return status;
}
