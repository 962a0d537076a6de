#include "base/thread.h"

#include "base/lock.h"
#include "base/log.h"
#include "base/status.h"

#include <dirent.h>
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    SIGNAL_STACK_BYTES = 64 << 10,
    /* Added to each stack, for the signal stack, thread-local data and Rigel's own frames. */
    OWN_STACK_BYTES = 256 << 10,
    /* Stands for "unlimited". Only the pages that are touched take memory. */
    LARGEST_STACK = 1 << 30,
    /* Added for the bodies that wait beneath others, on a thread that `nests`. */
    NESTING_BYTES = 256 << 20,
    /* The guard below a stack is large because a frame that is larger still would jump over it,
     * into another thread's stack. */
    GUARD_BYTES = 1 << 30,
    /* The sizes to use if the process's address space is limited, or the large ones are refused. */
    MODEST_STACK = 64 << 20,
    MODEST_NESTING = 8 << 20,
    MODEST_GUARD = 1 << 20
};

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

bool thread_call_at_exit(struct exit_hook *hook) {
    hook->has_key = hook->has_key || pthread_key_create(&hook->key, hook->run) == 0;
    return hook->has_key && pthread_setspecific(hook->key, hook) == 0;
}

/* ---- Signals --------------------------------------------------------------------------------- */

_Atomic uint64_t program_open_signals;

/* A mask that blocks everything but `signals` and the synchronous ones. A body's own faults must
 * always reach the program's handlers, and a profiler needs SIGPROF. */
static sigset_t mask_leaving_open(uint64_t signals) {
    static const int synchronous[] = {SIGSEGV, SIGBUS,  SIGFPE, SIGILL,
                                      SIGABRT, SIGTRAP, SIGSYS, SIGPROF};
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t i = 0; i < COUNT_OF(synchronous); i++)
        sigdelset(&blocked, synchronous[i]);
    for (; signals; signals &= signals - 1)
        sigdelset(&blocked, __builtin_ctzll(signals) + 1);
    return blocked;
}

void thread_sample_signals(void) {
    sigset_t blocked;
    if (this_thread.is_ours || pthread_sigmask(SIG_SETMASK, NULL, &blocked) != 0)
        return;
    uint64_t signals; /* a sigset_t begins as the kernel's mask does */
    memcpy(&signals, &blocked, sizeof signals);
    if (~signals != load_relaxed(&program_open_signals))
        store_relaxed(&program_open_signals, ~signals);
}

void thread_open_signals(uint64_t signals) {
    sigset_t blocked = mask_leaving_open(signals);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    this_thread.open_signals = signals;
}

/* ---- Starting and ending --------------------------------------------------------------------- */

static void jump_back(void *place) {
    longjmp(*(jmp_buf *)place, 1);
}

/* pthread_exit unwinds the stack, which runs C++ destructors, and then calls the cleanup handler.
 * POSIX leaves a jump out of that undefined, but glibc has not yet begun to take the thread
 * apart. */
bool thread_survive_here(void (*run)(void *arg), void *arg) {
    jmp_buf place;
    volatile bool has_returned = false;
    pthread_cleanup_push(jump_back, &place);
    if (setjmp(place) == 0) {
        run(arg);
        has_returned = true;
    }
    pthread_cleanup_pop(0);
    return has_returned;
}

bool thread_survive(void (*run)(void *arg), void *arg) {
    if (thread_was_started_here())
        return thread_survive_here(run, arg);
    run(arg);
    return true;
}

static uintptr_t lowest_stack_address(void) {
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    return (uintptr_t)lowest;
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
    bool set_signal_stack =
        sigaltstack(NULL, &present) == 0 && (present.ss_flags & SS_DISABLE) &&
        sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL) == 0;
    if (thread->nests)
        this_thread.stack_floor = lowest_stack_address() + thread->body_stack;
    if (!thread_survive(thread->run, thread->arg)) {
        log_line(LOG_ERROR,
                 "the program's code ended the thread %s with pthread_exit, and Rigel cannot go on "
                 "without it",
                 thread->name);
        abort();
    }
    if (set_signal_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    return NULL;
}

static size_t limit_of(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur
                                                                               : SIZE_MAX;
}

/* Sets the stack size explicitly: glibc's default is the main thread's limit, but only 2 MiB if
 * that is unlimited. */
static int create(struct thread *thread, bool is_modest) {
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    size_t usual = 0, stack = limit_of(RLIMIT_STACK);
    if (stack == SIZE_MAX || is_modest)
        stack = MIN(stack, is_modest ? MODEST_STACK : LARGEST_STACK);
    pthread_attr_getstacksize(&attributes, &usual);
    size_t nesting = is_modest ? MODEST_NESTING : NESTING_BYTES;
    thread->body_stack = MAX(stack, usual);
    pthread_attr_setstacksize(&attributes,
                              thread->body_stack + OWN_STACK_BYTES + (thread->nests ? nesting : 0));
    pthread_attr_setguardsize(&attributes, is_modest ? MODEST_GUARD : GUARD_BYTES);
    error = pthread_create(&thread->id, &attributes, thread_main, thread);
    pthread_attr_destroy(&attributes);
    return error;
}

rigel_status thread_start(struct thread *thread, const char *name, void (*run)(void *), void *arg) {
    snprintf(thread->name, sizeof thread->name, "%s", name);
    thread->run = run;
    thread->arg = arg;

    sigset_t blocked = mask_leaving_open(0), previous;
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool is_rationed = limit_of(RLIMIT_AS) != SIZE_MAX || limit_of(RLIMIT_DATA) != SIZE_MAX;
    int error = is_rationed ? EAGAIN : create(thread, false);
    if (error)
        error = create(thread, true);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (error)
        return fail(RIGEL_ESYSTEM, "cannot start the thread %s: %s", name, strerror(error));

    thread->started = true;
    LOCK_SCOPE(&started_lock);
    thread->next = started;
    started = thread;
    return RIGEL_OK;
}

void thread_join(struct thread *thread) {
    if (!thread->started)
        return;
    pthread_join(thread->id, NULL);
    thread->started = false;
    LOCK_SCOPE(&started_lock);
    struct thread **link = &started;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
}

static bool is_ours(pid_t tid) {
    LOCK_SCOPE(&started_lock);
    const struct thread *thread = started;
    while (thread && load_relaxed(&thread->tid) != tid)
        thread = thread->next;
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

/* The CUDA driver names its service threads. The one that runs cudaLaunchHostFunc callbacks keeps
 * the program's name, and so rightly counts as a thread of the program. */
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

bool thread_main_has_exited(void) {
    char line[512];
    const char *name;
    const char *state = read_stat("/proc/self/stat", &line, &name);
    return state && *state == 'Z';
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

bool thread_others_exist(bool (*is_accounted_for)(pid_t tid)) {
    DIR *tasks = opendir("/proc/self/task");
    if (!tasks)
        return true;
    long known = 0;
    bool found_other = false;
    for (const struct dirent *entry; !found_other && (entry = readdir(tasks));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid == 0)
            continue;
        found_other = !is_ours(tid) && !(is_accounted_for && is_accounted_for(tid)) &&
                      !runs_no_user_code(tid);
        known++;
    }
    closedir(tasks);
    /* A directory listing can miss a thread that starts another and exits; the kernel's count
     * cannot. */
    return found_other || known != kernel_thread_count();
}
