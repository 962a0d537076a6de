#include "cpu/workers.h"

#include "cpu/blocking.h"
#include "cpu/execute.h"
#include "cpu/turns.h"

/* After a team, a worker runs one ordinary task before it joins the next, so neither kind starves.
 */
static void work_unguarded(void *arg) {
    struct cpu_worker *worker = arg;
    for (;;) {
        struct task *task = cpu_queues_take(worker);
        unsigned summons = task ? 0 : atomic_load(&worker->summons);
        if ((summons & SUMMONED_FOR_TURN) || (!task && atomic_load(&cpu_queues.stopping)))
            return;
        if (summons) {
            execute_in_team(worker, NULL);
            task = cpu_queues_poll(worker);
        }
        execute_chain(worker, task);
    }
}

/* The fast path has no time to guard each body against pthread_exit, so that is caught here. */
static void work(struct cpu_worker *worker, struct task *unused) {
    (void)unused;
    while (!thread_survive(work_unguarded, worker))
        execute_after_exit(worker);
}

rigel_status workers_start(void) {
    return turns_start(work);
}

void workers_stop(void) {
    if (!cpu_queues.workers)
        return;
    cpu_queues_stop();
    blocking_stop();
    turns_stop();
    cpu_queues_close();
}
