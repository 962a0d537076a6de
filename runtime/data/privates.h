/* Each worker's own copy of a handle, for scratch space and for reductions. A private copy is a
 * handle like any other, in no table, so it is allocated, moved and evicted like one. */
#ifndef RIGEL_DATA_PRIVATES_H
#define RIGEL_DATA_PRIVATES_H

#include "data/handle.h"
#include "device/workers.h"

struct reduction {
    rigel_identity *identity;
    rigel_combine *combine;
    void *arg;
};

struct privates {
    struct reduction reduction; /* set once, under the graph lock */
    atomic_bool is_unloaded;    /* the library that has its functions */
    struct operand *merged;     /* room for a merge's operands */
    struct private_copy {
        _Atomic(struct handle *) handle;
        atomic_bool contributed; /* a partial result is otherwise the identity */
    } copies[];                  /* partial results by worker, then scratch space by worker */
};

/* Readies the handle for private copies; NULL with a message if it cannot have them. Graph lock. */
struct privates *privates_open(struct handle *handle);

/* NULL unless it has been readied. */
static inline struct privates *privates_of(const struct handle *handle) {
    return handle->features ? handle->features->privates : NULL;
}

/* These iterate over the copies, some of which are NULL. */

static inline size_t privates_count(const struct handle *handle) {
    return privates_of(handle) ? 2 * (size_t)worker_count() : 0;
}

static inline struct handle *privates_at(const struct handle *handle, size_t index) {
    return load_acquire(&privates_of(handle)->copies[index].handle);
}

#endif
