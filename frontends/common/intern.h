/* Interning: one lasting copy of each distinct string of bytes. Any thread. Each file that includes
 * this header gets a table of its own, so include it in one file of a library. */
#ifndef RIGEL_COMMON_INTERN_H
#define RIGEL_COMMON_INTERN_H

#include "hash.h"
#include "macros.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdlib.h>

struct interned {
    struct interned *next;
    size_t size;
    alignas(max_align_t) char bytes[];
};

/* Returns a copy of the bytes, with a zero after them, that lasts as long as the process; or NULL
 * if there is no memory. Equal bytes give the same address.
 *
 * The table has no lock. A writer fills an entry, and then publishes it at the head of its bucket
 * by compare-and-swap. A reader loads the head, and so sees only complete entries, which never
 * change or go. A writer that loses the race searches again, as the winner may have added the same
 * bytes. */
static inline const void *intern(const void *bytes, size_t size) {
    static _Atomic(struct interned *) buckets[1024];
    _Atomic(struct interned *) *bucket =
        &buckets[bucket_index(mix_bytes(0, bytes, size), COUNT_OF(buckets))];
    struct interned *head = atomic_load(bucket), *fresh = NULL;
    do {
        for (const struct interned *known = head; known; known = known->next)
            if (known->size == size && memcmp(known->bytes, bytes, size) == 0) {
                free(fresh);
                return known->bytes;
            }
        if (!fresh && !(fresh = calloc(1, sizeof *fresh + size + 1)))
            return NULL;
        fresh->next = head;
        fresh->size = size;
        memcpy(fresh->bytes, bytes, size);
    } while (!atomic_compare_exchange_strong(bucket, &head, fresh));
    return fresh->bytes;
}

#endif
