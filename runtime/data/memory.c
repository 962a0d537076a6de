#include "data/memory.h"

#include "data/transfer.h"

#include <stdlib.h>

enum {
    SPARES_KEPT = 32
};

/* How long to believe that the device has no more to give. */
#define SQUEEZE_TIME (200 * MILLISECOND)

/* Data lock. */
struct memory {
    struct list replicas; /* with a block, least recently used first */
    struct block *spares;
    _Atomic size_t spare_count;
    size_t spare_bytes;
    size_t used; /* spares included */
    uint64_t allocations;
    /* After the driver refused: what we held then, and until when that is the limit. */
    size_t squeezed_to;
    nanos squeezed_until;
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
    for (int i = 0; i < devices.count; i++)
        list_init(&memories[i].replicas);
    return RIGEL_OK;
}

void memories_close(void) {
    free(memories);
    memories = NULL;
}

struct list *memory_replicas(const struct device *device) {
    return &memory_of(device)->replicas;
}

uint64_t memory_changes(const struct device *device) {
    return load_acquire(&memory_of(device)->changes);
}

void memory_describe(const struct device *device, rigel_device_info *info) {
    const struct memory *memory = memory_of(device);
    lock_take(&data_lock);
    info->memory_used = memory->used - memory->spare_bytes;
    info->allocations = memory->allocations;
    lock_drop(&data_lock);
}

static size_t block_size(const struct handle *handle) {
    return MAX(shape_bytes(&handle->host), 1);
}

static void add_spare(struct memory *memory, struct block *block) {
    block->next_spare = memory->spares;
    memory->spares = block;
    memory->spare_bytes += block->bytes;
    owner_add(&memory->spare_count, 1);
}

static struct block *take_spare(struct memory *memory, struct block **link) {
    struct block *block = *link;
    *link = block->next_spare;
    memory->spare_bytes -= block->bytes;
    owner_add(&memory->spare_count, (size_t)-1);
    return block;
}

void memory_unpin(struct replica *replica) {
    assert_held(&data_lock);
    if (--replica->pins == 0 && replica->device)
        owner_add(&memory_of(replica->device)->changes, 1);
}

void memory_give_up(struct replica *replica) {
    assert_held(&data_lock);
    if (!replica->block)
        return;
    struct memory *memory = memory_of(replica->device);
    add_spare(memory, replica->block);
    list_remove(&replica->recency);
    replica->block = NULL;
    replica->valid = false;
    owner_add(&memory->changes, 1);
}

static bool reuse_spare(struct memory *memory, struct replica *replica) {
    size_t bytes = block_size(replica->handle);
    struct block **link = &memory->spares;
    for (int looked = 0; *link && looked < 2 * SPARES_KEPT; looked++, link = &(*link)->next_spare) {
        if ((*link)->bytes == bytes) {
            replica->block = take_spare(memory, link);
            list_insert_before(&memory->replicas, &replica->recency);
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

static bool is_only_copy(const struct replica *replica) {
    const struct handle *handle = replica->handle;
    return replica->valid && !handle->poison && !handle->home.valid;
}

/* Frees `wanted` bytes, least recently used first, or starts the write-backs that will. Returns
 * whether waiting can help, because a block is in use or on its way out. */
static bool evict(struct memory *memory, size_t wanted, size_t own_bytes) {
    size_t found = 0, pinned = 0;
    bool leaving = false;
    for (struct list *item = memory->replicas.next; item != &memory->replicas && found < wanted;) {
        struct replica *replica = CONTAINER_OF(item, struct replica, recency);
        size_t bytes = replica->block->bytes;
        item = item->next;
        if (replica->pins > 0) {
            pinned += bytes;
            if (replica->pins == 1 && replica->handle->home.source == replica) {
                found += bytes;
                leaving = true;
            }
        } else if (!is_only_copy(replica)) {
            memory_give_up(replica);
            found += bytes;
        } else if (transfer_fetch(&replica->handle->home) == RIGEL_OK) {
            found += bytes;
            leaving = true;
        }
    }
    return leaving || pinned > own_bytes;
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
                                  size_t count, struct shortage *shortage) {
    struct memory *memory = memory_of(device);
    size_t missing = find_blocks(device, operands, count, shortage);
    if (missing == 0)
        return RESERVED;
    size_t needed = 0, limit = limit_of(device);
    for (size_t i = 0; i < count; i++)
        needed += operands[i].mode ? block_size(operands[i].handle) : 0;
    if (needed > limit)
        return give_up_reserving(device, needed, limit);

    size_t held = memory->used - memory->spare_bytes;
    if (held + missing <= limit)
        return RESERVE_GROW;
    bool waiting_helps = evict(memory, held + missing - limit, needed - missing);
    missing = find_blocks(device, operands, count, shortage);
    if (missing == 0)
        return RESERVED;
    if (memory->used - memory->spare_bytes + missing <= limit)
        return RESERVE_GROW;
    return waiting_helps ? RESERVE_LATER : give_up_reserving(device, needed, limit);
}

enum reservation memory_reserve(struct device *device, const struct operand *operands, size_t count,
                                struct shortage *shortage) {
    assert_held(&data_lock);
    for (size_t i = 0; i < count; i++)
        handle_replica(operands[i].handle, device)->pins++;
    enum reservation result = make_room(device, operands, count, shortage);
    for (size_t i = 0; i < count; i++) {
        struct replica *replica = handle_replica(operands[i].handle, device);
        if (result != RESERVED) {
            replica->pins--;
        } else {
            list_remove(&replica->recency);
            list_insert_before(&memory_of(device)->replicas, &replica->recency);
        }
    }
    return result;
}

/* Frees spares until at most `most_spares` are left and at most `most_used` bytes are held. */
static void free_spares(struct device *device, size_t most_spares, size_t most_used) {
    struct memory *memory = memory_of(device);
    for (;;) {
        struct block *block = NULL;
        lock_take(&data_lock);
        if (memory->spares &&
            (load_relaxed(&memory->spare_count) > most_spares || memory->used > most_used)) {
            block = take_spare(memory, &memory->spares);
            memory->used -= block->bytes;
        }
        lock_drop(&data_lock);
        if (!block)
            return;
        device->driver->free(device, block->ptr);
        free(block);
    }
}

void memory_trim(struct device *device, bool all) {
    size_t kept = all ? 0 : SPARES_KEPT;
    if (load_relaxed(&memory_of(device)->spare_count) > kept)
        free_spares(device, kept, SIZE_MAX);
}

static rigel_status allocate_block(struct device *device, size_t bytes, struct block **list) {
    struct block *block = malloc(sizeof *block);
    if (!block)
        return RIGEL_ENOMEM;
    rigel_status status = device->driver->allocate(device, bytes, &block->ptr);
    if (status == RIGEL_ENOMEM && load_relaxed(&memory_of(device)->spare_count) > 0) {
        memory_trim(device, true);
        status = device->driver->allocate(device, bytes, &block->ptr);
    }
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
    free_spares(device, SIZE_MAX, device->memory_limit - total);

    struct block *fresh = NULL;
    rigel_status status = RIGEL_OK;
    for (size_t i = 0; !status && i < shortage->count; i++)
        status = allocate_block(device, shortage->bytes[i], &fresh);

    lock_take(&data_lock);
    for (struct block *block; (block = fresh);) {
        fresh = block->next_spare;
        memory->used += block->bytes;
        memory->allocations++;
        add_spare(memory, block);
    }
    if (status == RIGEL_ENOMEM) {
        memory->squeezed_to = memory->used;
        memory->squeezed_until = clock_now() + SQUEEZE_TIME;
    }
    lock_drop(&data_lock);
    return status == RIGEL_ENOMEM ? RIGEL_OK : status;
}
