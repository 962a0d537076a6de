/* Taking the guard for a hold that Rigel has granted in main memory. The hold is complete when it
 * has the guard and main memory has the last write. If a device wrote while it waited, it drops the
 * guard, fetches the data and tries again. See guard.h and refresh.h.
 *
 * This runs on the thread that acquires, or in callbacks on Rigel's threads. It has no shared
 * state. */
#ifndef RIGEL_STARPU_DATA_HOLD_GUARD_H
#define RIGEL_STARPU_DATA_HOLD_GUARD_H

#include "data/guard.h"

/* Waits for the guard, on a thread of the program's. */
void hold_take_guard(call_site site, struct operand hold);

/* Calls `taken` once the hold has its guard: at once, or later on one of Rigel's threads. The site
 * must last that long. */
void hold_take_guard_async(call_site site, struct operand hold, rigel_callback *taken, void *arg);

/* Ends one of the handle's holds, or only its right to write. Does nothing if it has none. */
void hold_drop_guard(data_record *handle, bool ends);

#endif
