#include "invalidations.h"

#include "copies.h"

#include <stdlib.h>

struct invalidation *invalidations_collect(size_t *count) {
    size_t record_count;
    struct record **records = records_with(OUTDATED_COPY, &record_count);
    struct invalidation *invalidations = NULL;
    *count = 0;
    for (size_t i = 0; i < record_count; i++) {
        for (int holder = 0; holder < world.size; holder++) {
            if (!record_has(records[i], OUTDATED_COPY, holder))
                continue;
            invalidations = grow_array(invalidations, *count, sizeof *invalidations);
            invalidations[(*count)++] =
                (struct invalidation){records[i]->label.id, records[i]->owner, holder};
        }
    }
    free(records);
    return invalidations;
}

static int by_handle(const void *a, const void *b) {
    const struct invalidation *left = a, *right = b;
    return left->id == right->id ? left->owner - right->owner : left->id > right->id ? 1 : -1;
}

/* If two handles have one tag, both ends drop the copies of both. */
static void apply_to(struct record *record, const struct invalidation *invalidations, size_t count,
                     struct site site) {
    struct invalidation key = {record->label.id, record->owner, 0};
    const struct invalidation *invalidation =
        bsearch(&key, invalidations, count, sizeof key, by_handle);
    if (!invalidation)
        return;
    while (invalidation > invalidations && by_handle(invalidation - 1, &key) == 0)
        invalidation--;
    for (; invalidation < invalidations + count && by_handle(invalidation, &key) == 0;
         invalidation++)
        copies_end_outdated(record, invalidation->holder, site);
}

void invalidations_apply(struct invalidation *invalidations, size_t count, struct site site) {
    size_t own = 0, record_count;
    for (size_t i = 0; i < count; i++)
        if (invalidations[i].owner == world.rank || invalidations[i].holder == world.rank)
            invalidations[own++] = invalidations[i];
    if (own == 0)
        return;
    qsort(invalidations, own, sizeof *invalidations, by_handle);
    for (enum replica_kind kind = COPY; kind <= BORDERS; kind++) {
        struct record **records = records_with(kind, &record_count);
        for (size_t i = 0; i < record_count; i++)
            apply_to(records[i], invalidations, own, site);
        free(records);
    }
}
