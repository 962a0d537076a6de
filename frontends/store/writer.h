/* Writing the items of one checkpoint into its file. */
#ifndef RIGEL_STORE_WRITER_H
#define RIGEL_STORE_WRITER_H

#include "draft.h"
#include "skeleton.h"

#include <semaphore.h>
#include <stdatomic.h>

struct writer {
    struct entries entries;
    struct draft draft;
    struct skeleton skeleton;
    atomic_size_t memory_left; /* for copies */
    sem_t turns;               /* at taking an entry */
};

/* For a zeroed writer. The caller then fills `entries` and opens `draft`. */
void writer_init(struct writer *writer, size_t memory);

/* Takes the contents of one entry from `data`, which may change once this returns. As much as the
 * memory allows is copied, and the rest is written. Several threads may each take an entry. */
rigel_status writer_take(struct writer *writer, struct entry *entry, const rigel_buffer *data);

/* The same for plain values. They are always copied, so this never waits for the file. */
rigel_status writer_take_values(struct entry *entry);

/* Once all have been taken: writes what is left, and publishes the file. */
rigel_status writer_finish(struct writer *writer);

/* Removes the file unless it has been published. A second call does nothing. */
void writer_free(struct writer *writer);

#endif
