#include "graph/relatives.h"

#include "data/view.h"

static struct kin *kin_at(struct box_node *node) {
    return CONTAINER_OF(node, struct kin, node);
}

/* The relatives whose accesses a new one on `kin` has yet to follow, and perhaps `kin` itself. */
static struct box_query conflicts_of(const struct kin *kin, bool writes) {
    int clock = writes ? BY_USES : BY_WRITES;
    return (struct box_query){&kin->node.box, clock, kin->followed_at[clock] + 1};
}

/* ---- What to follow -------------------------------------------------------------------------- */

static bool ends_in_join(const struct kin *kin) {
    return kin->join_serial && kin->join_serial == kin->handle->order.writer_serial;
}

static struct after last_node(const struct kin *kin) {
    const struct ordering *order = &kin->handle->order;
    return (struct after){.node = order->writer, .serial = order->writer_serial};
}

/* A write hold that was weakened since is a reader now. */
static struct after last_write(const struct kin *kin) {
    if (!ends_in_join(kin))
        return last_node(kin);
    struct task *node = slot_if_live(kin->writer, kin->writer_serial);
    bool is_weakened = node && node->kind == TASK_HOLD && node->operands->rank == RANK_SHARED;
    return (struct after){.node = is_weakened ? NULL : node, .serial = kin->writer_serial};
}

static bool is_unfinished(struct after after) {
    const struct task *node = slot_if_live(after.node, after.serial);
    return node && !order_has_released(node);
}

/* A trace and a drawn graph show the dependencies on finished work too. */
static bool needs_edge(struct after after) {
    return history_is_kept() ? after.serial != 0 : is_unfinished(after);
}

void relatives_note_join(struct handle *handle, const struct task *node) {
    struct kin *kin = family_of(handle) ? kin_of(handle) : NULL;
    if (!kin)
        return;
    struct after write = last_write(kin);
    kin->writer = write.node;
    kin->writer_serial = write.serial;
    kin->join_serial = load_relaxed(&node->serial);
}

/* Makes one node stand for all the accesses to a relative. A write hold needs one too, since it may
 * be weakened, which releases its successors. */
static rigel_status join_accesses(struct implicit_tasks *implicit, struct handle *handle) {
    const struct task *writer = slot_if_live(handle->order.writer, handle->order.writer_serial);
    bool is_needed = handle->order.reader_count || (writer && writer->kind == TASK_HOLD);
    if (!is_needed || (order_is_clear(handle, RIGEL_WRITE) && !history_is_kept()))
        return RIGEL_OK;
    struct task *node = implicit_begin_join(implicit, handle, 0);
    if (!node)
        return RIGEL_ENOMEM;
    relatives_note_join(handle, node);
    implicit_insert(implicit, node);
    return RIGEL_OK;
}

/* Inserts the node that makes `own` follow the relatives on the list. */
static rigel_status follow(struct implicit_tasks *implicit, struct kin *own, struct box_node *first,
                           bool writes) {
    size_t count = 0;
    for (struct box_node *node = first; node; node = node->next_found) {
        struct kin *other = kin_at(node);
        node->is_marked = false;
        if (other == own)
            continue;
        if (sharing_end(implicit, other->handle) ||
            (writes && join_accesses(implicit, other->handle)))
            return RIGEL_ENOMEM;
        count += node->is_marked = needs_edge(writes ? last_node(other) : last_write(other));
    }
    if (count == 0)
        return RIGEL_OK;
    struct task *join = sharing_end(implicit, own->handle)
                            ? NULL
                            : implicit_begin_join(implicit, own->handle, count);
    if (!join)
        return RIGEL_ENOMEM;
    for (struct box_node *node = first; node; node = node->next_found)
        if (node->is_marked)
            join->extra.after[--count] =
                writes ? last_node(kin_at(node)) : last_write(kin_at(node));
    /* Before a write the join counts as that write, so that the relatives which it covers can be
     * forgotten even if the access is then refused. */
    if (!writes)
        relatives_note_join(own->handle, join);
    implicit_insert(implicit, join);
    return RIGEL_OK;
}

/* ---- Rights ---------------------------------------------------------------------------------- */

static bool is_idle(const struct kin *kin, const struct implicit_tasks *implicit) {
    return kin->admitted_in != implicit->number && !history_is_kept() &&
           order_is_clear(kin->handle, RIGEL_WRITE);
}

/* A relative that is idle, or that `own` now writes all of, need not be met again. */
static void take_rights(struct family *family, const struct kin *own, struct box_node *first,
                        bool writes, const struct implicit_tasks *implicit) {
    for (struct box_node *node = first; node; node = node->next_found) {
        struct kin *other = kin_at(node);
        if (other == own)
            continue;
        other->may_write = false;
        other->may_read &= !writes;
        if ((writes && box_covers(&own->node.box, &node->box)) || is_idle(other, implicit)) {
            box_tree_remove(&family->users, node);
            other->is_listed = other->may_read = false;
        }
    }
}

static void give_right(struct family *family, struct kin *kin, bool writes) {
    static uint64_t now = 1;
    now++;
    kin->may_read = true;
    kin->may_write = writes;
    kin->followed_at[BY_WRITES] = kin->node.times[BY_USES] = now;
    if (writes)
        kin->followed_at[BY_USES] = kin->node.times[BY_WRITES] = now;
    if (kin->is_listed)
        box_tree_touch(family->users, &kin->node);
    else
        box_tree_insert(&family->users, &kin->node);
    kin->is_listed = true;
}

rigel_status relatives_order(struct implicit_tasks *implicit, struct handle *handle, bool writes) {
    assert_held(&graph.lock);
    struct family *family = family_of(handle);
    if (!family)
        return RIGEL_OK;
    struct kin *kin = family_open_kin(handle);
    if (!kin)
        return RIGEL_ENOMEM;
    kin->admitted_in = implicit->number;
    if (!(writes ? kin->may_write : kin->may_read)) {
        if (family_enter_contents(family, implicit->number))
            return RIGEL_ENOMEM;
        struct box_node *first = box_tree_find(family->users, conflicts_of(kin, writes));
        if (follow(implicit, kin, first, writes))
            return RIGEL_ENOMEM;
        if (!kin->may_read)
            kin->contents_entered = handle->order.contents = (unsigned char)family_contents(handle);
        take_rights(family, kin, first, writes, implicit);
        give_right(family, kin, writes);
    }
    if (writes)
        family_expect_write(kin);
    return RIGEL_OK;
}

bool relatives_renew(const struct handle *handle, bool writes) {
    if (!handle || !relatives_allow(handle, writes))
        return false;
    if (writes && family_of(handle))
        family_expect_write(kin_of(handle));
    return true;
}

/* ---- Looking ahead --------------------------------------------------------------------------- */

struct lookout {
    const struct handle *own;
    unsigned mode;
    obstacle_test *test;
    void *context;
};

static bool is_obstacle(struct box_node *node, void *context) {
    const struct lookout *lookout = context;
    const struct kin *other = kin_at(node);
    bool has_only_readers =
        other->handle->order.sharers == SHARED_BY_READERS && !is_unfinished(last_write(other));
    return other->handle != lookout->own && ((lookout->mode & RIGEL_WRITE) || !has_only_readers) &&
           sharing_meets_obstacle(other->handle, lookout->mode, lookout->test, lookout->context);
}

bool relatives_meet_obstacle(const struct handle *handle, unsigned mode, obstacle_test *test,
                             void *context) {
    bool writes = mode & RIGEL_WRITE;
    if (relatives_allow(handle, writes))
        return false;
    struct kin unused = {.node.box = handle_box(handle)};
    struct box_query query = conflicts_of(kin_of(handle) ? kin_of(handle) : &unused, writes);
    return box_tree_search(family_of(handle)->users, &query, is_obstacle,
                           &(struct lookout){handle, mode, test, context}) != NULL;
}
