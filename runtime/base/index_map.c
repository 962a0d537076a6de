#include "base/index_map.h"

#include <stdlib.h>

/* The key's entry, or the empty one where it belongs. At least half of them are empty. */
static struct index_entry *place_of(const struct index_map *map, uint64_t key) {
    size_t at = (size_t)(key * 0x9e3779b97f4a7c15U >> 32);
    while (map->entries[at & (map->room - 1)].key && map->entries[at & (map->room - 1)].key != key)
        at++;
    return &map->entries[at & (map->room - 1)];
}

static bool grow(struct index_map *map) {
    struct index_map larger = {.count = map->count, .room = map->room ? 4 * map->room : 64};
    if (!(larger.entries = calloc(larger.room, sizeof *larger.entries)))
        return false;
    for (size_t i = 0; i < map->room; i++)
        if (map->entries[i].key)
            *place_of(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return true;
}

bool index_map_put(struct index_map *map, uint64_t key, size_t index) {
    if (2 * map->count >= map->room && !grow(map))
        return false;
    struct index_entry *entry = place_of(map, key);
    map->count += !entry->key;
    *entry = (struct index_entry){key, index};
    return true;
}

size_t index_map_get(const struct index_map *map, uint64_t key) {
    const struct index_entry *entry = map->count ? place_of(map, key) : NULL;
    return entry && entry->key ? entry->index : NO_INDEX;
}

void index_map_clear(struct index_map *map) {
    free(map->entries);
    *map = (struct index_map){0};
}
