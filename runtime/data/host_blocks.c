#include "data/host_blocks.h"

#include "data/host_limit.h"

#include <stdlib.h>

static bool is_counted(const struct page *page) {
    return page->covers || page->is_leaving;
}

/* Returns the size of its pages. */
static size_t cover(struct host_block *block) {
    size_t count = 0, added = 0;
    EACH_PAGE (walk, block->mapping, &block->cells) {
        added += !is_counted(walk.page);
        walk.page->covers++;
        count++;
    }
    host_usage.pageable += added * page_size();
    return count * page_size();
}

static void uncover(struct host_block *block) {
    size_t freed = 0;
    EACH_PAGE (walk, block->mapping, &block->cells) {
        walk.page->covers--;
        walk.page->is_modified |= block->replica.is_modified;
        freed += !is_counted(walk.page);
    }
    host_usage.pageable -= freed * page_size();
}

static void enlist(struct host_block *block) {
    block->block.bytes = cover(block);
    list_insert_before(&block->mapping->blocks, &block->sibling);
    memory_list(&block->replica);
}

static void part_from_handle(struct host_block *block) {
    if (block->replica.handle)
        block->replica.handle->replica_set->host_block = NULL;
    block->replica.handle = NULL;
}

static void unlist(struct host_block *block) {
    part_from_handle(block);
    memory_unlist(&block->replica);
    list_remove(&block->sibling);
    uncover(block);
}

struct host_block *host_block_new(struct mapping *mapping, const rigel_buffer *cells,
                                  struct handle *owner) {
    assert_held(&data_lock);
    struct host_block *block = malloc(sizeof *block);
    if (!block)
        return NULL;
    *block =
        (struct host_block){.replica = {.handle = owner, .block = &block->block, .valid = true},
                            .mapping = mapping,
                            .cells = *cells};
    enlist(block);
    if (owner)
        owner->replica_set->host_block = block;
    return block;
}

void host_block_take_back(struct host_block *block) {
    unlist(block);
    free(block);
}

/* Each block that stays without a handle has a page that no earlier one of those has, so there are
 * never more of them than pages. */
static void drop_if_needless(struct host_block *block) {
    if (block->replica.handle || block->replica.pins)
        return;
    EACH_PAGE (walk, block->mapping, &block->cells)
        if (walk.page->covers == 1)
            return;
    host_block_take_back(block);
}

void host_block_unpin(struct host_block *block) {
    memory_drop_pin(&block->replica);
    drop_if_needless(block);
}

void host_block_disown(struct host_block *block) {
    part_from_handle(block);
    drop_if_needless(block);
}

bool host_blocks_end(struct mapping *mapping) {
    assert_held(&data_lock);
    for (struct list *item = mapping->blocks.next, *next; item != &mapping->blocks; item = next) {
        next = item->next;
        host_block_take_back(CONTAINER_OF(item, struct host_block, sibling));
    }
    mapping->has_ended = true;
    return mapping->leaving == 0;
}

/* ---- Loading --------------------------------------------------------------------------------- */

enum loading host_block_load(struct host_block *block, bool overwrites, struct page_runs *to_read) {
    assert_held(&data_lock);
    struct mapping *mapping = block->mapping;
    if (block->is_loaded)
        return LOADED;
    if (to_read)
        page_runs_clear(to_read);
    EACH_PAGE (walk, mapping, &block->cells) {
        struct page *page = walk.page;
        if (page->is_leaving || page->is_arriving)
            return MUST_WAIT;
        if (!mapping_has_on_disk(mapping, page) || (overwrites && page_walk_is_whole(&walk)))
            page->is_present = true;
        if (!page->is_present && !(to_read && page_runs_add(to_read, walk.index)))
            return to_read ? CANNOT_LIST : MUST_READ;
    }
    block->is_loaded = !to_read || to_read->count == 0;
    if (block->is_loaded)
        return LOADED;
    EACH_RUN (run, to_read)
        for (size_t i = 0; i < run->count; i++)
            mapping->pages[run->first + i].is_arriving = true;
    return MUST_READ;
}

void host_block_end_read(struct host_block *block, const struct page_runs *runs, bool is_read) {
    assert_held(&data_lock);
    EACH_RUN (run, runs) {
        for (struct page *page = block->mapping->pages + run->first, *end = page + run->count;
             page < end; page++) {
            page->is_arriving = false;
            page->is_present = is_read;
        }
    }
    block->is_loaded = is_read;
}

/* ---- Evicting -------------------------------------------------------------------------------- */

/* Whether nobody will want the bytes: they were discarded, or a device has newer ones. A
 * managed block may also hold the front end's own pointers, which no copy brings back. */
static bool is_stale(const struct host_block *block) {
    const struct handle *handle = block->replica.handle;
    return handle && !handle->home.valid && !handle_is_managed(handle) &&
           !block->mapping->has_pieces && !block->mapping->flush.parked;
}

bool host_block_begin_eviction(struct host_block *block, struct eviction *eviction) {
    assert_held(&data_lock);
    assert(block->replica.pins == 0);
    struct mapping *mapping = block->mapping;
    bool saves = !is_stale(block);
    page_runs_clear(&eviction->to_save);
    page_runs_clear(&eviction->to_give_back);
    EACH_PAGE (walk, mapping, &block->cells) {
        const struct page *page = walk.page;
        bool is_modified = page->is_present && (page->is_modified || block->replica.is_modified);
        if (page->covers > 1)
            continue;
        if (!page_runs_add(&eviction->to_give_back, walk.index) ||
            (saves && is_modified && !page_runs_add(&eviction->to_save, walk.index)))
            return false;
    }
    EACH_RUN (run, &eviction->to_give_back)
        for (size_t i = 0; i < run->count; i++)
            mapping->pages[run->first + i].is_leaving = true;
    unlist(block);
    mapping->leaving++;
    eviction->block = block;
    eviction->has_failed = false;
    return true;
}

bool host_block_end_eviction(const struct eviction *eviction) {
    assert_held(&data_lock);
    struct host_block *block = eviction->block;
    struct mapping *mapping = block->mapping;
    bool stays = eviction->has_failed && !mapping->has_ended;
    size_t freed = 0;
    EACH_RUN (run, &eviction->to_save)
        for (size_t i = 0; !stays && i < run->count; i++)
            mapping->pages[run->first + i].is_on_disk = true;
    EACH_RUN (run, &eviction->to_give_back) {
        for (struct page *page = mapping->pages + run->first, *end = page + run->count; page < end;
             page++) {
            page->is_leaving = false;
            page->is_present &= stays;
            page->is_modified &= stays;
            freed += !is_counted(page);
        }
    }
    host_usage.pageable -= freed * page_size();
    if (stays) {
        enlist(block);
        block->replica.pins++;
        memory_move_to(&block->replica, UNSAVED, true);
    } else {
        free(block);
    }
    return --mapping->leaving == 0 && mapping->has_ended;
}
