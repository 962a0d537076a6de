/* Starts and ends Rigel's threads, sets their signal masks, and tells them from the program's. Any
 * thread may call this module. The list of started threads has its own lock, and each `struct
 * thread` must stay in place until it is joined. */
#ifndef RIGEL_BASE_THREAD_H
#define RIGEL_BASE_THREAD_H

#include "base/caller.h"
#include "base/compiler.h"

#include <rigel.h>

#include <pthread.h>

/* Rigel's threads block asynchronous signals, which are the program's business. But a process that
 * a body starts inherits the mask, and could never be stopped. So a thread that runs the program's
 * code takes the mask of the program's threads, until it next goes to sleep. */
extern _Atomic uint64_t program_open_signals;
/* Stores the calling thread's mask in program_open_signals. Call it only now and then, since it
 * costs a system call. Does nothing on Rigel's threads. */
void thread_sample_signals(void);
/* Blocks all asynchronous signals but those in `signals`, where bit 0 is signal 1. */
void thread_open_signals(uint64_t signals);

static inline void thread_take_program_signals(const struct caller *caller) {
    uint64_t signals = load_relaxed(&program_open_signals);
    if (unlikely(signals != caller->open_signals))
        thread_open_signals(signals);
}

static inline void thread_close_signals(void) {
    if (this_thread.open_signals)
        thread_open_signals(0);
}

/* Calls `run(arg)`. If that calls pthread_exit on one of Rigel's threads, the thread lives on and
 * this returns false. */
bool thread_survive(void (*run)(void *arg), void *arg);
bool thread_survive_here(void (*run)(void *arg),
                         void *arg); /* if this is known to be such a thread */

struct thread {
    pthread_t id;
    bool started;
    _Atomic pid_t tid;
    char name[16];
    bool nests; /* set before the start: it runs bodies on top of those that wait for children */
    size_t body_stack; /* what is promised to each body */
    void (*run)(void *arg);
    void *arg;
    struct thread *next; /* in the list of started threads */
};

/* The thread has as much stack as the main thread, and blocks asynchronous signals. */
rigel_status thread_start(struct thread *thread, const char *name, void (*run)(void *), void *arg);

/* Does nothing if the thread was never started. */
void thread_join(struct thread *thread);

/* A function to call when a thread exits. */
struct exit_hook {
    void (*run)(void *unused);
    pthread_key_t key;
    bool has_key;
};

/* Has the hook run when the calling thread exits; false if that cannot be arranged. The callers of
 * one hook must exclude each other. */
bool thread_call_at_exit(struct exit_hook *hook);

/* Whether thread_start made this thread. A signal handler must ask before it touches `this_thread`:
 * in a library that came by dlopen, a thread's first use of that calls malloc. */
bool thread_was_started_here(void);

/* Whether the main thread has left through pthread_exit. */
bool thread_main_has_exited(void);

/* Whether the process has any thread besides Rigel's, the CUDA driver's and those that
 * `is_accounted_for` (which may be NULL) accepts. Returns true when in doubt. */
bool thread_others_exist(bool (*is_accounted_for)(pid_t tid));

#endif
