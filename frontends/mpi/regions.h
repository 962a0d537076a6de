/* An index of host memory, which finds the handles that share a byte with a given one.
 *
 * It has no lock of its own: its only user, overlaps.c, calls it under its mutex. */
#ifndef RIGEL_MPI_REGIONS_H
#define RIGEL_MPI_REGIONS_H

#include "world.h"

/* Says that each address of some memory, modulo `period`, lies from `low` up to `high`. If `high`
 * exceeds the period, the range wraps around. A period of 0 says nothing. */
struct band {
    size_t period, low, high;
};

/* A bounding box of some bytes. The tiles of a matrix interleave, so their ranges of addresses
 * overlap, and only the bands tell them apart. */
struct bounds {
    uintptr_t start, end;
    struct band bands[2]; /* within a row and within a plane */
};

struct region {
    rigel_buffer memory;   /* not empty */
    rigel_handle root;     /* the registered handle that it is, or is a piece of */
    struct record *record; /* NULL for a hole: see overlaps.h */
    bool is_indexed;

    /* For the tree. `subtree` encloses this region and all below it. */
    struct region *children[2];
    struct bounds subtree;
};

void regions_add(struct region *region);
void regions_remove(struct region *region);

/* The others in the index that share a byte with it. The caller frees the array. */
struct region **regions_overlapping(const struct region *region, size_t *count);

/* Any one in the index, or NULL. */
struct region *regions_any(void);

#endif
