/* A host block keeps the pages of some cells of a mapping in memory: those of a handle, or of one
 * copy. It is a replica in memory_of(NULL), so it is pinned, aged and chosen for eviction as a
 * device's are.
 *
 * Blocks may share pages, as neighbouring tiles and the views of one array do. A page leaves with
 * the last block that covers it. So a block can outlive its handle, and is then dropped as soon as
 * others cover all that it does. All of this needs the data lock. */
#ifndef RIGEL_DATA_HOST_BLOCKS_H
#define RIGEL_DATA_HOST_BLOCKS_H

#include "data/mapping.h"
#include "data/memory.h"

struct host_block {
    struct replica replica; /* its `handle` is NULL unless it is that one's `host_block` */
    struct block block;
    struct mapping *mapping;
    rigel_buffer cells;
    struct list sibling; /* among the blocks of the mapping */
    bool is_loaded;      /* all its pages are present */
};

static inline struct host_block *host_block_of(struct replica *replica) {
    return CONTAINER_OF(replica, struct host_block, replica);
}

/* The mapping that the handle lies in; NULL if its host memory always stays. */
static inline struct mapping *mapping_of(struct handle *handle) {
    const struct replica_set *set = handle_root(handle)->replica_set;
    return set ? set->mapping : NULL;
}

/* Makes a block, and counts the pages that no other has, whatever the limit. `owner` is the handle
 * whose cells those are, and has its replica set; or it is NULL. NULL if memory runs out. */
struct host_block *host_block_new(struct mapping *mapping, const rigel_buffer *cells,
                                  struct handle *owner);
/* Undoes that, before the data lock has been dropped. */
void host_block_take_back(struct host_block *block);

void host_block_unpin(struct host_block *block);
void host_block_disown(struct host_block *block); /* its handle ends */

/* Drops all blocks, unsaved. Says whether the caller is to free the mapping. */
bool host_blocks_end(struct mapping *mapping);

/* ---- Loading ---- */

enum loading {
    LOADED,
    MUST_READ,
    MUST_WAIT, /* for a read or an eviction that is under way */
    CANNOT_LIST
};

/* Takes as present the pages that need no read: new ones, and with `overwrites` those that the
 * cells fill. Unless `to_read` is NULL it gets the rest, which count as arriving after MUST_READ.
 */
enum loading host_block_load(struct host_block *block, bool overwrites, struct page_runs *to_read);
void host_block_end_read(struct host_block *block, const struct page_runs *runs, bool is_read);

/* ---- Evicting ---- */

/* One block on its way out. It is the pager's, which keeps the runs' memory from use to use. */
struct eviction {
    struct host_block *block;
    struct page_runs to_save, to_give_back;
    bool has_failed;
};

/* Takes an unpinned block out of use, and lists the pages that leave with it. False if memory runs
 * out, and then nothing has changed. */
bool host_block_begin_eviction(struct host_block *block, struct eviction *eviction);

/* Frees the block. If its pages could not be saved it stays instead, with a pin. Says whether the
 * caller is to free the mapping. */
bool host_block_end_eviction(const struct eviction *eviction);

#endif
