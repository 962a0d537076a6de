/* An intrusive circular list. A zeroed head is not ready for use: call list_init. */
#ifndef RIGEL_BASE_LIST_H
#define RIGEL_BASE_LIST_H

#include <stdbool.h>

struct list {
    struct list *next, *previous;
};

#define LIST_INIT(head) \
    { &(head), &(head) }
#define LIST_EACH(item, head) \
    for (struct list * (item) = (head)->next; (item) != (head); (item) = (item)->next)

static inline void list_init(struct list *head) {
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head) {
    return head->next == head;
}

/* Inserting before the head appends. */
static inline void list_insert_before(struct list *place, struct list *item) {
    item->next = place;
    item->previous = place->previous;
    place->previous->next = item;
    place->previous = item;
}

static inline void list_remove(struct list *item) {
    item->previous->next = item->next;
    item->next->previous = item->previous;
    list_init(item);
}

#endif
