#include "invariants.h"

#include "data/host_claims.h"
#include "data/host_limit.h"
#include "data/validity.h"
#include "graph/family.h"
#include "graph/frame.h"
#include "graph/hold.h"
#include "graph/order.h"
#include "graph/rights.h"

#include <stdlib.h>

int invariant_patience = 100000;

#define HOLDS(condition, words) \
    do {                        \
        if (!(condition))       \
            return words;       \
    } while (0)

/* ---- Nodes ----------------------------------------------------------------------------------- */

static const char *check_node(const struct task *node) {
    const unsigned of_bodies = IN(RUNNING) | IN(JOINING) | IN(ISSUED) | IN(RETIRED) | IN(DEFERRED) |
                               IN(WRITING_BACK) | IN(TIMED_OUT);
    uint64_t serial = load_relaxed(&node->serial);
    HOLDS(serial >= graph.first_serial && serial <= graph.last_serial,
          "a node's serial is from this run");
    HOLDS(node->kind == TASK_BODY || !task_is(node, of_bodies), "only a task with a body runs");
    HOLDS(node->kind == TASK_HOLD || !task_is(node, IN(GRANTED)), "only a hold is granted");
    HOLDS(task_is(node, IN(WAITING) | IN(DEFERRED)) || atomic_load(&node->pending) == 0,
          "a node that is past waiting has no pending predecessor");
    return NULL;
}

/* How many nodes that have not released their successors are readers on that counter. */
static int64_t unfinished_readers(const struct readers *readers) {
    int64_t count = 0;
    EACH_NODE (node)
        for (size_t i = 0; !order_has_released(node) && i < node->operand_count; i++)
            count +=
                node->operands[i].rank == RANK_SHARED && task_links(node)[i].readers == readers;
    return count;
}

/* The node's place among the slots of all rings; for NULL, their number. */
static size_t place_of(const struct task *node) {
    size_t place = node ? node->slot : 0;
    for (size_t shard = 0; shard < (node ? node->shard : graph.shard_count); shard++)
        place += shard ? graph.shards[shard].slots.count : graph.slots.count;
    return place;
}

/* `edges` has a zero for each slot. A release that is under way makes these counts differ for a
 * moment. */
static const char *compare_counts(uint32_t *edges) {
    EACH_NODE (node) {
        const struct edge *edge = load_acquire(&node->successors);
        for (; edge && edge != SUCCESSORS_CLOSED; edge = edge->next) {
            HOLDS(edge->successor->serial > node->serial || task_is(edge->successor, IN(DEFERRED)),
                  "an edge leads to a later node");
            edges[place_of(edge->successor)]++;
        }
    }
    EACH_NODE (node) {
        if (!task_is(node, IN(WAITING)))
            continue;
        for (size_t i = 0; node->closed_readers && i < node->operand_count; i++) {
            const struct readers *readers = task_links(node)[i].readers;
            if (node->operands[i].rank != RANK_EXCLUSIVE || !readers)
                continue;
            HOLDS(readers->closer == node, "a closed counter names the writer that closed it");
            HOLDS(readers->outstanding == unfinished_readers(readers),
                  "a closed counter counts its unfinished readers");
            edges[place_of(node)] += readers->outstanding > 0;
        }
        HOLDS(edges[place_of(node)] > 0, "a waiting node has a predecessor");
        HOLDS(edges[place_of(node)] == node->pending, "`pending` counts a node's predecessors");
    }
    EACH_HANDLE (handle) {
        const struct ordering *order = &handle->order;
        HOLDS(order->readers ? order->readers->outstanding + order->reader_count ==
                                   unfinished_readers(order->readers)
                             : order->reader_count == 0,
              "a handle's open counter counts its unfinished readers");
    }
    return NULL;
}

/* Releases take no lock, but under the graph lock no new node comes, so they soon end. */
static const char *check_counts(void) {
    const char *broken = "";
    for (int round = 0; broken && round < invariant_patience; round++) {
        if (round)
            clock_sleep(100 * MICROSECOND);
        uint32_t *edges = calloc(place_of(NULL) + 1, sizeof *edges);
        broken = edges ? compare_counts(edges) : "there is memory for the check";
        free(edges);
    }
    return broken;
}

static const char *check_nodes(void) {
    uint64_t in_flight = graph_in_flight();
    size_t bodies = 0, holds = 0;
    EACH_NODE (node) {
        const char *broken = check_node(node);
        HOLDS(!broken, broken);
        bodies += node->kind == TASK_BODY && !node->is_child;
        holds += node->kind == TASK_HOLD && !node->extra.hold.withdrawn &&
                 !task_is(node, IN(FINISHED) | IN(FREE));
    }
    HOLDS(bodies <= in_flight, "every live task counts as in flight");
    HOLDS(holds == hold_counts.all, "the holds are counted");
    return check_counts();
}

/* ---- Handles --------------------------------------------------------------------------------- */

static const char *check_holds_and_views(const struct handle *handle) {
    size_t holds = 0, write_holds = 0, open_views = 0, writable_views = 0;
    for (const struct task *hold = handle->holds; hold;
         hold = hold->extra.hold.links[ON_HANDLE].next) {
        HOLDS(task_is(hold, IN(GRANTED)) && hold->operands->handle == handle,
              "a handle lists its granted holds");
        holds++;
        write_holds += hold->operands->rank == RANK_EXCLUSIVE;
    }
    HOLDS(write_holds == 0 || holds == 1, "a write hold is alone on its handle");
    HOLDS(!handle->order.shard || !handle->order.writer ||
              handle->order.writer->shard == handle->order.shard,
          "a shard owns only handles whose last writer is in its ring");
    for (const struct view *view = first_view(handle); view; view = view->next) {
        open_views += view->is_opaque && view->state != VIEW_CLOSED;
        writable_views += view->state == VIEW_WRITABLE;
    }
    HOLDS(writable_views == 0 || open_views == 1, "a writable view is the only open one");
    return NULL;
}

static const char *check_replica(const struct replica *replica) {
    const struct device *device = replica->device;
    bool has_memory = device ? replica->block != NULL : replica->handle->host.ptr != NULL;
    HOLDS(has_memory || !(replica->valid || replica->arriving),
          "a valid or arriving replica has memory");
    HOLDS(!replica->arriving || (replica->pins && replica->arriving->source->pins),
          "both ends of a transfer are pinned");
    HOLDS(!device || !replica->valid || !device_is_lost(device) || replica->block->is_rescued,
          "a lost device has no valid replica");
    return NULL;
}

/* Whether all that was submitted for it has run, and no other handle may have its value. */
static bool must_have_value(struct handle *handle) {
    const struct ordering *order = &handle->order;
    return order->contents == CONTENTS_FULL && !order->needs_implicit_tasks &&
           !rights_apply(handle) && order_is_clear(handle, RIGEL_WRITE);
}

static const char *check_replicas(struct handle *handle) {
    const struct replica_set *set = handle->replica_set;
    const char *broken = check_replica(&handle->home);
    unsigned on_devices = 0, transfers = handle->home.arriving != NULL;
    for (int i = 0; !broken && set && i < devices.count; i++) {
        broken = check_replica(&set->replicas[i]);
        on_devices += set->replicas[i].valid;
        transfers += set->replicas[i].arriving != NULL;
    }
    HOLDS(!broken, broken);
    HOLDS(!handle->plain || (handle->home.valid && !on_devices && !transfers && !handle->poison),
          "a plain handle is good on the host, and nowhere else");
    HOLDS(!must_have_value(handle) || handle->home.valid || on_devices || handle->poison,
          "data that has contents is valid somewhere, or poisoned");
    if (!set)
        return NULL;
    HOLDS(set->transfers == transfers, "a handle counts its transfers");
    HOLDS(transfers || !set->parked, "what is parked on a handle has a transfer to wake it");
    if (!stamp_is_retired(set->writer)) {
        HOLDS(set->writer.ticket <= set->last_use[set->writer.stream->id], "a write is a use");
        HOLDS(handle_replica(handle, set->writer.stream->device)->pins,
              "an unretired writer's replica is pinned");
        /* A small result is delivered between its ticket and its task's retirement. */
        HOLDS(!handle->home.valid || handle->poison || stamp_is_reached(set->writer),
              "the host's copy is stale while a device writes");
    }
    return NULL;
}

/* ---- Pieces ---------------------------------------------------------------------------------- */

static const char *check_region(struct region *region) {
    EACH_HOLDER (holder, region) {
        const struct replica *replica = holder->replica;
        struct box box = replica_box(replica);
        HOLDS(replica->valid && (box_covers(&box, &region->node.box) || region->poison) &&
                  (replica->block || !replica->device),
              "a holder has memory for its region");
        HOLDS(region_holder(region, replica) == holder, "a replica holds a region once");
        HOLDS(!holder->transfer || (replica->pins && holder->transfer->source->pins),
              "both ends of a region's transfer are pinned");
        HOLDS(stamp_is_retired(region->writer) || region->poison || holder->outdated ||
                  replica->device == region->writer.stream->device,
              "other memories are stale while a device writes a region");
    }
    return NULL;
}

static bool is_another(struct box_node *node, void *own) {
    return node != own;
}

static bool has_rival(struct box_node *node, void *own) {
    const struct kin *kin = own, *other = CONTAINER_OF(node, struct kin, node);
    return other != kin && other->may_read;
}

static const char *check_cells(struct handle *handle) {
    struct regions *regions = regions_of(handle);
    struct box box = handle_box(handle);
    size_t covered = 0, poisoned = 0;
    EACH_REGION (region, regions, &box) {
        struct box common = box_common(box, &region->node.box);
        covered += box_volume(&common);
        poisoned += region->poison != NULL;
        HOLDS(!handle->plain || (region->holder_count == 1 && !region->holders->replica->device &&
                                 !region->poison),
              "a plain piece is good on the host, and nowhere else");
        if (handle != regions->base)
            continue;
        HOLDS(!box_tree_search(regions->map.tree, &(struct box_query){.box = &region->node.box},
                               is_another, region),
              "regions do not overlap");
        const char *broken = check_region(region);
        HOLDS(!broken, broken);
    }
    HOLDS(covered == box_volume(&box), "every cell lies in a region");
    HOLDS(handle != regions->base || poisoned == regions->poisoned || !covered,
          "the poisoned regions are counted");
    struct kin *kin = family_of(handle) ? kin_of(handle) : NULL;
    HOLDS(!kin || kin->is_listed || !(kin->may_read || kin->may_write),
          "relatives can find a handle that has rights");
    HOLDS(!kin || !kin->may_write ||
              !box_tree_search(family_of(handle)->users, &(struct box_query){.box = &box},
                               has_rival, kin),
          "no relative has a right where a handle may write");
    return NULL;
}

static const char *check_handles(void) {
    EACH_HANDLE (handle) {
        const char *broken = check_holds_and_views(handle);
        if (!broken && !handle->order.closing && !handle_root(handle)->order.closing)
            broken = regions_of(handle) ? check_cells(handle) : check_replicas(handle);
        HOLDS(!broken, broken);
    }
    return NULL;
}

/* ---- Device memory --------------------------------------------------------------------------- */

static const char *check_memory(const struct device *device) {
    const struct memory *memory = memory_of(device);
    size_t in_use = 0, set_aside = 0, spare = 0, spare_count = 0;
    EACH_REPLICA (replica, device) {
        HOLDS(replica->device == device && replica->block,
              "a device lists the replicas that have its blocks");
        HOLDS(replica->list == BY_RECENCY || replica->pins, "only a pinned replica is set aside");
        in_use += replica->block->bytes;
        set_aside += replica->list == BY_RECENCY ? 0 : replica->block->bytes;
    }
    for (const struct block *block = memory->spares; block;
         block = block->next_spare, spare_count++)
        spare += block->bytes;
    HOLDS(set_aside == memory->set_aside_bytes, "the bytes that are set aside are counted");
    HOLDS(spare == memory->spare_bytes && spare_count == memory->spare_count,
          "the spare blocks are counted");
    HOLDS(in_use + spare == memory->used, "each block belongs to a replica or is spare");
    HOLDS(memory->used <= device->memory_limit, "a device stays within its limit");
    return NULL;
}

/* ---- Host memory ----------------------------------------------------------------------------- */

static size_t pins_on(const struct host_block *block, struct list *claims) {
    size_t pins = 0;
    LIST_EACH (item, claims)
        EACH_NEED (need, host_claim_at(item))
            pins += need->block == block;
    return pins;
}

static const char *check_host_block(struct host_block *block) {
    const struct replica *replica = &block->replica;
    HOLDS(!replica->handle || replica->handle->replica_set->host_block == block,
          "a host block's handle knows it");
    HOLDS(replica->pins == pins_on(block, &host_claims.loading) +
                               pins_on(block, &host_claims.answered) +
                               pins_on(block, &host_claims.served) + (replica->list == UNSAVED),
          "a host block's pins are those of the claims");
    EACH_PAGE (walk, block->mapping, &block->cells)
        HOLDS(walk.page->covers && (!block->is_loaded || !replica->handle ||
                                    (walk.page->is_present && !walk.page->is_leaving)),
              "a loaded block has its pages");
    return NULL;
}

static const char *check_host_memory(void) {
    size_t counted = 0;
    EACH_REPLICA (replica, NULL) {
        const char *broken = check_host_block(host_block_of(replica));
        HOLDS(!broken, broken);
    }
    EACH_HANDLE (handle) {
        const struct mapping *mapping = mapping_of(handle);
        HOLDS(!mapping || !handle->plain, "what can go to the disk is never plain");
        for (size_t i = 0; mapping && !view_of(handle) && i < mapping->spill.page_count; i++) {
            const struct page *page = &mapping->pages[i];
            HOLDS(page->covers || page->is_leaving || !page->is_present,
                  "a page in memory has a block");
            counted += page->covers || page->is_leaving;
        }
    }
    /* A handle that is ending is no longer found, and may still have pages. */
    HOLDS(counted * page_size() <= host_usage.pageable, "the pages in memory are counted");
    return NULL;
}

const char *broken_invariant(void) {
    graph_lock();
    const char *broken = check_nodes();
    lock_take(&data_lock);
    broken = broken ? broken : check_handles();
    broken = broken ? broken : check_host_memory();
    for (int i = 0; !broken && i < devices.count; i++)
        broken = check_memory(devices.at[i]);
    lock_drop(&data_lock);
    graph_unlock();
    return broken;
}
