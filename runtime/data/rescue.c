#include "data/rescue.h"

#include "data/memory.h"
#include "data/replica.h"
#include "data/snapshot.h"
#include "data/transfer.h"

#include <stdlib.h>

enum {
    /* The limit for data without a buffer of the program's, which is seldom wanted and may be
     * huge. */
    MOST_TEMPORARY_BYTES = 1 << 30
};

/* One block that is being saved. */
struct rescue {
    struct rescue *next;
    struct replica *replica; /* pinned */
    struct stamp writer;     /* at the time of listing, to detect a later write */
    void *copy;
};

static bool has_transfers(const struct device *device) {
    EACH_REPLICA (replica, device)
        if (replica->handle->replica_set->transfers || replica->block->leaving)
            return true;
    return false;
}

static struct stamp last_writer(const struct replica *replica) {
    const struct regions *regions = regions_of(replica->handle);
    return regions ? regions->last_writer : replica->handle->replica_set->writer;
}

static bool has_what_the_host_lacks(const struct replica *replica) {
    const struct handle *handle = replica->handle;
    if (!replica->valid || !regions_of(handle))
        return replica->valid && !handle->home.valid && !handle->poison;
    struct box box = replica_box(replica);
    EACH_REGION (region, regions_of(handle), &box)
        if (region_holder(region, replica) && !region_holder_on(region, NULL) && !region->poison)
            return true;
    return false;
}

static struct rescue *list_blocks(struct device *device) {
    struct rescue *first = NULL;
    size_t temporary = 0;
    lock_take(&data_lock);
    while (has_transfers(device)) { /* a write-back that has begun must end while CUDA lasts */
        transfers_queue_suspended();
        lock_drop(&data_lock);
        clock_sleep(100 * MICROSECOND);
        lock_take(&data_lock);
    }
    EACH_REPLICA (replica, device) {
        struct handle *handle = replica->handle;
        if (!has_what_the_host_lacks(replica) || !replica->block->bytes ||
            !stamp_is_retired(last_writer(replica)))
            continue;
        bool is_temporary = !handle_keeps_last_value(handle_root(handle_origin(handle)));
        bool fits = !is_temporary || temporary + replica->block->bytes <= MOST_TEMPORARY_BYTES;
        struct rescue *rescue = fits ? malloc(sizeof *rescue) : NULL;
        if (!rescue)
            continue;
        temporary += is_temporary ? replica->block->bytes : 0;
        replica->pins++;
        *rescue = (struct rescue){first, replica, last_writer(replica), NULL};
        first = rescue;
    }
    lock_drop(&data_lock);
    return first;
}

static void *copy_of(struct device *device, const struct block *block) {
    struct snapshot snapshot = {shape_of_vector(block->ptr, block->bytes, 1), device, LANE_GUEST,
                                NULL};
    if (snapshot_take(&snapshot) == RIGEL_OK)
        return snapshot.copy;
    free(snapshot.copy);
    return NULL;
}

struct rescue *rescue_begin(struct device *device) {
    if (device_enter(device))
        return NULL;
    struct rescue *first = list_blocks(device);
    for (struct rescue *rescue = first; rescue; rescue = rescue->next)
        rescue->copy = copy_of(device, rescue->replica->block);
    device_leave(device);
    return first;
}

void rescue_commit(struct rescue *first) {
    LOCK_SCOPE(&data_lock);
    for (struct rescue *rescue = first; rescue; rescue = rescue->next) {
        struct replica *replica = rescue->replica;
        struct stamp writer = last_writer(replica);
        if (!rescue->copy || replica->pins > 1 || writer.stream != rescue->writer.stream ||
            writer.ticket != rescue->writer.ticket)
            continue;
        replica->block->ptr = rescue->copy;
        replica->block->is_rescued = true;
        rescue->copy = NULL;
        if (handle_custom(replica->handle))
            custom_move(replica);
    }
}

void rescue_end(struct rescue *first) {
    for (struct rescue *rescue; (rescue = first);) {
        first = rescue->next;
        lock_take(&data_lock);
        memory_unpin(rescue->replica);
        lock_drop(&data_lock);
        free(rescue->copy);
        free(rescue);
    }
}
