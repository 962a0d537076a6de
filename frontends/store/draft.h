/* A file that takes its name only once it is whole and on disk.
 *
 * Until then it is NAME.partial. That name is always the same, so the next draft takes over what a
 * killed process left. A lock on the file tells such a leftover from a draft that is in use. */
#ifndef RIGEL_STORE_DRAFT_H
#define RIGEL_STORE_DRAFT_H

#include <rigel.h>

#include <limits.h>

struct draft {
    int folder, file; /* descriptors, or -1 */
    char name[NAME_MAX + 1], partial_name[NAME_MAX + 1];
};

/* Starts an empty draft. Close it even after a failure. */
rigel_status draft_open(struct draft *draft, const char *path);

/* Puts the draft on disk, gives it its name, and puts that name on disk. */
rigel_status draft_publish(struct draft *draft);

/* Removes it, unless it has been published. */
void draft_close(struct draft *draft);

#endif
