/* A range of one of the program's files, as the home of a handle: see rigel_register_file. Byte i
 * of the handle is byte i of the range, and no byte outside it is ever written.
 *
 * Handles in the same file share a descriptor, and their ranges overlap only if none can be
 * written. The list of files has its own mutex. Call all of this with no other lock held. */
#ifndef RIGEL_DATA_HOME_FILE_H
#define RIGEL_DATA_HOME_FILE_H

#include "base/box_tree.h"
#include "base/text.h"
#include "data/page_runs.h"

#include <rigel.h>

struct file_range {
    struct home_file *file;
    struct box_node node; /* its bytes, along x */
    rigel_mode mode;
    struct phrase site; /* where it was registered */
};

rigel_status file_range_open(const char *path, uint64_t offset, size_t bytes, rigel_mode mode,
                             struct site site, struct file_range **range);
void file_range_close(struct file_range *range); /* NULL is fine */

bool file_ranges_exist(void);
struct phrase file_range_label(const struct file_range *range); /* the quoted path */

/* `memory` is the start of the handle's mapping. What is written counts only once file_range_sync
 * has succeeded, since the system may find out late that the disk is full or broken. */
rigel_status file_range_read(const struct file_range *range, char *memory,
                             const struct page_runs *runs);
rigel_status file_range_write(const struct file_range *range, char *memory,
                              const struct page_runs *runs);
rigel_status file_range_sync(const struct file_range *range); /* covers all of its file */

#endif
