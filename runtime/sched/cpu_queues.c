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
 *
 * Children go first, and the newest of them before the others. That ends the tasks that exist
 * before more are made, so a recursion takes memory only for its depth.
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
    LEAST_FEED_ROOM = 1024,
    MOST_FEED_ROOM = 16384,
    LEAST_BATCH = 16,    /* taken from `submitted` at once, if it has so many */
    SHARED_TURN = 32,    /* looks between the turns that shared queues get to go first */
    QUEUE_KINDS = 8,     /* see take_neglected */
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

/* The caller has published something for this worker alone with a sequentially consistent store,
 * and this loads `asleep`. sleep_until_woken stores `asleep`, and then looks for such things. So
 * one sees the other. Says whether the worker slept. */
static bool wake_if_asleep(struct cpu_worker *worker) {
    bool is_asleep = atomic_load(&worker->asleep);
    if (is_asleep)
        wake(worker);
    return is_asleep;
}

void cpu_queues_summon(struct cpu_worker *worker, enum summons summons, bool is_wanted) {
    if (!is_wanted) {
        atomic_fetch_and(&worker->summons, ~(unsigned)summons);
        return;
    }
    atomic_fetch_or(&worker->summons, summons);
    wake_if_asleep(worker);
    event_count_notify(&worker->wakeup); /* it may be waiting for children */
}

static void push_within(int set, struct task *task, struct cpu_worker *self) {
    if (!task->is_child || task->priority != 0 || !self || !worker_set_has(set, self->index) ||
        load_relaxed(&task->parent->worker_set) != set || !deque_push(&self->children, task))
        shared_heap_push(&cpu_queues.of_sets[set - 1], task);
    for (int i = 0; i < cpus.count && atomic_load(&cpu_queues.sleeping); i++)
        if (worker_set_has(set, i) && wake_if_asleep(&cpu_queues.workers[i]))
            break;
}

/* A task that needs a worker only to fail or to end may be kept to a set that has none. */
static int set_of(const struct task *task, int on) {
    int set = on || !task->is_child ? tied_set(on) : load_relaxed(&task->parent->worker_set);
    return set && worker_sets[set].has_cpus ? set : 0;
}

/* A brief task that a body has submitted runs next on its worker, even if it is no child. Otherwise
 * all the bodies in the worker's ring would submit before any of their tasks ran. The deque must be
 * empty, since a waiting body could not reach children beneath such a task. */
static bool push_to_run_next(struct cpu_worker *self, struct task *task) {
    static struct frame no_parent;
    return task->submitter->is_nested && task->kind == TASK_BODY &&
           load_relaxed(&task->codelet->is_brief) && self->nested_run < LONGEST_NESTED_RUN &&
           !deque_newest(&self->children) && deque_push_under(&self->children, task, &no_parent);
}

void cpu_queues_push(struct task *task) {
    int on = task->special ? task->extra.on : 0;
    if (unlikely(tied_worker(on) >= 0 && tied_worker(on) < cpus.count)) {
        struct cpu_worker *worker = &cpu_queues.workers[tied_worker(on)];
        shared_heap_push(&worker->inbox, task);
        wake_if_asleep(worker);
        return;
    }
    struct cpu_worker *self = this_thread.worker;
    if (unlikely(set_of(task, on))) {
        push_within(set_of(task, on), task, self);
        return;
    }
    if (task->is_child) {
        if (!self || task->priority != 0 || load_relaxed(&task->parent->worker_set) ||
            !deque_push(&self->children, task))
            shared_heap_push(&cpu_queues.children, task);
    } else if (unlikely(load_relaxed(&graph.is_overfull)) && self && task->priority == 0) {
        stack_push(&cpu_queues.newest, task);
    } else if (!self || task->priority != 0 ||
               !(push_to_run_next(self, task) || ring_push(&self->own, task))) {
        shared_heap_push(&cpu_queues.ranked, task);
    }
    cpu_queues_notify();
}

/* The parent of the owner's oldest child, if the thief may run that; otherwise NULL. */
static const struct frame *oldest_for(const struct cpu_worker *thief, struct cpu_worker *owner,
                                      int64_t *top) {
    const struct frame *parent = deque_oldest(&owner->children, top);
    return parent && worker_set_has(load_acquire(&parent->worker_set), thief->index) ? parent
                                                                                     : NULL;
}

/* With a `frame`, only one of its descendants. */
static struct task *steal_child(struct cpu_worker *thief, struct cpu_worker *owner,
                                const struct frame *frame) {
    int64_t top;
    const struct frame *parent = oldest_for(thief, owner, &top);
    return parent && (!frame || frame_descends_from(parent, frame))
               ? deque_steal(&owner->children, top)
               : NULL;
}

/* Iterates over the heaps of the sets in `*sets`, until it gives NULL. */
static struct shared_heap *next_set_heap(uint64_t *sets) {
    struct shared_heap *heap = *sets ? &cpu_queues.of_sets[__builtin_ctzll(*sets)] : NULL;
    *sets &= *sets - 1;
    return heap;
}

/* Whether anything waits for this worker that not every worker may take. */
static bool own_work_exists(struct cpu_worker *worker) {
    uint64_t sets = atomic_load(&worker->sets);
    for (int i = 0; sets && i < cpus.count; i++)
        if (oldest_for(worker, &cpu_queues.workers[i], &(int64_t){0}))
            return true;
    for (const struct shared_heap *heap; (heap = next_set_heap(&sets));)
        if (atomic_load(&heap->best) != NO_PRIORITY)
            return true;
    return atomic_load(&worker->inbox.best) != NO_PRIORITY;
}

static bool shared_work_exists(void) {
    for (unsigned i = 0; i < atomic_load(&cpu_queues.feed_count); i++)
        if (!ring_is_empty(&cpu_queues.submitted[i]))
            return true;
    if (atomic_load(&cpu_queues.ranked.best) != NO_PRIORITY ||
        atomic_load(&cpu_queues.children.best) != NO_PRIORITY ||
        atomic_load(&cpu_queues.newest.top))
        return true;
    for (int i = 0; i < cpus.thread_count; i++) {
        const struct frame *parent = deque_oldest(&cpu_queues.workers[i].children, &(int64_t){0});
        if (!ring_is_empty(&cpu_queues.workers[i].own) ||
            (parent && !load_relaxed(&parent->worker_set)))
            return true;
    }
    return false;
}

bool cpu_queues_need(struct cpu_worker *worker) {
    return own_work_exists(worker) ||
           (load_relaxed(&cpu_queues.searching) + load_relaxed(&cpu_queues.sleeping) == 0 &&
            shared_work_exists());
}

static struct shared_heap *better_heap(struct shared_heap *best, struct shared_heap *other) {
    return load_relaxed(&other->best) > load_relaxed(&best->best) ? other : best;
}

/* Among equals, the sets and the heap of all workers take turns. */
static struct shared_heap *best_heap(struct cpu_worker *worker) {
    struct shared_heap *best = better_heap(&worker->inbox, &cpu_queues.children);
    uint64_t sets = load_relaxed(&worker->sets);
    if (likely(!sets))
        return better_heap(best, &cpu_queues.ranked);
    uint64_t later = sets;
    for (unsigned skipped = worker->turn % (1U + (unsigned)__builtin_popcountll(sets)); skipped--;)
        next_set_heap(&later);
    sets -= later;
    for (struct shared_heap *heap; (heap = next_set_heap(&later));)
        best = better_heap(best, heap);
    best = better_heap(best, &cpu_queues.ranked);
    for (struct shared_heap *heap; (heap = next_set_heap(&sets));)
        best = better_heap(best, heap);
    return best;
}

int64_t cpu_queues_best_priority(struct cpu_worker *worker) {
    return load_relaxed(&best_heap(worker)->best);
}

static struct task *pop_ranked(struct cpu_worker *worker, int64_t least) {
    return shared_heap_pop(best_heap(worker), least);
}

/* The next feed after the worker's last that has a task, or any if none has. */
static struct ring *next_feed(struct cpu_worker *worker) {
    unsigned count = load_acquire(&cpu_queues.feed_count);
    for (unsigned tried = 0; count > 1 && tried < count; tried++) {
        worker->feed = (worker->feed + 1) % count;
        if (!ring_is_empty(&cpu_queues.submitted[worker->feed]))
            break;
    }
    return &cpu_queues.submitted[worker->feed];
}

/* Takes a batch from a feed. Unless that `is_urgent`, it only looks if no worker has
 * done so lately. */
static struct task *take_submitted(struct cpu_worker *worker, bool is_urgent) {
    nanos now = clock_now(), last = load_relaxed(&cpu_queues.looked_at);
    bool was_last = load_relaxed(&cpu_queues.looker) == worker->index;
    bool defers = !was_last && load_relaxed(&worker->runs_tiny_tasks);
    if (!is_urgent && (now < last + BATCH_TIME + (defers ? HEAD_START : 0) ||
                       !atomic_compare_exchange_strong(&cpu_queues.looked_at, &last, now)))
        return NULL;
    uint64_t before = load_relaxed(&worker->own.tail);
    struct ring *feed = next_feed(worker);
    struct task *task = ring_steal(feed, &worker->own, (unsigned)cpus.thread_count, LEAST_BATCH);
    if (task && !was_last)
        store_relaxed(&cpu_queues.looker, worker->index);
    /* If a full batch has left tasks behind, one worker cannot keep up, so the next may look
     * now. */
    if (load_relaxed(&worker->own.tail) - before >= LEAST_BATCH - 1 && !ring_is_empty(feed))
        store_relaxed(&cpu_queues.looked_at, 0);
    return task;
}

/* Takes half of the victim's ring. Tiny tasks are taken only if they were there at the last
 * look. */
static struct task *steal_from(struct victim *victim, struct cpu_worker *thief) {
    struct cpu_worker *owner = &cpu_queues.workers[victim->index];
    struct task *child = steal_child(thief, owner, NULL);
    if (child)
        return child;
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
    if (!task && deque_newest(&worker->children))
        task = deque_pop(&worker->children);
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

/* A task that submits itself again and again may be polling for one of a lower priority, or for an
 * older child. So each queue in turn goes first, whatever its priorities: after a run of tasks that
 * bodies have submitted, and when sched/lineage.c has met such a loop and set `owes_turn`. The
 * heaps do the same within themselves. */
static struct task *take_neglected(struct cpu_worker *worker) {
    bool is_owed = worker->owes_turn;
    worker->nested_run = 0;
    worker->owes_turn = false;
    if (!is_owed && cpu_queues_best_priority(worker) == NO_PRIORITY)
        return NULL;
    struct task *task = NULL;
    uint64_t sets = load_relaxed(&worker->sets);
    for (int tried = 0; !task && tried < QUEUE_KINDS; tried++) {
        switch (worker->neglected++ % QUEUE_KINDS) {
        case 0: task = take_submitted(worker, true); break;
        case 1: task = ring_pop(&worker->own); break;
        case 2: task = stack_pop(&cpu_queues.newest); break;
        case 3: task = shared_heap_pop(&worker->inbox, INT_MIN); break;
        case 4: task = shared_heap_pop(&cpu_queues.children, INT_MIN); break;
        case 5: task = is_owed ? steal_child(worker, worker, NULL) : NULL; break;
        case 6:
            for (struct shared_heap *heap; !task && (heap = next_set_heap(&sets));)
                task = shared_heap_pop(heap, INT_MIN);
            break;
        default: task = shared_heap_pop(&cpu_queues.ranked, INT_MIN);
        }
    }
    return task;
}

static struct task *pop_descendant(struct cpu_worker *worker, const struct frame *frame) {
    struct task *task = shared_heap_pop_descendant(&worker->inbox, frame);
    uint64_t sets = load_relaxed(&worker->sets);
    for (struct shared_heap *heap; !task && (heap = next_set_heap(&sets));)
        task = shared_heap_pop_descendant(heap, frame);
    return task ? task : shared_heap_pop_descendant(&cpu_queues.children, frame);
}

struct task *cpu_queues_find_descendant(struct cpu_worker *worker, const struct frame *frame) {
    struct task *task = NULL;
    if (worker->owes_turn || load_relaxed(&cpu_queues.children.best) > 0)
        task = pop_descendant(worker, frame);
    if (!task && worker->owes_turn)
        task = steal_child(worker, worker, frame);
    worker->owes_turn = false;
    if (!task && frame_descends_from(deque_newest(&worker->children), frame))
        task = deque_pop(&worker->children);
    if (!task)
        task = pop_descendant(worker, frame);
    for (int i = 0; !task && i < cpus.thread_count - 1; i++)
        task = steal_child(worker, &cpu_queues.workers[worker->victims[i].index], frame);
    return task;
}

static bool is_wanted_elsewhere(const struct cpu_worker *worker) {
    return atomic_load(&worker->summons) || atomic_load(&cpu_queues.stopping);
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
        own_work_exists(worker) || is_wanted_elsewhere(worker))
        wake(worker);
    while (atomic_load(&worker->asleep))
        WAIT_UNLESS(!atomic_load(&worker->asleep), &worker->wakeup, 0, FOREVER);
}

static struct task *poll_for_task(struct cpu_worker *worker) {
    nanos start = clock_now();
    for (nanos waited = 0; waited < SEARCH_TIME && !is_wanted_elsewhere(worker);) {
        for (nanos until = waited + SEARCH_PAUSE; waited < until; waited = clock_now() - start)
            spin_pause(waited);
        struct task *task = find_task(worker);
        if (task)
            return task;
    }
    return NULL;
}

/* Polls and sleeps in turn until there is a task. Returns NULL only for a summons, or at shutdown.
 */
static struct task *search(struct cpu_worker *worker) {
    graph_announce_idle();
    atomic_fetch_add(&cpu_queues.searching, 1);
    struct task *task = poll_for_task(worker);
    while (!task && !is_wanted_elsewhere(worker)) {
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

struct task *cpu_queues_poll(struct cpu_worker *worker) {
    struct task *task = unlikely(worker->nested_run >= LONGEST_NESTED_RUN || worker->owes_turn)
                            ? take_neglected(worker)
                            : NULL;
    if (!task)
        task = find_task(worker);
    if (task && !ring_is_empty(&worker->own))
        cpu_queues_notify(); /* it may have just taken a batch */
    return task;
}

/* A worker that is summoned may have been woken for a task of its set, so it passes that on. */
struct task *cpu_queues_take(struct cpu_worker *worker) {
    struct task *task = unlikely(load_relaxed(&worker->summons)) ? NULL : cpu_queues_poll(worker);
    if (task || (task = search(worker)))
        worker->nested_run += task->submitter->is_nested;
    for (int i = 0; !task && i < cpus.count; i++)
        if (atomic_load(&cpu_queues.workers[i].asleep) && own_work_exists(&cpu_queues.workers[i]))
            wake(&cpu_queues.workers[i]);
    return task;
}

static uint64_t ring_length(struct ring *ring) {
    uint64_t head = load_acquire(&ring->head);
    return load_acquire(&ring->tail) - head;
}

nanos cpu_queues_time(void) {
    if (load_relaxed(&cpu_queues.searching) + load_relaxed(&cpu_queues.sleeping) > 0)
        return 0;
    uint64_t queued = 0;
    for (unsigned i = 0; i < load_acquire(&cpu_queues.feed_count); i++)
        queued += ring_length(&cpu_queues.submitted[i]);
    nanos recent = 0;
    for (int i = 0; i < cpus.thread_count; i++) {
        queued += ring_length(&cpu_queues.workers[i].own);
        recent += load_relaxed(&cpu_queues.workers[i].recent_time);
    }
    return (nanos)queued * (recent / MAX(cpus.thread_count, 1));
}

static bool are_all_stuck(int set) {
    for (int i = 0; i < cpus.thread_count; i++)
        if (worker_set_has(set, i) && !atomic_load(&cpu_queues.workers[i].stuck))
            return false;
    return true;
}

static struct task *take_stranded_child(struct cpu_worker *owner) {
    int64_t top;
    const struct frame *parent = deque_oldest(&owner->children, &top);
    return parent && are_all_stuck(load_acquire(&parent->worker_set))
               ? deque_steal(&owner->children, top)
               : NULL;
}

struct task *cpu_queues_take_stranded(void) {
    struct task *task = NULL;
    for (int i = 0; !task && i < cpus.thread_count; i++) {
        struct cpu_worker *worker = &cpu_queues.workers[i];
        if (!atomic_load(&worker->stuck))
            continue;
        if (!(task = shared_heap_pop(&worker->inbox, INT_MIN)))
            task = take_stranded_child(worker);
        for (uint64_t sets = atomic_load(&worker->sets); !task && sets; sets &= sets - 1)
            if (are_all_stuck(1 + __builtin_ctzll(sets)))
                task = shared_heap_pop(&cpu_queues.of_sets[__builtin_ctzll(sets)], INT_MIN);
    }
    if (task || !are_all_stuck(0))
        return task;
    for (int i = 0; !task && i < cpus.thread_count; i++)
        task = ring_pop(&cpu_queues.workers[i].own);
    for (unsigned i = 0; !task && i < load_acquire(&cpu_queues.feed_count); i++)
        task = ring_pop(&cpu_queues.submitted[i]);
    if (!task)
        task = stack_pop(&cpu_queues.newest);
    if (!task)
        task = shared_heap_pop(&cpu_queues.children, INT_MIN);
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
    shared_heap_open(&cpu_queues.children);
    for (int set = 0; set < MOST_WORKER_SETS; set++)
        shared_heap_open(&cpu_queues.of_sets[set]);
    rigel_status status = ARENA_ALLOC(cpu_queues.workers, cpus.thread_count);
    for (int i = 0; !status && i < cpus.thread_count; i++) {
        struct cpu_worker *worker = &cpu_queues.workers[i];
        worker->index = i;
        worker->shard = shard_of_worker(i);
        worker->tally = &graph.tallies[i];
        snprintf(worker->name, sizeof worker->name, "cpu%d", i);
        shared_heap_open(&worker->inbox);
        if (!(status = ring_open(&worker->own, OWN_ROOM)) &&
            !(status = deque_open(&worker->children)) &&
            !(status = ARENA_ALLOC(worker->victims, cpus.thread_count)))
            order_victims(worker);
    }
    return status ? status : cpu_queues_open_feeds(1);
}

/* The window limits what a thread can feed. A task that finds its feed full takes a slower queue.
 * The first feed has twice the room, since all threads without a shard share it. */
static size_t room_of_feed(unsigned number) {
    size_t room = LEAST_FEED_ROOM;
    while (room < MOST_FEED_ROOM && room < (size_t)settings.window)
        room *= 2;
    return number ? room : 2 * room;
}

rigel_status cpu_queues_open_feeds(unsigned count) {
    rigel_status status = RIGEL_OK;
    for (unsigned i = load_relaxed(&cpu_queues.feed_count); !status && i < count; i++)
        if (!(status = ring_open(&cpu_queues.submitted[i], room_of_feed(i))))
            atomic_store(&cpu_queues.feed_count, i + 1);
    return status;
}

void cpu_queues_add_set(int set) {
    assert(set > 0);
    for (int i = 0; i < cpus.count; i++)
        if (worker_set_has(set, i))
            atomic_fetch_or(&cpu_queues.workers[i].sets, (uint64_t)1 << (set - 1));
}

void cpu_queues_close(void) {
    for (int i = 0; cpu_queues.workers && i < cpus.thread_count; i++)
        deque_close(&cpu_queues.workers[i].children);
}

void cpu_queues_stop(void) {
    atomic_store(&cpu_queues.stopping, true);
    for (int i = 0; i < cpus.thread_count; i++)
        wake(&cpu_queues.workers[i]);
}
