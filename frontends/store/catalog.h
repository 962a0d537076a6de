/* Asking HDF5 what a checkpoint holds, and where. */
#ifndef RIGEL_STORE_CATALOG_H
#define RIGEL_STORE_CATALOG_H

#include "entry.h"

/* Gives the entries of a file whose header has been verified, sorted by name. Each extent is as
 * large as its entry says, or within the capacity of its array. Free them even after a failure. */
rigel_status catalog_read(int file, struct entries *entries);

#endif
