#include "base/user_code.h"

#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/thread.h"

struct running {
    struct list link;
    struct user_code code;
    pid_t thread;
    nanos duration; /* negative until the watchdog has seen it */
    bool is_reported;
};

static struct lock lock;
static struct list calls = LIST_INIT(calls);

static struct phrase label_of(struct user_code code) {
    return code.name ? phrase_of("%.50s %.100s", code.what, quoted(code.name).chars)
                     : phrase_of("%s (unnamed)", code.what);
}

static void unlist(void *running) {
    LOCK_SCOPE(&lock);
    list_remove(&((struct running *)running)->link);
}

/* Runs the code with its entry in `calls`. The entry lies on the stack, so a cleanup handler
 * removes it even if the code ends one of the program's threads with pthread_exit. */
static bool run_listed(struct running *running, void (*run)(void *arg), void *arg) {
    volatile bool has_returned = true;
    lock_take(&lock);
    list_insert_before(&calls, &running->link);
    lock_drop(&lock);
    pthread_cleanup_push(unlist, running);
    has_returned = thread_survive(run, arg);
    pthread_cleanup_pop(1);
    return has_returned;
}

rigel_status user_code_run(struct user_code code, void (*run)(void *arg), void *arg) {
    assert_no_lock_held();
    /* The code may call Rigel, and that must not look like a call from a signal handler. */
    unsigned calls_entered = this_thread.calls_entered;
    struct running_body *body = this_thread.body; /* nor like a call from the body around it */
    this_thread.calls_entered = 0;
    this_thread.body = NULL;
    bool has_returned = run_listed(
        &(struct running){.code = code, .thread = thread_id(), .duration = -1}, run, arg);
    this_thread.calls_entered = calls_entered;
    this_thread.body = body;
    return has_returned ? RIGEL_OK
                        : fail(RIGEL_ETASK, "%s called pthread_exit instead of returning",
                               label_of(code).chars);
}

void user_code_notify(struct user_code code, void (*run)(void *arg), void *arg) {
    bool was_ours = this_thread.is_ours;
    struct recording *recording = this_thread.recording;
    this_thread.is_ours = true;
    this_thread.recording = NULL;
    if (user_code_run(code, run, arg))
        log_line(LOG_ERROR, "%s", status_message());
    this_thread.is_ours = was_ours;
    this_thread.recording = recording;
}

void user_code_watch(nanos step, nanos limit) {
    struct text report = {0};
    lock_take(&lock);
    LIST_EACH (item, &calls) {
        struct running *running = CONTAINER_OF(item, struct running, link);
        running->duration = running->duration < 0 ? 0 : running->duration + step;
        if (running->duration < limit || running->is_reported)
            continue;
        running->is_reported = true;
        text_add(&report, "%sstall: %s has run on thread %d for %s", report.length ? "\n  " : "",
                 label_of(running->code).chars, running->thread,
                 duration_of(running->duration).chars);
    }
    lock_drop(&lock);
    if (report.length)
        log_line(LOG_ERROR, "%s", report.chars);
}
