#include "cpu/turns.h"

#include "base/arena.h"
#include "device/host.h"
#include "sched/teams.h"
#include "trace/trace.h"

#include <stdlib.h>

enum {
    MOST_FURTHER_THREADS = 1024 /* of all workers together */
};

#define SPIN_TIME (20 * MICROSECOND)

/* Present if the program uses OpenMP. The number holds for the calling thread alone. */
extern void omp_set_num_threads(int count) __attribute__((weak));

struct worker_thread {
    struct thread thread;
    struct cpu_worker *worker;
    uint64_t team; /* a hash of the workers whose cores it is bound to; 0 for just its own */
    bool is_guest;
    atomic_bool has_turn;
    struct event_count wakeup;
    /* What it does with its next turn, and who gets that afterwards: NULL for any that is ready. */
    turn_job *job;
    struct task *task;
    struct worker_thread *lender;
    struct worker_thread *next, *next_of_worker;
};

static struct turns {
    LINE_ALIGNED struct worker_thread *all, *idle;
    int lent;
    struct lock lock;                               /* for the next two, and SUMMONED_FOR_TURN */
    struct worker_thread *first_ready, *last_ready; /* they want the turn back */
} * turns;

static turn_job *usual_work;
static _Atomic int further_threads;

static void give_turn(struct worker_thread *thread) {
    atomic_store(&thread->has_turn, true);
    event_count_notify(&thread->wakeup);
}

/* False if Rigel stops instead. */
static bool await_turn(struct worker_thread *self) {
    while (!atomic_exchange(&self->has_turn, false)) {
        if (atomic_load(&cpu_queues.stopping))
            return false;
        WAIT_UNLESS(atomic_load(&self->has_turn) || atomic_load(&cpu_queues.stopping),
                    &self->wakeup, self->team ? SPIN_TIME : 0, FOREVER);
    }
    return true;
}

static struct worker_thread *take_ready(struct cpu_worker *worker) {
    struct turns *own = &turns[worker->index];
    LOCK_SCOPE(&own->lock);
    struct worker_thread *thread = own->first_ready;
    if (thread && !(own->first_ready = thread->next))
        cpu_queues_summon(worker, SUMMONED_FOR_TURN, false);
    return thread;
}

static void thread_main(void *arg) {
    struct worker_thread *self = this_thread.turn = arg;
    struct cpu_worker *worker = this_thread.worker = self->worker;
    this_thread.running = &worker->running;
    this_thread.tally = worker->tally;
    this_thread.trace_writer = trace.writers ? &trace.writers[worker->index] : NULL;
    this_thread.is_guest = self->is_guest;
    if (self->team)
        host_place_team(teams_has_member, worker);
    else
        host_place_worker(worker->index);
    while (await_turn(self)) {
        if (self->team && omp_set_num_threads)
            omp_set_num_threads(self->task->extra.team_size);
        self->job(worker, self->task);
        struct worker_thread *next = self->lender ? self->lender : take_ready(worker);
        if (!next)
            return; /* Rigel stops */
        self->next = turns[worker->index].idle;
        turns[worker->index].idle = self;
        give_turn(next);
    }
}

static rigel_status start_thread(struct cpu_worker *worker, uint64_t team,
                                 struct worker_thread **started) {
    struct turns *own = &turns[worker->index];
    struct worker_thread *thread = *started = calloc(1, sizeof *thread);
    if (!thread)
        return fail(RIGEL_ENOMEM, "out of memory for a worker's thread");
    *thread = (struct worker_thread){.thread.nests = true,
                                     .worker = worker,
                                     .team = team,
                                     .is_guest = own->all,
                                     .next_of_worker = own->all};
    struct phrase name = phrase_of("rigel-%s%s", worker->name,
                                   team       ? "-team"
                                   : own->all ? "+"
                                              : "");
    rigel_status status = thread_start(&thread->thread, name.chars, thread_main, thread);
    if (status)
        free(thread);
    else
        own->all = thread;
    return status;
}

/* An idle thread that is bound to that team, or a new one; NULL if there can be none. */
static struct worker_thread *find_thread(struct cpu_worker *worker, uint64_t team) {
    struct worker_thread **link = &turns[worker->index].idle, *thread;
    while (*link && (*link)->team != team)
        link = &(*link)->next;
    if ((thread = *link)) {
        *link = thread->next;
        return thread;
    }
    if (atomic_fetch_add(&further_threads, 1) < MOST_FURTHER_THREADS &&
        start_thread(worker, team, &thread) == RIGEL_OK)
        return thread;
    atomic_fetch_sub(&further_threads, 1);
    return NULL;
}

static void give_job(struct worker_thread *thread, turn_job *job, struct task *task,
                     struct worker_thread *lender) {
    thread->job = job;
    thread->task = task;
    thread->lender = lender;
    give_turn(thread);
}

int turns_lent(const struct cpu_worker *worker) {
    return turns[worker->index].lent;
}

bool turn_lend(struct cpu_worker *worker) {
    struct worker_thread *ready = take_ready(worker),
                         *other = ready ? NULL : find_thread(worker, 0);
    turns[worker->index].lent += ready || other;
    if (ready)
        give_turn(ready);
    else if (other)
        give_job(other, usual_work, NULL, NULL);
    return ready || other;
}

void turn_take_back(struct cpu_worker *worker) {
    struct turns *own = &turns[worker->index];
    struct worker_thread *self = this_thread.turn;
    lock_take(&own->lock);
    self->next = NULL;
    *(own->first_ready ? &own->last_ready->next : &own->first_ready) = self;
    own->last_ready = self;
    cpu_queues_summon(worker, SUMMONED_FOR_TURN, true);
    lock_drop(&own->lock);
    await_turn(self);
    own->lent--;
}

/* Without a thread, the task runs here, on this worker's core alone if that is bound. */
void turn_run_for_team(struct cpu_worker *leader, turn_job *job, struct task *task) {
    uint64_t team = 0;
    for (int i = 0; i < cpus.thread_count; i++)
        if (teams_has_member(i, leader))
            team = (team * 0x9e3779b97f4a7c15U + 2 * (uint64_t)i) | 1;
    struct worker_thread *thread = team ? find_thread(leader, team) : NULL;
    if (!thread) {
        job(leader, task);
        return;
    }
    give_job(thread, job, task, this_thread.turn);
    await_turn(this_thread.turn);
}

rigel_status turns_start(turn_job *work) {
    usual_work = work;
    rigel_status status = ARENA_ALLOC(turns, cpus.thread_count);
    for (int i = 0; !status && i < cpus.thread_count; i++) {
        struct worker_thread *first;
        if (!(status = start_thread(&cpu_queues.workers[i], 0, &first)))
            give_job(first, work, NULL, NULL);
    }
    return status;
}

/* No task is left, so no thread is being started. */
void turns_stop(void) {
    for (int i = 0; turns && i < cpus.thread_count; i++)
        for (struct worker_thread *thread = turns[i].all; thread; thread = thread->next_of_worker)
            event_count_notify(&thread->wakeup);
    for (int i = 0; turns && i < cpus.thread_count; i++)
        for (struct worker_thread *thread = turns[i].all; thread; thread = thread->next_of_worker)
            thread_join(&thread->thread);
    for (int i = 0; turns && i < cpus.thread_count; i++) {
        for (struct worker_thread *thread; (thread = turns[i].all);) {
            turns[i].all = thread->next_of_worker;
            free(thread);
        }
    }
    atomic_store(&further_threads, 0);
}
