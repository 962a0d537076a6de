/* What the graph keeps about a base and its pieces, which are relatives: see relatives.h for their
 * order. This part also knows which of their cells have contents.
 *
 * A member's own `order.contents` is right for as long as it may read, since no relative has
 * written there. What writers leave is entered into the family's map only when another member needs
 * to know. All of this needs the graph lock. */
#ifndef RIGEL_GRAPH_FAMILY_H
#define RIGEL_GRAPH_FAMILY_H

#include "base/cell_map.h"
#include "data/handle.h"

/* The clocks of a kin's `node` and `followed_at`. */
enum {
    BY_WRITES,
    BY_USES
};

/* A member that has been accessed. */
struct kin {
    struct box_node node; /* with the times at which it last got a right */
    struct handle *handle;
    bool is_listed; /* among the family's `users` */
    bool may_read, may_write;
    uint64_t followed_at[BOX_CLOCKS]; /* its order follows all such accesses up to that time */
    uint64_t admitted_in;             /* the last call that named it: see struct implicit_tasks */

    /* While the handle's last writer is the node `join_serial`, which only orders, this is the last
     * node that really writes. */
    struct task *writer;
    uint64_t writer_serial, join_serial;

    struct list unentered; /* among those whose contents may be news to the map */
    uint64_t entered_in; /* the call that left it on that list, if it has not been written since */
    unsigned char contents_entered; /* what the map is known to have for it */
};

struct family {
    struct box_node *users;  /* the members whose accesses a relative may have to follow */
    struct cell_map missing; /* the cells that have no contents */
    struct list unentered;
    struct kin of_base;
};

/* NULL if the handle is neither a piece that is a box, nor the base of one. */
static inline struct family *family_of(const struct handle *handle) {
    const struct features *features = handle_base(handle)->features;
    return features ? features->family : NULL;
}

/* NULL for a piece that has not been accessed. */
static inline struct kin *kin_of(const struct handle *member) {
    return member == handle_base(member) ? &family_of(member)->of_base : member->traits->kin;
}

/* Gives a base its family, if it has none. All its accesses so far count as writes. */
rigel_status family_open(struct handle *base);

/* Makes the member's kin if need be. NULL with a message if memory runs out. */
struct kin *family_open_kin(struct handle *member);

/* Before any handle is freed; a piece goes before its base. */
void family_forget(struct handle *handle);

/* Brings the map up to date. The members of the call `current` have yet to get their node, and are
 * entered again later. */
rigel_status family_enter_contents(struct family *family, uint64_t current);

/* Notes that the member's contents may change. */
void family_expect_write(struct kin *kin);

/* The sum of `enum contents` over the cells of the box, as the map has them. */
size_t family_filling(const struct family *family, const struct box *box);

static inline enum contents contents_of_filling(size_t filling, const struct box *box) {
    return filling == CONTENTS_FULL * box_volume(box) ? CONTENTS_FULL
           : filling                                  ? CONTENTS_PARTIAL
                                                      : CONTENTS_NONE;
}

/* How much of the member is written once all that is submitted has run. */
enum contents family_contents(const struct handle *member);

#endif
