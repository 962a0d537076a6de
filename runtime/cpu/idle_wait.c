#include "cpu/idle_wait.h"

#include "cpu/turns.h"
#include "policy/placement.h"
#include "sched/children.h"

#define SPIN_TIME (200 * MICROSECOND)
#define LOOK_PAUSE (500 * (nanos)1) /* between two looks at the other workers' deques */
#define LONGEST_NAP (2 * MILLISECOND)
#define PATIENCE (500 * MICROSECOND) /* before it lends its turn */

enum {
    FREELY_LENT = 4
};

static bool is_anything_running(void) {
    for (int i = 0; i < cpus.thread_count; i++)
        if (load_relaxed(&cpu_queues.workers[i].running))
            return true;
    return placement_gpus_are_busy();
}

/* A few turns are lent just to keep the core busy. Further ones would only start more parents that
 * wait, so they are lent only if the children may be waiting for a task that nobody else will run.
 */
static bool should_lend(struct cpu_worker *worker, nanos waited) {
    return waited >= PATIENCE && cpu_queues_need(worker) &&
           (turns_lent(worker) < FREELY_LENT || waited >= SECOND || !is_anything_running());
}

/* A worker that is stuck keeps its turn, since the watchdog has failed the bodies that wait for it.
 */
bool idle_wait_lend(struct cpu_worker *worker, struct frame *frame, int64_t most) {
    graph_announce_idle();
    if (atomic_load(&worker->stuck) || !turn_lend(worker))
        return false;
    children_sleep(frame, most);
    turn_take_back(worker);
    return true;
}

void idle_wait_step(struct cpu_worker *worker, struct frame *frame, int64_t most, nanos since) {
    nanos waited = clock_now() - since;
    if (waited < SPIN_TIME) {
        for (nanos until = waited + LOOK_PAUSE; waited < until && frame_pending(frame) > most;
             waited = clock_now() - since)
            spin_pause(waited);
        return;
    }
    if (should_lend(worker, waited))
        idle_wait_lend(worker, frame, most);
    /* Nothing tells this thread of a descendant that has become ready, so the naps stay short. */
    frame_publish(frame);
    atomic_store(&frame->is_asleep, most == 0);
    WAIT_UNLESS(frame_pending(frame) <= most ||
                    (atomic_load(&worker->summons) && !atomic_load(&worker->stuck)),
                frame->wakeup, 0, MIN(waited / 8, LONGEST_NAP));
    atomic_store(&frame->is_asleep, false);
}
