/* A hash table with 64-bit keys. An item starts with a table_entry, and its owner allocates it.
 *
 * A table has no lock: each user names the lock that protects its own. A zeroed table is empty. */
#ifndef RIGEL_STARPU_BASE_TABLE_H
#define RIGEL_STARPU_BASE_TABLE_H

#include "base/layer.h"

struct table_entry {
    uint64_t key;
    struct table_entry *next;
};

struct table {
    struct table_entry **buckets;
    size_t bucket_count, count;
};

/* The item with that key, or NULL. */
void *table_find(const struct table *table, uint64_t key);
void table_add(struct table *table, struct table_entry *entry);
/* The entry must be in the table. */
void table_remove(struct table *table, const struct table_entry *entry);

/* Empties the table, and hands each item to `dispose`, which must not use the table. */
void table_clear(struct table *table, void (*dispose)(void *item));

#endif
