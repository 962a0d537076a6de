#include "data/parking.h"

#include "base/arena.h"

struct waiting_list {
    struct parked *first;
    uint64_t earliest; /* the lowest ticket in the list, which spares most retirements the walk */
};

static struct waiting_list *lists; /* by stream id */

rigel_status parking_open(void) {
    return ARENA_ALLOC(lists, devices.stream_count);
}

bool park_until_retired(struct stamp stamp, struct parked *parked) {
    assert_held(&data_lock);
    if (stamp_is_retired(stamp))
        return false;
    struct waiting_list *list = &lists[stamp.stream->id];
    list->earliest = list->first ? MIN(list->earliest, stamp.ticket) : stamp.ticket;
    *parked = (struct parked){.next = list->first, .ticket = stamp.ticket};
    list->first = parked;
    return true;
}

bool park_behind(struct stamp stamp, struct parked *parked) {
    LOCK_SCOPE(&data_lock);
    return park_until_retired(stamp, parked);
}

struct parked *parking_retire(struct stamp stamp) {
    assert_held(&data_lock);
    /* Pairs with the acquire load in stamp_is_retired, which may be called without the lock. */
    store_release(&stamp.stream->retired, stamp.ticket);
    struct waiting_list *list = &lists[stamp.stream->id];
    if (!list->first || list->earliest > stamp.ticket)
        return NULL;
    struct parked *woken = NULL;
    list->earliest = UINT64_MAX;
    for (struct parked **link = &list->first, *parked; (parked = *link);) {
        if (parked->ticket > stamp.ticket) {
            list->earliest = MIN(list->earliest, parked->ticket);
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
    return lists[stream->id].first;
}
