/* The file behind RIGEL_TRACE or RIGEL_GRAPH. It gets whole records, and a regular file is complete
 * after every write. While Rigel runs, only the flusher of trace/buffer.c writes to it, so it has
 * no lock. */
#ifndef RIGEL_TRACE_OUTPUT_H
#define RIGEL_TRACE_OUTPUT_H

#include "base/compiler.h"

#include <rigel.h>

#include <limits.h>
#include <sys/types.h>

struct output {
    const char *setting; /* the setting that names the file, for messages */
    const char *ending;  /* follows the last record, and is overwritten by the next */

    atomic_bool has_gap; /* set by a thread that had no memory for a record */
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

/* Appends records. If the write fails or `has_gap` is set, prints that and seals the file. */
void output_write(struct output *output, const void *bytes, size_t count);

/* Makes later writes do nothing. A pipe, which cannot be overwritten, gets its ending only now. */
void output_seal(struct output *output);

void output_close(struct output *output);

#endif
