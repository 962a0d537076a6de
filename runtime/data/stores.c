#include "data/stores.h"

#include "data/host_limit.h"
#include "data/memory.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 256, /* of what cudaMalloc gives, which kernels may count on */
    /* In an operand's `store`: the base's own replica, and the first store of the pool. */
    IN_BASE = 1,
    FIRST_STORE
};

/* Keeps the source of an inner copy. */
struct source_pin {
    struct source_pin *next;
    struct replica *replica;
    struct stamp until;
};

static struct pool pool;
static struct store *free_stores;

void stores_close(void) {
    pool_free(&pool);
    free_stores = NULL;
}

static struct store *store_at(struct box_node *node) {
    return CONTAINER_OF(node, struct store, node);
}

struct replica *store_of_operand(const struct operand *operand, const struct device *device) {
    assert_held(&data_lock);
    if (operand->store == IN_BASE)
        return handle_replica(handle_base(operand->handle), device);
    return &((struct store *)pool_at(&pool, operand->store - FIRST_STORE, sizeof(struct store)))
                ->replica;
}

rigel_buffer piece_buffer_in(const struct handle *piece, const struct replica *replica) {
    struct box box = handle_box(piece);
    return shape_dense(&piece->host, replica_cells(replica, &box).ptr);
}

rigel_buffer piece_buffer(const struct operand *operand, const struct device *device) {
    LOCK_SCOPE(&data_lock);
    return piece_buffer_in(operand->handle, store_of_operand(operand, device));
}

/* ---- Choosing -------------------------------------------------------------------------------- */

/* Whether the replica has memory for all of the box, without gaps and at a multiple of `alignment`.
 */
static bool lies_densely_in(const struct box *box, const struct replica *replica,
                            size_t alignment) {
    struct box outer = replica_box(replica);
    if (!box_covers(&outer, box))
        return false;
    rigel_buffer cells = replica_cells(replica, box);
    return shape_is_dense(&cells) && (uintptr_t)cells.ptr % alignment == 0;
}

/* A halo, and a piece that has one, start wherever their rows do. */
static bool can_lie_in(const struct handle *piece, const struct replica *replica) {
    return lies_densely_in(&piece->traits->box, replica,
                           piece->traits->is_for_stencil ? 1 : ALIGNMENT);
}

/* A store that is pinned without a block was just made for another operand of the task. */
static bool is_in_use(const struct replica *replica) {
    return replica->block || replica->pins;
}

static struct replica *find(const struct handle *piece, const struct device *device,
                            size_t most_bytes) {
    struct replica *whole = handle_replica(handle_base(piece), device), *best = NULL;
    if (is_in_use(whole) &&
        (replica_bytes(whole) <= most_bytes || handle_home_device(whole->handle) == device) &&
        can_lie_in(piece, whole))
        return whole;
    struct box box = handle_box(piece);
    for (struct box_node *node =
             box_tree_find(regions_of(piece)->stores, (struct box_query){.box = &box});
         node; node = node->next_found) {
        struct replica *replica = &store_at(node)->replica;
        if (replica->device == device && replica_bytes(replica) <= most_bytes &&
            (!best || replica_bytes(replica) > replica_bytes(best)) && can_lie_in(piece, replica))
            best = replica;
    }
    return best;
}

struct replica *stores_find(const struct handle *piece, const struct device *device) {
    return find(piece, device, SIZE_MAX);
}

static struct store *new_store(struct handle *base, struct device *device) {
    if (!free_stores && pool.count < UINT32_MAX / 2 && pool_grow(&pool, sizeof(struct store))) {
        for (size_t index = pool.count - POOL_CHUNK; index < pool.count; index++) {
            struct store *store = pool_at(&pool, index, sizeof *store);
            store->number = (uint32_t)(FIRST_STORE + index);
            store->next_free = free_stores;
            free_stores = store;
        }
    }
    struct store *store = free_stores;
    if (store) {
        free_stores = store->next_free;
        *store = (struct store){.replica = {.handle = base, .device = device, .is_store = true},
                                .number = store->number};
        list_init(&store->emptied);
    }
    return store;
}

/* A stencil needs no copy at all if its pieces and halos lie in one block. That block is worth
 * making if no other device could share the work, and it leaves room for the other arrays: on the
 * device, and on the host that it may have to come back to. */
static bool wants_whole(const struct handle *piece, const struct replica *whole) {
    return piece->traits->is_for_stencil && devices.count == 1 &&
           replica_bytes(whole) <= whole->device->memory_limit / 4 &&
           (!handle_root(whole->handle)->owns_host ||
            replica_bytes(whole) <= host_limit_ceiling() / 4) &&
           can_lie_in(piece, whole);
}

/* A number that changes with all that the choice of a piece's replica on that device depends on. */
static uint64_t grounds_of_choice(const struct handle *piece, const struct device *device) {
    struct handle *base = piece->traits->base;
    return base->replica_set->regions->store_changes << 2 |
           (uint64_t)piece->traits->is_for_stencil << 1 | is_in_use(handle_replica(base, device));
}

static void set_store(struct operand *operand, const struct replica *replica) {
    operand->store = replica->is_store ? store_of(replica)->number : IN_BASE;
}

struct replica *stores_recall(struct operand *operand, const struct device *device) {
    const struct choice *choice = &operand->handle->traits->choice;
    if (!choice->replica || choice->grounds != grounds_of_choice(operand->handle, device) ||
        choice->replica->device != device)
        return NULL;
    set_store(operand, choice->replica);
    return choice->replica;
}

rigel_status stores_choose(struct operand *operand, struct device *device, bool is_frugal) {
    struct handle *piece = operand->handle, *base = handle_base(piece);
    operand->store = 0;
    if (handle_bytes(piece) == 0)
        return RIGEL_OK;
    struct replica *whole = handle_replica(base, device);
    struct replica *replica = !is_frugal && wants_whole(piece, whole)
                                  ? whole
                                  : find(piece, device, is_frugal ? handle_bytes(piece) : SIZE_MAX);
    if (!replica) {
        struct store *store = new_store(base, device);
        if (!store)
            return fail(RIGEL_ENOMEM, "out of host memory to track the copies of %s",
                        handle_label(piece).chars);
        replica = &store->replica;
        /* A piece that lies within its halo's block leaves only the border to be copied. */
        store->node.box = piece->traits->reach;
        if (is_frugal || !can_lie_in(piece, replica))
            store->node.box = handle_box(piece);
        box_tree_insert(&regions_of(base)->stores, &store->node);
        regions_of(base)->store_changes++;
    }
    set_store(operand, replica);
    piece->traits->choice =
        (struct choice){is_frugal ? NULL : replica, grounds_of_choice(piece, device)};
    return RIGEL_OK;
}

/* ---- Ending ---------------------------------------------------------------------------------- */

void replica_give_up(struct replica *replica) {
    struct regions *regions = regions_of(replica->handle);
    if (regions)
        regions_forget(replica, NULL);
    memory_give_up(replica);
    if (!regions || !replica->is_store)
        return;
    struct store *store = store_of(replica);
    box_tree_remove(&regions->stores, &store->node);
    regions->store_changes++;
    list_remove(&store->emptied);
    store->next_free = free_stores;
    free_stores = store;
}

/* A task that has timed out may still use a store of a lost device. */
static bool is_idle_and_empty(const struct replica *replica) {
    return !replica->valid && !replica->pins && !device_is_lost(replica->device);
}

static bool is_superseded(const struct replica *inner, const struct replica *outer) {
    return outer != inner && outer->device == inner->device && outer->block &&
           lies_densely_in(&store_of(inner)->node.box, outer, ALIGNMENT);
}

static bool supersedes(struct box_node *node, void *inner) {
    return is_superseded(inner, &store_at(node)->replica);
}

/* Gives up the empty stores that lie within a larger block, since nothing will choose them again.
 */
static void tidy(struct regions *regions) {
    while (!list_is_empty(&regions->emptied)) {
        struct store *store = CONTAINER_OF(regions->emptied.next, struct store, emptied);
        struct replica *replica = &store->replica;
        list_remove(&store->emptied);
        if (is_idle_and_empty(replica) &&
            (is_superseded(replica, handle_replica(regions->base, replica->device)) ||
             box_tree_search(regions->stores, &(struct box_query){.box = &store->node.box},
                             supersedes, replica)))
            replica_give_up(replica);
    }
}

static void release_first_pin(struct regions *regions) {
    struct source_pin *pin = regions->first_pin;
    regions->first_pin = pin->next;
    memory_unpin(pin->replica);
    if (pin->replica->is_store && list_is_empty(&store_of(pin->replica)->emptied))
        list_insert_before(&regions->emptied, &store_of(pin->replica)->emptied);
    free(pin);
}

void stores_end(const struct handle *handle) {
    struct regions *regions = regions_of(handle);
    if (handle == regions->base) {
        while (regions->first_pin)
            release_first_pin(regions);
        while (regions->stores)
            replica_give_up(&store_at(regions->stores)->replica);
        return;
    }
    const struct box *reach = &handle->traits->reach;
    for (struct box_node *node = box_tree_find(regions->stores, (struct box_query){.box = reach}),
                         *next;
         node; node = next) {
        next = node->next_found;
        if (box_covers(reach, &node->box) && is_idle_and_empty(&store_at(node)->replica))
            replica_give_up(&store_at(node)->replica);
    }
}

/* ---- Copies within a device ------------------------------------------------------------------ */

rigel_status inner_copy_plan(struct inner_copy **copies, struct replica *target,
                             struct replica *source, const struct box *box) {
    struct inner_copy *copy = malloc(sizeof *copy);
    struct source_pin *pin = malloc(sizeof *pin);
    if (!copy || !pin) {
        free(copy);
        free(pin);
        return fail(RIGEL_ENOMEM, "out of host memory to copy within %s", target->device->name);
    }
    rigel_buffer to = replica_cells(target, box), from = replica_cells(source, box);
    *pin = (struct source_pin){.replica = source};
    *copy = (struct inner_copy){*copies, shape_copy(&to, false, &from, false), target, *box, pin};
    *copies = copy;
    memory_pin(source);
    return RIGEL_OK;
}

void inner_copies_issue(struct inner_copy *copies, struct stamp task) {
    for (struct inner_copy *copy = copies; copy; copy = copy->next) {
        struct regions *regions = regions_of(copy->target->handle);
        regions_fill(copy->target, &copy->box, task);
        copy->pin->until = task;
        *(regions->first_pin ? &regions->last_pin->next : &regions->first_pin) = copy->pin;
        regions->last_pin = copy->pin;
        copy->pin = NULL;
    }
}

void stores_retire(struct regions *regions) {
    while (regions->first_pin && stamp_is_retired(regions->first_pin->until))
        release_first_pin(regions);
    tidy(regions);
}

void inner_copies_drop(struct inner_copy **copies) {
    for (struct inner_copy *copy; (copy = *copies);) {
        *copies = copy->next;
        if (copy->pin)
            memory_drop_pin(copy->pin->replica);
        free(copy->pin);
        free(copy);
    }
}
