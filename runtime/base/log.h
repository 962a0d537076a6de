/* Prints lines on stderr, each starting "rigel: ". Any thread may call this, and it takes no
 * lock. */
#ifndef RIGEL_BASE_LOG_H
#define RIGEL_BASE_LOG_H

#include "base/compiler.h"

enum log_level {
    LOG_OFF,     /* as a message's level: output that the user asked for, always printed */
    LOG_ERROR,   /* stalls, lost devices, failures that nobody collected */
    LOG_WARNING, /* the program runs, but not as its author may think */
    LOG_INFO,    /* workers and devices at start */
    LOG_DEBUG    /* every verdict and failure */
};

void log_set_level(enum log_level level);
void log_line(enum log_level level, const char *format, ...) PRINTF(2);

#endif
