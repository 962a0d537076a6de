/* What this rank knows of each handle. For the thread in a replicated call, except for packings. */
#ifndef RIGEL_MPI_RECORDS_H
#define RIGEL_MPI_RECORDS_H

#include "world.h"

/* What a rank other than the owner can have of a handle. */
enum share {
    COPY,
    PARTIAL_RESULT,
    SHARE_KINDS
};

/* What all ranks call a handle. */
struct label {
    uint64_t id;
    char name[24];
};

struct record {
    rigel_handle handle; /* of an earlier generation, if the slot's handle has no owner */
    int owner;
    bool is_shared[SHARE_KINDS]; /* some bit of that kind is set */
    uint64_t *sharers;           /* a bit for each kind and rank; only the owner has others' bits */
    struct label label;
    size_t bytes;
    struct record *older, *newer; /* among the stale copies that still have their memory */

    uint32_t packing_generation; /* these two have a lock of their own */
    rigel_mpi_packing packing;
};

/* NULL if the handle has no owner. */
struct record *record_find(rigel_handle handle);

/* The handle's slot, which may still describe an earlier handle; NULL past the limit. Anywhere. */
struct record *record_slot(rigel_handle handle);

/* Iterates over the records that have had an owner, from a cursor of 0. */
struct record *record_next(size_t *cursor);

bool record_has(const struct record *record, enum share kind, int rank);
void record_add(struct record *record, enum share kind, int rank);
void record_clear(struct record *record, enum share kind);

/* Anywhere. Without a packing, `pack` is NULL. */
void record_set_packing(struct record *slot, rigel_handle handle, rigel_mpi_packing packing);
rigel_mpi_packing record_packing(rigel_handle handle);

void records_close(void);

#endif
