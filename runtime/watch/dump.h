#ifndef RIGEL_WATCH_DUMP_H
#define RIGEL_WATCH_DUMP_H

/* Prints what runs, what is pending and who waits, whatever the log level. No lock held. */
void dump_pending(void);

#endif
