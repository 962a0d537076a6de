/* Samples what every worker runs, on two threads: one reports stalls and makes dumps, and the other
 * enforces time limits. Looking makes no driver call and needs no lock that is held across one, so
 * a stall is reported even when everything else is stuck. */
#ifndef RIGEL_WATCH_WATCHDOG_H
#define RIGEL_WATCH_WATCHDOG_H

#include "graph/codelet.h"

/* Starts the stall reports and installs RIGEL_DUMP_SIGNAL's handler. */
rigel_status watchdog_start(void);
void watchdog_stop(void);

/* Makes sure that a time limit this short is enforced. That takes a thread of its own, since
 * failing a task runs its callback. */
rigel_status watchdog_enforce(nanos limit);

#endif
