/* What a trace, a drawn graph and the statistics remember of a handle. It exists only with one of
 * those settings, and then lies behind the handle's features. */
#ifndef RIGEL_DATA_HISTORY_H
#define RIGEL_DATA_HISTORY_H

#include "base/last_uses.h"
#include "base/settings.h"

enum {
    FLOWS = 16,       /* chains of arrows through one handle's accesses in a trace */
    DRAWN_READERS = 6 /* readers that graph/dot.c remembers before it joins them in a point */
};

enum {
    OWED_ARROWS = 16
};

struct history {
    /* For profile/arrows.c, as nodes run. The graph orders the accesses, but loose ones may race,
     * so the fields are atomic. */
    LINE_ALIGNED _Atomic nanos written_at;
    _Atomic nanos read_until;
    _Atomic nanos writer_path, reader_path; /* the critical path up to those accesses */
    _Atomic uint32_t writer_lane;           /* 0 before the first write */
    _Atomic uint32_t reader_count;
    uint32_t generation;   /* a copy: the handle's own is in the submitters' cache line */
    _Atomic uint8_t width; /* how many flows the last writer's slice carries */
    /* How often each flow has been restarted, which goes into its id. */
    _Atomic uint8_t turns[FLOWS];

    /* For graph/dot.c, as nodes are submitted; graph lock. */
    LINE_ALIGNED struct last_uses drawn;
    uint64_t drawn_readers[DRAWN_READERS + 1];

    /* The serials of relatives' nodes, whose arrows a later node draws: see arrows_pass_join. */
    atomic_bool is_owed; /* now or earlier */
    _Atomic uint64_t owed[OWED_ARROWS];
};

static inline bool history_is_kept(void) {
    return settings.trace || settings.graph || settings.stats;
}

#endif
