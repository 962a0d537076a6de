/* Makes a task's `done` and `signals` mean the same on every rank. The rank that runs the task
 * sends its outcome to each of the others, and that completes their events.
 *
 * The replicated thread numbers those messages at submit, so that all ranks agree on their order.
 * The task's callback posts them later, on any thread. They are sent even if the task is refused.
 *
 * rigel_wait_all does not return the failure of a task in a scope, and only one rank's scope has
 * the task. So the same callback keeps that failure for rigel_mpi_wait_all.
 */
#ifndef RIGEL_MPI_OUTCOMES_H
#define RIGEL_MPI_OUTCOMES_H

#include "history.h"

/* Whether the task has events to complete on other ranks. Ranks that prune may never see it. */
bool outcome_travels(const rigel_task *task, int rank);

/* Whether the rank that runs the task must submit it with outcome_submit. */
bool outcome_is_needed(const rigel_task *task, int rank);

/* On the rank that runs the task: submits it, and sees that the others learn its outcome. */
rigel_status outcome_submit(const rigel_task *task, const struct step *step);

/* On the other ranks: posts the receive that completes the task's events. */
void outcome_expect(const rigel_task *task, const struct step *step);

#endif
