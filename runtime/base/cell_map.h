/* A map from cells to values, as boxes that do not overlap. An entry is cut where a change ends,
 * and joined to a neighbour again once the two are alike, so the map stays as small as its contents
 * allow. The caller does the locking. */
#ifndef RIGEL_BASE_CELL_MAP_H
#define RIGEL_BASE_CELL_MAP_H

#include "base/box_tree.h"

struct cell_map;

/* An entry is `size` bytes that start with its box_node. The first two functions are optional: they
 * hear that an entry was made as a copy of another, and that one is about to be freed. */
struct cell_map_kind {
    void (*copied)(struct cell_map *map, struct box_node *entry);
    void (*dropped)(struct cell_map *map, struct box_node *entry);
    bool (*are_alike)(const struct box_node *one, const struct box_node *two);
};

struct cell_map {
    const struct cell_map_kind *kind;
    size_t size;
    struct box_node *tree;
    uint64_t changes; /* counts the entries that were made, reshaped or removed */
};

/* The entries that meet the box, along `next_found`. */
static inline struct box_node *cell_map_find(const struct cell_map *map, const struct box *box) {
    return box_tree_find(map->tree, (struct box_query){.box = box});
}

/* Makes a zeroed entry, which may overlap others only until they are removed. NULL without
 * memory. */
struct box_node *cell_map_add(struct cell_map *map, const struct box *box);
void cell_map_remove(struct cell_map *map, struct box_node *entry);
void cell_map_clear(struct cell_map *map);

/* Cuts the entries so that each lies inside the box or outside it. False if memory runs out; no
 * cell's value changes either way. */
bool cell_map_cut(struct cell_map *map, const struct box *box);

/* Joins the entries that meet the box to the neighbours that are like them. */
void cell_map_join(struct cell_map *map, const struct box *box);

#endif
