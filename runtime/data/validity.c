#include "data/validity.h"

#include "data/transfer.h"

/* ---- Conflicts ------------------------------------------------------------------------------- */

static struct stamp stamp_in_the_way(struct stamp writer, const uint64_t *last_use, unsigned mode,
                                     const struct device *own) {
    if (!stamp_is_retired(writer) && writer.stream->device != own)
        return writer;
    for (int id = 0; (mode & RIGEL_WRITE) && id < devices.stream_count; id++) {
        struct stamp use = {devices.streams[id], last_use[id]};
        if (!stamp_is_retired(use) && use.stream->device != own)
            return use;
    }
    return (struct stamp){0};
}

static struct obstacle obstacle_on(struct handle *handle, unsigned mode, const struct device *own) {
    const struct replica_set *set = handle->replica_set;
    if (!set)
        return (struct obstacle){0};
    return (struct obstacle){stamp_in_the_way(set->writer, set->last_use, mode, own),
                             (mode & RIGEL_WRITE) && set->transfers ? handle : NULL};
}

struct obstacle find_own_obstacle(struct handle *handle) {
    return obstacle_on(handle, RIGEL_WRITE, NULL);
}

/* Poison can be judged only once the last writer has retired, even on the same device: that writer
 * may heal it, or be what it came from. */
struct obstacle find_obstacle(const struct operand *operand, const struct device *own) {
    struct handle *handle = operand->handle;
    const struct regions *regions = regions_of(handle);
    struct obstacle found = {0};
    if (!operand->mode)
        return found;
    if (own && (operand->mode & RIGEL_READ) && poison_of(handle))
        own = NULL;
    if (!regions)
        return obstacle_on(handle, operand->mode, own);
    EACH_REGION_OF (region, handle) {
        found.stamp = stamp_in_the_way(region->writer, region_last_use(region), operand->mode, own);
        if (found.stamp.stream)
            break;
        EACH_HOLDER (holder, region)
            if (holder->transfer && (operand->mode & RIGEL_WRITE))
                found.in_transit = holder->transfer->handle;
    }
    return found;
}

struct stamp find_user_of_stale(const struct operand *operand, const struct device *device) {
    const struct replica_set *set = operand->handle->replica_set;
    if (!set || !(operand->mode & RIGEL_READ) || regions_of(operand->handle) ||
        set->replicas[device->index].valid)
        return (struct stamp){0};
    for (int i = 0; i < device->stream_count; i++) {
        struct stamp use = {&device->streams[i], set->last_use[device->streams[i].id]};
        if (!stamp_is_retired(use))
            return use;
    }
    return (struct stamp){0};
}

static void wait_for(struct stamp stamp, const struct device *device, uint64_t *waits) {
    if (stamp.stream && stamp.stream->device == device)
        waits[stamp.stream->index] = MAX(waits[stamp.stream->index], stamp.ticket);
}

/* A read follows the last writer, and a write every stream's last use. */
static void wait_for_uses(struct stamp writer, const uint64_t *last_use, unsigned mode,
                          const struct device *device, uint64_t *waits) {
    wait_for(writer, device, waits);
    if (!(mode & RIGEL_WRITE))
        return;
    last_use += device->streams->id; /* a device's streams have consecutive ids */
    for (int i = 0; i < device->stream_count; i++)
        waits[i] = MAX(waits[i], last_use[i]);
}

bool gather_waits(const struct operand *operand, const struct replica *target, uint64_t *waits) {
    const struct handle *handle = operand->handle;
    const struct device *device = target->device;
    bool reads = operand->mode & RIGEL_READ, is_ready = true;
    if (likely(!regions_of(handle))) {
        const struct replica_set *set = handle->replica_set;
        wait_for_uses(set->writer, set->last_use, operand->mode, device, waits);
        return (target->valid || !reads) && !set->transfers && !handle->poison;
    }
    EACH_REGION_OF (region, handle) {
        const struct holder *own = NULL;
        EACH_HOLDER (holder, region) {
            own = holder->replica == target ? holder : own;
            is_ready &= !holder->transfer;
        }
        is_ready &= (own || !reads) && !region->poison;
        /* The copy into the target may overwrite an unlisted one that is being read. */
        unsigned mode = !own && region->has_unlisted_copy ? RIGEL_WRITE : operand->mode;
        wait_for_uses(region->writer, region_last_use(region), mode, device, waits);
        const struct holder *source = own ? own : region_holder_on(region, device);
        if (source)
            wait_for(source->filled_by, device, waits);
    }
    return is_ready;
}

/* ---- Fetching -------------------------------------------------------------------------------- */

static rigel_status lacks_contents(const struct fetch *fetch) {
    return fetch->is_lenient ? RIGEL_OK
                             : fail(RIGEL_EINVAL,
                                    "%s has no contents: the write that should have come first was "
                                    "withdrawn, or has not run",
                                    handle_label(fetch->handle).chars);
}

static rigel_status fetch_all(struct fetch *fetch) {
    struct handle *handle = fetch->handle;
    struct replica *target = fetch->target, *source = handle->home.valid ? &handle->home : NULL;
    if (target->valid || handle->poison)
        return RIGEL_OK;
    for (int i = 0; !source && handle->replica_set && i < devices.count; i++)
        if (handle->replica_set->replicas[i].valid)
            source = &handle->replica_set->replicas[i];
    if (!source && !target->arriving)
        return lacks_contents(fetch);
    if (!target->arriving && !transfer_is_direct(target, source))
        target = &handle->home;
    fetch->in_transit = handle;
    if (target->arriving)
        return RIGEL_OK;
    target->outdated = false;
    return transfer_start((struct transfer){.target = target,
                                            .source = source,
                                            .handle = handle,
                                            .box = handle_box(handle),
                                            .priority = fetch->priority},
                          &target->arriving);
}

/* The holder to transfer from: on the target's own device, or else the host, or else any. */
static struct replica *choose_source(struct region *region, const struct replica *target) {
    struct replica *best = NULL;
    EACH_HOLDER (holder, region) {
        struct replica *replica = holder->replica;
        if (holder->transfer || !stamp_is_retired(holder->filled_by))
            continue;
        if (replica->device == target->device)
            return replica;
        if (!best || !replica->device)
            best = replica;
    }
    return best;
}

/* The region lies inside the handle's box. */
static rigel_status fetch_region(struct fetch *fetch, struct region *region) {
    struct replica *target = fetch->target;
    const struct holder *near = region_holder(region, target);
    if (region->poison || (near && !near->transfer))
        return RIGEL_OK;
    near = near ? near : region_holder_on(region, target->device);
    if (near && !near->transfer && fetch->copies)
        return inner_copy_plan(fetch->copies, target, near->replica, &region->node.box);
    struct replica *source = choose_source(region, target);
    if (!near && source && !transfer_is_direct(target, source)) {
        target = &handle_base(fetch->handle)->home;
        near = region_holder(region, target);
    }
    struct transfer *transfer = near ? near->transfer : NULL;
    if (!transfer && !source)
        return lacks_contents(fetch);
    if (!transfer) {
        rigel_status status = transfer_start((struct transfer){.target = target,
                                                               .source = source,
                                                               .handle = fetch->handle,
                                                               .box = region->node.box,
                                                               .priority = fetch->priority},
                                             &transfer);
        if (status)
            return status;
        region_add_holder(region, (struct holder){.replica = target, .transfer = transfer});
    }
    fetch->in_transit = transfer->handle;
    return RIGEL_OK;
}

rigel_status fetch_start(struct fetch *fetch) {
    assert_held(&data_lock);
    struct regions *regions = regions_of(fetch->handle);
    if (!regions)
        return fetch_all(fetch);
    if (regions_are_in(fetch->handle, fetch->target))
        return RIGEL_OK;
    struct box box = handle_box(fetch->handle);
    cell_map_join(&regions->map, &box); /* fewer regions take fewer copies */
    rigel_status status = regions_cut(fetch->handle);
    EACH_REGION (region, regions, &box)
        status = status ? status : fetch_region(fetch, region);
    return status;
}

rigel_status replica_write_back(struct replica *replica) {
    struct handle *base = replica->handle;
    struct fetch fetch = {.handle = base, .target = &base->home, .priority = INT32_MAX};
    const struct regions *regions = regions_of(base);
    if (!regions)
        return fetch_all(&fetch);
    rigel_status status = RIGEL_OK;
    struct box box = replica_box(replica);
    EACH_REGION (region, regions, &box)
        if (!status && region_depends_on(region, replica))
            status = fetch_region(&fetch, region);
    return status;
}

/* ---- The state ------------------------------------------------------------------------------- */

static bool depends_on(struct box_node *region, void *replica) {
    return region_depends_on((struct region *)region, replica);
}

bool replica_is_only_copy(const struct replica *replica) {
    const struct handle *handle = replica->handle;
    if (!replica->valid)
        return false;
    if (regions_of(handle)) {
        struct box box = replica_box(replica);
        return box_tree_search(regions_of(handle)->map.tree, &(struct box_query){.box = &box},
                               depends_on, (void *)(uintptr_t)replica) != NULL;
    }
    if (handle->home.valid || handle->poison || (handle->traits && handle->traits->origin))
        return false;
    for (int i = 0; i < devices.count; i++)
        if (handle->replica_set->replicas[i].valid && devices.at[i] != replica->device)
            return false;
    return true;
}

void note_discard(struct handle *handle) {
    if (unlikely(regions_of(handle))) {
        regions_discard(handle);
        return;
    }
    handle->home.valid = false;
    handle->home.outdated = true;
    for (int i = 0; handle->replica_set && i < devices.count; i++) {
        handle->replica_set->replicas[i].valid = false;
        handle->replica_set->replicas[i].outdated = true;
    }
}

void note_write(struct handle *handle, struct replica *replica, struct stamp writer) {
    if (unlikely(regions_of(handle))) {
        regions_write(handle, replica, writer);
        return;
    }
    note_discard(handle);
    replica->valid = true;
    if (!writer.stream)
        store_release(&handle->plain,
                      !replica->device && !handle->poison && !handle_needs_host_claim(handle));
}

void note_not_plain(struct handle *handle) {
    if (regions_of(handle))
        regions_end_plain(regions_of(handle));
    else if (load_relaxed(&handle->plain))
        store_release(&handle->plain, false);
}

void set_poison(struct handle *handle, struct cause *cause, bool keeps_first) {
    if (unlikely(regions_of(handle))) {
        regions_set_poison(handle, cause, keeps_first);
    } else if (cause != handle->poison && !(keeps_first && handle->poison)) {
        cause_drop(handle->poison);
        handle->poison = cause ? cause_keep(cause) : NULL;
        store_release(&handle->plain, false);
    }
}

bool is_on_host(const struct handle *handle) {
    return regions_of(handle) ? regions_are_in(handle, &handle_base(handle)->home)
                              : handle->home.valid;
}

size_t bytes_missing(struct handle *handle, const struct device *device) {
    if (regions_of(handle))
        return regions_missing(handle, device);
    const struct replica *replica =
        !device || handle->replica_set ? handle_replica(handle, device) : NULL;
    return replica && (replica->valid || replica->arriving) ? 0 : handle_bytes(handle);
}
