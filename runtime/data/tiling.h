/* Recognises a list of parts that are boxes of their base and tile their whole, as those of a grid
 * do. Graph lock. */
#ifndef RIGEL_DATA_TILING_H
#define RIGEL_DATA_TILING_H

#include "data/handle.h"

/* If the pieces are such a tiling, sets the `box` in the traits of each. False if they are
 * not, or if memory runs out. */
bool tiling_locate(const struct handle *whole, struct handle *const *pieces, size_t count);

#endif
