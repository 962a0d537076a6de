#include "cpu/blocking.h"

#include "device/host.h"

#include <stdio.h>
#include <stdlib.h>

struct blocking_thread {
    struct cpu_worker stand_in;
    struct thread thread;
    blocking_job *job;
    _Atomic(struct task *) task; /* NULL while it is idle */
    struct blocking_thread *next_idle;
};

static struct lock lock; /* covers all but `threads`, whose entries are stored once */
static _Atomic(struct blocking_thread *) threads[MOST_BLOCKING];
static int started; /* or being started */
static struct blocking_thread *idle;
static struct heap waiting;

static bool is_any_worker(int worker, const void *unused) {
    (void)worker, (void)unused;
    return true;
}

static void take_next(struct blocking_thread *self) {
    LOCK_SCOPE(&lock);
    atomic_store(&self->task, heap_pop(&waiting));
    if (!atomic_load(&self->task)) {
        self->next_idle = idle;
        idle = self;
    }
}

static void thread_main(void *arg) {
    struct blocking_thread *self = arg;
    this_thread.running = &self->stand_in.running;
    this_thread.is_guest = true;
    host_place_team(is_any_worker, NULL);
    while (atomic_load(&self->task) || !atomic_load(&cpu_queues.stopping)) {
        struct task *task = atomic_load(&self->task);
        if (!task) {
            WAIT_UNLESS(atomic_load(&self->task) || atomic_load(&cpu_queues.stopping),
                        &self->stand_in.wakeup, 0, FOREVER);
            continue;
        }
        self->job(&self->stand_in, task);
        take_next(self);
    }
}

/* The thread gets its task only once it is listed, so that a shutdown finds it. */
static struct blocking_thread *start_thread(int index, blocking_job *job) {
    struct blocking_thread *thread = calloc_lines(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->stand_in.index = -1;
    thread->job = job;
    snprintf(thread->stand_in.name, sizeof thread->stand_in.name, "block%d", index % MOST_BLOCKING);
    if (thread_start(&thread->thread, phrase_of("rigel-%s", thread->stand_in.name).chars,
                     thread_main, thread)) {
        free(thread);
        return NULL;
    }
    store_release(&threads[index], thread);
    return thread;
}

static bool has_a_thread(void) {
    for (int i = 0; i < MOST_BLOCKING; i++)
        if (load_acquire(&threads[i]))
            return true;
    return false;
}

bool blocking_start(blocking_job *job, struct task *task) {
    lock_take(&lock);
    struct blocking_thread *thread = idle;
    int index = !thread && started < MOST_BLOCKING ? started++ : -1;
    bool waits = !thread && index < 0 && !task->is_child && has_a_thread();
    if (thread)
        idle = thread->next_idle;
    if (waits)
        heap_push(&waiting, task);
    lock_drop(&lock);
    if (index >= 0)
        thread = start_thread(index, job);
    if (thread) {
        atomic_store(&thread->task, task);
        event_count_notify(&thread->stand_in.wakeup);
    }
    return thread || waits;
}

struct cpu_worker *blocking_thread_at(int index) {
    struct blocking_thread *thread = load_acquire(&threads[index]);
    return thread ? &thread->stand_in : NULL;
}

void blocking_stop(void) {
    for (int i = 0; i < MOST_BLOCKING; i++) {
        struct blocking_thread *thread = atomic_exchange(&threads[i], NULL);
        if (!thread)
            continue;
        event_count_notify(&thread->stand_in.wakeup);
        thread_join(&thread->thread);
        free(thread);
    }
    started = 0;
    idle = NULL;
}
