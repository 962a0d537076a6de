/* Growing lists and a hash table. Running out of memory ends the program, with a message. */
#ifndef RIGEL_TOOLS_TABLE_H
#define RIGEL_TOOLS_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void *must_have(void *memory);

#define LIST_OF(type)         \
    struct {                  \
        __typeof__(type) *at; \
        size_t count, room;   \
    }

void *list_make_room(void *items, size_t count, size_t *room, size_t size);

/* The new last item, to assign to. */
#define LIST_ADD(list)                                                                       \
    (*((list).at = list_make_room((list).at, (list).count, &(list).room, sizeof *(list).at), \
       &(list).at[(list).count++]))

/* Starts zeroed. */
struct table {
    struct table_entry *entries;
    size_t count, room;
};

bool table_find(const struct table *table, uint64_t key, uint32_t *value);
void table_set(struct table *table, uint64_t key, uint32_t value);
void table_clear(struct table *table);

#endif
