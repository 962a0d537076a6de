/* Sleeping without stranding a task.
 *
 * A producer publishes a task, then reads `may_lack_searcher`; if that is set, it clears it, reads
 * `searching` and `sleeping`, and wakes a worker if none is searching. A worker that stops
 * searching, to sleep or to run something, first updates the counts, sets the flag if it was the
 * last, and then looks at the queues once more. All of these are sequentially consistent, so either
 * the producer sees that nobody is searching or the last searcher sees the task.
 *
 * Keeping tiny tasks on few workers. The submitter is then the bottleneck, and each look at its
 * queue costs it two cache misses. So the workers together look only every so often, the one that
 * looked last has the first right to the next batch, and tiny tasks are stolen only once they have
 * waited. The workers that this leaves without work fall asleep.
 */
#include "sched/cpu_queues.h"

#include "base/arena.h"
#include "base/settings.h"
#include "device/host.h"

#include <stdio.h>

#define SEARCH_TIME (50 * MICROSECOND) /* that an idle worker polls before it sleeps */
#define SEARCH_PAUSE (2 * MICROSECOND) /* between its polls */
#define BATCH_TIME (2 * MICROSECOND)   /* between looks at what is submitted */
#define HEAD_START (3 * MICROSECOND)   /* of the worker that looked last */

enum {
    OWN_ROOM = 1024, /* in each worker's ring */
    SUBMITTED_ROOM = 32768,
    LEAST_BATCH = 16,    /* taken from `submitted` at once, if it has so many */
    SHARED_TURN = 32,    /* looks between the turns that shared queues get to go first */
    QUEUE_KINDS = 5,     /* see take_neglected */
    OVERFULL_TURN = 4096 /* looks between the turns of the other queues, while `newest` has tasks */
};

struct cpu_queues cpu_queues;

static struct lock sleepers_lock;
static struct cpu_worker *sleepers; /* the last to fall asleep has the warmest cache */

/* Wakes `wanted` if it sleeps, or any sleeper for NULL. The worker counts as searching from here
 * on, so that the next producer does not wake another. */
static void wake(struct cpu_worker *wanted) {
    lock_take(&sleepers_lock);
    struct cpu_worker **link = &sleepers;
    while (wanted && *link && *link != wanted)
        link = &(*link)->next_sleeper;
    struct cpu_worker *worker = *link;
    if (worker) {
        *link = worker->next_sleeper;
        atomic_fetch_add(&cpu_queues.searching, 1);
        atomic_fetch_sub(&cpu_queues.sleeping, 1);
        atomic_store(&worker->asleep, false);
    }
    lock_drop(&sleepers_lock);
    if (worker)
        event_count_notify(&worker->wakeup);
}

void cpu_queues_wake_if_needed(void) {
    atomic_store(&cpu_queues.may_lack_searcher, false);
    if (atomic_load(&cpu_queues.searching) == 0 && atomic_load(&cpu_queues.sleeping) > 0) {
        thread_sample_signals();
        wake(NULL);
    }
}

/* The worker's side of the sleep protocol, against cpu_queues_notify. The caller must then look at
 * the queues once more. */
static void stop_searching(void) {
    if (atomic_fetch_sub(&cpu_queues.searching, 1) == 1 && atomic_load(&cpu_queues.sleeping) > 0)
        atomic_store(&cpu_queues.may_lack_searcher, true);
}

void cpu_queues_push(struct task *task) {
    int on = task->special ? task->extra.on : 0;
    if (unlikely(tied_worker(on) >= 0 && tied_worker(on) < cpus.count)) {
        struct cpu_worker *worker = &cpu_queues.workers[tied_worker(on)];
        /* The push stores `best`, and then this loads `asleep`. sleep_until_woken stores `asleep`,
         * and then loads `best`. All four are sequentially consistent, so one sees the other. */
        shared_heap_push(&worker->inbox, task);
        if (atomic_load(&worker->asleep))
            wake(worker);
        return;
    }
    struct cpu_worker *self = this_thread.worker;
    if (unlikely(load_relaxed(&graph.is_overfull)) && self && task->priority == 0)
        stack_push(&cpu_queues.newest, task);
    else if (!self || task->priority != 0 || !ring_push(&self->own, task))
        shared_heap_push(&cpu_queues.ranked, task);
    cpu_queues_notify();
}

static bool shared_work_exists(void) {
    if (!ring_is_empty(&cpu_queues.submitted) ||
        atomic_load(&cpu_queues.ranked.best) != NO_PRIORITY || atomic_load(&cpu_queues.newest.top))
        return true;
    for (int i = 0; i < cpus.thread_count; i++)
        if (!ring_is_empty(&cpu_queues.workers[i].own))
            return true;
    return false;
}

static struct task *pop_ranked(struct cpu_worker *worker, int64_t least) {
    bool own_first = load_relaxed(&worker->inbox.best) >= load_relaxed(&cpu_queues.ranked.best);
    return shared_heap_pop(own_first ? &worker->inbox : &cpu_queues.ranked, least);
}

/* Takes a batch from the submitters' ring. Unless that `is_urgent`, it only looks if no worker has
 * done so lately. */
static struct task *take_submitted(struct cpu_worker *worker, bool is_urgent) {
    nanos now = clock_now(), last = load_relaxed(&cpu_queues.looked_at);
    bool was_last = load_relaxed(&cpu_queues.looker) == worker->index;
    bool defers = !was_last && load_relaxed(&worker->runs_tiny_tasks);
    if (!is_urgent && (now < last + BATCH_TIME + (defers ? HEAD_START : 0) ||
                       !atomic_compare_exchange_strong(&cpu_queues.looked_at, &last, now)))
        return NULL;
    uint64_t before = load_relaxed(&worker->own.tail);
    struct task *task =
        ring_steal(&cpu_queues.submitted, &worker->own, (unsigned)cpus.thread_count, LEAST_BATCH);
    if (task && !was_last)
        store_relaxed(&cpu_queues.looker, worker->index);
    /* If a full batch has left tasks behind, one worker cannot keep up, so the next may look
     * now. */
    if (load_relaxed(&worker->own.tail) - before >= LEAST_BATCH - 1 &&
        !ring_is_empty(&cpu_queues.submitted))
        store_relaxed(&cpu_queues.looked_at, 0);
    return task;
}

/* Takes half of the victim's ring. Tiny tasks are taken only if they were there at the last
 * look. */
static struct task *steal_from(struct victim *victim, struct cpu_worker *thief) {
    struct cpu_worker *owner = &cpu_queues.workers[victim->index];
    uint64_t head = load_relaxed(&owner->own.head);
    bool has_waited = head < victim->seen_tail;
    victim->seen_tail = load_relaxed(&owner->own.tail);
    return head < victim->seen_tail && (has_waited || !load_relaxed(&owner->runs_tiny_tasks))
               ? ring_steal(&owner->own, &thief->own, 2, 1)
               : NULL;
}

/* While the graph is overfull, workers go depth first. That ends the tasks that exist before their
 * siblings make more. */
static struct task *take_newest(void) {
    struct task *task = stack_pop(&cpu_queues.newest);
    if (!task && load_relaxed(&graph.is_overfull) && graph_in_flight() < (uint64_t)settings.window)
        store_relaxed(&graph.is_overfull, false);
    return task;
}

static struct task *find_task(struct cpu_worker *worker) {
    /* Now and then each shared queue goes first, so that none can starve. */
    unsigned looks = ++worker->looks, look = looks % (2 * SHARED_TURN);
    bool is_fair = !load_relaxed(&cpu_queues.newest.top) || looks % OVERFULL_TURN <= SHARED_TURN;
    struct task *task = pop_ranked(worker, is_fair && look == 0 ? 0 : 1);
    if (!task && is_fair && look == SHARED_TURN)
        task = take_submitted(worker,
                              !ring_is_empty(&worker->own) || load_relaxed(&cpu_queues.newest.top));
    if (!task && looks % OVERFULL_TURN != 1)
        task = take_newest();
    if (!task)
        task = ring_pop(&worker->own);
    if (!task)
        task = pop_ranked(worker, 0);
    if (!task)
        task = take_submitted(worker, false);
    for (int i = 0; !task && i < cpus.thread_count - 1; i++)
        task = steal_from(&worker->victims[i], worker);
    return task ? task : pop_ranked(worker, INT_MIN);
}

/* A task that submits itself again and again may be polling for one of a lower priority. So after a
 * run of tasks that bodies have submitted, each queue in turn goes first, whatever its priorities.
 * The heaps do the same within themselves. */
static struct task *take_neglected(struct cpu_worker *worker) {
    worker->nested_run = 0;
    if (load_relaxed(&cpu_queues.ranked.best) == NO_PRIORITY &&
        load_relaxed(&worker->inbox.best) == NO_PRIORITY)
        return NULL;
    struct task *task = NULL;
    for (int tried = 0; !task && tried < QUEUE_KINDS; tried++) {
        switch (worker->neglected++ % QUEUE_KINDS) {
        case 0: task = take_submitted(worker, true); break;
        case 1: task = ring_pop(&worker->own); break;
        case 2: task = stack_pop(&cpu_queues.newest); break;
        case 3: task = shared_heap_pop(&worker->inbox, INT_MIN); break;
        default: task = shared_heap_pop(&cpu_queues.ranked, INT_MIN);
        }
    }
    return task;
}

/* The worker counts as searching when it calls this, and again when this returns. */
static void sleep_until_woken(struct cpu_worker *worker) {
    lock_take(&sleepers_lock);
    worker->next_sleeper = sleepers;
    sleepers = worker;
    atomic_store(&worker->asleep, true);
    atomic_fetch_add(&cpu_queues.sleeping, 1);
    stop_searching();
    lock_drop(&sleepers_lock);

    if ((atomic_load(&cpu_queues.searching) == 0 && shared_work_exists()) ||
        atomic_load(&worker->inbox.best) != NO_PRIORITY || atomic_load(&cpu_queues.stopping))
        wake(worker);
    while (atomic_load(&worker->asleep))
        WAIT_UNLESS(!atomic_load(&worker->asleep), &worker->wakeup, 0, FOREVER);
}

static struct task *poll_for_task(struct cpu_worker *worker) {
    nanos start = clock_now();
    for (nanos waited = 0; waited < SEARCH_TIME && !load_relaxed(&cpu_queues.stopping);) {
        for (nanos until = waited + SEARCH_PAUSE; waited < until; waited = clock_now() - start)
            spin_pause(waited);
        struct task *task = find_task(worker);
        if (task)
            return task;
    }
    return NULL;
}

/* Polls and sleeps in turn until there is a task. Returns NULL only at shutdown. */
static struct task *search(struct cpu_worker *worker) {
    graph_announce_idle();
    atomic_fetch_add(&cpu_queues.searching, 1);
    struct task *task = poll_for_task(worker);
    while (!task && !atomic_load(&cpu_queues.stopping)) {
        sleep_until_woken(worker);
        task = find_task(worker);
        if (!task)
            task = poll_for_task(worker);
    }
    stop_searching();
    if (atomic_load(&cpu_queues.searching) == 0 && atomic_load(&cpu_queues.sleeping) > 0 &&
        shared_work_exists())
        wake(NULL);
    return task;
}

struct task *cpu_queues_take(struct cpu_worker *worker) {
    struct task *task =
        unlikely(worker->nested_run >= LONGEST_NESTED_RUN) ? take_neglected(worker) : NULL;
    if (!task)
        task = find_task(worker);
    if (task && !ring_is_empty(&worker->own))
        cpu_queues_notify(); /* it may have just taken a batch */
    if (task || (task = search(worker)))
        worker->nested_run += task->submitter->is_nested;
    return task;
}

static uint64_t ring_length(struct ring *ring) {
    uint64_t head = load_acquire(&ring->head);
    return load_acquire(&ring->tail) - head;
}

nanos cpu_queues_time(void) {
    if (load_relaxed(&cpu_queues.searching) + load_relaxed(&cpu_queues.sleeping) > 0)
        return 0;
    uint64_t queued = ring_length(&cpu_queues.submitted);
    nanos recent = 0;
    for (int i = 0; i < cpus.thread_count; i++) {
        queued += ring_length(&cpu_queues.workers[i].own);
        recent += load_relaxed(&cpu_queues.workers[i].recent_time);
    }
    return (nanos)queued * (recent / MAX(cpus.thread_count, 1));
}

struct task *cpu_queues_take_stranded(void) {
    struct task *task = NULL;
    int stuck = 0;
    for (int i = 0; !task && i < cpus.thread_count; i++) {
        if (atomic_load(&cpu_queues.workers[i].stuck)) {
            task = shared_heap_pop(&cpu_queues.workers[i].inbox, INT_MIN);
            stuck++;
        }
    }
    if (task || stuck < cpus.thread_count)
        return task;
    for (int i = 0; !task && i < cpus.thread_count; i++)
        task = ring_pop(&cpu_queues.workers[i].own);
    if (!task)
        task = ring_pop(&cpu_queues.submitted);
    if (!task)
        task = stack_pop(&cpu_queues.newest);
    return task ? task : shared_heap_pop(&cpu_queues.ranked, INT_MIN);
}

/* Equally near workers are taken in a ring from this one, so that thieves spread out. */
static void order_victims(struct cpu_worker *worker) {
    int listed = 0;
    for (int distance = 0; listed < cpus.thread_count - 1; distance++) {
        for (int step = 1; step < cpus.thread_count; step++) {
            int other = (worker->index + step) % cpus.thread_count;
            if (MAX(host_distance(worker->index, other), 0) == distance)
                worker->victims[listed++].index = other;
        }
    }
}

rigel_status cpu_queues_open(void) {
    memset(&cpu_queues, 0, sizeof cpu_queues);
    shared_heap_open(&cpu_queues.ranked);
    rigel_status status = ARENA_ALLOC(cpu_queues.workers, cpus.thread_count);
    for (int i = 0; !status && i < cpus.thread_count; i++) {
        struct cpu_worker *worker = &cpu_queues.workers[i];
        worker->index = i;
        snprintf(worker->name, sizeof worker->name, "cpu%d", i);
        shared_heap_open(&worker->inbox);
        if (!(status = ring_open(&worker->own, OWN_ROOM)) &&
            !(status = ARENA_ALLOC(worker->victims, cpus.thread_count)))
            order_victims(worker);
    }
    return status ? status : ring_open(&cpu_queues.submitted, SUBMITTED_ROOM);
}

void cpu_queues_stop(void) {
    atomic_store(&cpu_queues.stopping, true);
    for (int i = 0; i < cpus.thread_count; i++)
        wake(&cpu_queues.workers[i]);
}
