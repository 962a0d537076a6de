#include "data/host_claims.h"

#include "data/host_limit.h"
#include "data/replica.h"

#include <stdlib.h>

enum {
    AHEAD_PARTS = 8, /* one part of the memory may be loaded for tasks that have not started */
    LEAST_AHEAD = 2  /* but this many tasks always may */
};

struct host_claims host_claims;

void host_claims_open(void) {
    host_claims = (struct host_claims){0};
    list_init(&host_claims.copies);
    list_init(&host_claims.loading);
    list_init(&host_claims.answered);
    list_init(&host_claims.served);
}

void host_claims_close(void) {
    free(host_claims.heap);
    host_claims.heap = NULL;
}

/* ---- The heap -------------------------------------------------------------------------------- */

static bool precedes(const struct host_claim *claim, const struct host_claim *other) {
    const struct precedence *one = &claim->precedence, *two = &other->precedence;
    return one->depth != two->depth         ? one->depth > two->depth
           : one->priority != two->priority ? one->priority > two->priority
                                            : one->serial < two->serial;
}

/* Puts the claim into the hole at that place, or wherever the order takes it from there. */
static void settle(size_t at, struct host_claim *claim) {
    struct host_claim **heap = host_claims.heap;
    for (; at > 0 && precedes(claim, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    for (size_t child; (child = 2 * at + 1) < host_claims.count; at = child) {
        child += child + 1 < host_claims.count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], claim))
            break;
        heap[at] = heap[child];
    }
    heap[at] = claim;
}

static void take_from_heap(size_t at) {
    if (at < --host_claims.count)
        settle(at, host_claims.heap[host_claims.count]);
}

/* ---- Reserving ------------------------------------------------------------------------------- */

/* Where a layout's pieces and arrays lie is not known, so they need all of their root. */
struct host_need host_need_of(struct handle *handle, const struct box *box) {
    struct handle *root = handle_root(handle);
    struct box all = handle_box(handle);
    if (handle_custom(handle) || handle_custom(root)) {
        void *memory = handle_custom(root) ? handle_custom(root)->host_arrays : root->host.ptr;
        return (struct host_need){.handle = root,
                                  .cells = shape_of_vector(memory, handle_bytes(root), 1),
                                  .is_all = true};
    }
    bool is_all = !box || box_covers(box, &all);
    return (struct host_need){.handle = handle,
                              .cells = is_all ? handle->host
                                              : replica_cells(&handle_base(handle)->home, box),
                              .is_all = is_all};
}

static bool reserve_one(struct host_need *need) {
    struct handle *handle = need->handle;
    struct mapping *mapping = mapping_of(handle);
    if (!mapping) {
        need->charged = host_memory_charge(handle, shape_bytes(&need->cells));
        return true;
    }
    if (handle_open_replicas(handle))
        return false;
    need->block = need->is_all ? handle->replica_set->host_block : NULL;
    need->is_new = !need->block;
    if (need->is_new &&
        !(need->block = host_block_new(mapping, &need->cells, need->is_all ? handle : NULL)))
        return false;
    need->block->replica.pins++;
    return true;
}

/* Undoes reserve_one for the needs before `end`. */
static void take_back(struct host_claim *claim, struct host_need *end) {
    for (struct host_need *need = end; need-- > claim->needs;) {
        host_memory_refund(need->handle, need->charged);
        if (need->block)
            memory_drop_pin(&need->block->replica);
        if (need->block && need->is_new)
            host_block_take_back(need->block);
        need->block = NULL;
    }
}

enum allowance {
    NOTHING_NEW, /* only what is in memory already */
    UP_TO_TARGET,
    UP_TO_LIMIT
};

/* Pages that needs share are found only by taking them, so this takes all and then looks. */
static bool reserve(struct host_claim *claim, enum allowance allowance) {
    size_t before = host_used(), pageable_before = host_usage.pageable;
    struct host_need *need = claim->needs, *end = need + claim->count;
    while (need < end && reserve_one(need))
        need++;
    bool is_pageable = host_usage.pageable > pageable_before;
    host_limit_expect(before, host_used());
    size_t most = !is_pageable || allowance == UP_TO_LIMIT ? host_limit()
                  : allowance == UP_TO_TARGET              ? host_limit_target()
                                                           : 0;
    claim->lacks = need < end ? 1 : host_used() - MIN(host_used(), MAX(most, before));
    if (claim->lacks) {
        take_back(claim, need);
        return false;
    }
    EACH_NEED (each, claim) {
        if (!each->block)
            continue;
        memory_move_to(&each->block->replica, BY_RECENCY, true);
        each->block->block.next_use = 0;
    }
    claim->ahead = host_used() - before;
    host_usage.peak = MAX(host_usage.peak, host_used());
    return true;
}

bool host_claim_is_needless(const struct operand *operands, size_t count, bool is_forced) {
    assert_held(&data_lock);
    size_t bytes = 0;
    bool is_pageable = false;
    for (size_t i = 0; i < count; i++) {
        struct handle *handle = operands[i].handle;
        if (!operands[i].mode || !handle_needs_host_claim(handle))
            continue;
        struct host_need need = host_need_of(handle, NULL);
        is_pageable = is_pageable || mapping_of(handle);
        bytes += MAX(shape_bytes(&need.cells), 1);
    }
    if (bytes == 0)
        return true;
    if (!is_forced && is_pageable)
        return false;
    host_limit_expect(host_used(), host_used() + (is_forced ? 0 : bytes));
    if (!is_forced && host_used() + bytes > host_limit())
        return false;
    for (size_t i = 0; i < count; i++) {
        struct host_need need = host_need_of(operands[i].handle, NULL);
        if (operands[i].mode && !mapping_of(need.handle))
            host_memory_charge(need.handle, shape_bytes(&need.cells));
    }
    host_usage.peak = MAX(host_usage.peak, host_used());
    return true;
}

/* ---- From state to state --------------------------------------------------------------------- */

static void move_to(struct host_claim *claim, enum host_claim_state state, struct list *list) {
    claim->state = state;
    list_remove(&claim->link);
    list_insert_before(list, &claim->link);
}

static void answer(struct host_claim *claim) {
    move_to(claim, ROOM_ANSWERED, &host_claims.answered);
    event_count_notify(&host_claims.pager_wakeup);
}

/* What is overwritten comes last, since its pages may be those of a need that reads. */
static enum loading load(struct host_claim *claim, struct page_runs *to_read,
                         struct host_block **block) {
    for (int overwrites = false; overwrites <= true; overwrites++) {
        EACH_NEED (need, claim) {
            enum loading loading = need->block && need->overwrites == overwrites
                                       ? host_block_load(*block = need->block, overwrites, to_read)
                                       : LOADED;
            if (loading != LOADED)
                return loading;
        }
    }
    return LOADED;
}

static bool is_loaded(struct host_claim *claim) {
    return load(claim, NULL, &(struct host_block *){NULL}) == LOADED;
}

enum loading host_claim_load(struct host_claim *claim, struct page_runs *to_read,
                             struct host_block **block) {
    enum loading loading = load(claim, to_read, block);
    if (loading == LOADED)
        answer(claim);
    return loading;
}

/* For a claim that has just got its room, and is parked. */
static void go_ahead(struct host_claim *claim) {
    claim->ahead = claim->transfer ? 0 : claim->ahead;
    host_claims.ahead += claim->ahead;
    host_claims.ahead_count += claim->ahead > 0;
    if (is_loaded(claim)) {
        answer(claim);
        return;
    }
    move_to(claim, ROOM_LOADING, &host_claims.loading);
    event_count_notify(&host_claims.reader_wakeup);
}

static void catch_up(struct host_claim *claim) {
    host_claims.ahead -= claim->ahead;
    host_claims.ahead_count -= claim->ahead > 0;
    claim->ahead = 0;
}

static bool is_far_ahead(void) {
    return host_claims.ahead_count >= LEAST_AHEAD &&
           host_claims.ahead >= host_limit_target() / AHEAD_PARTS;
}

static void unpin(struct host_claim *claim) {
    catch_up(claim);
    EACH_NEED (need, claim) {
        if (need->block)
            host_block_unpin(need->block);
        need->block = NULL;
    }
}

/* ---- For the owner --------------------------------------------------------------------------- */

struct host_claim *host_claim_new(size_t count) {
    struct host_claim *claim = malloc(sizeof *claim + count * sizeof(struct host_need));
    if (!claim) {
        fail(RIGEL_ENOMEM, "out of memory to reserve room on the host");
        return NULL;
    }
    *claim = (struct host_claim){0};
    list_init(&claim->link);
    return claim;
}

static const struct host_need *largest_need(const struct host_claim *claim) {
    const struct host_need *largest = claim->needs;
    for (size_t i = 1; i < claim->count; i++)
        if (shape_bytes(&claim->needs[i].cells) > shape_bytes(&largest->cells))
            largest = &claim->needs[i];
    return largest;
}

struct phrase host_claim_label(const struct host_claim *claim) {
    const struct host_need *need = largest_need(claim);
    struct phrase others =
        phrase_of(" and %zu more operand%s", claim->count - 1, plural(claim->count - 1));
    return phrase_of("%s%.20s of %.80s%.40s", need->is_all ? "the " : "",
                     bytes_of(shape_bytes(&need->cells)).chars, handle_label(need->handle).chars,
                     claim->count > 1 ? others.chars : "");
}

static rigel_status place(struct host_claim *claim, bool may_wait) {
    if (shape_bytes(&largest_need(claim)->cells) > host_limit_ceiling())
        return fail(RIGEL_ENOMEM,
                    "%s can never be on the host at once, since %s; use smaller pieces",
                    host_claim_label(claim).chars, host_limit_label().chars);
    const struct host_claim *first =
        claim->transfer || !host_claims.count ? NULL : host_claims.heap[0];
    bool is_next = claim->transfer || (!first && !is_far_ahead());
    bool has_room = !(first && first->precedence.depth > claim->precedence.depth) &&
                    reserve(claim, is_next ? UP_TO_TARGET : NOTHING_NEW);
    if (has_room && is_loaded(claim)) {
        claim->ahead = 0;
        move_to(claim, ROOM_IN_USE, &host_claims.served);
        return RIGEL_OK;
    }
    if (!may_wait) {
        claim->ahead = 0;
        unpin(claim);
        return RIGEL_EBUSY;
    }
    if (has_room)
        go_ahead(claim);
    else if (claim->transfer)
        move_to(claim, ROOM_WAITING, &host_claims.copies);
    else if (MAKE_ROOM(host_claims.heap, host_claims.count, host_claims.room))
        settle(host_claims.count++, claim);
    else
        return fail(RIGEL_ENOMEM, "out of memory to reserve room on the host");
    if (!has_room)
        event_count_notify(&host_claims.pager_wakeup);
    return RIGEL_OK;
}

rigel_status host_claim_make(struct host_claim *claim, bool may_wait) {
    assert_held(&data_lock);
    rigel_status status = place(claim, may_wait);
    if (status)
        free(claim);
    return status;
}

static bool is_awaited(void) {
    return host_claims.count || !list_is_empty(&host_claims.copies);
}

void host_claim_use(struct host_claim *claim) {
    assert_held(&data_lock);
    if (claim->ahead && is_awaited())
        event_count_notify(&host_claims.pager_wakeup);
    catch_up(claim);
    claim->state = ROOM_IN_USE;
}

void host_claim_modify(struct host_claim *claim) {
    EACH_NEED (need, claim)
        if (need->block && need->writes)
            need->block->replica.is_modified = need->block->mapping->was_modified = true;
}

void host_claims_note_room(void) {
    assert_held(&data_lock);
    owner_add(&memory_of(NULL)->changes, 1);
    if (is_awaited())
        event_count_notify(&host_claims.pager_wakeup);
}

void host_claim_end(struct host_claim *claim) {
    assert_held(&data_lock);
    assert(claim->state >= ROOM_ANSWERED);
    unpin(claim);
    list_remove(&claim->link);
    if (!claim->cause)
        host_claims_note_room();
    cause_drop(claim->cause);
    free(claim);
}

/* ---- For the pager --------------------------------------------------------------------------- */

/* Returns the first that is left. */
static struct host_claim *serve_copies(enum allowance allowance) {
    struct list *copies = &host_claims.copies;
    for (struct list *item = copies->next, *next; item != copies; item = next) {
        next = item->next;
        if (reserve(host_claim_at(item), allowance))
            go_ahead(host_claim_at(item));
    }
    return list_is_empty(copies) ? NULL : host_claim_at(copies->next);
}

static bool serve_node(size_t at, enum allowance allowance) {
    struct host_claim *claim = host_claims.heap[at];
    if (!reserve(claim, allowance))
        return false;
    take_from_heap(at);
    go_ahead(claim);
    return true;
}

struct host_claim *host_claims_serve(void) {
    assert_held(&data_lock);
    struct host_claim *copy = serve_copies(UP_TO_TARGET);
    while (!copy && host_claims.count && !is_far_ahead())
        if (!serve_node(0, UP_TO_TARGET))
            return host_claims.heap[0];
    return copy;
}

bool host_claims_serve_any(void) {
    assert_held(&data_lock);
    serve_copies(UP_TO_LIMIT);
    bool has_served = !list_is_empty(&host_claims.loading) || !list_is_empty(&host_claims.answered);
    for (size_t at = 0; !has_served && at < host_claims.count; at++)
        has_served = serve_node(at, UP_TO_LIMIT);
    return has_served;
}

void host_claim_refuse(struct host_claim *claim, struct cause *cause) {
    assert_held(&data_lock);
    if (claim->state == ROOM_WAITING && !claim->transfer) {
        assert(claim == host_claims.heap[0]);
        take_from_heap(0);
    }
    unpin(claim);
    claim->cause = cause;
    answer(claim);
}
