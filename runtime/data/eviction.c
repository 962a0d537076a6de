#include "data/eviction.h"

enum {
    TASKS_AHEAD = 12,  /* that may pin memory: enough to keep the streams and copies busy */
    MOST_LEAVING = 64, /* write-backs at a time, since each search for a victim walks past them */
    VICTIMS_WEIGHED = 512 /* the least recently used; bounds the cost of one eviction */
};

static size_t block_size(const struct replica *replica) {
    return MAX(replica_bytes(replica), 1);
}

/* What a task takes of a device. Several of its operands may lie in one block. */
struct footprint {
    size_t needed;  /* bytes, apart from those in the program's own memory */
    size_t missing; /* of those, the bytes that have no block yet */
};

/* Gives spares to the operands that lack a block, and lists the rest in `shortage`. */
static struct footprint find_blocks(struct device *device, const struct operand *operands,
                                    size_t count, struct shortage *shortage) {
    struct footprint footprint = {0};
    shortage->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct replica *replica = operand_replica(&operands[i], device);
        size_t bytes = block_size(replica);
        if (!operands[i].mode || replica->is_counted || (replica->block && !replica->block->bytes))
            continue;
        replica->is_counted = true;
        footprint.needed += bytes;
        if (replica->block || memory_reuse_spare(replica, bytes))
            continue;
        footprint.missing += bytes;
        if (shortage->count < COUNT_OF(shortage->bytes))
            shortage->bytes[shortage->count++] = bytes;
    }
    for (size_t i = 0; i < count; i++)
        operand_replica(&operands[i], device)->is_counted = false;
    return footprint;
}

/* Ranks victims: the larger, the later the replica is needed. A next use of 0 is unknown, and so
 * perhaps soon. */
static uint64_t distance_to_use(const struct replica *replica) {
    return replica->valid ? replica->block->next_use : UINT64_MAX;
}

/* Whether the replica's write-back is all that still pins it. */
static bool is_leaving(const struct replica *replica) {
    return replica->pins > 0 && replica->pins == replica->block->leaving;
}

static bool must_be_saved(const struct replica *replica) {
    return replica->device ? replica_is_only_copy(replica) : replica->is_modified;
}

struct victim_search {
    struct replica *victim;
    size_t pinned, leaving; /* bytes, among those that are set aside */
    size_t leaving_count;
};

/* The victim is what is needed last; among equals, what needs no write-back, then the oldest. */
static struct victim_search find_victim(struct memory *memory) {
    struct victim_search search = {0};
    size_t weighed = 0;
    struct list *by_recency = &memory->lists[BY_RECENCY];
    for (struct list *item = by_recency->next, *next;
         item != by_recency && weighed < VICTIMS_WEIGHED; item = next) {
        struct replica *replica = CONTAINER_OF(item, struct replica, recency);
        assert(replica->block);
        next = item->next;
        if (replica->pins > 0) {
            memory_move_to(replica, SET_ASIDE, true);
            continue;
        }
        weighed++;
        const struct replica *best = search.victim;
        if (!best || distance_to_use(replica) > distance_to_use(best) ||
            (distance_to_use(replica) == distance_to_use(best) && must_be_saved(best) &&
             !must_be_saved(replica)))
            search.victim = replica;
    }
    LIST_EACH (item, &memory->lists[LEAVING]) {
        const struct replica *replica = CONTAINER_OF(item, struct replica, recency);
        search.leaving += is_leaving(replica) ? replica->block->bytes : 0;
        search.leaving_count += is_leaving(replica);
    }
    search.pinned = memory->set_aside_bytes;
    return search;
}

struct replica *eviction_choose(struct memory *memory) {
    assert_held(&data_lock);
    return find_victim(memory).victim;
}

/* Frees `wanted` bytes, or starts the write-backs that will. Returns whether waiting can help,
 * because a block is in use or on its way out. `own_bytes` is what the task itself has pinned.
 *
 * Two rules stop a prefetch from doing harm. While waiting can help, data that an earlier task
 * needs is not evicted. And while other tasks have pinned over `most_ahead` bytes, data that any
 * task needs is not evicted: with all else pinned, the victim would always be what was used last,
 * and nothing would stay until its next use. */
static bool evict(struct memory *memory, size_t wanted, size_t own_bytes, size_t most_ahead,
                  uint64_t serial) {
    for (size_t freed = 0;;) {
        struct victim_search search = find_victim(memory);
        struct replica *victim = search.victim;
        bool waiting_helps = search.leaving > 0 || search.pinned > own_bytes;
        if (freed + search.leaving >= wanted || !victim || search.leaving_count >= MOST_LEAVING ||
            (waiting_helps && distance_to_use(victim) && distance_to_use(victim) < serial) ||
            (search.pinned - search.leaving > own_bytes + most_ahead &&
             distance_to_use(victim) != UINT64_MAX))
            return waiting_helps;
        if (!replica_is_only_copy(victim)) {
            freed += block_size(victim);
            replica_give_up(victim);
        } else if (replica_write_back(victim) != RIGEL_OK) {
            return waiting_helps;
        } else if (victim->pins == 0) {
            return true; /* an outdated transfer is in the way */
        } else {
            memory_move_to(victim, LEAVING, true);
        }
    }
}

/* Evicts down to `most_held` bytes. Returns whether write-backs have yet to end for that. */
static bool shed_to(struct memory *memory, size_t most_held) {
    size_t held = memory->used - memory->spare_bytes;
    memory_squeeze(memory, most_held, false);
    if (held <= most_held)
        return false;
    evict(memory, held - most_held, 0, SIZE_MAX / 2, 0);
    return find_victim(memory).leaving > 0;
}

void eviction_shed(struct device *device, size_t bytes) {
    struct memory *memory = memory_of(device);
    lock_take(&data_lock);
    size_t most_held = memory->used - MIN(bytes, memory->used);
    while (shed_to(memory, most_held) && !device_is_lost(device)) {
        lock_drop(&data_lock);
        clock_sleep(100 * MICROSECOND);
        lock_take(&data_lock);
    }
    lock_drop(&data_lock);
    memory_trim(device, true);
    if (device->driver->trim)
        device->driver->trim(device);
}

static size_t limit_of(const struct device *device) {
    struct memory *memory = memory_of(device);
    if (memory->squeezed_until && clock_now() > memory->squeezed_until)
        memory->squeezed_until = 0;
    return memory->squeezed_until ? memory->squeezed_to : device->memory_limit;
}

static enum reservation give_up_reserving(struct device *device, size_t needed, size_t limit) {
    if (needed <= limit)
        fail(RIGEL_ENOMEM, "the host has no memory for the data that %s must evict: %s",
             device->name, status_message());
    else
        fail(RIGEL_ENOMEM, "its operands take %s, and %s %s %s", bytes_of(needed).chars,
             device->name, limit < device->memory_limit ? "could give only" : "holds at most",
             bytes_of(limit).chars);
    return RESERVE_NEVER;
}

static enum reservation make_room(struct device *device, const struct operand *operands,
                                  size_t count, uint64_t serial, struct shortage *shortage) {
    struct memory *memory = memory_of(device);
    struct footprint footprint = find_blocks(device, operands, count, shortage);
    if (footprint.missing == 0)
        return RESERVED;
    size_t needed = footprint.needed, missing = footprint.missing, limit = limit_of(device);
    /* The limit is lowered because the driver refused while other data was resident. Once that data
     * is evicted, the driver may yet give enough. It also may if it has not refused at all. */
    if (needed > limit && needed <= device->memory_limit &&
        (limit > needed - missing || !memory->was_refused))
        limit = needed;
    if (needed > limit)
        return give_up_reserving(device, needed, limit);

    size_t held = memory->used - memory->spare_bytes;
    store_relaxed(&memory->is_tight, held + missing > limit - limit / 4);
    if (held + missing <= limit)
        return RESERVE_GROW;
    bool waiting_helps = evict(memory, held + missing - limit, needed - missing,
                               MAX(limit / 4, TASKS_AHEAD * needed), serial);
    missing = find_blocks(device, operands, count, shortage).missing;
    if (missing == 0)
        return RESERVED;
    if (memory->used - memory->spare_bytes + missing <= limit)
        return RESERVE_GROW;
    return waiting_helps ? RESERVE_LATER : give_up_reserving(device, needed, limit);
}

/* A piece that is listed again must be the same memory. */
static rigel_status choose_store(struct operand *operands, size_t index, struct device *device,
                                 bool is_frugal) {
    struct operand *operand = &operands[index];
    for (size_t i = 0; operand->rank == RANK_NONE && i < index; i++) {
        if (operands[i].handle == operand->handle) {
            operand->store = operands[i].store;
            return RIGEL_OK;
        }
    }
    return stores_choose(operand, device, is_frugal);
}

static enum reservation reserve(struct device *device, struct operand *operands, size_t count,
                                uint64_t serial, struct shortage *shortage, bool is_frugal) {
    /* Pin the operands meanwhile, so that none is evicted to make room for another. */
    size_t pinned = 0;
    for (struct operand *operand = operands; pinned < count; operand++, pinned++) {
        if (operand->handle != handle_base(operand->handle) &&
            choose_store(operands, pinned, device, is_frugal))
            break;
        operand_replica(operand, device)->pins++;
    }
    enum reservation result =
        pinned == count ? make_room(device, operands, count, serial, shortage) : RESERVE_NEVER;
    for (size_t i = 0; i < pinned; i++) {
        struct replica *replica = operand_replica(&operands[i], device);
        memory_drop_pin(replica);
        if (result == RESERVED)
            memory_pin(replica);
        else if (replica->is_store && !replica->block && !replica->pins)
            replica_give_up(replica);
    }
    return result;
}

/* Pieces lie in larger blocks where they can. If those leave no room, each takes only its own. */
enum reservation memory_reserve(struct device *device, struct operand *operands, size_t count,
                                uint64_t serial, struct shortage *shortage) {
    assert_held(&data_lock);
    enum reservation result = reserve(device, operands, count, serial, shortage, false);
    bool has_pieces = false;
    for (size_t i = 0; result == RESERVE_NEVER && i < count; i++)
        has_pieces = has_pieces || operands[i].store;
    if (has_pieces)
        result = reserve(device, operands, count, serial, shortage, true);
    if (result == RESERVE_NEVER)
        memory_of(device)->squeezed_until = 0; /* the next task asks the driver afresh */
    return result;
}
