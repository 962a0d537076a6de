#include "api/users.h"

#include "api/entry.h"
#include "api/wait.h"
#include "data/coherence.h"
#include "graph/overlap.h"

enum {
    MOST_USERS = 256 /* further users get no number, and count as their thread's latest */
};

struct user {
    pid_t thread;   /* 0 if the number is free */
    uint64_t since; /* the last serial before its init */
    uint64_t turn;  /* its place in the order of all inits */
    const char *file;
    atomic_bool is_orphan; /* its thread has exited, so another one must be making its calls */
};

/* The users by number. Number 0 stands for the threads that have called no init. Writers hold the
 * graph lock and then `lock`, so a reader needs either. */
static struct lock lock;
static struct user users[MOST_USERS];
static size_t user_count, unnumbered_count;
static uint64_t last_turn;

/* The number of the latest user of that thread, or of any thread for 0; 0 if there is none. */
static unsigned latest_of(pid_t thread) {
    unsigned latest = 0;
    for (unsigned i = 1; i < MOST_USERS; i++)
        if (users[i].thread && (!thread || users[i].thread == thread) &&
            users[i].turn > users[latest].turn)
            latest = i;
    return latest;
}

static pid_t live_thread_of(const struct user *user) {
    return atomic_load(&user->is_orphan) ? 0 : user->thread;
}

static void on_thread_exit(void *unused) {
    (void)unused;
    LOCK_SCOPE(&lock);
    for (unsigned i = 1; i < MOST_USERS; i++)
        if (users[i].thread == thread_id())
            atomic_store(&users[i].is_orphan, true);
}

void users_add(const char *file) {
    static struct exit_hook exit_hook = {.run = on_thread_exit};
    assert_held(&graph.lock);
    bool is_watched = thread_call_at_exit(&exit_hook);
    unsigned number = 1;
    while (number < MOST_USERS && users[number].thread)
        number++;
    struct user user = {thread_id(), graph.last_serial, ++last_turn, submitter_keep_file(file),
                        !is_watched};
    LOCK_SCOPE(&lock);
    if (number < MOST_USERS)
        users[this_thread.user = number] = user;
    else
        unnumbered_count++;
    user_count++;
}

void users_remove(void) {
    assert_held(&graph.lock);
    LOCK_SCOPE(&lock);
    unsigned own = latest_of(thread_id()), number = unnumbered_count ? 0 : own ? own : latest_of(0);
    users[number] = (struct user){0};
    unnumbered_count -= number == 0;
    user_count--;
    this_thread.user = latest_of(thread_id());
    if (number)
        cause_forget_user(number);
}

/* ---- Failures -------------------------------------------------------------------------------- */

/* What a wait by `listener` does with the failures from `failed`. It passes over only those that
 * are surely another user's, and takes away only those that are surely its own. */
static enum reporting reporting_of(struct failure_source failed, struct failure_source listener) {
    const struct user *theirs = &users[failed.user], *own = &users[listener.user];
    if (failed.user == listener.user)
        return failed.file == listener.file ? REPORT_AND_TAKE : REPORT_AND_KEEP;
    bool is_other_threads = live_thread_of(theirs) && own->thread && theirs->thread != own->thread;
    /* The file that started the later user waits, and another file's task failed before that. */
    bool is_from_before = theirs->thread && theirs->turn < own->turn &&
                          listener.file == own->file && failed.file != own->file;
    return is_other_threads || is_from_before ? REPORT_NOT : REPORT_AND_KEEP;
}

rigel_status users_collect_failures(const char *kept_file, bool only_new) {
    LOCK_SCOPE(&lock);
    struct failure_source listener = {user_count > 1 ? latest_of(thread_id()) : this_thread.user,
                                      kept_file};
    return cause_collect_all(listener, user_count > 1 ? reporting_of : NULL, only_new);
}

/* ---- Leaving --------------------------------------------------------------------------------- */

/* Selects the work that a leaving user waits for: all but what another thread's user has surely
 * submitted. `context` is NULL if the leaving thread has no user of its own. */
static bool may_be_own(const struct task *node, const struct waiter *waiter) {
    pid_t thread = live_thread_of(&users[node->submitter->user]);
    return !thread || thread == waiter->thread || !waiter->context;
}

static rigel_status bring_all_home(struct implicit_tasks *implicit) {
    rigel_status status = RIGEL_OK;
    unheld_restore(NULL);
    EACH_HANDLE (handle)
        if (!status && !view_of(handle) && handle_has_home(handle) && !handle->order.closing &&
            (handle->order.needs_implicit_tasks || handle_home_device(handle) ||
             !data_is_good_on_host(handle)))
            status = overlap_bring_home(implicit, handle, false);
    return status;
}

/* Whether the calling file has started that user and no other. */
static bool is_identified_by_file(unsigned number, struct site site) {
    const char *file = submitter_keep_file(site.file);
    for (unsigned i = 1; i < MOST_USERS; i++)
        if (users[i].thread && (users[i].file == file) != (i == number))
            return false;
    return number && site.file;
}

rigel_status users_leave(struct site site) {
    rigel_status status = entry_lock();
    if (status)
        return status;
    unsigned own = latest_of(thread_id());
    uint64_t latest_init = users[own ? own : latest_of(0)].since;
    struct waiter waiter = {.kind = WAIT_SOME,
                            .call = "rigel_shutdown",
                            .site = site,
                            .selects = may_be_own,
                            .context = own ? &users[own] : NULL};
    waiter_enter(&waiter);
    /* Work from before the latest init is an outer user's if the call is surely the inner one's, or
     * if it waits for the program. */
    if (is_identified_by_file(own, site) || wait_first_blocked(&waiter) <= latest_init)
        waiter.after = latest_init;
    status = wait_until(&waiter, wait_nothing_is_pending);

    struct implicit_tasks implicit = implicit_begin(site);
    if (!status)
        status = bring_all_home(&implicit);
    waiter.after = implicit.began_at;
    waiter.before = graph.last_serial + 1;
    if (entry_dispatch_implicit(&implicit) && !status)
        status = wait_until(&waiter, wait_nothing_is_pending);
    waiter_leave(&waiter);
    site = entry_keep_site(site);
    graph_unlock();
    return status ? status : users_collect_failures(site.file, true);
}
