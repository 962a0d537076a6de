/* The report of rigel_dump and RIGEL_DUMP_SIGNAL, made on the calling thread or by the watchdog. It
 * holds a lock for one page at a time, so the pages may show different moments. */
#ifndef RIGEL_WATCH_DUMP_H
#define RIGEL_WATCH_DUMP_H

/* Prints what runs, what is pending and who waits, whatever the log level. No lock held. */
void dump_pending(void);

#endif
