/* A treap, ordered by the boxes' first cells as those lie in memory. Neighbours in that order are
 * neighbours in space, so the bounds of a subtree are tight enough to prune a search by. */
#include "base/box_tree.h"

#include <string.h>

/* A hash, so that it need not be stored. */
static uint64_t priority_of(const struct box_node *node) {
    uint64_t bits = (uint64_t)(uintptr_t)node * 0x9e3779b97f4a7c15U;
    return (bits ^ bits >> 32) * 0xd6e8feb86659fd93U;
}

static int side_for(const struct box_node *wanted, const struct box_node *at) {
    for (int axis = AXES - 1; axis >= 0; axis--)
        if (wanted->box.low[axis] != at->box.low[axis])
            return wanted->box.low[axis] > at->box.low[axis];
    return (uintptr_t)wanted > (uintptr_t)at;
}

static void include(struct box_node *node, const struct box *box, const uint64_t *times) {
    box_include(&node->bounds, box);
    for (int clock = 0; clock < BOX_CLOCKS; clock++)
        node->latest[clock] = MAX(node->latest[clock], times[clock]);
}

static struct box_node *refresh(struct box_node *node) {
    node->bounds = node->box;
    memcpy(node->latest, node->times, sizeof node->latest);
    for (int side = 0; side < 2; side++)
        if (node->children[side])
            include(node, &node->children[side]->bounds, node->children[side]->latest);
    return node;
}

/* These three return the subtree's new top. */

static struct box_node *insert(struct box_node *at, struct box_node *added) {
    if (!at)
        return added;
    int side = side_for(added, at);
    include(at, &added->box, added->times);
    struct box_node *child = at->children[side] = insert(at->children[side], added);
    if (child != added || priority_of(child) < priority_of(at))
        return at;
    at->children[side] = child->children[!side];
    child->children[!side] = refresh(at);
    return refresh(child);
}

static struct box_node *join(struct box_node *lower, struct box_node *higher) {
    if (!lower || !higher)
        return lower ? lower : higher;
    if (priority_of(lower) > priority_of(higher)) {
        lower->children[1] = join(lower->children[1], higher);
        return refresh(lower);
    }
    higher->children[0] = join(lower, higher->children[0]);
    return refresh(higher);
}

static struct box_node *without(struct box_node *at, const struct box_node *removed) {
    if (at == removed)
        return join(at->children[0], at->children[1]);
    int side = side_for(removed, at);
    at->children[side] = without(at->children[side], removed);
    return refresh(at);
}

void box_tree_insert(struct box_node **tree, struct box_node *node) {
    node->children[0] = node->children[1] = NULL;
    *tree = insert(*tree, refresh(node));
}

void box_tree_remove(struct box_node **tree, const struct box_node *node) {
    *tree = without(*tree, node);
}

void box_tree_touch(struct box_node *tree, const struct box_node *node) {
    for (struct box_node *at = tree; at; at = at == node ? NULL : at->children[side_for(node, at)])
        for (int clock = 0; clock < BOX_CLOCKS; clock++)
            at->latest[clock] = MAX(at->latest[clock], node->times[clock]);
}

struct box_node *box_tree_search(struct box_node *tree, const struct box_query *query,
                                 bool (*test)(struct box_node *node, void *context),
                                 void *context) {
    for (struct box_node *at = tree;
         at && at->latest[query->clock] >= query->since && boxes_meet(&at->bounds, query->box);
         at = at->children[1]) {
        struct box_node *found = box_tree_search(at->children[0], query, test, context);
        if (found)
            return found;
        if (at->times[query->clock] >= query->since && boxes_meet(&at->box, query->box) &&
            test(at, context))
            return at;
    }
    return NULL;
}

static bool append(struct box_node *node, void *context) {
    struct box_node ***end = context;
    **end = node;
    *end = &node->next_found;
    return false;
}

struct box_node *box_tree_find(struct box_node *tree, struct box_query query) {
    struct box_node *first, **end = &first;
    box_tree_search(tree, &query, append, &end);
    *end = NULL;
    return first;
}
