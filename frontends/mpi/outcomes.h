/* Makes a task's `done` and `signals` mean the same on every rank. The rank that runs the task
 * sends its outcome to each of the others, and that completes their events.
 *
 * The replicated thread numbers those messages at submit, so that all ranks agree on their order.
 * The task's callback posts them later, on any thread. They are sent even if the task is refused.
 */
#ifndef RIGEL_MPI_OUTCOMES_H
#define RIGEL_MPI_OUTCOMES_H

#include "history.h"

/* Whether the task has events to complete on other ranks. Ranks that prune may never see it. */
bool outcome_travels(const rigel_task *task, int rank);

/* On the rank that runs the task: submits it, and has its outcome sent to the others. */
rigel_status outcome_submit(const rigel_task *task, const struct step *step);

/* On the other ranks: posts the receive that completes the task's events. */
void outcome_expect(const rigel_task *task, const struct step *step);

#endif
