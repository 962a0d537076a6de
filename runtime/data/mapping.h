/* The host memory of a handle whose pages can go to a disk: to the spill file, or to the handle's
 * own file. Its addresses never change, so pieces and shadows lie in it as in any other memory, and
 * only the pages come and go.
 *
 * Whether the host's replica is valid is no business of this module. It keeps the bytes as they
 * were, wherever they are. A page is in memory, and counts against the limit, for as long as a host
 * block covers it (host_blocks.h). The data lock guards all that changes. */
#ifndef RIGEL_DATA_MAPPING_H
#define RIGEL_DATA_MAPPING_H

#include "base/list.h"
#include "data/home_file.h"
#include "data/spill_file.h"

struct page {
    uint32_t covers : 27;     /* host blocks */
    uint32_t is_present : 1;  /* the memory has its bytes */
    uint32_t is_on_disk : 1;  /* it has been written there; see also mapping_has_on_disk */
    uint32_t is_modified : 1; /* since then, through a block that no longer covers it */
    uint32_t is_arriving : 1; /* the reader's thread is filling it */
    uint32_t is_leaving : 1;  /* the pager is saving it or giving it back */
};

struct mapping {
    char *memory;
    size_t bytes;
    struct page *pages;
    struct file_range *file;  /* NULL if it goes to the spill file */
    struct spill_space spill; /* the pager's; the reader looks only at pages that are on disk */
    struct list blocks;
    unsigned leaving;  /* blocks that the pager is evicting */
    bool has_pieces;   /* now or earlier, and those may have values that the handle lacks */
    bool was_modified; /* ever */
    bool has_ended;    /* its handle has, and whoever ends the last eviction frees it */

    /* These are for the last write to `file`: see spilling.h. */
    struct flush {
        struct mapping *next;
        struct parked *parked;
        struct cause *failure;
        bool is_done;
    } flush;
};

/* Takes over `file`, which may be NULL, unless it fails. NULL if there is no address space. */
struct mapping *mapping_new(size_t bytes, struct file_range *file);
/* No lock held. */
void mapping_free(struct mapping *mapping);

/* To be called before the handle gets pieces. Until then, all its pages come and go together. */
void mapping_cut(struct mapping *mapping);

static inline bool mapping_has_on_disk(const struct mapping *mapping, const struct page *page) {
    return page->is_on_disk || (mapping->file && (mapping->file->mode & RIGEL_READ));
}

/* For the reader's thread and the pager, with no lock held. */
rigel_status mapping_read(struct mapping *mapping, const struct page_runs *runs);
rigel_status mapping_write(struct mapping *mapping, const struct page_runs *runs);
void mapping_give_back(struct mapping *mapping, const struct page_runs *runs);

/* Visits each page that some cells touch, once and in order. */
struct page_walk {
    const struct mapping *mapping;
    const rigel_buffer *cells;
    size_t row, rows, row_bytes; /* the next row; cells without gaps are a single one */
    size_t whole, whole_end;     /* the pages that the current row fills */
    size_t index, end;           /* its pages that are left */
    struct page *page;           /* the one at `index` */
};

struct page_walk page_walk_begin(const struct mapping *mapping, const rigel_buffer *cells);
bool page_walk_next_row(struct page_walk *walk);

#define EACH_PAGE(walk, mapping, cells)                            \
    for (struct page_walk(walk) = page_walk_begin(mapping, cells); \
         (walk).index < (walk).end || page_walk_next_row(&(walk)); (walk).index++, (walk).page++)

/* Whether the page has nothing but those cells. */
static inline bool page_walk_is_whole(const struct page_walk *walk) {
    return walk->index >= walk->whole && walk->index < walk->whole_end;
}

#endif
