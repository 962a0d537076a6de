/* Each worker's own copy of a handle, for scratch space and for reductions. A private copy is a
 * handle like any other, in no table, so it is allocated, moved and evicted like one. The table of
 * copies is made under the graph lock, and privates_assign fills it without a lock. */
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
    atomic_bool is_unloaded;    /* the library with the reduction's functions is gone */
    struct operand *merged;     /* room for a merge's operands */
    struct private_copy {
        _Atomic(struct handle *) handle;
        atomic_bool contributed; /* since the last merge; if not, the copy holds the identity */
    } copies[];                  /* partial results by worker, then scratch space by worker */
};

/* Readies the handle for private copies; NULL with a message if it cannot have them. Graph lock. */
struct privates *privates_open(struct handle *handle);

/* NULL until privates_open has been called for the handle. */
static inline struct privates *privates_of(const struct handle *handle) {
    return handle->features ? handle->features->privates : NULL;
}

/* For iterating over the copies, some of which are NULL. */

static inline size_t privates_count(const struct handle *handle) {
    return privates_of(handle) ? 2 * (size_t)worker_count() : 0;
}

static inline struct handle *privates_at(const struct handle *handle, size_t index) {
    return load_acquire(&privates_of(handle)->copies[index].handle);
}

#endif
