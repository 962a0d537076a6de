#include "table.h"

#include "common.h"

#include <stdio.h>
#include <stdlib.h>

struct table_entry {
    uint64_t key;
    uint32_t value;
    bool is_used;
};

void *must_have(void *memory) {
    if (memory)
        return memory;
    fputs("rigel: out of memory\n", stderr);
    exit(EXIT_TROUBLE);
}

void *list_make_room(void *items, size_t count, size_t *room, size_t size) {
    if (count < *room)
        return items;
    *room += *room / 2 + 8;
    return must_have(reallocarray(items, *room, size));
}

static struct table_entry *place_for(const struct table *table, uint64_t key) {
    size_t index = (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15U >> 32) & (table->room - 1);
    while (table->entries[index].is_used && table->entries[index].key != key)
        index = (index + 1) & (table->room - 1);
    return &table->entries[index];
}

bool table_find(const struct table *table, uint64_t key, uint32_t *value) {
    const struct table_entry *entry = table->room ? place_for(table, key) : NULL;
    if (!entry || !entry->is_used)
        return false;
    *value = entry->value;
    return true;
}

static void grow(struct table *table) {
    struct table old = *table;
    table->room = old.room ? 2 * old.room : 64;
    table->entries = must_have(calloc(table->room, sizeof *table->entries));
    for (size_t i = 0; i < old.room; i++)
        if (old.entries[i].is_used)
            *place_for(table, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

void table_set(struct table *table, uint64_t key, uint32_t value) {
    if (2 * table->count >= table->room)
        grow(table);
    struct table_entry *entry = place_for(table, key);
    table->count += !entry->is_used;
    *entry = (struct table_entry){key, value, true};
}

void table_clear(struct table *table) {
    free(table->entries);
    *table = (struct table){0};
}
