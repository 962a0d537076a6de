#include "matching.h"

#include <stdlib.h>

struct bucket {
    struct match_entry *first, *last;
};

static struct {
    struct bucket *buckets;
    size_t room, count;
    _Atomic size_t unexpected_count;
} table;

static struct bucket *bucket_of(const struct address *address, enum side side) {
    uint64_t hash = mix(mix(mix(side, (uint64_t)address->peer), address->key[0]), address->key[1]);
    return &table.buckets[bucket_index(hash, table.room)];
}

static void append(struct bucket *bucket, struct match_entry *entry) {
    entry->next = NULL;
    *(bucket->first ? &bucket->last->next : &bucket->first) = entry;
    bucket->last = entry;
}

struct match_entry *matching_take_all(void) {
    struct bucket all = {0};
    for (size_t i = 0; i < table.room; i++) {
        for (struct match_entry *entry = table.buckets[i].first, *next; entry; entry = next) {
            next = entry->next;
            append(&all, entry);
        }
    }
    free(table.buckets);
    table.buckets = NULL;
    table.room = table.count = 0;
    table.unexpected_count = 0;
    return all.first;
}

static void insert(struct match_entry *entry) {
    append(bucket_of(&entry->address, entry->side), entry);
    table.count++;
    if (entry->side == UNEXPECTED)
        table.unexpected_count++;
}

static void grow(void) {
    size_t room = MAX(2 * table.room, 256);
    struct match_entry *all = matching_take_all();
    table.buckets = allocate(room, sizeof *table.buckets);
    table.room = room;
    for (struct match_entry *next; all; all = next) {
        next = all->next;
        insert(all);
    }
}

void matching_add(struct match_entry *entry) {
    if (table.count == table.room)
        grow();
    insert(entry);
}

void matching_remove(struct match_entry *entry) {
    struct bucket *bucket = bucket_of(&entry->address, entry->side);
    struct match_entry *before = NULL;
    for (struct match_entry *other = bucket->first; other != entry; other = other->next)
        before = other;
    *(before ? &before->next : &bucket->first) = entry->next;
    if (bucket->last == entry)
        bucket->last = before;
    table.count--;
    if (entry->side == UNEXPECTED)
        table.unexpected_count--;
}

size_t matching_unexpected_count(void) {
    return table.unexpected_count;
}

static bool is_same(const struct address *a, const struct address *b) {
    return a->peer == b->peer && a->kind == b->kind && a->key[0] == b->key[0] &&
           a->key[1] == b->key[1];
}

struct match_entry *matching_first(const struct address *address, enum side side) {
    struct match_entry *entry = table.count ? bucket_of(address, side)->first : NULL;
    while (entry && !(entry->side == side && is_same(&entry->address, address)))
        entry = entry->next;
    return entry;
}

const struct match_entry *matching_unreceived(int peer) {
    for (size_t i = 0; i < table.room; i++)
        for (const struct match_entry *entry = table.buckets[i].first; entry; entry = entry->next)
            if (entry->side == UNEXPECTED && entry->address.kind == EXPLICIT &&
                entry->address.peer == peer)
                return entry;
    return NULL;
}
