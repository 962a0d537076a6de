/* Where a node comes from, and what its code takes over from the thread that submitted it. Nodes
 * share these records, which last until shutdown. All of this needs the graph lock. */
#ifndef RIGEL_GRAPH_SUBMITTER_H
#define RIGEL_GRAPH_SUBMITTER_H

#include "base/fp_mode.h"
#include "base/loader.h"
#include "base/thread.h"

struct submitter {
    const char *given_file; /* the program's own string, which may go with its library */
    uint64_t thread_state;  /* the next three, for a quick comparison */
    uint32_t fp_mode;
    uint16_t user;    /* see api/users.h */
    bool is_nested;   /* a body or a callback, of which there may be no end */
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

/* NULL without memory. */
const struct submitter *submitter_find(const char *file, uint64_t thread_state);

/* The record for a call that this thread makes from `file`; NULL without memory. */
static inline const struct submitter *submitter_here(const char *file) {
    uint64_t state =
        fp_mode_get() | (uint64_t)this_thread.user << 32 | (uint64_t)this_thread.is_ours << 48;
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

/* Another library may come to have other names at those addresses. */
void submitters_forget(struct loaded_range unloaded);
void submitters_close(void);

/* Before a node's body or callback runs on one of Rigel's threads. Needs no lock. */
static inline void submitter_impersonate(const struct submitter *submitter) {
    if (unlikely(fp_mode_get() != submitter->fp_mode))
        fp_mode_set(submitter->fp_mode);
    this_thread.user = submitter->user;
    thread_take_program_signals();
}

#endif
