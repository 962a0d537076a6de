/* What every file of the StarPU layer includes, and the place to start reading.
 *
 * The layer turns StarPU's calls into calls of Rigel's public API. It has no thread of its own: its
 * code runs on the program's threads, and on Rigel's as a task body or a callback. A folder uses
 * only those below it:
 *
 *   .        init and shutdown, acquires, entry points without a site, hooks for StarPU-MPI
 *   tasks/   codelets, submitting, running, tags and dependencies
 *   data/    handles, interfaces, partitions, access without sequential consistency
 *   base/    state, reports, workers and small helpers
 *
 * A task goes through tasks/insert.c (or task_submit.c), placement.c and submit.c into Rigel, which
 * later calls tasks/body.c.
 *
 * Words:
 * - A site is the name, file and line of the StarPU call that a report is about.
 * - A body is the function that Rigel calls to run a task. One that "returns as a body does" gives
 *   0, or the result of rigel_fail.
 * - A hold is what an acquire grants, until the release.
 * - Rigel's order is the order that Rigel infers from the accesses of tasks and holds.
 * - An access is loose if sequential consistency is off for its handle, and it bypasses if that is
 *   off for its task. See RIGEL_LOOSE and RIGEL_BYPASS in rigel/ext.h.
 * - "Rigel's message" is this thread's rigel_error_message().
 *
 * Lock order: a job's lock, then the sync points' lock; a handle's lock, then the lock of
 * data/memory.c. data/guard.c has locks of its own, under which it takes none of these. None of
 * them is held across a call that can wait for a task. */
#ifndef RIGEL_STARPU_BASE_LAYER_H
#define RIGEL_STARPU_BASE_LAYER_H

#include "../../common/memory.h"
#include "base/report.h"

#endif
