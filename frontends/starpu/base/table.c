#include "base/table.h"

#include "../../common/hash.h"

static struct table_entry **head_of(const struct table *table, uint64_t key) {
    return &table->buckets[bucket_index(key, table->bucket_count)];
}

void *table_find(const struct table *table, uint64_t key) {
    struct table_entry *entry = table->count ? *head_of(table, key) : NULL;
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

static void grow(struct table *table) {
    struct table old = *table;
    size_t count = 2 * old.bucket_count + 61;
    *table = (struct table){allocate(count, sizeof *table->buckets), count, 0};
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct table_entry *entry; (entry = old.buckets[i]);) {
            old.buckets[i] = entry->next;
            table_add(table, entry);
        }
    }
    free(old.buckets);
}

void table_add(struct table *table, struct table_entry *entry) {
    if (table->count == table->bucket_count)
        grow(table);
    struct table_entry **head = head_of(table, entry->key);
    entry->next = *head;
    *head = entry;
    table->count++;
}

void table_remove(struct table *table, const struct table_entry *entry) {
    struct table_entry **link = head_of(table, entry->key);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

void table_clear(struct table *table, void (*dispose)(void *item)) {
    for (size_t i = 0; i < table->bucket_count; i++) {
        for (struct table_entry *entry; (entry = table->buckets[i]);) {
            table->buckets[i] = entry->next;
            dispose(entry);
        }
    }
    free(table->buckets);
    *table = (struct table){0};
}
