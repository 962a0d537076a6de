/* A file that several threads add whole records to, and that is complete after every write. */
#ifndef RIGEL_TRACE_OUTPUT_H
#define RIGEL_TRACE_OUTPUT_H

#include "base/lock.h"

#include <rigel.h>

#include <limits.h>
#include <sys/types.h>

struct output {
    const char *setting; /* the variable that names it */
    const char *ending;  /* follows the last record, and is overwritten by the next */

    /* Covers the rest. It is held while writing, but a signal handler could not take a mutex. */
    struct lock lock;
    bool is_open, is_regular;
    bool is_sealed; /* takes nothing more */
    int descriptor;
    off_t length;        /* without the ending */
    char path[PATH_MAX]; /* outlives the run, so that the next one adds to the file */
};

/* This process's number in its job, as a launcher gave it; -1 if there is none. */
int output_rank(void);

/* `pattern` may hold %p, %r, %h and %%. */
rigel_status output_open(struct output *output, const char *pattern);

/* Writes the first record. */
rigel_status output_begin(struct output *output, const void *bytes, size_t count);

/* A failure is reported, and seals the file. Lock held. */
void output_write(struct output *output, const void *bytes, size_t count);

/* Lock held. Safe in a signal handler. */
void output_seal(struct output *output);

void output_close(struct output *output);

#endif
