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

#include "base/settings.h"
#include "cpu/execute.h"
#include "device/host.h"
#include "profile/observe.h"

#include <stdio.h>
#include <stdlib.h>

#define SEARCH_TIME (50 * MICROSECOND)
#define SEARCH_PAUSE (2 * MICROSECOND)
#define BATCH_TIME (2 * MICROSECOND) /* between looks at what is submitted */
#define DEFERENCE (3 * MICROSECOND)  /* to the worker that looked last */

enum {
    OWN_ROOM = 1024,
    SUBMITTED_ROOM = 32768,
    LEAST_BATCH = 16,
    SHARED_TURN = 32,
    QUEUE_KINDS = 5,
    OVERFULL_TURN = 4096
};

struct cpu_pool cpus;

static struct lock sleepers_lock;
static struct cpu_worker *sleepers; /* the last to fall asleep has the warmest cache */

static void wake(struct cpu_worker *wanted) {
    lock_take(&sleepers_lock);
    struct cpu_worker **link = &sleepers;
    while (wanted && *link && *link != wanted)
        link = &(*link)->next_sleeper;
    struct cpu_worker *worker = *link;
    if (worker) {
        *link = worker->next_sleeper;
        atomic_fetch_add(&cpus.searching, 1);
        atomic_fetch_sub(&cpus.sleeping, 1);
        atomic_store(&worker->asleep, false);
    }
    lock_drop(&sleepers_lock);
    if (worker)
        event_count_notify(&worker->wakeup);
}

void workers_wake_if_needed(void) {
    atomic_store(&cpus.may_lack_searcher, false);
    if (atomic_load(&cpus.searching) == 0 && atomic_load(&cpus.sleeping) > 0) {
        thread_sample_signals();
        wake(NULL);
    }
}

static void stop_searching(void) {
    if (atomic_fetch_sub(&cpus.searching, 1) == 1 && atomic_load(&cpus.sleeping) > 0)
        atomic_store(&cpus.may_lack_searcher, true);
}

void workers_push(struct task *task) {
    int on = task->special ? task->extra.on : 0;
    if (unlikely(is_tied_to_worker(on) && tied_worker(on) < cpus.count)) {
        struct cpu_worker *worker = &cpus.workers[tied_worker(on)];
        shared_heap_push(&worker->inbox, task);
        if (atomic_load(&worker->asleep))
            wake(worker);
        return;
    }
    struct cpu_worker *self = this_thread.worker;
    if (unlikely(load_relaxed(&graph.is_overfull)) && self && task->priority == 0)
        stack_push(&cpus.newest, task);
    else if (!self || task->priority != 0 || !ring_push(&self->own, task))
        shared_heap_push(&cpus.ranked, task);
    workers_notify();
}

static bool shared_work_exists(void) {
    if (!ring_is_empty(&cpus.submitted) || atomic_load(&cpus.ranked.best) != NO_PRIORITY ||
        atomic_load(&cpus.newest.top))
        return true;
    for (int i = 0; i < cpus.thread_count; i++)
        if (!ring_is_empty(&cpus.workers[i].own))
            return true;
    return false;
}

static struct task *pop_ranked(struct cpu_worker *worker, int64_t least) {
    bool own_first = load_relaxed(&worker->inbox.best) >= load_relaxed(&cpus.ranked.best);
    return shared_heap_pop(own_first ? &worker->inbox : &cpus.ranked, least);
}

static struct task *take_submitted(struct cpu_worker *worker, bool is_urgent) {
    nanos now = clock_now(), last = load_relaxed(&cpus.looked_at);
    bool was_last = load_relaxed(&cpus.looker) == worker->index;
    bool defers = !was_last && load_relaxed(&worker->runs_tiny_tasks);
    if (!is_urgent && (now < last + BATCH_TIME + (defers ? DEFERENCE : 0) ||
                       !atomic_compare_exchange_strong(&cpus.looked_at, &last, now)))
        return NULL;
    uint64_t before = load_relaxed(&worker->own.tail);
    struct task *task =
        ring_steal(&cpus.submitted, &worker->own, (unsigned)cpus.thread_count, LEAST_BATCH);
    if (task && !was_last)
        store_relaxed(&cpus.looker, worker->index);
    if (load_relaxed(&worker->own.tail) - before >= LEAST_BATCH - 1 &&
        !ring_is_empty(&cpus.submitted))
        store_relaxed(&cpus.looked_at, 0); /* there is more than one worker can keep up with */
    return task;
}

static struct task *steal_from(struct victim *victim, struct cpu_worker *thief) {
    struct cpu_worker *owner = &cpus.workers[victim->index];
    uint64_t head = load_relaxed(&owner->own.head);
    bool has_waited = head < victim->seen_tail;
    victim->seen_tail = load_relaxed(&owner->own.tail);
    return head < victim->seen_tail && (has_waited || !load_relaxed(&owner->runs_tiny_tasks))
               ? ring_steal(&owner->own, &thief->own, 2, 1)
               : NULL;
}

/* Going depth first ends the tasks that exist before their siblings make more. */
static struct task *take_newest(void) {
    struct task *task = stack_pop(&cpus.newest);
    if (!task && load_relaxed(&graph.is_overfull) && graph_in_flight() < (uint64_t)settings.window)
        store_relaxed(&graph.is_overfull, false);
    return task;
}

static struct task *find_task(struct cpu_worker *worker) {
    /* Now and then each shared queue goes first, so that none can starve. */
    unsigned looks = ++worker->looks, look = looks % (2 * SHARED_TURN);
    bool is_fair = !load_relaxed(&cpus.newest.top) || looks % OVERFULL_TURN <= SHARED_TURN;
    struct task *task = pop_ranked(worker, is_fair && look == 0 ? 0 : 1);
    if (!task && is_fair && look == SHARED_TURN)
        task =
            take_submitted(worker, !ring_is_empty(&worker->own) || load_relaxed(&cpus.newest.top));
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
    if (load_relaxed(&cpus.ranked.best) == NO_PRIORITY &&
        load_relaxed(&worker->inbox.best) == NO_PRIORITY)
        return NULL;
    struct task *task = NULL;
    for (int tried = 0; !task && tried < QUEUE_KINDS; tried++) {
        switch (worker->neglected++ % QUEUE_KINDS) {
        case 0: task = take_submitted(worker, true); break;
        case 1: task = ring_pop(&worker->own); break;
        case 2: task = stack_pop(&cpus.newest); break;
        case 3: task = shared_heap_pop(&worker->inbox, INT_MIN); break;
        default: task = shared_heap_pop(&cpus.ranked, INT_MIN);
        }
    }
    return task;
}

/* Enters and leaves as a searcher. */
static void sleep_until_woken(struct cpu_worker *worker) {
    lock_take(&sleepers_lock);
    worker->next_sleeper = sleepers;
    sleepers = worker;
    atomic_store(&worker->asleep, true);
    atomic_fetch_add(&cpus.sleeping, 1);
    stop_searching();
    lock_drop(&sleepers_lock);

    if ((atomic_load(&cpus.searching) == 0 && shared_work_exists()) ||
        atomic_load(&worker->inbox.best) != NO_PRIORITY || atomic_load(&cpus.stopping))
        wake(worker);
    for (bool asleep = true; asleep;) {
        uint32_t token = event_count_prepare(&worker->wakeup);
        asleep = atomic_load(&worker->asleep);
        if (asleep)
            event_count_wait(&worker->wakeup, token, 0, FOREVER);
        event_count_finish(&worker->wakeup);
    }
}

static struct task *poll_for_task(struct cpu_worker *worker) {
    nanos start = clock_now();
    for (nanos waited = 0; waited < SEARCH_TIME && !load_relaxed(&cpus.stopping);) {
        for (nanos until = waited + SEARCH_PAUSE; waited < until; waited = clock_now() - start)
            spin_pause(waited);
        struct task *task = find_task(worker);
        if (task)
            return task;
    }
    return NULL;
}

/* Returns NULL only at shutdown. */
static struct task *search(struct cpu_worker *worker) {
    graph_announce_idle();
    atomic_fetch_add(&cpus.searching, 1);
    struct task *task = poll_for_task(worker);
    while (!task && !atomic_load(&cpus.stopping)) {
        sleep_until_woken(worker);
        task = find_task(worker);
        if (!task)
            task = poll_for_task(worker);
    }
    stop_searching();
    if (atomic_load(&cpus.searching) == 0 && atomic_load(&cpus.sleeping) > 0 &&
        shared_work_exists())
        wake(NULL);
    return task;
}

static void work(void *arg) {
    struct cpu_worker *worker = arg;
    for (;;) {
        struct task *task =
            unlikely(worker->nested_run >= LONGEST_NESTED_RUN) ? take_neglected(worker) : NULL;
        if (!task)
            task = find_task(worker);
        if (task && !ring_is_empty(&worker->own))
            workers_notify(); /* it may have just taken a batch */
        if (!task && !(task = search(worker)))
            return;
        worker->nested_run += task->submitter->is_nested;
        execute_chain(worker, task);
    }
}

/* The fast path has no time to guard each body against pthread_exit, so that is caught here. */
static void worker_main(void *arg) {
    struct cpu_worker *worker = arg;
    this_thread.worker = worker;
    observe_worker(worker);
    host_place_worker(worker->index);
    while (!thread_survive(work, worker))
        execute_after_exit(worker);
}

static uint64_t ring_length(struct ring *ring) {
    uint64_t head = load_acquire(&ring->head);
    return load_acquire(&ring->tail) - head;
}

nanos workers_queued_time(void) {
    if (load_relaxed(&cpus.searching) + load_relaxed(&cpus.sleeping) > 0)
        return 0;
    uint64_t queued = ring_length(&cpus.submitted);
    nanos recent = 0;
    for (int i = 0; i < cpus.thread_count; i++) {
        queued += ring_length(&cpus.workers[i].own);
        recent += load_relaxed(&cpus.workers[i].recent_time);
    }
    return (nanos)queued * (recent / MAX(cpus.thread_count, 1));
}

struct task *workers_take_stranded(void) {
    struct task *task = NULL;
    int stuck = 0;
    for (int i = 0; !task && i < cpus.thread_count; i++) {
        if (atomic_load(&cpus.workers[i].stuck)) {
            task = shared_heap_pop(&cpus.workers[i].inbox, INT_MIN);
            stuck++;
        }
    }
    if (task || stuck < cpus.thread_count)
        return task;
    for (int i = 0; !task && i < cpus.thread_count; i++)
        task = ring_pop(&cpus.workers[i].own);
    if (!task)
        task = ring_pop(&cpus.submitted);
    if (!task)
        task = stack_pop(&cpus.newest);
    return task ? task : shared_heap_pop(&cpus.ranked, INT_MIN);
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

rigel_status workers_open(int count) {
    int threads = MAX(count, 1);
    struct cpu_worker *workers = cpus.workers = calloc_lines((size_t)threads, sizeof *workers);
    bool enough = workers && ring_open(&cpus.submitted, SUBMITTED_ROOM);
    shared_heap_open(&cpus.ranked);
    cpus.count = count;
    cpus.thread_count = workers ? threads : 0;
    for (int i = 0; enough && i < threads; i++) {
        struct cpu_worker *worker = &workers[i];
        worker->index = i;
        worker->tally = &graph.tallies[i];
        snprintf(worker->name, sizeof worker->name, "cpu%d", i);
        shared_heap_open(&worker->inbox);
        worker->victims = calloc((size_t)threads, sizeof *worker->victims);
        enough = worker->victims && ring_open(&worker->own, OWN_ROOM);
        if (enough)
            order_victims(worker);
    }
    return enough ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for %d CPU workers", threads);
}

rigel_status workers_start(void) {
    rigel_status status = RIGEL_OK;
    for (int i = 0; !status && i < cpus.thread_count; i++)
        status = thread_start(&cpus.workers[i].thread, phrase_of("rigel-cpu%d", i).chars,
                              worker_main, &cpus.workers[i]);
    return status;
}

void workers_close(void) {
    atomic_store(&cpus.stopping, true);
    for (int i = 0; i < cpus.thread_count; i++)
        wake(&cpus.workers[i]);
    for (int i = 0; i < cpus.thread_count; i++)
        thread_join(&cpus.workers[i].thread);
    for (int i = 0; i < cpus.thread_count; i++) {
        ring_close(&cpus.workers[i].own);
        free(cpus.workers[i].victims);
    }
    ring_close(&cpus.submitted);
    free(cpus.workers);
    memset(&cpus, 0, sizeof cpus);
}
