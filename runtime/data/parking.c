#include "data/parking.h"

#include <stdlib.h>

struct lot {
    struct parked *first;
    uint64_t earliest; /* ticket; spares most retirements the walk */
};

static struct lot *lots; /* by stream id */

rigel_status parking_open(void) {
    lots = calloc((size_t)devices.stream_count + 1, sizeof *lots);
    return lots ? RIGEL_OK : fail(RIGEL_ENOMEM, "out of memory for the streams' books");
}

void parking_close(void) {
    free(lots);
    lots = NULL;
}

bool park_until_retired(struct stamp stamp, struct parked *parked) {
    assert_held(&data_lock);
    if (stamp_is_retired(stamp))
        return false;
    struct lot *lot = &lots[stamp.stream->id];
    lot->earliest = lot->first ? MIN(lot->earliest, stamp.ticket) : stamp.ticket;
    *parked = (struct parked){.next = lot->first, .ticket = stamp.ticket};
    lot->first = parked;
    return true;
}

struct parked *parking_retire(struct stamp stamp) {
    assert_held(&data_lock);
    store_release(&stamp.stream->retired, stamp.ticket);
    struct lot *lot = &lots[stamp.stream->id];
    if (!lot->first || lot->earliest > stamp.ticket)
        return NULL;
    struct parked *woken = NULL;
    lot->earliest = UINT64_MAX;
    for (struct parked **link = &lot->first, *parked; (parked = *link);) {
        if (parked->ticket > stamp.ticket) {
            lot->earliest = MIN(lot->earliest, parked->ticket);
            link = &parked->next;
        } else {
            *link = parked->next;
            parked->next = woken;
            woken = parked;
        }
    }
    return woken;
}

struct parked *parked_on(const struct stream *stream) {
    assert_held(&data_lock);
    return lots[stream->id].first;
}
