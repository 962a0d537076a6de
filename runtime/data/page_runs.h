/* A list of runs of consecutive pages, which is what one read or write of a disk covers. Each
 * list belongs to one thread. */
#ifndef RIGEL_DATA_PAGE_RUNS_H
#define RIGEL_DATA_PAGE_RUNS_H

#include "base/pool.h"

#include <unistd.h>

static inline size_t page_size(void) {
    return (size_t)getpagesize();
}

/* Zeroed, it is empty. Pages count from the start of their mapping, and ascend. */
struct page_runs {
    struct page_run {
        size_t first, count;
    } * at;
    size_t count, room;
    size_t pages; /* in all */
};

#define EACH_RUN(run, runs)                                                                      \
    for (const struct page_run *(run) = (runs)->at; (run) && (run) < (runs)->at + (runs)->count; \
         (run)++)

/* False if memory runs out. */
static inline bool page_runs_add(struct page_runs *runs, size_t page) {
    if (runs->count && runs->at[runs->count - 1].first + runs->at[runs->count - 1].count == page)
        runs->at[runs->count - 1].count++;
    else if (MAKE_ROOM(runs->at, runs->count, runs->room))
        runs->at[runs->count++] = (struct page_run){page, 1};
    else
        return false;
    runs->pages++;
    return true;
}

static inline void page_runs_clear(struct page_runs *runs) {
    runs->count = runs->pages = 0;
}

#endif
