#include "base/thread.h"

#include "base/lock.h"
#include "base/status.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIGNAL_STACK_BYTES = 64 << 10
};

_Thread_local struct caller this_thread;

static struct lock started_lock;
static struct thread *started;

static pthread_key_t started_key;
static bool has_started_key;

__attribute__((constructor)) static void make_started_key(void) {
    has_started_key = pthread_key_create(&started_key, NULL) == 0;
}

bool thread_was_started_here(void) {
    return has_started_key && pthread_getspecific(started_key);
}

pid_t thread_id(void) {
    if (!this_thread.id)
        this_thread.id = (pid_t)syscall(SYS_gettid);
    return this_thread.id;
}

static void *thread_main(void *arg) {
    struct thread *thread = arg;
    this_thread.is_ours = true;
    if (has_started_key)
        pthread_setspecific(started_key, thread);
    store_relaxed(&thread->tid, thread_id());
    pthread_setname_np(pthread_self(), thread->name);
    prctl(PR_SET_TIMERSLACK, 1000UL); /* the default would add 50 us to every nap */

    /* So that a signal handler can still run when a body has overflowed the stack. */
    char signal_stack[SIGNAL_STACK_BYTES];
    stack_t present;
    bool lends =
        sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) &&
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL) == 0;
    thread->run(thread->arg);
    if (lends)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return NULL;
}

rigel_status thread_start(struct thread *thread, const char *name, void (*run)(void *), void *arg) {
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->run = run;
    thread->arg = arg;

    /* A body's own faults must still reach the program's handlers, and profilers their timer. */
    static const int synchronous[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                      SIGABRT, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    int error = pthread_create(&thread->id, NULL, thread_main, thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return fail(RIGEL_ESYSTEM, "cannot start the thread %s: %s", name, strerror(error));

    thread->started = true;
    lock_take(&started_lock);
    thread->next = started;
    started = thread;
    lock_drop(&started_lock);
    return RIGEL_OK;
}

void thread_join(struct thread *thread) {
    if (!thread->started)
        return;
    pthread_join(thread->id, NULL);
    thread->started = false;
    lock_take(&started_lock);
    struct thread **link = &started;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    lock_drop(&started_lock);
}

static bool is_ours(pid_t tid) {
    lock_take(&started_lock);
    const struct thread *thread = started;
    while (thread && load_relaxed(&thread->tid) != tid)
        thread = thread->next;
    lock_drop(&started_lock);
    return thread != NULL;
}

/* Reads "PID (NAME) STATE ..." and returns the part after the name, or NULL. */
static const char *read_stat(const char *path, char (*line)[512], const char **name) {
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    bool got = fgets(*line, sizeof *line, file) != NULL;
    fclose(file);
    char *open = got ? strchr(*line, '(') : NULL;
    char *close = got ? strrchr(*line, ')') : NULL;
    if (!open || !close || close[1] != ' ')
        return NULL;
    *close = '\0';
    *name = open + 1;
    return close + 2;
}

/* The driver names its service threads. The one that runs cudaLaunchHostFunc callbacks keeps the
 * program's name, and so rightly counts as a stranger. */
static bool is_cuda_service(const char *name) {
    if (strncmp(name, "cuda", 4) != 0)
        return false;
    return strcmp(name + 4, "-EvtHandlr") == 0 || strspn(name + 4, "0123456789abcdefABCDEF") == 11;
}

static bool runs_no_user_code(pid_t tid) {
    char line[512];
    const char *name;
    const char *state = read_stat(phrase_of("/proc/self/task/%d/stat", tid).chars, &line, &name);
    return state && (*state == 'Z' || is_cuda_service(name));
}

static long kernel_thread_count(void) {
    enum {
        FIELDS_BEFORE_COUNT = 17
    };
    char line[512];
    const char *name;
    const char *field = read_stat("/proc/self/stat", &line, &name);
    for (int i = 0; field && i < FIELDS_BEFORE_COUNT; i++)
        field = strchr(field + 1, ' ');
    return field ? strtol(field, NULL, 10) : -1;
}

bool thread_strangers_exist(bool (*is_accounted_for)(pid_t tid)) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return true;
    long known = 0;
    bool stranger = false;
    for (const struct dirent *entry; !stranger && (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid == 0)
            continue;
        stranger = !is_ours(tid) && !is_accounted_for(tid) && !runs_no_user_code(tid);
        known++;
    }
    closedir(tasks);
    /* A listing can miss a thread that starts another and exits; the kernel's count cannot. */
    return stranger || known != kernel_thread_count();
}
