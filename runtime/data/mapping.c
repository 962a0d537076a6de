#include "data/mapping.h"

#include "data/shape.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>

#ifndef PIDFD_SELF
#define PIDFD_SELF (-10000)
#endif

enum {
    HUGE_PAGE = 2 << 20
};

static size_t pages_for(size_t bytes) {
    return (bytes + page_size() - 1) / page_size();
}

struct mapping *mapping_new(size_t bytes, struct file_range *file) {
    size_t count = MAX(pages_for(bytes), 1);
    struct mapping *mapping = malloc(sizeof *mapping);
    struct page *pages = mapping ? calloc(count, sizeof *pages) : NULL;
    char *memory = pages ? mmap(NULL, count * page_size(), PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
                         : MAP_FAILED;
    if (memory == MAP_FAILED) {
        free(pages);
        free(mapping);
        return NULL;
    }
    /* Much of the cost of spilling is for page tables, which huge pages avoid. But the system joins
     * neighbouring mappings, and a huge page must not reach into another handle. */
    bool is_huge = ((uintptr_t)memory | count * page_size()) % HUGE_PAGE == 0;
    madvise(memory, count * page_size(), is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    *mapping = (struct mapping){
        .memory = memory, .bytes = bytes, .pages = pages, .file = file, .spill.page_count = count};
    list_init(&mapping->blocks);
    return mapping;
}

void mapping_free(struct mapping *mapping) {
    munmap(mapping->memory, mapping->spill.page_count * page_size());
    spill_free(&mapping->spill);
    file_range_close(mapping->file);
    free(mapping->pages);
    free(mapping);
}

/* A huge page would bring in 2 MiB where one page is counted. */
void mapping_cut(struct mapping *mapping) {
    if (!mapping->has_pieces)
        madvise(mapping->memory, mapping->spill.page_count * page_size(), MADV_NOHUGEPAGE);
    mapping->has_pieces = true;
}

rigel_status mapping_read(struct mapping *mapping, const struct page_runs *runs) {
    return mapping->file ? file_range_read(mapping->file, mapping->memory, runs)
                         : spill_read(&mapping->spill, mapping->memory, runs);
}

rigel_status mapping_write(struct mapping *mapping, const struct page_runs *runs) {
    return mapping->file ? file_range_write(mapping->file, mapping->memory, runs)
                         : spill_write(&mapping->spill, mapping->memory, runs);
}

/* Each call interrupts all the process's cores, and a tile has a range for each row. Linux 6.15
 * and newer takes many ranges at once. */
static void give_back(const struct iovec *ranges, size_t count, size_t bytes) {
#if __GLIBC_PREREQ(2, 36)
    if (count > 1 && process_madvise(PIDFD_SELF, ranges, count, MADV_DONTNEED, 0) == (ssize_t)bytes)
        return;
#endif
    (void)bytes;
    for (size_t i = 0; i < count; i++)
        madvise(ranges[i].iov_base, ranges[i].iov_len, MADV_DONTNEED);
}

void mapping_give_back(struct mapping *mapping, const struct page_runs *runs) {
    struct iovec ranges[IOV_MAX];
    for (size_t done = 0; done < runs->count;) {
        size_t count = MIN(runs->count - done, COUNT_OF(ranges)), bytes = 0;
        for (size_t i = 0; i < count; i++, done++) {
            ranges[i] = (struct iovec){mapping->memory + runs->at[done].first * page_size(),
                                       runs->at[done].count * page_size()};
            bytes += ranges[i].iov_len;
        }
        give_back(ranges, count, bytes);
    }
}

struct page_walk page_walk_begin(const struct mapping *mapping, const rigel_buffer *cells) {
    size_t bytes = shape_bytes(cells), rows = shape_is_dense(cells) ? 1 : cells->ny * cells->nz;
    return (struct page_walk){.mapping = mapping,
                              .cells = cells,
                              .rows = bytes ? rows : 0,
                              .row_bytes = bytes ? bytes / rows : 0};
}

bool page_walk_next_row(struct page_walk *walk) {
    size_t size = page_size();
    while (walk->row < walk->rows) {
        size_t low = (size_t)((char *)shape_row(walk->cells, walk->row++) - walk->mapping->memory),
               high = low + walk->row_bytes;
        walk->index = MAX(low / size, walk->end); /* the last row may have ended in this page */
        walk->end = pages_for(high);
        walk->whole = pages_for(low);
        walk->whole_end = high == walk->mapping->bytes ? walk->end : high / size;
        walk->page = &walk->mapping->pages[walk->index];
        if (walk->index < walk->end)
            return true;
    }
    return false;
}
