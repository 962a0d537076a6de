/* The small pieces of memory that a saved task needs besides its data: its argument, what a front
 * end keeps behind that, and the descriptors of custom layouts. They may hold addresses, which mean
 * nothing in another process. So any 8 bytes that are the address of mapped memory are noted, and
 * are made right for the task that runs alone by the first of these rules that applies:
 *
 * 1. An address within a part moves with that part.
 * 2. One that the codelet's first task had in the same place becomes what the first task has there
 *    in the new process. That is the task whose submit makes the codelet known.
 * 3. One in the executable or a library moves with that file.
 * 4. Any other stays as it is, with a warning.
 *
 * A number that only looks like an address is the same in both processes, so rules 2 and 4 leave it
 * alone. A set of parts belongs to one thread. */
#ifndef RIGEL_TASKFILE_PARTS_H
#define RIGEL_TASKFILE_PARTS_H

#include "graph/codelet.h"
#include "taskfile/records.h"

struct part {
    struct phrase what; /* for messages */
    char *bytes;        /* a copy */
    size_t size;
    uintptr_t origin; /* the address that it was copied from */
};

/* Zeroed, it is empty. */
struct parts {
    struct part *at;
    size_t count;
    struct phrase failure; /* why a part is missing; empty if none is */
};

/* Adds a copy of those bytes. NULL after a failure. */
struct part *parts_add(struct parts *parts, const char *what, const void *bytes, size_t size);

/* Adds a task's argument, as its codelet packs it. There is at least one part unless that fails. */
void parts_add_argument(struct parts *parts, const struct codelet *codelet, const rigel_call *call);

void parts_free(struct parts *parts);

/* Writes the parts, and notes of their addresses. `first` has the argument of the codelet's first
 * task. */
void parts_write(const struct parts *parts, const struct parts *first,
                 struct record_writer *writer);

/* The notes of a file, which last as long as its reader. */
struct address_notes {
    const struct address_note *at;
    size_t count;
};

void parts_read(struct parts *parts, struct address_notes *notes, struct record_reader *reader);

/* Applies the rules, and warns of the addresses behind which nothing was saved. */
void parts_relocate(const struct parts *parts, struct address_notes notes,
                    const struct parts *first);

#endif
