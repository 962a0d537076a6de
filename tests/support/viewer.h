/* Reads a trace by Perfetto's rules, sharing no code with Rigel: events are sorted by time, slices
 * nest on their track, and an arrow joins consecutive slices with the same flow id. Anything that
 * Perfetto would drop or take for an error fails the test. */
#ifndef RIGEL_TESTS_VIEWER_H
#define RIGEL_TESTS_VIEWER_H

#include "support/codelets.h"
#include "support/shell.h"

struct slice {
    const char *lane, *category, *name;
    char *notes; /* "site=main.c:3;serial=5;0 read=x;" */
    uint64_t serial;
    int64_t begin, end; /* `end` is 0 if it did not */
    struct slice *parent;
};

struct arrow {
    const struct slice *from, *to;
};

/* Of the last call to view. */
extern struct viewer {
    const char *process; /* the last one's name */
    size_t process_count;
    struct slice *slices; /* by their begins, without the instants that start arrows */
    size_t slice_count;
    struct arrow *arrows;
    size_t arrow_count;
} viewer;

void view(const char *path);

/* The name of the lane that Perfetto shows in that place, from 1, among those sorted by rank. */
const char *lane_at_rank(uint64_t rank);

/* NULL matches any lane or name. Launches, and the slices of a worker that is occupied with another
 * lane's task, count only on a lane that is asked for. */
size_t count_slices(const char *lane, const char *name);
const struct slice *nth_slice(const char *lane, const char *name, size_t index);
const struct slice *only_slice(const char *name);

bool has_arrow(const struct slice *from, const struct slice *to);

/* A codelet that does nothing. */
#define NAMED(text) (&(rigel_codelet){.name = (text), .cpu = nothing.cpu})

#endif
