/* An index of boxes, which finds those that meet a given one. Each box also has two times, so that
 * a search can pass over all that is older than it cares about.
 *
 * The nodes lie in their owners, so nothing here allocates or fails. An empty tree is NULL. The
 * caller does the locking. */
#ifndef RIGEL_BASE_BOX_TREE_H
#define RIGEL_BASE_BOX_TREE_H

#include "base/box.h"

#include <stdint.h>

enum {
    BOX_CLOCKS = 2
};

struct box_node {
    struct box box;             /* fixed while the node is in a tree */
    uint64_t times[BOX_CLOCKS]; /* may only rise meanwhile, and then box_tree_touch must follow */
    struct box_node *next_found;
    bool is_marked; /* for the owner's use */

    struct box_node *children[2];
    struct box bounds; /* these two cover the subtree */
    uint64_t latest[BOX_CLOCKS];
};

void box_tree_insert(struct box_node **tree, struct box_node *node);
void box_tree_remove(struct box_node **tree, const struct box_node *node);
void box_tree_touch(struct box_node *tree, const struct box_node *node);

/* Selects the nodes that meet `box`, and whose time on that clock is at least `since`. */
struct box_query {
    const struct box *box;
    int clock;
    uint64_t since;
};

/* The first such node that passes the test, or NULL. The test must not change the tree. */
struct box_node *box_tree_search(struct box_node *tree, const struct box_query *query,
                                 bool (*test)(struct box_node *node, void *context), void *context);

/* All such nodes, along `next_found`. The list lasts until the next call on that tree. */
struct box_node *box_tree_find(struct box_node *tree, struct box_query query);

#endif
