#include "sched/teams.h"

#include "base/arena.h"
#include "profile/observe.h"

/* A worker's place in a team. The fields from `task` on count only in the leader's. */
struct seat {
    struct seat *leader; /* NULL if the worker is free */
    atomic_bool is_standing_by;
    bool is_observed; /* between observe_begin_standby and observe_end_standby */
    struct task *task;
    int missing; /* workers that have yet to come */
    bool has_begun;
};

static struct lock lock;
static struct seat *seats; /* by worker */
static int *eligible;      /* the workers that the first task may have */
static struct heap requests;
/* The tasks of teams_request_again. They go first, so that no leader has to run a second task above
 * the body that is asking. */
static struct heap resuming;

static struct heap *heap_for(const struct task *task) {
    return task->extra.team_leader ? &resuming : &requests;
}

rigel_status teams_open(void) {
    rigel_status status = ARENA_ALLOC(seats, cpus.thread_count);
    return status ? status : ARENA_ALLOC(eligible, cpus.thread_count);
}

/* Lists them in `eligible`, where neighbours are next to each other, and returns their number. */
static int list_eligible(const struct task *task) {
    int count = 0, set = tied_set(task->extra.on);
    for (int i = 0; i < cpus.thread_count; i++)
        if (worker_set_has(set, i) &&
            (!atomic_load(&cpu_queues.workers[i].stuck) || i + 1 == task->extra.team_leader))
            eligible[count++] = i;
    return count;
}

/* The worker that must lead, or -1. */
static int fixed_leader(const struct task *task) {
    return task->extra.team_leader ? task->extra.team_leader - 1 : tied_worker(task->extra.on);
}

/* What it costs to take `size` workers from that place in the list: those that are busy must end
 * their tasks first, and a place that is out of line breaks up the rest. INT_MAX if it cannot be.
 */
static int cost_of(int first, int size, int leader) {
    int cost = first % size ? size + 1 : 0;
    bool has_leader = leader < 0;
    for (const int *worker = eligible + first; worker < eligible + first + size; worker++) {
        if (seats[*worker].leader)
            return INT_MAX;
        cost += load_relaxed(&cpu_queues.workers[*worker].running) != NULL;
        has_leader = has_leader || *worker == leader;
    }
    return has_leader ? cost : INT_MAX;
}

/* Summons the workers for the first task; false if they are not free. */
static bool summon_first(void) {
    struct task *task = resuming.top ? resuming.top : requests.top;
    if (!task)
        return false;
    int count = list_eligible(task), size = MIN(task->codelet->key.cores, count);
    int leader = fixed_leader(task), best = 0, least = INT_MAX;
    for (int first = 0; size && first + size <= count; first++) {
        int cost = cost_of(first, size, leader);
        best = cost < least ? first : best;
        least = MIN(least, cost);
    }
    if (least == INT_MAX)
        return false;
    heap_remove_top(heap_for(task));
    struct seat *lead = &seats[leader < 0 ? eligible[best] : leader];
    lead->task = task;
    lead->missing = size;
    lead->has_begun = false;
    task->extra.team_size = (unsigned short)size;
    for (const int *worker = eligible + best; worker < eligible + best + size; worker++) {
        seats[*worker].leader = lead;
        cpu_queues_summon(&cpu_queues.workers[*worker], SUMMONED_FOR_TEAM, true);
    }
    return true;
}

static void summon_all_that_fit(void) {
    assert_held(&lock);
    while (summon_first()) {
    }
}

void teams_request(struct task *task) {
    LOCK_SCOPE(&lock);
    task->extra.team_leader = 0;
    heap_push(&requests, task);
    summon_all_that_fit();
}

static void let_go(int worker) {
    atomic_store(&seats[worker].is_standing_by, false);
    event_count_notify(&cpu_queues.workers[worker].wakeup);
}

struct task *teams_attend(struct cpu_worker *worker) {
    enum {
        SPIN_TIME = 20 * MICROSECOND
    };
    struct seat *seat = &seats[worker->index];
    lock_take(&lock);
    cpu_queues_summon(worker, SUMMONED_FOR_TEAM, false);
    struct seat *lead = seat->leader;
    atomic_store(&seat->is_standing_by, lead != NULL);
    if (lead && --lead->missing == 0) {
        lead->has_begun = true;
        let_go((int)(lead - seats));
    }
    lock_drop(&lock);
    while (atomic_load(&seat->is_standing_by))
        WAIT_UNLESS(!atomic_load(&seat->is_standing_by), &worker->wakeup, SPIN_TIME, FOREVER);
    LOCK_SCOPE(&lock);
    return seat->leader == seat && seat->has_begun ? seat->task : NULL;
}

/* The others touch nothing until they are dismissed, so whoever has the lock may report for them.
 */
void teams_observe(const struct cpu_worker *leader) {
    if (!observer.times_tasks)
        return;
    const struct seat *lead = &seats[leader->index];
    LOCK_SCOPE(&lock);
    for (int i = 0; lead->has_begun && i < cpus.thread_count; i++) {
        if (seats[i].leader != lead || i == leader->index)
            continue;
        observe_begin_standby(i, lead->task);
        seats[i].is_observed = true;
    }
}

static void dismiss(struct seat *lead) {
    for (int i = 0; i < cpus.thread_count; i++) {
        if (seats[i].leader != lead)
            continue;
        if (seats[i].is_observed)
            observe_end_standby(i);
        seats[i].is_observed = false;
        seats[i].leader = NULL;
        cpu_queues_summon(&cpu_queues.workers[i], SUMMONED_FOR_TEAM, false);
        let_go(i);
    }
    if (!lead->has_begun)
        heap_push(heap_for(lead->task), lead->task);
    summon_all_that_fit();
}

void teams_request_again(struct task *task, const struct cpu_worker *leader) {
    struct seat *seat = &seats[leader->index];
    LOCK_SCOPE(&lock);
    task->extra.team_leader = (unsigned short)(1 + leader->index);
    heap_push(&resuming, task);
    if (seat->leader == seat)
        dismiss(seat); /* that team is still gathering, since its leader is here */
    else
        summon_all_that_fit();
}

void teams_dismiss(const struct cpu_worker *member) {
    LOCK_SCOPE(&lock);
    if (seats[member->index].leader)
        dismiss(seats[member->index].leader);
}

void teams_end(const struct cpu_worker *leader, const struct task *task) {
    struct seat *seat = &seats[leader->index];
    LOCK_SCOPE(&lock);
    if (seat->leader == seat && seat->has_begun && seat->task == task)
        dismiss(seat);
}

bool teams_would_lead_stranger(const struct cpu_worker *worker, const struct frame *frame) {
    const struct seat *seat = &seats[worker->index];
    LOCK_SCOPE(&lock);
    return seat->leader == seat && !frame_descends_from(task_parent(seat->task), frame);
}

bool teams_has_member(int worker, const void *leader) {
    LOCK_SCOPE(&lock);
    return seats[worker].leader == &seats[((const struct cpu_worker *)leader)->index];
}

/* A worker that is no longer stuck may also have made room for the first task. */
struct task *teams_take_stranded(void) {
    LOCK_SCOPE(&lock);
    summon_all_that_fit();
    struct task *task = requests.top;
    if (!task)
        return NULL;
    int leader = fixed_leader(task);
    if (leader < 0 ? list_eligible(task) > 0 : !atomic_load(&cpu_queues.workers[leader].stuck))
        return NULL;
    heap_remove_top(&requests);
    return task;
}
