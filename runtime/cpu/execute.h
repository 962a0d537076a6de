/* Runs nodes on the host: bodies, the callbacks of holds, and internal tasks. CPU workers call
 * this, and so does the watchdog, to fail what stuck workers have left. The caller owns the node
 * and holds no lock. While a worker is in the program's code, its `running` shows the node. */
#ifndef RIGEL_CPU_EXECUTE_H
#define RIGEL_CPU_EXECUTE_H

#include "sched/cpu_queues.h"

/* Runs the task, and then each successor that the worker may keep. */
void execute_chain(struct cpu_worker *worker, struct task *task);

/* Answers SUMMONED_FOR_TEAM. Says whether the worker now leads the team of `own`, which may be
 * NULL. */
bool execute_in_team(struct cpu_worker *worker, const struct task *own);

/* For a body, on any thread: waits until at most `most` children are pending. A worker runs their
 * descendants meanwhile. With 0, their results are then in the body's buffers. */
void execute_children(struct frame *frame, struct caller *caller, int64_t most);

/* Fails the task whose body called pthread_exit inside execute_chain. */
void execute_after_exit(struct cpu_worker *worker);
/* Runs, parks or fails any host node. If `worker` is NULL, a task must have a cause already. */
void execute_node(struct cpu_worker *worker, struct task *task);

#endif
