#include "data/memory.h"

#include "base/arena.h"
#include "data/replica.h"

#include <stdlib.h>

enum {
    SPARES_KEPT = 32,
    RESERVE_BYTES = 64 << 20 /* of spares that are never given back */
};

/* How long to believe that the device has no more to give. */
#define SQUEEZE_TIME (200 * MILLISECOND)

#define STALE_TIME SECOND /* until free memory that nothing asks for is given back */

struct memory *memories;
void (*_Atomic shortage_hook)(int device);

rigel_status memories_open(void) {
    rigel_status status = ARENA_ALLOC(memories, devices.count + 1);
    for (int i = 0; !status && i < (devices.count + 1) * REPLICA_LISTS; i++)
        list_init(&memories[i / REPLICA_LISTS].lists[i % REPLICA_LISTS]);
    return status;
}

struct replica *memory_next_replica(const struct device *device, const struct replica *replica) {
    const struct list *lists = memory_of(device)->lists;
    unsigned list = replica ? replica->list : 0;
    struct list *next = replica ? replica->recency.next : lists[0].next;
    while (next == &lists[list] && ++list < REPLICA_LISTS)
        next = lists[list].next;
    return list < REPLICA_LISTS ? CONTAINER_OF(next, struct replica, recency) : NULL;
}

void memory_unlist(struct replica *replica) {
    list_remove(&replica->recency);
    if (replica->list != BY_RECENCY)
        memory_of(replica->device)->set_aside_bytes -= replica->block->bytes;
}

/* Adds the replica at the end of the list if `is_last`, and otherwise at its front. */
static void add_to_list(struct replica *replica, enum replica_list list, bool is_last) {
    struct memory *memory = memory_of(replica->device);
    list_insert_before(is_last ? &memory->lists[list] : memory->lists[list].next,
                       &replica->recency);
    replica->list = (unsigned char)list;
    if (list != BY_RECENCY)
        memory->set_aside_bytes += replica->block->bytes;
}

void memory_list(struct replica *replica) {
    add_to_list(replica, BY_RECENCY, true);
}

void memory_move_to(struct replica *replica, enum replica_list list, bool is_last) {
    assert_held(&data_lock);
    memory_unlist(replica);
    add_to_list(replica, list, is_last);
}

/* A replica that was written back to make room goes to the front, so that it is evicted first. */
void memory_drop_pin(struct replica *replica) {
    assert_held(&data_lock);
    if (--replica->pins == 0 && replica->block && replica->list != BY_RECENCY)
        memory_move_to(replica, BY_RECENCY, replica->list != LEAVING);
}

void memory_describe(const struct device *device, rigel_device_info *info) {
    const struct memory *memory = memory_of(device);
    LOCK_SCOPE(&data_lock);
    info->memory_used = memory->used - memory->spare_bytes;
    info->allocations = memory->allocations;
}

static void note_surplus(struct memory *memory) {
    bool has_surplus =
        memory->has_freed_outside || memory->spare_bytes + memory->pooled > RESERVE_BYTES;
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
    memory_move_to(replica, BY_RECENCY, true);
}

void memory_unpin(struct replica *replica) {
    assert_held(&data_lock);
    memory_drop_pin(replica);
    if (replica->pins == 0 && replica->device)
        owner_add(&memory_of(replica->device)->changes, 1);
}

void memory_give_up(struct replica *replica) {
    assert_held(&data_lock);
    if (!replica->block)
        return;
    struct memory *memory = memory_of(replica->device);
    memory_unlist(replica);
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

bool memory_reuse_spare(struct replica *replica, size_t bytes) {
    assert_held(&data_lock);
    struct memory *memory = memory_of(replica->device);
    struct block **link = &memory->spares;
    for (int looked = 0; *link && looked < 2 * SPARES_KEPT; looked++, link = &(*link)->next_spare) {
        if ((*link)->bytes == bytes) {
            replica->block = take_spare(memory, link);
            replica->block->next_use = 0;
            memory_list(replica);
            if (handle_custom(replica->handle))
                custom_place(replica);
            return true;
        }
    }
    return false;
}

rigel_status memory_adopt(struct replica *replica) {
    assert_held(&data_lock);
    replica->block = calloc(1, sizeof *replica->block);
    if (!replica->block)
        return fail(RIGEL_ENOMEM, "out of memory for a handle");
    replica->pins = 1; /* never unpinned, so never evicted */
    replica->valid = true;
    add_to_list(replica, SET_ASIDE, true);
    return RIGEL_OK;
}

/* Frees spares until at most `most_spares` are left, with `most_bytes` in all, and at most
 * `most_used` bytes are held. Returns the size of the largest block that it freed. */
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
    /* Trimming the driver's pool is put off while a loop frees and allocates the same size. */
    bool trims =
        is_stale || !memory->is_cycling || (largest && largest != memory->largest_given_back);
    if (largest || is_stale)
        memory->largest_given_back = is_stale ? 0 : largest;
    if (trims) {
        memory->pooled = 0;
        memory->has_freed_outside = false;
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
    if (status == RIGEL_ENOMEM && load_relaxed(&memory_of(device)->spare_count) > 0) {
        memory_trim(device, true);
        status = device->driver->allocate(device, bytes, ptr);
    }
    void (*hook)(int) = atomic_load(&shortage_hook);
    if (status != RIGEL_ENOMEM || !hook)
        return status;
    hook(device->index);
    return device->driver->allocate(device, bytes, ptr);
}

void memory_squeeze(struct memory *memory, size_t bytes, bool was_refused) {
    assert_held(&data_lock);
    memory->was_refused = was_refused;
    memory->squeezed_to = bytes;
    memory->squeezed_until = clock_now() + SQUEEZE_TIME;
}

/* The size of the allocation is unknown, so it is taken to be worth giving back once stale. */
void memory_free_outside(struct device *device, void *ptr) {
    device->driver->free(device, ptr);
    LOCK_SCOPE(&data_lock);
    memory_of(device)->has_freed_outside = true;
    note_surplus(memory_of(device));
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
        /* Spares count as room, so while they are kept the claim would retry for ever. */
        memory_trim(device, true);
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

    LOCK_SCOPE(&data_lock);
    for (struct block *block; (block = fresh);) {
        fresh = block->next_spare;
        memory->used += block->bytes;
        bool was_pooled = block->bytes <= memory->pooled;
        memory->allocations += !was_pooled;
        memory->pooled -= was_pooled ? block->bytes : 0;
        memory->is_cycling |= block->bytes == memory->largest_given_back;
        add_spare(memory, block);
    }
    if (status == RIGEL_ENOMEM)
        memory_squeeze(memory, memory->used, true);
    return status == RIGEL_ENOMEM ? RIGEL_OK : status;
}
