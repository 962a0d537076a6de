/* Where a node comes from, and what its code takes over from the thread that submitted it. Nodes
 * share these records, which last until shutdown. All of this needs the graph lock. */
#ifndef RIGEL_GRAPH_SUBMITTER_H
#define RIGEL_GRAPH_SUBMITTER_H

#include "base/fp_mode.h"
#include "base/loader.h"
#include "base/thread.h"

struct submitter {
    const char *given_file; /* the program's own string, which may go with its library */
    uint64_t thread_state;  /* the next three fields packed, for a quick comparison */
    uint32_t fp_mode;
    uint16_t user;    /* see api/users.h */
    bool is_nested;   /* submitted by a body or a callback, which may go on for ever */
    const char *file; /* Rigel's copy, one for each name; or NULL */
    struct submitter *next_in_bucket, *next;
};

enum {
    SUBMITTER_BUCKETS = 512
};

extern struct submitter *submitter_buckets[SUBMITTER_BUCKETS];

static inline struct submitter **submitter_bucket(const char *file) {
    return &submitter_buckets[((uintptr_t)file * 0x9e3779b97f4a7c15U >> 32) % SUBMITTER_BUCKETS];
}

/* The slow path of submitter_here: finds or makes the record. NULL without memory. */
const struct submitter *submitter_find(const char *file, uint64_t thread_state);

static inline uint64_t submitter_state(const struct caller *caller) {
    return fp_mode_get() | (uint64_t)caller->user << 32 | (uint64_t)caller->is_ours << 48;
}

/* As submitter_here, but NULL if the record has yet to be made. The lock of a shard is enough. */
static inline const struct submitter *submitter_look_up(const char *file,
                                                        const struct caller *caller) {
    uint64_t state = submitter_state(caller);
    const struct submitter *found = *submitter_bucket(file);
    while (found && unlikely(found->given_file != file || found->thread_state != state))
        found = found->next_in_bucket;
    return found;
}

/* The record for a call that this thread makes from `file`; NULL without memory. */
static inline const struct submitter *submitter_here(const char *file) {
    uint64_t state = submitter_state(&this_thread);
    const struct submitter *first = *submitter_bucket(file);
    return likely(first && first->given_file == file && first->thread_state == state)
               ? first
               : submitter_find(file, state);
}

/* Rigel's own copy of a file's name. Without memory it is NULL, which reads as an unknown line. */
static inline const char *submitter_keep_file(const char *file) {
    const struct submitter *submitter = submitter_here(file);
    return submitter ? submitter->file : NULL;
}

/* Stops finding records by the addresses of names in an unloaded library, since another library may
 * come to have other names there. */
void submitters_forget(struct loaded_range unloaded);
void submitters_close(void);

/* Gives one of Rigel's threads the submitter's floating-point mode and user, and unblocks the
 * program's signals, before it runs a node's body or callback. Needs no lock. */
static inline void submitter_impersonate(const struct submitter *submitter, struct caller *caller) {
    if (unlikely(fp_mode_get() != submitter->fp_mode))
        fp_mode_set(submitter->fp_mode);
    caller->user = submitter->user;
    thread_take_program_signals(caller);
}

#endif
