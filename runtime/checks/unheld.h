/* RIGEL_CHECK=holds: catches a program that touches a registered buffer without a hold, where on a
 * GPU it would read stale data or its write would be lost.
 *
 * When a wait returns, each idle buffer that tasks have written is put aside and filled with NaNs,
 * and its whole pages are protected. A buffer that tasks only read is compared with a copy instead.
 * The next access restores the buffer, and poisons the handle if it was touched.
 *
 * A watch costs a copy of the whole, so after an access to a piece it begins only at a wait.
 *
 * All of this needs the graph lock.
 */
#ifndef RIGEL_CHECKS_UNHELD_H
#define RIGEL_CHECKS_UNHELD_H

#include "graph/order.h"

/* Restores the buffer for a new access. Call it before any node of that access can run. */
void unheld_note_access(struct handle *handle, enum task_kind kind, unsigned mode);
/* Whether the check has to wait for the handle's data to leave the devices. */
bool unheld_needs_only_copy(const struct handle *handle);
/* Starts to watch the buffers that have become idle, as a wait or a release returns. */
void unheld_watch_idle(void);
/* Restores the buffers that overlap a new handle, or all for NULL. */
void unheld_restore(struct handle *overlapped);

/* These two install and remove the handler of SIGSEGV, and need no lock. */
rigel_status unheld_open(void);
void unheld_close(void);

#endif
