#include "data/memory.h"

#include "data/custom.h"
#include "data/transfer.h"

#include <stdlib.h>

enum {
    SPARES_KEPT = 32,
    RESERVE_BYTES = 64 << 20, /* of spares that are never given back */
    TASKS_AHEAD = 12,         /* enough to keep the streams and the copies busy */
    MOST_LEAVING = 64,        /* write-backs at a time, since each census walks past them */
    VICTIMS_WEIGHED = 512     /* the least recently used; bounds the cost of one eviction */
};

/* How long to believe that the device has no more to give. */
#define SQUEEZE_TIME (200 * MILLISECOND)

#define STALE_TIME SECOND /* of free memory that nothing has asked for */

/* The lists of the replicas that have a block. The search for a victim sets aside the pinned ones
 * that it meets, so that it need not walk past them again. */
enum replica_list {
    BY_RECENCY, /* least recently used first */
    SET_ASIDE,  /* until it is unpinned */
    LEAVING,    /* likewise, and its write-back is to make room */
    REPLICA_LISTS
};

/* Data lock. */
struct memory {
    struct list lists[REPLICA_LISTS];
    size_t set_aside_bytes; /* on the last two */
    struct block *spares;
    _Atomic size_t spare_count;
    size_t spare_bytes;
    size_t used; /* spares included */
    uint64_t allocations;
    size_t pooled;             /* freed to the driver, whose pool may still have it */
    size_t largest_given_back; /* block, the last time */
    bool is_cycling;           /* that size has been wanted again */
    _Atomic nanos stale_at;    /* 0 unless there is something to give back */
    /* After the driver refused: what we held then, and until when that is the limit. */
    size_t squeezed_to;
    nanos squeezed_until;
    atomic_bool is_tight;
    _Atomic uint64_t changes; /* counts what could let a reservation succeed */
};

static struct memory *memories;

static struct memory *memory_of(const struct device *device) {
    return &memories[device->index];
}

rigel_status memories_open(void) {
    memories = calloc((size_t)devices.count + 1, sizeof *memories);
    if (!memories)
        return fail(RIGEL_ENOMEM, "out of memory for the devices' books");
    for (int i = 0; i < devices.count * REPLICA_LISTS; i++)
        list_init(&memories[i / REPLICA_LISTS].lists[i % REPLICA_LISTS]);
    return RIGEL_OK;
}

void memories_close(void) {
    free(memories);
    memories = NULL;
}

struct replica *memory_next_replica(const struct device *device, const struct replica *replica) {
    const struct list *lists = memory_of(device)->lists;
    unsigned list = replica ? replica->list : 0;
    struct list *next = replica ? replica->recency.next : lists[0].next;
    while (next == &lists[list] && ++list < REPLICA_LISTS)
        next = lists[list].next;
    return list < REPLICA_LISTS ? CONTAINER_OF(next, struct replica, recency) : NULL;
}

static void take_off_list(struct replica *replica) {
    list_remove(&replica->recency);
    if (replica->list != BY_RECENCY)
        memory_of(replica->device)->set_aside_bytes -= replica->block->bytes;
}

/* At the end, or else at the front. */
static void add_to_list(struct replica *replica, enum replica_list list, bool is_last) {
    struct memory *memory = memory_of(replica->device);
    list_insert_before(is_last ? &memory->lists[list] : memory->lists[list].next,
                       &replica->recency);
    replica->list = (unsigned char)list;
    if (list != BY_RECENCY)
        memory->set_aside_bytes += replica->block->bytes;
}

static void move_to(struct replica *replica, enum replica_list list, bool is_last) {
    take_off_list(replica);
    add_to_list(replica, list, is_last);
}

static void drop_pin(struct replica *replica) {
    if (--replica->pins == 0 && replica->block && replica->list != BY_RECENCY)
        move_to(replica, BY_RECENCY, replica->list != LEAVING);
}

uint64_t memory_changes(const struct device *device) {
    return load_acquire(&memory_of(device)->changes);
}

bool memory_is_tight(const struct device *device) {
    return load_relaxed(&memory_of(device)->is_tight);
}

void memory_describe(const struct device *device, rigel_device_info *info) {
    const struct memory *memory = memory_of(device);
    lock_take(&data_lock);
    info->memory_used = memory->used - memory->spare_bytes;
    info->allocations = memory->allocations;
    lock_drop(&data_lock);
}

static size_t block_size(const struct handle *handle) {
    return MAX(handle_bytes(handle), 1);
}

static void note_surplus(struct memory *memory) {
    bool has_surplus = memory->spare_bytes + memory->pooled > RESERVE_BYTES;
    store_relaxed(&memory->stale_at, has_surplus ? clock_now() + STALE_TIME : 0);
}

static void add_spare(struct memory *memory, struct block *block) {
    block->next_spare = memory->spares;
    memory->spares = block;
    memory->spare_bytes += block->bytes;
    owner_add(&memory->spare_count, 1);
    note_surplus(memory);
}

static struct block *take_spare(struct memory *memory, struct block **link) {
    struct block *block = *link;
    *link = block->next_spare;
    memory->spare_bytes -= block->bytes;
    owner_add(&memory->spare_count, (size_t)-1);
    return block;
}

void memory_pin(struct replica *replica) {
    assert_held(&data_lock);
    replica->pins++;
    move_to(replica, BY_RECENCY, true);
}

void memory_unpin(struct replica *replica) {
    assert_held(&data_lock);
    drop_pin(replica);
    if (replica->pins == 0 && replica->device)
        owner_add(&memory_of(replica->device)->changes, 1);
}

void memory_give_up(struct replica *replica) {
    assert_held(&data_lock);
    if (!replica->block)
        return;
    struct memory *memory = memory_of(replica->device);
    take_off_list(replica);
    if (replica->block->is_rescued)
        free(replica->block->ptr);
    if (replica->block->bytes && !replica->block->is_rescued)
        add_spare(memory, replica->block);
    else
        free(replica->block); /* without bytes, the memory is the program's */
    replica->block = NULL;
    replica->valid = false;
    owner_add(&memory->changes, 1);
}

rigel_status memory_adopt(struct replica *replica) {
    replica->block = calloc(1, sizeof *replica->block);
    if (!replica->block)
        return fail(RIGEL_ENOMEM, "out of memory for a handle");
    replica->pins = 1; /* for good */
    replica->valid = true;
    add_to_list(replica, SET_ASIDE, true);
    return RIGEL_OK;
}

static bool reuse_spare(struct memory *memory, struct replica *replica) {
    size_t bytes = block_size(replica->handle);
    struct block **link = &memory->spares;
    for (int looked = 0; *link && looked < 2 * SPARES_KEPT; looked++, link = &(*link)->next_spare) {
        if ((*link)->bytes == bytes) {
            replica->block = take_spare(memory, link);
            add_to_list(replica, BY_RECENCY, true);
            if (handle_custom(replica->handle))
                custom_place(replica);
            return true;
        }
    }
    return false;
}

/* Gives spares to the operands that lack a block. Returns the bytes still missing. */
static size_t find_blocks(struct device *device, const struct operand *operands, size_t count,
                          struct shortage *shortage) {
    size_t missing = 0;
    shortage->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct replica *replica = handle_replica(operands[i].handle, device);
        if (!operands[i].mode || replica->block || reuse_spare(memory_of(device), replica))
            continue;
        missing += block_size(replica->handle);
        if (shortage->count < COUNT_OF(shortage->bytes))
            shortage->bytes[shortage->count++] = block_size(replica->handle);
    }
    return missing;
}

bool replica_is_only_copy(const struct replica *replica) {
    const struct handle *handle = replica->handle;
    if (!replica->valid || handle->home.valid || handle->poison ||
        (handle->traits && handle->traits->is_scratch))
        return false;
    for (int i = 0; i < devices.count; i++)
        if (handle->replica_set->replicas[i].valid && devices.at[i] != replica->device)
            return false;
    return true;
}

/* How long the replica can be done without. A next use of 0 is unknown, and so perhaps soon. */
static uint64_t distance_to_use(const struct replica *replica) {
    return replica->valid ? replica->handle->replica_set->next_use : UINT64_MAX;
}

static bool is_leaving(const struct replica *replica) {
    return replica->pins == 1 && replica->handle->home.source == replica;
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
            move_to(replica, SET_ASIDE, true);
            continue;
        }
        weighed++;
        const struct replica *best = search.victim;
        if (!best || distance_to_use(replica) > distance_to_use(best) ||
            (distance_to_use(replica) == distance_to_use(best) && replica_is_only_copy(best) &&
             !replica_is_only_copy(replica)))
            search.victim = replica;
    }
    LIST_EACH(item, &memory->lists[LEAVING]) {
        const struct replica *replica = CONTAINER_OF(item, struct replica, recency);
        search.leaving += is_leaving(replica) ? replica->block->bytes : 0;
        search.leaving_count += is_leaving(replica);
    }
    search.pinned = memory->set_aside_bytes;
    return search;
}

/* Frees `wanted` bytes, or starts the write-backs that will. Returns whether waiting can help,
 * because a block is in use or on its way out. While it can, nothing is evicted that an earlier
 * task than this one needs: that would be a prefetch that does harm. Nor is what any task needs,
 * while others have pinned over `most_ahead` bytes: with everything pinned ahead, the only victim
 * is ever what was used last, and nothing stays until its next use. */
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
            freed += block_size(victim->handle);
            memory_give_up(victim);
        } else if (transfer_fetch(&victim->handle->home, INT32_MAX) != RIGEL_OK) {
            return waiting_helps;
        } else if (victim->pins == 0) {
            return true; /* an outdated transfer is in the way */
        } else {
            move_to(victim, LEAVING, true);
        }
    }
}

static size_t limit_of(const struct device *device) {
    struct memory *memory = memory_of(device);
    if (memory->squeezed_until && clock_now() > memory->squeezed_until)
        memory->squeezed_until = 0;
    return memory->squeezed_until ? memory->squeezed_to : device->memory_limit;
}

static enum reservation give_up_reserving(struct device *device, size_t needed, size_t limit) {
    memory_of(device)->squeezed_until = 0; /* the next task asks the driver afresh */
    if (needed <= limit)
        fail(RIGEL_ENOMEM, "the host has no memory for the data that %s must evict", device->name);
    else
        fail(RIGEL_ENOMEM, "its operands take %s, and %s %s %s", bytes_of(needed).chars,
             device->name, limit < device->memory_limit ? "could give only" : "holds at most",
             bytes_of(limit).chars);
    return RESERVE_NEVER;
}

static enum reservation make_room(struct device *device, const struct operand *operands,
                                  size_t count, uint64_t serial, struct shortage *shortage) {
    struct memory *memory = memory_of(device);
    size_t missing = find_blocks(device, operands, count, shortage);
    if (missing == 0)
        return RESERVED;
    size_t needed = 0, limit = limit_of(device);
    for (size_t i = 0; i < count; i++)
        if (operands[i].mode && handle_home_device(operands[i].handle) != device)
            needed += block_size(operands[i].handle);
    /* The driver refused while other data was resident. It may yet give enough without that. */
    if (needed > limit && needed <= device->memory_limit && limit > needed - missing)
        limit = needed;
    if (needed > limit)
        return give_up_reserving(device, needed, limit);

    size_t held = memory->used - memory->spare_bytes;
    store_relaxed(&memory->is_tight, held + missing > limit - limit / 4);
    if (held + missing <= limit)
        return RESERVE_GROW;
    bool waiting_helps = evict(memory, held + missing - limit, needed - missing,
                               MAX(limit / 4, TASKS_AHEAD * needed), serial);
    missing = find_blocks(device, operands, count, shortage);
    if (missing == 0)
        return RESERVED;
    if (memory->used - memory->spare_bytes + missing <= limit)
        return RESERVE_GROW;
    return waiting_helps ? RESERVE_LATER : give_up_reserving(device, needed, limit);
}

enum reservation memory_reserve(struct device *device, const struct operand *operands, size_t count,
                                uint64_t serial, struct shortage *shortage) {
    assert_held(&data_lock);
    for (size_t i = 0; i < count; i++)
        handle_replica(operands[i].handle, device)->pins++;
    enum reservation result = make_room(device, operands, count, serial, shortage);
    for (size_t i = 0; i < count; i++) {
        struct replica *replica = handle_replica(operands[i].handle, device);
        drop_pin(replica);
        if (result == RESERVED)
            memory_pin(replica);
    }
    return result;
}

/* Frees spares until at most `most_spares` are left, with `most_bytes` in all, and at most
 * `most_used` bytes are held. Returns the size of the largest. */
static size_t free_spares(struct device *device, size_t most_spares, size_t most_bytes,
                          size_t most_used) {
    struct memory *memory = memory_of(device);
    for (size_t largest = 0;;) {
        struct block *block = NULL;
        lock_take(&data_lock);
        if (memory->spares && (load_relaxed(&memory->spare_count) > most_spares ||
                               memory->spare_bytes > most_bytes || memory->used > most_used)) {
            block = take_spare(memory, &memory->spares);
            memory->used -= block->bytes;
            memory->pooled += device->driver->trim ? block->bytes : 0;
        }
        lock_drop(&data_lock);
        if (!block)
            return largest;
        largest = MAX(largest, block->bytes);
        device->driver->free(device, block->ptr);
        free(block);
    }
}

nanos memory_time_until_stale(const struct device *device) {
    nanos stale_at = load_relaxed(&memory_of(device)->stale_at);
    return stale_at && device->driver->trim ? MAX(stale_at - clock_now(), 0) : FOREVER;
}

void memory_give_back(struct device *device) {
    struct memory *memory = memory_of(device);
    bool is_stale = memory_time_until_stale(device) == 0;
    size_t largest = free_spares(device, SIZE_MAX, RESERVE_BYTES, SIZE_MAX);
    lock_take(&data_lock);
    bool trims =
        is_stale || !memory->is_cycling || (largest && largest != memory->largest_given_back);
    if (largest || is_stale)
        memory->largest_given_back = is_stale ? 0 : largest;
    if (trims) {
        memory->pooled = 0;
        memory->is_cycling = false;
        note_surplus(memory);
    }
    lock_drop(&data_lock);
    if (trims)
        device->driver->trim(device);
}

void memories_give_back(void) {
    for (int i = 0; i < devices.count; i++) {
        struct device *device = devices.at[i];
        if (memory_time_until_stale(device) == FOREVER || device_is_lost(device) ||
            device_enter(device))
            continue;
        memory_give_back(device);
        device_leave(device);
    }
}

rigel_status memory_allocate(struct device *device, size_t bytes, void **ptr) {
    rigel_status status = device->driver->allocate(device, bytes, ptr);
    if (status != RIGEL_ENOMEM || load_relaxed(&memory_of(device)->spare_count) == 0)
        return status;
    memory_trim(device, true);
    return device->driver->allocate(device, bytes, ptr);
}

/* Its size is unknown, so it counts as enough to be given back once it is stale. */
void memory_free_outside(struct device *device, void *ptr) {
    device->driver->free(device, ptr);
    store_relaxed(&memory_of(device)->stale_at, clock_now() + STALE_TIME);
    event_count_notify(&device->wakeup);
}

void memory_trim(struct device *device, bool all) {
    size_t kept = all ? 0 : SPARES_KEPT;
    if (load_relaxed(&memory_of(device)->spare_count) > kept)
        free_spares(device, kept, SIZE_MAX, SIZE_MAX);
}

static rigel_status allocate_block(struct device *device, size_t bytes, struct block **list) {
    struct block *block = malloc(sizeof *block);
    if (!block) {
        memory_trim(device, true); /* spares count as room, so keeping them would retry for ever */
        return RIGEL_ENOMEM;
    }
    *block = (struct block){0};
    rigel_status status = memory_allocate(device, bytes, &block->ptr);
    if (status) {
        free(block);
        return status;
    }
    block->bytes = bytes;
    block->next_spare = *list;
    *list = block;
    return RIGEL_OK;
}

rigel_status memory_grow(struct device *device, const struct shortage *shortage) {
    struct memory *memory = memory_of(device);
    size_t total = 0;
    for (size_t i = 0; i < shortage->count; i++)
        total += shortage->bytes[i];
    free_spares(device, SIZE_MAX, SIZE_MAX, device->memory_limit - total);

    struct block *fresh = NULL;
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < shortage->count; i++)
        status = allocate_block(device, shortage->bytes[i], &fresh);

    lock_take(&data_lock);
    for (struct block *block; (block = fresh);) {
        fresh = block->next_spare;
        memory->used += block->bytes;
        bool was_pooled = block->bytes <= memory->pooled;
        memory->allocations += !was_pooled;
        memory->pooled -= was_pooled ? block->bytes : 0;
        memory->is_cycling |= block->bytes == memory->largest_given_back;
        add_spare(memory, block);
    }
    if (status == RIGEL_ENOMEM) {
        memory->squeezed_to = memory->used;
        memory->squeezed_until = clock_now() + SQUEEZE_TIME;
    }
    lock_drop(&data_lock);
    return status == RIGEL_ENOMEM ? RIGEL_OK : status;
}
