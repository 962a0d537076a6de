/* What this rank knows of each handle. The thread in a replicated call changes it, and so does the
 * access check, on any thread: see access_check.h. The fields that both use are atomic. */
#ifndef RIGEL_MPI_RECORDS_H
#define RIGEL_MPI_RECORDS_H

#include "world.h"

/* What a rank other than the owner can have of a handle. */
enum replica_kind {
    COPY,
    /* Beside COPY: this rank has changed its own end with a call of rigel.h. The other end does not
     * know, and takes the copy for current. */
    OUTDATED_COPY,
    PARTIAL_RESULT,
    WRITE_THROUGH_WHOLE, /* this rank has written the piece through its whole: see
                            overlaps_check_writes_through_wholes */
    REPLICA_KINDS
};

/* What all ranks call a handle. */
struct label {
    uint64_t id;
    char name[24];
};

struct record {
    rigel_handle handle; /* it may have ended since */
    _Atomic int owner;   /* RIGEL_MPI_NO_RANK for a whole that is known only for its pieces */
    struct label label;
    size_t bytes;
    bool has_shape; /* and so no layout of its own, nor a managed one */

    atomic_bool has_any[REPLICA_KINDS]; /* some bit of that kind is set */
    bool is_listed[REPLICA_KINDS];      /* for records_with */
    _Atomic uint64_t
        *replica_sets; /* a bit for each kind and rank; only the owner has others' bits */
    struct record *older, *newer; /* among the stale copies that still have their memory */

    atomic_bool is_behind;     /* this rank's memory lacks a write that ran on another */
    atomic_bool has_own_value; /* the program has filled this rank's copy by an explicit message */
    atomic_bool is_planned;    /* between before_task and after_task, this rank is to write it */

    /* See rigel_mpi_set_access_check. */
    atomic_bool is_lenient;
    rigel_access_check *check;
    void *check_arg;
    _Atomic uint32_t *fingerprints; /* of the copies as they travelled: see record_fingerprint */

    /* See overlaps.h. */
    rigel_handle whole;
    struct region *region;
    atomic_bool overlaps;           /* false if no other region does */
    atomic_bool has_unowned_writes; /* the program writes pieces of it that have no owner */
    _Atomic size_t owned_bytes;     /* of its pieces at any depth */

    uint32_t packing_generation; /* these two are under the table's lock */
    rigel_mpi_packing packing;
};

static inline bool is_same_handle(rigel_handle a, rigel_handle b) {
    return a.index == b.index && a.generation == b.generation;
}

/* NULL if the handle has no record. */
struct record *record_known(rigel_handle handle);

/* NULL if the handle has no owner. */
struct record *record_find(rigel_handle handle);

/* Describes a registered handle, and gives its slot, which may still describe an earlier one.
 * Anywhere. */
rigel_status record_find_slot(rigel_handle handle, rigel_handle_info *info, struct record **slot,
                              struct site site);

/* Makes the slot describe a new handle, with no owner. */
void record_begin(struct record *slot, rigel_handle handle, const rigel_handle_info *info);

/* Iterates over the slots that have been used, from a cursor of 0. */
struct record *record_next(size_t *cursor);

/* The records that have a share of that kind. The caller frees the array. */
struct record **records_with(enum replica_kind kind, size_t *count);

/* Sorts them in an order that all ranks agree on. */
void records_sort(struct record **records, size_t count);

bool record_has(const struct record *record, enum replica_kind kind, int rank);
void record_add(struct record *record, enum replica_kind kind, int rank);

/* An OUTDATED_COPY goes with its COPY. */
void record_remove(struct record *record, enum replica_kind kind, int rank);
void record_clear(struct record *record, enum replica_kind kind);

/* Makes each COPY that this rank knows of an OUTDATED_COPY. */
void record_outdate(struct record *record);

static inline bool record_is_owned_here(const struct record *record) {
    int owner = record->owner;
    return owner == world.rank || owner == RIGEL_MPI_EVERY_RANK;
}

/* Whether the program would read an old value, or none, from this rank's copy. */
bool record_is_stale(const struct record *record);

/* For a lenient handle: where this rank keeps the fingerprint of the copy on `holder`. */
_Atomic uint32_t *record_fingerprint(struct record *record, int holder);

/* The name in quotes, or "a handle". */
struct quoted_name {
    char chars[sizeof(struct label)];
};
struct quoted_name record_quoted_name(const struct record *record);

/* Anywhere. Without a packing, `pack` is NULL. */
void record_set_packing(struct record *slot, rigel_handle handle, rigel_mpi_packing packing);
rigel_mpi_packing record_packing(rigel_handle handle);

/* Whether it travels by its shape, so that it has a fingerprint. */
bool record_is_plain(const struct record *record);

void records_close(void);

#endif
