#include "matching.h"

#include <stdlib.h>

struct bucket {
    struct ticket *first, *last;
};

static struct {
    struct bucket *buckets;
    size_t room, count; /* the room is a power of two */
} table;

static struct bucket *bucket_of(const struct address *address, enum side side) {
    uint64_t hash = mix(mix(mix(side, (uint64_t)address->peer), address->key[0]), address->key[1]);
    return &table.buckets[hash & (table.room - 1)];
}

static void append(struct bucket *bucket, struct ticket *ticket) {
    ticket->next = NULL;
    *(bucket->first ? &bucket->last->next : &bucket->first) = ticket;
    bucket->last = ticket;
}

struct ticket *matching_take_all(void) {
    struct bucket all = {0};
    for (size_t i = 0; i < table.room; i++) {
        for (struct ticket *ticket = table.buckets[i].first, *next; ticket; ticket = next) {
            next = ticket->next;
            append(&all, ticket);
        }
    }
    free(table.buckets);
    table.buckets = NULL;
    table.room = table.count = 0;
    return all.first;
}

static void grow(void) {
    size_t room = MAX(2 * table.room, 256), count = table.count;
    struct ticket *all = matching_take_all();
    table.buckets = allocate_zeroed(room, sizeof *table.buckets);
    table.room = room;
    table.count = count;
    for (struct ticket *next; all; all = next) {
        next = all->next;
        append(bucket_of(&all->address, all->side), all);
    }
}

void matching_add(struct ticket *ticket) {
    if (table.count == table.room)
        grow();
    append(bucket_of(&ticket->address, ticket->side), ticket);
    table.count++;
}

void matching_remove(struct ticket *ticket) {
    struct bucket *bucket = bucket_of(&ticket->address, ticket->side);
    struct ticket *before = NULL;
    for (struct ticket *other = bucket->first; other != ticket; other = other->next)
        before = other;
    *(before ? &before->next : &bucket->first) = ticket->next;
    if (bucket->last == ticket)
        bucket->last = before;
    table.count--;
}

static bool is_same(const struct address *a, const struct address *b) {
    return a->peer == b->peer && a->letter == b->letter && a->key[0] == b->key[0] &&
           a->key[1] == b->key[1];
}

struct ticket *matching_first(const struct address *address, enum side side) {
    struct ticket *ticket = table.count ? bucket_of(address, side)->first : NULL;
    while (ticket && !(ticket->side == side && is_same(&ticket->address, address)))
        ticket = ticket->next;
    return ticket;
}

const struct ticket *matching_stray(int peer) {
    for (size_t i = 0; i < table.room; i++)
        for (const struct ticket *ticket = table.buckets[i].first; ticket; ticket = ticket->next)
            if (ticket->side == ARRIVAL && ticket->address.letter == EXPLICIT &&
                ticket->address.peer == peer)
                return ticket;
    return NULL;
}
