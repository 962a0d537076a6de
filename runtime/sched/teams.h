/* Gathers the workers for a task that has asked for several cores. Any thread may call this, and
 * the module has a lock of its own.
 *
 * Tasks get their workers strictly in the order of priority and submission, so a small team never
 * starves a large one. The workers are summoned, and each comes when it is between two tasks. The
 * first of them leads: it runs the task once all have come, while the others stand by. */
#ifndef RIGEL_SCHED_TEAMS_H
#define RIGEL_SCHED_TEAMS_H

#include "sched/cpu_queues.h"

rigel_status teams_open(void);

/* Queues a task whose data is on the host. */
void teams_request(struct task *task);

/* Queues a task again whose leader has dismissed its team to wait for children. It keeps its
 * leader, gets as many workers as before, and goes before the tasks that have not begun. */
void teams_request_again(struct task *task, const struct cpu_worker *leader);

/* For a worker that is SUMMONED_FOR_TEAM. It returns the task that it is to lead, once the team is
 * complete; or NULL, once it has been dismissed. */
struct task *teams_attend(struct cpu_worker *worker);

/* For a leader whose body is about to start or go on: the trace and the statistics count the others
 * as busy with it, until they are dismissed. */
void teams_observe(const struct cpu_worker *leader);

/* Lets the workers of the team that this one is in go. If the team was still gathering, its task is
 * queued again. Does nothing for a worker without a team. */
void teams_dismiss(const struct cpu_worker *member);

/* The same, but only for the team that is running that task. */
void teams_end(const struct cpu_worker *leader, const struct task *task);

/* Whether the worker is summoned to lead a task that is no descendant of the frame. */
bool teams_would_lead_stranger(const struct cpu_worker *worker, const struct frame *frame);

/* For the leader's thread: whether that worker is in its team. */
bool teams_has_member(int worker, const void *leader);

/* A task whose workers are all stuck in tasks that timed out, or NULL. */
struct task *teams_take_stranded(void);

#endif
