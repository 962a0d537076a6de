/* Which of the program's host memory is registered, and by which handles. Pieces, custom layouts
 * and memory that Rigel allocates are not listed. */
#ifndef RIGEL_DATA_SPANS_H
#define RIGEL_DATA_SPANS_H

#include "data/handle.h"

/* Lists a new handle, unless memory is short. The first time that one shares a byte with another,
 * returns that other; else NULL. Graph lock. */
const struct handle *spans_add(const struct handle *handle);

/* Does nothing if it is not listed. Graph lock. */
void spans_remove(const struct handle *handle);

void spans_close(void);

#endif
