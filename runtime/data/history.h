/* What a trace, a drawn graph and the statistics remember of a handle. It exists only with one of
 * those settings, and then lies behind the handle's features. */
#ifndef RIGEL_DATA_HISTORY_H
#define RIGEL_DATA_HISTORY_H

#include "base/last_uses.h"
#include "base/settings.h"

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
    LINE_ALIGNED struct last_uses drawn;
    uint64_t drawn_readers[DRAWN_READERS + 1];
};

static inline bool history_is_kept(void) {
    return settings.trace || settings.graph || settings.stats;
}

#endif
