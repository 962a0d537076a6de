/* Who is calling, and which threads of the process are Rigel's own. */
#ifndef RIGEL_BASE_THREAD_H
#define RIGEL_BASE_THREAD_H

#include "base/compiler.h"

#include <rigel.h>

#include <pthread.h>
#include <stdint.h>
#include <sys/types.h>

struct cpu_worker;
struct device;
struct trace_writer;
struct recording;
struct task;

struct caller {
    bool is_ours;              /* one of Rigel's threads: user code here is a body or a callback */
    struct cpu_worker *worker; /* set on CPU workers */
    struct recording *recording;     /* that its submits go into */
    pid_t id;                        /* see thread_id */
    size_t locals_asked;             /* calls of rigel_get_local */
    struct task *holds;              /* the granted ones that it owns, latest first; graph lock */
    const char *call_name;           /* see rigel_set_call_name */
    struct task *device_task;        /* whose body it is calling for a device */
    const struct device *drives;     /* on the thread of its engine */
    const struct device *copies_for; /* a mover's device, and its lane */
    int lane;
    struct task *
        *later_external_holds; /* during a loan's callback: the list of those that must follow it */
    struct trace_writer *trace_writer; /* a CPU worker's, while tasks are observed */
    unsigned calls_entered;      /* public calls under way; more than one means a signal handler */
    unsigned user;               /* see api/users.h; a body has its submitter's */
    uint64_t open_signals;       /* on Rigel's threads: those that it does not block, from bit 0 for
                                    signal 1 */
};

extern _Thread_local struct caller this_thread;

/* Rigel's threads block asynchronous signals, which are the program's business. But a process that
 * a body starts inherits the mask, and could never be stopped. So a thread that runs the program's
 * code takes the mask of the program's threads, until it next goes to sleep. */
extern _Atomic uint64_t program_open_signals;
/* On a thread of the program, now and then: it costs a system call. Does nothing on Rigel's. */
void thread_sample_signals(void);
void thread_open_signals(uint64_t signals);

static inline void thread_take_program_signals(void) {
    uint64_t signals = load_relaxed(&program_open_signals);
    if (unlikely(signals != this_thread.open_signals))
        thread_open_signals(signals);
}

static inline void thread_close_signals(void) {
    if (this_thread.open_signals)
        thread_open_signals(0);
}

/* Calls `run(arg)`. On one of Rigel's threads, returns false if that calls pthread_exit, and the
 * thread lives on. */
bool thread_survive(void (*run)(void *arg), void *arg);

struct thread {
    pthread_t id;
    bool started;
    _Atomic pid_t tid;
    char name[16];
    void (*run)(void *arg);
    void *arg;
    struct thread *next; /* among the started ones */
};

/* The thread has as much stack as the main thread, and blocks asynchronous signals. */
rigel_status thread_start(struct thread *thread, const char *name, void (*run)(void *), void *arg);

/* Does nothing if the thread was never started. */
void thread_join(struct thread *thread);

pid_t thread_id(void);

/* Whether thread_start made this thread. A signal handler must ask before it touches `this_thread`:
 * in a library that came by dlopen, a thread's first use of that calls malloc. */
bool thread_was_started_here(void);

/* Whether the main thread has left through pthread_exit. */
bool thread_main_has_exited(void);

/* Whether the process has any thread besides Rigel's, the CUDA driver's and those that
 * `is_accounted_for` claims. When in doubt, it has. */
bool thread_strangers_exist(bool (*is_accounted_for)(pid_t tid));

#endif
