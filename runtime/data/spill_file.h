/* The one file that evicted host memory goes to. It has no name, so it goes with the process
 * however that ends.
 *
 * A page gets its place in the file when it is first written, after the last one of its mapping. So
 * the scattered rows of a tile lie in a row there, and come back in one read. The file bypasses the
 * system's cache where it can, which would only keep a second copy and report errors late. Each
 * page has a checksum, so a failing disk gives an error and never wrong data.
 *
 * One thread writes and another reads, never the same page at once, and with no lock held. */
#ifndef RIGEL_DATA_SPILL_FILE_H
#define RIGEL_DATA_SPILL_FILE_H

#include "data/page_runs.h"

#include <rigel.h>

/* One mapping's part of the file. Zeroed apart from `page_count`, it has none yet. */
struct spill_space {
    size_t page_count;
    size_t first, used; /* pages of the file */
    struct spilled_page *pages;
};

/* Opens the file, which may then take that many bytes. At most once between two closes. */
rigel_status spill_file_open(const char *folder, uint64_t most_bytes);
void spill_file_close(void);

/* NULL unless the file is open. For any thread. */
const char *spill_folder(void);

/* `memory` is the start of the mapping. */
rigel_status spill_write(struct spill_space *space, char *memory, const struct page_runs *runs);
rigel_status spill_read(const struct spill_space *space, char *memory,
                        const struct page_runs *runs);

/* Gives the disk its blocks back. For any thread. */
void spill_free(struct spill_space *space);
/* Counts those calls. After one, a write that has failed is worth another try. */
uint64_t spill_frees(void);

#endif
