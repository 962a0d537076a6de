#include "invalidations.h"

#include "copies.h"

#include <stdlib.h>

struct notice *notices_collect(size_t *count) {
    size_t record_count;
    struct record **records = records_with(OUTDATED_COPY, &record_count);
    struct notice *notices = NULL;
    *count = 0;
    for (size_t i = 0; i < record_count; i++) {
        for (int holder = 0; holder < world.size; holder++) {
            if (!record_has(records[i], OUTDATED_COPY, holder))
                continue;
            notices = make_room(notices, *count, sizeof *notices);
            notices[(*count)++] = (struct notice){records[i]->label.id, records[i]->owner, holder};
        }
    }
    free(records);
    return notices;
}

static int by_handle(const void *a, const void *b) {
    const struct notice *left = a, *right = b;
    return left->id == right->id ? left->owner - right->owner : left->id > right->id ? 1 : -1;
}

/* If two handles have one tag, both ends drop the copies of both. */
static void apply_to(struct record *record, const struct notice *notices, size_t count,
                     struct site site) {
    struct notice key = {record->label.id, record->owner, 0};
    const struct notice *notice = bsearch(&key, notices, count, sizeof key, by_handle);
    if (!notice)
        return;
    while (notice > notices && by_handle(notice - 1, &key) == 0)
        notice--;
    for (; notice < notices + count && by_handle(notice, &key) == 0; notice++)
        copies_end_outdated(record, notice->holder, site);
}

void notices_apply(struct notice *notices, size_t count, struct site site) {
    size_t own = 0, record_count;
    for (size_t i = 0; i < count; i++)
        if (notices[i].owner == world.rank || notices[i].holder == world.rank)
            notices[own++] = notices[i];
    if (own == 0)
        return;
    qsort(notices, own, sizeof *notices, by_handle);
    struct record **records = records_with(COPY, &record_count);
    for (size_t i = 0; i < record_count; i++)
        apply_to(records[i], notices, own, site);
    free(records);
}
