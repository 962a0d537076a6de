/* A hash table from numbers that are not zero to places in an array. A zeroed one is empty. The
 * caller does the locking. */
#ifndef RIGEL_BASE_INDEX_MAP_H
#define RIGEL_BASE_INDEX_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct index_map {
    struct index_entry {
        uint64_t key;
        size_t index;
    } * entries;
    size_t count, room;
};

#define NO_INDEX SIZE_MAX

/* Adds the key, or gives it a new index. False if memory runs out. */
bool index_map_put(struct index_map *map, uint64_t key, size_t index);
size_t index_map_get(const struct index_map *map, uint64_t key); /* NO_INDEX if it is not there */
void index_map_clear(struct index_map *map);

#endif
