#include "data/coherence.h"

#include "data/parking.h"
#include "data/replica.h"
#include "data/scratch.h"
#include "data/transfer.h"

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

static struct stamp last_use(const struct replica_set *set, int stream_id) {
    return (struct stamp){devices.streams[stream_id], set->last_use[stream_id]};
}

/* The stamp of an unretired task that conflicts with the operand, or a zero stamp. Tasks on the
 * device `own` do not count, since a wait between streams orders those. */
static struct stamp obstacle(const struct operand *operand, const struct device *own) {
    const struct replica_set *set = operand->handle->replica_set;
    if (!set || !operand->mode)
        return (struct stamp){0};
    if (!stamp_is_retired(set->writer) && set->writer.stream->device != own)
        return set->writer;
    for (int id = 0; writes(operand) && id < devices.stream_count; id++)
        if (!stamp_is_retired(last_use(set, id)) && devices.streams[id]->device != own)
            return last_use(set, id);
    return (struct stamp){0};
}

static enum claim_result park_on_transfer(struct handle *handle, struct parked *parked) {
    parked->next = handle->replica_set->parked;
    handle->replica_set->parked = parked;
    return CLAIM_PARKED;
}

/* Parks the claim if something is in its way; says whether. */
static bool must_wait(const struct claim *claim, const struct device *own) {
    for (size_t i = 0; i < claim->count; i++) {
        const struct operand *operand = &claim->operands[i];
        struct handle *handle = operand->handle;
        /* Poison can be judged only once the last writer has retired, even on the same device: that
         * writer may heal it, or be what it came from. */
        if (park_until_retired(obstacle(operand, handle->poison && reads(operand) ? NULL : own),
                               claim->parked))
            return true;
        if (writes(operand) && handle->replica_set && handle->replica_set->transfers)
            return park_on_transfer(handle, claim->parked);
    }
    return false;
}

static void inherit_poison(const struct operand *operands, size_t count, struct cause **cause) {
    for (size_t i = 0; !*cause && i < count; i++)
        if (reads(&operands[i]) && operands[i].handle->poison)
            *cause = cause_keep(operands[i].handle->poison);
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

static enum claim_result fail_claim(const struct claim *claim, rigel_status status) {
    *claim->cause = cause_new(status, "%s", status_message());
    return CLAIM_DONE;
}

/* Where a claim wants its operands: on one device, on the host, or each in the program's own
 * buffer. */
struct destination {
    const struct device *device;
    bool is_own_buffer;
};

static struct replica *replica_at(struct handle *handle, struct destination destination) {
    const struct device *home = destination.is_own_buffer ? handle_home_device(handle) : NULL;
    return handle_replica(handle, home && !device_is_lost(home) ? home : destination.device);
}

/* Starts all the copies that the claim needs, and parks it on the last. */
static enum claim_result fetch_inputs(const struct claim *claim, struct destination destination) {
    struct handle *awaited = NULL;
    for (size_t i = 0; i < claim->count; i++) {
        struct replica *replica = replica_at(claim->operands[i].handle, destination);
        const struct device *device = replica->device;
        if (!device && reads(&claim->operands[i]) && replica->handle->replica_set)
            replica->handle->replica_set->speculated = false;
        if (!reads(&claim->operands[i]) || replica->valid || replica->handle->poison)
            continue;
        if (!device)
            store_relaxed(&replica->handle->recent_uses, 0);
        rigel_status status = transfer_fetch(replica, device ? claim->priority : INT32_MAX);
        if (status)
            return fail_claim(claim, status);
        awaited = replica->handle;
    }
    return awaited ? park_on_transfer(awaited, claim->parked) : CLAIM_DONE;
}

/* Marks every replica stale, including any that a transfer is still filling. */
static void invalidate(struct handle *handle) {
    handle->home.valid = false;
    handle->home.outdated = true;
    for (int i = 0; handle->replica_set && i < devices.count; i++) {
        handle->replica_set->replicas[i].valid = false;
        handle->replica_set->replicas[i].outdated = true;
    }
}

static void make_only_copy(struct replica *replica) {
    invalidate(replica->handle);
    replica->valid = true;
}

static void set_poison(struct handle *handle, struct cause *cause) {
    if (cause == handle->poison)
        return;
    cause_drop(handle->poison);
    handle->poison = cause ? cause_keep(cause) : NULL;
    store_release(&handle->plain, false);
}

/* Makes the claim's operands current on the host, or in the program's buffers. */
static enum claim_result bring_home(const struct claim *claim, bool to_buffers) {
    struct destination destination = {.is_own_buffer = to_buffers};
    for (size_t i = 0; i < claim->count; i++)
        if (!replica_at(claim->operands[i].handle, destination)->device &&
            handle_allocate_host(claim->operands[i].handle))
            return fail_claim(claim, RIGEL_ENOMEM);
    if (fetch_inputs(claim, destination) == CLAIM_PARKED)
        return CLAIM_PARKED;

    for (size_t i = 0; !*claim->cause && i < claim->count; i++) {
        struct replica *replica = replica_at(claim->operands[i].handle, destination);
        if (writes(&claim->operands[i])) {
            make_only_copy(replica);
            store_release(&replica->handle->plain, !replica->device && !replica->handle->poison);
        }
    }
    return CLAIM_DONE;
}

enum claim_result data_claim_on_host(const struct claim *claim, enum host_purpose purpose) {
    LOCK_SCOPE(&data_lock);
    if (must_wait(claim, NULL))
        return CLAIM_PARKED;
    if (purpose == TO_USE ? must_fail(claim) : is_seized(claim))
        return CLAIM_DONE;
    return bring_home(claim, purpose == TO_MOVE_TO_BUFFERS);
}

bool data_is_settled(const struct operand *operand) {
    LOCK_SCOPE(&data_lock);
    return !obstacle(operand, NULL).stream;
}

bool data_is_good_on_host(const struct handle *handle) {
    if (load_acquire(&handle->plain))
        return true;
    LOCK_SCOPE(&data_lock);
    return handle->home.valid && !handle->poison;
}

/* Tasks on a handle's scratch copies leave no stamp on the handle itself. */
static enum claim_result settle_scratch(struct handle *handle, struct parked *parked,
                                        struct cause **cause) {
    for (size_t i = 0; i < scratch_count(handle); i++) {
        struct operand operand = {.handle = scratch_at(handle, i), .mode = RIGEL_WRITE};
        if (!operand.handle)
            continue;
        if (operand.handle->seizure) {
            *cause = cause_keep(operand.handle->seizure);
            return CLAIM_NEVER;
        }
        if (must_wait(&(struct claim){&operand, 1, parked, cause, 0}, NULL))
            return CLAIM_PARKED;
    }
    return CLAIM_DONE;
}

enum claim_result data_claim_last(struct handle *handle, bool has_contents, struct parked *parked,
                                  struct cause **cause) {
    LOCK_SCOPE(&data_lock);
    struct operand operand = {.handle = handle,
                              .mode = has_contents ? RIGEL_READ_WRITE : RIGEL_WRITE};
    struct claim claim = {&operand, 1, parked, cause, 0};
    if (handle_root(handle)->seizure) {
        *cause = cause_keep(handle_root(handle)->seizure);
        return CLAIM_NEVER;
    }
    enum claim_result result = settle_scratch(handle, parked, cause);
    if (result != CLAIM_DONE)
        return result;
    if (must_wait(&claim, NULL))
        return CLAIM_PARKED;
    const struct device *home = handle_home_device(handle);
    /* The program's buffer has gone with CUDA, so nobody can miss its last value. */
    if (home && device_is_evacuated(home))
        operand.mode = RIGEL_WRITE;
    if (!must_fail(&claim) && reads(&operand) && home && device_is_lost(home))
        *cause = cause_new(RIGEL_EDEVICE, "the buffer of %s is on %s, which is lost",
                           handle_label(handle).chars, home->name);
    if (!*cause && handle_has_home(handle) &&
        fetch_inputs(&claim, (struct destination){.device = home}) == CLAIM_PARKED)
        return CLAIM_PARKED;
    invalidate(handle); /* so that no eviction starts a write-back now */
    return CLAIM_DONE;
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
    for (int i = 0; set && i < devices.count; i++)
        memory_give_up(&set->replicas[i]);
    handle->replica_set = NULL;
    set_poison(handle, NULL);
    lock_drop(&data_lock);

    for (int i = 0; set && i < devices.count; i++)
        event_count_notify(&devices.at[i]->wakeup); /* the device thread frees the block */
    free(set);
    if (handle->owns_host)
        free(handle->host.ptr);
}

static rigel_status add_replica_set(struct handle *handle) {
    size_t replica_bytes = (size_t)devices.count * sizeof(struct replica);
    size_t stamp_bytes = (size_t)devices.stream_count * sizeof(uint64_t);
    struct replica_set *set = calloc(1, sizeof *set + replica_bytes + stamp_bytes);
    if (!set)
        return fail(RIGEL_ENOMEM, "out of host memory to track the copies of %s",
                    handle_label(handle).chars);
    set->last_use = (uint64_t *)(set->replicas + devices.count);
    for (int i = 0; i < devices.count; i++)
        set->replicas[i] = (struct replica){.handle = handle, .device = devices.at[i]};
    handle->replica_set = set;
    return RIGEL_OK;
}

rigel_status data_adopt_device_buffer(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    rigel_status status = add_replica_set(handle);
    if (!status)
        status = memory_adopt(handle_replica(handle, handle_home_device(handle)));
    return status;
}

rigel_status data_allocate_host(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    return handle_allocate_host(handle);
}

void data_poison(struct handle *handle, struct cause *cause) {
    LOCK_SCOPE(&data_lock);
    set_poison(handle, cause);
}

enum claim_result data_settle_scratch(struct handle *handle, struct parked *parked,
                                      struct cause **cause) {
    LOCK_SCOPE(&data_lock);
    return settle_scratch(handle, parked, cause);
}

/* Adds the operand's waits: a read follows the last writer, and a write every stream's last use. */
static void gather_waits(const struct operand *operand, const struct device_claim *place) {
    const struct replica_set *set = operand->handle->replica_set;
    for (int i = 0; i < place->device->stream_count; i++) {
        const struct stream *stream = &place->device->streams[i];
        uint64_t ticket = set->writer.stream == stream ? set->writer.ticket : 0;
        if (writes(operand))
            ticket = set->last_use[stream->id];
        place->waits[i] = MAX(place->waits[i], ticket);
    }
}

/* Whether the claim has nothing to wait for, allocate or copy, as in a loop on a single device. */
static bool is_all_at_hand(const struct claim *claim, const struct device_claim *place) {
    for (size_t i = 0; i < claim->count; i++) {
        struct handle *handle = claim->operands[i].handle;
        if (!handle->replica_set || handle->traits || handle->poison || handle->seizure ||
            handle->replica_set->transfers || !handle_replica(handle, place->device)->valid ||
            load_relaxed(&handle->plain))
            return false;
    }
    return devices.count == 1 && !place->waits_for_retirement && !place->is_reserved;
}

enum claim_result data_claim_on_device(const struct claim *claim, struct device_claim *place) {
    LOCK_SCOPE(&data_lock);
    if (is_all_at_hand(claim, place)) {
        for (size_t i = 0; i < claim->count; i++) {
            memory_pin(handle_replica(claim->operands[i].handle, place->device));
            gather_waits(&claim->operands[i], place);
        }
        place->is_reserved = true;
        return CLAIM_DONE;
    }
    if (must_wait(claim, place->waits_for_retirement ? NULL : place->device))
        return CLAIM_PARKED;
    if (must_fail(claim))
        return CLAIM_DONE;
    for (size_t i = 0; !place->is_reserved && i < claim->count; i++) {
        struct handle *handle = claim->operands[i].handle;
        if (!handle->replica_set && add_replica_set(handle))
            return fail_claim(claim, RIGEL_ENOMEM);
        if (load_relaxed(&handle->plain))
            store_release(&handle->plain, false);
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
    for (size_t i = 0; i < claim->count; i++)
        gather_waits(&claim->operands[i], place);
    return fetch_inputs(claim, (struct destination){.device = place->device});
}

static void unpin_all(const struct operand *operands, size_t count, const struct device *device) {
    for (size_t i = 0; i < count; i++)
        memory_unpin(handle_replica(operands[i].handle, device));
}

void data_unreserve(const struct operand *operands, size_t count, struct device *device) {
    LOCK_SCOPE(&data_lock);
    unpin_all(operands, count, device);
}

void data_issue(const struct operand *operands, size_t count, struct stamp stamp) {
    LOCK_SCOPE(&data_lock);
    for (size_t i = 0; i < count; i++) {
        struct handle *handle = operands[i].handle;
        handle->replica_set->last_use[stamp.stream->id] = stamp.ticket;
        handle->replica_set->next_use = 0;
        if (unlikely(operand_starts_partial(&operands[i]))) {
            /* A lane's last task was a merge, and one that ran on this GPU has left the identity
             * there. */
            struct replica *replica = handle_replica(handle, stamp.stream->device);
            replica->has_identity = handle_is_lane(handle) && replica->valid && !handle->poison;
        }
        if (writes(&operands[i])) {
            make_only_copy(handle_replica(handle, stamp.stream->device));
            handle->replica_set->writer = stamp;
            handle->replica_set->speculation_wasted |= handle->replica_set->speculated;
        }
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
        if (writes(&operands[i]) && !(reads(&operands[i]) && operands[i].handle->poison))
            set_poison(operands[i].handle, *cause); /* an update keeps the first cause */
}

struct parked *data_retire(const struct operand *operands, size_t count, struct stamp stamp) {
    LOCK_SCOPE(&data_lock);
    unpin_all(operands, count, stamp.stream->device);
    return parking_retire(stamp);
}

void data_speculate(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    struct replica_set *set = handle->replica_set;
    if (!handle->poison && !handle->home.valid && !set->speculation_wasted &&
        stamp_is_retired(set->writer))
        set->speculated = transfer_fetch(&handle->home, INT32_MIN) == RIGEL_OK;
}

/* The poison stays: unretired readers have yet to see it, and the next write heals it. */
void data_discard(struct handle *handle) {
    LOCK_SCOPE(&data_lock);
    /* An empty piece stays readable. */
    if (!load_relaxed(&handle->plain) && shape_bytes(&handle->host))
        invalidate(handle);
}

rigel_replica_info data_describe(struct handle *handle, const struct device *device) {
    LOCK_SCOPE(&data_lock);
    rigel_replica_info info = {.buffer = shape_dense(&handle->host, NULL)};
    const struct replica *replica =
        !device || handle->replica_set ? handle_replica(handle, device) : NULL;
    if (replica && (!device || replica->block)) {
        info.buffer = replica_buffer(replica);
        info.valid = replica->valid;
        info.evictable = device && replica->pins == 0;
    }
    return info;
}

static rigel_status evict_replica(struct replica *replica) {
    if (replica->pins)
        return fail(RIGEL_EBUSY, "%s is in use there", handle_label(replica->handle).chars);
    if (!replica_is_only_copy(replica)) {
        memory_give_up(replica);
        return RIGEL_OK;
    }
    rigel_status status = transfer_fetch(&replica->handle->home, INT32_MAX);
    return status ? status : fail(RIGEL_EBUSY, "that is the only copy, and is being written back");
}

rigel_status data_evict(struct handle *handle, struct device *device) {
    lock_take(&data_lock);
    rigel_status status =
        handle->replica_set ? evict_replica(handle_replica(handle, device)) : RIGEL_OK;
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
        store_release(&root->plain, false);
        store_release(&operands[i].handle->plain, false);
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
    lock_take(&data_lock);
    EACH_REPLICA (replica, device) {
        if (!replica_is_only_copy(replica))
            continue;
        if (handle_is_lane(replica->handle))
            has_lanes = true;
        else if (count++ < NAMES_LISTED)
            text_add(text, "%s%s", count > 1 ? ", " : "", handle_label(replica->handle).chars);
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
        if (replica_is_only_copy(replica))
            set_poison(replica->handle, cause);
        replica->valid = false;
    }
    store_release(&device->lost, true);
}
