/* The two threads that keep host memory within its limit: the pager and the reader. They take the
 * steps of data/spilling.h. The pager also finds out when a claim waits in vain, and fails it.
 *
 * They run only where a claim could have to wait: under a limit, or once a handle has a file. */
#ifndef RIGEL_ENGINE_PAGER_H
#define RIGEL_ENGINE_PAGER_H

#include <rigel.h>

/* Reads the limit, opens the spill file, and starts the threads that those need. */
rigel_status pager_open(void);
void pager_close(void);

/* See rigel_set_spill_dir. */
rigel_status pager_spill_to(const char *folder, uint64_t most_bytes);

/* Starts both threads, unless they run. For any thread, with no lock held. */
rigel_status pager_start(void);

#endif
