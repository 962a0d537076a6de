#include "graph/family.h"

#include "graph/sharing.h"

#include <stdlib.h>

struct gap {
    struct box_node node;
    enum contents
        contents; /* partial if an opaque view has written some cells, nobody knows which */
};

static bool are_alike(const struct box_node *one, const struct box_node *two) {
    return ((const struct gap *)one)->contents == ((const struct gap *)two)->contents;
}

static rigel_status out_of_memory(const struct handle *member) {
    return fail(RIGEL_ENOMEM, "out of memory to track the pieces of %s",
                handle_label(handle_base(member)).chars);
}

static void init_kin(struct kin *kin, struct handle *member) {
    *kin = (struct kin){.node.box = handle_box(member), .handle = member};
    list_init(&kin->unentered);
}

rigel_status family_open(struct handle *base) {
    static const struct cell_map_kind kind = {.are_alike = are_alike};
    if (family_of(base))
        return RIGEL_OK;
    struct family *family = handle_features(base) ? calloc(1, sizeof *family) : NULL;
    if (!family)
        return out_of_memory(base);
    base->features->family = family;
    family->missing = (struct cell_map){&kind, sizeof(struct gap), NULL, 0};
    list_init(&family->unentered);
    struct kin *kin = &family->of_base;
    init_kin(kin, base);
    kin->is_listed = kin->may_read = kin->may_write = true;
    kin->node.times[BY_WRITES] = kin->node.times[BY_USES] = 1;
    kin->contents_entered = CONTENTS_FULL;
    box_tree_insert(&family->users, &kin->node);
    family_expect_write(kin);
    return RIGEL_OK;
}

struct kin *family_open_kin(struct handle *member) {
    struct kin *kin = kin_of(member);
    if (kin)
        return kin;
    if ((kin = member->traits->kin = malloc(sizeof *kin)))
        init_kin(kin, member);
    else
        out_of_memory(member);
    return kin;
}

void family_forget(struct handle *handle) {
    struct family *family = family_of(handle);
    struct kin *kin = family ? kin_of(handle) : NULL;
    if (!kin)
        return;
    list_remove(&kin->unentered);
    if (kin->is_listed)
        box_tree_remove(&family->users, &kin->node);
    if (kin != &family->of_base) {
        free(kin);
        return;
    }
    cell_map_clear(&family->missing);
    free(family);
    handle->features->family = NULL;
}

/* ---- Contents -------------------------------------------------------------------------------- */

void family_expect_write(struct kin *kin) {
    if (!list_is_empty(&kin->unentered) && !kin->entered_in)
        return;
    kin->entered_in = 0;
    list_remove(&kin->unentered);
    list_insert_before(&family_of(kin->handle)->unentered, &kin->unentered);
}

static bool set_contents(struct cell_map *missing, const struct box *box, enum contents contents) {
    bool leaves_gap = contents != CONTENTS_FULL && box_volume(box) > 0;
    struct box_node *gap = NULL;
    if (!cell_map_cut(missing, box) || (leaves_gap && !(gap = cell_map_add(missing, box))))
        return false;
    for (struct box_node *entry = cell_map_find(missing, box), *next; entry; entry = next) {
        next = entry->next_found;
        if (entry != gap)
            cell_map_remove(missing, entry);
    }
    if (gap) {
        ((struct gap *)gap)->contents = contents;
        cell_map_join(missing, box);
    }
    return true;
}

/* The members with news share no cell, so any order will do. Going backwards, a call with many
 * operands stops at those that it has entered already. */
rigel_status family_enter_contents(struct family *family, uint64_t current) {
    for (struct list *item = family->unentered.previous, *next; item != &family->unentered;
         item = next) {
        next = item->previous;
        struct kin *kin = CONTAINER_OF(item, struct kin, unentered);
        if (current && kin->entered_in == current)
            break;
        enum contents contents = sharing_contents(kin->handle);
        if (contents != kin->contents_entered &&
            !set_contents(&family->missing, &kin->node.box, contents))
            return out_of_memory(kin->handle);
        kin->contents_entered = (unsigned char)contents;
        kin->entered_in = current;
        if (!current || kin->admitted_in != current)
            list_remove(item);
    }
    return RIGEL_OK;
}

size_t family_filling(const struct family *family, const struct box *box) {
    size_t filling = CONTENTS_FULL * box_volume(box);
    for (struct box_node *entry = cell_map_find(&family->missing, box); entry;
         entry = entry->next_found) {
        struct box common = box_common(*box, &entry->box);
        filling -= (CONTENTS_FULL - ((const struct gap *)entry)->contents) * box_volume(&common);
    }
    return filling;
}

enum contents family_contents(const struct handle *member) {
    const struct kin *kin = kin_of(member);
    if (kin && kin->may_read)
        return sharing_contents(member);
    struct box box = handle_box(member);
    return contents_of_filling(family_filling(family_of(member), &box), &box);
}
