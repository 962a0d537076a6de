/* The threads of a CPU worker. They take turns, and only the one that has the turn is the worker.
 *
 * Usually a worker has just one. But a body that waits for its children may only run descendants on
 * its stack: any other task might wait for the body beneath it. So when such a body has nothing to
 * run while other tasks wait, it lends the turn to a second thread, and takes it back once its
 * children have ended. A task on several cores has a thread of its own too, since the threads that
 * OpenMP keeps for it stay on the cores where they began.
 *
 * A turn passes by a release store of `has_turn`, so the next thread sees all that the last one
 * did. Only the thread that has the turn calls these, unless they say otherwise. */
#ifndef RIGEL_CPU_TURNS_H
#define RIGEL_CPU_TURNS_H

#include "sched/cpu_queues.h"

typedef void turn_job(struct cpu_worker *worker, struct task *task);

/* Starts the first thread of each worker. `work` runs tasks until the worker is SUMMONED_FOR_TURN
 * or stops. For the thread that starts Rigel, as is turns_stop. */
rigel_status turns_start(turn_job *work);
void turns_stop(void);

/* How many of the worker's threads have lent the turn, and not got it back. */
int turns_lent(const struct cpu_worker *worker);

/* Passes the turn to a thread that wants it back, or else to one that runs other tasks. False if no
 * thread can be started. */
bool turn_lend(struct cpu_worker *worker);
/* For a thread that has lent the turn: waits until it has it again. */
void turn_take_back(struct cpu_worker *worker);

/* Runs the job of a team's leader on a thread that is bound to the team's cores, and waits for it.
 */
void turn_run_for_team(struct cpu_worker *leader, turn_job *job, struct task *task);

#endif
