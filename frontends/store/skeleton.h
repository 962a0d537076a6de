/* All of a new HDF5 file but the contents of its datasets.
 *
 * HDF5 writes into a sparse file in memory, and says where each dataset's bytes belong. The caller
 * puts them in the real file, and at the end copies what lies between them from here. So no lock is
 * held while data is written, and HDF5 never meets a full disk, after which it cannot close a file.
 *
 * A zeroed skeleton is empty. Any thread may place entries. */
#ifndef RIGEL_STORE_SKELETON_H
#define RIGEL_STORE_SKELETON_H

#include "entry.h"

struct skeleton {
    bool is_started;
    int memory;   /* the descriptor of the file in memory */
    int64_t file; /* HDF5's identifier for it, or -1 */
};

/* Makes the entry's datasets. Its extents must have their sizes, and get their offsets. */
rigel_status skeleton_place(struct skeleton *skeleton, struct entry *entry);

/* After at least one entry: completes `memory`, and gives the length of the whole file. */
rigel_status skeleton_finish(struct skeleton *skeleton, uint64_t *length);

void skeleton_free(struct skeleton *skeleton);

#endif
