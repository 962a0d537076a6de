/* The table of what this rank knows about each handle: its owner, and which other ranks have
 * replicas of it.
 *
 * The owner of a handle tracks the replicas on all ranks. Any other rank tracks only its own. A
 * record never moves, and its slot is reused when the runtime reuses the handle's index.
 *
 * The replicated thread changes records, and so does the access check, on any thread. So the fields
 * that both write are atomic, or under a mutex. This module's mutex serialises changes to the
 * replica sets, the packings and the table, and no other lock is taken under it. Looking up a
 * record or a replica takes no lock. */
#ifndef RIGEL_MPI_RECORDS_H
#define RIGEL_MPI_RECORDS_H

#include "world.h"

/* What a rank other than the owner can have of a handle. A record has a set of ranks for each. */
enum replica_kind {
    COPY,
    BORDERS, /* copies of some of its cells (borders.h); loops rely on it following COPY */
    /* Only this rank, and only for a lenient handle: its memory has what a task here wrote for the
     * owner. That can outlast the COPY, and is dropped like one. Loops rely on it coming third. */
    OWN_WRITE,
    /* Set together with COPY or BORDERS, after a local call has changed the data on this rank. The
     * rank at the other end of the copy does not know, and still takes it for current. */
    OUTDATED_COPY,
    PARTIAL_RESULT,
    /* These two are for partials.h, and every rank tracks them. The first has only this rank. */
    COUNTED_ROUND,
    SPARE_LANE,
    WRITE_THROUGH_WHOLE, /* a local call has written this piece by way of its whole */
    REPLICA_KINDS
};

/* How all ranks identify a handle: by its tag, or else by the order in which it got its first
 * owner. */
struct label {
    uint64_t id;
    char name[24];
};

/* Cells of a handle, along x, y and z. */
struct cells {
    size_t low[3], high[3];
};

/* Cells that travel to one rank for its halos: see borders.h. */
struct border {
    struct cells cells;
    int holder;
    rigel_handle piece; /* zero until it is cut; it ends with the record's handle */
    atomic_bool has_travelled;
    struct border *next;
};

struct record {
    rigel_handle handle; /* the handle may have ended since */
    _Atomic int owner;   /* RIGEL_MPI_NO_RANK for a whole that is known only for its pieces */
    struct label label;
    bool is_matched_by_tag; /* these two: see rigel_mpi_match_by_tag */
    uint64_t channel;
    size_t bytes;
    bool has_shape; /* it is an array, with neither a layout nor a managed one */

    atomic_bool has_any[REPLICA_KINDS]; /* that replica set is not empty */
    bool is_listed[REPLICA_KINDS];      /* it is in that list of records_with */
    _Atomic uint64_t *replica_sets;     /* a bit for each kind and rank */
    struct border *_Atomic borders;
    struct round *round;          /* see partials.c */
    struct record *older, *newer; /* in the list of stale copies in copies.c */

    atomic_bool is_behind;     /* this rank's memory lacks a write that ran on another */
    atomic_bool has_own_value; /* the program has filled this rank's copy by an explicit message */
    atomic_bool is_planned;    /* between before_task and after_task, this rank is to write it */

    /* A *lenient* handle was given to rigel_mpi_set_access_check, or is a whole above one that was.
     * Local calls may use any rank's copy of it, and `check`, if not NULL, is asked in place of the
     * usual rules. */
    atomic_bool is_lenient;
    rigel_access_check *check;
    void *check_arg;
    _Atomic uint32_t *fingerprints; /* by rank: see record_fingerprint */

    /* See overlaps.h. */
    rigel_handle whole;
    struct region *region;
    atomic_bool overlaps;           /* another region has overlapped this one */
    atomic_bool has_unowned_writes; /* local calls write pieces that have no record */
    _Atomic size_t owned_bytes;     /* of its pieces that have owners, at any depth */

    uint32_t packing_generation; /* these two are under the table's mutex */
    rigel_mpi_packing packing;
};

static inline bool is_same_handle(rigel_handle a, rigel_handle b) {
    return a.index == b.index && a.generation == b.generation;
}

/* NULL if the handle has no record. */
struct record *record_known(rigel_handle handle);

/* NULL if the handle has no owner. */
struct record *record_find(rigel_handle handle);

/* Describes a registered handle, and gives its slot, which may still hold the record of an earlier
 * handle. Any thread. */
rigel_status record_find_slot(rigel_handle handle, rigel_handle_info *info, struct record **slot,
                              struct site site);

/* Makes the slot describe a new handle, with no owner. */
void record_begin(struct record *slot, rigel_handle handle, const rigel_handle_info *info);

/* Iterates over the slots that have been used, from a cursor of 0. */
struct record *record_next(size_t *cursor);

/* The records whose replica set of that kind is not empty. The caller frees the array. */
struct record **records_with(enum replica_kind kind, size_t *count);

/* Sorts them in an order that all ranks agree on. */
void records_sort(struct record **records, size_t count);

/* These test and extend one replica set. */
bool record_has(const struct record *record, enum replica_kind kind, int rank);
void record_add(struct record *record, enum replica_kind kind, int rank);

/* These remove one rank, or all. Removing a COPY also removes BORDERS and OUTDATED_COPY. */
void record_remove(struct record *record, enum replica_kind kind, int rank);
void record_clear(struct record *record, enum replica_kind kind);

/* After a local write: gives an OUTDATED_COPY to each rank that is known to have a COPY or BORDERS.
 * It also ends an OWN_WRITE, since the contents are now the program's and must not be dropped. */
void record_outdate(struct record *record);

static inline bool record_is_owned_here(const struct record *record) {
    int owner = record->owner;
    return owner == world.rank || owner == RIGEL_MPI_EVERY_RANK;
}

/* Whether the program would read an old value, or none, from this rank's copy. */
bool record_is_stale(const struct record *record);

/* For a lenient handle: where this rank keeps a hash of what last travelled between the owner and
 * `holder`. It tells whether a local write really changed the data. */
_Atomic uint32_t *record_fingerprint(struct record *record, int holder);

/* The name in quotes, or "a handle". */
struct quoted_name {
    char chars[sizeof(struct label)];
};
struct quoted_name record_quoted_name(const struct record *record);

/* Any thread. A handle without a packing gives one whose `pack` is NULL. */
void record_set_packing(struct record *slot, rigel_handle handle, rigel_mpi_packing packing);
rigel_mpi_packing record_packing(rigel_handle handle);

/* Whether it travels by its shape, so that it has a fingerprint. */
bool record_is_plain(const struct record *record);

void records_close(void);

#endif
