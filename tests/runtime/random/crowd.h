/* Program threads submit in shards only once they have often met at the graph lock, which a small
 * or busy machine seldom lets them. */
#ifndef RIGEL_TESTS_CROWD_H
#define RIGEL_TESTS_CROWD_H

#include "api/shard_submit.h"

static inline void submit_as_in_a_crowd(void) {
    while (!this_thread.shard.score)
        shard_note_collision(&this_thread);
}

#endif
