/* What a trace, a drawn graph and the statistics remember of a handle. It exists only with one of
 * those settings, and then lies behind the handle's features. */
#ifndef RIGEL_DATA_HISTORY_H
#define RIGEL_DATA_HISTORY_H

#include "base/settings.h"
#include "data/handle.h"

enum {
    FLOWS = 16,
    DRAWN_READERS = 6
};

struct history {
    /* For profile/arrows.c, as nodes run. The graph orders the accesses, but loose ones may race.
     */
    LINE_ALIGNED _Atomic nanos written_at;
    _Atomic nanos read_until;
    _Atomic nanos writer_path, reader_path;
    _Atomic uint32_t writer_lane; /* 0 before the first write */
    _Atomic uint32_t reader_count;
    uint32_t generation; /* the handle's own lies in the submitters' line */
    _Atomic uint8_t width;
    _Atomic uint8_t turns[FLOWS];

    /* For graph/dot.c, as nodes are submitted; graph lock. */
    LINE_ALIGNED uint64_t drawn_writer;
    uint64_t drawn_reader_count;
    uint64_t drawn_readers[DRAWN_READERS];
};

struct features_with_history {
    struct features features;
    struct history history;
};

static inline bool history_is_kept(void) {
    return settings.trace || settings.graph || settings.stats;
}

/* For a handle in the table, which a private copy is not. */
static inline struct history *handle_history(const struct handle *handle) {
    return &((struct features_with_history *)(void *)load_relaxed(&handle->features))->history;
}

/* The handle that the program named. */
static inline struct handle *handle_origin(struct handle *handle) {
    return unlikely(handle->traits) && handle->traits->origin ? handle->traits->origin : handle;
}

#endif
