/* Who is calling, and which threads of the process are Rigel's own. */
#ifndef RIGEL_BASE_THREAD_H
#define RIGEL_BASE_THREAD_H

#include <rigel.h>

#include <pthread.h>
#include <sys/types.h>

struct cpu_worker;
struct device;
struct pen;
struct recording;
struct task;

struct caller {
    bool is_ours;              /* one of Rigel's threads: user code here is a body or a callback */
    struct cpu_worker *worker; /* set on CPU workers */
    struct recording *recording;    /* that its submits go into */
    pid_t id;                       /* see thread_id */
    size_t locals_asked;            /* calls of rigel_get_local */
    size_t holds;                   /* that it owns; graph lock */
    const char *call_name;          /* see rigel_set_call_name */
    struct task *device_task;       /* whose body it is calling for a device */
    const struct device *drives;    /* on the thread of its engine */
    const struct device *moves_for; /* a mover's device, and its lane */
    int lane;
    struct task **later_loans; /* during a loan's callback: the list of those that must follow it */
    struct pen *pen;           /* a CPU worker's, while tasks are observed */
};

extern _Thread_local struct caller this_thread;

/* Around a callback that may run inside a call of the program's. That call may have work in hand,
 * so the callback must no more block or be paused than on one of Rigel's threads. */
struct interruption {
    bool was_ours;
    struct recording *recording;
};

static inline struct interruption thread_begin_callback(void) {
    struct interruption before = {this_thread.is_ours, this_thread.recording};
    this_thread.is_ours = true;
    this_thread.recording = NULL;
    return before;
}

static inline void thread_end_callback(struct interruption before) {
    this_thread.is_ours = before.was_ours;
    this_thread.recording = before.recording;
}

struct thread {
    pthread_t id;
    bool started;
    _Atomic pid_t tid;
    char name[16];
    void (*run)(void *arg);
    void *arg;
    struct thread *next; /* among the started ones */
};

/* The thread blocks asynchronous signals, which are the program's business. */
rigel_status thread_start(struct thread *thread, const char *name, void (*run)(void *), void *arg);

/* Does nothing if the thread was never started. */
void thread_join(struct thread *thread);

pid_t thread_id(void);

/* Whether thread_start made this thread. A signal handler must ask before it touches `this_thread`:
 * in a library that came by dlopen, a thread's first use of that calls malloc. */
bool thread_was_started_here(void);

/* Whether the process has any thread besides Rigel's, the CUDA driver's and those that
 * `is_accounted_for` claims. When in doubt, it has. */
bool thread_strangers_exist(bool (*is_accounted_for)(pid_t tid));

#endif
