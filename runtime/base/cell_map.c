#include "base/cell_map.h"

#include <stdlib.h>
#include <string.h>

struct box_node *cell_map_add(struct cell_map *map, const struct box *box) {
    struct box_node *entry = calloc(1, map->size);
    if (entry) {
        map->changes++;
        entry->box = *box;
        box_tree_insert(&map->tree, entry);
    }
    return entry;
}

void cell_map_remove(struct cell_map *map, struct box_node *entry) {
    map->changes++;
    box_tree_remove(&map->tree, entry);
    if (map->kind->dropped)
        map->kind->dropped(map, entry);
    free(entry);
}

void cell_map_clear(struct cell_map *map) {
    while (map->tree)
        cell_map_remove(map, map->tree);
}

static void reshape(struct cell_map *map, struct box_node *entry, struct box box) {
    map->changes++;
    box_tree_remove(&map->tree, entry);
    entry->box = box;
    box_tree_insert(&map->tree, entry);
}

/* Gives a new entry the cells that lie above `at` along the axis, or else those below. */
static bool cut_off(struct cell_map *map, struct box_node *entry, int axis, size_t at, bool above) {
    struct box kept = entry->box;
    if (at <= kept.low[axis] || at >= kept.high[axis])
        return true;
    struct box_node *rest = malloc(map->size);
    if (!rest)
        return false;
    memcpy(rest, entry, map->size);
    (above ? rest->box.low : rest->box.high)[axis] = at;
    (above ? kept.high : kept.low)[axis] = at;
    reshape(map, entry, kept);
    box_tree_insert(&map->tree, rest);
    if (map->kind->copied)
        map->kind->copied(map, rest);
    return true;
}

/* The slowest axis goes first, which leaves the rest in as few runs of memory as can be. */
bool cell_map_cut(struct cell_map *map, const struct box *box) {
    for (struct box_node *entry = cell_map_find(map, box); entry; entry = entry->next_found)
        for (int axis = AXES - 1; axis >= 0; axis--)
            if (!cut_off(map, entry, axis, box->low[axis], false) ||
                !cut_off(map, entry, axis, box->high[axis], true))
                return false;
    return true;
}

struct joining {
    const struct cell_map *map;
    const struct box_node *entry;
};

/* Two boxes that do not overlap make one box if they fill their common bounds. */
static bool can_join(struct box_node *other, void *context) {
    const struct joining *joining = context;
    const struct box_node *entry = joining->entry;
    struct box both = entry->box;
    box_include(&both, &other->box);
    return other != entry &&
           box_volume(&both) == box_volume(&entry->box) + box_volume(&other->box) &&
           joining->map->kind->are_alike(entry, other);
}

/* Gives the entry's cells to a neighbour, which is returned; NULL if none can take them. */
static struct box_node *dissolve(struct cell_map *map, struct box_node *entry) {
    struct box around = entry->box;
    for (int axis = 0; axis < AXES; axis++) {
        around.low[axis] -= around.low[axis] > 0;
        around.high[axis]++;
    }
    struct box_node *other = box_tree_search(map->tree, &(struct box_query){.box = &around},
                                             can_join, &(struct joining){map, entry});
    if (other) {
        struct box both = entry->box;
        box_include(&both, &other->box);
        cell_map_remove(map, entry);
        reshape(map, other, both);
    }
    return other;
}

/* An entry is marked until its turn. It may grow meanwhile, but stays, so the list remains good. */
void cell_map_join(struct cell_map *map, const struct box *box) {
    struct box_node *first = cell_map_find(map, box);
    for (struct box_node *entry = first; entry; entry = entry->next_found)
        entry->is_marked = true;
    for (struct box_node *entry = first, *next; entry; entry = next) {
        next = entry->next_found;
        entry->is_marked = false;
        while (entry && !entry->is_marked)
            entry = dissolve(map, entry);
    }
}
