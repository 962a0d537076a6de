#include "data/regions.h"

#include <stdlib.h>

/* A transfer goes only to a device that has no holder yet, or to the program's own buffer there.
 * Copies within a device are remembered up to this many holders, so a region's room is bounded. */
enum {
    HOLDERS_ON_A_DEVICE = 3
};

static size_t holder_room(void) {
    return (size_t)devices.count * HOLDERS_ON_A_DEVICE + 2;
}

/* ---- One region ------------------------------------------------------------------------------ */

uint64_t *region_last_use(const struct region *region) {
    return (uint64_t *)(uintptr_t)(region->holders + holder_room());
}

struct holder *region_holder(struct region *region, const struct replica *replica) {
    EACH_HOLDER (holder, region)
        if (holder->replica == replica)
            return holder;
    return NULL;
}

struct holder *region_holder_on(struct region *region, const struct device *device) {
    EACH_HOLDER (holder, region)
        if (holder->replica->device == device)
            return holder;
    return NULL;
}

bool region_depends_on(struct region *region, const struct replica *replica) {
    EACH_HOLDER (holder, region)
        if ((holder->replica == replica) == (holder->transfer != NULL))
            return false;
    return !region->poison && region_holder(region, replica);
}

static void count_holder(struct replica *replica, int change) {
    replica->regions_held += (unsigned)change;
    replica->valid = replica->regions_held > 0;
    if (!replica->valid && replica->is_store) {
        list_remove(&store_of(replica)->emptied);
        list_insert_before(&regions_of(replica->handle)->emptied, &store_of(replica)->emptied);
    }
}

void region_add_holder(struct region *region, struct holder holder) {
    assert(region->holder_count < holder_room());
    region->holders[region->holder_count++] = holder;
    count_holder(holder.replica, 1);
}

static void drop_holder(struct region *region, struct holder *holder) {
    count_holder(holder->replica, -1);
    region->holder_count--;
    for (; holder < region->holders + region->holder_count; holder++)
        holder[0] = holder[1];
}

/* A transfer keeps its holder until it ends, so that later writes find it and wait. */
static void drop_holders(struct region *region) {
    for (size_t i = region->holder_count; i-- > 0;) {
        if (region->holders[i].transfer)
            region->holders[i].outdated = true;
        else
            drop_holder(region, &region->holders[i]);
    }
}

static void set_sole_holder(struct region *region, struct replica *replica) {
    if (region->holder_count == 1 && region->holders->replica == replica &&
        !region->holders->transfer) {
        region->holders->filled_by = (struct stamp){0};
        return;
    }
    drop_holders(region);
    if (!region_holder(region, replica))
        region_add_holder(region, (struct holder){.replica = replica});
}

static void set_poison(struct regions *regions, struct region *region, struct cause *cause) {
    if (cause == region->poison)
        return;
    regions->poisoned += (size_t)((cause != NULL) - (region->poison != NULL));
    cause_drop(region->poison);
    region->poison = cause ? cause_keep(cause) : NULL;
    if (cause)
        regions_end_plain(regions);
}

static bool is_unused(const struct region *region) {
    for (int id = 0; id < devices.stream_count; id++)
        if (!stamp_is_retired((struct stamp){devices.streams[id], region_last_use(region)[id]}))
            return false;
    return true;
}

static bool is_only_on_host(const struct region *region) {
    return region->holder_count == 1 && !region->holders->replica->device &&
           !region->holders->transfer && is_unused(region);
}

/* ---- The map --------------------------------------------------------------------------------- */

static void copied(struct cell_map *map, struct box_node *entry) {
    struct region *region = (struct region *)entry;
    EACH_HOLDER (holder, region)
        count_holder(holder->replica, 1);
    if (region->poison) {
        cause_keep(region->poison);
        CONTAINER_OF(map, struct regions, map)->poisoned++;
    }
}

static void dropped(struct cell_map *map, struct box_node *entry) {
    struct region *region = (struct region *)entry;
    EACH_HOLDER (holder, region)
        count_holder(holder->replica, -1);
    set_poison(CONTAINER_OF(map, struct regions, map), region, NULL);
}

static bool stamps_are_alike(struct stamp one, struct stamp two) {
    return (one.stream == two.stream && one.ticket == two.ticket) ||
           (stamp_is_retired(one) && stamp_is_retired(two));
}

static bool are_alike(const struct box_node *first, const struct box_node *second) {
    const struct region *one = (const struct region *)first, *two = (const struct region *)second;
    bool alike = one->holder_count == two->holder_count && one->poison == two->poison &&
                 one->is_discarded == two->is_discarded &&
                 one->has_unlisted_copy == two->has_unlisted_copy &&
                 stamps_are_alike(one->writer, two->writer);
    for (size_t i = 0; alike && i < one->holder_count; i++) {
        const struct holder *own = &one->holders[i], *other = &two->holders[i];
        alike = own->replica == other->replica && own->transfer == other->transfer &&
                own->outdated == other->outdated &&
                stamps_are_alike(own->filled_by, other->filled_by);
    }
    for (int id = 0; alike && id < devices.stream_count; id++)
        alike = stamps_are_alike((struct stamp){devices.streams[id], region_last_use(one)[id]},
                                 (struct stamp){devices.streams[id], region_last_use(two)[id]});
    return alike;
}

static rigel_status out_of_memory(const struct handle *handle) {
    return fail(RIGEL_ENOMEM, "out of host memory to track the pieces of %s",
                handle_label(handle_base(handle)).chars);
}

static void take_over(struct region *region, struct replica *replica) {
    bool is_holder = replica->valid || replica->arriving;
    replica->valid = false;
    if (region && is_holder)
        region_add_holder(region,
                          (struct holder){.replica = replica,
                                          .transfer = replica->arriving,
                                          .outdated = replica->arriving && replica->outdated});
    replica->arriving = NULL;
}

rigel_status regions_open(struct handle *base) {
    static const struct cell_map_kind kind = {copied, dropped, are_alike};
    struct replica_set *set = base->replica_set;
    struct regions *regions = calloc(1, sizeof *regions);
    if (!regions)
        return out_of_memory(base);
    regions->map = (struct cell_map){&kind,
                                     sizeof(struct region) + holder_room() * sizeof(struct holder) +
                                         (size_t)devices.stream_count * sizeof(uint64_t),
                                     NULL, 0};
    struct box box = handle_box(base);
    struct region *region = (struct region *)cell_map_add(&regions->map, &box);
    if (!region) {
        free(regions);
        return out_of_memory(base);
    }
    regions->base = base;
    list_init(&regions->emptied);
    set->regions = regions;
    take_over(region, &base->home);
    for (int i = 0; i < devices.count; i++)
        take_over(region, &set->replicas[i]);
    region->writer = regions->last_writer = set->writer;
    /* A write that failed without running has left no holder either, but it has left contents. */
    region->is_discarded =
        region->holder_count == 0 && (!base->poison || base->order.contents == CONTENTS_NONE);
    for (int id = 0; id < devices.stream_count; id++)
        region_last_use(region)[id] = set->last_use[id];
    set_poison(regions, region, base->poison);
    cause_drop(base->poison);
    base->poison = NULL;
    return RIGEL_OK;
}

void regions_close(struct handle *base) {
    cell_map_clear(&base->replica_set->regions->map);
    free(base->replica_set->regions);
    base->replica_set->regions = NULL;
}

/* A task asks for its operands' regions several times, and a loop finds the same ones each time. So
 * a handle remembers them for as long as the map keeps its shape. */
struct found_regions {
    uint64_t changes; /* of the map */
    uint64_t reads;   /* of the handle by device tasks, since they were found */
    size_t count, room;
    bool is_cut; /* each lies inside the handle's box */
    struct box_node *at[];
};

static bool lie_inside(const struct box_node *first, const struct box *box) {
    while (first && box_covers(box, &first->box))
        first = first->next_found;
    return !first;
}

/* NULL unless they are remembered, and still right. */
static struct found_regions *remembered(const struct handle *handle, const struct cell_map *map) {
    struct found_regions *found = handle->replica_set ? handle->replica_set->found : NULL;
    return found && found->changes == map->changes ? found : NULL;
}

static NEVER_INLINE struct region *find_and_remember(const struct handle *handle,
                                                     const struct cell_map *map) {
    struct replica_set *set = handle->replica_set;
    struct box box = handle_box(handle);
    struct box_node *first = cell_map_find(map, &box);
    size_t count = 0;
    if (!set)
        return (struct region *)first;
    for (const struct box_node *node = first; node; node = node->next_found)
        count++;
    struct found_regions *found = set->found;
    size_t room = found ? found->room : 0;
    if (!found || count > room) {
        free(found);
        room = 2 * count;
        found = set->found = malloc(sizeof *found + room * sizeof(struct box_node *));
    }
    if (found) {
        *found = (struct found_regions){
            .changes = map->changes, .room = room, .is_cut = lie_inside(first, &box)};
        for (struct box_node *node = first; node; node = node->next_found)
            found->at[found->count++] = node;
    }
    return (struct region *)first;
}

struct region *regions_in(const struct handle *handle) {
    const struct cell_map *map = &regions_of(handle)->map;
    const struct found_regions *found = remembered(handle, map);
    if (!found)
        return find_and_remember(handle, map);
    struct box_node *first = NULL;
    for (size_t i = found->count; i-- > 0; first = found->at[i])
        found->at[i]->next_found = first;
    return (struct region *)first;
}

rigel_status regions_cut(const struct handle *handle) {
    struct box box = handle_box(handle);
    return cell_map_cut(&regions_of(handle)->map, &box) ? RIGEL_OK : out_of_memory(handle);
}

/* ---- Changes --------------------------------------------------------------------------------- */

/* Starts a change of the handle's cells, and says whether the regions are cut to them. Sets
 * `*may_join` unless the regions had best stay as they are: if they are one, or if a stencil would
 * only cut them again. */
static bool begin_change(const struct handle *handle, struct cell_map *map, bool *may_join) {
    const struct found_regions *found = remembered(handle, map);
    *may_join = !(handle->traits && handle->traits->is_for_stencil);
    if (found && found->is_cut) {
        *may_join &= found->count > 1;
        return true;
    }
    struct box box = handle_box(handle);
    const struct box_node *first = (struct box_node *)regions_in(handle);
    bool is_cut = lie_inside(first, &box);
    *may_join &= !is_cut || (first && first->next_found);
    return is_cut || cell_map_cut(map, &box);
}

static void join_around(const struct handle *handle, struct cell_map *map) {
    struct box box = handle_box(handle);
    cell_map_join(map, &box);
}

void regions_write(const struct handle *handle, struct replica *replica, struct stamp writer) {
    struct regions *regions = regions_of(handle);
    bool may_join, is_news = writer.stream != NULL;
    if (!is_news)
        EACH_REGION_OF (region, handle)
            is_news = is_news || !is_only_on_host(region);
    if (!is_news)
        return;
    bool is_cut = begin_change(handle, &regions->map, &may_join);
    struct cause *loss = is_cut ? NULL : cause_new(out_of_memory(handle), "%s", status_message());
    EACH_REGION_OF (region, handle) {
        set_sole_holder(region, replica);
        region->writer = writer;
        region->is_discarded = region->has_unlisted_copy = false;
        for (int id = 0; is_cut && id < devices.stream_count; id++)
            region_last_use(region)[id] = 0; /* the writer has followed them all */
        if (writer.stream)
            region_last_use(region)[writer.stream->id] = writer.ticket;
        if (loss)
            set_poison(regions, region, loss);
    }
    cause_drop(loss);
    if (may_join || !writer.stream)
        join_around(handle, &regions->map);
}

void regions_read(const struct handle *handle, struct stamp reader) {
    struct cell_map *map = &regions_of(handle)->map;
    bool may_join;
    begin_change(handle, map, &may_join);
    EACH_REGION_OF (region, handle)
        region_last_use(region)[reader.stream->id] = reader.ticket;
    /* Trying to join costs far more than the rest, so regions that stay apart are tried ever less
     * often. */
    struct found_regions *found = may_join ? remembered(handle, map) : NULL;
    uint64_t reads = found ? ++found->reads : 0;
    if (may_join && (reads & (reads - 1)) == 0)
        join_around(handle, map);
}

void regions_fill(struct replica *replica, const struct box *box, struct stamp task) {
    struct regions *regions = regions_of(replica->handle);
    bool is_cut = cell_map_cut(&regions->map, box);
    EACH_REGION (region, regions, box) {
        size_t there = 0;
        EACH_HOLDER (holder, region)
            there += holder->replica->device == replica->device;
        if (region_holder(region, replica))
            continue;
        if (is_cut && there > 0 && there < HOLDERS_ON_A_DEVICE)
            region_add_holder(region, (struct holder){.replica = replica, .filled_by = task});
        else
            region->has_unlisted_copy = true;
    }
}

void regions_arrive(const struct transfer *transfer, bool is_filled) {
    struct regions *regions = regions_of(transfer->handle);
    EACH_REGION (region, regions, &transfer->box) {
        struct holder *holder = region_holder(region, transfer->target);
        if (!holder || holder->transfer != transfer)
            continue;
        holder->transfer = NULL;
        if (!is_filled || holder->outdated)
            drop_holder(region, holder);
    }
    cell_map_join(&regions->map, &transfer->box);
}

void regions_discard(const struct handle *handle) {
    struct regions *regions = regions_of(handle);
    bool may_join;
    if (!begin_change(handle, &regions->map, &may_join))
        return;
    EACH_REGION_OF (region, handle) {
        drop_holders(region);
        region->is_discarded = true;
    }
    regions_end_plain(regions);
    join_around(handle, &regions->map);
}

static void forget_within(struct box box, struct replica *replica, struct cause *loss) {
    struct regions *regions = regions_of(replica->handle);
    if (!replica->valid)
        return;
    EACH_REGION (region, regions, &box) {
        struct holder *holder = region_holder(region, replica);
        if (loss && region_depends_on(region, replica))
            set_poison(regions, region, loss);
        if (holder && !holder->transfer)
            drop_holder(region, holder);
    }
    cell_map_join(&regions->map, &box);
}

/* A write whose cut failed has made its store the holder of poisoned cells outside it too. */
void regions_forget(struct replica *replica, struct cause *loss) {
    forget_within(replica_box(replica), replica, loss);
    forget_within(handle_box(replica->handle), replica, loss);
}

/* ---- Poison ---------------------------------------------------------------------------------- */

struct cause *regions_poison(const struct handle *handle, bool counts_discarded) {
    const struct regions *regions = regions_of(handle);
    if (regions->poisoned)
        EACH_REGION_OF (region, handle)
            if (region->poison && (counts_discarded || !region->is_discarded))
                return region->poison;
    return NULL;
}

void regions_set_poison(const struct handle *handle, struct cause *cause, bool keeps_first) {
    struct regions *regions = regions_of(handle);
    struct box box = handle_box(handle);
    if (!cause && (keeps_first || !regions_poison(handle, true)))
        return;
    if (!cell_map_cut(&regions->map, &box) && !cause)
        return;
    EACH_REGION (region, regions, &box) {
        if (!(keeps_first && region->poison))
            set_poison(regions, region, cause);
        /* A write that failed without running has left no holder, and still counts. */
        region->is_discarded &= keeps_first || !cause || !stamp_is_retired(region->writer);
    }
    cell_map_join(&regions->map, &box);
}

/* ---- Questions ------------------------------------------------------------------------------- */

size_t regions_missing(const struct handle *handle, const struct device *device) {
    struct box box = handle_box(handle);
    size_t bytes = 0;
    EACH_REGION_OF (region, handle) {
        struct box common = box_common(box, &region->node.box);
        bytes += region_holder_on(region, device) ? 0 : box_volume(&common);
    }
    return bytes;
}

bool regions_are_in(const struct handle *handle, const struct replica *replica) {
    EACH_REGION_OF (region, handle) {
        const struct holder *holder = region_holder(region, replica);
        if (!holder || holder->transfer)
            return false;
    }
    return true;
}

void regions_note_plain(struct handle *handle) {
    struct regions *regions = regions_of(handle);
    if (load_relaxed(&handle->plain) || handle_root(handle)->seizure ||
        handle_needs_host_claim(handle))
        return;
    EACH_REGION_OF (region, handle)
        if (region->poison || !is_only_on_host(region))
            return;
    if (handle != regions->base) {
        handle->traits->next_plain = regions->plain_pieces;
        regions->plain_pieces = handle;
    }
    store_release(&handle->plain, true);
}

void regions_end_plain(struct regions *regions) {
    if (load_relaxed(&regions->base->plain))
        store_release(&regions->base->plain, false);
    for (struct handle *piece; (piece = regions->plain_pieces);) {
        regions->plain_pieces = piece->traits->next_plain;
        store_release(&piece->plain, false);
    }
}
