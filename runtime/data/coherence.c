#include "data/coherence.h"

#include "data/host_limit.h"
#include "data/parking.h"
#include "data/replica.h"
#include "data/scratch.h"
#include "data/spilling.h"

#include <stdlib.h>

enum {
    NAMES_LISTED = 12
};

static bool reads(const struct operand *operand) {
    return operand->mode & RIGEL_READ;
}

static bool writes(const struct operand *operand) {
    return operand->mode & RIGEL_WRITE;
}

/* Parks on the obstacle, if there is one; says whether. */
static bool park_on(struct obstacle obstacle, struct parked *parked) {
    if (park_until_retired(obstacle.stamp, parked))
        return true;
    if (obstacle.in_transit) {
        parked->next = obstacle.in_transit->replica_set->parked;
        obstacle.in_transit->replica_set->parked = parked;
    }
    return obstacle.in_transit != NULL;
}

/* Parks the claim if something is in its way; says whether. */
static bool must_wait(const struct claim *claim, const struct device *own) {
    for (size_t i = 0; i < claim->count; i++)
        if (park_on(find_obstacle(&claim->operands[i], own), claim->parked))
            return true;
    return false;
}

static void inherit_poison(const struct operand *operands, size_t count, struct cause **cause) {
    for (size_t i = 0; !*cause && i < count; i++) {
        struct cause *poison = reads(&operands[i]) ? poison_of(operands[i].handle) : NULL;
        if (unlikely(poison))
            *cause = cause_keep(poison);
    }
}

/* Gives a claim that would write seized data a cause. Says whether it has any cause. */
static bool is_seized(const struct claim *claim) {
    for (size_t i = 0; !*claim->cause && i < claim->count; i++)
        if (writes(&claim->operands[i]) && handle_root(claim->operands[i].handle)->seizure)
            *claim->cause = cause_keep(handle_root(claim->operands[i].handle)->seizure);
    return *claim->cause != NULL;
}

static bool must_fail(const struct claim *claim) {
    inherit_poison(claim->operands, claim->count, claim->cause);
    return is_seized(claim);
}

static enum claim_result refuse_claim(const struct claim *claim, rigel_status status,
                                      const char *reason) {
    *claim->cause = claim->label_of ? cause_new(status, "%s cannot run: %s",
                                                claim->label_of(claim->parked).chars, reason)
                                    : cause_new(status, "%s", reason);
    return CLAIM_DONE;
}

static enum claim_result fail_claim(const struct claim *claim, rigel_status status) {
    return refuse_claim(claim, status, status_message());
}

/* Where a claim wants its operands: on one device, on the host, or each in the program's own
 * buffer. */
struct destination {
    const struct device *device;
    bool is_own_buffer;
    bool is_lenient; /* these two are as in struct fetch */
    struct inner_copy **copies;
};

static struct replica *replica_at(const struct operand *operand, struct destination destination) {
    struct handle *handle = operand->handle;
    const struct device *home = destination.is_own_buffer ? handle_home_device(handle) : NULL;
    if (home && !device_is_lost(home))
        return handle_replica(handle, home);
    return destination.device ? operand_replica(operand, destination.device)
                              : &handle_base(handle)->home;
}

/* Starts all the copies that the claim needs, and parks it on the last. */
static enum claim_result fetch_inputs(const struct claim *claim, struct destination destination) {
    struct handle *awaited = NULL;
    for (size_t i = 0; i < claim->count; i++) {
        struct handle *handle = claim->operands[i].handle;
        if (!reads(&claim->operands[i]))
            continue;
        struct replica *target = replica_at(&claim->operands[i], destination);
        struct fetch fetch = {handle,
                              target,
                              target->device ? claim->priority : INT32_MAX,
                              destination.is_lenient && regions_of(handle),
                              destination.copies,
                              NULL};
        if (!target->device && handle->replica_set)
            handle->replica_set->speculated = false;
        rigel_status status = fetch_start(&fetch);
        if (status && status != RIGEL_EINVAL && handle->replica_set &&
            handle->replica_set->transfers)
            fetch.in_transit =
                handle; /* their end frees its spare transfer, and room on the host */
        else if (status)
            return fail_claim(claim, status);
        if (fetch.in_transit && !target->device)
            store_relaxed(&handle->recent_uses, 0);
        awaited = fetch.in_transit ? fetch.in_transit : awaited;
    }
    return park_on((struct obstacle){.in_transit = awaited}, claim->parked) ? CLAIM_PARKED
                                                                            : CLAIM_DONE;
}

static struct host_claim *list_needs(const struct claim *claim) {
    struct host_claim *room = host_claim_new(claim->count);
    if (!room)
        return NULL;
    room->parked = claim->parked;
    room->precedence = (struct precedence){claim->depth, claim->priority, claim->serial};
    for (const struct operand *operand = claim->operands; operand < claim->operands + claim->count;
         operand++) {
        if (!operand->mode || !handle_needs_host_claim(operand->handle))
            continue;
        struct host_need *need = &room->needs[room->count++];
        *need = host_need_of(operand->handle, NULL);
        need->writes = writes(operand);
        need->overwrites = claim->may_overwrite && !reads(operand) && !operand->role &&
                           handle_can_be_overwritten(operand->handle);
    }
    return room;
}

/* Gets room for the operands that lie in Rigel's host memory, and their pages from the disk. A task
 * that comes back may be on another worker, with another scratch copy. */
static enum claim_result claim_room(const struct claim *claim) {
    struct host_claim *room = *claim->room;
    if (room && room->cause)
        return refuse_claim(claim, cause_collect(room->cause), cause_message(room->cause));
    if (room)
        host_claim_use(room);
    if (host_claim_is_needless(claim->operands, claim->count, room != NULL))
        return CLAIM_DONE;
    rigel_status status = (room = list_needs(claim)) ? host_claim_make(room, true) : RIGEL_ENOMEM;
    if (status)
        return fail_claim(claim, status);
    *claim->room = room;
    return room->state == ROOM_IN_USE ? CLAIM_DONE : CLAIM_PARKED;
}

void data_leave_host(struct host_claim **room) {
    LOCK_SCOPE(&data_lock);
    host_claim_end(*room);
    *room = NULL;
}

/* Makes the claim's operands current on the host, or in the program's buffers. */
static enum claim_result bring_home(const struct claim *claim, enum host_purpose purpose) {
    struct destination destination = {.is_own_buffer = purpose == TO_MOVE_TO_BUFFERS,
                                      .is_lenient = purpose != TO_USE};
    for (size_t i = 0; i < claim->count; i++) {
        const struct replica *replica = replica_at(&claim->operands[i], destination);
        if (replica->device)
            note_not_plain(claim->operands[i].handle);
        else if (handle_allocate_host(replica->handle))
            return fail_claim(claim, RIGEL_ENOMEM);
    }
    bool touches = purpose == TO_USE && claim->room;
    if ((touches && claim_room(claim) == CLAIM_PARKED) ||
        (!*claim->cause && fetch_inputs(claim, destination) == CLAIM_PARKED))
        return CLAIM_PARKED;

    if (touches && *claim->room && !*claim->cause)
        host_claim_modify(*claim->room);
    for (size_t i = 0; !*claim->cause && i < claim->count; i++) {
        const struct operand *operand = &claim->operands[i];
        if (writes(operand))
            note_write(operand->handle, replica_at(operand, destination), (struct stamp){0});
        if (operand->mode && regions_of(operand->handle))
            regions_note_plain(operand->handle);
    }
    return CLAIM_DONE;
}

enum claim_result data_claim_on_host(const struct claim *claim, enum host_purpose purpose) {
    LOCK_SCOPE(&data_lock);
    if (must_wait(claim, NULL))
        return CLAIM_PARKED;
    if (purpose == TO_USE ? must_fail(claim) : is_seized(claim))
        return CLAIM_DONE;
    return bring_home(claim, purpose);
}

bool data_is_settled(const struct operand *operand) {
    LOCK_SCOPE(&data_lock);
    return !find_obstacle(operand, NULL).stamp.stream;
}

bool data_park_on_users(struct handle *handle, struct parked *parked) {
    LOCK_SCOPE(&data_lock);
    return park_on(find_obstacle(&(struct operand){.handle = handle, .mode = RIGEL_WRITE}, NULL),
                   parked);
}

bool data_is_good_on_host(const struct handle *handle) {
    if (load_acquire(&handle->plain))
        return true;
    LOCK_SCOPE(&data_lock);
    return is_on_host(handle) && !poison_of(handle);
}

/* Tasks on a handle's scratch copies leave no stamp on the handle itself. */
static enum claim_result settle(struct handle *handle, struct parked *parked,
                                struct cause **cause) {
    if (handle_root(handle)->seizure) {
        *cause = cause_keep(handle_root(handle)->seizure);
        return CLAIM_NEVER;
    }
    for (size_t i = 0; i < scratch_count(handle); i++) {
        struct handle *copy = scratch_at(handle, i);
        if (copy && copy->seizure) {
            *cause = cause_keep(copy->seizure);
            return CLAIM_NEVER;
        }
        if (copy && park_on(find_own_obstacle(copy), parked))
            return CLAIM_PARKED;
    }
    return park_on(find_own_obstacle(handle), parked) ? CLAIM_PARKED : CLAIM_DONE;
}

static enum claim_result bring_last_home(struct handle *handle, bool has_contents,
                                         struct parked *parked, struct cause **cause) {
    struct operand operand = {.handle = handle,
                              .mode = has_contents ? RIGEL_READ_WRITE : RIGEL_WRITE};
    struct claim claim = {.operands = &operand, .count = 1, .parked = parked, .cause = cause};
    enum claim_result result = settle(handle, parked, cause);
    if (result != CLAIM_DONE)
        return result;
    if (must_wait(&claim, NULL))
        return CLAIM_PARKED;
    const struct device *home = handle_home_device(handle);
    /* The program's buffer has gone with CUDA, so nobody can miss its last value. */
    if (home && device_is_evacuated(home))
        operand.mode = RIGEL_WRITE;
    struct cause *poison = regions_of(handle) ? regions_poison(handle, false) : handle->poison;
    if (!*cause && !poison && reads(&operand) && home && device_is_lost(home))
        *cause = cause_new(RIGEL_EDEVICE, "the buffer of %s is on %s, which is lost",
                           handle_label(handle).chars, home->name);
    /* Good cells come home beside poisoned ones. */
    if (!*cause && handle_keeps_last_value(handle) && !(home && device_is_lost(home)) &&
        fetch_inputs(&claim, (struct destination){.is_own_buffer = true, .is_lenient = true}) ==
            CLAIM_PARKED)
        return CLAIM_PARKED;
    if (!*cause && poison && reads(&operand))
        *cause = cause_keep(poison);
    note_discard(handle); /* so that no eviction starts a write-back now */
    return CLAIM_DONE;
}

enum claim_result data_claim_last(struct handle *handle, bool has_contents, struct parked *parked,
                                  struct cause **cause) {
    LOCK_SCOPE(&data_lock);
    struct mapping *mapping = handle_file(handle) ? mapping_of(handle) : NULL;
    enum claim_result result = mapping && mapping->flush.is_done
                                   ? CLAIM_DONE
                                   : bring_last_home(handle, has_contents, parked, cause);
    return result == CLAIM_DONE && mapping && spilling_flush(mapping, parked, cause) ? CLAIM_PARKED
                                                                                     : result;
}

void data_destroy(struct handle *handle) {
    for (size_t i = 0; i < scratch_count(handle); i++) {
        if (scratch_at(handle, i))
            data_destroy(scratch_at(handle, i));
        free(scratch_at(handle, i));
    }
    free(scratch_count(handle) ? (void *)handle->features->scratch : NULL);
    lock_take(&data_lock);
    struct replica_set *set = handle->replica_set;
    if (regions_of(handle)) {
        regions_end_plain(regions_of(handle));
        stores_end(handle);
    }
    if (set && set->regions)
        regions_close(handle);
    for (int i = 0; set && i < devices.count; i++)
        memory_give_up(&set->replicas[i]);
    struct mapping *mapping = handle_give_up_host(handle);
    if (handle->owns_host)
        host_claims_note_room();
    cause_drop(set ? set->refusal : NULL);
    handle->replica_set = NULL;
    cause_drop(handle->poison);
    handle->poison = NULL;
    lock_drop(&data_lock);

    for (int i = 0; set && i < devices.count; i++)
        event_count_notify(&devices.at[i]->wakeup); /* the device thread frees the block */
    free(set ? set->found : NULL);
    free(set);
    handle_free_host(handle, mapping);
}

rigel_status data_adopt_device_buffer(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    rigel_status status = handle_open_replicas(handle);
    if (!status)
        status = memory_adopt(handle_replica(handle, handle_home_device(handle)));
    return status;
}

rigel_status data_allocate_host(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    return handle_allocate_host(handle);
}

rigel_status data_allocate_for_pieces(struct handle *whole) {
    LOCK_SCOPE(&data_lock);
    rigel_status status = handle_allocate_host(whole);
    if (!status && whole->owns_host)
        status = handle_open_replicas(whole); /* where its pieces are counted */
    if (!status && mapping_of(whole))
        mapping_cut(mapping_of(whole));
    return status;
}

void data_trim(struct handle *handle) {
    host_memory_trim(handle);
    LOCK_SCOPE(&data_lock);
    host_claims_note_room();
}

rigel_status data_open_regions(struct handle *base) {
    LOCK_SCOPE(&data_lock);
    rigel_status status = handle_open_replicas(base);
    return status || base->replica_set->regions ? status : regions_open(base);
}

void data_poison(struct handle *handle, struct cause *cause) {
    LOCK_SCOPE(&data_lock);
    set_poison(handle, cause, false);
}

enum claim_result data_settle(struct handle *handle, struct parked *parked, struct cause **cause) {
    LOCK_SCOPE(&data_lock);
    return settle(handle, parked, cause);
}

/* The replica that the operand would be reserved in, if that is known without a search and has its
 * block. */
static struct replica *replica_at_hand(struct operand *operand, const struct device *device) {
    struct handle *handle = operand->handle;
    if (!handle->replica_set || handle_root(handle)->seizure || load_relaxed(&handle->plain))
        return NULL;
    struct replica *replica = handle == handle_base(handle) ? handle_replica(handle, device)
                                                            : stores_recall(operand, device);
    return replica && replica->block ? replica : NULL;
}

/* Reserves the operands if there is nothing to allocate or copy, as in a loop on a single device.
 */
static bool reserve_at_hand(const struct claim *claim, const struct device_claim *place) {
    for (size_t i = 0; i < claim->count; i++) {
        struct replica *replica = replica_at_hand(&claim->operands[i], place->device);
        if (!replica || !gather_waits(&claim->operands[i], replica, place->waits)) {
            while (i-- > 0)
                memory_drop_pin(operand_replica(&claim->operands[i], place->device));
            return false;
        }
        memory_pin(replica);
    }
    return true;
}

/* Otherwise the result would be found lost only when the handle ends. */
static rigel_status check_way_to_file(const struct operand *operand) {
    struct handle *handle = operand->handle;
    if (!writes(operand) || !handle_file(handle_root(handle)) ||
        handle_bytes(handle) <= host_limit_ceiling())
        return RIGEL_OK;
    return fail(RIGEL_ENOMEM,
                "the %s of %s could never pass the host to its file, since %s; use smaller pieces",
                bytes_of(handle_bytes(handle)).chars, handle_label(handle).chars,
                host_limit_label().chars);
}

enum claim_result data_claim_on_device(const struct claim *claim, struct device_claim *place) {
    LOCK_SCOPE(&data_lock);
    const struct device *own = place->waits_for_retirement ? NULL : place->device;
    bool may_wait = !own || devices.count > 1; /* otherwise only for a transfer, or on poison */
    if (may_wait && must_wait(claim, own))
        return CLAIM_PARKED;
    if (!place->is_reserved && (place->is_reserved = reserve_at_hand(claim, place)))
        return CLAIM_DONE;
    if (!may_wait && must_wait(claim, own))
        return CLAIM_PARKED;
    if (must_fail(claim))
        return CLAIM_DONE;
    for (size_t i = 0; i < claim->count; i++)
        if (park_until_retired(find_user_of_stale(&claim->operands[i], place->device),
                               claim->parked))
            return CLAIM_PARKED;
    for (size_t i = 0; !place->is_reserved && i < claim->count; i++) {
        struct handle *handle = claim->operands[i].handle;
        if (handle_open_replicas(handle) || check_way_to_file(&claim->operands[i]))
            return fail_claim(claim, RIGEL_ENOMEM);
        note_not_plain(handle);
    }
    if (!place->is_reserved) {
        switch (memory_reserve(place->device, claim->operands, claim->count, place->serial,
                               &place->shortage)) {
        case RESERVED: break;
        case RESERVE_GROW: return CLAIM_GROW;
        case RESERVE_LATER: return CLAIM_LATER;
        case RESERVE_NEVER: return CLAIM_NEVER;
        }
        place->is_reserved = true;
    }
    for (const struct operand *operand = claim->operands; operand < claim->operands + claim->count;
         operand++)
        gather_waits(operand, operand_replica(operand, place->device), place->waits);
    enum claim_result result = fetch_inputs(
        claim, (struct destination){.device = place->device, .copies = &place->copies});
    if (result == CLAIM_PARKED)
        inner_copies_drop(&place->copies);
    return result;
}

void data_drop_copies(struct device_claim *place) {
    if (likely(!place->copies))
        return;
    LOCK_SCOPE(&data_lock);
    inner_copies_drop(&place->copies);
}

static void unpin_all(const struct operand *operands, size_t count, const struct device *device) {
    for (size_t i = 0; i < count; i++)
        memory_unpin(operand_replica(&operands[i], device));
}

void data_unreserve(const struct operand *operands, size_t count, struct device *device) {
    LOCK_SCOPE(&data_lock);
    unpin_all(operands, count, device);
}

/* A piece keeps stamps of its own too, by which its end knows when nothing uses it. */
void data_issue(const struct operand *operands, size_t count, const struct device_claim *place,
                struct stamp stamp) {
    LOCK_SCOPE(&data_lock);
    if (unlikely(place->copies))
        inner_copies_issue(place->copies, stamp);
    for (size_t i = 0; i < count; i++) {
        struct handle *handle = operands[i].handle;
        struct replica_set *set = handle->replica_set;
        struct replica *replica = operand_replica(&operands[i], stamp.stream->device);
        struct regions *regions = regions_of(handle);
        set->last_use[stamp.stream->id] = stamp.ticket;
        if (replica->block)
            replica->block->next_use = 0;
        /* A lane's last task was a merge, and one that ran on this GPU has left the identity there.
         */
        if (unlikely(operand_starts_partial(&operands[i])))
            replica->has_identity = handle_is_lane(handle) && replica->valid && !handle->poison;
        if (writes(&operands[i])) {
            note_write(handle, replica, stamp);
            set->writer = stamp;
            set->speculation_wasted |= set->speculated;
        }
        if (likely(!regions))
            continue;
        regions_end_plain(regions);
        if (writes(&operands[i]))
            regions->last_writer = stamp;
        else if (operands[i].mode)
            regions_read(handle, stamp);
    }
}

void data_inherit_poison(const struct operand *operands, size_t count, struct cause **cause) {
    LOCK_SCOPE(&data_lock);
    inherit_poison(operands, count, cause);
}

void data_record(const struct operand *operands, size_t count, struct cause **cause) {
    LOCK_SCOPE(&data_lock);
    inherit_poison(operands, count, cause);
    for (size_t i = 0; i < count; i++)
        if (writes(&operands[i])) /* an update keeps the first cause */
            set_poison(operands[i].handle, *cause, reads(&operands[i]));
}

struct parked *data_retire(const struct operand *operands, size_t count, struct stamp stamp) {
    LOCK_SCOPE(&data_lock);
    unpin_all(operands, count, stamp.stream->device);
    struct parked *woken = parking_retire(stamp);
    for (size_t i = 0; i < count; i++) {
        struct regions *regions = regions_of(operands[i].handle);
        if (unlikely(regions) && (regions->first_pin || !list_is_empty(&regions->emptied)))
            stores_retire(regions);
    }
    return woken;
}

void data_speculate(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    struct replica_set *set = handle->replica_set;
    struct fetch fetch = {
        .handle = handle, .target = &handle_base(handle)->home, .priority = INT32_MIN};
    if (!set->speculation_wasted &&
        !find_obstacle(&(struct operand){.handle = handle, .mode = RIGEL_READ}, NULL)
             .stamp.stream &&
        fetch_start(&fetch) == RIGEL_OK && fetch.in_transit)
        set->speculated = true;
}

/* The poison stays: unretired readers have yet to see it, and the next write heals it. */
void data_discard(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    /* An empty piece stays readable. */
    if (!load_relaxed(&handle->plain) && shape_bytes(&handle->host))
        note_discard(handle);
}

/* The replica that a task there would get, if that exists. */
static struct replica *replica_for(struct handle *handle, const struct device *device) {
    if (device && handle != handle_base(handle) && handle_bytes(handle))
        return stores_find(handle, device);
    struct replica *replica =
        !device || handle->replica_set ? handle_replica(handle, device) : NULL;
    return !device || (replica && replica->block) ? replica : NULL;
}

struct block *data_block_of(struct handle *handle, const struct device *device) {
    assert_held(&data_lock);
    if (!device) {
        struct host_block *block = handle->replica_set ? handle->replica_set->host_block : NULL;
        return block && is_on_host(handle) ? &block->block : NULL;
    }
    const struct replica *replica = replica_for(handle, device);
    return replica ? replica->block : NULL;
}

rigel_replica_info data_describe(struct handle *handle, const struct device *device) {
    LOCK_SCOPE(&data_lock);
    const struct replica *replica = replica_for(handle, device);
    if (!replica)
        return (rigel_replica_info){.buffer = shape_dense(&handle->host, NULL)};
    return (rigel_replica_info){.buffer = replica->handle == handle
                                              ? replica_buffer(replica)
                                              : piece_buffer_in(handle, replica),
                                .valid = !device              ? is_on_host(handle)
                                         : regions_of(handle) ? regions_are_in(handle, replica)
                                                              : replica->valid,
                                .evictable = device && replica->pins == 0};
}

static rigel_status evict_replica(struct replica *replica) {
    if (replica->pins)
        return fail(RIGEL_EBUSY, "%s is in use there", handle_label(replica->handle).chars);
    if (!replica_is_only_copy(replica)) {
        replica_give_up(replica);
        return RIGEL_OK;
    }
    rigel_status status = replica_write_back(replica);
    return status ? status : fail(RIGEL_EBUSY, "that is the only copy, and is being written back");
}

rigel_status data_evict(struct handle *handle, struct device *device) {
    rigel_status status = RIGEL_OK;
    lock_take(&data_lock);
    for (struct replica *replica; !status && (replica = replica_for(handle, device));)
        status = evict_replica(replica);
    lock_drop(&data_lock);
    event_count_notify(&device->wakeup);
    return status;
}

void data_seize(const struct operand *operands, size_t count, struct cause *cause) {
    LOCK_SCOPE(&data_lock);
    for (size_t i = 0; i < count; i++) {
        struct handle *root = handle_root(operands[i].handle);
        if (root->seizures++ == 0)
            root->seizure = cause_keep(cause);
        note_not_plain(root);
        note_not_plain(operands[i].handle);
    }
}

void data_unseize(const struct operand *operands, size_t count) {
    LOCK_SCOPE(&data_lock);
    for (size_t i = 0; i < count; i++) {
        struct handle *handle = handle_root(operands[i].handle);
        if (--handle->seizures == 0) {
            cause_drop(handle->seizure);
            handle->seizure = NULL;
        }
    }
}

void data_list_endangered(const struct device *device, struct text *text) {
    size_t count = 0;
    bool has_lanes = false;
    const struct handle *named[NAMES_LISTED]; /* a base may have many stores */
    lock_take(&data_lock);
    EACH_REPLICA (replica, device) {
        if (!replica_is_only_copy(replica))
            continue;
        size_t at = 0;
        while (at < MIN(count, NAMES_LISTED) && named[at] != replica->handle)
            at++;
        if (handle_is_lane(replica->handle)) {
            has_lanes = true;
        } else if (at == MIN(count, NAMES_LISTED) && count++ < NAMES_LISTED) {
            named[at] = replica->handle;
            text_add(text, "%s%s", at ? ", " : "", handle_label(replica->handle).chars);
        }
    }
    lock_drop(&data_lock);
    if (count > NAMES_LISTED)
        text_add(text, " and %zu more", count - NAMES_LISTED);
    if (has_lanes || count == 0)
        text_add(text, "%s%s", count ? ", " : "", has_lanes ? "partial results" : "none");
}

void data_lose_device(struct device *device, struct cause *cause) {
    LOCK_SCOPE(&data_lock);
    EACH_REPLICA (replica, device) {
        if (replica->block->is_rescued)
            continue;
        if (regions_of(replica->handle)) {
            regions_forget(replica, cause);
            continue;
        }
        if (replica_is_only_copy(replica))
            set_poison(replica->handle, cause, false);
        replica->valid = false;
    }
    store_release(&device->lost, true);
}
