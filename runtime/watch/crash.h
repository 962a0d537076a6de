/* When the process crashes, says which task did it and closes the trace. The handler runs on the
 * thread that crashed, and then lets the signal take its course. A signal that the program or
 * another library handles is left alone. */
#ifndef RIGEL_WATCH_CRASH_H
#define RIGEL_WATCH_CRASH_H

#include <rigel.h>

rigel_status crash_handlers_open(void);
void crash_handlers_close(void);

#endif
