/* A *border* is the box of a handle with an owner that some halo reaches into. It travels by
 * itself, through a piece that is cut for the purpose, and lands in its place in the holder's
 * memory.
 *
 * The owner keeps a list of the borders that it has sent, and a holder of those that it has got.
 * They are current while the holder is in the record's set of BORDERS, which is emptied together
 * with that of copies. Only the replicated thread changes a list, by prepending, so the access
 * check may read it on any thread. */
#ifndef RIGEL_MPI_BORDERS_H
#define RIGEL_MPI_BORDERS_H

#include "records.h"

/* The cells that the handle shares with a halo, which it must overlap. If the handle does not lie
 * along the axes of `root`, its registered handle, that counts as all of them. */
struct cells borders_shared_cells(const struct record *record, const struct record *root,
                                  const rigel_buffer *halo);

size_t borders_bytes(const struct record *record, const struct cells *cells);

/* Whether a border with all those cells has gone to `holder` since the last replicated write. */
bool borders_cover(const struct record *record, const struct cells *cells, int holder);

/* Finds or lists the border that is about to travel. On failure it has no piece. */
rigel_status borders_prepare(struct record *record, const struct cells *cells, int holder,
                             struct site site, struct border **border);

#endif
